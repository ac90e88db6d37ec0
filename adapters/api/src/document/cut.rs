//! Takes pieces from the front of one block that is too long for a message.
//!
//! Lengths are in the block's own units: rows for a table, and bytes for the rest. Making a piece costs
//! only its own length, however much is left.

use unicode_segmentation::GraphemeCursor;

use super::split::count_within;
use super::{Block, Content, Row, Span, Style, Target, layout};

/// Repeating a longer header would crowd out the rows.
const LONGEST_REPEATED_HEADER: usize = 1024;

pub(super) struct Cutter {
    /// The block, emptied of its text and of the rows below its header.
    frame: Block,
    text: String,
    /// The formatting of `text`, in order.
    runs: Vec<Run>,
    rows: Vec<Row>,
    taken: usize,
}

struct Run {
    start: usize,
    end: usize,
    style: Style,
    target: Option<Target>,
}

impl Cutter {
    pub fn new(mut frame: Block) -> Self {
        let (mut text, mut runs, mut rows) = (String::new(), Vec::new(), Vec::new());
        match &mut frame.content {
            Content::Paragraph(spans) | Content::Heading { spans, .. } => {
                for span in spans.drain(..) {
                    let start = text.len();
                    text.push_str(&span.text);
                    runs.push(Run { start, end: text.len(), style: span.style, target: span.target });
                }
            }
            Content::Code { text: code, .. } => text = std::mem::take(code),
            Content::Table(table) if has_repeatable_header(table) => rows = table.split_off(1),
            Content::Table(table) => {
                frame.content = Content::Paragraph(rows_as_lines(table));
                return Self::new(frame);
            }
            Content::Rule => {
                return Self::new(frame.with(Content::Paragraph(vec![Span::plain(layout::RULE)])));
            }
        }
        Self { frame, text, runs, rows, taken: 0 }
    }

    pub fn remaining(&self) -> usize {
        self.text.len() + self.rows.len() - self.taken
    }

    /// About how many units make up this many bytes.
    pub fn units_in(&self, bytes: usize) -> usize {
        if !self.rows.is_empty() {
            let sizes = self.rows[self.taken..].iter().map(|row| row.iter().flatten().map(Span::size).sum());
            return count_within(bytes, sizes);
        }
        // Link targets take room in a message, but none in `text`.
        let mut units = bytes;
        for run in self.runs_from(self.taken) {
            let before = run.start.saturating_sub(self.taken);
            if before >= units {
                break;
            }
            if let Some(Target::Link(url)) = &run.target {
                units = units.saturating_sub(url.len()).max(before);
            }
        }
        units
    }

    /// The best length near `wanted`, and never zero: it ends at a line, else a word, else a grapheme,
    /// and outside any link. Only a grapheme of over twice that length is broken.
    pub fn best_length(&self, wanted: usize) -> usize {
        if !self.rows.is_empty() || wanted >= self.remaining() {
            return wanted.min(self.remaining());
        }
        let rest = &self.text[self.taken..];
        let limit = rest.ceil_char_boundary(wanted);
        let half = rest.floor_char_boundary(limit / 2);
        let latter = &rest[half..limit];
        let after_break = latter.rfind('\n').or_else(|| latter.rfind([' ', '\t'])).map(|at| half + at + 1);
        let length = self.outside_link(after_break.unwrap_or(limit));

        // Looking only this far keeps an endless run of combining marks from costing its length each time.
        let near = &rest[..rest.ceil_char_boundary(2 * length + 32)];
        let cursor = || GraphemeCursor::new(length, near.len(), true);
        if cursor().is_boundary(near, 0) == Ok(true) {
            return length;
        }
        let earlier = cursor().prev_boundary(near, 0).ok().flatten().filter(|&at| at > 0);
        let later = || cursor().next_boundary(near, 0).ok().flatten();
        earlier.or_else(|| later().filter(|&at| at < near.len() || at == rest.len())).unwrap_or(length)
    }

    fn outside_link(&self, length: usize) -> usize {
        let at = self.taken + length;
        match self.runs_from(at).first() {
            Some(run) if run.target.is_some() && run.start > self.taken => run.start - self.taken,
            Some(run) if run.target.is_some() => run.end - self.taken,
            Some(_) | None => length,
        }
    }

    pub fn breaks_grapheme(&self, length: usize) -> bool {
        self.rows.is_empty() && {
            let rest = &self.text[self.taken..];
            GraphemeCursor::new(length, rest.len(), true).is_boundary(rest, 0) != Ok(true)
        }
    }

    /// The next `length` units, as a block like the original.
    pub fn piece(&self, length: usize) -> Block {
        let (start, end) = (self.taken, self.taken + length);
        let mut piece = self.frame.clone();
        match &mut piece.content {
            Content::Paragraph(spans) | Content::Heading { spans, .. } => {
                spans.extend(self.runs_from(start).iter().take_while(|run| run.start < end).map(|run| {
                    Span {
                        text: self.text[run.start.max(start)..run.end.min(end)].to_owned(),
                        style: run.style,
                        target: run.target.clone(),
                    }
                }));
            }
            Content::Code { text, .. } => {
                let lines = &self.text[start..end];
                text.push_str(lines.strip_suffix('\n').unwrap_or(lines));
            }
            Content::Table(rows) => rows.extend_from_slice(&self.rows[start..end]),
            Content::Rule => {}
        }
        piece
    }

    pub fn advance(&mut self, length: usize) {
        self.taken += length;
        self.frame.marker = None;
    }

    /// For when not even the least piece fits: what is left, with a table as lines of text and with each
    /// link that `fits` refuses spelled out. `None` if there is neither.
    pub fn simplified(&self, fits: impl Fn(Block) -> bool) -> Option<Block> {
        let starts_with_link = self.runs_from(self.taken).first().is_some_and(|run| run.target.is_some());
        if self.rows.is_empty() && !starts_with_link {
            return None;
        }
        let mut rest = self.piece(self.remaining());
        match &mut rest.content {
            Content::Table(rows) => rest.content = Content::Paragraph(rows_as_lines(rows)),
            Content::Paragraph(spans) | Content::Heading { spans, .. } => {
                for (index, span) in spans.iter_mut().enumerate().filter(|(_, span)| span.target.is_some()) {
                    if index == 0 || !fits(self.frame.with(Content::Paragraph(vec![span.clone()]))) {
                        *span = Span { style: span.style, ..Span::plain(span.spelled_out()) };
                    }
                }
            }
            Content::Code { .. } | Content::Rule => {}
        }
        Some(rest)
    }

    /// The last resort: one character, with no formatting at all.
    pub fn take_character(&mut self) -> Block {
        let rest = &self.text[self.taken..];
        let character = rest[..rest.ceil_char_boundary(1)].to_owned();
        self.advance(character.len());
        Block::paragraph([Span::plain(character)])
    }

    fn runs_from(&self, at: usize) -> &[Run] {
        &self.runs[self.runs.partition_point(|run| run.end <= at)..]
    }
}

fn has_repeatable_header(table: &[Row]) -> bool {
    let size = |row: &Row| row.len() + row.iter().flatten().map(Span::size).sum::<usize>();
    matches!(table, [header, _, ..] if size(header) <= LONGEST_REPEATED_HEADER)
}

pub(super) fn rows_as_lines(rows: &[Row]) -> Vec<Span> {
    let (line_break, bar) = (Span::plain("\n"), Span::plain(" | "));
    let mut spans = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let cells = row
            .iter()
            .enumerate()
            .flat_map(|(column, cell)| (column > 0).then_some(&bar).into_iter().chain(cell));
        for span in (index > 0).then_some(&line_break).into_iter().chain(cells) {
            match spans.last_mut() {
                Some(Span { text, style, target: None }) if *style == span.style && span.target.is_none() => {
                    text.push_str(&span.text);
                }
                Some(_) | None => spans.push(span.clone()),
            }
        }
    }
    spans
}
