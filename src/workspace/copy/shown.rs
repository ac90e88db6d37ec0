//! Commands expect `git status` and `git diff` to work, but the user's records can hold tokens, stashes and
//! our own files. So a task has a repository whose only commit is the files that they can see anyway.

use std::fs;
use std::path::PathBuf;

use super::folder::{Note, copy_index, remove_all, unless_missing};
use super::tree::{Place, Tree};
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, failed_to};
use crate::workspace::git::Git;

impl Tree {
    pub(super) fn commands_repository(&self) -> PathBuf {
        match self.place {
            Place::Copy => self.folder.tree().join(".git"),
            Place::WorkingFiles => self.folder.stand_in(),
        }
    }

    /// Made for the first command, since many tasks are well under way by then, and again if the start moves.
    pub(super) async fn give_commands_a_repository(&self, start: &CommitId) -> Result<()> {
        let is_made = self.folder.read_note(Note::Shown)?.is_some_and(|shown| shown == start.0.as_bytes());
        if is_made {
            return Ok(());
        }
        let theirs = self.commands_repository();
        remove_all(&theirs).map_err(failed_to("renew the commands' repository"))?;
        self.repo.init(&theirs).await?;
        let index = theirs.join("index");
        let copied = copy_index(&self.folder.index(), &index).and_then(|()| {
            unless_missing(fs::copy(self.folder.git_dir().join("info/exclude"), theirs.join("info/exclude")))
        });
        copied.map_err(failed_to("copy the index"))?;

        let git = |name| self.git(name).env("GIT_INDEX_FILE", &index);
        git("read-tree").args(["--reset", &start.0]).run().await?;
        let private = self.committed_private_files(git("ls-files")).await?;
        git("update-index").args(["--force-remove", "-z", "--stdin"]).input(private).run().await?;
        let tree = git("write-tree").text().await?;
        let commit = self.commit(&tree, None, &format!("The files of {}", start.0)).await?.0;

        let pack = self.git("pack-objects").args(["--quiet", "--revs", "--window=0"]);
        pack.arg(theirs.join("objects/pack/pack")).input(format!("{commit}\n")).run().await?;
        Git::new(&theirs, "update-ref").args(["--no-deref", "HEAD", &commit]).run().await?;
        Git::new(&theirs, "config").args(["core.bare", "false"]).run().await?;
        self.folder.write_note(Note::Shown, &start.0)
    }
}
