//! Native streams. They only preview: the finished answer replaces the whole message with an edit.

use std::num::NonZeroU32;

use governor::Quota;
use jiff::{SignedDuration, Timestamp};
use slack_morphism::prelude::*;
use threadgate_adapter::{MessageId, SendError, Stream};

use super::Outbound;
use crate::address::{self, Place};
use crate::api::attempt;
use crate::failure::is_temporary;
use crate::payload::Message;

/// Bytes of `markdown_text` in one call.
const LONGEST_CHUNK: usize = 12_000;

/// At most twenty in any minute, which is all that Slack promises to start or to stop. The finished answer has
/// to stop its stream, so one stream too many would hold up an answer.
pub const STARTS: Quota = Quota::per_minute(NonZeroU32::new(10).unwrap());

/// Covers the timeout of a call and the difference between our clock and Slack's.
const JUST_NOW: SignedDuration = SignedDuration::from_secs(60);

impl Outbound {
    pub async fn stream(
        &self,
        channel: &str,
        root: &str,
        stream: &mut Stream,
        markdown: &str,
    ) -> Result<(), SendError> {
        let chunk = disarm(markdown.get(stream.sent..).ok_or(SendError::Unsupported)?);
        if chunk.trim().is_empty() {
            return Ok(());
        }
        if chunk.len() > LONGEST_CHUNK {
            return Err(SendError::Unsupported);
        }
        let sent = match &stream.message {
            Some(message) => self.append(message, chunk).await,
            None if self.stream_starts.check().is_err() => Err(SendError::Unsupported),
            None => self.start(&Place::new(channel, Some(root)), stream, chunk).await,
        };
        sent.map_err(|error| if is_temporary(&error) { error } else { SendError::Unsupported })?;
        stream.sent = markdown.len();
        Ok(())
    }

    pub async fn abandoned_stream(&self, channel: &str, root: &str) -> Result<Option<MessageId>, SendError> {
        self.find_own(&Place::new(channel, Some(root)), is_stream).await
    }

    /// Succeeds too if Slack or a user has ended it already.
    pub(super) async fn end_stream(&self, message: &MessageId) -> Result<(), SendError> {
        let (channel, ts) = address::split_message(message)?;
        let request = SlackApiChatStopStreamRequest::new(channel, ts, SlackMessageContent::new());
        match attempt(self.api.session()?.chat_stop_stream(&request)).await.map_err(SendError::from) {
            Err(error) if is_temporary(&error) => return Err(error),
            Ok(_) | Err(_) => self.open_streams.set(message.clone(), false),
        }
        Ok(())
    }

    async fn start(&self, place: &Place, stream: &mut Stream, chunk: String) -> Result<(), SendError> {
        let mut request = SlackApiChatStartStreamRequest::new(place.channel_id())
            .opt_thread_ts(place.thread_ts())
            .with_markdown_text(chunk);
        if !address::is_direct(&place.channel) {
            let user = stream.requester.as_str();
            request.recipient_user_id = Some(user.into());
            request.recipient_team_id = Some(self.directory.team_of(user).await?);
        }
        let started = attempt(self.api.session()?.chat_start_stream(&request)).await;
        let message = match started.map_err(SendError::from) {
            Ok(started) => address::message_id(&started.channel.0, &started.ts.0),
            Err(SendError::MayHaveLanded(cause)) => {
                let recent = address::ts(Timestamp::now() - JUST_NOW);
                self.find_own(place, |found| found.ts > recent && is_stream(found))
                    .await?
                    .ok_or(SendError::Transient(cause))?
            }
            Err(error) => return Err(error),
        };
        self.open_streams.set(message.clone(), true);
        stream.message = Some(message);
        Ok(())
    }

    async fn append(&self, message: &MessageId, chunk: String) -> Result<(), SendError> {
        let (channel, ts) = address::split_message(message)?;
        let request = SlackApiChatAppendStreamRequest::new(channel, ts).with_markdown_text(chunk);
        match attempt(self.api.session()?.chat_append_stream(&request)).await.map_err(SendError::from) {
            // An append has no offset, so sending it again could double the text. An edit cannot.
            Err(SendError::MayHaveLanded(_)) => Err(SendError::Unsupported),
            result => result.map(drop),
        }
    }
}

/// A stream starts without metadata, which sets it apart from all else that we post.
fn is_stream(message: &Message) -> bool {
    message.metadata.is_none() && message.files.is_empty()
}

/// Slack parses a stream's Markdown itself. An invisible space breaks every mention, link and entity, and
/// needs no context, so it works wherever the text is cut.
fn disarm(markdown: &str) -> String {
    let mut out = String::with_capacity(markdown.len());
    for character in markdown.chars() {
        out.push(character);
        if matches!(character, '<' | ']' | '@' | '&') {
            out.push('\u{200b}');
        }
    }
    out
}
