use serde_json::{Value, json};
use threadgate_adapter::View;
use threadgate_fakes::markdown::assert_renders_any_markdown;
use threadgate_fakes::slack::read_message;
use threadgate_slack::render::{self, BlockKit};

use crate::rig::{card, markdown};

fn wire(view: &View) -> Value {
    serde_json::to_value(render::message(view)).unwrap()
}

#[test]
fn any_markdown_fits_parses_and_keeps_its_text_beside_buttons() {
    assert_renders_any_markdown(&BlockKit, |part| {
        read_message(&wire(&View { body: part.clone(), ..card("") }))
    });
}

#[test]
fn formatting_leaves_no_raw_markup_on_screen() {
    let source = "# Title\n\nSome **bold** and [a link](https://example.com/).\n\n\
        3. three\n   - inner\n\n     more\n4. four\n\n> quoted\n\n| A | B |\n|-|-|\n| **1** | |";
    let post = read_message(&wire(&markdown(source))).unwrap();
    assert_eq!(
        post.text,
        "Title\n\nSome bold and a link.\n3. three\n   • inner\nmore\n4. four\nquoted\nA\tB\n1"
    );
    assert_eq!(post.bold, ["Title", "bold", "1"]);
    assert_eq!(post.links, [("a link".to_owned(), "https://example.com/".to_owned())]);
}

#[test]
fn code_keeps_its_language_and_a_second_table_is_monospace() {
    let table = "| A | Bb |\n|-|-|\n| 1 | 2 |\n\n";
    let message = wire(&markdown(&format!("{table}```Rust\na < b\n```\n\n{table}")));
    let text = |text: &str| json!([{ "type": "text", "text": text }]);
    assert_eq!(message["blocks"][0]["type"], "table");
    assert_eq!(
        message["blocks"][1]["elements"],
        json!([
            { "type": "rich_text_preformatted", "language": "rust", "elements": text("a < b") },
            { "type": "rich_text_preformatted", "elements": text("A | Bb\n--+---\n1 | 2") },
        ])
    );
}
