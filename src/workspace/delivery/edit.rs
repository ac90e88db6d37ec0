//! The `edit` boundary. Every new file is made in full before the first is moved into place, so each working file is
//! always either the old version or the new one, and another attempt can tell which.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Parcel;
use super::changes::{FileChange, Version};
use super::working_files::{Versions, is_free};
use crate::domain::delivery::Destination;
use crate::workspace::error::{Result, WorkspaceError, failed_to};

/// The two folders in which files are staged.
const NEW: &str = "new";
const OLD: &str = "old";

impl Parcel<'_> {
    pub(super) async fn edit(&self, changes: Vec<FileChange>) -> Result<Destination> {
        if self.repo.is_bare {
            return Err(WorkspaceError::NoWorkingFiles(self.repo.config.name.clone()));
        }
        let submodules =
            changes.iter().filter(|change| change.old.iter().chain(&change.new).any(Version::is_submodule));
        let submodules: Vec<_> = submodules.map(|change| change.path.clone()).collect();
        if !submodules.is_empty() {
            return Err(WorkspaceError::ChangesSubmodules(submodules.into()));
        }
        // Among the working files, since only a move within one file system is atomic.
        let staging = self.repo.root.join(format!(".threadgate-{}", self.commit.short()));
        let _ = tokio::fs::remove_dir_all(&staging).await;
        // Filters can make staging slow, so the working files are compared after it.
        let prepared = async {
            Versions::after(self.repo, &changes).await?.write_under(&staging.join(NEW)).await?;
            Versions::after(self.repo, &reversed(&changes)).await?.write_under(&staging.join(OLD)).await?;
            self.still_to_do(changes).await
        };
        let (to_do, root, turn) = (prepared.await, self.repo.root.clone(), self.turn.clone());
        // On a thread of its own, it also finishes if the caller is dropped.
        let moves = tokio::task::spawn_blocking(move || {
            let moved = to_do.and_then(|changes| put_all_in_place(&changes, &staging, &root));
            let _ = fs::remove_dir_all(staging);
            drop(turn);
            moved
        });
        moves.await.map_err(io::Error::other).map_err(failed_to("write the working files"))??;
        Ok(Destination::WorkingFiles)
    }

    /// Removals come first, since they may make room for the rest.
    async fn still_to_do(&self, mut changes: Vec<FileChange>) -> Result<Vec<FileChange>> {
        changes.sort_by_key(|change| change.new.is_some());
        let undoing = reversed(&changes);
        let present = async |changes| Versions::after(self.repo, changes).await?.are_present().await;
        let (are_old, are_new) = (present(&undoing).await?, present(&changes).await?);

        let root = &self.repo.root;
        let (mut to_do, mut changed_since, mut leaving) = (Vec::new(), Vec::new(), HashSet::new());
        for (change, (is_old, is_new)) in changes.iter().zip(are_old.into_iter().zip(are_new)) {
            let looking = || failed_to(format!("look at {}", change.path.display()));
            let is_untouched = match change.old {
                Some(_) => is_old,
                None => is_free(root, &change.path, &leaving).map_err(looking())?,
            };
            if is_untouched {
                if change.new.is_none() {
                    leaving.insert(root.join(&change.path).symlink_metadata().map_err(looking())?.ino());
                }
                to_do.push(change.clone());
            } else if !is_new {
                changed_since.push(change.path.clone());
            }
        }
        if changed_since.is_empty() {
            Ok(to_do)
        } else {
            Err(WorkspaceError::FilesChanged(changed_since.into()))
        }
    }
}

fn reversed(changes: &[FileChange]) -> Vec<FileChange> {
    changes.iter().map(FileChange::reversed).collect()
}

/// All of them, or none.
fn put_all_in_place(changes: &[FileChange], staging: &Path, root: &Path) -> Result<()> {
    for (done, change) in changes.iter().enumerate() {
        if let Err(cause) = put_in_place(change, &staging.join(NEW), root) {
            for undo in reversed(&changes[..done]).iter().rev() {
                let restored = put_in_place(undo, &staging.join(OLD), root);
                restored.map_err(failed_to(format!("restore {}", undo.path.display())))?;
            }
            return Err(failed_to(format!("write {}, so no file was changed", change.path.display()))(cause));
        }
    }
    Ok(())
}

fn put_in_place(change: &FileChange, staged: &Path, root: &Path) -> io::Result<()> {
    let (from, to) = (staged.join(&change.path), root.join(&change.path));
    let Some(new) = &change.new else {
        fs::remove_file(to)?;
        let folders = change.path.ancestors().skip(1).filter(|folder| folder.parent().is_some());
        // As with Git, a folder goes with its last file.
        let _ = folders.map(|folder| root.join(folder)).try_for_each(fs::remove_dir);
        return Ok(());
    };
    if new.is_file() {
        fs::File::open(&from)?.sync_data()?;
        if change.old.as_ref().is_some_and(|old| old.mode == new.mode) {
            fs::set_permissions(&from, to.metadata()?.permissions())?;
        }
    }
    if to.symlink_metadata().is_ok_and(|facts| facts.is_dir()) {
        remove_empty_folders(to.clone())?;
    }
    fs::create_dir_all(to.parent().unwrap_or(root))?;
    fs::rename(from, to)
}

fn remove_empty_folders(folder: PathBuf) -> io::Result<()> {
    for entry in fs::read_dir(&folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_folders(entry.path())?;
        }
    }
    fs::remove_dir(folder)
}
