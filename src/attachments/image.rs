//! Loads an image for a model that takes images.

use std::path::Path;

use super::{Format, Unreadable, on_thread};

/// 5 MiB once in Base64, which the strictest provider accepts.
pub const MOST_IMAGE_BYTES: u64 = (5 << 20) / 4 * 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Taken from the content, since providers refuse an image whose type is misnamed.
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

/// Fails with [`Unreadable::NotImage`] for any other kind of file.
pub async fn image(path: &Path) -> Result<Image, Unreadable> {
    on_thread(path, |path| {
        let Format::Image(media_type) = Format::of(path)? else { return Err(Unreadable::NotImage) };
        if path.metadata()?.len() > MOST_IMAGE_BYTES {
            return Err(Unreadable::ImageTooLarge);
        }
        Ok(Image { media_type, bytes: std::fs::read(path)? })
    })
    .await
}
