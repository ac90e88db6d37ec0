//! What an adapter is asked to show.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Document, MessageId, UserId};

/// One message. An edit replaces the whole of it, buttons included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub body: Document,
    /// At most five.
    pub buttons: Vec<Button>,
    /// Show it as a reply to this message, or plainly if that is gone.
    pub reply_to: Option<MessageId>,
    /// Where there are no forms: prompt for a reply to this message, with this placeholder.
    pub asks_reply: Option<String>,
    /// Hide it from others where the platform can, and open no thread for it. It is never edited.
    pub only_for: Option<UserId>,
    /// Sent as a file, with the body as its short caption. It has no buttons and is never edited.
    pub upload: Option<Upload>,
}

impl From<Document> for View {
    fn from(body: Document) -> Self {
        Self { body, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// At most 64 bytes of ASCII, and unique in its message.
    pub payload: String,
    pub style: ButtonStyle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ButtonStyle {
    Primary,
    Plain,
    Danger,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Upload {
    pub name: String,
    pub path: PathBuf,
}

/// Names one message to be posted, across retries and restarts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeliveryKey {
    /// Positive.
    pub id: i64,
    pub part: u8,
    /// An earlier attempt may have landed: look for it first, where the platform allows.
    pub in_doubt: bool,
}

/// At most 19 characters, which fits every platform's idempotency field.
impl fmt::Display for DeliveryKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{:x}", self.id, self.part)
    }
}
