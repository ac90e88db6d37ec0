//! Writes documents in Discord's Markdown.
//!
//! Discord finds the end of a style by scanning for its mark, and honours no backslash inside code, an
//! address or a link's label. So each style opens and closes within one span and one line.

use std::fmt::Write;

use threadgate_adapter::document::layout::{self, Prefix};
use threadgate_adapter::document::{Block, Content, Markup, Span, Style, Target};

/// In code points.
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_LANGUAGE: usize = 32;
/// Keeps apart two marks that would otherwise be read as one.
const ZERO_WIDTH_SPACE: char = '\u{200b}';
const QUOTE: &str = "> ";
/// What has a meaning anywhere in a line.
const MARKS: [char; 9] = ['\\', '*', '_', '~', '`', '|', '<', '[', ']'];

pub struct DiscordMarkup;

impl Markup for DiscordMarkup {
    fn fits(&self, blocks: &[Block]) -> bool {
        render(blocks).chars().count() <= LONGEST_MESSAGE
    }
}

/// The `content` of a message that shows these blocks.
pub fn render(blocks: &[Block]) -> String {
    let mut out = String::new();
    let mut text = String::new();
    for (index, block) in blocks.iter().enumerate() {
        if let Some(before) = index.checked_sub(1) {
            out.push_str(layout::separator(&blocks[before], block));
        }
        text.clear();
        match &block.content {
            Content::Paragraph(spans) => {
                spans.iter().for_each(|span| write_span(span, span.style, &mut text))
            }
            Content::Heading { level, spans } => write_heading(block, *level, spans, &mut text),
            Content::Rule => text.push_str(layout::RULE),
            Content::Code { language, text } => {
                write_code_block(block, language, text, &mut out);
                continue;
            }
            Content::Table(rows) => {
                write_code_block(block, "", &layout::table(rows), &mut out);
                continue;
            }
        }
        Prefix::of(block, QUOTE).write(&text, &mut out);
    }
    out
}

/// Discord has three levels, and only at the start of a line. The rest are bold.
fn write_heading(block: &Block, level: u8, spans: &[Span], out: &mut String) {
    let has_words = spans.first().is_some_and(|span| span.text.starts_with(|c: char| !c.is_whitespace()));
    let native = level <= 3 && block.list_depth == 0 && block.quote_depth <= 1 && has_words;
    if native {
        out.extend(std::iter::repeat_n('#', level.into()));
        out.push(' ');
    }
    for span in spans {
        write_span(span, Style { bold: span.style.bold || !native, ..span.style }, out);
    }
    // Discord drops the marks that end a heading, as in "C#".
    if native && out.trim_end().ends_with('#') {
        out.push(ZERO_WIDTH_SPACE);
    }
}

/// A list's indent is left out, since it would become part of the code.
fn write_code_block(block: &Block, language: &str, code: &str, out: &mut String) {
    if block.marker.is_some() {
        out.push_str(&Prefix::of(block, QUOTE).first);
        out.push('\n');
    }
    if code.trim().is_empty() {
        return;
    }
    let is_name = language.len() <= LONGEST_LANGUAGE
        && language.chars().all(|c| c.is_ascii_alphanumeric() || "_+-.#".contains(c));
    let mut fenced = format!("```{}\n", if is_name { language } else { "" });
    write_limiting_backticks(code, 2, &mut fenced);
    fenced.push_str("\n```");
    let quote = if block.quote_depth > 0 { QUOTE } else { "" };
    Prefix { first: quote.to_owned(), rest: quote.to_owned() }.write(&fenced, out);
}

fn write_span(span: &Span, style: Style, out: &mut String) {
    match &span.target {
        Some(Target::Mention(user)) if user.as_str().parse::<u64>().is_ok() => {
            let _ = write!(out, "<@{user}>");
        }
        Some(Target::Link(url)) if url.starts_with("http") && is_label(&span.text, style) => {
            write_styled(style, out, |out| write_link(&span.text, style, url, out));
        }
        Some(Target::Link(url)) if style.code => {
            write_lines(&span.text, style, out);
            write_lines(&format!(" ({url})"), Style::default(), out);
        }
        Some(Target::Link(_)) => write_lines(&span.spelled_out(), style, out),
        Some(Target::Mention(_)) | None => write_lines(&span.text, style, out),
    }
}

/// Whether Discord would show this as a link's label, just as it is.
fn is_label(text: &str, style: Style) -> bool {
    let within_word = |(at, _): (usize, &str)| {
        text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric)
    };
    !text.trim().is_empty()
        && !text.contains(|c| c == '\n' || c == '@' || c != '_' && MARKS.contains(&c))
        && (style.code || text.match_indices('_').all(within_word))
        && !text.contains("://")
        && !text.match_indices(':').any(|(at, _)| starts_emoji(&text[at..]))
}

fn write_link(label: &str, style: Style, url: &str, out: &mut String) {
    let tick = if style.code { "`" } else { "" };
    let _ = write!(out, "[{tick}{label}{tick}](<");
    for c in url.chars() {
        if c.is_ascii_whitespace() || "()<>*\\~".contains(c) {
            let _ = write!(out, "%{:02X}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out.push_str(">)");
}

fn write_lines(text: &str, style: Style, out: &mut String) {
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 {
            out.push('\n');
        }
        // A mark must touch the words that it styles.
        let words = line.trim();
        let (before, rest) = line.split_at(line.len() - line.trim_start().len());
        out.push_str(before);
        if !words.is_empty() {
            let would_end_style = (style.code || words.contains("://")) && words.contains(['*', '~', '\\']);
            let outer = if would_end_style { Style::default() } else { style };
            write_styled(outer, out, |out| {
                if style.code { write_code(words, out) } else { write_text(words, out) }
            });
        }
        out.push_str(&rest[words.len()..]);
    }
}

fn write_styled(style: Style, out: &mut String, write: impl FnOnce(&mut String)) {
    let marks = [(style.strike, "~~"), (style.bold, "**"), (style.italic, "*")];
    let marks = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark);
    if marks.clone().next().is_some() && out.ends_with(['*', '~']) {
        out.push(ZERO_WIDTH_SPACE);
    }
    out.extend(marks.clone());
    write(out);
    out.extend(marks.rev());
}

fn write_code(code: &str, out: &mut String) {
    if out.ends_with('`') {
        out.push(ZERO_WIDTH_SPACE);
    }
    let fence = if code.contains('`') { "``" } else { "`" };
    out.extend([fence, if code.starts_with('`') { " " } else { "" }]);
    write_limiting_backticks(code, 1, out);
    out.extend([if code.ends_with('`') { " " } else { "" }, fence]);
}

/// Breaks up each run of more than `longest` backticks, since nothing can escape them in code.
fn write_limiting_backticks(code: &str, longest: usize, out: &mut String) {
    let mut run = 0;
    for c in code.chars() {
        run = if c == '`' { run + 1 } else { 0 };
        if run > longest {
            out.push(ZERO_WIDTH_SPACE);
            run = 1;
        }
        out.push(c);
    }
}

/// Writes part of one line so that it shows as itself.
fn write_text(text: &str, out: &mut String) {
    let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let mut rest = text;
    if text.starts_with(['#', '-', '>']) {
        out.push('\\');
    } else if after_number.len() < text.len() && after_number.starts_with(". ") {
        out.extend([&text[..text.len() - after_number.len()], "\\"]);
        rest = after_number;
    }
    while let Some(c) = rest.chars().next() {
        let taken = if let Some(address) = leading_address(rest) {
            out.extend(["<", address, ">"]);
            address.len()
        } else {
            // An escaped colon keeps what is left of an address from taking in our backslashes.
            if MARKS.contains(&c) || c == ':' && (starts_emoji(rest) || rest.starts_with("://")) {
                out.push('\\');
            }
            out.push(c);
            if c == '@' && (rest.starts_with("@everyone") || rest.starts_with("@here")) {
                out.push(ZERO_WIDTH_SPACE);
            }
            c.len_utf8()
        };
        rest = &rest[taken..];
    }
}

/// A web address at the start of `text`, without the punctuation that follows it.
fn leading_address(text: &str) -> Option<&str> {
    let host = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"))?;
    if !host.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return None;
    }
    let end = text.find(|c: char| !c.is_ascii_graphic() || c == '<' || c == '>').unwrap_or(text.len());
    let mut address = &text[..end];
    let mut unmatched = address.matches(')').count().saturating_sub(address.matches('(').count());
    loop {
        address = address.trim_end_matches(['.', ',', ':', ';', '!', '?', '"', '\'', ']']);
        match address.strip_suffix(')').filter(|_| unmatched > 0) {
            Some(shorter) => (address, unmatched) = (shorter, unmatched - 1),
            None => return Some(address),
        }
    }
}

/// Whether `text` starts with a name such as `:smile:`, which Discord would draw as a picture.
fn starts_emoji(text: &str) -> bool {
    let name = &text[1..];
    let after = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_+-".contains(c));
    after.len() < name.len() && after.starts_with(':')
}
