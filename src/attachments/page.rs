//! Numbered pages of an attachment's text.

use std::fmt;
use std::path::Path;

use super::{Unreadable, on_thread, rows};

/// Kept free for the notes that follow the lines.
const NOTE_BYTES: usize = 200;

/// Displays as what the model should see: the lines, then how to go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// Each is a number, a tab and the text.
    pub lines: String,
    pub rest: Rest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// The number of the first line that did not fit.
    From(u64),
    /// The whole file was read, and had this many lines.
    EndAfter(u64),
}

/// The lines from `first_line`, counted from 1, that fit in `most_bytes`.
///
/// A line longer than 4 KiB counts as several. A page holds at least one, so paging always moves on.
pub async fn read_lines(path: &Path, first_line: u64, most_bytes: usize) -> Result<Page, Unreadable> {
    on_thread(path, move |path| {
        Page::collect(path, most_bytes, |row| (row.number >= first_line).then(|| row.to_string()))
    })
    .await
}

impl Page {
    /// Fills a page with the rows for which `show` gives a line.
    pub(super) fn collect(
        path: &Path,
        most_bytes: usize,
        show: impl Fn(&rows::Row) -> Option<String>,
    ) -> Result<Self, Unreadable> {
        let mut rows = rows::open(path)?;
        let mut lines = String::new();
        while let Some(row) = rows.next()? {
            let Some(line) = show(&row) else { continue };
            if !lines.is_empty() && lines.len() + line.len() + NOTE_BYTES >= most_bytes {
                return Ok(Self { lines, rest: Rest::From(row.number) });
            }
            lines.push_str(&line);
            lines.push('\n');
        }
        Ok(Self { lines, rest: Rest::EndAfter(rows.count()) })
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines)?;
        if self.lines.contains(char::REPLACEMENT_CHARACTER) {
            f.write_str(
                "[\u{FFFD} stands for bytes that are not UTF-8. Ask for a UTF-8 copy if they matter.]\n",
            )?;
        }
        match self.rest {
            Rest::From(next) => write!(f, "[There is more. Read on from line {next}.]"),
            Rest::EndAfter(0) => f.write_str("[The file is empty.]"),
            Rest::EndAfter(last) => write!(f, "[The file ends at line {last}.]"),
        }
    }
}
