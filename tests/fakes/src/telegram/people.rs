//! What people do, as Telegram's clients send it.

use serde_json::{Value, json};

use super::world::{self, GROUP, SUPERGROUP, Spot, World, merge};
use super::{BOT_USERNAME, reader};
use crate::{File, Place, Post, Say, User};

pub fn id(user: User) -> i64 {
    5_000_000_000 + i64::from(user.number)
}

pub fn account(user: User) -> Value {
    json!({ "id": id(user), "is_bot": user.is_bot, "first_name": user.name, "username": username(user) })
}

fn username(user: User) -> String {
    format!("user_{}", user.number)
}

impl World {
    /// Gives the id of the first message. Each file, and each part of a long text, is one of its own.
    pub fn say(&mut self, user: User, at: Spot, say: Say) -> String {
        let text = typed(&say);
        let album = (say.files.len() > 1).then(|| format!("album{}", self.files.len()));
        let mut contents: Vec<_> = say.files.into_iter().map(|file| self.attach(file)).collect();
        match contents.first_mut() {
            None => contents.extend(paste_parts(&text).into_iter().map(|part| words(false, part))),
            Some(first) if !text.is_empty() => merge(first, words(true, &text)),
            Some(_) => {}
        }
        let origin = (say.forwarded_from)
            .map(|author| json!({ "type": "user", "date": world::now(), "sender_user": account(author) }));
        let mut first = None;
        for mut content in contents {
            merge(&mut content, json!({ "media_group_id": album, "forward_origin": origin }));
            let message = self.compose(account(user), at, say.reply_to.as_deref(), content);
            first.get_or_insert(world::id_of(&message));
            self.tell("message", message);
        }
        first.expect("words or a file to send")
    }

    fn attach(&mut self, file: File) -> Value {
        let id = self.files.len().to_string();
        let mut media = json!({ "file_id": id, "file_unique_id": id, "file_size": file.bytes.len() });
        let content = match file.media_type.as_str() {
            "image/jpeg" => {
                merge(&mut media, json!({ "width": 1280, "height": 720 }));
                let thumbnail =
                    json!({ "file_id": "small", "file_unique_id": "small", "width": 90, "height": 51 });
                json!({ "photo": [thumbnail, media] })
            }
            "audio/ogg" => {
                merge(&mut media, json!({ "duration": 2, "mime_type": file.media_type }));
                json!({ "voice": media })
            }
            _ => {
                merge(&mut media, json!({ "file_name": file.name, "mime_type": file.media_type }));
                json!({ "document": media })
            }
        };
        self.files.push(file);
        content
    }

    pub fn reword(&mut self, id: &str, text: &str) {
        let message = self.messages.get_mut(id).expect("a message that was said");
        merge(message, words(message.get("text").is_none(), text));
        message["edit_date"] = world::now().into();
        self.tell("edited_message", self.messages[id].clone());
    }

    /// Gives the press's position in [`World::presses`].
    pub fn press(&mut self, user: User, post: &Post, data: Value) -> usize {
        let chat = Spot::of(&post.place).chat;
        let message = self.messages.get(&post.id).cloned().unwrap_or_else(|| {
            let number = post.id.rsplit(':').next().and_then(|number| number.parse::<i64>().ok());
            json!({ "chat": world::chat(chat), "message_id": number, "date": 0 })
        });
        let id = self.presses.len();
        self.presses.push(None);
        let query = json!({
            "id": id.to_string(), "from": account(user), "chat_instance": chat.to_string(),
            "message": message, "data": data,
        });
        self.tell("callback_query", query);
        id
    }

    pub fn open_topic(&mut self, chat: i64) -> Place {
        let opener = account(User { number: 0, name: "Owner", is_bot: false });
        let created = json!({ "forum_topic_created": { "name": "Topic", "icon_color": 7_322_096 } });
        let mut message = self.compose(opener, Spot::chat(chat), None, created);
        let topic = Spot { chat, topic: message["message_id"].as_i64() };
        merge(&mut message, json!({ "message_thread_id": topic.topic, "is_topic_message": true }));
        self.messages.insert(world::id_of(&message), message.clone());
        self.topics.insert(topic);
        self.tell("message", message);
        topic.place()
    }

    pub fn migrate(&mut self, by: User) -> Place {
        self.migrated = true;
        for (chat, notice) in [
            (GROUP, json!({ "migrate_to_chat_id": SUPERGROUP })),
            (SUPERGROUP, json!({ "migrate_from_chat_id": GROUP })),
        ] {
            let message = self.compose(account(by), Spot::chat(chat), None, notice);
            self.tell("message", message);
        }
        Spot::chat(SUPERGROUP).place()
    }

    pub fn stop_draft(&mut self, at: Spot) {
        let draft = self.take_down_sign(at).and_then(|sign| sign.stoppable_draft);
        let mut stopped = json!({ "chat": world::chat(at.chat), "draft_id": draft.expect("a stop button") });
        // A private chat has its user's name.
        let owner = self.messages.values().map(|message| &message["from"]).find(|from| from["id"] == at.chat);
        stopped["chat"]["first_name"] =
            owner.expect("a message that the draft answers")["first_name"].clone();
        merge(&mut stopped, json!({ "message_thread_id": at.topic }));
        self.tell("stopped_message_generation", stopped);
    }
}

fn typed(say: &Say) -> String {
    let text = match say.mentions {
        Some(user) => format!("@{} {}", username(user), say.text),
        None => say.text.clone(),
    };
    let text = match reader::live_names(&text).first() {
        _ if !say.mentions_bot => text,
        Some(command) if command.start == 0 && text.starts_with('/') => {
            format!("{}@{BOT_USERNAME}{}", &text[..command.end], &text[command.end..])
        }
        _ => format!("@{BOT_USERNAME} {text}"),
    };
    text.trim().to_owned()
}

/// Cuts at the last line break or space in the second half of what fits, and drops it.
fn paste_parts(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some((full, _)) = text.char_indices().nth(reader::LONGEST_TEXT) {
        let last = |gap| text[..full].rfind(gap).filter(|at| *at > full / 2);
        let (part, rest) = text.split_at(last('\n').or_else(|| last(' ')).unwrap_or(full));
        parts.push(part.trim_end());
        text = rest.trim_start();
    }
    parts.push(text);
    parts
}

fn words(is_caption: bool, text: &str) -> Value {
    let entity = |name: std::ops::Range<usize>| {
        let kind = if text[name.clone()].starts_with('@') { "mention" } else { "bot_command" };
        json!({ "type": kind, "offset": text[..name.start].encode_utf16().count(), "length": name.len() })
    };
    let entities: Vec<_> = reader::live_names(text).into_iter().map(entity).collect();
    let entities = Some(entities).filter(|entities| !entities.is_empty());
    if is_caption {
        json!({ "caption": text, "caption_entities": entities })
    } else {
        json!({ "text": text, "entities": entities })
    }
}
