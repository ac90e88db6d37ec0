//! The text of a Word document, as it reads with its tracked changes accepted.

use std::io::{BufReader, Read, Write};

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::office::Archive;
use super::{Unreadable, Verdict, damaged};
use crate::attachments::format::decode;

/// Word for the web calls the body `document2.xml`, so parts are known by how their names start.
pub const BODY: &str = "word/document";

const PARTS: [(&str, &str); 6] = [
    (BODY, ""),
    ("word/footnotes", "[Footnotes]\n"),
    ("word/endnotes", "[Endnotes]\n"),
    ("word/comments", "[Comments]\n"),
    ("word/header", "[Header]\n"),
    ("word/footer", "[Footer]\n"),
];

/// What is deleted, what is repeated for older readers, and tab stops, which share a name with tabs.
const UNSEEN: [&str; 5] = ["del", "moveFrom", "pPrChange", "Fallback", "tabs"];

pub fn write_text(archive: &mut Archive, names: &[String], out: &mut impl Write) -> Verdict {
    let mut any_text = false;
    for (start, title) in PARTS {
        for (index, _) in names.iter().enumerate().filter(|(_, name)| name.starts_with(start)) {
            let part = Part::read(archive.by_index(index).map_err(damaged)?)?;
            if part.any_text {
                any_text = true;
                write!(out, "{title}{}", part.text)?;
            }
        }
    }
    if any_text { Ok(()) } else { Err(Unreadable::Blank) }
}

#[derive(Default)]
struct Part {
    text: String,
    any_text: bool,
    in_text: bool,
    /// How many table cells are open. A row is kept on one line.
    cell_depth: usize,
    /// The columns that the open cell covers after its first.
    merged_columns: usize,
    /// What makes the paragraph a heading, list item or note, until its first words are written.
    lead: String,
}

impl Part {
    fn read(xml: impl Read) -> Result<Self, Unreadable> {
        let mut reader = Reader::from_reader(BufReader::new(decode(xml)));
        reader.config_mut().expand_empty_elements = true;
        let (mut part, mut buffer, mut skipped) = (Self::default(), Vec::new(), Vec::new());
        let mut depth = 0usize;
        loop {
            buffer.clear();
            match reader.read_event_into(&mut buffer).map_err(damaged)? {
                Event::Start(tag) if UNSEEN.contains(&tag.local_name().into_inner()) => {
                    reader.read_to_end_into(tag.name(), &mut skipped).map_err(damaged)?;
                }
                Event::Start(tag) => {
                    depth += 1;
                    part.open(&tag);
                }
                Event::End(tag) => {
                    depth -= 1;
                    part.close(tag.local_name().into_inner());
                }
                Event::Text(text) if part.in_text => part.push(&text),
                Event::CData(text) if part.in_text => part.push(&text),
                Event::GeneralRef(name) if part.in_text => {
                    part.push(&unescape(&format!("&{};", &*name)).map_err(damaged)?);
                }
                Event::Eof if depth == 0 => return Ok(part),
                Event::Eof => return Err(Unreadable::Damaged),
                _ => {}
            }
        }
    }

    fn open(&mut self, tag: &BytesStart) {
        let number = |name| attribute(tag, name).and_then(|value| value.parse::<u8>().ok()).map(usize::from);
        match tag.local_name().into_inner() {
            "t" => self.in_text = true,
            "tab" => self.push("\t"),
            "br" | "cr" => self.end_line(),
            "noBreakHyphen" => self.push("-"),
            "pStyle" => {
                let style = attribute(tag, "val").unwrap_or_default();
                if let Some(Ok(level @ 1..=9)) = style.strip_prefix("Heading").map(str::parse) {
                    self.lead = "#".repeat(level) + " ";
                } else if style.starts_with("ListBullet") || style.starts_with("ListNumber") {
                    self.lead = "- ".to_owned();
                }
            }
            "ilvl" if !self.lead.starts_with('#') => {
                self.lead = "  ".repeat(number("val").unwrap_or(0)) + "- "
            }
            "footnoteReference" | "endnoteReference" => self.push(&format!("[^{}]", id(tag))),
            "footnote" | "endnote" => self.lead = format!("[^{}]:", id(tag)),
            "comment" => self.lead = attribute(tag, "author").unwrap_or_default() + ": ",
            "tr" => self.text.push_str("| "),
            "tc" => self.cell_depth += 1,
            "gridSpan" => self.merged_columns = number("val").unwrap_or(1).saturating_sub(1),
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "t" => self.in_text = false,
            "p" => {
                self.lead.clear();
                self.end_line();
            }
            "tc" => {
                self.cell_depth -= 1;
                self.text.push_str(&"| ".repeat(1 + std::mem::take(&mut self.merged_columns)));
            }
            "tr" => {
                self.text.pop();
                self.end_line();
            }
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        self.any_text |= !text.trim().is_empty();
        self.text.extend(self.lead.drain(..));
        if self.cell_depth > 0 {
            self.text.push_str(&text.replace('|', "\\|"));
        } else {
            self.text.push_str(text);
        }
    }

    fn end_line(&mut self) {
        if self.cell_depth > 0 {
            self.text.push(' ');
        } else if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }
}

fn id(tag: &BytesStart) -> String {
    attribute(tag, "id").unwrap_or_default()
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found = tag.attributes().flatten().find(|found| found.key.local_name().into_inner() == name)?;
    Some(unescape(&found.value).ok()?.into_owned())
}
