//! Makes the files that people send readable to the agent.
//!
//! [`Decoder::prepare`] runs once, when a file arrives. [`read_lines`], [`search`] and [`image`] then take
//! the same path. A file is known by its content, never by its name, and no text is ever held whole.

mod extract;
mod format;
mod image;
mod page;
mod rows;
mod search;
mod transcriber;
mod unreadable;

use std::path::{Path, PathBuf};

pub use extract::extract_text;
use format::Format;
pub use image::{Image, image};
pub use page::{Page, Rest, read_lines};
pub use search::{SearchError, search};
pub use transcriber::Transcriber;
pub use unreadable::Unreadable;

/// The folder, beside the attachments, that holds the text of documents and recordings. No attachment may
/// take this name.
pub const TEXT_FOLDER: &str = ".text";

#[derive(Debug)]
pub struct Decoder {
    /// The daemon's own binary, whose `extract-text` subcommand calls [`extract_text`].
    pub program: PathBuf,
    pub transcriber: Option<Transcriber>,
}

/// How a prepared file reaches the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Through [`read_lines`] and [`search`].
    Text,
    /// Through [`image`].
    Image,
    /// As this transcript.
    Speech(String),
}

impl Decoder {
    /// Finds out what the file is, and stores its text if it is a document or a recording.
    ///
    /// `media_type` is what the platform calls it, which tells sound from video in the same container.
    pub async fn prepare(&self, path: &Path, media_type: Option<&str>) -> Result<Kind, Unreadable> {
        match on_thread(path, Format::of).await?.given(media_type) {
            Format::Text => Ok(Kind::Text),
            Format::Image(_) => image(path).await.map(|_| Kind::Image),
            Format::Pdf | Format::Office => {
                let draft = on_thread(path, draft_text).await?;
                extract::in_child(&self.program, path, &draft).await?;
                on_thread(path, |path| keep_text(path, draft)).await?;
                Ok(Kind::Text)
            }
            Format::Sound(container) => {
                let transcriber = self.transcriber.as_ref().ok_or(Unreadable::NoTranscriber)?;
                let words = transcriber.transcribe(path, container).await?;
                let draft = on_thread(path, draft_text).await?;
                tokio::fs::write(&draft, &words).await?;
                on_thread(path, |path| keep_text(path, draft)).await?;
                Ok(Kind::Speech(words))
            }
            Format::Video(container) => Err(Unreadable::unsupported(Some(container))),
            Format::Other(known) => Err(Unreadable::unsupported(known)),
        }
    }
}

/// The file that holds an attachment's text: itself, or what [`Decoder::prepare`] stored for it.
fn text_of(path: &Path) -> Result<PathBuf, Unreadable> {
    let stored = stored_text(path);
    match Format::of(path)? {
        Format::Text => Ok(path.to_owned()),
        Format::Image(_) => Err(Unreadable::NotText),
        _ if stored.exists() => Ok(stored),
        Format::Pdf | Format::Office | Format::Sound(_) => Err(Unreadable::NotDecoded),
        Format::Video(container) => Err(Unreadable::unsupported(Some(container))),
        Format::Other(known) => Err(Unreadable::unsupported(known)),
    }
}

fn stored_text(path: &Path) -> PathBuf {
    path.with_file_name(TEXT_FOLDER).join(path.file_name().unwrap_or_default())
}

/// Text is written under a temporary name, so that a reader never takes half of it for the whole.
fn draft_text(path: &Path) -> std::io::Result<tempfile::TempPath> {
    let folder = path.with_file_name(TEXT_FOLDER);
    std::fs::create_dir_all(&folder)?;
    Ok(tempfile::NamedTempFile::new_in(folder)?.into_temp_path())
}

fn keep_text(path: &Path, draft: tempfile::TempPath) -> std::io::Result<()> {
    std::fs::File::open(&draft)?.sync_all()?;
    Ok(draft.persist(stored_text(path))?)
}

async fn on_thread<T: Send + 'static, E: From<std::io::Error> + Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    let path = path.to_owned();
    tokio::task::spawn_blocking(move || work(&path)).await.map_err(std::io::Error::other)?
}
