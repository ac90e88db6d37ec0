//! Reads messages, live or from history, with the same result either way.

use std::collections::HashMap;

use slack_morphism::prelude::SlackMessageEventType::{MessageChanged, MessageDeleted, Tombstone};
use threadgate_adapter::{
    self as adapter, Addressee, Attachment, Earlier, Event, Inbound, MessageId, Quote, SendError, Sender,
    UserId,
};

use super::Receiver;
use crate::address::{self, Place};
use crate::directory::{self, Identity};
use crate::history::Pages;
use crate::mrkdwn;
use crate::payload::{File, Message, MessageEvent};

/// Each name costs a call, so the rest of a long list of mentions appears by id.
const MOST_NAMES: usize = 10;

/// Slack's clients cut a paste at about 4,000 characters.
const LOOKS_CUT: usize = 3_500;

impl Receiver {
    /// `None` if it is of no concern to the engine.
    pub(super) async fn read_event(&self, event: &MessageEvent) -> Result<Option<Inbound>, SendError> {
        let (channel, at) = (&event.channel, &event.body.ts);
        match (&event.body.subtype, &event.previous_message, &event.message) {
            // A root that has replies is not removed but replaced.
            (Some(MessageChanged), Some(before), Some(after)) if after.subtype == Some(Tombstone) => {
                self.read_deletion(channel, before).await
            }
            (Some(MessageChanged), Some(before), Some(after)) if before.text != after.text => {
                self.read_edit(channel, before, after, at).await
            }
            (Some(MessageDeleted), Some(before), _) => self.read_deletion(channel, before).await,
            _ => self.read_message(channel, &event.body).await,
        }
    }

    pub(super) async fn read_message(
        &self,
        channel: &str,
        found: &Message,
    ) -> Result<Option<Inbound>, SendError> {
        let identity = self.directory.identity().await?;
        if !concerns(identity, channel, found) {
            return Ok(None);
        }
        let sender = self.author(found).await?;
        if address::is_direct(channel) {
            self.directory.note_direct_channel(sender.id.as_str(), channel);
        }
        let id = address::message_id(channel, &found.ts);
        let reply_to = answered_message(identity, channel, found);
        let addressee = if reply_to.is_some() || mentions_bot(identity, found) {
            Addressee::Bot
        } else if !address::is_direct(channel) && mrkdwn::mentions(found.text()).next().is_some() {
            Addressee::SomeoneElse
        } else {
            Addressee::Nobody
        };
        let text = self.words(&found.shown_text(), Some(&identity.user)).await;
        let message = adapter::Message {
            id: id.clone(),
            may_continue: text.chars().nth(LOOKS_CUT).is_some(),
            text,
            addressee,
            reply_to,
            quotes: self.forwarded(found).await,
            attachments: attachments(found),
            has_history: found.parent().is_some(),
        };
        self.inbound(id.to_string(), sender, &place(channel, found), Event::Message(message)).await.map(Some)
    }

    pub async fn history(
        &self,
        place: &Place,
        before: &MessageId,
        limit: usize,
    ) -> Result<Vec<Earlier>, SendError> {
        let (_, before) = address::split_message(before)?;
        let messages = Pages::of(&self.api, place).before(&before.0).newest(limit).await?;
        let mut earlier = Vec::new();
        for message in messages.iter().filter(|message| message.is_speech()) {
            earlier.push(Earlier { quote: self.quote(message).await, attachments: attachments(message) });
        }
        Ok(earlier)
    }

    /// All that the message shows, as context.
    pub(super) async fn quote(&self, message: &Message) -> Quote {
        let author = match (bot_author(message), &message.user) {
            (Some(bot), _) => bot.name,
            (None, Some(user)) => self.directory.name(user).await,
            (None, None) => "someone".to_owned(),
        };
        let mut lines = vec![self.words(&message.shown_text(), None).await];
        lines.extend(
            self.forwarded(message).await.iter().map(|quote| format!("> {}: {}", quote.author, quote.text)),
        );
        lines.extend(attachments(message).iter().map(|file| format!("[file: {}]", file.name)));
        Quote { author, text: lines.join("\n").trim_start().to_owned() }
    }

    async fn read_edit(
        &self,
        channel: &str,
        before: &Message,
        after: &Message,
        at: &str,
    ) -> Result<Option<Inbound>, SendError> {
        let identity = self.directory.identity().await?;
        // Other bots edit often, and their messages are never requests.
        if !concerns(identity, channel, before) || before.bot_id.is_some() {
            return Ok(None);
        }
        let message = address::message_id(channel, &before.ts);
        let key = format!("{message}:edited:{at}");
        let event =
            Event::Edited { message, text: self.words(&after.shown_text(), Some(&identity.user)).await };
        self.inbound(key, self.author(before).await?, &place(channel, before), event).await.map(Some)
    }

    async fn read_deletion(&self, channel: &str, before: &Message) -> Result<Option<Inbound>, SendError> {
        let identity = self.directory.identity().await?;
        let Some(author) = before.user.as_ref().filter(|_| concerns(identity, channel, before)) else {
            return Ok(None);
        };
        let message = address::message_id(channel, &before.ts);
        let (key, place) = (format!("{message}:deleted"), place(channel, before));
        let inbound =
            self.inbound(key, directory::unknown(author), &place, Event::Deleted { message }).await?;
        // It may have been the author or an admin: Slack does not say.
        Ok(Some(Inbound { sender: directory::unknown(""), ..inbound }))
    }

    async fn author(&self, message: &Message) -> Result<Sender, SendError> {
        match bot_author(message) {
            Some(bot) => Ok(bot),
            None => self.directory.sender(message.user.as_deref().unwrap_or_default()).await,
        }
    }

    async fn words(&self, text: &str, omitted: Option<&str>) -> String {
        let mut names = HashMap::new();
        for user in mrkdwn::mentions(text) {
            if Some(user) != omitted && names.len() < MOST_NAMES && !names.contains_key(user) {
                names.insert(user, self.directory.name(user).await);
            }
        }
        mrkdwn::to_words(text, omitted, &names)
    }

    async fn forwarded(&self, message: &Message) -> Vec<Quote> {
        let mut quotes = Vec::new();
        for unfurl in &message.attachments {
            let Some(text) = unfurl.shown_text() else { continue };
            let author = unfurl.author_name.as_ref().or(unfurl.service_name.as_ref());
            let author = author.map_or("attachment", String::as_str).to_owned();
            quotes.push(Quote { author, text: self.words(&text, None).await });
        }
        quotes
    }
}

/// Chatter at the top of a channel belongs to no conversation. Anything in a thread might.
fn concerns(identity: &Identity, channel: &str, message: &Message) -> bool {
    message.is_speech()
        && (message.user.is_some() || message.bot_id.is_some())
        && !message.is_from(identity)
        && (address::is_direct(channel)
            || message.parent().is_some()
            || message.text().trim_start().starts_with(['!', '/'])
            || mentions_bot(identity, message))
}

fn mentions_bot(identity: &Identity, message: &Message) -> bool {
    mrkdwn::mentions(message.text()).any(|user| user == identity.user)
}

fn place(channel: &str, message: &Message) -> Place {
    Place::of_message(channel, &message.ts, message.parent())
}

fn bot_author(message: &Message) -> Option<Sender> {
    let bot = message.bot_id.as_ref()?;
    let profile_name = message.bot_profile.as_ref().and_then(|profile| profile.name.as_ref());
    Some(Sender {
        id: UserId::new(message.user.as_ref().unwrap_or(bot)),
        name: profile_name.or(message.username.as_ref()).unwrap_or(bot).clone(),
        groups: Vec::new(),
        is_bot: true,
    })
}

/// The message of ours that this one answers: one shared into the thread, or the root of a thread in a DM.
fn answered_message(identity: &Identity, channel: &str, message: &Message) -> Option<MessageId> {
    let ours = |user: &Option<String>| user.as_ref() == Some(&identity.user);
    let shared = message
        .attachments
        .iter()
        .filter(|unfurl| ours(&unfurl.author_id) && unfurl.channel_id.as_deref() == Some(channel))
        .find_map(|unfurl| unfurl.ts.as_ref()?.as_str());
    let root = message.parent().filter(|_| address::is_direct(channel) && ours(&message.parent_user_id));
    Some(address::message_id(channel, shared.or(root)?))
}

pub(super) fn attachments(message: &Message) -> Vec<Attachment> {
    let attachment = |file: &File| Attachment {
        locator: file.id.clone(),
        name: file.name.as_ref().unwrap_or(&file.id).clone(),
        media_type: file.mimetype.clone(),
        size: file.size,
    };
    let forwarded = message.attachments.iter().flat_map(|unfurl| &unfurl.files);
    message.files.iter().chain(forwarded).map(attachment).collect()
}
