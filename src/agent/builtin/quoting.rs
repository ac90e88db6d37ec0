//! How people's words are shown to the model. Only a speaker's own words stand unquoted.

use threadgate_adapter::Quote;

use super::tools::FILES_PREFIX;
use crate::domain::transcript::Utterance;

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// The request comes last, after what it refers to.
pub fn said(utterance: &Utterance) -> String {
    let quotes = utterance.quotes.iter().map(|quote| quoted("Quoted from", quote));
    let author = name(&utterance.author);
    let files =
        utterance.files.iter().map(|file| format!("{author} sent the file {}.", file_path(&file.name)));
    let words = format!("{author} says:\n{}", utterance.text);
    quotes.chain(files).chain([words]).collect::<Vec<_>>().join("\n\n")
}

pub fn overheard(quote: &Quote) -> String {
    quoted("Overheard from", quote)
}

pub fn note(text: &str) -> String {
    format!("Note from threadgate: {text}")
}

pub fn file_path(file: &str) -> String {
    name(&format!("{FILES_PREFIX}{file}"))
}

/// Every line is marked, so that no text can end its own quotation.
pub fn block(heading: &str, text: &str) -> String {
    let lines = text.lines().flat_map(|line| line.split(LINE_BREAKS));
    lines.fold(heading.to_owned(), |block, line| block + "\n> " + line)
}

fn quoted(how: &str, quote: &Quote) -> String {
    block(&format!("{how} {}, as context only:", name(&quote.author)), &quote.text)
}

fn name(name: &str) -> String {
    serde_json::Value::from(name.replace(LINE_BREAKS, " ")).to_string()
}
