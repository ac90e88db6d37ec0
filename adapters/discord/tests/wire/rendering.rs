//! Markdown in, and what Discord shows.

use threadgate_discord::render;
use threadgate_fakes::discord::read;
use threadgate_fakes::markdown::{assert_renders_any_markdown, for_any_markdown};

use super::*;

fn content(markdown: &str) -> String {
    render(&Document::from_markdown(markdown).blocks)
}

#[tokio::test]
async fn any_markdown_fits_notifies_nobody_and_loses_no_text() {
    let rig = Rig::new().await;
    assert_renders_any_markdown(rig.adapter.markup(), |part| read(&render(&part.blocks)));
}

#[test]
fn any_text_shows_as_itself_and_links_only_to_what_it_spells_out() {
    let visible = |text: &str| text.replace(|c: char| c.is_whitespace() || c == '\u{200b}', "");
    for_any_markdown(|source| {
        let source: String = source.chars().take(900).collect();
        let shown = read(&render(&Document::text(&source).blocks)).unwrap();
        assert_eq!(visible(&shown.text), visible(&source));
        assert!(shown.bold.is_empty() && shown.pinged.is_empty(), "{shown:?}");
        assert!(shown.links.iter().all(|(label, url)| label == url), "{shown:?}");
        Ok(())
    });
}

#[tokio::test]
async fn an_answer_with_a_table_and_bold_text_shows_no_raw_markup() {
    let rig = Rig::new().await;
    let answer = "It is **slow**: see [the docs](https://example.com/a).\n\n\
        | Input | Code |\n|---|---|\n| empty | 400 |";
    let (_, post) = rig.post(&rig.dm(ANA), &Document::from_markdown(answer).into()).await;

    assert_eq!(post.text, "It is slow: see the docs.\n\nInput | Code\n------+-----\nempty | 400");
    assert_eq!(post.bold, ["slow"]);
    assert_eq!(post.links, [("the docs".into(), "https://example.com/a".into())]);
}

#[test]
fn each_kind_of_markdown_has_its_discord_form() {
    for (markdown, expected) in [
        ("## Using C\\#", "## Using C#\u{200b}"),
        ("#### Deep", "**Deep**"),
        ("***both*** ~~gone~~ **`code`**", "***both*** ~~gone~~ **`code`**"),
        ("**a**_b_", "**a**\u{200b}*b*"),
        ("**`a*b`**", "`a*b`"),
        ("`` a`b ``", "``a`b``"),
        ("- one\n  1. two", "• one\n   1. two"),
        ("> quoted\n\nafter", "> quoted\n\nafter"),
        ("> ```rust\n> a\n> ```", "> ```rust\n> a\n> ```"),
        ("~~~\n```\n~~~", "```\n``\u{200b}`\n```"),
        ("snake_case costs 2\\*3", "snake\\_case costs 2\\*3"),
        ("(see https://example.com/a_b_(c)).", "(see <https://example.com/a_b_(c)>)."),
        ("[my_crate](https://example.com/a_(b))", "[my_crate](<https://example.com/a_%28b%29>)"),
        ("[a\\*b](https://example.com/)", "a\\*b (<https://example.com/>)"),
    ] {
        assert_eq!(content(markdown), expected, "for {markdown:?}");
    }
}

#[tokio::test]
async fn a_long_code_block_is_split_into_messages_that_each_have_a_fence() {
    let rig = Rig::new().await;
    let code = "let 漢字 = a < b;\n".repeat(250);
    let parts: Vec<_> =
        Document::from_markdown(&format!("```rust\n{code}```")).split(rig.adapter.markup()).collect();
    assert_eq!(parts.len(), 3);
    for part in parts {
        assert!(render(&part.blocks).starts_with("```rust\nlet"));
        rig.post(&rig.dm(ANA), &part.into()).await;
    }
    assert_eq!(rig.posts().into_iter().map(|post| post.text + "\n").collect::<String>(), code);
}
