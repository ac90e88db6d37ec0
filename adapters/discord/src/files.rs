//! Attachments, streamed in both directions.

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::multipart::{Form, Part};
use serde_json::json;
use serenity::all::{AttachmentId, CreateMessage, Message};
use serenity::http::Route;
use threadgate_adapter::{Attachment, SendError, Upload};

use crate::address::{MessageAddress, parse_id};
use crate::error::{CallError, if_visible};
use crate::rest::{Rest, TIMEOUT};

pub const LARGEST_UPLOAD: u64 = 10 << 20;
/// What a subscriber may attach.
pub const LARGEST_DOWNLOAD: u64 = 500 << 20;

/// A message's files, those of a message that it forwards included.
fn files_of(message: &Message) -> impl Iterator<Item = &serenity::all::Attachment> {
    message
        .attachments
        .iter()
        .chain(message.message_snapshots.iter().flat_map(|forward| &forward.attachments))
}

/// A file's URL is signed and expires, so its locator names the message instead.
pub fn attachments(message: &Message) -> Vec<Attachment> {
    let describe = |file: &serenity::all::Attachment| Attachment {
        locator: format!("{}/{}", MessageAddress::of(message), file.id),
        name: file.filename.clone(),
        media_type: file.content_type.clone(),
        size: Some(file.size.into()),
    };
    files_of(message).map(describe).collect()
}

pub async fn download(
    rest: &Rest,
    locator: &str,
) -> Result<BoxStream<'static, Result<Bytes, SendError>>, SendError> {
    let gone = || SendError::Rejected("The file is no longer on Discord".to_owned());
    let (at, id) = locator.rsplit_once('/').unwrap_or((locator, ""));
    let (at, id): (MessageAddress, AttachmentId) = (at.parse()?, parse_id(id)?);
    let route = Route::ChannelMessage { channel_id: at.channel, message_id: at.message };
    let message: Message = if_visible(rest.get(route).await)?.ok_or_else(gone)?;
    let url = &files_of(&message).find(|file| file.id == id).ok_or_else(gone)?.url;

    let response = unless_stalled(rest.anonymous().get(url).send()).await?;
    match response.status() {
        status if status.is_success() => {}
        status if status.is_client_error() && status != reqwest::StatusCode::TOO_MANY_REQUESTS => {
            return Err(gone());
        }
        status => return Err(SendError::Transient(format!("Discord's file server answered {status}"))),
    }
    let chunks = futures::stream::try_unfold(response, async |mut response| {
        Ok(unless_stalled(response.chunk()).await?.map(|chunk| (chunk, response)))
    });
    Ok(chunks.boxed())
}

/// A large file may take any time, as long as it keeps coming.
async fn unless_stalled<T>(step: impl Future<Output = reqwest::Result<T>>) -> Result<T, SendError> {
    let cause = match tokio::time::timeout(TIMEOUT, step).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => SendError::from(CallError::from_transport(error)).to_string(),
        Err(_) => "the download from Discord stalled".to_owned(),
    };
    Err(SendError::Transient(cause))
}

pub async fn form(message: &CreateMessage, upload: &Upload) -> Result<Form, SendError> {
    let unreadable = |error| SendError::Rejected(format!("{} could not be read: {error}", upload.name));
    let file = tokio::fs::File::open(&upload.path).await.map_err(unreadable)?;
    let size = file.metadata().await.map_err(unreadable)?.len();
    if size > LARGEST_UPLOAD {
        let limit = LARGEST_UPLOAD >> 20;
        return Err(SendError::Rejected(format!("{} is over Discord's limit of {limit} MiB", upload.name)));
    }
    // The name travels in the JSON, where no character of it can end a header.
    let mut payload = json!(message);
    payload["attachments"] = json!([{ "id": "0", "filename": upload.name }]);
    let part = Part::stream_with_length(file, size).file_name("file");
    Ok(Form::new().text("payload_json", payload.to_string()).part("files[0]", part))
}
