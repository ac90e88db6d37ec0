//! The audit log: who asked for, saw, decided and delivered what.

use jiff::Timestamp;
use serde::Serialize;
use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Marker, Span};

use super::access::Person;
use super::context::Context;
use super::excerpt::excerpt;
use super::ids::TaskId;

/// One event, kept for good.
#[derive(Debug)]
pub struct Audit {
    /// `None` for what the daemon did by itself.
    pub by: Option<Person>,
    pub task: Option<TaskId>,
    pub event: Event,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Asked,
    /// A card that needs a decision was sent.
    Shown,
    Viewed,
    Decided,
    Delivered,
    /// A role, or a conversation's mode.
    Set,
}

/// An event as it is read back. Its JSON is a line of the export.
#[derive(Debug, Serialize)]
pub struct Record {
    #[serde(skip)]
    pub id: i64,
    pub time: Timestamp,
    pub event: String,
    pub task: Option<String>,
    /// As text, since it is too large for a JavaScript number.
    pub person: Option<String>,
    pub account: Option<String>,
    pub name: Option<String>,
    pub detail: String,
}

impl Event {
    pub fn name(self) -> &'static str {
        match self {
            Self::Asked => "asked",
            Self::Shown => "shown",
            Self::Viewed => "viewed",
            Self::Decided => "decided",
            Self::Delivered => "delivered",
            Self::Set => "set",
        }
    }
}

impl Audit {
    pub fn setting(by: &Person, detail: String) -> Self {
        Self { by: Some(by.clone()), task: None, event: Event::Set, detail }
    }
}

pub fn listing(records: &[Record], context: &Context) -> Document {
    if records.is_empty() {
        return Document::text("The audit log is empty.");
    }
    let item = |record: &Record| {
        let who = record.name.as_ref().zip(record.account.as_ref());
        let who = who.map(|(name, account)| format!(" · {name} ({account})")).unwrap_or_default();
        let spans = [
            Span::plain(format!("{}{who} · ", context.clock(record.time))),
            Span::bold(&record.event),
            Span::plain(format!(" {}", excerpt(&record.detail, 200))),
        ];
        Block::item(Marker::Bullet, spans)
    };
    Document { blocks: records.iter().map(item).collect() }
}
