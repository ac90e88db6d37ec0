//! Reads Markdown into a [`Document`]. Whatever has no place in one stays visible as text.

use std::borrow::Cow;
use std::mem::take;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{Block, Content, Document, MAX_DEPTH, Marker, Row, Span, Style, link};

const LONGEST_LANGUAGE: usize = 24;
/// How many more table cells than bytes a source may have.
const SPARE_CELLS: usize = 10_000;

impl Document {
    /// Never fails, and never makes a mention. Each link is a single span.
    pub fn from_markdown(source: &str) -> Self {
        let source = &*normalized(source);
        let mut options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        options.set(Options::ENABLE_TABLES, most_cells(source) <= source.len() + SPARE_CELLS);
        let mut reader = Reader { source, ..Reader::default() };
        for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
            reader.read(event, range);
        }
        reader.keep_definitions(source.len());
        Self { blocks: reader.blocks }
    }
}

fn normalized(source: &str) -> Cow<'_, str> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    if source.contains('\r') {
        source.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        source.into()
    }
}

/// An upper bound on the cells in its tables. The parser pads each short row to the header's width, so
/// 100 KB of wide headers over one-letter rows would take most of a gigabyte.
fn most_cells(source: &str) -> usize {
    let (mut columns, mut cells) = (0, 0usize);
    for line in source.lines() {
        if line.bytes().all(|byte| matches!(byte, b' ' | b'\t')) {
            columns = 0;
        } else if line.bytes().all(|byte| b"|-:> \t".contains(&byte)) {
            columns = columns.max(line.split('|').filter(|cell| cell.contains('-')).count());
        }
        cells = cells.saturating_add(columns);
    }
    cells
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    /// How much of the source the events so far account for.
    seen: usize,
    blocks: Vec<Block>,
    quotes: usize,
    /// The next item's number in each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    /// The marker of an item that has no block yet.
    marker: Option<Marker>,
    spans: Vec<Span>,
    bold: usize,
    italic: usize,
    strike: usize,
    links: Vec<OpenLink>,
    /// The spans that came before the open link's label.
    before_link: Vec<Span>,
    code: Option<(String, String)>,
    rows: Vec<Row>,
}

struct OpenLink {
    target: String,
    title: String,
}

impl Reader<'_> {
    fn read(&mut self, event: Event<'_>, range: Range<usize>) {
        match event {
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => self.keep_definitions(range.end),
            Event::End(TagEnd::TableRow) => self.keep_surplus_cells(range.end),
            Event::End(_) => {}
            _ => self.keep_definitions(range.start),
        }
        self.seen = self.seen.max(match event {
            // A list's range runs on over the definitions that follow it.
            Event::Start(_) | Event::End(TagEnd::List(_)) => range.start,
            _ => range.end,
        });
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            // The only way to break a line in a cell, and models use it.
            Event::InlineHtml(tag)
                if !self.rows.is_empty() && matches!(&*tag, "<br>" | "<br/>" | "<br />") =>
            {
                self.text("\n");
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::InlineMath(text) | Event::DisplayMath(text) | Event::FootnoteReference(text) => {
                self.text(&text);
            }
            Event::Code(text) => self.styled(&text, Style { code: true, ..self.style() }),
            Event::SoftBreak | Event::HardBreak => self.text("\n"),
            Event::TaskListMarker(done) => self.text(if done { "☑ " } else { "☐ " }),
            Event::Rule => {
                self.end_paragraph();
                self.push(Content::Rule);
            }
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::Strong => self.bold += 1,
            Tag::Emphasis => self.italic += 1,
            Tag::Strikethrough => self.strike += 1,
            Tag::Link { link_type, dest_url, title, .. } | Tag::Image { link_type, dest_url, title, .. } => {
                if self.links.is_empty() {
                    self.before_link = take(&mut self.spans);
                }
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                self.links
                    .push(OpenLink { target: format!("{scheme}{dest_url}"), title: title.into_string() });
            }
            // The text of a tight list item has no paragraph around it, so the next block ends it.
            block => {
                self.end_paragraph();
                self.start_block(block);
            }
        }
    }

    fn start_block(&mut self, tag: Tag<'_>) {
        match tag {
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::List(first) => {
                // Lists that are too deep to indent would otherwise leave a column of empty bullets.
                if self.lists.len() < MAX_DEPTH.into() || self.marker != Some(Marker::Bullet) {
                    self.end_item();
                }
                self.lists.push(first);
            }
            Tag::Item => {
                self.marker = Some(match self.lists.last_mut() {
                    Some(Some(next)) => Marker::Number(std::mem::replace(next, *next + 1)),
                    Some(None) | None => Marker::Bullet,
                });
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code = Some(Default::default()),
            Tag::CodeBlock(CodeBlockKind::Fenced(header)) => {
                let (language, caption) = language_and_caption(&header);
                self.text(caption);
                self.end_paragraph();
                self.code = Some((language.to_owned(), String::new()));
            }
            Tag::TableHead | Tag::TableRow => self.rows.push(Row::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong => self.bold -= 1,
            TagEnd::Emphasis => self.italic -= 1,
            TagEnd::Strikethrough => self.strike -= 1,
            TagEnd::Link | TagEnd::Image => self.end_link(),
            TagEnd::Heading(level) if !self.spans.is_empty() => {
                let spans = take(&mut self.spans);
                self.push(Content::Heading { level: level as u8, spans });
            }
            TagEnd::CodeBlock => {
                let (language, mut text) = self.code.take().unwrap_or_default();
                text.truncate(text.trim_end_matches('\n').len());
                if text.is_empty() {
                    self.text(&language);
                    self.end_paragraph();
                } else {
                    self.push(Content::Code { language, text });
                }
            }
            TagEnd::TableCell => {
                if let Some(row) = self.rows.last_mut() {
                    row.push(take(&mut self.spans));
                }
            }
            TagEnd::Table => {
                let rows = take(&mut self.rows);
                self.push(Content::Table(rows));
            }
            TagEnd::Item => self.end_item(),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::BlockQuote(_) => self.quotes -= 1,
            _ => self.end_paragraph(),
        }
    }

    fn end_link(&mut self) {
        let Some(OpenLink { target, title }) = self.links.pop() else { return };
        if self.links.is_empty() {
            let pieces = std::mem::replace(&mut self.spans, take(&mut self.before_link));
            let style = if let [only] = &pieces[..] { only.style } else { self.style() };
            let text = pieces.into_iter().map(|piece| piece.text).collect();
            self.spans.extend(link::spans(Span { text, style, target: None }, &target));
        } else {
            self.text(&format!(" ({target})"));
        }
        if !title.is_empty() {
            self.text(&format!(" ({title})"));
        }
    }

    fn end_item(&mut self) {
        self.end_paragraph();
        if self.marker.is_some() {
            self.push(Content::Paragraph(Vec::new()));
        }
    }

    fn end_paragraph(&mut self) {
        // A block of HTML comes with its last line break.
        if let Some(last) = self.spans.last_mut() {
            last.text.truncate(last.text.trim_end_matches('\n').len());
            let spans = take(&mut self.spans);
            self.push(Content::Paragraph(spans));
        }
    }

    /// The parser swallows whatever reads as a link definition, such as `[error]: timeout`.
    fn keep_definitions(&mut self, until: usize) {
        let skipped = self.source.get(self.seen..until).unwrap_or_default();
        if self.code.is_none()
            && self.rows.is_empty()
            && let Some(start) = skipped.find('[')
            && skipped.contains("]:")
        {
            self.end_paragraph();
            self.text(skipped[start..].trim_end());
            self.end_paragraph();
        }
    }

    /// The parser drops cells beyond the header's, which an unescaped `|` in a cell is enough to make.
    fn keep_surplus_cells(&mut self, row_end: usize) {
        let skipped = self.source.get(self.seen..row_end).unwrap_or_default();
        let surplus = skipped.trim_matches(|c: char| c == '|' || c.is_whitespace());
        if !surplus.is_empty()
            && let Some(cell) = self.rows.last_mut().and_then(|row| row.last_mut())
        {
            cell.push(Span::plain(format!(" | {surplus}")));
        }
    }

    fn style(&self) -> Style {
        Style { bold: self.bold > 0, italic: self.italic > 0, strike: self.strike > 0, code: false }
    }

    fn text(&mut self, text: &str) {
        match &mut self.code {
            Some((_, code)) => code.push_str(text),
            None => self.styled(text, self.style()),
        }
    }

    fn styled(&mut self, text: &str, style: Style) {
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.style == style && last.target.is_none() => last.text.push_str(text),
            _ => self.spans.push(Span { style, ..Span::plain(text) }),
        }
    }

    fn push(&mut self, content: Content) {
        let depth = |depth: usize| depth.min(MAX_DEPTH.into()) as u8;
        let (quote_depth, list_depth) = (depth(self.quotes), depth(self.lists.len()));
        self.blocks.push(Block { content, quote_depth, list_depth, marker: self.marker.take() });
    }
}

/// Divides a fence's header into a name that is safe in any markup, and the rest.
fn language_and_caption(header: &str) -> (&str, &str) {
    let (name, rest) = header.split_once([' ', '\t', ',', ':']).unwrap_or((header, ""));
    let is_safe = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+#-_.".contains(&byte));
    if is_safe && name.len() <= LONGEST_LANGUAGE { (name, rest.trim()) } else { ("", header) }
}
