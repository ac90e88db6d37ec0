//! Finds a pattern in an attachment's text.

use std::ops::Range;
use std::path::Path;

use regex::bytes::Regex;

use super::rows::Row;
use super::{Page, Rest, Unreadable, on_thread};

/// How much of a long line is shown on each side of a match's start.
const EXCERPT_REACH: usize = 250;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("the pattern is not a valid regular expression: {0}")]
    Pattern(#[from] regex::Error),
    #[error(transparent)]
    File(#[from] Unreadable),
}

/// The lines that match the regular expression, numbered as in [`read_lines`](super::read_lines), as many
/// as fit in `most_bytes`. The text says so if there are none, or more.
pub async fn search(path: &Path, pattern: &str, most_bytes: usize) -> Result<String, SearchError> {
    let pattern = Regex::new(pattern)?;
    let Page { lines, rest } =
        on_thread(path, move |path| Page::collect(path, most_bytes, |row| show_match(row, &pattern))).await?;
    Ok(match rest {
        Rest::From(next) => format!("{lines}[More matches follow, from line {next}. Narrow the pattern.]"),
        Rest::EndAfter(last) if lines.is_empty() => format!("[No match in {last} lines.]"),
        Rest::EndAfter(_) => lines,
    })
}

fn show_match(row: &Row, pattern: &Regex) -> Option<String> {
    let Range { start, end } = row.range;
    let found = pattern.find_at(row.window, start)?.start();
    if found >= end && end < row.window.len() {
        // The match starts in the next row, which will show it.
        return None;
    }
    if row.window.len() <= 2 * EXCERPT_REACH {
        return Some(row.to_string());
    }
    let text = String::from_utf8_lossy(row.window);
    let from = text.floor_char_boundary(found.saturating_sub(EXCERPT_REACH).max(start));
    let to = text.floor_char_boundary(from + 2 * EXCERPT_REACH);
    let mark = |cut: bool| if cut { "…" } else { "" };
    Some(format!("{}\t{}{}{}", row.label(), mark(from > 0), &text[from..to], mark(to < text.len())))
}
