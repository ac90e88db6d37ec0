//! Reads a message as Slack would show it, or says which rule of Block Kit it breaks.

use std::collections::HashSet;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::workspace::{items, text};
use crate::Post;

/// Characters of JSON. It is undocumented, and was seen near this figure.
const LARGEST_BLOCKS: usize = 13_200;

type Checked<T = ()> = Result<T, String>;

/// `message` has the `text` and `blocks` of a post or an edit. Mentions appear as `@` and the id.
pub fn read_message(message: &Value) -> Checked<Post> {
    let blocks = items(&message["blocks"]);
    check(message["blocks"].to_string().chars().count() <= LARGEST_BLOCKS, "the blocks are too long")?;
    let mut post = read_blocks(blocks, 50)?;
    note_pings(text(&message["text"]), &mut post);
    if blocks.is_empty() {
        post.text = unescape(text(&message["text"]));
        check(!post.text.is_empty(), "there is no text")?;
    }
    Ok(post)
}

pub fn read_view(view: &Value) -> Checked<Post> {
    check(text(&view["private_metadata"]).len() <= 3_000, "private_metadata is too long")?;
    if view["type"] == "modal" {
        plain_text(&view["title"], 24)?;
        plain_text(&view["submit"], 24)?;
    }
    read_blocks(items(&view["blocks"]), 100)
}

/// The `markdown_text` of a stream.
pub fn read_markdown(markdown: &str) -> Post {
    let (mut post, mut starts) = (Post::default(), Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(words) | Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => {
                post.text.push_str(&words);
            }
            Event::Start(Tag::Strong) => starts.push((post.text.len(), String::new())),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                starts.push((post.text.len(), dest_url.into_string()));
            }
            Event::End(end @ (TagEnd::Strong | TagEnd::Link | TagEnd::Image)) => {
                let (start, target) = starts.pop().expect("a matching start");
                let words = post.text[start..].to_owned();
                if end == TagEnd::Strong { post.bold.push(words) } else { post.links.push((words, target)) }
            }
            Event::End(TagEnd::TableCell) => post.text.push(' '),
            Event::End(TagEnd::Emphasis | TagEnd::Strikethrough) => {}
            Event::End(_) | Event::SoftBreak | Event::HardBreak => post.text.push('\n'),
            _ => {}
        }
    }
    post.text.truncate(post.text.trim_end().len());
    note_pings(&format!("{markdown} {}", post.text), &mut post);
    post
}

pub fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn read_blocks(blocks: &[Value], most: usize) -> Checked<Post> {
    check(blocks.len() <= most, "there are too many blocks")?;
    check(blocks.iter().filter(|block| block["type"] == "table").count() <= 1, "only one table is allowed")?;
    let mut post = Post::default();
    for block in blocks {
        check(text(&block["block_id"]).len() <= 255, "a block_id is too long")?;
        match text(&block["type"]) {
            "rich_text" => read_rich_text(block, &mut post)?,
            "table" => read_table(block, &mut post)?,
            "actions" => read_buttons(block, &mut post)?,
            "divider" => post.text.push_str("───"),
            "input" => {
                post.text.push_str(plain_text(&block["label"], 2_000)?);
                check(block["element"]["max_length"].as_u64() <= Some(3_000), "an input is too long")?;
            }
            other => return Err(format!("the fake has no {other:?} block")),
        }
        end_line(&mut post);
    }
    post.text.truncate(post.text.trim_end().len());
    Ok(post)
}

fn read_rich_text(block: &Value, post: &mut Post) -> Checked {
    for (index, part) in elements(block)?.iter().enumerate() {
        if index > 0 {
            end_line(post);
        }
        check(part["border"].as_u64() <= Some(1), "a border is 0 or 1")?;
        match text(&part["type"]) {
            "rich_text_section" | "rich_text_quote" | "rich_text_preformatted" => read_inlines(part, post)?,
            "rich_text_list" => read_list(part, post)?,
            other => return Err(format!("{other:?} is not rich text")),
        }
    }
    Ok(())
}

fn read_list(list: &Value, post: &mut Post) -> Checked {
    let indent = list["indent"].as_u64().unwrap_or(0);
    check(indent <= 8, "a list is nested too deeply")?;
    for (item, number) in elements(list)?.iter().zip(list["offset"].as_u64().unwrap_or(0) + 1..) {
        check(item["type"] == "rich_text_section", "a list holds only sections")?;
        let marker = match text(&list["style"]) {
            "bullet" => "•".to_owned(),
            "ordered" => format!("{number}."),
            other => return Err(format!("{other:?} is not a style of list")),
        };
        post.text.push_str(&format!("{}{marker} ", "   ".repeat(indent as usize)));
        read_inlines(item, post)?;
        end_line(post);
    }
    Ok(())
}

fn read_inlines(section: &Value, post: &mut Post) -> Checked {
    for inline in elements(section)? {
        let words = match text(&inline["type"]) {
            "text" => text(&inline["text"]).to_owned(),
            "link" => {
                let (label, url) = (inline["text"].as_str(), text(&inline["url"]));
                check((1..=3_000).contains(&url.len()), "a link's address is empty or too long")?;
                post.links.push((label.unwrap_or(url).to_owned(), url.to_owned()));
                label.unwrap_or(url).to_owned()
            }
            "user" => ping(text(&inline["user_id"]), post),
            "usergroup" => ping(text(&inline["usergroup_id"]), post),
            "broadcast" => ping("everyone", post),
            other => return Err(format!("the fake has no {other:?} element")),
        };
        check(!words.is_empty(), "an element has no text")?;
        post.text.push_str(&words);
        if inline["style"]["bold"] == true {
            post.bold.push(words);
        }
    }
    Ok(())
}

fn read_table(table: &Value, post: &mut Post) -> Checked {
    let rows = items(&table["rows"]);
    check((1..=100).contains(&rows.len()), "a table has 1 to 100 rows")?;
    for row in rows.iter().map(items) {
        check((1..=20).contains(&row.len()), "a row has 1 to 20 cells")?;
        check(row.len() == items(&rows[0]).len(), "the rows differ in length")?;
        for cell in row {
            if cell["type"] == "raw_text" {
                check(!text(&cell["text"]).is_empty(), "a cell has no text")?;
                post.text.push_str(text(&cell["text"]));
            } else {
                read_rich_text(cell, post)?;
            }
            post.text.push('\t');
        }
        post.text.pop();
        end_line(post);
    }
    Ok(())
}

fn read_buttons(block: &Value, post: &mut Post) -> Checked {
    let (buttons, mut ids) = (elements(block)?, HashSet::new());
    check(buttons.len() <= 25, "there are too many buttons")?;
    for button in buttons {
        let (id, value) = (text(&button["action_id"]), text(&button["value"]));
        check(button["type"] == "button", "the fake's only action is a button")?;
        check(id.len() <= 255 && ids.insert(id), "an action_id is too long or repeated")?;
        check((1..=2_000).contains(&value.len()), "a button's value is empty or too long")?;
        check(["", "primary", "danger"].contains(&text(&button["style"])), "no such style of button")?;
        post.buttons.push((plain_text(&button["text"], 75)?.to_owned(), value.to_owned()));
    }
    Ok(())
}

fn plain_text(object: &Value, longest: usize) -> Checked<&str> {
    let words = text(&object["text"]);
    let is_valid = object["type"] == "plain_text" && (1..=longest).contains(&words.chars().count());
    check(is_valid, &format!("{object} is not plain text of 1 to {longest} characters"))?;
    Ok(words)
}

fn elements(parent: &Value) -> Checked<&[Value]> {
    Some(items(&parent["elements"]))
        .filter(|found| !found.is_empty())
        .ok_or_else(|| format!("{parent} is empty"))
}

/// Finds `<!channel>`, `<@U1|name>` and their like.
fn note_pings(text: &str, post: &mut Post) {
    for tag in text.split('<').skip(1).filter_map(|rest| rest.split_once('>')?.0.split('|').next()) {
        if ["!channel", "!here", "!everyone"].contains(&tag) {
            ping("everyone", post);
        } else if let Some(id) = tag.strip_prefix('@').or(tag.strip_prefix("!subteam^")) {
            ping(id, post);
        }
    }
}

fn ping(who: &str, post: &mut Post) -> String {
    if !post.pinged.iter().any(|found| found == who) {
        post.pinged.push(who.to_owned());
    }
    format!("@{who}")
}

fn end_line(post: &mut Post) {
    if !post.text.is_empty() && !post.text.ends_with('\n') {
        post.text.push('\n');
    }
}

fn check(rule_holds: bool, otherwise: &str) -> Checked {
    if rule_holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
