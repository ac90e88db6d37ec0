//! Tells what a file is from its first bytes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use infer::MatcherType;

use super::Unreadable;

const HEAD_BYTES: u64 = 8192;
/// Text has more bytes than this between NULs, on average.
const SHORTEST_STRETCH: usize = 8;
const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Office files from before 2007, and of newer ones that have a password.
pub const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    /// One that every model with vision takes, with its media type.
    Image(&'static str),
    Pdf,
    /// A container that Office uses. Only the child process looks inside.
    Office,
    Sound(infer::Type),
    Video(infer::Type),
    Other(Option<infer::Type>),
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, Unreadable> {
        let mut head = Vec::new();
        File::open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let mut text = String::new();
        decode(head.as_slice()).read_to_string(&mut text)?;

        Ok(if text.trim_start().starts_with("%PDF-") {
            Self::Pdf
        } else if !text.contains('\0') {
            // Before the signatures, some of which are ordinary letters: a CSV may well start with "BM".
            Self::Text
        } else if head.starts_with(ZIP) || head.starts_with(COMPOUND_FILE) {
            Self::Office
        } else {
            match infer::get(&head).filter(|known| known.matcher_type() != MatcherType::Text) {
                Some(known) => known.into(),
                None if has_only_stray_nuls(&text) => Self::Text,
                None => Self::Other(None),
            }
        })
    }

    /// MP4 and WebM hold voice notes as well as films, and only the platform says which.
    pub fn given(self, media_type: Option<&str>) -> Self {
        let is_sound = media_type.is_some_and(|name| name.to_ascii_lowercase().starts_with("audio/"));
        if let (Self::Video(container), true) = (self, is_sound) { Self::Sound(container) } else { self }
    }
}

impl From<infer::Type> for Format {
    fn from(known: infer::Type) -> Self {
        match (known.matcher_type(), known.mime_type()) {
            (_, name @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp")) => Self::Image(name),
            (_, "application/pdf") => Self::Pdf,
            (MatcherType::Audio, _) => Self::Sound(known),
            (MatcherType::Video, _) => Self::Video(known),
            _ => Self::Other(Some(known)),
        }
    }
}

/// A NUL marks a binary file, except for the stray ones that a crash or a fixed-width export leaves in text.
fn has_only_stray_nuls(head: &str) -> bool {
    let stretches = || head.split('\0').filter(|stretch| !stretch.is_empty());
    let is_odd = |c: char| c == char::REPLACEMENT_CHARACTER || c.is_control() && !"\t\n\r\x1b".contains(c);
    let is_prose = |stretch: &str| !stretch.trim_end_matches(char::REPLACEMENT_CHARACTER).contains(is_odd);
    stretches().all(is_prose)
        && stretches().map(str::len).sum::<usize>() > SHORTEST_STRETCH * stretches().count()
}

/// Yields valid UTF-8 with no byte order mark. What cannot be decoded becomes U+FFFD.
pub fn decode(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(bytes)
}
