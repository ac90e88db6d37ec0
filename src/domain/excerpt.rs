//! Shortens other people's text for a card.

use threadgate_adapter::document::{Block, Content};
use unicode_segmentation::UnicodeSegmentation;

/// The text on one line, so that it cannot pose as a line of ours, and cut between graphemes to about
/// `most` characters.
pub fn excerpt(text: &str, most: usize) -> String {
    let mut room = Room::new(most);
    room.take(text, most)
}

/// The characters that a card has left for text that is not ours.
#[derive(Debug)]
pub struct Room {
    left: usize,
    /// Something was left out.
    pub cut: bool,
}

impl Room {
    pub fn new(characters: usize) -> Self {
        Self { left: characters, cut: false }
    }

    pub fn left(&self) -> usize {
        self.left
    }

    /// An excerpt of at most `most` characters, and no more than are left.
    pub fn take(&mut self, text: &str, most: usize) -> String {
        let allowed = most.min(self.left);
        let spaced =
            text.split_whitespace().flat_map(|word| std::iter::once(" ").chain(word.graphemes(true)));
        let (mut line, mut used) = (String::new(), 0);
        for grapheme in spaced.skip(1) {
            let length = grapheme.chars().count();
            if used + length > allowed {
                self.cut = true;
                line.push('…');
                break;
            }
            used += length;
            line.push_str(grapheme);
        }
        self.left -= used;
        line
    }

    /// The start of a text whose spaces and lines matter.
    pub fn take_exactly(&mut self, text: &str) -> String {
        let end = text.floor_char_boundary(self.left);
        self.left -= end;
        self.cut |= end < text.len();
        format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
    }

    /// The end of a command's output, with its lines kept.
    pub fn take_tail<'a>(&mut self, output: &'a str, most: usize) -> &'a str {
        let output = output.trim_end();
        let allowed = most.min(self.left);
        let earliest = output.ceil_char_boundary(output.len().saturating_sub(allowed));
        let tail = match output[earliest..].split_once('\n') {
            Some((_, whole_lines)) if earliest > 0 => whole_lines,
            _ => &output[earliest..],
        };
        self.cut |= earliest > 0;
        self.left -= tail.len();
        tail
    }
}

/// The last resort for a card that is short and still too much for its platform, as with a hundred
/// `@names` on Telegram: halves its longest text until it fits.
pub fn squeeze(blocks: &mut [Block], fits: impl Fn(&[Block]) -> bool) {
    const SHORTEST: usize = 24;
    while !fits(blocks) {
        let spans = blocks.iter_mut().flat_map(|block| match &mut block.content {
            Content::Paragraph(spans) | Content::Heading { spans, .. } => &mut spans[..],
            Content::Code { .. } | Content::Table(_) | Content::Rule => &mut [],
        });
        let lengths = spans.map(|span| (span.text.graphemes(true).count(), span));
        let Some((length @ SHORTEST.., span)) = lengths.max_by_key(|(length, _)| *length) else { return };
        span.text = span.text.graphemes(true).take(length / 2).chain(["…"]).collect();
    }
}

/// "1 file", "2 files".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A size as people write it.
pub fn byte_size(bytes: u64) -> String {
    match bytes {
        1_000_000.. if bytes.is_multiple_of(1 << 20) => format!("{} MiB", bytes >> 20),
        1_000_000.. => format!("{} MB", (bytes / 100_000) as f64 / 10.0),
        1024.. => format!("{} KiB", bytes.div_ceil(1024)),
        _ => counted(bytes, "byte"),
    }
}

/// Spells out the characters that could make a command or a diff look like another.
pub fn undisguised(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}
