//! The layout that renderers share, for what their platform has no markup of its own.

use std::iter::repeat_n;

use unicode_width::UnicodeWidthStr;

use super::{Block, MAX_DEPTH, Marker, Row};

/// What stands for [`Content::Rule`](super::Content::Rule).
pub const RULE: &str = "──────────";

/// A wider cell overflows its column, so that one long cell does not pad every row.
const WIDEST_COLUMN: usize = 40;

/// What goes before each line of a block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prefix {
    pub first: String,
    pub rest: String,
}

impl Prefix {
    /// `quote` once for each quotation, then the list's indent and marker. Pass `""` where the platform
    /// draws quotations itself.
    pub fn of(block: &Block, quote: &str) -> Self {
        let mut first = quote.repeat(block.quote_depth.min(MAX_DEPTH).into());
        let levels = block.list_depth.min(MAX_DEPTH).saturating_sub(block.marker.is_some().into());
        first.extend(repeat_n("   ", levels.into()));
        let mut rest = first.clone();
        if let Some(marker) = block.marker {
            match marker {
                Marker::Bullet if levels == 0 => first.push_str("• "),
                Marker::Bullet => first.push_str("◦ "),
                Marker::Number(number) => first.push_str(&format!("{number}. ")),
            }
            rest.push_str("   ");
        }
        Self { first, rest }
    }

    /// Appends `text` to `out`, with each of its lines prefixed.
    pub fn write(&self, text: &str, out: &mut String) {
        out.push_str(&self.first);
        for (index, line) in text.split('\n').enumerate() {
            if index > 0 {
                out.push('\n');
                out.push_str(&self.rest);
            }
            out.push_str(line);
        }
    }
}

/// What goes between two blocks: a line break within a list, and an empty line elsewhere.
pub fn separator(before: &Block, after: &Block) -> &'static str {
    let within_list = before.list_depth > 0 && after.list_depth > 0;
    if within_list && before.quote_depth == after.quote_depth { "\n" } else { "\n\n" }
}

/// A table for a monospace font, aligned by display width, with link targets spelled out.
pub fn table(rows: &[Row]) -> String {
    let measure = |cell: &Vec<_>| {
        let mut text = super::plain::spelled_out(cell);
        if text.contains(['\n', '\t']) {
            text = text.replace(['\n', '\t'], " ");
        }
        (text.width(), text)
    };
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(measure).collect()).collect();
    let mut columns = vec![1; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        for (column, (width, _)) in columns.iter_mut().zip(row).filter(|(_, cell)| cell.0 <= WIDEST_COLUMN) {
            *column = (*column).max(*width);
        }
    }

    let mut out = String::new();
    for (index, row) in rows.iter().enumerate() {
        if index > 0 {
            out.push('\n');
        }
        let filled = row.iter().rposition(|(_, text)| !text.is_empty()).map_or(0, |last| last + 1);
        for (position, ((width, text), column)) in row[..filled].iter().zip(&columns).enumerate() {
            out.push_str(text);
            if position + 1 < filled {
                out.extend(repeat_n(' ', column.saturating_sub(*width)));
                out.push_str(" | ");
            }
        }
        if index == 0 && rows.len() > 1 {
            for (position, column) in columns.iter().enumerate() {
                out.push_str(if position == 0 { "\n" } else { "-+-" });
                out.extend(repeat_n('-', *column));
            }
        }
    }
    out
}
