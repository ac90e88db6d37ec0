//! What an adapter hears.

use serde::{Deserialize, Serialize};

use crate::{MessageId, Thread, ThreadId, UserId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inbound {
    /// The same for every delivery of this event, and unique on its platform.
    /// For a message it is the message's id.
    pub key: String,
    pub sender: Sender,
    /// Where it happened. For a mention in a channel, the thread that the mention opens.
    pub thread: Thread,
    /// The access entries that name this place, such as `slack:channel:C1` or `discord:guild:5`.
    pub places: Vec<String>,
    /// The place is shared with another organisation.
    pub external: bool,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub id: UserId,
    pub name: String,
    /// The access entries that the platform vouches for, such as `discord:role:987`.
    pub groups: Vec<String>,
    pub is_bot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Message(Message),
    Press(Press),
    /// A command given through the platform's own controls, such as a slash command or a stop
    /// button, spelled as it would be typed: `/stop`.
    Command(String),
    /// The author changed a message's text. A link preview arriving is not an edit.
    Edited {
        message: MessageId,
        text: String,
    },
    /// Where the platform does not say who deleted it, the sender's id is empty.
    Deleted {
        message: MessageId,
    },
    /// This chat had another id until now. The adapter still delivers what is posted to the old one.
    Renamed {
        former_thread: ThreadId,
        former_place: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    /// The sender's own words: unescaped, without the mention of the bot or a command's `@botname`.
    /// Quoted or code-formatted text keeps its Markdown marks, so that it is never read as a command.
    pub text: String,
    pub addressee: Addressee,
    /// The message that this one answers. Merely being in a channel's thread is not a reply.
    pub reply_to: Option<MessageId>,
    /// Forwarded, shared and replied-to text.
    pub quotes: Vec<Quote>,
    pub attachments: Vec<Attachment>,
    /// It looks like one part of a long paste or an album, so more may follow at once.
    pub may_continue: bool,
    /// The thread holds earlier messages, which [`crate::Adapter::history`] can read.
    pub has_history: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Addressee {
    /// It mentions the bot, replies to it, or is a command that names it.
    Bot,
    /// It mentions, replies to or commands someone else, and not the bot.
    SomeoneElse,
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Press {
    /// The pressed [`crate::Button`]'s payload, or the submitted [`crate::Form`]'s.
    pub payload: String,
    /// What was typed into the form.
    pub words: Option<String>,
    /// The message that holds the button, if the platform says.
    pub message: Option<MessageId>,
}

/// Words that are context, and never a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub author: String,
    pub text: String,
}

/// A message from a thread's history.
#[derive(Clone, Debug, PartialEq)]
pub struct Earlier {
    pub quote: Quote,
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// Whatever the adapter needs to download it later. It is stored, so it holds no token.
    pub locator: String,
    pub name: String,
    pub media_type: Option<String>,
    pub size: Option<u64>,
}
