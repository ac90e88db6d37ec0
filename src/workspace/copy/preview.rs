//! The diff that a write would make, for a person to allow or deny.

use std::borrow::Cow;
use std::path::Path;

use crate::workspace::error::{Result, failed_to};
use crate::workspace::git::Git;
use crate::workspace::path::RepoPath;
use crate::workspace::text::TextFile;

/// `old` is `None` for a new file. The diff is empty if nothing would change.
pub async fn unified_diff(git_dir: &Path, path: &RepoPath, old: Option<&[u8]>, new: &[u8]) -> Result<String> {
    if old == Some(new) {
        return Ok(String::new());
    }
    let write_both = || {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("old"), legible(old.unwrap_or_default()))?;
        std::fs::write(folder.path().join("new"), legible(new))?;
        Ok(folder)
    };
    let folder = write_both().map_err(failed_to("prepare the diff"))?;
    let diff = Git::in_tree(git_dir, folder.path(), "diff").args(["--no-index", "--text", "old", "new"]);
    let printed = diff.read(usize::MAX).await?.bytes;
    let printed = String::from_utf8_lossy(&printed);
    let hunks = printed.find("\n@@").map_or("", |start| &printed[start + 1..]);
    let before = if old.is_some() { format!("a/{path}") } else { "/dev/null".to_owned() };
    Ok(format!("--- {before}\n+++ b/{path}\n{hunks}"))
}

/// Text in another encoding becomes UTF-8.
fn legible(bytes: &[u8]) -> Cow<'_, [u8]> {
    match (str::from_utf8(bytes), TextFile::decode(bytes)) {
        (Err(_), Ok(file)) => file.text().as_bytes().to_vec().into(),
        _ => bytes.into(),
    }
}
