//! The Bot API's methods, with the limits that its documentation gives only in prose.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use url::Url;

use super::http::Refusal;
use super::reader;
use super::world::{self, FORUM, GROUP, SUPERGROUP, Sign, Spot, World, merge, message_id};
use crate::{File, Post, Pressed, Watched};

const LARGEST_UPLOAD: usize = 50 << 20;
const LARGEST_DOWNLOAD: usize = 20 << 20;
/// How many sends and edits a rested chat takes at once.
const BURST: u32 = 20;

type Outcome<T = Value> = Result<T, Refusal>;

pub fn perform(world: &Watched<World>, method: &str, request: &Value, file: Option<File>) -> Outcome {
    world.change(|state| match method {
        "getme" => Ok(me()),
        "sendmessage" | "sendrichmessage" => state.send(request, None),
        "senddocument" => state.send(request, Some(uploaded(file)?)),
        "editmessagetext" => state.edit(request),
        "deletemessage" => state.delete(request),
        "sendchataction" => state.show_sign(world, request, "typing".to_owned(), Duration::from_secs(5)),
        "sendmessagedraft" => state.show_sign(world, request, draft(request)?, Duration::from_secs(30)),
        "answercallbackquery" => state.answer_press(request),
        "getfile" => state.locate_file(request),
        "setmycommands" => state.set_menu(request),
        "setwebhook" | "deletewebhook" => state.set_webhook(request),
        _ => Err(Refusal::new(404, "Not Found").violation()),
    })
}

fn require(holds: bool, why: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Refusal::bad_request(why).violation()) }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn me() -> Value {
    let mut me = world::bot();
    let abilities = json!({
        "can_join_groups": true, "can_read_all_group_messages": true, "supports_inline_queries": false,
        "can_connect_to_business": false, "has_main_web_app": false, "has_topics_enabled": true,
    });
    merge(&mut me, abilities);
    me
}

fn uploaded(file: Option<File>) -> Outcome<File> {
    match file.filter(|file| !file.bytes.is_empty()) {
        None => Err(Refusal::bad_request("file must be non-empty").violation()),
        Some(file) if file.bytes.len() > LARGEST_UPLOAD => {
            Err(Refusal::new(413, "Request Entity Too Large").violation())
        }
        Some(file) => Ok(file),
    }
}

fn draft(request: &Value) -> Outcome<String> {
    require(request["chat_id"].as_i64() > Some(0), "TEXTDRAFT_PEER_INVALID")?;
    require(request["draft_id"].as_i64().is_some_and(|id| id != 0), "RANDOM_ID_INVALID")?;
    Ok(shown(request)?.text)
}

/// The words and the controls that a request asks for.
fn shown(request: &Value) -> Outcome<Post> {
    let mut post = reader::read(request).map_err(|why| Refusal::bad_request(why).violation())?;
    let markup = &request["reply_markup"];
    for button in
        markup["inline_keyboard"].as_array().into_iter().flatten().filter_map(Value::as_array).flatten()
    {
        let (label, data) = (string(&button["text"]), string(&button["callback_data"]));
        require((1..=64).contains(&data.len()), "BUTTON_DATA_INVALID")?;
        require(!label.is_empty(), "can't parse inline keyboard button: the text is empty")?;
        require(
            ["", "primary", "success", "danger"].contains(&string(&button["style"])),
            "invalid button style",
        )?;
        post.buttons.push((label.to_owned(), data.to_owned()));
    }
    post.asks_reply = markup["force_reply"] == true;
    let placeholder = markup["input_field_placeholder"].as_str();
    require(placeholder.is_none_or(|text| (1..=64).contains(&text.chars().count())), "invalid placeholder")?;
    Ok(post)
}

/// The fields of a request that come back in its message.
fn content(request: &Value) -> Value {
    let keyboard = request.get("reply_markup").filter(|markup| markup.get("inline_keyboard").is_some());
    let entities = |name: &str| request.get(name).filter(|entities| **entities != json!([]));
    // Telegram gives back the tree of blocks that it parsed. One paragraph stands in for it.
    let rich = request.get("rich_message").and_then(|_| reader::read(request).ok());
    let rich = rich.map(|post| json!({ "blocks": [{ "type": "paragraph", "text": post.text }] }));
    json!({
        "rich_message": rich,
        "text": request["text"], "entities": entities("entities"), "reply_markup": keyboard,
        "caption": request["caption"], "caption_entities": entities("caption_entities"),
    })
}

impl World {
    fn spot(&self, request: &Value) -> Outcome<Spot> {
        let at = Spot {
            chat: request["chat_id"].as_i64().unwrap_or(0),
            topic: request["message_thread_id"].as_i64(),
        };
        if at.chat == GROUP && self.migrated {
            let moved = Refusal::bad_request("group chat was upgraded to a supergroup chat");
            return Err(moved.with(json!({ "migrate_to_chat_id": SUPERGROUP })));
        }
        require(at.chat > 0 || [FORUM, GROUP, SUPERGROUP].contains(&at.chat), "chat not found")?;
        require(at.topic.is_none() || self.topics.contains(&at), "message thread not found")?;
        Ok(at)
    }

    /// One a second in a private chat and twenty a minute in a group, topics included.
    fn spend_allowance(&mut self, chat: i64) -> Outcome<()> {
        let (now, interval) = (Instant::now(), Duration::from_secs(if chat > 0 { 1 } else { 3 }));
        let rested_at = self.rested_at.get(&chat).map_or(now, |at| now.max(*at)) + interval;
        if let Some(wait) = (rested_at - now).checked_sub(interval * BURST).filter(|wait| !wait.is_zero()) {
            return Err(Refusal::retry_after(wait).violation());
        }
        self.rested_at.insert(chat, rested_at);
        Ok(())
    }

    fn send(&mut self, request: &Value, file: Option<File>) -> Outcome {
        let (at, post) = (self.spot(request)?, shown(request)?);
        require(file.is_some() || !post.text.is_empty(), "message text is empty")?;
        let reply = request.get("reply_parameters");
        let reply_to = reply.map(|reply| message_id(at.chat, &reply["message_id"]));
        let reply_to = reply_to.filter(|id| self.messages.contains_key(id));
        if reply_to.is_none() && reply.is_some_and(|reply| reply["allow_sending_without_reply"] != true) {
            return Err(Refusal::bad_request("message to be replied not found"));
        }
        self.spend_allowance(at.chat)?;

        let mut content = content(request);
        if let Some(file) = &file {
            let id = self.files.len().to_string();
            content["document"] = json!({ "file_id": id, "file_unique_id": id, "file_name": file.name });
            self.files.push(file.clone());
        }
        let message = self.compose(world::bot(), at, reply_to.as_deref(), content);
        self.take_down_sign(at);
        let post = Post { id: world::id_of(&message), place: at.place(), file, reply_to, ..post };
        self.stage.change(|scene| scene.posts.push(post));
        Ok(message)
    }

    fn own_post(&self, request: &Value, verb: &str) -> Outcome<Post> {
        let id = message_id(self.spot(request)?.chat, &request["message_id"]);
        let post = self.stage.read(|scene| scene.posts.iter().rfind(|post| post.id == id).cloned());
        post.ok_or_else(|| Refusal::bad_request(format!("message to {verb} not found")))
    }

    fn edit(&mut self, request: &Value) -> Outcome {
        let (old, new) = (self.own_post(request, "edit")?, shown(request)?);
        require(old.file.is_none(), "there is no text in the message to edit")?;
        require(!new.text.is_empty(), "message text is empty")?;
        if old.asks_reply {
            return Err(Refusal::bad_request("message can't be edited"));
        }
        self.spend_allowance(Spot::of(&old.place).chat)?;

        let mut message = self.messages[&old.id].clone();
        merge(&mut message, content(request));
        if message == self.messages[&old.id] {
            return Err(Refusal::bad_request(
                "message is not modified: specified new message content and reply markup are exactly the same \
                 as a current content and reply markup of the message",
            ));
        }
        message["edit_date"] = world::now().into();
        self.messages.insert(old.id.clone(), message.clone());
        let Post { text, bold, links, buttons, mut pinged, .. } = new;
        pinged.retain(|user| !old.pinged.contains(user));
        pinged.splice(..0, old.pinged.iter().cloned());
        let post = Post { text, bold, links, buttons, pinged, edits: old.edits + 1, ..old };
        self.stage.change(|scene| scene.post_mut(&post.id.clone()).map(|shown| *shown = post));
        Ok(message)
    }

    fn delete(&mut self, request: &Value) -> Outcome {
        let id = self.own_post(request, "delete")?.id;
        self.messages.remove(&id);
        self.stage.change(|scene| scene.posts.retain(|post| post.id != id));
        Ok(json!(true))
    }

    /// It lasts until it is replaced, the bot's next message arrives, or its time is up.
    fn show_sign(
        &mut self,
        world: &Watched<World>,
        request: &Value,
        text: String,
        lasts: Duration,
    ) -> Outcome {
        let (at, since) = (self.spot(request)?, Instant::now());
        let stoppable_draft = request["draft_id"].as_i64().filter(|_| request["can_stop"] == true);
        // Typing shows in the chat's header, and leaves a draft where it is.
        if stoppable_draft.is_none() && self.signs.get(&at).is_some_and(|sign| sign.stoppable_draft.is_some())
        {
            return Ok(json!(true));
        }
        self.take_down_sign(at);
        self.signs.insert(at, Sign { since, stoppable_draft });
        self.stage.change(|scene| scene.activity.push((at.place(), text)));
        let world = world.clone();
        tokio::spawn(async move {
            tokio::time::sleep(lasts).await;
            world.change(|world| {
                if world.signs.get(&at).is_some_and(|sign| sign.since == since) {
                    world.take_down_sign(at);
                }
            });
        });
        Ok(json!(true))
    }

    fn answer_press(&mut self, request: &Value) -> Outcome {
        let text = request["text"].as_str();
        require(text.is_none_or(|text| text.chars().count() <= 200), "MESSAGE_TOO_LONG")?;
        let position = string(&request["callback_query_id"]).parse::<usize>().ok();
        let Some(press @ None) = position.and_then(|position| self.presses.get_mut(position)) else {
            return Err(Refusal::bad_request(
                "query is too old and response timeout expired or query ID is invalid",
            ));
        };
        *press = Some(text.map_or(Pressed::Nothing, |text| Pressed::Private(text.to_owned())));
        Ok(json!(true))
    }

    fn locate_file(&self, request: &Value) -> Outcome {
        let id = string(&request["file_id"]);
        let file = id.parse::<usize>().ok().and_then(|position| self.files.get(position));
        let size = file.ok_or_else(|| Refusal::bad_request("invalid file_id").violation())?.bytes.len();
        if size > LARGEST_DOWNLOAD {
            return Err(Refusal::bad_request("file is too big"));
        }
        Ok(
            json!({ "file_id": id, "file_unique_id": id, "file_size": size, "file_path": format!("documents/file_{id}") }),
        )
    }

    fn set_menu(&mut self, request: &Value) -> Outcome {
        let mut menu = Vec::new();
        for command in request["commands"].as_array().into_iter().flatten() {
            let (name, description) = (string(&command["command"]), string(&command["description"]));
            let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            require(is_plain && (1..=32).contains(&name.len()), "BOT_COMMAND_INVALID")?;
            require((1..=256).contains(&description.chars().count()), "BOT_COMMAND_DESCRIPTION_INVALID")?;
            menu.push(name.to_owned());
        }
        require(menu.len() <= 100, "BOT_COMMANDS_TOO_MUCH")?;
        self.menu = Some(menu);
        Ok(json!(true))
    }

    /// Telegram calls only public HTTPS addresses, and this calls only loopback ones.
    fn set_webhook(&mut self, request: &Value) -> Outcome {
        let (url, secret) = (string(&request["url"]), request["secret_token"].as_str());
        if !url.is_empty() && !Url::parse(url).is_ok_and(|url| url.host_str() == Some("127.0.0.1")) {
            return Err(Refusal::bad_request("bad webhook: An HTTPS URL must be provided for webhook"));
        }
        let is_plain = |secret: &str| secret.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        require(secret.is_none_or(is_plain), "secret token contains unallowed characters")?;
        self.queue.subscribe(request);
        self.queue.webhook = (!url.is_empty()).then(|| (url.to_owned(), secret.map(str::to_owned)));
        Ok(json!(true))
    }
}
