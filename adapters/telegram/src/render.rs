//! Writes documents as text and entities. Telegram parses no markup in them, so nothing needs escaping.
//!
//! It does find `@name` and `/command` in any text, and makes them notify and run. Those are set as code,
//! where it does not look.

use std::borrow::Cow;
use std::ops::Range;

use teloxide::types::{MessageEntity, MessageEntityKind as Kind, User, UserId};
use threadgate_adapter::document::layout::{self, Prefix};
use threadgate_adapter::document::{Block, Content, Markup, Span, Style, Target};
use url::{Host, Url};

/// In UTF-16 units, which also satisfies a count of code points.
const LONGEST_TEXT: usize = 4096;
/// Telegram ignores those past this count, and the text under them would come alive.
const MOST_ENTITIES: usize = 100;
/// Link targets are refused at about 9,500 bytes in all.
const MOST_LINK_BYTES: usize = 8000;
pub const LONGEST_LANGUAGE: usize = 32;

pub struct Entities;

impl Markup for Entities {
    fn fits(&self, content: &[Block]) -> bool {
        let Writer { units, out: Formatted { entities, .. } } = Writer::write(content);
        let targets = entities.iter().map(|entity| match &entity.kind {
            Kind::TextLink { url } => url.as_str().len(),
            _ => 0,
        });
        units <= LONGEST_TEXT && entities.len() <= MOST_ENTITIES && targets.sum::<usize>() <= MOST_LINK_BYTES
    }
}

#[derive(Default)]
pub struct Formatted {
    pub text: String,
    pub entities: Vec<MessageEntity>,
}

pub fn blocks(blocks: &[Block]) -> Formatted {
    let mut formatted = Writer::write(blocks).out;
    formatted.entities.sort_by_key(|entity| (entity.offset, usize::MAX - entity.length));
    formatted
}

/// Entities count in these.
pub fn utf16_len(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().map(char::len_utf16).sum() }
}

#[derive(Default)]
struct Writer {
    out: Formatted,
    /// The UTF-16 length of the text so far.
    units: usize,
}

impl Writer {
    fn write(blocks: &[Block]) -> Self {
        let mut writer = Self::default();
        let mut before = None;
        for run in blocks.chunk_by(|a, b| a.quote_depth > 0 && b.quote_depth > 0) {
            let mut start = None;
            for block in run {
                writer.push(before.replace(block).map_or("", |before| layout::separator(before, block)));
                start.get_or_insert(writer.units);
                writer.block(block);
            }
            if let Some(start) = start.filter(|_| run[0].quote_depth > 0) {
                writer.mark(start, Kind::Blockquote);
            }
        }
        writer
    }

    fn block(&mut self, block: &Block) {
        // Quotations do not nest, so Telegram draws the outermost and the prefix draws the rest.
        let quote_depth = block.quote_depth.saturating_sub(1);
        let prefix = Prefix::of(&Block { content: Content::Rule, quote_depth, ..*block }, "│ ");
        match &block.content {
            Content::Paragraph(spans) => self.prose(spans, false, &prefix),
            Content::Heading { spans, .. } => self.prose(spans, true, &prefix),
            Content::Rule => self.prose(&[Span::plain(layout::RULE)], false, &prefix),
            Content::Code { language, text } => self.monospace(text, language, &prefix),
            Content::Table(rows) => self.monospace(&layout::table(rows), "", &prefix),
        }
    }

    /// Its lines get no prefix, so that they can be copied as they are.
    fn monospace(&mut self, text: &str, language: &str, prefix: &Prefix) {
        if prefix.first != prefix.rest {
            self.push(&prefix.first);
            self.push("\n");
        }
        let start = self.units;
        self.push(text);
        let language = (1..=LONGEST_LANGUAGE).contains(&language.len()).then(|| language.to_owned());
        self.mark(start, Kind::Pre { language });
    }

    fn prose(&mut self, spans: &[Span], heading: bool, prefix: &Prefix) {
        self.push(&prefix.first);
        let shown: Vec<_> = spans.iter().map(show).collect();
        // A name can straddle spans, so the search is made over all of them.
        let whole: String = shown.iter().map(|(text, _)| &**text).collect();
        let mut covers = live_words(&whole).into_iter().peekable();
        let mut at = 0;
        for (span, (text, target)) in spans.iter().zip(&shown) {
            let style = Style { bold: span.style.bold || heading, ..span.style };
            let own = target.clone().or(style.code.then_some(Kind::Code));
            let span_end = at + text.len();
            while at < span_end {
                while covers.next_if(|(range, _)| range.end <= at).is_some() {}
                let (end, kind) = match covers.peek().filter(|_| own.is_none()) {
                    Some((range, kind)) if range.start <= at => (range.end.min(span_end), Some(kind.clone())),
                    Some((range, _)) => (range.start.min(span_end), None),
                    None => (span_end, own.clone()),
                };
                self.run(&whole[at..end], style, kind, prefix);
                at = end;
            }
        }
    }

    fn run(&mut self, text: &str, style: Style, kind: Option<Kind>, prefix: &Prefix) {
        let start = self.units;
        if prefix.rest.is_empty() {
            self.push(text);
        } else {
            self.push(&text.replace('\n', &format!("\n{}", prefix.rest)));
        }
        // Code takes no other style.
        if kind != Some(Kind::Code) {
            let styles =
                [(style.bold, Kind::Bold), (style.italic, Kind::Italic), (style.strike, Kind::Strikethrough)];
            styles.into_iter().filter(|(set, _)| *set).for_each(|(_, kind)| self.mark(start, kind));
        }
        if let Some(kind) = kind {
            self.mark(start, kind);
        }
    }

    fn push(&mut self, text: &str) {
        self.out.text.push_str(text);
        self.units += utf16_len(text);
    }

    fn mark(&mut self, start: usize, kind: Kind) {
        if self.units > start {
            self.out.entities.push(MessageEntity::new(kind, start, self.units - start));
        }
    }
}

/// A span's text, and the entity for its target. A link that Telegram would refuse is spelled out.
pub fn show(span: &Span) -> (Cow<'_, str>, Option<Kind>) {
    let blank = span.text.trim_start().is_empty();
    match &span.target {
        None => (Cow::from(&span.text), None),
        Some(Target::Link(url)) => match link(url).filter(|_| !blank) {
            Some(kind) => (Cow::from(&span.text), Some(kind)),
            None => (span.spelled_out().into(), None),
        },
        Some(Target::Mention(user)) => {
            let name = if blank { user.as_str() } else { &span.text };
            (name.into(), user.as_str().parse().ok().map(|id| mention(UserId(id), name)))
        }
    }
}

pub fn link(target: &str) -> Option<Kind> {
    let url = Url::parse(target).ok()?;
    let undotted = matches!(url.host(), Some(Host::Domain(name)) if !name.contains('.'));
    (matches!(url.scheme(), "http" | "https") && !undotted).then_some(Kind::TextLink { url })
}

fn mention(id: UserId, name: &str) -> Kind {
    let user = User {
        id,
        is_bot: false,
        first_name: name.to_owned(),
        last_name: None,
        username: None,
        language_code: None,
        is_premium: false,
        added_to_attachment_menu: false,
    };
    Kind::TextMention { user }
}

/// The byte ranges that Telegram might bring to life, in order, each with the entity that prevents it.
fn live_words(text: &str) -> Vec<(Range<usize>, Kind)> {
    let mut covers = Vec::new();
    if !text.contains('@') && !text.contains('/') {
        return covers;
    }
    let mut start = 0;
    for word in text.split_inclusive(char::is_whitespace) {
        let mut names = live_names(word.as_bytes()).peekable();
        if let Some(first) = names.peek() {
            // Code in the middle of an address such as `https://example.com/@name` would break its link.
            let address = without_trailing_marks(word);
            match link(address).filter(|_| first.start > 0) {
                Some(kind) => covers.push((start..start + address.len(), kind)),
                None => covers.extend(names.map(|name| (start + name.start..start + name.end, Kind::Code))),
            }
        }
        start += word.len();
    }
    covers
}

/// A word that may be an address, less the punctuation and space that follow it.
pub fn without_trailing_marks(word: &str) -> &str {
    word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '/'))
}

/// Errs towards finding one: only an ASCII neighbour rules a name out.
fn live_names(word: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    (0..word.len()).filter(|&at| matches!(word[at], b'@' | b'/')).filter_map(move |at| {
        let end = at + 1 + word[at + 1..].iter().take_while(|byte| in_name(byte)).count();
        let before = word[..at].last();
        let in_path = word[at] == b'/' && [before, word.get(end)].contains(&Some(&b'/'));
        (end > at + 1 && !before.is_some_and(in_name) && !in_path).then_some(at..end)
    })
}
