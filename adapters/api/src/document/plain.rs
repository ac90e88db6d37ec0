//! A document with its formatting taken away.

use super::layout::{self, Prefix};
use super::{Block, Content, Document, Span, Target};

const QUOTE: &str = "> ";

impl Document {
    /// All of it as text, laid out with list markers and aligned tables, and with link targets spelled out.
    pub fn plain_text(&self) -> String {
        let mut out = String::new();
        for (index, block) in self.blocks.iter().enumerate() {
            if let Some(before) = index.checked_sub(1) {
                out.push_str(layout::separator(&self.blocks[before], block));
            }
            Prefix::of(block, QUOTE).write(&spelled_out(&unformatted_spans(block)), &mut out);
        }
        out
    }

    /// What to send when a platform refuses the markup: paragraphs with no styles and no links, which
    /// still notify the same users. It can be longer than the original, so split it again.
    pub fn unformatted(&self) -> Self {
        let paragraph = |block: &Block| block.with(Content::Paragraph(unformatted_spans(block)));
        Self { blocks: self.blocks.iter().map(paragraph).collect() }
    }
}

impl Span {
    /// Its text, followed by its link's target unless the text already says it.
    pub fn spelled_out(&self) -> String {
        match &self.target {
            Some(Target::Link(url)) => super::link::spell_out(&self.text, url),
            Some(Target::Mention(_)) | None => self.text.clone(),
        }
    }

    fn unformatted(&self) -> Self {
        match &self.target {
            Some(Target::Mention(user)) => Self::mention(user.clone(), &self.text),
            Some(Target::Link(_)) | None => Self::plain(self.spelled_out()),
        }
    }
}

pub(super) fn spelled_out(spans: &[Span]) -> String {
    spans.iter().map(Span::spelled_out).collect()
}

fn unformatted_spans(block: &Block) -> Vec<Span> {
    match &block.content {
        Content::Paragraph(spans) | Content::Heading { spans, .. } => {
            spans.iter().map(Span::unformatted).collect()
        }
        Content::Table(rows) if block.spans().any(|span| matches!(span.target, Some(Target::Mention(_)))) => {
            super::cut::rows_as_lines(rows).iter().map(Span::unformatted).collect()
        }
        Content::Table(rows) => vec![Span::plain(layout::table(rows))],
        Content::Code { text, .. } => vec![Span::plain(text)],
        Content::Rule => vec![Span::plain(layout::RULE)],
    }
}
