//! How a document reads as plain text.

use threadgate_adapter::document::{Block, Content, Span};
use threadgate_adapter::{Document, UserId};

fn plain(source: &str) -> String {
    Document::from_markdown(source).plain_text()
}

#[test]
fn lists_and_quotations_keep_their_shape() {
    assert_eq!(
        plain("7. seven\n   more\n   - inner\n8. eight\n\n> quoted\n> > twice\n\n---"),
        "7. seven\n   more\n   ◦ inner\n8. eight\n\n> quoted\n\n> > twice\n\n──────────"
    );
}

#[test]
fn tables_align_by_display_width() {
    assert_eq!(
        plain("| Name | N |\n|-|-|\n| 漢字漢 | 1 |\n| e\u{301} | 22 |"),
        "Name   | N\n-------+---\n漢字漢 | 1\ne\u{301}      | 22"
    );
}

#[test]
fn a_long_cell_does_not_pad_the_other_rows() {
    let long = "x".repeat(500);
    assert_eq!(
        plain(&format!("| a | b |\n|-|-|\n| {long} | 1 |\n| c | 2 |")),
        format!("a | b\n--+--\n{long} | 1\nc | 2")
    );
}

#[test]
fn an_unformatted_document_spells_out_links_and_keeps_mentions() {
    let mention = Span::mention(UserId::new("U1"), "Ana");
    let mut document = Document::from_markdown("# See [this](https://example.com/a)");
    document.blocks.push(Content::Table(vec![vec![vec![Span::bold("Who")], vec![mention.clone()]]]).into());
    assert_eq!(
        document.unformatted().blocks,
        [
            Block::paragraph([Span::plain("See "), Span::plain("this (https://example.com/a)")]),
            Block::paragraph([Span::plain("Who"), Span::plain(" | "), mention]),
        ]
    );
}
