//! The Slack adapter.
//!
//! `receive` turns Slack's events into submissions, over Socket Mode or webhooks, and `send` turns views
//! into Web API calls. The socket's URL holds a ticket, which slack-morphism would log: see
//! `receive::socket` for what keeps it quiet.

mod address;
mod api;
mod blocks;
mod directory;
mod failure;
mod history;
mod mrkdwn;
mod payload;
mod receive;
pub mod render;
mod send;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use secrecy::SecretString;
use threadgate_adapter::document::Markup;
use threadgate_adapter::{
    Adapter, Attachment, Budget, Call, Capabilities, DeliveryKey, Earlier, Inbox, ListenError, MessageId,
    SendError, Sign, Stream, Thread, View,
};
use url::Url;

use crate::api::Api;
use crate::directory::Directory;
use crate::receive::Receiver;
use crate::send::Outbound;

const LARGEST_FILE: u64 = 1_000_000_000;

#[derive(Clone, Debug)]
pub struct Settings {
    pub api_url: Url,
    pub bot_token: SecretString,
    pub transport: Transport,
    /// Access depends on `slack:workspace:` entries. An event then waits until Slack has said whether its
    /// sender is a full member, and the answer is trusted only briefly.
    pub verify_membership: bool,
}

/// How events reach the bot.
#[derive(Clone, Debug)]
pub enum Transport {
    Socket { app_token: SecretString },
    Webhook { signing_secret: SecretString },
}

pub struct Slack {
    capabilities: Capabilities,
    directory: Arc<Directory>,
    outbound: Arc<Outbound>,
    receiver: Receiver,
}

impl Slack {
    /// Does no I/O: clients are built, and tokens checked, when first needed.
    pub fn new(settings: Settings) -> Self {
        let api = Arc::new(Api::new(settings.api_url, &settings.bot_token));
        let directory = Arc::new(Directory::new(api.clone(), settings.verify_membership));
        let outbound = Arc::new(Outbound::new(api.clone(), directory.clone()));
        let receiver = Receiver::new(api, directory.clone(), outbound.clone(), settings.transport);
        let capabilities = Capabilities {
            platform: address::platform(),
            command_prefix: '!',
            forms: true,
            // Slack takes a status down after two minutes.
            activity_refresh: Duration::from_secs(90),
            largest_upload: LARGEST_FILE,
            largest_download: LARGEST_FILE,
        };
        Self { capabilities, directory, outbound, receiver }
    }

    /// How often to ping the socket, in whole seconds. It is given up after three unanswered pings.
    pub fn with_ping_interval(mut self, interval: Duration) -> Self {
        self.receiver.ping_interval = interval;
        self
    }
}

#[async_trait::async_trait]
impl Adapter for Slack {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn markup(&self) -> &dyn Markup {
        &render::BlockKit
    }

    /// Posts are limited in each channel, and everything else across the workspace.
    fn budgets(&self, thread: &Thread, call: Call) -> Vec<Budget> {
        const BURST: NonZeroU32 = NonZeroU32::new(10).unwrap();
        let (key, calls_a_minute) = match call {
            Call::Post => (format!("slack:post:{}", address::split_thread(&thread.id).0), 60),
            Call::Edit => ("slack:edit".to_owned(), 50),
            Call::Activity => ("slack:status".to_owned(), 100),
            Call::Stream => ("slack:stream".to_owned(), 100),
        };
        vec![Budget { key, interval: Duration::from_secs(60) / calls_a_minute, burst: BURST }]
    }

    async fn listen(&self, inbox: Arc<dyn Inbox>) -> ListenError {
        let Err(error) = self.receiver.listen(&inbox).await;
        error
    }

    async fn webhook(
        &self,
        inbox: Arc<dyn Inbox>,
        request: http::Request<Bytes>,
    ) -> Option<http::Response<Bytes>> {
        self.receiver.webhook(&inbox, request).await
    }

    async fn post(&self, thread: &Thread, view: &View, key: DeliveryKey) -> Result<MessageId, SendError> {
        self.outbound.post(&self.directory.place(&thread.id).await?, view, key).await
    }

    async fn edit(&self, message: &MessageId, view: &View) -> Result<(), SendError> {
        self.outbound.edit(message, view).await
    }

    async fn delete(&self, message: &MessageId) -> Result<(), SendError> {
        self.outbound.delete(message).await
    }

    /// Slack has a status only in threads, so the top level of a DM shows none.
    async fn show_activity(&self, thread: &Thread, activity: Option<&str>) -> Result<(), SendError> {
        match address::split_thread(&thread.id) {
            (channel, Some(root)) => self.outbound.show_status(channel, root, activity).await,
            (_, None) => Ok(()),
        }
    }

    fn sign(&self, thread: &Thread) -> Sign {
        address::split_thread(&thread.id).1.map_or(Sign::None, |_| Sign::Status)
    }

    /// Streams, too, exist only in threads.
    async fn stream(&self, thread: &Thread, stream: &mut Stream, markdown: &str) -> Result<(), SendError> {
        match address::split_thread(&thread.id) {
            (channel, Some(root)) => self.outbound.stream(channel, root, stream, markdown).await,
            (_, None) => Err(SendError::Unsupported),
        }
    }

    async fn abandoned_stream(&self, thread: &Thread) -> Result<Option<MessageId>, SendError> {
        match address::split_thread(&thread.id) {
            (channel, Some(root)) => self.outbound.abandoned_stream(channel, root).await,
            (_, None) => Ok(None),
        }
    }

    async fn history(
        &self,
        thread: &Thread,
        before: &MessageId,
        limit: usize,
    ) -> Result<Vec<Earlier>, SendError> {
        self.receiver.history(&self.directory.place(&thread.id).await?, before, limit).await
    }

    async fn download(
        &self,
        attachment: &Attachment,
    ) -> Result<BoxStream<'static, Result<Bytes, SendError>>, SendError> {
        self.outbound.download(attachment).await
    }
}
