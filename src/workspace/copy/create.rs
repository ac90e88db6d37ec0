//! Makes a new copy. It counts as made only after the last step, so one cut short is made again from nothing.

use tokio::fs;

use super::WritableCopy;
use crate::workspace::error::{Result, failed_to};
use crate::workspace::git::Git;

impl WritableCopy {
    pub(super) async fn create(&self) -> Result<()> {
        self.folder.remove().await?;
        self.repo.init_borrower(&self.folder.git_dir(), Some(self.repo.upstream.objects())).await?;
        self.repo.init(&self.folder.tree().join(".git")).await?;
        fs::create_dir(self.folder.home()).await.map_err(failed_to("create the copy's home folder"))?;
        self.link_mounts_into_home()?;

        self.git("read-tree").arg(&self.base.0).run().await?;
        let hidden = self.committed_private_files().await?;
        self.update_index(&["--skip-worktree"], hidden.clone()).await?;
        self.git("checkout-index").args(["--all", "--index"]).run().await?;
        self.give_commands_a_repository(hidden).await?;
        self.set_up().await?;
        self.folder.record_work(&self.base, &self.base).await
    }

    async fn committed_private_files(&self) -> Result<Vec<u8>> {
        match self.repo.hidden_pathspecs() {
            pathspecs if pathspecs.is_empty() => Ok(Vec::new()),
            pathspecs => self.git("ls-files").args(["-z", "--"]).args(pathspecs).run().await,
        }
    }

    /// Commands expect `git status` and `git diff` to work, but the user's objects can hold stashes and our
    /// own files. So they get a repository whose only commit is the files that they can see anyway.
    async fn give_commands_a_repository(&self, hidden: Vec<u8>) -> Result<()> {
        let theirs = self.folder.tree().join(".git");
        let index = theirs.join("index");
        let copied = fs::copy(self.folder.git_dir().join("index"), &index).await;
        copied.map_err(failed_to("copy the index"))?;
        let on_their_index = |name| self.git(name).env("GIT_INDEX_FILE", &index);
        on_their_index("update-index").args(["--force-remove", "-z", "--stdin"]).input(hidden).run().await?;
        let tree = on_their_index("write-tree").text().await?;
        let commit = self.git("commit-tree").arg(tree).input(format!("The files of {}\n", self.base.0));
        let commit = commit.author(&self.repo.config.git_author).text().await?;

        let pack = self.git("pack-objects").args(["--quiet", "--revs", "--window=0"]);
        pack.arg(theirs.join("objects/pack/pack")).input(format!("{commit}\n")).run().await?;
        Git::new(&theirs, "update-ref").args(["--no-deref", "HEAD", &commit]).run().await?;
        Git::new(&theirs, "config").args(["core.bare", "false"]).run().await.map(drop)
    }
}
