//! The Telegram adapter: long polls or a webhook in, Bot API calls out.

mod address;
mod api;
mod failure;
mod files;
mod hear;
mod html;
mod payloads;
mod render;
mod send;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use secrecy::SecretString;
use teloxide::types::Me;
use threadgate_adapter::document::Markup;
use threadgate_adapter::{
    Adapter, Attachment, Budget, Call, Capabilities, DeliveryKey, Inbox, ListenError, MessageId, Platform,
    SendError, Stream, Thread, View,
};
use tokio::sync::OnceCell;
use url::Url;

use crate::address::Destination;
use crate::api::Api;
use crate::hear::Listener;

const PLATFORM: &str = "telegram";

const PRIVATE_CHAT_PACE: (Duration, NonZeroU32) = (Duration::from_secs(1), NonZeroU32::new(5).unwrap());
const GROUP_PACE: (Duration, NonZeroU32) = (Duration::from_secs(3), NonZeroU32::new(10).unwrap());

#[derive(Clone, Debug)]
pub struct Settings {
    pub api_url: Url,
    pub token: SecretString,
    /// Across all chats.
    pub messages_per_second: NonZeroU32,
    /// `None` selects long polling.
    pub webhook: Option<Webhook>,
}

#[derive(Clone, Debug)]
pub struct Webhook {
    /// Where Telegram reaches `/webhooks/telegram`.
    pub url: Url,
    pub secret: SecretString,
}

pub struct Telegram {
    api: Api,
    webhook: Option<Webhook>,
    me: OnceCell<Me>,
    capabilities: Capabilities,
    overall_budget: Budget,
}

impl Telegram {
    /// Does no I/O: the token is first tried by [`Adapter::listen`].
    pub fn new(settings: Settings) -> Self {
        Self {
            api: Api::new(settings.api_url, &settings.token),
            webhook: settings.webhook,
            me: OnceCell::new(),
            capabilities: Capabilities {
                platform: Platform::new(PLATFORM),
                command_prefix: '/',
                forms: false,
                // Typing shows for five seconds.
                activity_refresh: Duration::from_secs(4),
                largest_upload: files::LARGEST_UPLOAD,
                largest_download: files::LARGEST_DOWNLOAD,
            },
            overall_budget: Budget {
                key: PLATFORM.to_owned(),
                interval: Duration::from_secs(1) / settings.messages_per_second.get(),
                burst: settings.messages_per_second,
            },
        }
    }

    fn listener<'a>(&'a self, inbox: &'a dyn Inbox) -> Listener<'a> {
        Listener { api: &self.api, me: &self.me, inbox }
    }
}

#[async_trait::async_trait]
impl Adapter for Telegram {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn markup(&self) -> &dyn Markup {
        &render::Entities
    }

    fn budgets(&self, thread: &Thread, call: Call) -> Vec<Budget> {
        let overall = self.overall_budget.clone();
        // Topics share their chat's limit. Drafts are paced apart, so that they hold up no answer.
        let (scope, chat) = match (call, Destination::of(thread)) {
            (Call::Post | Call::Edit, Ok(to)) => ("chat", to.chat),
            (Call::Stream, Ok(to)) => ("draft", to.chat),
            (Call::Activity, _) | (_, Err(_)) => return vec![overall],
        };
        let (interval, burst) = if address::is_private(chat) { PRIVATE_CHAT_PACE } else { GROUP_PACE };
        vec![Budget { key: format!("{PLATFORM}:{scope}:{chat}"), interval, burst }, overall]
    }

    async fn listen(&self, inbox: Arc<dyn Inbox>) -> ListenError {
        let listener = self.listener(&*inbox);
        let Err(error) = match &self.webhook {
            None => listener.poll().await,
            Some(webhook) => listener.register(webhook).await,
        };
        inbox.set_connected(false);
        error
    }

    async fn webhook(
        &self,
        inbox: Arc<dyn Inbox>,
        request: http::Request<Bytes>,
    ) -> Option<http::Response<Bytes>> {
        let mut response = http::Response::new(Bytes::new());
        *response.status_mut() = self.listener(&*inbox).receive(self.webhook.as_ref()?, &request).await;
        Some(response)
    }

    /// Telegram has neither idempotency keys nor history, so a post in doubt is simply repeated.
    async fn post(&self, thread: &Thread, view: &View, _: DeliveryKey) -> Result<MessageId, SendError> {
        send::post(&self.api, Destination::of(thread)?, view).await
    }

    async fn edit(&self, message: &MessageId, view: &View) -> Result<(), SendError> {
        send::edit(&self.api, message, view).await
    }

    async fn delete(&self, message: &MessageId) -> Result<(), SendError> {
        send::delete(&self.api, message).await
    }

    async fn show_activity(&self, thread: &Thread, activity: Option<&str>) -> Result<(), SendError> {
        match activity {
            Some(_) => send::typing(&self.api, Destination::of(thread)?).await,
            // It ends by itself, and no call ends it sooner.
            None => Ok(()),
        }
    }

    async fn stream(&self, thread: &Thread, stream: &mut Stream, markdown: &str) -> Result<(), SendError> {
        send::draft(&self.api, Destination::of(thread)?, stream.key.id, markdown).await?;
        stream.sent = markdown.len();
        Ok(())
    }

    /// A draft shows for thirty seconds.
    fn stream_refresh(&self) -> Option<Duration> {
        Some(Duration::from_secs(20))
    }

    async fn download(
        &self,
        attachment: &Attachment,
    ) -> Result<BoxStream<'static, Result<Bytes, SendError>>, SendError> {
        files::download(&self.api, attachment).await
    }
}
