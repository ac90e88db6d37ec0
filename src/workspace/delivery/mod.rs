//! How a change leaves its copy: as a patch to look at, or up to its Git boundary once it is accepted.
//!
//! Each step first looks whether it has been done, so a delivery that was cut short anywhere can be run again.

mod branch;
mod changes;
mod edit;
mod follow;
mod kept;
mod large_files;
mod pull;
mod push;
mod working_files;

use std::path::Path;
use std::sync::Arc;

use tokio::fs;
use tokio::sync::OwnedMutexGuard;

pub use self::branch::BRANCH_PREFIX;
use super::copy::CopyFolder;
use super::error::{Result, WorkspaceError, failed_to};
use super::repository::Repository;
use crate::domain::approval::AcceptedChange;
use crate::domain::delivery::{Delivery, Destination};
use crate::domain::plan::{Base, Boundary, CommitId};

pub async fn write_diff(repo: &Repository, folder: &CopyFolder, commit: &CommitId, to: &Path) -> Result<()> {
    check_is_in_copy(repo, folder, commit).await?;
    let create = async {
        fs::create_dir_all(to.parent().unwrap_or(to)).await?;
        Ok(fs::File::create(to).await?.into_std().await)
    };
    let file = create.await.map_err(failed_to("create the diff's file"))?;
    // Run among the user's records, where no attribute set in the copy can pass text off as binary.
    let diff = repo.git("diff-tree", Some(folder.objects())).args(["--patch", "--binary", "--find-renames"]);
    // Not against the base, from which the working files may have differed before the task began.
    diff.args([&format!("{}^", commit.0), &commit.0]).output_to(file).run().await.map(drop)
}

async fn check_is_in_copy(repo: &Repository, folder: &CopyFolder, commit: &CommitId) -> Result<()> {
    let is_there = repo.git("cat-file", Some(folder.objects())).args(["-e", &commit.0]).holds().await?;
    is_there.ok_or(WorkspaceError::CopyGone)
}

/// An accepted commit on its way.
struct Parcel<'a> {
    repo: &'a Repository,
    change: &'a AcceptedChange,
    commit: &'a CommitId,
    base: Base,
    description: &'a str,
    /// Shared with work that goes on when the delivery is dropped.
    turn: Arc<OwnedMutexGuard<()>>,
}

pub async fn deliver(
    repo: &Repository,
    folder: &CopyFolder,
    change: &AcceptedChange,
    description: &str,
) -> Result<Delivery> {
    let turn = Arc::new(repo.delivering.clone().lock_owned().await);
    let (commit, terms) = (change.commit(), change.plan().terms());
    let base = Base { branch: terms.base.branch.clone(), commit: repo.keep(commit, folder).await? };
    let parcel = Parcel { repo, change, commit, base, description, turn };
    let destination = parcel.take_to(terms.boundary).await?;
    Ok(Delivery { task: change.plan().task(), base: parcel.base, commit: commit.clone(), destination })
}

impl Parcel<'_> {
    async fn take_to(&self, boundary: Boundary) -> Result<Destination> {
        let pushed = match (boundary, self.receipt().await) {
            (Boundary::Edit, Some(done @ Destination::WorkingFiles))
            | (Boundary::Commit, Some(done @ Destination::Branch(_)))
            | (Boundary::Push, Some(done @ Destination::Pushed(_)))
            | (Boundary::Push | Boundary::PullRequest, Some(done @ Destination::PullRequest { .. })) => {
                return Ok(done);
            }
            (_, Some(Destination::Pushed(branch))) => Some(branch),
            _ => None,
        };
        let changes = changes::between(self.repo, &self.base.commit, self.commit).await?;
        large_files::check(self.repo, self.commit, &changes).await?;
        let destination = match boundary {
            Boundary::Edit => self.edit(changes).await?,
            Boundary::Commit => self.leave_on_branch().await?,
            Boundary::Push | Boundary::PullRequest => self.publish(boundary, pushed).await?,
        };
        self.write_receipt(&destination).await?;
        Ok(destination)
    }

    /// `pushed` is the branch that an earlier attempt made.
    async fn publish(&self, boundary: Boundary, pushed: Option<String>) -> Result<Destination> {
        let remote = self.repo.remote_of(&self.base.branch).await?;
        if pushed.is_none()
            && let Some(added) = self.add_to_earlier_pull(&remote).await?
        {
            return Ok(added);
        }
        let branches = remote.branches().await?;
        let branch = match pushed {
            Some(branch) => branch,
            None => self.choose_branch(&remote, &branches).await?,
        };
        if boundary == Boundary::PullRequest {
            return self.open_pull(&remote, &branches, branch).await;
        }
        self.push_unless_there(&remote, &branches, &branch).await?;
        Ok(Destination::Pushed(branch))
    }

    async fn is_in(&self, tip: &CommitId) -> bool {
        self.repo.is_ancestor(&self.commit.0, &tip.0).await
    }
}
