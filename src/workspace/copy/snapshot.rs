//! Turns the tree into commits. This Git runs unconfined on files that a model wrote, so it takes its
//! configuration from our records alone, and avoids `add` and `status`, which run a nested repository's.

use std::fs::OpenOptions;
use std::io::Write;

use super::files::DRAFT;
use super::folder::{Note, Record};
use super::tree::{Place, Tree};
use crate::domain::outcome::Change;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::git;
use crate::workspace::path::RepoPath;

impl Tree {
    /// Records the whole tree as the work so far, which is what readers see.
    pub(super) async fn snapshot(&self) -> Result<Record> {
        let is_users_doing = self.place == Place::WorkingFiles && !self.folder.note(Note::Commanded).exists();
        if is_users_doing {
            self.record_written().await?;
        }
        let _index = self.folder.hold_index().await?;
        self.stage().await?;
        let record = self.record_index(is_users_doing).await?;
        self.folder.drop_note(Note::Commanded)?;
        self.folder.drop_note(Note::Written).map(|()| record)
    }

    /// Recording takes longer the more files there are, so a write only leaves word of itself.
    pub(super) fn note_written(&self, path: &RepoPath) -> Result<()> {
        let note = OpenOptions::new().append(true).create(true).open(self.folder.note(Note::Written));
        let noted = note.and_then(|mut note| note.write_all(format!("{path}\0").as_bytes()));
        noted.map_err(failed_to("note the write"))
    }

    /// Records those writes. Every command calls this first, so it never looks at a tree that one is changing.
    pub(super) async fn record_written(&self) -> Result<()> {
        if !self.folder.note(Note::Written).exists() {
            return Ok(());
        }
        let _index = self.folder.hold_index().await?;
        let Some(paths) = self.folder.read_note(Note::Written)? else { return Ok(()) };
        let recorded = async {
            self.update_index(&["--add", "--remove", "--replace"], paths).await?;
            self.record_index(false).await.map(drop)
        };
        recorded.await.and(self.folder.drop_note(Note::Written))
    }

    async fn record_index(&self, is_users_doing: bool) -> Result<Record> {
        let mut record = self.record()?;
        let tree = self.git("write-tree").text().await?;
        if is_users_doing {
            record.start = self.start_with_users_changes(&record, &tree).await?;
        }
        let work = self.commit(&tree, Some(&record.start), "Work in progress").await?;
        let record = record.with_work(work);
        self.folder.save(&record).await.map(|()| record)
    }

    /// One commit with all the work, or `None` if that changes nothing.
    pub(super) async fn change(
        &self,
        Record { start, work, .. }: &Record,
        title: &str,
    ) -> Result<Option<Change>> {
        // Counted among the user's records, where no attribute set in the copy applies.
        let compare = || {
            self.repo.git("diff-tree", Some(self.folder.objects())).args([
                "-r",
                "--find-renames",
                &start.0,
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
        let commit = self.commit(&format!("{}^{{tree}}", work.0), Some(start), &subject).await?;
        Ok(Some(Change { commit, files: counts.lines().count() as u64, added: total(0), removed: total(1) }))
    }

    pub(super) async fn commit(
        &self,
        tree: &str,
        parent: Option<&CommitId>,
        subject: &str,
    ) -> Result<CommitId> {
        let commit = self.records("commit-tree").args(parent.iter().flat_map(|parent| ["-p", &parent.0]));
        let commit = commit.arg(tree).input(format!("{subject}\n"));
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
            let list =
                self.git("ls-files").args(["-z", "--others", "--exclude-standard", "--exclude", DRAFT]);
            let listing = list.args(self.repo.visible_pathspecs(None)).run().await?;
            // Git lists a nested repository as one folder, and looks inside only once the index has an entry
            // there. These entries have no file, so staging them takes them out again.
            let mut entries = Vec::new();
            for folder in git::items(&listing).filter(|path| path.ends_with(b"/")) {
                let placeholder = [folder, b".threadgate-placeholder\0"].concat();
                if !git::items(&placeholders).any(|path| placeholder.strip_suffix(b"\0") == Some(path)) {
                    entries.push(placeholder.clone());
                    placeholders.extend(placeholder);
                }
            }
            if entries.is_empty() {
                return Ok([placeholders, listing].concat());
            }
            let nothing = self.records("hash-object").arg("--stdin").text().await?;
            let entry = |path: &Vec<u8>| [b"100644 ", nothing.as_bytes(), b"\t", path].concat();
            let entries: Vec<_> = entries.iter().flat_map(entry).collect();
            self.git("update-index").args(["-z", "--index-info"]).input(entries).run().await?;
        }
    }

    pub(super) async fn update_index(&self, how: &[&str], paths: Vec<u8>) -> Result<()> {
        if !paths.is_empty() {
            self.git("update-index").args(how).args(["-z", "--stdin"]).input(paths).run().await?;
        }
        Ok(())
    }
}
