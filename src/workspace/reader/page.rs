//! Cuts a long listing to the part that was asked for and that fits a tool result.

use std::fmt::{Display, Write};

const DEFAULT_LINES: usize = 2000;
/// Kept free for the closing note.
const NOTE_BYTES: usize = 128;

/// Which lines of a result to give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// The first line, counted from 1.
    pub offset: Option<usize>,
    /// The most lines.
    pub limit: Option<usize>,
}

impl Page {
    fn first(self) -> usize {
        self.offset.unwrap_or(1).max(1)
    }

    pub(super) fn last(self) -> usize {
        (self.first() - 1).saturating_add(self.limit.unwrap_or(DEFAULT_LINES).max(1))
    }

    /// Ends with a note on how to go on if there is more. `None` if there are no lines at all.
    pub(super) fn show(self, lines: impl Iterator<Item: Display>, most_bytes: usize) -> Option<String> {
        let room = most_bytes.saturating_sub(NOTE_BYTES);
        let (mut shown, mut total) = (String::new(), 0);
        for (number, line) in (1..).zip(lines) {
            total = number;
            if number < self.first() {
                continue;
            }
            let line = shorten(&line.to_string(), room / 2);
            if number > self.last() || (!shown.is_empty() && shown.len() + line.len() >= room) {
                let _ = writeln!(shown, "[There is more. Go on with offset {number}.]");
                break;
            }
            let _ = writeln!(shown, "{line}");
        }
        match total {
            0 => None,
            _ if shown.is_empty() => {
                Some(format!("[The offset is past the end: the last line is {total}.]\n"))
            }
            _ => Some(shown),
        }
    }
}

pub(super) fn shorten(line: &str, most_bytes: usize) -> String {
    match line.split_at(line.floor_char_boundary(most_bytes)) {
        (_, "") => line.to_owned(),
        (start, rest) => format!("{start} [and {} more bytes]", rest.len()),
    }
}
