//! A platform, as the engine sees it.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;

use crate::document::Markup;
use crate::{
    Attachment, DeliveryKey, Earlier, Inbox, ListenError, MessageId, Platform, SendError, Thread, UserId,
    View,
};

/// Every outgoing method makes one attempt, within a timeout of its own. Order, pacing and retries
/// are the engine's, and it may send before or without `listen`.
#[async_trait::async_trait]
pub trait Adapter: Send + Sync {
    fn capabilities(&self) -> &Capabilities;

    /// Measures documents, so that the engine can split them to fit.
    fn markup(&self) -> &dyn Markup;

    /// The rate limits that this call draws on.
    fn budgets(&self, thread: &Thread, call: Call) -> Vec<Budget>;

    /// Checks the tokens, connects, catches up and submits events until it fails or is dropped.
    /// The engine calls it again, with back-off, after [`ListenError::Disconnected`].
    async fn listen(&self, inbox: Arc<dyn Inbox>) -> ListenError;

    /// Handles a request to `/webhooks/<platform>`. `None` unless the adapter is in webhook mode.
    async fn webhook(
        &self,
        _inbox: Arc<dyn Inbox>,
        _request: http::Request<Bytes>,
    ) -> Option<http::Response<Bytes>> {
        None
    }

    /// Posts a view that fits one message. Only the users whom the body mentions are notified.
    async fn post(&self, thread: &Thread, view: &View, key: DeliveryKey) -> Result<MessageId, SendError>;

    /// Replaces a message, first ending its stream if it has one. Changing nothing is a success.
    async fn edit(&self, message: &MessageId, view: &View) -> Result<(), SendError>;

    /// Removes a message of ours, streaming or not.
    async fn delete(&self, message: &MessageId) -> Result<(), SendError>;

    /// Shows that an answer is on its way, with a line about it where the platform has room.
    /// `None` takes the sign down.
    async fn show_activity(&self, thread: &Thread, activity: Option<&str>) -> Result<(), SendError>;

    /// What [`Self::show_activity`] can show here. The engine's preview shows the rest.
    fn sign(&self, _thread: &Thread) -> Sign {
        Sign::Typing
    }

    /// Shows an unfinished answer in the platform's native way. `markdown` is all of it so far: it
    /// fits one message and only ever grows. After [`SendError::Unsupported`] the engine uses edits.
    async fn stream(&self, _thread: &Thread, _stream: &mut Stream, _markdown: &str) -> Result<(), SendError> {
        Err(SendError::Unsupported)
    }

    /// How soon to repeat [`Self::stream`] with the same words, where they would otherwise fade.
    fn stream_refresh(&self) -> Option<Duration> {
        None
    }

    /// A native stream that was begun here before a restart, and never finished.
    async fn abandoned_stream(&self, _thread: &Thread) -> Result<Option<MessageId>, SendError> {
        Ok(None)
    }

    /// The last `limit` messages of a thread before this one, oldest first.
    async fn history(
        &self,
        _: &Thread,
        _before: &MessageId,
        _limit: usize,
    ) -> Result<Vec<Earlier>, SendError> {
        Ok(Vec::new())
    }

    async fn download(
        &self,
        attachment: &Attachment,
    ) -> Result<BoxStream<'static, Result<Bytes, SendError>>, SendError>;
}

#[derive(Clone, Debug)]
pub struct Capabilities {
    pub platform: Platform,
    /// What starts a command that works here.
    pub command_prefix: char,
    /// A press can open a [`crate::Form`].
    pub forms: bool,
    /// How often to repeat [`Adapter::show_activity`] to keep the sign up.
    pub activity_refresh: Duration,
    pub largest_upload: u64,
    pub largest_download: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Post,
    Edit,
    Activity,
    Stream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    None,
    Typing,
    /// It has room for a line of text.
    Status,
}

/// One rate limit: a call every `interval`, of which `burst` can be saved up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Calls with the same key share the limit, and must state the same figures.
    pub key: String,
    pub interval: Duration,
    pub burst: NonZeroU32,
}

/// The state of one native stream, kept by the engine between calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// The key that the finished answer is posted with, if the stream leaves no message.
    pub key: DeliveryKey,
    pub requester: UserId,
    /// Set by the adapter if the stream is a lasting message, which the engine then edits into the
    /// finished answer.
    pub message: Option<MessageId>,
    /// For the adapter: how many bytes of the answer it has sent.
    pub sent: usize,
}
