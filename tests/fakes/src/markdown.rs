//! Hostile Markdown for property tests, and the check that every platform's renderer must pass.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use threadgate_adapter::Document;
use threadgate_adapter::document::{Content, Markup};

use crate::Post;

/// Stands for a word that is numbered once the document is whole, so that a lost one is missed.
const WORD: &str = "\u{1}";

#[rustfmt::skip]
const HAZARDS: &[&str] = &[
    "漢字かな交じり文", "한국어", "👩‍👩‍👧‍👦", "🇩🇪🇯🇵", "👍🏽", "e\u{301}\u{323}", "שלום עולם", "مرحبا", "\u{202e}txet", "क्षि", "𝒳",
    "@everyone", "@here", "<!channel>", "<!here|here>", "<@U1>", "<@123456789012345678>", "<@&987>", "<#C1>",
    "&lt;!channel&gt;", "&amp;amp;", "<b>", "</code>", "<https://example.com|label>", "<", ">", "&", "\"",
    "*", "**", "_", "__", "~", "~~", "`", "``", "```", "||", "|", "\\", "\\*", "\\`", "[", "]", "](", "(", ")",
    "#", "-#", "-", "1.", ">>>", "snake_case_name", "https://example.com/a_b_c", ":smile:", "\t",
];

const TARGETS: &[&str] = &[
    "https://example.com/",
    "https://example.com/a_(b)?c=1&d=\"2\"|3",
    "mailto:someone@example.com",
    "javascript:alert(1)",
    "tg://user?id=1",
    "src/main.rs",
];

/// Asserts, for any Markdown, that every part fits, is accepted by the platform and notifies nobody, and
/// that the parts together show all the text in order.
///
/// `show` renders a part and reads it back as the platform would, or says why the platform refuses it.
pub fn assert_renders_any_markdown(markup: &dyn Markup, show: impl Fn(&Document) -> Result<Post, String>) {
    for_any_markdown(|source| {
        let document = Document::from_markdown(source);
        check_parts(document.unformatted(), markup, &show)?;
        check_parts(document, markup, &show)
    });
}

/// Runs `check` on the same documents every time, and fails the test with the smallest that breaks it.
pub fn for_any_markdown(check: impl Fn(&str) -> TestCaseResult) {
    let config = Config {
        cases: 96,
        max_shrink_iters: 600,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    };
    if let Err(failure) = TestRunner::new(config).run(&markdown(), |source| check(&source)) {
        panic!("{failure:.3000}", failure = failure.to_string());
    }
}

fn check_parts(
    document: Document,
    markup: &dyn Markup,
    show: impl Fn(&Document) -> Result<Post, String>,
) -> TestCaseResult {
    let mut expected = String::new();
    for block in &document.blocks {
        expected.extend(block.spans().map(|span| span.text.as_str()));
        if let Content::Code { text, .. } = &block.content {
            expected.push_str(text);
        }
    }
    let mut shown = String::new();
    for part in document.split(markup) {
        prop_assert!(markup.fits(&part.blocks), "a part does not fit: {part:?}");
        let post = show(&part).map_err(|why| TestCaseError::fail(format!("a part was refused: {why}")))?;
        prop_assert!(!post.text.trim().is_empty(), "a part shows nothing: {part:?}");
        prop_assert!(post.pinged.is_empty(), "a part pinged {:?}", post.pinged);
        shown.push_str(&post.text);
    }
    check_holds(&shown, &expected)
}

/// Checks that `shown` has all of `expected` in order, white space aside. It may have more, such as list
/// markers, repeated headers and the invisible characters that disarm markup.
pub fn check_holds(shown: &str, expected: &str) -> TestCaseResult {
    let mut rest = shown.chars();
    for (at, wanted) in expected.char_indices().filter(|(_, wanted)| !wanted.is_whitespace()) {
        let context = &expected[expected.floor_char_boundary(at.saturating_sub(30))..];
        prop_assert!(rest.any(|found| found == wanted), "{wanted:?} was lost, at or before {context:.60}");
    }
    Ok(())
}

/// Named documents of about `bytes` each: an ordinary answer, then shapes that strain a parser or splitter.
pub fn large_documents(bytes: usize) -> impl Iterator<Item = (&'static str, String)> {
    const ANSWER: &str = "## Findings\n\nThe handler in `src/auth/login.rs` hashes the password **before** it checks \
        its length, so an empty one reaches the [hasher](https://example.com/hasher) and fails there.\n\n\
        1. Validate first\n   - and add a *failing* test\n2. Run the checks\n\n> Clients may rely on the 500.\n\n\
        ```rust\nif password.is_empty() {\n    return Err(Status::BadRequest);\n}\n```\n\n\
        | Input | Before | After |\n|---|---|---|\n| empty | 500 | 400 |\n| wrong | 401 | 401 |\n\n";
    // A name, then what comes before, is repeated, and comes after.
    const SHAPES: &[(&str, &str, &str, &str)] = &[
        ("ordinary answer", "", ANSWER, ""),
        ("one line", "", "some words ", ""),
        ("one word", "", "x", ""),
        ("CJK", "", "漢字かな交じり文", ""),
        ("emoji", "", "👩‍👩‍👧‍👦", ""),
        ("flags", "", "🇩🇪", ""),
        ("one grapheme", "e", "\u{301}", ""),
        ("text to escape", "", "a<b & c>d @here ", ""),
        ("styles", "", "**bold** and `code` ", ""),
        ("links", "", "[the docs](https://example.com/docs) ", ""),
        ("one link label", "[", "some words ", "](https://example.com/)"),
        ("short paragraphs", "", "some words\n\n", ""),
        ("list items", "", "- some words\n", ""),
        ("code lines", "```rust\n", "let a = b < c;\n", "```"),
        ("fence header", "```", "header", "\ncode\n```"),
        ("table rows", "| a | b |\n|-|-|\n", "| some | words |\n", ""),
        ("one cell", "| a | b |\n|-|-|\n| c | ", "some words ", "|"),
        ("nested quotes", "", "> ", "text"),
        ("nested lists", "", "- ", "text"),
        ("nested images", "", "![a", "](https://example.com/)"),
        ("unclosed marks", "", "*some _words [and ", ""),
    ];
    SHAPES.iter().map(move |&(name, before, unit, after)| {
        (name, [before, &unit.repeat(bytes / unit.len()), after].concat())
    })
}

/// Documents whose ordinary words are `w0x`, `w1x` and so on.
pub fn markdown() -> impl Strategy<Value = String> {
    vec((block(), select(&["\n\n", "\n\n", "\n"][..])), 1..8).prop_map(|blocks| {
        let source: String = blocks.into_iter().map(|(block, gap)| block + gap).collect();
        source.split(WORD).enumerate().map(|(number, text)| format!("{text}w{number}x")).collect()
    })
}

/// The numbered words of [`markdown`] that are in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('w').filter_map(|(start, _)| {
        let digits = text[start + 1..].bytes().take_while(u8::is_ascii_digit).count();
        text.get(start..start + digits + 2).filter(|word| digits > 0 && word.ends_with('x'))
    })
}

fn block() -> impl Strategy<Value = String> {
    let nesting =
        (select(&["> ", "- ", "1. ", "> - ", "- [x] "][..]), prop_oneof![4 => 1..4usize, 1 => 4..300usize]);
    let header =
        prop_oneof![select(&["", "rust", "c++", "sh title=\"a b\""][..]).prop_map(String::from), text()];
    let row = || vec(line(), 1..4).prop_map(|cells| format!("| {} |\n", cells.join(" | ")));
    prop_oneof![
        4 => vec(line(), 1..4).prop_map(|lines| lines.join("\n")),
        1 => (1..7usize, line()).prop_map(|(level, text)| format!("{} {text}", "#".repeat(level))),
        2 => (nesting, line()).prop_map(|((mark, depth), text)| mark.repeat(depth) + &text),
        1 => (1..150usize).prop_map(|items| format!("- {WORD}\n  1. **{WORD}** {WORD}\n").repeat(items)),
        2 => (header, vec(line(), 0..4), 1..3usize).prop_map(|(header, lines, times)| {
            format!("~~~~{header}\n{}\n```\n{WORD}\n~~~~", lines.join("\n").repeat(times))
        }),
        1 => (1..900usize).prop_map(|lines| format!("```rust\n{}```", format!("    let {WORD} = a < b;\n").repeat(lines))),
        2 => (1..25usize, vec(row(), 0..3), 0..120usize).prop_map(|(columns, rows, more)| {
            let filler = format!("| {WORD} | 漢{WORD} |\n").repeat(more);
            format!("{}|\n{}|\n{}{filler}", format!("| {WORD} ").repeat(columns), "|-".repeat(columns), rows.concat())
        }),
        1 => select(&["---", "<div>\n\u{1}\n</div>", "[\u{1}]: \u{1}", "-", "```\n```"][..]).prop_map(String::from),
    ]
}

fn line() -> impl Strategy<Value = String> {
    let target = prop_oneof![
        6 => select(TARGETS).prop_map(String::from),
        1 => (1..3000usize).prop_map(|length| format!("https://example.com/{}", "a&".repeat(length))),
    ];
    let inline = prop_oneof![
        6 => text(),
        3 => (select(&["**", "*", "_", "~~", "`", "``", "***"][..]), text())
            .prop_map(|(mark, text)| format!("{mark}{text}{mark}")),
        2 => (select(&["", "", "!"][..]), text(), target)
            .prop_map(|(image, label, target)| format!("{image}[{label}]({target})")),
    ];
    vec((inline, select(&[" ", " ", ""][..])), 1..5)
        .prop_map(|pieces| pieces.into_iter().map(|(piece, gap)| piece + gap).collect())
}

fn text() -> impl Strategy<Value = String> {
    let long = select(
        &["\u{1} ", "\u{1}", "漢", "👩‍👩‍👧‍👦", "🇩🇪", "\u{301}", "<&>", "\\*", "**\u{1}** ", "שלום ", " "][..],
    );
    prop_oneof![
        20 => Just(WORD.to_owned()),
        20 => select(HAZARDS).prop_map(String::from),
        10 => vec(select(HAZARDS), 1..4).prop_map(|hazards| format!("{WORD} {}{WORD}", hazards.concat())),
        1 => (long, 1..4000usize).prop_map(|(unit, times)| unit.repeat(times)),
    ]
}
