//! How chats, topics and messages are spelled in the engine's ids.

use teloxide::types::{self as tg, ChatId};
use threadgate_adapter::{MessageId, Platform, SendError, Thread, ThreadId, ThreadKind};

use crate::PLATFORM;

/// A chat, or a topic in one. Spelled `CHAT` or `CHAT/TOPIC`.
#[derive(Clone, Copy)]
pub struct Destination {
    pub chat: ChatId,
    pub topic: Option<tg::ThreadId>,
}

impl Destination {
    pub fn of(thread: &Thread) -> Result<Self, SendError> {
        Self::parse(thread.id.as_str())
            .ok_or_else(|| SendError::Rejected(format!("`{}` is not the id of a Telegram chat", thread.id)))
    }

    fn parse(id: &str) -> Option<Self> {
        let (chat, topic) = match id.split_once('/') {
            Some((chat, topic)) => (chat, Some(tg::ThreadId(tg::MessageId(topic.parse().ok()?)))),
            None => (id, None),
        };
        Some(Self { chat: ChatId(chat.parse().ok()?), topic })
    }

    pub fn thread(self) -> Thread {
        let (id, public_kind) = match self.topic {
            Some(topic) => (format!("{}/{topic}", self.chat), ThreadKind::Shared),
            None => (self.chat.to_string(), ThreadKind::Flat),
        };
        let kind = if is_private(self.chat) { ThreadKind::Direct } else { public_kind };
        Thread { platform: Platform::new(PLATFORM), id: ThreadId::new(id), kind }
    }
}

/// A private chat has its user's id, and every other chat's is negative.
pub fn is_private(chat: ChatId) -> bool {
    chat.0 > 0
}

pub fn access_entry(chat: ChatId) -> String {
    format!("{PLATFORM}:chat:{chat}")
}

/// Names messages as `BOT:CHAT:NUMBER`. Each bot numbers its private messages from one, so without
/// `BOT`, changing to another bot would make its first messages look like repeats.
#[derive(Clone, Copy)]
pub struct MessageIds {
    bot: u64,
}

impl MessageIds {
    /// A token starts with its bot's id, which is public.
    pub fn for_token(token: &str) -> Self {
        Self { bot: token.split_once(':').and_then(|(id, _)| id.parse().ok()).unwrap_or_default() }
    }

    pub fn name(self, chat: ChatId, message: tg::MessageId) -> MessageId {
        MessageId::new(format!("{}:{chat}:{message}", self.bot))
    }

    /// `None` for a message that this bot never saw.
    pub fn find(self, id: &MessageId) -> Option<(ChatId, tg::MessageId)> {
        let (bot, rest) = id.as_str().split_once(':')?;
        let (chat, message) = rest.split_once(':')?;
        let found = (ChatId(chat.parse().ok()?), tg::MessageId(message.parse().ok()?));
        (bot.parse() == Ok(self.bot)).then_some(found)
    }
}
