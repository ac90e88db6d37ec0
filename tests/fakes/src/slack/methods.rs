//! What each Web API method does.

use serde_json::{Value, json};

use super::reader::{self, read_markdown, read_message};
use super::workspace::{Message, Workspace, is_direct, items, merge, place, split, text};
use super::{APP, BOT_USER, SHARED_CHANNEL, TEAM, TICKET};
use crate::{File, Place, Post, Pressed};

const BOT: &str = "B0BOT";
const LONGEST_MARKDOWN: usize = 12_000;
const LONGEST_EDITED_TEXT: usize = 4_000;
/// Fewer than asked for, as Slack may give, so that paging is exercised.
const PAGE_SIZE: usize = 50;

pub enum Refusal {
    /// One that a correct bot can meet.
    Ordinary(&'static str),
    /// The request broke a rule, for this reason.
    Breach(&'static str, String),
}

use Refusal::{Breach, Ordinary};

type Answer<T = Value> = Result<T, Refusal>;

impl Workspace {
    pub fn call(&mut self, method: &str, arguments: &Value) -> Answer {
        let argument = |name: &str| text(&arguments[name]);
        match method {
            "auth.test" => Ok(json!({
                "url": self.url, "team": "Home", "team_id": TEAM, "user": "threadgate", "user_id": BOT_USER, "bot_id": BOT,
            })),
            "apps.connections.open" => {
                let ticket = self.next_id(TICKET);
                self.tickets.insert(ticket.clone());
                Ok(json!({ "url": format!("{}/link?ticket={ticket}", self.url.replacen("http", "ws", 1)) }))
            }
            "users.info" => {
                Ok(json!({ "user": self.users.get(argument("user")).ok_or(Ordinary("user_not_found"))? }))
            }
            "users.conversations" => {
                Ok(page("channels", self.channels.iter().map(|id| channel(id)), arguments))
            }
            "conversations.info" => {
                Ok(json!({ "channel": channel(&self.destination(&arguments["channel"], None)?.0) }))
            }
            "conversations.open" => {
                let user = argument("users");
                let id = format!("D{}", user.strip_prefix('U').ok_or(Ordinary("user_not_found"))?);
                self.channels.insert(id.clone());
                Ok(json!({ "channel": { "id": id } }))
            }
            "conversations.history" | "conversations.replies" => self.history(arguments),
            "chat.postMessage" => self.post_message(arguments),
            "chat.postEphemeral" => self.post_ephemeral(arguments),
            "chat.update" => self.update(arguments),
            "chat.delete" => {
                self.remove(&self.own_message(arguments, "cant_delete_message")?.id());
                Ok(address(arguments))
            }
            "chat.startStream" => self.start_stream(arguments),
            "chat.appendStream" | "chat.stopStream" => {
                self.continue_stream(arguments, method == "chat.stopStream")
            }
            "assistant.threads.setStatus" | "agents.sessions.setStatus" => self.set_status(method, arguments),
            "assistant.threads.setSuggestedPrompts" => {
                let prompts = items(&arguments["prompts"]);
                require((1..=4).contains(&prompts.len()), "invalid_arguments", "one to four prompts")?;
                let prompts = prompts.iter().map(|prompt| text(&prompt["message"]).to_owned()).collect();
                self.prompts.insert(argument("channel_id").to_owned(), prompts);
                Ok(json!({}))
            }
            "files.info" => {
                Ok(json!({ "file": self.file_json(argument("file")).ok_or(Ordinary("file_not_found"))? }))
            }
            "files.getUploadURLExternal" => {
                let length = argument("length").parse().unwrap_or(0);
                require(length > 0, "missing_argument", "a file has a length")?;
                let (name, media_type) =
                    (argument("filename").to_owned(), "application/octet-stream".to_owned());
                let id = self.store_file(File { name, media_type, bytes: Default::default() }, length);
                Ok(json!({ "upload_url": format!("{}/upload/{TICKET}/{id}", self.url), "file_id": id }))
            }
            "files.completeUploadExternal" => self.complete_upload(arguments),
            "views.open" | "views.publish" => self.show_view(arguments),
            _ => Err(Breach("unknown_method", "the fake has no such method".to_owned())),
        }
    }

    fn post_message(&mut self, arguments: &Value) -> Answer {
        let place = self.destination(&arguments["channel"], arguments["thread_ts"].as_str())?;
        let id = self.publish(place, self.read(arguments)?, content(arguments));
        Ok(self.response_for(&id))
    }

    /// One that answers a press in progress is that press's outcome, and not a post.
    fn post_ephemeral(&mut self, arguments: &Value) -> Answer {
        let place = self.destination(&arguments["channel"], arguments["thread_ts"].as_str())?;
        let visible = self.message(&place.0).is_none_or(|root| root.json["reply_count"].is_number());
        require(visible, "cannot_reply_to_message", "nobody sees it in a thread with no replies")?;
        let (post, ts) = (self.read(arguments)?, self.next_ts());
        let pending =
            self.unacknowledged.iter_mut().filter(|press| press.payload["user"]["id"] == arguments["user"]);
        match pending.filter_map(|press| press.outcome.as_mut()).next() {
            Some(outcome @ Pressed::Nothing) => *outcome = Pressed::Private(post.text),
            Some(Pressed::Private(_) | Pressed::Form(_)) | None => {
                let (id, only_for) =
                    (format!("{}:{ts}", split(&place.0).0), Some(text(&arguments["user"]).to_owned()));
                self.stage.change(|scene| scene.posts.push(Post { id, place, only_for, ..post }));
            }
        }
        Ok(json!({ "message_ts": ts }))
    }

    fn update(&mut self, arguments: &Value) -> Answer {
        let message = self.own_message(arguments, "cant_update_message")?;
        if message.stream.is_some() {
            return Err(Ordinary("streaming_state_conflict"));
        }
        let fits = text(&arguments["text"]).chars().count() <= LONGEST_EDITED_TEXT;
        require(fits, "msg_too_long", "the text of an edit is over 4,000 characters")?;
        let (id, post) = (message.id(), self.read(arguments)?);
        self.redraw(&id, post, 1);
        self.revise(&id, |message| merge(message, content(arguments)));
        Ok(self.response_for(&id))
    }

    fn start_stream(&mut self, arguments: &Value) -> Answer {
        let place = self.destination(&arguments["channel"], arguments["thread_ts"].as_str())?;
        require(arguments["thread_ts"].is_string(), "invalid_arguments", "a stream is a reply")?;
        if !is_direct(&place.0) {
            let recipient = self.users.get(text(&arguments["recipient_user_id"]));
            require(
                recipient.is_some(),
                "missing_recipient_user_id",
                "a stream in a channel names its reader",
            )?;
            let has_team = recipient.is_some_and(|user| user["team_id"] == arguments["recipient_team_id"]);
            require(has_team, "missing_recipient_team_id", "a stream in a channel names its reader's team")?;
        }
        let markdown = chunk(arguments)?;
        let post = Post { streaming: true, ..read_markdown(markdown) };
        let id = self.publish(place, post, json!({ "text": markdown }));
        self.message_mut(&id).expect("it was just added").stream = Some(markdown.to_owned());
        Ok(self.response_for(&id))
    }

    fn continue_stream(&mut self, arguments: &Value, stop: bool) -> Answer {
        let message = self.own_message(arguments, "message_not_owned_by_app")?;
        let so_far = message.stream.as_ref().ok_or(Ordinary("message_not_in_streaming_state"))?;
        let (id, markdown) = (message.id(), format!("{so_far}{}", chunk(arguments)?));
        if markdown.chars().count() > LONGEST_MARKDOWN {
            return Err(Ordinary("msg_too_long"));
        }
        self.redraw(&id, Post { streaming: !stop, ..read_markdown(&markdown) }, 0);
        self.revise(&id, |message| {
            merge(message, json!({ "text": markdown, "metadata": arguments["metadata"] }))
        });
        self.message_mut(&id).expect("it was just found").stream = (!stop).then_some(markdown);
        Ok(address(arguments))
    }

    fn set_status(&mut self, method: &str, arguments: &Value) -> Answer {
        require(arguments["thread_ts"].is_string(), "thread_ts_required", "a status belongs to a thread")?;
        let thread = self.destination(&arguments["channel_id"], arguments["thread_ts"].as_str())?;
        match (method, text(&arguments["status"])) {
            ("agents.sessions.setStatus", "processing") => drop(self.processing.insert(thread)),
            ("agents.sessions.setStatus", _) => drop(self.processing.remove(&thread)),
            (_, "") => drop(self.status_lines.remove(&thread)),
            (_, line) => drop(self.status_lines.insert(thread, reader::unescape(line))),
        }
        self.show_activity();
        Ok(json!({}))
    }

    fn complete_upload(&mut self, arguments: &Value) -> Answer {
        let place = self.destination(&arguments["channel_id"], arguments["thread_ts"].as_str())?;
        let id = text(&arguments["files"][0]["id"]);
        let stored = self.files.get(id).ok_or(Ordinary("file_not_found"))?;
        require(stored.file.bytes.len() == stored.length, "file_update_failed", "the length differs")?;
        let only_text = items(&arguments["blocks"]).iter().all(|block| block["type"] == "rich_text");
        require(only_text, "invalid_blocks", "a caption is rich text")?;
        let post = Post { file: Some(stored.file.clone()), ..self.read(arguments)? };
        let message = json!({ "subtype": "file_share", "text": "", "blocks": arguments["blocks"], "files": [self.file_json(id)] });
        self.publish(place, post, message);
        Ok(json!({ "files": [{ "id": id }] }))
    }

    fn show_view(&mut self, arguments: &Value) -> Answer {
        let (id, mut view) = (self.next_id("V"), arguments["view"].clone());
        let page = reader::read_view(&view).map_err(|why| Breach("invalid_arguments", why))?;
        merge(&mut view, json!({ "id": id, "team_id": TEAM, "hash": id }));
        if view["type"] == "home" {
            self.homes.insert(text(&arguments["user_id"]).to_owned(), Post { id, ..page });
        } else {
            let press = self
                .unacknowledged
                .iter_mut()
                .find(|press| press.payload["trigger_id"] == arguments["trigger_id"]);
            match press.and_then(|press| press.outcome.as_mut()) {
                Some(Pressed::Form(_)) => return Err(Ordinary("exchanged_trigger_id")),
                Some(outcome) => *outcome = Pressed::Form(id.clone()),
                None => return Err(Ordinary("expired_trigger_id")),
            }
            self.modals.insert(id, view.clone());
        }
        Ok(json!({ "view": view }))
    }

    /// A thread comes oldest first, and its root comes whatever the bounds. A top level comes newest first.
    fn history(&self, arguments: &Value) -> Answer {
        let (channel, root) = (self.destination(&arguments["channel"], None)?.0, arguments["ts"].as_str());
        let within = |message: &&Message| {
            message.channel == channel
                && message.parent() == root
                && arguments["oldest"].as_str().is_none_or(|oldest| message.ts() > oldest)
                && arguments["latest"].as_str().is_none_or(|latest| message.ts() < latest)
        };
        let mut found: Vec<_> = self.messages.iter().filter(within).collect();
        match root {
            Some(_) => {
                found.insert(0, self.message(&place(&channel, root).0).ok_or(Ordinary("thread_not_found"))?)
            }
            None => found.reverse(),
        }
        let shown = |message: &Message| {
            let mut json = message.json.clone();
            if let Some(metadata) =
                json.get_mut("metadata").filter(|_| arguments["include_all_metadata"] != "true")
            {
                *metadata = json!({ "event_type": metadata["event_type"] });
            }
            json
        };
        Ok(page("messages", found.into_iter().map(shown), arguments))
    }

    /// As on Slack, a root that is gone puts the message at the top level.
    fn destination(&self, channel: &Value, root: Option<&str>) -> Answer<Place> {
        let channel = self.channels.get(text(channel)).ok_or(Ordinary("channel_not_found"))?;
        let root = self.message(&place(channel, root).0);
        require(root.is_none_or(|root| root.parent().is_none()), "invalid_thread_ts", "it names a reply")?;
        Ok(place(channel, root.map(Message::ts)))
    }

    fn own_message(&self, arguments: &Value, otherwise: &'static str) -> Answer<&Message> {
        let id = place(text(&arguments["channel"]), arguments["ts"].as_str()).0;
        let message = self.message(&id).ok_or(Ordinary("message_not_found"))?;
        require(message.json["user"] == BOT_USER, otherwise, "it is someone else's")?;
        Ok(message)
    }

    fn read(&self, arguments: &Value) -> Answer<Post> {
        let mut post = read_message(arguments).map_err(|why| Breach("invalid_blocks", why))?;
        for (user, name) in post.pinged.iter().filter_map(|user| Some((user, self.name_of(user)?))) {
            post.text = post.text.replace(&format!("@{user}"), &format!("@{name}"));
        }
        Ok(post)
    }

    /// A message from the bot takes down the thread's status line, but does not end its session.
    fn publish(&mut self, place: Place, post: Post, mut message: Value) -> String {
        merge(
            &mut message,
            json!({ "user": BOT_USER, "bot_id": BOT, "bot_profile": { "id": BOT, "app_id": APP, "name": "threadgate" } }),
        );
        let id = self.add(&place, message);
        self.status_lines.remove(&place);
        self.show_activity();
        self.stage.change(|scene| scene.posts.push(Post { id: id.clone(), place, ..post }));
        id
    }

    fn redraw(&self, id: &str, mut new: Post, edits: usize) {
        self.stage.change(|scene| {
            let Some(old) = scene.post_mut(id) else { return };
            new.pinged.retain(|user| !old.pinged.contains(user));
            let pinged = [old.pinged.as_slice(), &new.pinged].concat();
            *old = Post {
                id: old.id.clone(),
                place: old.place.clone(),
                pinged,
                edits: old.edits + edits,
                ..new
            };
        });
    }

    fn response_for(&self, id: &str) -> Value {
        let message = self.message(id).expect("a message that was just written");
        json!({ "channel": message.channel, "ts": message.ts(), "message": message.json })
    }
}

fn require(rule_holds: bool, code: &'static str, why: &str) -> Answer<()> {
    if rule_holds { Ok(()) } else { Err(Breach(code, why.to_owned())) }
}

fn chunk(arguments: &Value) -> Answer<&str> {
    let markdown = text(&arguments["markdown_text"]);
    require(
        markdown.chars().count() <= LONGEST_MARKDOWN,
        "msg_too_long",
        "a chunk is over 12,000 characters",
    )?;
    Ok(markdown)
}

fn content(arguments: &Value) -> Value {
    let mut content = json!({});
    for name in ["text", "blocks", "metadata"] {
        merge(&mut content, json!({ name: arguments[name] }));
    }
    content
}

fn address(arguments: &Value) -> Value {
    json!({ "channel": arguments["channel"], "ts": arguments["ts"] })
}

fn channel(id: &str) -> Value {
    json!({ "id": id, "created": 1_700_000_000, "is_im": is_direct(id), "is_ext_shared": id == SHARED_CHANNEL })
}

fn page(name: &str, all: impl ExactSizeIterator<Item = Value>, arguments: &Value) -> Value {
    let start: usize = text(&arguments["cursor"]).parse().unwrap_or(0);
    let size = text(&arguments["limit"]).parse().map_or(PAGE_SIZE, |limit| PAGE_SIZE.min(limit));
    let has_more = start + size < all.len();
    let next_cursor = if has_more { (start + size).to_string() } else { String::new() };
    let found: Vec<_> = all.skip(start).take(size).collect();
    json!({ name: found, "has_more": has_more, "response_metadata": { "next_cursor": next_cursor } })
}
