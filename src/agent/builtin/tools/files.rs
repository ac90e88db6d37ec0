//! The conversation's folder: the files that people sent, and the artifacts that the agent saved.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};

/// Starts a path that names a file of the conversation, and not of the repository.
pub const FILES_PREFIX: &str = "files:";
/// Leaves room for a number within the 255 bytes that file systems allow.
const ARTIFACT_NAME_BYTES: usize = 200;

pub async fn find(folder: &Path, name: &str) -> anyhow::Result<PathBuf> {
    let path = folder.join(name);
    let exists =
        is_one_part(name) && tokio::fs::symlink_metadata(&path).await.is_ok_and(|file| file.is_file());
    ensure!(
        exists,
        "this conversation has no file {name:?}; list_files with path \"{FILES_PREFIX}\" shows them"
    );
    Ok(path)
}

pub async fn list(folder: &Path) -> anyhow::Result<String> {
    let mut lines = Vec::new();
    if tokio::fs::try_exists(folder).await? {
        let mut entries = tokio::fs::read_dir(folder).await?;
        while let Some(entry) = entries.next_entry().await? {
            let file = entry.metadata().await?;
            if file.is_file() {
                lines.push(format!("{FILES_PREFIX}{} ({} bytes)", entry.file_name().display(), file.len()));
            }
        }
    }
    lines.sort();
    Ok(if lines.is_empty() { "This conversation has no files.".to_owned() } else { lines.join("\n") })
}

/// Gives the name that was used. No file is ever replaced: a taken name gets a number.
pub async fn save(folder: &Path, name: &str, content: String) -> anyhow::Result<String> {
    let name = name.strip_prefix(FILES_PREFIX).unwrap_or(name).trim().to_owned();
    ensure!(
        is_one_part(&name) && !name.starts_with('.') && name.len() <= ARTIFACT_NAME_BYTES,
        "`name` must be a plain file name such as report.md, of at most {ARTIFACT_NAME_BYTES} bytes"
    );
    ensure!(!content.is_empty(), "`content` is empty");
    let folder = folder.to_owned();
    let saving = tokio::task::spawn_blocking(move || write_new(&folder, &name, &content));
    // The kind alone, since the message may hold a path on the server.
    saving.await?.map_err(|error| anyhow!("the file could not be saved: {}", error.kind()))
}

fn write_new(folder: &Path, wanted: &str, content: &str) -> std::io::Result<String> {
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content.as_bytes())?;
    draft.as_file().sync_all()?;
    let (stem, extension) = wanted.split_at(wanted.rfind('.').unwrap_or(wanted.len()));
    let (mut name, mut number) = (wanted.to_owned(), 1);
    loop {
        match draft.persist_noclobber(folder.join(&name)) {
            Ok(_) => return Ok(name),
            Err(clash) if clash.error.kind() == ErrorKind::AlreadyExists => draft = clash.file,
            Err(failure) => return Err(failure.error),
        }
        number += 1;
        name = format!("{stem}-{number}{extension}");
    }
}

fn is_one_part(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|part| part == name) && !name.contains(char::is_control)
}
