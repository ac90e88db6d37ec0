//! Commands under each backend, and under none. Every target is a file, process or listener of the test's own.

mod backends;
mod caches;
mod daemon;
mod network;
mod processes;
mod reach;
mod toolchains;

use threadgate::config::Backend;
use threadgate::domain::approval::ConfirmedPlan;
use threadgate::domain::ids::TaskId;
use threadgate::domain::plan::Terms;

use super::site::{self, Site, TITLE, Task};

fn site_on(backend: Backend) -> Site {
    let mut site = Site::new();
    site.config.sandbox.backends = vec![backend];
    site.config.sandbox.hosts_under_landlock = true;
    site
}

/// A plan on the usual terms, as `amend` leaves them.
async fn plan_with(site: &Site, task: u32, amend: impl FnOnce(&mut Terms)) -> ConfirmedPlan {
    let usual = site::confirm(&site.open().await, TITLE).await;
    let mut terms = usual.terms().clone();
    amend(&mut terms);
    usual.approval().clone().confirm(TaskId(task.into()), usual.plan().clone(), terms)
}

async fn start_with(site: &Site, task: u32, amend: impl FnOnce(&mut Terms)) -> Task {
    Task::resume(site.open().await, plan_with(site, task, amend).await).await
}
