//! A diff, in pages that together hold all of its text.

use std::io;
use std::path::Path;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::agent::builtin::quoting;

const FILE_START: &str = "diff --git ";
const BINARY_START: &[u8] = b"GIT binary patch\n";

pub struct Page<'a> {
    /// The first line of the file's diff that it starts in the middle of.
    within: Option<&'a str>,
    text: &'a str,
}

/// Leaves out the encoded content of binary files. `None` if the rest is more than `most_bytes`.
pub async fn read(file: &Path, most_bytes: usize) -> io::Result<Option<String>> {
    let mut file = BufReader::with_capacity(256 << 10, tokio::fs::File::open(file).await?);
    let (mut text, mut line, mut in_binary) = (Vec::new(), Vec::new(), false);
    while (&mut file).take(most_bytes as u64 + 1).read_until(b'\n', &mut line).await? > 0 {
        in_binary &= !line.starts_with(FILE_START.as_bytes());
        if !in_binary {
            text.extend(&line);
        }
        if text.len() > most_bytes {
            return Ok(None);
        }
        in_binary |= line == BINARY_START;
        line.clear();
    }
    Ok(Some(String::from_utf8_lossy(&text).into_owned()))
}

/// Gives at least one page.
pub fn split(diff: &str, page_bytes: usize) -> Vec<Page<'_>> {
    let (mut pages, mut rest, mut file) = (Vec::new(), diff, None);
    loop {
        let (text, after) = rest.split_at(page_end(rest, page_bytes));
        pages.push(Page { within: file.filter(|_| !text.starts_with(FILE_START)), text });
        if after.is_empty() {
            return pages;
        }
        file = text.lines().rfind(|line| line.starts_with(FILE_START)).or(file);
        rest = after;
    }
}

/// Before a file if the page is then half full, else before a hunk, else before a line, else anywhere.
fn page_end(text: &str, page_bytes: usize) -> usize {
    if text.len() <= page_bytes {
        return text.len();
    }
    let room = &text[..text.ceil_char_boundary(page_bytes.max(1))];
    let before = |start: &&str| room.rfind(&format!("\n{start}")).filter(|end| *end >= room.len() / 2);
    [FILE_START, "@@ ", ""].iter().find_map(before).map_or(room.len(), |end| end + 1)
}

impl Page<'_> {
    pub fn quoted(&self, number: usize, count: usize) -> String {
        let heading = match count {
            1 => "The diff, as data:".to_owned(),
            _ => format!(
                "Page {number} of {count} of the diff, as data. The other pages have their own reviews, so \
                 look with git_diff before you report that something is missing:"
            ),
        };
        let resumed = self.within.map(|file| format!("{file}\n[Continued from the page before.]\n"));
        quoting::block(&heading, &(resumed.unwrap_or_default() + self.text))
    }
}
