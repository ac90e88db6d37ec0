//! Why a file cannot be read, in words for the person who sent it.

use serde::{Deserialize, Serialize};

use super::extract::{MOST_MEMORY, MOST_TIME, MOST_UNPACKED};
use super::image::MOST_IMAGE_BYTES;

const MIB: f64 = (1 << 20) as f64;

/// Reads well after "I cannot read report.pdf: ".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Unreadable {
    #[error("it is encrypted; send a copy without a password")]
    Encrypted,
    #[error("it is damaged or cut short; save it again and resend it")]
    Damaged,
    #[error(
        "{0} is not a supported kind; send UTF-8 or UTF-16 text, PDF, DOCX, XLSX, PNG, JPEG, GIF or WebP"
    )]
    Unsupported(String),
    #[error("the PDF has no text, so it is probably a scan; send its pages as images, or a copy after OCR")]
    Scanned,
    #[error("the document has no text")]
    Blank,
    #[error("it is larger than {} MiB when unpacked; send the part that matters", MOST_UNPACKED >> 20)]
    TooLargeUnpacked,
    #[error("decoding it takes more than {} MiB of memory; send the part that matters", MOST_MEMORY >> 20)]
    TooMuchMemory,
    #[error("decoding it takes more than {} seconds; send the part that matters", MOST_TIME.as_secs())]
    TooSlow,
    #[error("the image is larger than {} MiB; send a smaller one", MOST_IMAGE_BYTES as f64 / MIB)]
    ImageTooLarge,
    #[error("it is a recording, and no transcription endpoint is configured; type the message instead")]
    NoTranscriber,
    #[error("the transcription endpoint {0}")]
    Transcription(String),
    #[error("no speech was heard in the recording")]
    Silent,
    #[error("it is an image, not text")]
    NotText,
    #[error("it is not a PNG, JPEG, GIF or WebP image")]
    NotImage,
    #[error("no text could be taken from it when it arrived")]
    NotDecoded,
    #[error("the server could not process it: {0}")]
    System(String),
}

impl Unreadable {
    pub(super) fn unsupported(known: Option<infer::Type>) -> Self {
        Self::Unsupported(match known {
            Some(known) => format!("{} ({})", known.extension().to_uppercase(), known.mime_type()),
            None => "binary data (or UTF-16 without a byte order mark)".to_owned(),
        })
    }
}

impl From<std::io::Error> for Unreadable {
    fn from(error: std::io::Error) -> Self {
        // The kind alone, since the message may hold a path on the server.
        Self::System(error.kind().to_string())
    }
}
