//! The files that a task works on, joined to our records of them.

use std::path::PathBuf;
use std::sync::Arc;

use cap_std::fs::Dir;

use super::files::path_of;
use super::folder::{CopyFolder, Note, Record};
use crate::domain::plan::{CommitId, Workplace};
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::git::{self, Git};
use crate::workspace::repository::Repository;

#[derive(Clone, Debug)]
pub struct Tree {
    pub repo: Arc<Repository>,
    pub folder: CopyFolder,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Copy,
    /// The user's own files, which only tools and commands ever change.
    WorkingFiles,
}

impl Place {
    pub fn of(workplace: &Workplace) -> Self {
        match workplace {
            Workplace::Copy | Workplace::CopyWith { .. } | Workplace::CopyWithout(_) => Self::Copy,
            Workplace::WorkingFiles { .. } => Self::WorkingFiles,
        }
    }
}

impl Tree {
    pub(super) fn path(&self) -> PathBuf {
        match self.place {
            Place::Copy => self.folder.tree(),
            Place::WorkingFiles => self.repo.root.clone(),
        }
    }

    pub(super) fn git(&self, name: &'static str) -> Git {
        let path = self.path();
        Git::in_tree(&self.folder.git_dir(), &path, name).env("GIT_WORK_TREE", path)
    }

    pub(super) fn record(&self) -> Result<Record> {
        self.folder.record()?.ok_or(WorkspaceError::CopyGone)
    }

    /// For readers: the files as they are, or as they were before the command that is running.
    pub async fn current(&self) -> Result<Option<Record>> {
        self.record_written().await?;
        // The user may have changed their own files since our last step.
        if self.place == Place::WorkingFiles
            && let Some(_held) = self.folder.hold_if_idle()
            && self.folder.is_whole()
        {
            self.snapshot().await?;
        }
        self.folder.record()
    }

    /// Records the work, and lets the tree stray from it until the next [`Self::tidy`].
    pub(super) async fn set_work_aside(&self) -> Result<Record> {
        self.ensure_is_copy()?;
        self.tidy().await?;
        let record = self.snapshot().await?;
        self.folder.write_note(Note::Disturbed, "")?;
        Ok(record)
    }

    pub(super) fn is_disturbed(&self) -> bool {
        self.folder.note(Note::Disturbed).exists()
    }

    /// Brings back the recorded work after checks or a rebase, even ones that were cut short.
    pub(super) async fn tidy(&self) -> Result<()> {
        let work = self.record()?.work;
        if self.is_disturbed() {
            // The ignore rules come back first. Then new files are staged, so that restoring removes them.
            self.restore_tracked_files(&work).await?;
            self.stage().await?;
            self.restore_tracked_files(&work).await?;
            self.folder.drop_note(Note::Disturbed)?;
        }
        Ok(())
    }

    /// Makes each file in the index what it is in `commit`, and leaves the others alone.
    pub(super) async fn restore_tracked_files(&self, commit: &CommitId) -> Result<()> {
        self.read_tree(commit).await?;
        self.remove_private_files().await
    }

    pub(super) async fn read_tree(&self, commit: &CommitId) -> Result<()> {
        self.ensure_is_copy()?;
        let _index = self.folder.hold_index().await?;
        let on_every_core = self.git("read-tree").settings(&[("checkout.workers", "0")]);
        on_every_core.args(["--reset", "-u", &commit.0]).run().await.map(drop)
    }

    /// Those of ours that are committed stay in the index, so that a change leaves them as they are.
    pub(super) async fn remove_private_files(&self) -> Result<()> {
        let private = self.overlook_private_files().await?;
        let remove = || {
            let tree = Dir::open_ambient_dir(self.folder.tree(), cap_std::ambient_authority())?;
            for path in git::items(&private).map(path_of) {
                if tree.symlink_metadata(path).is_ok_and(|found| !found.is_dir()) {
                    tree.remove_file(path)?;
                    // Only the folders that this leaves empty go with it.
                    path.ancestors().skip(1).for_each(|folder| drop(tree.remove_dir(folder)));
                }
            }
            Ok(())
        };
        remove().map_err(failed_to("leave our own files out of the copy"))
    }

    /// Keeps Git from looking at our own committed files, and lists them.
    pub(super) async fn overlook_private_files(&self) -> Result<Vec<u8>> {
        let private = self.committed_private_files(self.git("ls-files")).await?;
        self.update_index(&["--skip-worktree"], private.clone()).await?;
        Ok(private)
    }

    pub(super) async fn committed_private_files(&self, ls_files: Git) -> Result<Vec<u8>> {
        match self.repo.hidden_pathspecs() {
            pathspecs if pathspecs.is_empty() => Ok(Vec::new()),
            pathspecs => ls_files.args(["-z", "--"]).args(pathspecs).run().await,
        }
    }

    /// Stands before everything that overwrites files.
    pub(super) fn ensure_is_copy(&self) -> Result<()> {
        match self.place {
            Place::Copy => Ok(()),
            Place::WorkingFiles => Err(WorkspaceError::NeedsCopy),
        }
    }
}
