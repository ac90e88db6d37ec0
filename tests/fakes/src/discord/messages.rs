//! The bot's calls about messages, and what people see of them.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::http::{Call, Refusal};
use super::routes::{Outcome, channel};
use super::world::{self, Kind, World, id_in, items, merged};
use super::{BOT, reader};
use crate::{File, Place, Post};

const LARGEST_UPLOAD: usize = 10 << 20;
const LONGEST_NONCE: usize = 25;

pub fn find<'a>(world: &'a World, call: &Call) -> Result<&'a Value, Refusal> {
    let channel = channel(world, call)?.id;
    let message = world.messages.get(&call.id(1)).filter(|message| id_in(&message["channel_id"]) == channel);
    message.ok_or_else(unknown_message)
}

pub fn list(world: &mut World, call: &Call) -> Outcome {
    let channel = channel(world, call)?.id;
    let number = |name: &str| call.query.get(name).map(|value| world::id(value));
    let limit = usize::try_from(number("limit").unwrap_or(50)).ok().filter(|limit| (1..=100).contains(limit));
    let limit = limit.ok_or(Refusal::invalid_body("limit is 1 to 100"))?;
    let is_here = |message: &&Value| id_in(&message["channel_id"]) == channel;
    let mut page: Vec<_> = match (number("after"), number("before").unwrap_or(u64::MAX)) {
        (Some(after), _) => {
            world.messages.range(after + 1..).map(|it| it.1).filter(is_here).take(limit).collect()
        }
        (None, before) => {
            world.messages.range(..before).rev().map(|it| it.1).filter(is_here).take(limit).collect()
        }
    };
    page.sort_by_key(|message| std::cmp::Reverse(id_in(&message["id"])));
    Ok(json!(page))
}

pub fn create(world: &mut World, call: &Call) -> Outcome {
    let (body, channel) = (&call.body, channel(world, call)?);
    if channel.kind == Kind::Forum {
        return Err(Refusal::new(400, 50008, "Cannot send messages in a non-text channel").violation());
    }
    let channel = channel.id;
    let nonce = world::text(&body["nonce"]);
    if nonce.len() > LONGEST_NONCE {
        return Err(Refusal::invalid_body("the nonce is too long"));
    }
    if let Some(earlier) = world.nonces.get(&nonce).filter(|_| body["enforce_nonce"] == true) {
        return world.messages.get(earlier).cloned().ok_or_else(unknown_message);
    }
    let file = uploaded(call)?;
    let mut post =
        Post { place: Place(channel.to_string()), file: file.clone(), ..shown(world, body, file.is_some())? };
    let mut fields = json!({
        "content": world::text(&body["content"]).trim(), "components": numbered(&body["components"]),
    });
    if let Some(target) = reply_target(world, channel, &body["message_reference"])? {
        fields = merged(fields, world.reference_to(target));
        post.reply_to = Some(target.to_string());
        if body["allowed_mentions"]["replied_user"] == true {
            post.pinged.push(world::text(&fields["referenced_message"]["author"]["id"]));
        }
    }
    fields["attachments"] = file.into_iter().map(|file| world.attach(channel, file)).collect();

    let id = world.snowflake();
    post.id = id.to_string();
    world.nonces.extend((!nonce.is_empty()).then_some((nonce, id)));
    // Typing in a channel for a thread that is not open yet runs out at about this time.
    let parent = match world.channels[&channel].kind {
        Kind::Thread { parent } => Some(Place(parent.to_string())),
        Kind::Text | Kind::Forum | Kind::Dm { .. } => None,
    };
    world.stage.change(|scene| {
        scene.activity.retain(|(place, _)| *place != post.place && Some(place) != parent.as_ref());
        scene.posts.push(post);
    });
    world.add_message(id, BOT, channel, fields);
    Ok(world.messages[&id].clone())
}

pub fn edit(world: &mut World, call: &Call) -> Outcome {
    let old = changeable(world, call)?;
    // What an edit leaves out stays as it was, but for `allowed_mentions`.
    let body =
        merged(json!({ "content": old["content"], "components": old["components"] }), call.body.clone());
    let new = shown(world, &body, !items(&old["attachments"]).is_empty())?;
    world.stage.change(|scene| {
        let post = scene.post_mut(&call.path[1]).expect("each of the bot's messages is a post");
        (post.text, post.bold, post.links, post.buttons) = (new.text, new.bold, new.links, new.buttons);
        let newly_pinged: Vec<_> = new.pinged.into_iter().filter(|who| !post.pinged.contains(who)).collect();
        post.pinged.extend(newly_pinged);
        post.edits += 1;
    });
    let content = world::text(&body["content"]);
    let fields = json!({
        "content": content.trim(), "components": numbered(&body["components"]),
        "edited_timestamp": world::now(),
    });
    world.update(call.id(1), fields);
    Ok(world.messages[&call.id(1)].clone())
}

pub fn delete(world: &mut World, call: &Call) -> Outcome {
    changeable(world, call)?;
    world.remove(call.id(1));
    Ok(Value::Null)
}

/// What the body of a message shows, and whom it notifies.
pub fn shown(world: &World, body: &Value, has_file: bool) -> Result<Post, Refusal> {
    let content = world::text(&body["content"]);
    let mut post = reader::read(&content).map_err(Refusal::invalid_body)?;
    post.buttons = buttons(items(&body["components"]))?;
    if content.trim().is_empty() && post.buttons.is_empty() && !has_file {
        return Err(Refusal::new(400, 50006, "Cannot send an empty message").violation());
    }
    for (id, user) in &world.users {
        post.text = post.text.replace(&format!("@{id}"), &format!("@{}", user.name));
    }
    if !body["allowed_mentions"].is_object() {
        world.violate("a message or an edit has no allowed_mentions");
    }
    post.pinged = pinged(&content, &body["allowed_mentions"]);
    Ok(post)
}

/// Discord decides this from the raw text, so no escape prevents it.
fn pinged(content: &str, allowed: &Value) -> Vec<String> {
    let allows_all = |kind: &str| allowed.is_null() || items(&allowed["parse"]).contains(&json!(kind));
    let mut pinged = Vec::new();
    for (opening, kind) in [("<@", "users"), ("<@&", "roles")] {
        let is_allowed = |id: &&str| allows_all(kind) || items(&allowed[kind]).contains(&json!(id));
        pinged.extend(reader::ids_after(content, opening).filter(is_allowed).map(str::to_owned));
    }
    if allows_all("everyone") && (content.contains("@everyone") || content.contains("@here")) {
        pinged.push("everyone".to_owned());
    }
    let mut seen = HashSet::new();
    pinged.retain(|who| seen.insert(who.clone()));
    pinged
}

fn buttons(rows: &[Value]) -> Result<Vec<(String, String)>, Refusal> {
    if rows.len() > 5 || rows.iter().any(|row| !(1..=5).contains(&items(&row["components"]).len())) {
        return Err(Refusal::invalid_body("a message has up to five rows of one to five buttons"));
    }
    let mut seen = HashSet::new();
    let check = |button: &Value| {
        let (label, payload) = (world::text(&button["label"]), world::text(&button["custom_id"]));
        let fits = (1..=80).contains(&label.chars().count()) && (1..=100).contains(&payload.chars().count());
        if fits && seen.insert(payload.clone()) {
            Ok((label, payload))
        } else {
            Err(Refusal::invalid_body(format!("the button {label:?} is too long, empty or repeated")))
        }
    };
    rows.iter().flat_map(|row| items(&row["components"])).map(check).collect()
}

/// Discord gives each row and button an id of its own.
fn numbered(rows: &Value) -> Value {
    let mut ids = 1..;
    let mut number = |component: &Value| merged(component.clone(), json!({ "id": ids.next() }));
    let number_row = |row: &Value| {
        let buttons: Vec<_> = items(&row["components"]).iter().map(&mut number).collect();
        merged(number(row), json!({ "components": buttons }))
    };
    items(rows).iter().map(number_row).collect()
}

fn uploaded(call: &Call) -> Result<Option<File>, Refusal> {
    let Some(bytes) = call.file.clone() else { return Ok(None) };
    if bytes.len() > LARGEST_UPLOAD {
        return Err(Refusal::new(413, 40005, "Request entity too large").violation());
    }
    let name = world::text(&call.body["attachments"][0]["filename"]);
    Ok(Some(File { name, media_type: "application/octet-stream".to_owned(), bytes }))
}

fn reply_target(world: &World, channel: u64, reference: &Value) -> Result<Option<u64>, Refusal> {
    let target = id_in(&reference["message_id"]);
    match world.messages.get(&target) {
        Some(message) if id_in(&message["channel_id"]) == channel => Ok(Some(target)),
        Some(_) => Err(Refusal::invalid_body("a reply is to a message in another channel")),
        None if reference.is_null() || reference["fail_if_not_exists"] == false => Ok(None),
        None => Err(Refusal::invalid_body("a reply is to an unknown message")),
    }
}

fn changeable<'a>(world: &'a World, call: &Call) -> Result<&'a Value, Refusal> {
    let message = find(world, call)?;
    if id_in(&message["author"]["id"]) != BOT {
        Err(Refusal::new(403, 50005, "Cannot change a message authored by another user").violation())
    } else if channel(world, call)?.archived {
        Err(Refusal::new(400, 50083, "Thread is archived"))
    } else {
        Ok(message)
    }
}

fn unknown_message() -> Refusal {
    Refusal::new(404, 10008, "Unknown Message")
}
