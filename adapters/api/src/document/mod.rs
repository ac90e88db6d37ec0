//! Formatted text that belongs to no platform. Markdown is parsed into it once, cards are built in it
//! directly, and each adapter renders it. A span's text is only ever text.
//!
//! The model is flat, so no input can nest deeply enough to exhaust a stack, and a document can be cut
//! between any two blocks or spans.

mod cut;
pub mod layout;
mod link;
mod markdown;
mod plain;
mod split;

use serde::{Deserialize, Serialize};

use crate::UserId;

/// Quotations and lists that nest deeper than this are shown at this depth.
pub const MAX_DEPTH: u8 = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub content: Content,
    /// How many quotations it is inside.
    pub quote_depth: u8,
    /// How many lists it is inside.
    pub list_depth: u8,
    /// Set on the first block of a list item.
    pub marker: Option<Marker>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Paragraph(Vec<Span>),
    Heading {
        level: u8,
        spans: Vec<Span>,
    },
    Code {
        language: String,
        text: String,
    },
    /// The first row is the header.
    Table(Vec<Row>),
    Rule,
}

/// The cells of one row of a table. Rows may differ in length.
pub type Row = Vec<Vec<Span>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Marker {
    Bullet,
    Number(u64),
}

/// A run of text in one style. It may hold line breaks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub text: String,
    pub style: Style,
    pub target: Option<Target>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Style {
    pub bold: bool,
    pub italic: bool,
    pub strike: bool,
    pub code: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    Link(String),
    /// Notifies this user. Only the engine makes these; parsing never does.
    Mention(UserId),
}

/// A platform's way of writing documents, and its limits.
pub trait Markup: Send + Sync {
    /// Whether these blocks fit one message.
    fn fits(&self, blocks: &[Block]) -> bool;
}

impl Document {
    /// One paragraph of unformatted text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { blocks: vec![Block::paragraph([Span::plain(text)])] }
    }

    /// The users whom it notifies, in order and with repeats.
    pub fn mentions(&self) -> impl Iterator<Item = &UserId> {
        self.blocks.iter().flat_map(Block::spans).filter_map(|span| match &span.target {
            Some(Target::Mention(user)) => Some(user),
            Some(Target::Link(_)) | None => None,
        })
    }

    /// Whether there is nothing to see. Platforms refuse such a message.
    pub fn is_blank(&self) -> bool {
        self.blocks.iter().all(Block::is_blank)
    }
}

impl Block {
    pub fn paragraph(spans: impl IntoIterator<Item = Span>) -> Self {
        Content::Paragraph(spans.into_iter().collect()).into()
    }

    pub fn item(marker: Marker, spans: impl IntoIterator<Item = Span>) -> Self {
        Self { list_depth: 1, marker: Some(marker), ..Self::paragraph(spans) }
    }

    pub fn code(text: impl Into<String>) -> Self {
        Content::Code { language: String::new(), text: text.into() }.into()
    }

    /// Every span in reading order, a table's included. Code has none.
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        let (prose, rows): (&[Span], &[Row]) = match &self.content {
            Content::Paragraph(spans) | Content::Heading { spans, .. } => (spans, &[]),
            Content::Table(rows) => (&[], rows),
            Content::Code { .. } | Content::Rule => (&[], &[]),
        };
        prose.iter().chain(rows.iter().flatten().flatten())
    }

    fn is_blank(&self) -> bool {
        self.marker.is_none()
            && match &self.content {
                Content::Code { text, .. } => text.trim_start().is_empty(),
                Content::Rule => false,
                Content::Paragraph(_) | Content::Heading { .. } | Content::Table(_) => {
                    self.spans().all(|span| span.target.is_none() && span.text.trim_start().is_empty())
                }
            }
    }

    /// Other content, in this block's place among quotations and lists.
    fn with(&self, content: Content) -> Self {
        Self { content, quote_depth: self.quote_depth, list_depth: self.list_depth, marker: self.marker }
    }
}

impl From<Content> for Block {
    fn from(content: Content) -> Self {
        Self { content, quote_depth: 0, list_depth: 0, marker: None }
    }
}

impl Span {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn bold(text: impl Into<String>) -> Self {
        Self { style: Style { bold: true, ..Style::default() }, ..Self::plain(text) }
    }

    pub fn italic(text: impl Into<String>) -> Self {
        Self { style: Style { italic: true, ..Style::default() }, ..Self::plain(text) }
    }

    pub fn code(text: impl Into<String>) -> Self {
        Self { style: Style { code: true, ..Style::default() }, ..Self::plain(text) }
    }

    /// The address is its own text, so that the link cannot mislead.
    pub fn link(url: &str) -> Self {
        Self { target: Some(Target::Link(url.to_owned())), ..Self::plain(url) }
    }

    pub fn mention(user: UserId, name: impl Into<String>) -> Self {
        Self { target: Some(Target::Mention(user)), ..Self::plain(name) }
    }
}
