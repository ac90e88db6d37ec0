//! Reads text and entities as Telegram does: what it refuses, what it shows, and what it brings to life.

use std::ops::Range;

use serde_json::Value;
use url::Url;

use crate::Post;

pub const LONGEST_TEXT: usize = 4096;
const LONGEST_CAPTION: usize = 1024;
const MOST_ENTITIES: usize = 100;
const MOST_LINK_BYTES: usize = 9500;

/// What a request's `text`, `caption` or `rich_message` shows, or Telegram's reason for refusing it.
///
/// A `/command` that can be tapped is listed among the links, as its own target.
pub fn read(request: &Value) -> Result<Post, String> {
    if let Some(message) = request.get("rich_message") {
        return super::rich::read(message);
    }
    if request.get("parse_mode").is_some() {
        return Err("can't parse entities: this fake reads no markup".to_owned());
    }
    let (text, entities, longest, too_long) = match request["caption"].as_str() {
        Some(caption) => (caption, "caption_entities", LONGEST_CAPTION, "message caption is too long"),
        None => {
            (request["text"].as_str().unwrap_or_default(), "entities", LONGEST_TEXT, "message is too long")
        }
    };
    // The byte at which each UTF-16 unit starts, unless it is the second half of a character.
    let starts = text.char_indices().flat_map(|(at, c)| [Some(at), None].into_iter().take(c.len_utf16()));
    let bytes: Vec<_> = starts.chain([Some(text.len())]).collect();
    if bytes.len() - 1 > longest {
        return Err(too_long.to_owned());
    }

    let mut post = Post { text: text.trim().to_owned(), ..Post::default() };
    let mut opaque: Vec<Range<usize>> = Vec::new();
    for entity in request[entities].as_array().into_iter().flatten().take(MOST_ENTITIES) {
        let range =
            byte_range(entity, &bytes).ok_or_else(|| format!("entity {entity} does not fit the text"))?;
        let covered = text[range.clone()].to_owned();
        match entity["type"].as_str().unwrap_or_default() {
            "bold" => {
                post.bold.push(covered);
                continue;
            }
            "italic" | "underline" | "strikethrough" | "spoiler" | "blockquote" | "expandable_blockquote" => {
                continue;
            }
            "code" | "pre" => {}
            "text_link" => post.links.push((covered, link_target(&entity["url"])?)),
            "text_mention" => post.pinged.push(entity["user"]["id"].to_string()),
            other => return Err(format!("can't parse entities: unsupported type {other:?}")),
        }
        if opaque.iter().any(|earlier| overlap(earlier, &range)) {
            return Err(format!("entity {entity} overlaps code, a link or a mention"));
        }
        opaque.push(range);
    }
    if post.links.iter().map(|(_, target)| target.len()).sum::<usize>() > MOST_LINK_BYTES {
        return Err("ENTITIES_TOO_LONG".to_owned());
    }

    for name in live_names(text).into_iter().filter(|name| !opaque.iter().any(|range| overlap(range, name))) {
        let name = text[name].to_owned();
        if name.starts_with('@') {
            post.pinged.push(name);
        } else {
            post.links.push((name.clone(), name));
        }
    }
    Ok(post)
}

fn byte_range(entity: &Value, bytes: &[Option<usize>]) -> Option<Range<usize>> {
    let (offset, length) =
        (entity["offset"].as_u64()?, entity["length"].as_u64().filter(|length| *length > 0)?);
    let byte = |unit: u64| *bytes.get(usize::try_from(unit).ok()?)?;
    Some(byte(offset)?..byte(offset + length)?)
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn link_target(url: &Value) -> Result<String, String> {
    let target = url.as_str().unwrap_or_default();
    let on_the_web = |url: Url| {
        url.scheme().starts_with("http") && url.host_str().is_some_and(|host| host.contains(['.', ':']))
    };
    if Url::parse(target).is_ok_and(on_the_web) {
        Ok(target.to_owned())
    } else {
        Err(format!("entity URL '{target}' is invalid: Wrong HTTP URL"))
    }
}

/// The byte ranges of every `@username`, `/command` and `/command@username`.
pub fn live_names(text: &str) -> Vec<Range<usize>> {
    let name_end = |mark: usize| {
        let name = &text[mark + 1..];
        text.len() - name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len()
    };
    let found = text.match_indices(['@', '/']).filter_map(|(start, mark)| {
        let mut end = name_end(start);
        let (lengths, joiners) = if mark == "@" { (2..=32, "_") } else { (1..=64, "_/<>") };
        let is_name = lengths.contains(&(end - start - 1));
        if mark == "/" && text[end..].starts_with('@') {
            end = name_end(end);
        }
        let joins = |c: char| c.is_alphanumeric() || joiners.contains(c);
        (is_name && !text[..start].ends_with(joins) && !text[end..].starts_with(joins)).then_some(start..end)
    });
    found.collect()
}
