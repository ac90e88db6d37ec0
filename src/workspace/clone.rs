//! Our bare clone of a `url` repository. It is made at its first use, so that no start waits for the network.

use std::path::Path;
use std::time::Duration;

use tokio::fs;

use super::base::Freshness;
use super::delivery::BRANCH_PREFIX;
use super::error::{Result, WorkspaceError, failed_to};
use super::git;
use super::remote::online;
use super::repository::Repository;
use crate::config::Origin;

const CLONE_PATIENCE: Duration = Duration::from_secs(60 * 60);
/// A younger lock may belong to Git's own upkeep, which runs in the background.
const LONGEST_LOCK: Duration = Duration::from_secs(60);

impl Repository {
    pub async fn ensure_cloned(&self) -> Result<()> {
        if self.config.origin.is_none() || self.git_dir.is_dir() {
            Ok(())
        } else {
            self.refresh_clone(Freshness::Now).await
        }
    }

    /// A remote that cannot be reached leaves what was last fetched from it.
    pub async fn refresh_clone(&self, freshness: Freshness) -> Result<()> {
        let Some(origin) = &self.config.origin else { return Ok(()) };
        let mut turn = self.upstream.turn_to_fetch(freshness).await;
        if !self.git_dir.is_dir() {
            let failed = |error: WorkspaceError| WorkspaceError::CouldNotClone {
                repo: self.config.name.clone(),
                cause: error.to_string(),
            };
            self.clone_from(origin).await.map_err(failed)?;
            turn.record(&self.config.name, Ok(()), None);
        } else if turn.is_due {
            let fetched = self.update_from(origin, freshness).await;
            turn.record(&self.config.name, fetched, None);
        }
        Ok(())
    }

    /// It gets its name only when it is whole.
    async fn clone_from(&self, origin: &Origin) -> Result<()> {
        let draft = self.git_dir.with_extension("draft");
        let _ = fs::remove_dir_all(&draft).await;
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&draft).await;
        made.map_err(failed_to(format!("create {}", draft.display())))?;
        let clone = online(&self.config, &draft, Vec::new(), "clone");
        let clone = clone.args(["--quiet", "--bare", "--no-local", "--template=", "--", &origin.url, "."]);
        clone.within(CLONE_PATIENCE).run().await?;
        fs::rename(draft, &self.git_dir).await.map_err(failed_to("put the clone in its place"))
    }

    async fn update_from(&self, origin: &Origin, freshness: Freshness) -> Result<()> {
        let git = |name| {
            let git = online(&self.config, &self.git_dir, Vec::new(), name);
            git.env("GIT_DIR", &self.git_dir).within(freshness.patience())
        };
        // Accepted work that was not pushed has its only branch here.
        let all_but_ours = ["+refs/heads/*:refs/heads/*", &format!("^refs/heads/{BRANCH_PREFIX}*")];
        let fetch = || {
            git("fetch")
                .args(["--quiet", "--prune", "--no-recurse-submodules", "--", &origin.url])
                .args(all_but_ours)
                .run()
        };
        let fetched = async {
            match fetch().await {
                Err(_) if self.remove_stale_locks().await => fetch().await,
                fetched => fetched,
            }
        };
        // A fetch does not notice a new default branch.
        let head = git("ls-remote").args(["--symref", "--", &origin.url, "HEAD"]).text();
        let (fetched, head) = tokio::join!(fetched, head);
        fetched?;
        if let Some((default, _)) = head?.strip_prefix("ref: ").and_then(|head| head.split_once('\t')) {
            git::unlock(&self.git_dir, "HEAD").await;
            self.git("symbolic-ref", None).args(["--", "HEAD", default]).run().await?;
        }
        Ok(())
    }

    /// A fetch that is killed can leave one, which would fail every later fetch. False if there was none.
    async fn remove_stale_locks(&self) -> bool {
        let places = ["refs", "packed-refs.lock"].map(|place| self.git_dir.join(place));
        let remove = move || places.iter().map(|place| remove_stale_locks_at(place)).sum();
        tokio::task::spawn_blocking(remove).await.is_ok_and(|removed: usize| removed > 0)
    }
}

/// Gives their number.
fn remove_stale_locks_at(path: &Path) -> usize {
    if let Ok(entries) = path.read_dir() {
        return entries.flatten().map(|entry| remove_stale_locks_at(&entry.path())).sum();
    }
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    let is_lock = path.extension().is_some_and(|ending| ending == "lock");
    usize::from(is_lock && age().is_some_and(|age| age > LONGEST_LOCK) && std::fs::remove_file(path).is_ok())
}
