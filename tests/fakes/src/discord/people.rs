//! What people say, and how any message comes, changes and goes.

use serde_json::{Value, json};

use super::world::{self, Kind, World, id_in, merged};
use super::{BOT, CHANNEL, FORUM, GUILD, reader};
use crate::{File, Place, Said, Say, User};

/// A client sends a longer text as a file, even for a subscriber.
const LONGEST_TYPED: usize = 4000;

pub fn id(user: User) -> u64 {
    810_000_000_000_000_000 + u64::from(user.number)
}

impl World {
    pub fn meet(&mut self, user: User) -> u64 {
        self.users.insert(id(user), user);
        id(user)
    }

    pub fn say(&mut self, user: User, channel: u64, say: Say) -> Said {
        if !self.channels.contains_key(&channel) {
            // Someone answers a message in a thread before the bot has opened one.
            self.start_thread(channel, "A thread");
        }
        let id = self.snowflake();
        self.say_as(id, user, channel, say);
        let thread = if self.channels[&channel].kind == Kind::Text { id } else { channel };
        Said { id: id.to_string(), thread: Place(thread.to_string()) }
    }

    /// A forum post is a thread whose first message has the thread's id.
    pub fn post_in_forum(&mut self, user: User, say: Say) -> Said {
        let id = self.snowflake();
        self.open_thread(id, FORUM, "A question");
        self.channel_mut(FORUM).last_message = Some(id);
        self.say_as(id, user, id, say);
        Said { id: id.to_string(), thread: Place(id.to_string()) }
    }

    pub fn start_thread(&mut self, starter: u64, name: &str) {
        self.open_thread(starter, CHANNEL, name);
        let notice = merged(self.reference_to(starter), json!({ "type": 21 }));
        let (id, author) = (self.snowflake(), id_in(&self.messages[&starter]["author"]["id"]));
        self.add_message(id, author, starter, notice);
    }

    fn say_as(&mut self, id: u64, user: User, channel: u64, mut say: Say) {
        if say.text.chars().count() > LONGEST_TYPED {
            let (name, media_type) = ("message.txt".to_owned(), "text/plain; charset=utf-8".to_owned());
            say.files.push(File { name, media_type, bytes: std::mem::take(&mut say.text).into() });
        }
        let mentioned =
            say.mentions_bot.then_some(BOT).into_iter().chain(say.mentions.map(|user| self.meet(user)));
        let content: String = mentioned.map(|user| format!("<@{user}> ")).chain([say.text]).collect();
        let attachments: Vec<_> = say.files.into_iter().map(|file| self.attach(channel, file)).collect();
        let mut fields = merged(self.typed(&content), json!({ "attachments": attachments }));
        if let Some(target) = say.reply_to {
            fields = merged(fields, self.reference_to(world::id(&target)));
            // A reply notifies its target's author, unless that is turned off.
            let author = fields["referenced_message"]["author"].clone();
            fields["mentions"].as_array_mut().expect("a list").extend(author.is_object().then_some(author));
        }
        if say.forwarded_from.is_some() {
            let original = json!({
                "type": 0, "flags": 0, "embeds": [], "components": [],
                "timestamp": world::now(), "edited_timestamp": null,
            });
            fields = json!({
                "message_snapshots": [{ "message": merged(fields, original) }],
                "message_reference": { "type": 1, "channel_id": CHANNEL.to_string(), "message_id": "1" },
            });
        }
        let author = self.meet(user);
        self.add_message(id, author, channel, fields);
    }

    /// Keeps the mention of the bot that it began with.
    pub fn reword(&mut self, id: u64, text: &str) {
        let mention = format!("<@{BOT}> ");
        let kept =
            if world::text(&self.messages[&id]["content"]).starts_with(&mention) { &mention } else { "" };
        let edit = merged(self.typed(&format!("{kept}{text}")), json!({ "edited_timestamp": world::now() }));
        self.update(id, edit);
    }

    fn typed(&self, content: &str) -> Value {
        let ids = |opening| reader::ids_after(content, opening);
        let users: Vec<_> = ids("<@").map(|user| self.user_json(world::id(user))).collect();
        json!({
            "content": content.trim(), "mentions": users, "mention_roles": ids("<@&").collect::<Vec<_>>(),
        })
    }

    /// The fields that make a message a reply to this one.
    pub fn reference_to(&self, target: u64) -> Value {
        let original =
            self.messages.get(&target).or(self.deleted.get(&target)).expect("a message of the fake's");
        // Discord nests no deeper than this.
        let shown =
            self.messages.get(&target).map(|it| merged(it.clone(), json!({ "referenced_message": null })));
        json!({
            "type": 19,
            "message_reference": { "type": 0, "channel_id": original["channel_id"], "message_id": original["id"] },
            "referenced_message": shown,
        })
    }

    pub fn attach(&mut self, channel: u64, file: File) -> Value {
        let id = self.snowflake();
        let url = format!("{}/attachments/{channel}/{id}?hm=signature", self.url);
        let attachment = json!({
            "id": id.to_string(), "filename": file.name, "size": file.bytes.len(),
            "content_type": file.media_type, "url": url, "proxy_url": url,
        });
        self.files.insert(id, file);
        attachment
    }

    pub fn message_json(&self, id: u64, author: u64, channel: u64, fields: Value) -> Value {
        let blank = json!({
            "id": id.to_string(), "channel_id": channel.to_string(), "author": self.user_json(author),
            "type": 0, "content": "", "timestamp": world::now(), "edited_timestamp": null, "flags": 0,
            "tts": false, "pinned": false, "mention_everyone": false, "mentions": [], "mention_roles": [],
            "attachments": [], "embeds": [], "components": [],
        });
        merged(blank, fields)
    }

    pub fn add_message(&mut self, id: u64, author: u64, channel: u64, fields: Value) {
        self.messages.insert(id, self.message_json(id, author, channel, fields));
        let channel = self.channel_mut(channel);
        (channel.last_message, channel.archived) = (Some(id), false);
        self.announce("MESSAGE_CREATE", id);
    }

    pub fn update(&mut self, id: u64, fields: Value) {
        let message = self.messages.remove(&id).expect("a message of the fake's");
        self.messages.insert(id, merged(message, fields));
        self.announce("MESSAGE_UPDATE", id);
    }

    pub fn remove(&mut self, id: u64) {
        let message = self.messages.remove(&id).expect("a message of the fake's");
        let mut event = json!({ "id": message["id"], "channel_id": message["channel_id"] });
        if !self.is_dm(id_in(&message["channel_id"])) {
            event["guild_id"] = json!(GUILD.to_string());
        }
        self.deleted.insert(id, message);
        self.stage.change(|scene| scene.posts.retain(|post| post.id != id.to_string()));
        self.gateway.dispatch("MESSAGE_DELETE", &event);
    }

    /// Only on the gateway does a message name its server and its author's roles.
    pub fn announce(&mut self, event: &str, id: u64) {
        let mut message = self.messages[&id].clone();
        if !self.is_dm(id_in(&message["channel_id"])) {
            message["guild_id"] = json!(GUILD.to_string());
            message["member"] = self.member_json(id_in(&message["author"]["id"]));
        }
        self.gateway.dispatch(event, &message);
    }
}
