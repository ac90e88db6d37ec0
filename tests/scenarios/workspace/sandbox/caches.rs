//! What `setup` downloads is kept for later tasks, and nothing that a model does is.

use std::fs;

use threadgate::config::Backend;
use threadgate::domain::delivery::{Delivery, Destination};
use threadgate::domain::ids::TaskId;

use super::site::{BRANCH, REPO, Site, assert_refused};
use super::{plan_with, site_on, start_with};
use crate::harness::on_every_backend;

/// Downloads a package unless it is cached, and notes which it did.
const INSTALL: &str = "if [ -e ~/.cache/tool/package ]; then echo cached; else
  mkdir -p ~/.cache/tool && echo genuine >~/.cache/tool/package && chmod 555 ~/.cache/tool && echo downloaded
fi >~/how; cat ~/.cache/tool/* >>~/how";

on_every_backend!(a_later_task_reuses_the_cache_and_no_task_can_poison_it);

async fn a_later_task_reuses_the_cache_and_no_task_can_poison_it(backend: Backend) {
    let mut site = site_on(backend);
    site.settings().setup = vec![INSTALL.to_owned()];
    let poison = "chmod 755 ~/.cache/tool && echo poison | tee -a ~/.cache/tool/package ~/.cache/tool/extra";
    let kept = site.config.state_dir.join("caches/shop.home/.cache/tool/package");

    for (number, how) in [(1, "downloaded"), (2, "cached"), (3, "cached")] {
        let task = start_with(&site, number, |_| ()).await;
        assert_eq!(task.run("cat ~/how").await, format!("{how}\ngenuine\n"));
        task.run(poison).await;
        assert!(task.fails(&format!("echo poison >>{}", kept.display())).await);
        task.workspaces.remove_copy(task.plan.task()).await.unwrap();
        assert_eq!(fs::read_to_string(&kept).unwrap(), "genuine\n");
        site.repo.commit("Move on", &[("version", &number.to_string())]);
    }
}

#[tokio::test]
async fn a_follow_ups_setup_adds_nothing_to_the_cache() {
    let mut site = Site::new();
    site.settings().setup = vec!["mkdir -p ~/.cache && cat README.md >>~/.cache/seen".to_owned()];
    start_with(&site, 1, |_| ()).await;
    site.repo.commit("A model's work", &[("README.md", "poison\n")]);
    let base = site.open().await.base(REPO).await.unwrap();
    let destination = Destination::Branch(BRANCH.to_owned());
    let earlier = Delivery { task: TaskId(1), commit: base.commit.clone(), base, destination };
    let follow_up = start_with(&site, 2, |terms| terms.continues = Some(earlier)).await;
    assert_eq!(follow_up.run("cat ~/.cache/seen").await, "# Shop\npoison\n");

    site.repo.commit("A person's work", &[("README.md", "sound\n")]);
    assert_eq!(start_with(&site, 3, |_| ()).await.run("cat ~/.cache/seen").await, "# Shop\nsound\n");
}

#[tokio::test]
async fn a_failed_setup_drops_the_cache() {
    let mut site = Site::new();
    site.settings().setup = vec!["mkdir ~/.cache".to_owned()];
    start_with(&site, 1, |_| ()).await;
    let plan = plan_with(&site, 2, |_| ()).await;
    assert_refused(site.open().await.open_copy(&plan, None).await, "File exists");
    site.open().await.open_copy(&plan, None).await.unwrap();
}

#[tokio::test]
async fn a_link_in_the_home_folder_brings_nothing_into_the_cache() {
    let mut site = Site::new();
    fs::create_dir_all(site.outside("private/registry/token")).unwrap();
    site.settings().setup = vec![format!("ln -s {} ~/.cargo", site.outside("private").display())];
    start_with(&site, 1, |_| ()).await;
    site.settings().setup = vec!["true".to_owned()];
    assert_eq!(start_with(&site, 2, |_| ()).await.run("ls -A ~").await, "");
}
