//! Documents as they end up on the screen.

use std::cell::Cell;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;
use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Adapter, Document, View};
use threadgate_fakes::markdown::assert_renders_any_markdown;
use threadgate_fakes::{CallKind, Fault, Post, User};
use tokio::runtime::Runtime;

use crate::rig::{ANA, KEY, Rig, card};

/// Shows documents, each in a chat of its own so that none is rate limited.
struct Screen {
    rig: Rig,
    runtime: Runtime,
    chats: Cell<u32>,
}

impl Screen {
    fn new() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { rig: runtime.block_on(Rig::idle()), runtime, chats: Cell::new(0) }
    }

    fn show(&self, document: &Document) -> Result<Post, String> {
        let thread = self.rig.dm(User { number: self.chats.replace(self.chats.get() + 1), ..ANA });
        let posted = self.runtime.block_on(self.rig.adapter.post(&thread, &document.clone().into(), KEY));
        posted.map(|_| self.rig.last_post()).map_err(|error| error.to_string())
    }

    fn markdown(&self, source: &str) -> Post {
        self.show(&Document::from_markdown(source)).unwrap()
    }

    /// The kind of each entity of the last message, and the text under it.
    fn entities(&self) -> Vec<String> {
        let request = self.rig.last_request("sendMessage");
        let units: Vec<_> = request["text"].as_str().unwrap().encode_utf16().collect();
        let describe = |entity: &serde_json::Value| {
            let [offset, length] = ["offset", "length"].map(|field| entity[field].as_u64().unwrap() as usize);
            format!(
                "{} {}",
                entity["type"].as_str().unwrap(),
                String::from_utf16_lossy(&units[offset..][..length])
            )
        };
        request["entities"].as_array().unwrap().iter().map(describe).collect()
    }
}

#[test]
fn any_markdown_fits_is_accepted_and_loses_nothing() {
    let screen = Screen::new();
    assert_renders_any_markdown(screen.rig.adapter.markup(), |part| screen.show(part));
}

#[test]
fn no_mix_of_spans_pings_anyone_or_makes_a_command() {
    let screen = Screen::new();
    let pieces = ["@", "/", "ben", "stop", "_", "1", " ", "\n", "é", "😀", ".", ",", "<", "https://", "a.co"];
    let styles: [fn(String) -> Span; 4] = [Span::plain, Span::plain, Span::bold, Span::code];
    let span = (vec(select(pieces.to_vec()), 1..5), select(styles.to_vec()));
    let spans = vec(span.prop_map(|(pieces, style)| style(pieces.concat())), 1..12);
    let config =
        Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let check = |spans: Vec<Span>| {
        let document = Document { blocks: vec![Block::paragraph(spans)] };
        prop_assume!(!document.is_blank());
        let post = screen.show(&document).map_err(TestCaseError::fail)?;
        prop_assert_eq!(post.text, document.plain_text().trim().to_owned());
        prop_assert!(post.pinged.is_empty(), "{:?}", post.pinged);
        prop_assert!(post.links.iter().all(|(_, target)| target.starts_with("https://")), "{:?}", post.links);
        Ok(())
    };
    TestRunner::new(config).run(&spans, check).unwrap();
}

#[test]
fn formatting_becomes_entities_and_no_markup_shows() {
    let screen = Screen::new();
    // The table is monospace only once a rich message has been refused.
    screen.rig.inject(CallKind::Post, Fault::BadMarkup);
    let post = screen.markdown(
        "# 😀 Title\n\nIt is **bold**, *slanted*, ~~gone~~ and `code` <b>&\n\n> outer\n>\n> > inner\n\n\
         - one\n  1. [two](https://example.com/)\n\n```rust\nlet a;\n```\n\n| k | v |\n|-|-|\n| **漢** | 1 |",
    );
    let table = "k  | v\n---+--\n漢 | 1";
    assert_eq!(
        post.text,
        format!(
            "😀 Title\n\nIt is bold, slanted, gone and code <b>&\n\nouter\n\n│ inner\n\n• one\n   1. two\n\nlet a;\n\n{table}"
        )
    );
    assert_eq!(
        screen.entities(),
        [
            "bold 😀 Title",
            "bold bold",
            "italic slanted",
            "strikethrough gone",
            "code code",
            "blockquote outer\n\n│ inner",
            "text_link two",
            "pre let a;",
            &format!("pre {table}"),
        ]
    );
    let request = screen.rig.last_request("sendMessage");
    assert_eq!(request["entities"][7]["language"], "rust");
    assert_eq!(request["link_preview_options"], json!({ "is_disabled": true }));
}

#[test]
fn a_table_makes_a_rich_message_in_which_text_stays_text() {
    let screen = Screen::new();
    let post = screen.markdown(
        "## Codes\n\nAsk @ben, \\<b> & https://example.com/a.\n\n- one\n  - two\n\n| k | v |\n|-|-|\n| **漢** | `/stop` |",
    );
    assert_eq!(post.text, "Codes\nAsk @ben, <b> & https://example.com/a.\n• one\n   ◦ two\nk\tv\n漢\t/stop");
    let address = "https://example.com/a".to_owned();
    assert_eq!(
        (post.bold, post.links, post.pinged),
        (vec!["漢".into()], vec![(address.clone(), address)], vec![])
    );
}

#[tokio::test]
async fn an_edit_moves_between_rich_and_ordinary_and_keeps_its_buttons() {
    let rig = Rig::idle().await;
    let (id, _) = rig.post(&rig.dm(ANA), &card()).await;
    let table = View { body: Document::from_markdown("| k | v |\n|-|-|\n| a | 1 |"), ..card() };
    for (refused, shown) in [(false, "k\tv\na\t1"), (false, "k\tv\na\t1"), (true, "k | v\n--+--\na | 1")] {
        if refused {
            rig.inject(CallKind::Edit, Fault::BadMarkup);
        }
        rig.adapter.edit(&id, &table).await.unwrap();
        assert_eq!((rig.last_post().text.as_str(), rig.last_post().buttons.len()), (shown, 3));
    }
}

#[test]
fn only_names_and_commands_are_disarmed() {
    let screen = Screen::new();
    screen.markdown("Ask @ben or /confirm. Not a@b.co, and/or, /usr/bin; see https://npmjs.com/@scope/a.");
    assert_eq!(screen.entities(), ["code @ben", "code /confirm", "text_link https://npmjs.com/@scope/a"]);
}

#[test]
fn names_past_the_hundredth_entity_are_disarmed_too() {
    let screen = Screen::new();
    let parts = Document::text("@ben ".repeat(250)).split(screen.rig.adapter.markup());
    let posts: Vec<_> = parts.map(|part| screen.show(&part).unwrap()).collect();
    assert_eq!(posts.iter().map(|post| post.text.matches("@ben").count()).sum::<usize>(), 250);
    assert!(posts.iter().all(|post| post.pinged.is_empty()));
}

#[test]
fn a_link_that_telegram_would_refuse_is_spelled_out() {
    let post = Screen::new().markdown("[the app](http://localhost:3000/x) or [mail](mailto:a@example.com)");
    assert_eq!(post.text, "the app (http://localhost:3000/x) or mail (mailto:a@example.com)");
}

#[test]
fn the_fake_sees_what_bare_text_would_bring_to_life() {
    let post = threadgate_fakes::telegram::read(&json!({ "text": "@ben: /stop in /usr/bin" })).unwrap();
    assert_eq!((post.pinged, post.links), (vec!["@ben".into()], vec![("/stop".into(), "/stop".into())]));
}
