//! Does leased work outside any transaction, so that a Stop never waits behind it.

mod checks;
mod export;
mod gather;
mod journal;
mod task;
mod terms;
mod turn;

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::FutureExt;
use tempfile::NamedTempFile;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::journal::{Reporter, Subject};
use super::apply::Rules;
use super::delivery::Feed;
use crate::agent::{RunError, Runtime};
use crate::attachments::Decoder;
use crate::config::{Config, ModelConfig, RepoConfig};
use crate::domain::ids::{ConversationId, EntryId, RunId, TaskId};
use crate::domain::run::{Job, Report};
use crate::domain::task::Task;
use crate::domain::transcript::Entry;
use crate::store::{Claim, Lease, Store, outlasting_outages};
use crate::workspace::{WorkspaceError, Workspaces};

/// A run that has been taken up this often with no progress may be what keeps ending the daemon.
const MOST_RESTARTS: i64 = 5;

/// What runs work with.
pub struct Tools {
    pub runtime: Box<dyn Runtime>,
    pub workspaces: Arc<Workspaces>,
    pub decoder: Decoder,
}

pub struct Runs {
    store: Store,
    rules: Arc<Rules>,
    tools: Tools,
    model: ModelConfig,
    repos: Vec<RepoConfig>,
    files: PathBuf,
    turn_slots: Semaphore,
    task_slots: Semaphore,
    live: Mutex<HashMap<RunId, (Lease, CancellationToken)>>,
    closing: CancellationToken,
    workers: TaskTracker,
}

impl Runs {
    pub fn new(config: &Config, store: Store, rules: Arc<Rules>, tools: Tools) -> Arc<Self> {
        let limits = &config.policy.limits;
        Arc::new(Self {
            store,
            rules,
            tools,
            model: config.models[0].clone(),
            repos: config.repos.clone(),
            files: config.state_dir.join("files"),
            turn_slots: Semaphore::new(limits.concurrent_turns),
            task_slots: Semaphore::new(limits.concurrent_tasks),
            live: Mutex::default(),
            closing: CancellationToken::new(),
            workers: TaskTracker::new(),
        })
    }

    pub fn start(self: &Arc<Self>, claim: Claim, feed: Option<Feed>) {
        let (lease, stop) = (claim.lease, CancellationToken::new());
        if claim.is_cancelled {
            stop.cancel();
        }
        if let Some((_, superseded)) = self.live().insert(lease.run, (lease, stop.clone())) {
            superseded.cancel();
        }
        let runs = self.clone();
        self.workers.spawn(async move {
            runs.closing.run_until_cancelled(runs.work(claim, feed, stop)).await;
            let mut live = runs.live();
            if live.get(&lease.run).is_some_and(|(held, _)| *held == lease) {
                live.remove(&lease.run);
            }
        });
    }

    pub fn cancel(&self, run: RunId) {
        if let Some((_, stop)) = self.live().get(&run) {
            stop.cancel();
        }
    }

    pub fn leases(&self) -> Vec<Lease> {
        self.live().values().map(|(lease, _)| *lease).collect()
    }

    /// Ends all workers and their processes. Their runs stay stored.
    pub async fn put_down(&self) {
        let leases = self.leases();
        self.closing.cancel();
        self.workers.close();
        self.workers.wait().await;
        let vouched = self.store.write(leases, |tx, leases| {
            async move {
                for lease in leases {
                    tx.vouch_for(*lease).await?;
                }
                Ok(())
            }
            .boxed()
        });
        if let Err(error) = vouched.await {
            tracing::warn!(%error, "the runs could not be put down cleanly");
        }
    }

    async fn work(&self, claim: Claim, feed: Option<Feed>, stop: CancellationToken) {
        match &claim.job {
            Job::Conversation(id, job) => {
                let reporter = Reporter::new(self, claim.lease, *id, feed);
                supervise(&claim, &reporter, stop, self.converse(*id, job, &reporter).boxed()).await;
            }
            Job::Task(id, job) => {
                let reporter = Reporter::new(self, claim.lease, *id, feed);
                supervise(&claim, &reporter, stop, self.work_on(*id, job, &reporter).boxed()).await;
            }
            Job::Export(export) => {
                let reporter = Reporter::new(self, claim.lease, export.clone(), feed);
                supervise(&claim, &reporter, stop, self.export(export.of).boxed()).await;
            }
        }
    }

    async fn stored_task(&self, id: TaskId) -> Result<Option<Task>, RunError> {
        outlasting_outages(|| self.store.read((), move |tx, ()| tx.task(id).boxed())).await.map_err(internal)
    }

    async fn transcript(&self, id: ConversationId, head: Option<EntryId>) -> Result<Vec<Entry>, RunError> {
        let read = || self.store.read((), move |tx, ()| tx.transcript(id, head).boxed());
        outlasting_outages(read).await.map_err(internal)
    }

    fn repo(&self, name: &str) -> Result<&RepoConfig, RunError> {
        let found = self.repos.iter().find(|repo| repo.name == name);
        found.ok_or_else(|| failed(WorkspaceError::UnknownRepo(name.to_owned())))
    }

    fn folder_of(&self, conversation: ConversationId) -> PathBuf {
        self.files.join(conversation.to_string())
    }

    fn live(&self) -> MutexGuard<'_, HashMap<RunId, (Lease, CancellationToken)>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// However the work ends, its subject hears of it, and only after the work's processes are gone.
async fn supervise<S: Subject>(
    claim: &Claim,
    reporter: &Reporter<'_, S>,
    stop: CancellationToken,
    work: impl Future<Output = Result<S::End, RunError>>,
) {
    let report = if claim.restarts > MOST_RESTARTS && !claim.is_cancelled {
        Report::Failed(format!("I was restarted {MOST_RESTARTS} times while working on this, so I gave up."))
    } else {
        match stop.run_until_cancelled(AssertUnwindSafe(work).catch_unwind()).await {
            None => Report::Cancelled,
            Some(Ok(Ok(end))) => Report::Ended(end),
            Some(Ok(Err(RunError::Failed(cause)))) => Report::Failed(cause),
            Some(Ok(Err(RunError::LeaseLost))) => return,
            Some(Err(_)) => Report::Failed(journal::INTERNAL_ERROR.to_owned()),
        }
    };
    if let Report::Failed(cause) = &report {
        tracing::warn!(run = claim.lease.run.0, cause, "a run failed");
    }
    reporter.end(report).await;
}

fn failed(error: impl std::fmt::Display) -> RunError {
    RunError::Failed(error.to_string())
}

/// Keeps a fault of ours out of the chat.
fn internal(error: impl std::fmt::Display) -> RunError {
    tracing::error!(%error, "a run met an internal error");
    failed(journal::INTERNAL_ERROR)
}

/// A file in `folder` that gets its name only once it is whole.
async fn draft_in(folder: &Path) -> std::io::Result<NamedTempFile> {
    tokio::fs::create_dir_all(folder).await?;
    NamedTempFile::new_in(folder)
}
