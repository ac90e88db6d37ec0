//! The Discord adapter: events come over the gateway, and everything else is a REST call.

mod address;
mod catch_up;
mod commands;
mod directory;
mod error;
mod files;
mod gateway;
mod history;
mod incoming;
mod interactions;
mod listen;
mod outgoing;
mod render;
mod rest;
mod words;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use secrecy::SecretString;
use threadgate_adapter::document::Markup;
use threadgate_adapter::{
    Adapter, Attachment, Budget, Call, Capabilities, DeliveryKey, Earlier, Inbox, ListenError, MessageId,
    SendError, Thread, View,
};
use url::Url;

use crate::directory::Directory;
use crate::listen::Listener;
pub use crate::render::render;
use crate::rest::Rest;

#[derive(Clone, Debug)]
pub struct Settings {
    /// `https://discord.com`, or a proxy. `/api/v10` is appended.
    pub api_url: Url,
    pub token: SecretString,
}

pub struct Discord {
    capabilities: Capabilities,
    rest: Arc<Rest>,
    directory: Arc<Directory>,
    listener: tokio::sync::Mutex<Listener>,
}

impl Discord {
    /// Does no I/O: the token is first checked by [`Adapter::listen`].
    pub fn new(settings: Settings) -> Self {
        let rest = Arc::new(Rest::new(settings));
        let directory = Arc::new(Directory::new(rest.clone()));
        let capabilities = Capabilities {
            platform: address::platform(),
            command_prefix: '/',
            forms: true,
            // Typing shows for ten seconds.
            activity_refresh: Duration::from_secs(8),
            largest_upload: files::LARGEST_UPLOAD,
            largest_download: files::LARGEST_DOWNLOAD,
        };
        let listener = Listener::new(rest.clone(), directory.clone()).into();
        Self { capabilities, rest, directory, listener }
    }
}

#[async_trait::async_trait]
impl Adapter for Discord {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn markup(&self) -> &dyn Markup {
        &render::DiscordMarkup
    }

    fn budgets(&self, thread: &Thread, call: Call) -> Vec<Budget> {
        const FIVE: NonZeroU32 = NonZeroU32::new(5).unwrap();
        let route = match call {
            Call::Post => "post",
            Call::Edit | Call::Stream => "edit",
            Call::Activity => "typing",
        };
        vec![
            // Forty of the fifty calls a second, which leaves some for look-ups.
            Budget { key: "discord".to_owned(), interval: Duration::from_millis(25), burst: FIVE },
            Budget {
                key: format!("discord:{route}:{}", thread.id),
                interval: Duration::from_secs(1),
                burst: FIVE,
            },
        ]
    }

    async fn listen(&self, inbox: Arc<dyn Inbox>) -> ListenError {
        self.listener.lock().await.run(&inbox).await
    }

    async fn post(&self, thread: &Thread, view: &View, key: DeliveryKey) -> Result<MessageId, SendError> {
        Ok(self.create_message(thread.id.as_str().parse()?, view, key).await?.id())
    }

    async fn edit(&self, message: &MessageId, view: &View) -> Result<(), SendError> {
        self.replace_message(message.as_str().parse()?, view).await
    }

    async fn delete(&self, message: &MessageId) -> Result<(), SendError> {
        self.remove_message(message.as_str().parse()?).await
    }

    async fn show_activity(&self, thread: &Thread, activity: Option<&str>) -> Result<(), SendError> {
        match activity {
            Some(_) => self.show_typing(thread.id.as_str().parse()?).await,
            // No call ends typing: our next message does, or it runs out.
            None => Ok(()),
        }
    }

    async fn history(&self, _: &Thread, before: &MessageId, limit: usize) -> Result<Vec<Earlier>, SendError> {
        Ok(history::said_before(&self.rest, before.as_str().parse()?, limit).await?)
    }

    async fn download(
        &self,
        attachment: &Attachment,
    ) -> Result<BoxStream<'static, Result<Bytes, SendError>>, SendError> {
        files::download(&self.rest, &attachment.locator).await
    }
}
