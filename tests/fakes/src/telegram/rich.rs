//! Reads a rich message's HTML as Telegram does. A table shows as a line for each row, with tabs between cells.

use serde_json::Value;

use super::reader::{link_target, live_names};
use crate::Post;

const LONGEST_TEXT: usize = 32_768;
const MOST_BLOCKS: usize = 500;
const MOST_COLUMNS: usize = 20;
const BLOCKS: [&str; 10] = ["p", "blockquote", "pre", "tr", "h1", "h2", "h3", "h4", "h5", "h6"];
const OTHER_TAGS: [&str; 8] = ["table", "th", "td", "a", "b", "i", "s", "code"];

pub fn read(message: &Value) -> Result<Post, String> {
    let mut pieces = message["html"].as_str().ok_or("this fake reads only HTML")?.split('<');
    let mut post = Post { text: unescape(pieces.next().unwrap_or_default())?, ..Post::default() };
    let (mut open, mut blocks, mut cells) = (Vec::new(), 0, 0);
    for piece in pieces {
        let (tag, text) = piece.split_once('>').ok_or("a tag does not end")?;
        let (name, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
        match name.strip_prefix('/') {
            None if name == "br" || name == "hr/" => post.text.push('\n'),
            None if BLOCKS.contains(&name) || OTHER_TAGS.contains(&name) => {
                open.push((name, attributes, post.text.len()));
            }
            None => return Err(format!("unsupported tag {name:?}")),
            Some(name) => {
                let (_, attributes, start) =
                    open.pop().filter(|it| it.0 == name).ok_or("unmatched end tag")?;
                let inside = post.text[start..].to_owned();
                match name {
                    "b" => post.bold.push(inside),
                    "a" => follow(attributes, inside, &mut post)?,
                    "th" | "td" => {
                        cells += 1;
                        post.text.push('\t');
                    }
                    _ if BLOCKS.contains(&name) => {
                        (blocks, cells) = (blocks + 1, 0);
                        post.text = format!("{}\n", post.text.trim_end_matches('\t'));
                    }
                    _ => {}
                }
            }
        }
        post.text.push_str(&unescape(text)?);
        if cells > MOST_COLUMNS || blocks > MOST_BLOCKS {
            return Err("the rich message has too many columns or blocks".to_owned());
        }
    }
    if !open.is_empty() || post.text.chars().count() > LONGEST_TEXT {
        return Err("the rich message is unfinished or too long".to_owned());
    }
    if message["skip_entity_detection"] != true {
        post.pinged.extend(live_names(&post.text).into_iter().map(|name| post.text[name].to_owned()));
    }
    Ok(Post { text: post.text.trim().to_owned(), ..post })
}

fn follow(attributes: &str, label: String, post: &mut Post) -> Result<(), String> {
    let target = attributes.strip_prefix("href=\"").and_then(|rest| rest.strip_suffix('"'));
    let target = unescape(target.filter(|target| !target.contains('"')).ok_or("a link has no one target")?)?;
    match target.strip_prefix("tg://user?id=") {
        Some(user) => post.pinged.push(user.to_owned()),
        None => post.links.push((label, link_target(&target.into())?)),
    }
    Ok(())
}

fn unescape(html: &str) -> Result<String, String> {
    let known = [("lt;", "<"), ("gt;", ">"), ("amp;", "&"), ("quot;", "\""), ("nbsp;", " ")];
    let mut pieces = html.split('&');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.try_fold(start, |text, piece| {
        let found = known.iter().find_map(|(name, shown)| Some([shown, piece.strip_prefix(name)?].concat()));
        Ok(text + &found.ok_or("unsupported HTML entity")?)
    })
}
