//! Reads text a row at a time, in memory that does not grow with the file or its lines.
//!
//! A row is a line, or a piece of a long one. Paging counts rows, so that all of a huge line can be reached.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use super::{Unreadable, format, text_of};

const ROW_BYTES: usize = 4096;
/// A row, the next one, and the character before them.
const WINDOW_BYTES: usize = 2 * ROW_BYTES + 4;

pub struct Rows<R> {
    reader: BufReader<R>,
    /// Part of the current line, around `row`.
    window: Vec<u8>,
    row: Range<usize>,
    /// Whether `window` reaches the end of the line.
    line_ended: bool,
    after_return: bool,
    number: u64,
    line: u64,
}

pub struct Row<'a> {
    /// From 1.
    pub number: u64,
    line: u64,
    /// The row with its surroundings in the line, so that a search sees across the cut.
    pub window: &'a [u8],
    pub range: Range<usize>,
}

pub fn open(path: &Path) -> Result<Rows<impl Read + use<>>, Unreadable> {
    Ok(Rows {
        reader: BufReader::with_capacity(64 << 10, format::decode(File::open(text_of(path)?)?)),
        window: Vec::new(),
        row: 0..0,
        line_ended: true,
        after_return: false,
        number: 0,
        line: 0,
    })
}

impl<R: Read> Rows<R> {
    pub fn next(&mut self) -> io::Result<Option<Row<'_>>> {
        if self.line_ended && self.row.end == self.window.len() {
            if !self.start_line()? {
                return Ok(None);
            }
        } else {
            let character_before = self.boundary_up_to(self.row.end - 1);
            self.window.drain(..character_before);
            self.row.start = self.row.end - character_before;
        }
        self.fill_window()?;
        self.row.end = self.boundary_up_to(self.row.start + ROW_BYTES);
        self.number += 1;
        Ok(Some(Row { number: self.number, line: self.line, window: &self.window, range: self.row.clone() }))
    }

    pub fn count(&self) -> u64 {
        self.number
    }

    /// Returns whether there is another line.
    fn start_line(&mut self) -> io::Result<bool> {
        if std::mem::take(&mut self.after_return) && self.reader.fill_buf()?.first() == Some(&b'\n') {
            self.reader.consume(1);
        }
        if self.reader.fill_buf()?.is_empty() {
            return Ok(false);
        }
        self.window.clear();
        self.row = 0..0;
        self.line_ended = false;
        self.line += 1;
        Ok(true)
    }

    fn fill_window(&mut self) -> io::Result<()> {
        while !self.line_ended && self.window.len() < WINDOW_BYTES {
            let buffered = self.reader.fill_buf()?;
            let bytes = &buffered[..buffered.len().min(WINDOW_BYTES - self.window.len())];
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            self.window.extend_from_slice(&bytes[..end.unwrap_or(bytes.len())]);
            self.line_ended = end.is_some() || bytes.is_empty();
            self.after_return = end.is_some_and(|end| bytes[end] == b'\r');
            let used = end.map_or(bytes.len(), |end| end + 1);
            self.reader.consume(used);
        }
        Ok(())
    }

    fn boundary_up_to(&self, at: usize) -> usize {
        let continues_character = |byte: u8| byte & 0xC0 == 0x80;
        match self.window.get(..=at) {
            Some(before) => before.iter().rposition(|&byte| !continues_character(byte)).unwrap_or(0),
            None => self.window.len(),
        }
    }
}

impl Row<'_> {
    /// The row's number, and that of its line in the file where a long line has set them apart.
    pub fn label(&self) -> String {
        if self.number == self.line {
            self.number.to_string()
        } else {
            format!("{} (line {})", self.number, self.line)
        }
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\t{}", self.label(), String::from_utf8_lossy(&self.window[self.range.clone()]))
    }
}
