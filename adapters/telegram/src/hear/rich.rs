//! Flattens a rich message, which is a tree of blocks, into the text and entities of an ordinary one.

use serde::Deserialize;
use serde_json::Value;
use teloxide::types::{MessageEntity, MessageEntityKind as Kind, User};

use crate::render::{Formatted, utf16_len};

/// The fields that hold words, in reading order, and what goes between the members of each.
const CONTENT: &[(&str, &str)] = &[
    ("label", ""),
    ("summary", ""),
    ("text", ""),
    ("alternative_text", ""),
    ("expression", ""),
    ("blocks", "\n"),
    ("items", "\n"),
    ("cells", "\n"),
    ("caption", ""),
    ("credit", ""),
];

pub fn flatten(message: &Value) -> Formatted {
    let mut flat = Flat::default();
    flat.node(message, "");
    flat.out
}

#[derive(Default)]
struct Flat {
    out: Formatted,
    units: usize,
}

impl Flat {
    /// The parser's own limit on nesting bounds this recursion.
    fn node(&mut self, node: &Value, between: &str) {
        match node {
            Value::String(text) => self.push(text),
            Value::Array(members) => {
                for (index, member) in members.iter().enumerate() {
                    self.push(if index > 0 { between } else { "" });
                    // Only a table has lines that are lists themselves.
                    self.node(member, if between == "\n" { " | " } else { "" });
                }
            }
            Value::Object(fields) => {
                let start = self.units;
                for (content, between) in
                    CONTENT.iter().filter_map(|(name, gap)| Some((fields.get(*name)?, gap)))
                {
                    self.push(if self.units > start { " " } else { "" });
                    self.node(content, between);
                }
                let length = self.units - start;
                self.out.entities.extend(kind(node).map(|kind| MessageEntity::new(kind, start, length)));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn push(&mut self, text: &str) {
        self.out.text.push_str(text);
        self.units += utf16_len(text);
    }
}

fn kind(node: &Value) -> Option<Kind> {
    Some(match node["type"].as_str()? {
        "code" => Kind::Code,
        "pre" => Kind::Pre { language: node["language"].as_str().map(str::to_owned) },
        "blockquote" | "pullquote" => Kind::Blockquote,
        "url" => Kind::TextLink { url: node["url"].as_str()?.parse().ok()? },
        "mention" => Kind::Mention,
        "text_mention" => Kind::TextMention { user: User::deserialize(&node["user"]).ok()? },
        "bot_command" => Kind::BotCommand,
        _ => return None,
    })
}
