//! The file tools. A preview and the write that follows it work out the new content in the same way.

use super::files::Slot;
use super::{WritableCopy, preview};
use crate::workspace::error::{PathProblem, Result};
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
        slot.replace(&content, &self.folder.draft())?;
        self.snapshot().await.map(drop)
    }

    async fn preview(&self, path: &str, alteration: Alteration<'_>) -> Result<String> {
        let _held = self.begin_step().await?;
        let (slot, new) = self.prepare(path, alteration).await?;
        let old = (!slot.is_empty()).then(|| slot.read(self.repo.limits.stored_result_bytes)).transpose()?;
        preview::unified_diff(&self.folder.git_dir(), slot.path(), old.as_deref(), &new).await
    }

    async fn prepare(&self, path: &str, alteration: Alteration<'_>) -> Result<(Slot, Vec<u8>)> {
        let path = self.repo.visible_path(path)?;
        let slot = Slot::open(&self.folder, path.clone())?;
        if self.git("check-ignore").args(["--quiet", &format!("./{path}")]).holds().await? {
            return Err(PathProblem::Ignored.at(path));
        }
        let bytes = slot.read(self.repo.limits.stored_result_bytes);
        let existing = bytes.and_then(|bytes| TextFile::decode(&bytes).map_err(|problem| problem.at(&path)));
        let content = match alteration {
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
