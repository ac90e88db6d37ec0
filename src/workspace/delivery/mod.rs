//! How a change leaves its copy: as a patch to look at, or up to its Git boundary once it is accepted.
//!
//! Each step first looks whether it has been done, so a delivery that was cut short anywhere can be run again.

mod branch;
mod changes;
mod edit;
mod follow;
mod kept;
mod publish;
mod working_files;

use std::path::Path;

use tokio::fs;

pub use self::branch::BRANCH_PREFIX;
use super::copy::CopyFolder;
use super::error::{Result, WorkspaceError, failed_to};
use super::repository::Repository;
use crate::domain::approval::AcceptedChange;
use crate::domain::delivery::{Delivery, Destination};
use crate::domain::plan::{Base, Boundary, CommitId};

pub async fn write_diff(
    repo: &Repository,
    folder: &CopyFolder,
    base: &CommitId,
    commit: &CommitId,
    to: &Path,
) -> Result<()> {
    // Run among the user's records, where no attribute set in the copy can pass text off as binary.
    let git = |name| repo.git(name, Some(folder.objects()));
    if !git("cat-file").args(["-e", &commit.0]).holds().await? {
        return Err(WorkspaceError::CopyGone);
    }
    let create = async {
        fs::create_dir_all(to.parent().unwrap_or(to)).await?;
        Ok(fs::File::create(to).await?.into_std().await)
    };
    let file = create.await.map_err(failed_to("create the diff's file"))?;
    let diff = git("diff-tree").args(["--patch", "--binary", "--find-renames", &base.0, &commit.0]);
    diff.output_to(file).run().await.map(drop)
}

/// An accepted commit on its way.
struct Parcel<'a> {
    repo: &'a Repository,
    change: &'a AcceptedChange,
    commit: &'a CommitId,
    base: Base,
}

pub async fn deliver(
    repo: &Repository,
    folder: &CopyFolder,
    change: &AcceptedChange,
    description: &str,
) -> Result<Delivery> {
    let _turn = repo.delivering.lock().await;
    let (commit, terms) = (change.commit(), change.plan().terms());
    let parent = repo.keep(commit, folder).await?;
    let parcel =
        Parcel { repo, change, commit, base: Base { branch: terms.base.branch.clone(), commit: parent } };
    let destination = match (terms.boundary, parcel.receipt().await) {
        (Boundary::Edit, Some(done @ Destination::WorkingFiles))
        | (Boundary::Commit, Some(done @ Destination::Branch(_)))
        | (Boundary::Push, Some(done @ Destination::Pushed(_)))
        | (Boundary::Push | Boundary::PullRequest, Some(done @ Destination::PullRequest { .. })) => done,
        (boundary, so_far) => {
            let changes = changes::between(repo, &parcel.base.commit, commit).await?;
            changes::check_large_files(repo, commit, &changes).await?;
            let destination = match boundary {
                Boundary::Edit => parcel.edit(changes).await?,
                Boundary::Commit => parcel.leave_on_branch().await?,
                Boundary::Push | Boundary::PullRequest => parcel.publish(so_far, description).await?,
            };
            parcel.write_receipt(&destination).await?;
            destination
        }
    };
    Ok(Delivery { task: change.plan().task(), base: parcel.base, commit: commit.clone(), destination })
}
