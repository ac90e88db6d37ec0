//! The text of a PDF, page by page.

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use pdf_extract::{Document, PlainTextOutput};

use super::{Unreadable, Verdict, damaged};

pub fn write_text(path: &Path, out: &mut impl Write) -> Verdict {
    // Loading decrypts a file that opens without a password, such as one that only forbids editing.
    let document = Document::load(path).map_err(damaged)?;
    if document.is_encrypted() {
        return Err(Unreadable::Encrypted);
    }
    let pages = document.get_pages();
    let (mut any_text, mut any_failure) = (false, pages.is_empty());
    for &number in pages.keys() {
        writeln!(out, "[Page {number} of {}]", pages.len())?;
        match page_text(&document, number).as_deref().map(str::trim) {
            Some("") => writeln!(out, "[This page has no text. It may be a scan or a picture.]")?,
            Some(text) => {
                any_text = true;
                writeln!(out, "{text}")?;
            }
            None => {
                any_failure = true;
                writeln!(out, "[This page could not be decoded.]")?;
            }
        }
    }
    match (any_text, any_failure) {
        (true, _) => Ok(()),
        (false, true) => Err(Unreadable::Damaged),
        (false, false) => Err(Unreadable::Scanned),
    }
}

/// The decoder panics on fonts that it does not know, which should cost one page and not the document.
fn page_text(document: &Document, number: u32) -> Option<String> {
    let mut text = String::new();
    let decode = || pdf_extract::output_doc_page(document, &mut PlainTextOutput::new(&mut text), number);
    catch_unwind(AssertUnwindSafe(decode)).ok()?.ok()?;
    Some(text)
}
