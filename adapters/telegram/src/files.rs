//! Streams files to and from Telegram.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use reqwest::multipart::{Form, Part};
use serde_json::Value;
use teloxide::net::Download;
use teloxide::payloads::{GetFile, SendDocument};
use teloxide::types::{File, FileId, MessageId};
use threadgate_adapter::{Attachment, SendError, Upload};

use crate::api::Api;
use crate::failure::Failure;

pub const LARGEST_UPLOAD: u64 = 50 << 20;
pub const LARGEST_DOWNLOAD: u64 = 20 << 20;

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// A download may be slow, but not silent for longer than this.
const LONGEST_STALL: Duration = Duration::from_secs(30);

/// Refuses what no attempt could send.
pub async fn check(upload: &Upload) -> Result<(), SendError> {
    let cause = match tokio::fs::metadata(&upload.path).await.map(|metadata| metadata.len()) {
        Ok(0) => "Telegram takes no empty files".to_owned(),
        Ok(1..=LARGEST_UPLOAD) => return Ok(()),
        Ok(_) => format!("Telegram lets bots send files of up to {} MB", LARGEST_UPLOAD >> 20),
        Err(error) => error.to_string(),
    };
    Err(SendError::Rejected(format!("{} cannot be sent: {cause}", upload.name)))
}

pub async fn upload(api: &Api, payload: &SendDocument, upload: &Upload) -> Result<MessageId, Failure> {
    let file = Part::file(&upload.path).await.map_err(|error| Failure::Unreachable(error.to_string()))?;
    let mut form = Form::new();
    if let Ok(Value::Object(fields)) = serde_json::to_value(payload) {
        for (name, value) in fields.into_iter().filter(|(name, _)| name != "document") {
            form = form.text(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
    }
    // The name goes into a header.
    let name = upload.name.replace(|c: char| c.is_control() || matches!(c, '"' | '\\'), "_");
    let form = form.part("document", file.file_name(name));
    api.send(api.request(payload).timeout(UPLOAD_TIMEOUT).multipart(form)).await
}

pub async fn download(
    api: &Api,
    attachment: &Attachment,
) -> Result<BoxStream<'static, Result<Bytes, SendError>>, SendError> {
    let file: File = api.call(&GetFile::new(FileId(attachment.locator.clone()))).await.map_err(read_error)?;
    if file.path.starts_with('/') {
        let cause = "the Bot API server runs with --local, and so serves no files";
        return Err(SendError::Rejected(cause.to_owned()));
    }
    let chunks = stream::try_unfold(api.bot.download_file_stream(&file.path), |mut chunks| async move {
        match tokio::time::timeout(LONGEST_STALL, chunks.next()).await {
            Ok(None) => Ok(None),
            Ok(Some(Ok(chunk))) => Ok(Some((chunk, chunks))),
            Ok(Some(Err(error))) => Err(read_error(error.into())),
            Err(_) => Err(SendError::Transient("the download from Telegram stalled".to_owned())),
        }
    });
    Ok(chunks.boxed())
}

fn read_error(failure: Failure) -> SendError {
    if failure.says(&["file is too big"]) {
        let limit = LARGEST_DOWNLOAD >> 20;
        return SendError::Rejected(format!("Telegram lets bots download files of up to {limit} MB"));
    }
    match failure.into() {
        // Reading twice does no harm.
        SendError::MayHaveLanded(cause) => SendError::Transient(cause),
        error => error,
    }
}
