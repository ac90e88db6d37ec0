//! Posts, edits and deletes messages.
//!
//! Slack has no idempotency key, so every post is tagged with its delivery key and can be found again.

mod files;
mod status;
mod stream;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use governor::{DefaultDirectRateLimiter, RateLimiter};
use slack_morphism::prelude::*;
use threadgate_adapter::{DeliveryKey, MessageId, SendError, UserId, View};

use crate::address::{self, Place};
use crate::api::{Api, attempt};
use crate::directory::Directory;
use crate::failure::{Failure, is_temporary};
use crate::history::Pages;
use crate::payload::Message;
use crate::render;

/// How many of a place's newest messages are searched for one whose response was lost.
const SEARCH_DEPTH: usize = 200;

pub struct Outbound {
    api: Arc<Api>,
    directory: Arc<Directory>,
    /// slack-morphism holds an upload in memory and has no downloads.
    file_client: OnceLock<Result<reqwest::Client, SendError>>,
    open_streams: Marks<MessageId>,
    stream_starts: DefaultDirectRateLimiter,
    /// The threads that show a stop button.
    processing: Marks<MessageId>,
}

impl Outbound {
    pub fn new(api: Arc<Api>, directory: Arc<Directory>) -> Self {
        Self {
            api,
            directory,
            file_client: OnceLock::new(),
            open_streams: Marks::new(),
            stream_starts: RateLimiter::direct(stream::STARTS),
            processing: Marks::new(),
        }
    }

    pub async fn post(&self, place: &Place, view: &View, key: DeliveryKey) -> Result<MessageId, SendError> {
        if let Some(user) = view.only_for.as_ref().filter(|_| !address::is_direct(&place.channel)) {
            self.whisper(&self.visible_place(place).await?, user, view).await?;
            return Ok(address::message_id(&place.channel, &format!("ephemeral-{key}")));
        }
        if key.in_doubt
            && let Some(landed) = self.find_own(place, |message| is_tagged(message, key)).await?
        {
            return Ok(landed);
        }
        if let Some(upload) = &view.upload {
            return self.upload(place, upload, view, key).await;
        }
        let content = render::message(view).with_metadata(metadata("key", key.to_string()));
        // A preview would have Slack fetch an address that a model chose.
        let request = SlackApiChatPostMessageRequest::new(place.channel_id(), content)
            .opt_thread_ts(place.thread_ts())
            .with_unfurl_links(false)
            .with_unfurl_media(false);
        let posted = attempt(self.api.session()?.chat_post_message(&request)).await?;
        Ok(address::message_id(&posted.channel.0, &posted.ts.0))
    }

    /// Posts a message that only `user` sees.
    pub async fn whisper(&self, place: &Place, user: &UserId, view: &View) -> Result<(), SendError> {
        let (user, content) = (user.as_str().into(), render::message(view));
        let request = SlackApiChatPostEphemeralRequest::new(place.channel_id(), user, content)
            .opt_thread_ts(place.thread_ts());
        attempt(self.api.session()?.chat_post_ephemeral(&request)).await?;
        Ok(())
    }

    pub async fn edit(&self, message: &MessageId, view: &View) -> Result<(), SendError> {
        let (channel, ts) = address::split_message(message)?;
        // The metadata tells a stream that became an answer from one that nobody holds.
        let content = render::message(view).with_metadata(metadata("edited", "true".to_owned()));
        // Unlike a post, an edit looks for mentions in plain text unless told not to.
        let request = SlackApiChatUpdateRequest::new(channel, content, ts).with_parse("none".to_owned());
        let session = self.api.session()?;
        if !self.open_streams.contains(message) {
            match attempt(session.chat_update(&request)).await {
                // Its stream was opened before a restart.
                Err(failure) if failure.code() == Some("streaming_state_conflict") => {}
                result => return Ok(result.map(drop)?),
            }
        }
        self.end_stream(message).await?;
        attempt(session.chat_update(&request)).await?;
        Ok(())
    }

    pub async fn delete(&self, message: &MessageId) -> Result<(), SendError> {
        let (channel, ts) = address::split_message(message)?;
        if self.open_streams.contains(message) {
            self.end_stream(message).await?;
        }
        match attempt(self.api.session()?.chat_delete(&SlackApiChatDeleteRequest::new(channel, ts))).await {
            Err(failure) if failure.code() != Some("message_not_found") => Err(failure.into()),
            Ok(_) | Err(_) => Ok(()),
        }
    }

    /// An ephemeral message is never seen in a thread that has no replies, so there it goes to the channel.
    async fn visible_place(&self, place: &Place) -> Result<Place, SendError> {
        let first_page = readable(Pages::of(&self.api, place).next().await)?;
        let has_replies = first_page.iter().any(|message| message.parent().is_some());
        Ok(Place::new(&place.channel, place.root.as_deref().filter(|_| has_replies)))
    }

    /// The newest message of ours in `place` that is `wanted`.
    async fn find_own(
        &self,
        place: &Place,
        wanted: impl Fn(&Message) -> bool,
    ) -> Result<Option<MessageId>, SendError> {
        let identity = self.directory.identity().await?;
        let messages = readable(Pages::of(&self.api, place).newest(SEARCH_DEPTH).await)?;
        let found = messages.iter().rfind(|message| message.is_from(identity) && wanted(message));
        Ok(found.map(|message| address::message_id(&place.channel, &message.ts)))
    }
}

/// History that we may not read counts as empty: a repeat is better than a loss.
fn readable(history: Result<Vec<Message>, Failure>) -> Result<Vec<Message>, SendError> {
    history
        .map_err(SendError::from)
        .or_else(|error| if is_temporary(&error) { Err(error) } else { Ok(Vec::new()) })
}

fn metadata(name: &str, value: String) -> SlackMessageMetadata {
    let event_payload = Some(HashMap::from([(name.to_owned(), value)]));
    SlackMessageMetadata { event_type: "threadgate_message".to_owned(), event_payload }
}

/// An upload takes no metadata, so its key is the id of its caption's block.
fn is_tagged(message: &Message, key: DeliveryKey) -> bool {
    let key = key.to_string();
    message.metadata.as_ref().is_some_and(|metadata| metadata["event_payload"]["key"] == key)
        || message.blocks.iter().any(|block| block["block_id"] == key)
}

/// What we believe about Slack's state. It only saves calls, so a restart may forget it.
struct Marks<T>(Mutex<HashSet<T>>);

impl<T: Eq + Hash> Marks<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn contains(&self, item: &T) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).contains(item)
    }

    fn set(&self, item: T, marked: bool) {
        let mut items = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if marked {
            items.insert(item);
        } else {
            items.remove(&item);
        }
    }
}
