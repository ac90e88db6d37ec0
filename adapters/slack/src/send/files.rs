//! Uploads and downloads, neither of which is ever held in memory whole.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use slack_morphism::prelude::*;
use threadgate_adapter::{Attachment, DeliveryKey, Document, MessageId, SendError, Upload, View};
use tokio::time::timeout;
use tokio_util::io::ReaderStream;
use url::Url;

use super::Outbound;
use crate::address::{self, Place};
use crate::api::{TIMEOUT, attempt};
use crate::failure::Failure;
use crate::render::{self, Surface};

/// The longest pause within a download, and the least time that an upload is given.
const PATIENCE: Duration = Duration::from_secs(30);
/// Bytes a second.
const SLOWEST_UPLOAD: u64 = 100_000;
const CHUNK: usize = 64 * 1024;

impl Outbound {
    pub(super) async fn upload(
        &self,
        place: &Place,
        upload: &Upload,
        view: &View,
        key: DeliveryKey,
    ) -> Result<MessageId, SendError> {
        let file = self.send_bytes(upload).await.map_err(|error| match error {
            // Nobody sees the file before the last step.
            SendError::MayHaveLanded(cause) => SendError::Transient(cause),
            error => error,
        })?;
        let caption = if view.body.is_blank() { Document::text(&upload.name) } else { view.body.clone() };
        let mut blocks = render::blocks(&caption.into(), Surface::TextOnly);
        if let Some(SlackBlock::RichText(block)) = blocks.first_mut() {
            block.block_id = Some(key.to_string().into());
        }
        let files = vec![SlackApiFilesComplete::new(file.clone()).with_title(upload.name.clone())];
        let request = SlackApiFilesCompleteUploadExternalRequest::new(files)
            .with_channel_id(place.channel_id())
            .opt_thread_ts(place.thread_ts())
            .with_blocks(blocks);
        attempt(self.api.session()?.files_complete_upload_external(&request)).await?;
        // Slack shares the file later, and does not say in which message.
        Ok(address::message_id(&place.channel, &file.0))
    }

    pub async fn download(
        &self,
        attachment: &Attachment,
    ) -> Result<BoxStream<'static, Result<Bytes, SendError>>, SendError> {
        // Events from shared channels name a file and nothing more, so its address is always looked up.
        let request = SlackApiFilesInfoRequest::new(attachment.locator.clone().into());
        let file = attempt(self.api.session()?.files_info(&request)).await?.file;
        let url = file.url_private_download.or(file.url_private).filter(|url| self.may_see_token(url));
        let url = url.ok_or_else(|| SendError::Rejected("the file is stored outside Slack".to_owned()))?;
        let request = self.file_client()?.get(url).bearer_auth(&self.api.token.token_value.0);
        let response = send(request, PATIENCE).await?;

        let content_type = response.headers().get(CONTENT_TYPE);
        if content_type.is_some_and(|found| found.as_bytes().starts_with(b"text/html"))
            && file.mimetype.is_none_or(|expected| expected.0 != "text/html")
        {
            let cause =
                "Slack sent its sign-in page in place of the file (the app needs the files:read scope)";
            return Err(SendError::Rejected(cause.to_owned()));
        }
        let chunks = stream::try_unfold(response, |mut response| async move {
            let chunk = timeout(PATIENCE, response.chunk()).await??;
            Ok::<_, Failure>(chunk.map(|chunk| (chunk, response)))
        });
        Ok(chunks.map(|chunk| chunk.map_err(SendError::from)).boxed())
    }

    async fn send_bytes(&self, upload: &Upload) -> Result<SlackFileId, SendError> {
        let unreadable = |error| SendError::Rejected(format!("cannot read {}: {error}", upload.name));
        let file = tokio::fs::File::open(&upload.path).await.map_err(unreadable)?;
        let length = file.metadata().await.map_err(unreadable)?.len();
        if length == 0 {
            return Err(SendError::Rejected(format!(
                "{} is empty, and Slack takes no empty file",
                upload.name
            )));
        }
        let request = SlackApiFilesGetUploadUrlExternalRequest::new(upload.name.clone(), length as usize);
        let slot = attempt(self.api.session()?.get_upload_url_external(&request)).await?;
        let request = self
            .file_client()?
            .post(slot.upload_url.0)
            .header(CONTENT_TYPE, "application/octet-stream")
            .header(CONTENT_LENGTH, length)
            .body(reqwest::Body::wrap_stream(ReaderStream::with_capacity(file, CHUNK)));
        send(request, PATIENCE + Duration::from_secs(length / SLOWEST_UPLOAD)).await?;
        Ok(slot.file_id)
    }

    /// The address of a linked file, such as a cloud document, is whatever its owner says.
    fn may_see_token(&self, url: &Url) -> bool {
        let is_slack = |host: &str| host.ends_with(".slack.com") || host.ends_with(".slack-gov.com");
        url.origin() == self.api.url.origin() || url.scheme() == "https" && url.domain().is_some_and(is_slack)
    }

    fn file_client(&self) -> Result<&reqwest::Client, SendError> {
        let build =
            || Ok(reqwest::Client::builder().connect_timeout(TIMEOUT).build().map_err(Failure::from)?);
        self.file_client.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

async fn send(request: reqwest::RequestBuilder, limit: Duration) -> Result<reqwest::Response, Failure> {
    let response = timeout(limit, request.send()).await??;
    if response.status().is_success() {
        return Ok(response);
    }
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    Err(Failure::from_status(response.status(), seconds.map(Duration::from_secs)))
}
