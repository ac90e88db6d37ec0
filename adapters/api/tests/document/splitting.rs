//! Long documents become messages that fit, cut where a reader would cut them.

use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prop_assert_eq;
use threadgate_adapter::document::{Block, Content, Marker, Markup, Span, Target};
use threadgate_adapter::{Document, UserId};
use threadgate_fakes::Post;
use threadgate_fakes::markdown::{assert_renders_any_markdown, for_any_markdown, large_documents};
use unicode_segmentation::UnicodeSegmentation;

/// A platform that takes this many bytes of plain text.
struct Plain(usize);

impl Markup for Plain {
    fn fits(&self, blocks: &[Block]) -> bool {
        Document { blocks: blocks.to_vec() }.plain_text().len() <= self.0
    }
}

fn parts(source: &str, most: usize) -> Vec<Document> {
    Document::from_markdown(source).split(&Plain(most)).collect()
}

fn texts(source: &str, most: usize) -> Vec<String> {
    parts(source, most).iter().map(Document::plain_text).collect()
}

#[test]
fn any_markdown_fits_and_is_all_there() {
    for most in [120, 2000] {
        assert_renders_any_markdown(&Plain(most), |part| {
            Ok(Post { text: part.plain_text(), ..Post::default() })
        });
    }
}

#[test]
fn any_markdown_that_fits_is_left_whole() {
    for_any_markdown(|source| {
        let document = Document::from_markdown(source);
        let size = document.plain_text().len();
        if size < 100_000 && !document.is_blank() {
            prop_assert_eq!(parts(source, size), [document]);
        }
        Ok(())
    });
}

#[test]
fn a_blank_document_has_no_parts() {
    assert_eq!(parts(" \n\n```\n \n```\n", 100), []);
}

#[test]
fn cuts_fall_between_blocks_then_lines_then_words() {
    assert_eq!(texts("one two three\n\nfour five six", 20), ["one two three", "four five six"]);
    assert_eq!(texts("one two three\nfour five six", 20), ["one two three\n", "four five six"]);
    assert_eq!(texts("alphabet dictionary thesaurus", 24), ["alphabet dictionary ", "thesaurus"]);
}

#[test]
fn no_grapheme_is_cut_at_any_limit() {
    for grapheme in ["👩‍👩‍👧‍👦", "🇩🇪", "👍🏽", "e\u{301}\u{323}", "क्षि", "漢", "שָׁ"]
    {
        let source = grapheme.repeat(60);
        for most in grapheme.len()..120 {
            let texts = texts(&source, most);
            assert_eq!(texts.concat(), source);
            assert!(
                texts.iter().flat_map(|text| text.graphemes(true)).all(|found| found == grapheme),
                "{texts:?}"
            );
        }
    }
}

#[test]
fn code_keeps_its_language_and_its_lines() {
    let code = (0..300).map(|number| format!("    let a{number} = 1;")).collect::<Vec<_>>().join("\n");
    let parts = parts(&format!("Here:\n```rust\n{code}\n```"), 500);
    assert_eq!(parts[0].blocks.len(), 2, "the introduction shares a message with the code");
    let pieces = parts.iter().flat_map(|part| &part.blocks).skip(1).map(|block| match &block.content {
        Content::Code { language, text } if language == "rust" => text.as_str(),
        other => panic!("not Rust: {other:?}"),
    });
    assert_eq!(pieces.collect::<Vec<_>>().join("\n"), code);
}

#[test]
fn a_table_repeats_its_header() {
    let texts = texts(&format!("|name|n|\n|-|-|\n{}", "|rows|1|\n".repeat(100)), 200);
    let rows = texts.iter().map(|text| text.strip_prefix("name | n\n-----+--").expect("the header"));
    assert_eq!(rows.collect::<String>(), "\nrows | 1".repeat(100));
}

#[test]
fn a_long_item_has_one_marker() {
    let markers: Vec<_> =
        parts(&format!("3. {}", "word ".repeat(50)), 100).iter().map(|part| part.blocks[0].marker).collect();
    assert_eq!(markers, [Some(Marker::Number(3)), None, None]);
}

#[test]
fn links_and_mentions_are_never_cut() {
    let link = Span { target: Some(Target::Link("https://example.com/".into())), ..Span::plain("a b c d") };
    let mention = Span::mention(UserId::new("U1"), "Ana de la Cruz");
    let spans: Vec<_> = [link, Span::plain(" and "), mention].into_iter().cycle().take(90).collect();
    let targeted = |span: &&Span| span.target.is_some();
    for most in 32..150 {
        let document = Document { blocks: vec![Block::paragraph(spans.clone())] };
        let blocks: Vec<_> = document.split(&Plain(most)).flat_map(|part| part.blocks).collect();
        assert!(
            blocks.iter().flat_map(Block::spans).filter(targeted).eq(spans.iter().filter(targeted)),
            "{most}"
        );
    }
}

#[test]
fn a_link_that_fits_no_message_is_spelled_out() {
    let url = format!("https://example.com/{}", "a".repeat(300));
    assert_eq!(texts(&format!("[docs]({url})"), 100).concat(), format!("docs ({url})"));
}

/// Counts work instead of timing it.
#[test]
fn the_platform_measures_each_byte_only_a_few_times() {
    struct Counting(AtomicUsize);

    impl Markup for Counting {
        fn fits(&self, blocks: &[Block]) -> bool {
            let size = Document { blocks: blocks.to_vec() }.plain_text().len();
            self.0.fetch_add(size, Ordering::Relaxed);
            size <= 2000
        }
    }

    for (name, source) in large_documents(300_000) {
        let markup = Counting(AtomicUsize::new(0));
        let parts = Document::from_markdown(&source).split(&markup).count();
        let measured = markup.0.into_inner();
        assert!(measured <= 5 * source.len(), "{name}: {measured} bytes were measured");
        assert!((1..=source.len() / 1000).contains(&parts), "{name}: {parts} parts");
    }
}
