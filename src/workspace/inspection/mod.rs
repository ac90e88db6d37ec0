//! What the daemon finds out by itself, with no model: how a repository is tested, and what a change holds.

mod secret_formats;
mod secrets;
mod usual_checks;

use std::path::PathBuf;

pub use self::secrets::scan_secrets;
pub use self::usual_checks::usual_checks;
use super::error::Result;
use super::git::{self, Git};
use super::repository::Repository;
use crate::domain::plan::CommitId;

/// Both names of a renamed file are among them.
pub async fn changed_paths(repo: &Repository, objects: PathBuf, commit: &CommitId) -> Result<Vec<String>> {
    let names = changes_in(repo, objects, commit).args(["-z", "--name-only", "--no-renames"]).run().await?;
    Ok(git::items(&names).map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

/// Runs among the user's records, where no attribute set in a copy applies.
fn changes_in(repo: &Repository, objects: PathBuf, commit: &CommitId) -> Git {
    repo.git("diff-tree", Some(objects)).args(["-r", &format!("{}^", commit.0), &commit.0])
}
