//! Turns the tree into commits. This Git runs unconfined on files that a model wrote, so it takes its
//! configuration from our records alone, and avoids `add` and `status`, which run a nested repository's.

use super::WritableCopy;
use super::folder::unless_missing;
use crate::domain::outcome::Change;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::git::{self, Git};

impl WritableCopy {
    pub(super) fn git(&self, name: &'static str) -> Git {
        let tree = self.folder.tree();
        Git::in_tree(&self.folder.git_dir(), &tree, name).env("GIT_WORK_TREE", tree)
    }

    /// Records the tree as the work so far, which is what readers see.
    pub(super) async fn snapshot(&self) -> Result<CommitId> {
        self.stage().await?;
        let tree = self.git("write-tree").text().await?;
        let work = self.commit(&tree, &format!("Work in progress on {}", self.task)).await?;
        self.folder.record_work(&self.base, &work).await?;
        Ok(work)
    }

    /// One commit on the base with the files of `work`, or `None` if those are the base's own.
    pub(super) async fn change(&self, work: &CommitId, title: &str) -> Result<Option<Change>> {
        // Counted among the user's records, where no attribute set in the copy applies.
        let compare = || {
            self.repo.git("diff-tree", Some(self.folder.objects())).args([
                "-r",
                "--find-renames",
                &self.base.0,
                &work.0,
            ])
        };
        let counts = compare().arg("--numstat").text().await?;
        if counts.is_empty() {
            return Ok(None);
        }
        let hidden = self.repo.hidden_pathspecs();
        if !hidden.is_empty() && !compare().args(["--quiet", "--"]).args(hidden).holds().await? {
            return Err(WorkspaceError::RemovesPrivateFiles);
        }
        // A binary file has dashes for counts.
        let total = |column| {
            counts.lines().filter_map(|line| line.split('\t').nth(column)?.parse::<u64>().ok()).sum()
        };
        let words =
            title.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let subject = words.collect::<Vec<_>>().join(" ");
        let commit = self.commit(&format!("{}^{{tree}}", work.0), &subject).await?;
        Ok(Some(Change { commit, files: counts.lines().count() as u64, added: total(0), removed: total(1) }))
    }

    async fn commit(&self, tree: &str, subject: &str) -> Result<CommitId> {
        let commit = self.git("commit-tree").args(["-p", &self.base.0, tree]).input(format!("{subject}\n"));
        Ok(CommitId(commit.author(&self.repo.config.git_author).text().await?))
    }

    /// Makes the index match every file of the tree that is not ignored.
    pub(super) async fn stage(&self) -> Result<()> {
        let differences =
            self.git("diff-files").args(["-z", "--raw", "--ignore-submodules=all"]).run().await?;
        let (mut gone, mut present) = (Vec::new(), Vec::new());
        let mut items = git::items(&differences);
        while let (Some(modes), Some(path)) = (items.next(), items.next()) {
            let is_gone = matches!(modes.split(|&byte| byte == b' ').nth(1), Some(b"000000" | b"160000"));
            if is_gone { &mut gone } else { &mut present }.extend([path, b"\0"].concat());
        }
        self.update_index(&["--force-remove"], gone).await?;
        present.extend(self.new_files().await?);
        self.update_index(&["--add", "--remove", "--replace"], present).await
    }

    /// Includes the files of repositories that commands made inside the tree, as plain files.
    async fn new_files(&self) -> Result<Vec<u8>> {
        let mut placeholders = Vec::new();
        loop {
            let list = self.git("ls-files").args(["-z", "--others", "--exclude-standard"]);
            let listing = list.args(self.repo.visible_pathspecs(None)).run().await?;
            // Git lists a nested repository as one folder, and looks inside only once the index has an entry
            // there. These entries have no file, so staging them takes them out again.
            let mut entries = Vec::new();
            for folder in git::items(&listing).filter(|path| path.ends_with(b"/")) {
                let placeholder = [folder, b".threadgate-placeholder\0"].concat();
                if !git::items(&placeholders).any(|path| placeholder.strip_suffix(b"\0") == Some(path)) {
                    entries.extend([b"100644 ", self.base.0.as_bytes(), b"\t", &placeholder].concat());
                    placeholders.extend(placeholder);
                }
            }
            if entries.is_empty() {
                return Ok([placeholders, listing].concat());
            }
            self.git("update-index").args(["-z", "--index-info"]).input(entries).run().await?;
        }
    }

    pub(super) async fn update_index(&self, how: &[&str], paths: Vec<u8>) -> Result<()> {
        if !paths.is_empty() {
            self.git("update-index").args(how).args(["-z", "--stdin"]).input(paths).run().await?;
        }
        Ok(())
    }

    /// Makes each file in the index what it is in `commit`, and leaves the others alone.
    pub(super) async fn restore_tracked_files(&self, commit: &CommitId) -> Result<()> {
        self.git("read-tree").args(["--reset", "-u", &commit.0]).run().await.map(drop)
    }

    /// We hold the copy, so a lock can only be left from a Git that was killed.
    pub(super) async fn clear_stale_lock(&self) -> Result<()> {
        let removed = tokio::fs::remove_file(self.folder.git_dir().join("index.lock")).await;
        unless_missing(removed).map(drop).map_err(failed_to("unlock the copy"))
    }
}
