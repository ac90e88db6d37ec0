//! Three-way merges: taking over another task's change, undoing one, and moving work to a newer base.
//! They happen among our records, and the tree gets only a finished result.

use std::path::PathBuf;

use super::folder::{CopyFolder, Note, Record};
use super::tree::Tree;
use crate::domain::ids::TaskId;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::git::{self, Git};

/// Another task's change, which a new copy starts with or without.
pub struct Earlier {
    pub task: TaskId,
    pub commit: CommitId,
    pub folder: CopyFolder,
    pub is_undone: bool,
}

struct Merged {
    work: CommitId,
    conflicts: Vec<String>,
}

impl Tree {
    pub(super) async fn base_with(&self, base: &CommitId, earlier: &Earlier) -> Result<CommitId> {
        let (task, commit) = (earlier.task, &earlier.commit.0);
        if !self.import(&earlier.commit, base, earlier.folder.objects()).await? {
            return Err(WorkspaceError::EarlierWorkGone(task));
        }
        let parent = format!("{commit}^");
        let (from, to) = if earlier.is_undone { (commit, &parent) } else { (&parent, commit) };
        let Merged { work, conflicts } = self.merge(base, from, to).await?;
        let is_the_base = || self.records("diff-tree").args(["--quiet", &base.0, &work.0]).holds();
        match (earlier.is_undone, conflicts.is_empty()) {
            (true, false) => Err(WorkspaceError::CannotUndo { task, files: conflicts.into() }),
            (false, false) => Err(WorkspaceError::CannotApply { task, files: conflicts.into() }),
            (true, true) if is_the_base().await? => Err(WorkspaceError::NothingToUndo(task)),
            (_, true) => Ok(work),
        }
    }

    /// Saving the record is the one step that moves the work: before it a repeat starts anew, and after it
    /// only the tree is left to bring in line.
    pub async fn rebase(&self, onto: &CommitId, sealed: &CommitId) -> Result<Vec<String>> {
        self.ensure_is_copy()?;
        let _held = self.folder.hold().await;
        if self.record()?.base != *onto {
            let old = self.set_work_aside().await?;
            if !self.import(onto, &old.base, self.repo.upstream.objects()).await? {
                return Err(WorkspaceError::UnknownRef(onto.0.clone()));
            }
            // The recorded work is what was sealed, and whatever was done since.
            let Merged { work, conflicts } = self.merge(onto, &old.base.0, &old.work.0).await?;
            self.folder.write_note(Note::Rebased, format!("{}\0{}", sealed.0, conflicts.join("\0")))?;
            self.folder.save(&Record::of_copy(onto, work)).await?;
        }
        self.tidy().await?;
        let note = self.folder.read_note(Note::Rebased)?.unwrap_or_default();
        Ok(note.strip_prefix(sealed.0.as_bytes()).map(names).unwrap_or_default())
    }

    /// Makes on `base` the change that leads `from` one commit `to` another.
    async fn merge(&self, base: &CommitId, from: &str, to: &str) -> Result<Merged> {
        // Git finds the common ancestor by itself, so each side is made a child of ours. Their
        // branches' names label the conflict markers.
        let ancestor = self.commit(&format!("{from}^{{tree}}"), None, "ancestor").await?;
        for (label, side) in [("task", to), ("base", &base.0)] {
            let side = self.commit(&format!("{side}^{{tree}}"), Some(&ancestor), label).await?;
            let branch = self.folder.git_dir().join("refs/heads").join(label);
            // Not `update-ref`, whose lock a crash would leave behind.
            let written = tokio::fs::write(branch, format!("{}\n", side.0)).await;
            written.map_err(failed_to("prepare the merge"))?;
        }
        // Where markers are impossible, as in a binary file, the first side's version is kept.
        let merge = self.records("merge-tree").args(["--write-tree", "-z", "--name-only", "--no-messages"]);
        let mut conflicts = names(&merge.args(["task", "base"]).read(usize::MAX).await?.bytes);
        let tree: String = conflicts.drain(..conflicts.len().min(1)).collect();
        Ok(Merged { work: self.commit(&tree, Some(base), "Work in progress").await?, conflicts })
    }

    /// Takes what `commit` has beyond `known` into our records, since `store` may go. False if it is nowhere.
    async fn import(&self, commit: &CommitId, known: &CommitId, store: PathBuf) -> Result<bool> {
        let stores = [store];
        let git = |name| self.records(name).borrowing(&stores);
        if !git("cat-file").args(["-e", &commit.0]).holds().await? {
            return Ok(false);
        }
        let pack = git("pack-objects").args(["--quiet", "--revs", "--non-empty", "--window=0"]);
        let pack = pack.arg(self.folder.objects().join("pack/pack"));
        pack.input(format!("{}\n^{}\n", commit.0, known.0)).run().await.map(|_| true)
    }

    /// Has no working files, so no attribute that a task set applies.
    pub(super) fn records(&self, name: &'static str) -> Git {
        Git::new(&self.folder.git_dir(), name)
    }
}

fn names(listing: &[u8]) -> Vec<String> {
    git::items(listing).map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}
