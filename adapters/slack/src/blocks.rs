//! Reads the words in other people's Block Kit, as mrkdwn. Alerts keep their details there, and Slack puts a
//! pasted table there, with none of it in the message's `text`.

use serde_json::Value;

use crate::mrkdwn;

/// A line for each block or row that shows any words.
pub fn lines<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let mut lines = Vec::new();
    for block in blocks {
        match block["type"].as_str() {
            Some("actions" | "input") => {}
            Some("table") => lines.extend(members(&block["rows"]).map(|row| joined(members(row), " | "))),
            _ => lines.push(words(block)),
        }
    }
    lines.retain(|line| !line.trim().is_empty());
    lines
}

/// The parser's own limit on nesting bounds this recursion.
fn words(node: &Value) -> String {
    let escaped = |text| mrkdwn::escape(text, usize::MAX);
    match (node["type"].as_str(), node["text"].as_str(), node["url"].as_str()) {
        (Some("mrkdwn"), Some(text), _) => text.to_owned(),
        (Some("link"), label, Some(url)) => {
            format!("<{}|{}>", escaped(url), escaped(label.unwrap_or_default()))
        }
        (_, Some(text), _) => escaped(text),
        (Some("user"), ..) => format!("<@{}>", node["user_id"].as_str().unwrap_or_default()),
        (Some("rich_text_section" | "rich_text_quote" | "rich_text_preformatted"), ..) => {
            joined(members(&node["elements"]), "")
        }
        _ => {
            let parts = members(&node["fields"]).chain(members(&node["elements"]));
            joined(node.get("text").into_iter().chain(parts), "\n")
        }
    }
}

fn joined<'a>(nodes: impl Iterator<Item = &'a Value>, between: &str) -> String {
    nodes.map(words).collect::<Vec<_>>().join(between)
}

fn members(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
