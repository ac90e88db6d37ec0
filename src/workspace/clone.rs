//! Our bare clone of a `url` repository. It is made at its first use, so that no start waits for the network.

use std::time::Duration;

use tokio::fs;

use super::base::Freshness;
use super::delivery::BRANCH_PREFIX;
use super::error::{Result, WorkspaceError, failed_to};
use super::remote::online;
use super::repository::Repository;
use crate::config::Origin;

const CLONE_PATIENCE: Duration = Duration::from_secs(60 * 60);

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
        if !turn.is_due {
            return Ok(());
        }
        if self.git_dir.is_dir() {
            let fetched = self.fetch_branches(origin, freshness).await;
            turn.record(&self.config.name, fetched, None);
        } else {
            let failed = |error: WorkspaceError| WorkspaceError::CouldNotClone {
                repo: self.config.name.clone(),
                cause: error.to_string(),
            };
            self.clone_from(origin).await.map_err(failed)?;
            turn.record(&self.config.name, Ok(()), None);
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

    async fn fetch_branches(&self, origin: &Origin, freshness: Freshness) -> Result<()> {
        let fetch = online(&self.config, &self.git_dir, Vec::new(), "fetch").env("GIT_DIR", &self.git_dir);
        // Accepted work that was not pushed has its only branch here.
        let all_but_ours = ["+refs/heads/*:refs/heads/*", &format!("^refs/heads/{BRANCH_PREFIX}*")];
        let fetch = fetch.args(["--quiet", "--prune", "--no-recurse-submodules", "--", &origin.url]);
        fetch.args(all_but_ours).within(freshness.patience()).run().await.map(drop)
    }
}
