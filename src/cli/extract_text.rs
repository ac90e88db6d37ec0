//! `threadgate extract-text`: the child process in which the daemon decodes one document.

use std::path::PathBuf;

use crate::attachments;

#[derive(clap::Args)]
pub(super) struct Files {
    document: PathBuf,
    /// Where to write the text
    text: PathBuf,
}

pub(super) fn run(files: &Files) -> anyhow::Result<()> {
    Ok(attachments::extract_text(&files.document, &files.text)?)
}
