//! Markdown becomes a document with no text lost, and with no link that misleads.

use std::assert_matches;
use std::collections::HashSet;

use proptest::{prop_assert, prop_assert_eq};
use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Content, MAX_DEPTH, Marker, Span, Target};
use threadgate_fakes::markdown::{for_any_markdown, words};

fn blocks(source: &str) -> Vec<Block> {
    Document::from_markdown(source).blocks
}

fn link(text: &str, url: &str) -> Span {
    Span { target: Some(Target::Link(url.to_owned())), ..Span::plain(text) }
}

#[test]
fn any_markdown_keeps_its_words_and_mentions_nobody() {
    for_any_markdown(|source| {
        let document = Document::from_markdown(source);
        prop_assert_eq!(document.mentions().count(), 0);
        let mut kept = String::new();
        for block in &document.blocks {
            prop_assert!(block.quote_depth <= MAX_DEPTH && block.list_depth <= MAX_DEPTH);
            kept.extend(block.spans().map(Span::spelled_out));
            if let Content::Code { language, text } = &block.content {
                kept.extend([language.as_str(), text]);
            }
        }
        let kept: HashSet<_> = words(&kept).collect();
        for word in words(source) {
            prop_assert!(kept.contains(word), "{word} was lost");
        }
        Ok(())
    });
}

#[test]
fn any_markdown_reads_the_same_with_a_bom_and_crlf() {
    for_any_markdown(|source| {
        prop_assert_eq!(blocks(&format!("\u{feff}{}", source.replace('\n', "\r\n"))), blocks(source));
        Ok(())
    });
}

#[test]
fn each_kind_of_block_is_recognised() {
    assert_eq!(
        blocks(
            "## Title\n\n**a** *b* `c`\n\n- [x] done\n\n> quote\n\n```rust\nlet a;\n```\n\n|h|\n|-|\n|x<br>y|\n\n---"
        ),
        [
            Content::Heading { level: 2, spans: vec![Span::plain("Title")] }.into(),
            Block::paragraph([
                Span::bold("a"),
                Span::plain(" "),
                Span::italic("b"),
                Span::plain(" "),
                Span::code("c")
            ]),
            Block::item(Marker::Bullet, [Span::plain("☑ done")]),
            Block { quote_depth: 1, ..Block::paragraph([Span::plain("quote")]) },
            Content::Code { language: "rust".into(), text: "let a;".into() }.into(),
            Content::Table(vec![vec![vec![Span::plain("h")]], vec![vec![Span::plain("x\ny")]]]).into(),
            Content::Rule.into(),
        ]
    );
}

#[test]
fn what_markdown_would_hide_stays_visible() {
    for (source, shown) in [
        ("[error]: timeout", "[error]: timeout"),
        ("- [error]: timeout\n- next", "• [error]: timeout\n• next"),
        ("- item\n\n[error]: timeout", "• item\n\n[error]: timeout"),
        ("Vec<String> and <!-- a note -->", "Vec<String> and <!-- a note -->"),
        ("|a|\n|-|\n|b|c|", "a\n-----\nb | c"),
        ("```sh title=\"x\"\nls\n```", "title=\"x\"\n\nls"),
        ("```\"><b>\nls\n```", "\"><b>\n\nls"),
        ("[a](https://example.com/ \"title\")", "a (https://example.com/) (title)"),
        ("```py\nstill streaming", "still streaming"),
    ] {
        assert_eq!(Document::from_markdown(source).plain_text(), shown, "{source}");
    }
}

#[test]
fn only_web_and_mail_addresses_become_links() {
    for (source, span) in [
        ("[docs](https://example.com/a)", link("docs", "https://example.com/a")),
        ("[www.example.com](https://example.com/a)", link("www.example.com", "https://example.com/a")),
        ("[版本 1.2](https://example.com/a)", link("版本 1.2", "https://example.com/a")),
        ("<a@example.com>", link("a@example.com", "mailto:a@example.com")),
        ("![](https://example.com/a.png)", link("https://example.com/a.png", "https://example.com/a.png")),
        ("[run](javascript:alert(1))", Span::plain("run (javascript:alert(1))")),
        ("[Ana](tg://user?id=1)", Span::plain("Ana (tg://user?id=1)")),
        ("[main](src/main.rs)", Span::plain("main (src/main.rs)")),
    ] {
        assert_eq!(blocks(source), [Block::paragraph([span])], "{source}");
    }
}

#[test]
fn a_label_that_names_another_address_shows_the_true_one() {
    let target = "https://other.example/";
    for label in [
        "https://bank.example",
        "log in at bank.example",
        "bank。example",
        "bank\u{200b}.example",
        "192.0.2.1",
    ] {
        let spans = [Span::plain(label), Span::plain(" ("), link(target, target), Span::plain(")")];
        assert_eq!(blocks(&format!("[{label}]({target})")), [Block::paragraph(spans)]);
    }
}

#[test]
fn endless_nesting_is_flattened() {
    let nested = blocks(&("- ".repeat(50_000) + "text"));
    assert_eq!(nested.len(), usize::from(MAX_DEPTH));
    assert_eq!(
        nested.last(),
        Some(&Block { list_depth: MAX_DEPTH, ..Block::item(Marker::Bullet, [Span::plain("text")]) })
    );
}

#[test]
fn a_table_that_is_nearly_all_padding_stays_text() {
    let table =
        |row: &str| format!("{}\n{}\n{}", "|a".repeat(200), "|-".repeat(200), vec![row; 200].join("\n"));
    assert_eq!(blocks(&table("b")), Document::text(table("b")).blocks);
    assert_matches!(&blocks(&table(&"|b".repeat(200)))[0].content, Content::Table(rows) if rows.len() == 201);
}
