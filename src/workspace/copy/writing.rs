//! The file tools. A preview and the write that follows it work out the new content in the same way.

use super::files::Slot;
use super::tree::Tree;
use super::{WritableCopy, preview};
use crate::workspace::error::{PathProblem, Result};
use crate::workspace::path::RepoPath;
use crate::workspace::text::TextFile;

#[derive(Clone, Copy)]
enum Alteration<'a> {
    Write(&'a str),
    Edit { old: &'a str, new: &'a str },
}

impl WritableCopy {
    /// Creates a file and its folders, or replaces one, keeping its encoding and line ends.
    pub async fn write_file(&self, path: &str, content: &str) -> Result<()> {
        self.alter(path, Alteration::Write(content)).await
    }

    /// Replaces `old`, which must occur exactly once.
    pub async fn edit_file(&self, path: &str, old: &str, new: &str) -> Result<()> {
        self.alter(path, Alteration::Edit { old, new }).await
    }

    /// The unified diff that [`Self::write_file`] would make, or the error that it would give.
    pub async fn preview_write(&self, path: &str, content: &str) -> Result<String> {
        self.preview(path, Alteration::Write(content)).await
    }

    /// The same for [`Self::edit_file`].
    pub async fn preview_edit(&self, path: &str, old: &str, new: &str) -> Result<String> {
        self.preview(path, Alteration::Edit { old, new }).await
    }

    async fn alter(&self, path: &str, alteration: Alteration<'_>) -> Result<()> {
        let _held = self.begin_step().await?;
        let (slot, content) = self.prepare(path, alteration).await?;
        let _index = self.folder.hold_index().await?;
        self.tree.note_written(slot.path())?;
        slot.replace(&content)
    }

    async fn preview(&self, path: &str, alteration: Alteration<'_>) -> Result<String> {
        let _held = self.begin_step().await?;
        let (slot, new) = self.prepare(path, alteration).await?;
        let old = (!slot.is_empty()).then(|| slot.read(self.repo.limits.stored_result_bytes)).transpose()?;
        preview::unified_diff(&self.folder.git_dir(), slot.path(), old.as_deref(), &new).await
    }

    async fn prepare(&self, path: &str, alteration: Alteration<'_>) -> Result<(Slot, Vec<u8>)> {
        let path = self.repo.visible_path(path)?;
        let slot = self.tree.slot(path.clone()).await?;
        let bytes = slot.read(self.repo.limits.stored_result_bytes);
        let existing = bytes.and_then(|bytes| TextFile::decode(&bytes).map_err(|problem| problem.at(&path)));
        let content = match alteration {
            _ if existing.as_ref().is_ok_and(TextFile::is_lfs_pointer) => {
                return Err(PathProblem::Lfs.at(path));
            }
            Alteration::Write(content) => {
                existing.ok().and_then(|file| file.rewritten(content).ok()).unwrap_or_else(|| content.into())
            }
            Alteration::Edit { old, new } => {
                existing?.edited(old, new).map_err(|problem| problem.at(&path))?
            }
        };
        Ok((slot, content))
    }
}

impl Tree {
    /// A file straight from the tree, which is quicker than recording it first. `None` in any doubt.
    pub async fn peek(&self, path: &RepoPath) -> Option<TextFile> {
        let _held = self.folder.hold_if_idle().filter(|_| self.folder.is_whole() && !self.is_disturbed())?;
        let slot = self.slot(path.clone()).await.ok()?;
        TextFile::decode(&slot.read(self.repo.limits.stored_result_bytes).ok()?).ok()
    }

    /// The place of a file that can be part of the work. The index, which is slow to load, is consulted
    /// only before a refusal.
    async fn slot(&self, path: RepoPath) -> Result<Slot> {
        let slot = Slot::open(&self.path(), path.clone())?;
        if slot.may_be_in_submodule() {
            path.ensure_outside_submodules(self.records("ls-tree"), &self.record()?.work.0).await?;
        }
        let check = || self.git("check-ignore").args(["--quiet", &format!("./{path}")]);
        if check().arg("--no-index").holds().await? && check().holds().await? {
            return Err(PathProblem::Ignored.at(path));
        }
        Ok(slot)
    }
}
