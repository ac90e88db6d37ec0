//! Turns what Slack sends into submissions, the same way for both transports.
//!
//! A payload is acknowledged only once it has been handled without error, and so is durable.

mod catch_up;
mod interaction;
mod listen;
mod message;
mod socket;
mod surfaces;
mod webhook;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use jiff::Timestamp;
use slack_morphism::prelude::{SlackAgentSessionStoppedEvent, SlackInteractionResponse};
use threadgate_adapter::{Event, Inbound, Inbox, Receipt, SendError, Sender};
use tokio::sync::Notify;

use self::catch_up::Gap;
use crate::Transport;
use crate::address::{self, Place};
use crate::api::Api;
use crate::directory::Directory;
use crate::failure::Failure;
use crate::payload::{self, MessageEvent, Payload};
use crate::send::Outbound;

pub struct Receiver {
    api: Arc<Api>,
    directory: Arc<Directory>,
    outbound: Arc<Outbound>,
    transport: Transport,
    pub ping_interval: Duration,
    /// The last socket said hello, so the app token needs no check.
    app_token_works: AtomicBool,
    /// The outage that is being caught up on, if any.
    gap: Mutex<Weak<Gap>>,
    /// Webhook requests overlap, and a lookup must not let a later message overtake an earlier one.
    arrival_order: tokio::sync::Mutex<()>,
    /// An event was left unacknowledged. Listening starts over, so that no checkpoint passes it.
    fell_behind: Notify,
}

impl Receiver {
    pub fn new(
        api: Arc<Api>,
        directory: Arc<Directory>,
        outbound: Arc<Outbound>,
        transport: Transport,
    ) -> Self {
        Self {
            api,
            directory,
            outbound,
            transport,
            ping_interval: Duration::from_secs(10),
            app_token_works: AtomicBool::new(false),
            gap: Mutex::default(),
            arrival_order: tokio::sync::Mutex::default(),
            fell_behind: Notify::new(),
        }
    }

    /// What to acknowledge the payload with, or `None` if it must not be acknowledged.
    async fn handle(&self, inbox: &Arc<dyn Inbox>, payload: Payload) -> Option<SlackInteractionResponse> {
        let handled = match payload {
            Payload::EventCallback { event, is_ext_shared_channel } => {
                let handled = self.event(inbox, *event, is_ext_shared_channel).await;
                handled.inspect_err(|_| self.fell_behind.notify_one()).map(Into::into)
            }
            Payload::BlockActions(press) => self.press(inbox, *press).await.map(Into::into),
            Payload::ViewSubmission(form) => self.submit_form(inbox, form).await,
            Payload::MessageAction(shortcut) => self.shortcut(inbox, *shortcut).await.map(Into::into),
            Payload::UrlVerification { .. } | Payload::Other => Ok(SlackInteractionResponse::Empty),
        };
        handled.inspect_err(|error| tracing::warn!(%error, "left a Slack event unacknowledged")).ok()
    }

    async fn event(
        &self,
        inbox: &Arc<dyn Inbox>,
        event: payload::Event,
        external: Option<bool>,
    ) -> Result<(), SendError> {
        match event {
            // Editing a mention repeats it. The edit itself arrives as a change to the message.
            payload::Event::AppMention(mention) if mention.body.edited.is_some() => {}
            payload::Event::Message(event) | payload::Event::AppMention(event) => {
                if let Some(external) = external {
                    self.directory.note_external(&event.channel, external);
                }
                self.message_event(inbox, &event).await?;
            }
            payload::Event::AppHomeOpened { user, channel, tab } => match tab.as_deref() {
                Some("home") => self.publish_home(inbox, user),
                Some("messages") => self.suggest_prompts(inbox, &channel),
                _ => {}
            },
            payload::Event::AgentSessionStopped(stop) => self.stop(inbox, stop).await?,
            payload::Event::Other => {}
        }
        Ok(())
    }

    async fn message_event(&self, inbox: &Arc<dyn Inbox>, event: &MessageEvent) -> Result<(), SendError> {
        let stored = {
            let _turn = self.arrival_order.lock().await;
            let Some(inbound) = self.read_event(event).await? else { return Ok(()) };
            let subject = event.previous_message.as_ref().unwrap_or(&event.body);
            self.catch_up_first(inbox, &Place::new(&event.channel, subject.parent())).await;
            inbox.submit(inbound)
        };
        stored.await.map_err(Failure::from)?;
        Ok(())
    }

    async fn stop(
        &self,
        inbox: &Arc<dyn Inbox>,
        stop: SlackAgentSessionStoppedEvent,
    ) -> Result<(), SendError> {
        let (Some(user), Some(root)) = (stop.user, stop.thread_ts) else { return Ok(()) };
        let at = stop.event_ts.map_or_else(|| address::ts(Timestamp::now()), |ts| ts.0);
        let (place, key) = (Place::new(&stop.channel.0, Some(&root.0)), format!("stop:{user}:{at}"));
        let receipt = self.submit(inbox, key, &user.0, &place, Event::Command("/stop".to_owned())).await?;
        if let Receipt::Private(reason) = receipt {
            self.tell(&place, &user.0, reason).await;
        }
        // Slack leaves this to the app, and after a crash there may be no turn left to do it.
        let outbound = self.outbound.clone();
        in_background(
            "clear a status",
            async move { outbound.show_status(&place.channel, &root.0, None).await },
        );
        Ok(())
    }

    async fn submit(
        &self,
        inbox: &Arc<dyn Inbox>,
        key: String,
        user: &str,
        place: &Place,
        event: Event,
    ) -> Result<Receipt, SendError> {
        let inbound = self.inbound(key, self.directory.sender(user).await?, place, event).await?;
        Ok(inbox.submit(inbound).await.map_err(Failure::from)?)
    }

    async fn inbound(
        &self,
        key: String,
        sender: Sender,
        place: &Place,
        event: Event,
    ) -> Result<Inbound, SendError> {
        let external = self.directory.is_external(&place.channel).await?;
        let (thread, places) = (place.thread(&sender.id), place.access_entries());
        Ok(Inbound { key, sender, thread, places, external, event })
    }
}

/// A payload that cannot be read now never can be, so it is acknowledged like one of no interest.
fn parse(json: &str) -> Payload {
    serde_json::from_str(json).unwrap_or_else(|error| {
        // The error's own text may quote the payload, which holds tickets.
        tracing::warn!(kind = ?error.classify(), "ignored a Slack payload that could not be read");
        Payload::Other
    })
}

/// For work that no acknowledgement should wait for, and that is not worth a second try.
fn in_background(what: &'static str, work: impl Future<Output = Result<(), SendError>> + Send + 'static) {
    tokio::spawn(async move {
        if let Err(error) = work.await {
            tracing::warn!(%error, "could not {what} on Slack");
        }
    });
}
