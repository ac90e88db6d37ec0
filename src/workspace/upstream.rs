//! Our own repository beside the user's, for what is fetched from their remote and what is delivered.
//! It borrows the user's objects, and says when a fetch is due.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tokio::sync::{Mutex, MutexGuard};

use super::base::Freshness;
use super::error::{Result, failed_to};
use super::git::{self, Git};
use super::repository::Repository;
use crate::domain::plan::CommitId;

const RECENT: Duration = Duration::from_secs(30);
/// Longer, so that an upstream that hangs does not slow every turn.
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);

#[derive(Debug)]
pub struct Upstream {
    pub git_dir: PathBuf,
    preparing: Mutex<()>,
    last_fetch: Mutex<Option<Fetch>>,
}

#[derive(Debug)]
struct Fetch {
    ended: Instant,
    good_for: Duration,
    commit: Option<CommitId>,
}

/// Others who want to fetch wait for it, and then use what it got.
pub struct FetchTurn<'a> {
    last: MutexGuard<'a, Option<Fetch>>,
    pub is_due: bool,
}

impl Upstream {
    pub fn new(git_dir: PathBuf) -> Self {
        Self { git_dir, preparing: Mutex::default(), last_fetch: Mutex::default() }
    }

    pub fn objects(&self) -> PathBuf {
        self.git_dir.join("objects")
    }

    pub fn git(&self, name: &'static str) -> Git {
        Git::new(&self.git_dir, name)
    }

    pub async fn unlock(&self, name: &str) {
        git::unlock(&self.git_dir, name).await;
    }

    pub fn scratch_folder(&self) -> Result<TempDir> {
        TempDir::new_in(&self.git_dir).map_err(failed_to("make a scratch folder"))
    }

    pub async fn turn_to_fetch(&self, freshness: Freshness) -> FetchTurn<'_> {
        let asked = Instant::now();
        let last = self.last_fetch.lock().await;
        let is_due = last.as_ref().is_none_or(|fetch| match freshness {
            Freshness::Now => fetch.ended < asked,
            Freshness::Recent => fetch.ended + fetch.good_for < asked,
        });
        FetchTurn { last, is_due }
    }
}

impl FetchTurn<'_> {
    pub fn last_commit(&self) -> Option<CommitId> {
        self.last.as_ref()?.commit.clone()
    }

    pub fn record(&mut self, repo: &str, fetched: Result<()>, commit: Option<CommitId>) {
        let good_for = match fetched {
            Ok(()) => RECENT,
            Err(error) => {
                tracing::warn!(repo, %error, "could not fetch, so the base may be out of date");
                RETRY_AFTER
            }
        };
        *self.last = Some(Fetch { ended: Instant::now(), good_for, commit });
    }
}

impl Repository {
    pub async fn prepare_upstream(&self) -> Result<()> {
        let _turn = self.upstream.preparing.lock().await;
        for written_by_init in ["config", "HEAD"] {
            self.upstream.unlock(written_by_init).await;
        }
        self.init_borrower(&self.upstream.git_dir, None).await
    }
}
