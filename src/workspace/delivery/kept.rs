//! What we keep of deliveries, in our own repository beside the user's.
//!
//! ```text
//! refs/accepted/COMMIT    keeps the commit after its copy and its branch are gone
//! refs/heads/BRANCH       a pushed branch, as we last saw it
//! receipts/TASK-COMMIT    how far it got, whatever people have done to it since
//! ```

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

use tempfile::NamedTempFile;
use tokio::fs;

use super::{BRANCH_PREFIX, Parcel, check_is_in_copy};
use crate::domain::delivery::Destination;
use crate::domain::plan::CommitId;
use crate::workspace::copy::CopyFolder;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::repository::Repository;

const ACCEPTED: &str = "refs/accepted";

impl Repository {
    /// Takes a commit out of its copy, and gives its parent.
    pub(super) async fn keep(&self, commit: &CommitId, folder: &CopyFolder) -> Result<CommitId> {
        self.ensure_cloned().await?;
        self.prepare_upstream().await?;
        let name = format!("{ACCEPTED}/{}", commit.0);
        let parent_of_kept = format!("{name}^");
        if let Some(parent) = self.upstream.git("rev-parse").commit(&parent_of_kept).await? {
            return Ok(parent);
        }
        check_is_in_copy(self, folder, commit).await?;
        self.upstream.unlock(&name).await;
        let fetch = self.upstream.git("fetch").locally_from(&folder.git_dir());
        fetch.arg(format!("{}:{name}", commit.0)).run().await?;
        self.upstream.git("rev-parse").commit(&parent_of_kept).await?.ok_or(WorkspaceError::CopyGone)
    }

    pub(super) async fn accepted_commits(&self) -> Result<HashSet<String>> {
        let listing =
            self.upstream.git("for-each-ref").args(["--format=%(objectname)", ACCEPTED]).text().await?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    pub(super) async fn note_pushed(&self, branch: &str, tip: &CommitId) {
        let name = format!("refs/heads/{branch}");
        self.upstream.unlock(&name).await;
        let noted = self.upstream.git("update-ref").args([&name, &tip.0]).run().await;
        // Only the reading tools miss it, which is no reason to call a push failed.
        if let Err(error) = noted {
            tracing::warn!(repo = self.config.name, %error, "could not note a pushed branch");
        }
    }

    /// The newest commit that we know of a branch that we pushed.
    pub async fn pushed_tip(&self, branch: &str) -> Option<CommitId> {
        if !branch.starts_with(BRANCH_PREFIX) {
            return None;
        }
        self.upstream.git("rev-parse").commit(&format!("refs/heads/{branch}")).await.ok()?
    }
}

impl Parcel<'_> {
    /// Without one, the delivery is found by looking where it would be.
    pub(super) async fn receipt(&self) -> Option<Destination> {
        serde_json::from_slice(&fs::read(self.receipts().join(self.receipt_name())).await.ok()?).ok()
    }

    pub(super) async fn write_receipt(&self, destination: &Destination) -> Result<()> {
        let (folder, name, destination) = (self.receipts(), self.receipt_name(), destination.clone());
        let write = move || -> io::Result<()> {
            std::fs::create_dir_all(&folder)?;
            let draft = NamedTempFile::new_in(&folder)?;
            serde_json::to_writer(&draft, &destination)?;
            draft.as_file().sync_data()?;
            draft.persist(folder.join(name))?;
            Ok(())
        };
        let written = tokio::task::spawn_blocking(write).await.map_err(io::Error::other).flatten();
        written.map_err(failed_to("record the delivery"))
    }

    fn receipts(&self) -> PathBuf {
        self.repo.upstream.git_dir.join("receipts")
    }

    fn receipt_name(&self) -> String {
        format!("{}-{}", self.change.plan().task(), self.commit.0)
    }
}
