//! Shows a model the images that people sent, or tells it why it cannot see them.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::quoting;
use crate::agent::model::Image;
use crate::attachments::{self, Unreadable};
use crate::domain::transcript::SentFile;

/// Every request carries its images again, and providers refuse a body above 20 MB.
const MOST_IMAGES: usize = 10;
const MOST_BASE64_BYTES: usize = 16 << 20;

pub struct Gallery<'a> {
    folder: &'a Path,
    model_sees: bool,
    shown: usize,
    shown_bytes: usize,
}

pub enum Sight {
    Image(Image),
    /// Why the model does not get this image.
    Withheld(String),
}

impl<'a> Gallery<'a> {
    pub fn new(folder: &'a Path, model_sees: bool) -> Self {
        Self { folder, model_sees, shown: 0, shown_bytes: 0 }
    }

    /// `None` for a file that is not an image. Those that are asked for first get the room.
    pub async fn show(&mut self, file: &SentFile) -> Option<Sight> {
        let why = match attachments::image(&self.folder.join(&file.name)).await {
            Err(Unreadable::NotImage) => return None,
            Err(error) => return Some(withheld(file, "read", &error.to_string())),
            Ok(_) if !self.model_sees => "it is an image, and this model takes none",
            Ok(image)
                if self.shown == MOST_IMAGES
                    || self.shown_bytes + image.bytes.len() / 3 * 4 > MOST_BASE64_BYTES =>
            {
                "there is no room for more images"
            }
            Ok(image) => {
                let base64 = BASE64_STANDARD.encode(image.bytes);
                self.shown += 1;
                self.shown_bytes += base64.len();
                return Some(Sight::Image(Image { media_type: image.media_type, base64: base64.into() }));
            }
        };
        Some(withheld(file, "see", why))
    }
}

fn withheld(file: &SentFile, verb: &str, why: &str) -> Sight {
    let path = quoting::file_path(&file.name);
    Sight::Withheld(format!("You cannot {verb} {path}: {why}. Say so if it matters; do not guess."))
}
