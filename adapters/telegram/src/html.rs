//! Writes a document as a rich message, which is the only kind that can hold a table.
//!
//! It is sent with Telegram's own search for names, commands and addresses turned off, so only tags do anything.

use teloxide::types::MessageEntityKind as Kind;
use threadgate_adapter::document::layout::{self, Prefix};
use threadgate_adapter::document::{Block, Content, Row, Span};

use crate::render::{self, LONGEST_LANGUAGE};

const MOST_COLUMNS: usize = 20;
/// A table's rows count too.
const MOST_BLOCKS: usize = 500;

/// `None` unless the blocks hold a table, and Telegram can draw all of them.
pub fn with_tables(blocks: &[Block]) -> Option<String> {
    let rows: Vec<&Row> = blocks.iter().flat_map(rows_of).collect();
    let fits = blocks.len() + rows.len() <= MOST_BLOCKS && rows.iter().all(|row| row.len() <= MOST_COLUMNS);
    if rows.is_empty() || !fits {
        return None;
    }
    let is_one_list = |a: &Block, b: &Block| layout::separator(a, b) == "\n" && is_prose(a) && is_prose(b);
    Some(blocks.chunk_by(is_one_list).map(run).collect())
}

fn rows_of(block: &Block) -> &[Row] {
    if let Content::Table(rows) = &block.content { rows } else { &[] }
}

fn is_prose(block: &Block) -> bool {
    matches!(block.content, Content::Paragraph(_))
}

/// One block, or the lines of one list.
fn run(blocks: &[Block]) -> String {
    let first = &blocks[0];
    let paragraph = |text: &str| tagged(if first.quote_depth > 0 { "blockquote" } else { "p" }, text);
    let own = match &first.content {
        Content::Paragraph(_) => {
            let lines: Vec<_> = blocks.iter().map(|block| prefix(block) + &inline(block.spans())).collect();
            return paragraph(&lines.join("<br>"));
        }
        Content::Heading { level, spans } => tagged(&format!("h{level}"), &inline(spans)),
        Content::Rule => "<hr/>".to_owned(),
        Content::Code { language, text } if (1..=LONGEST_LANGUAGE).contains(&language.len()) => {
            format!("<pre><code class=\"language-{}\">{}</code></pre>", escape(language), escape(text))
        }
        Content::Code { text, .. } => tagged("pre", &escape(text)),
        Content::Table(rows) => table(rows),
    };
    first.marker.map(|_| paragraph(&prefix(first))).unwrap_or_default() + &own
}

/// Telegram draws the outermost quotation, and this draws the rest. HTML would collapse ordinary spaces.
fn prefix(block: &Block) -> String {
    let inner = Block { content: Content::Rule, quote_depth: block.quote_depth.saturating_sub(1), ..*block };
    Prefix::of(&inner, "│ ").first.replace(' ', "&nbsp;")
}

fn table(rows: &[Row]) -> String {
    let write_row = |(index, row): (usize, &Row)| {
        let cell = if index == 0 { "th" } else { "td" };
        tagged("tr", &row.iter().map(|spans| tagged(cell, &inline(spans))).collect::<String>())
    };
    format!("<table bordered>{}</table>", rows.iter().enumerate().map(write_row).collect::<String>())
}

fn inline<'a>(spans: impl IntoIterator<Item = &'a Span>) -> String {
    let write = |span: &Span| {
        let style = span.style;
        let html = match render::show(span) {
            (text, Some(Kind::TextLink { url })) => anchor(url.as_str(), &text),
            (text, Some(Kind::TextMention { user })) => anchor(&format!("tg://user?id={}", user.id), &text),
            (text, _) if style.code => tagged("code", &escape(&text)),
            (text, _) => text.split_inclusive(char::is_whitespace).map(word).collect(),
        };
        let tags = [(style.bold, "b"), (style.italic, "i"), (style.strike, "s")];
        tags.iter().filter(|(is_set, _)| *is_set).fold(html, |html, (_, tag)| tagged(tag, &html))
    };
    spans.into_iter().map(write).collect::<String>().replace('\n', "<br>")
}

/// A bare web address still becomes a link.
fn word(word: &str) -> String {
    let address = render::without_trailing_marks(word);
    match address.starts_with("http").then(|| render::link(address)).flatten() {
        Some(Kind::TextLink { url }) => anchor(url.as_str(), address) + &escape(&word[address.len()..]),
        Some(_) | None => escape(word),
    }
}

fn anchor(target: &str, text: &str) -> String {
    format!("<a href=\"{}\">{}</a>", escape(target), escape(text))
}

fn tagged(tag: &str, html: &str) -> String {
    format!("<{tag}>{html}</{tag}>")
}

fn escape(text: &str) -> String {
    teloxide::utils::html::escape(text).replace('"', "&quot;")
}
