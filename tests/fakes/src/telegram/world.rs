//! What Telegram knows: its chats, their messages and their files.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::time::Instant;

use serde_json::{Value, json};

use super::updates::Queue;
use super::{BOT_USERNAME, spec};
use crate::{File, Place, Pressed, Stage};

pub const FORUM: i64 = -1_001_000_000_001;
pub const GROUP: i64 = -4_000_001;
/// What [`GROUP`] becomes when it migrates.
pub const SUPERGROUP: i64 = -1_001_000_000_002;

#[derive(Default)]
pub struct World {
    pub stage: Stage,
    pub queue: Queue,
    /// Everyone's, by id.
    pub messages: HashMap<String, Value>,
    /// A file's id is its position.
    pub files: Vec<File>,
    /// A press's id is its position. `None` until it is answered.
    pub presses: Vec<Option<Pressed>>,
    pub topics: HashSet<Spot>,
    pub signs: HashMap<Spot, Sign>,
    /// For each chat, when its allowance of sends and edits will be whole again.
    pub rested_at: HashMap<i64, Instant>,
    pub menu: Option<Vec<String>>,
    pub migrated: bool,
    /// Each chat numbers its own messages.
    latest_numbers: HashMap<i64, i64>,
}

/// Typing or a draft.
pub struct Sign {
    pub since: Instant,
    pub stoppable_draft: Option<i64>,
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut world = f.debug_struct("World");
        self.stage.read(|scene| world.field("queue", &self.queue).field("scene", scene).finish())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spot {
    pub chat: i64,
    pub topic: Option<i64>,
}

impl Spot {
    pub fn chat(chat: i64) -> Self {
        Self { chat, topic: None }
    }

    pub fn of(place: &Place) -> Self {
        let mut numbers = place.0.split('/').map(|number| number.parse().expect("a Telegram place"));
        Self { chat: numbers.next().expect("a chat"), topic: numbers.next() }
    }

    pub fn place(self) -> Place {
        Place(self.topic.map_or_else(|| self.chat.to_string(), |topic| format!("{}/{topic}", self.chat)))
    }
}

pub fn bot() -> Value {
    json!({ "id": 7_000_000_001_i64, "is_bot": true, "first_name": "threadgate", "username": BOT_USERNAME })
}

pub fn chat(id: i64) -> Value {
    match id {
        FORUM => json!({ "id": id, "type": "supergroup", "title": "Forum", "is_forum": true }),
        GROUP => json!({ "id": id, "type": "group", "title": "Group" }),
        SUPERGROUP => json!({ "id": id, "type": "supergroup", "title": "Group" }),
        _ => json!({ "id": id, "type": "private", "first_name": "Someone" }),
    }
}

pub fn message_id(chat: impl fmt::Display, number: impl fmt::Display) -> String {
    format!("{chat}:{number}")
}

pub fn id_of(message: &Value) -> String {
    message_id(&message["chat"]["id"], &message["message_id"])
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Sets each of the fields, or removes it if it is null.
pub fn merge(object: &mut Value, fields: Value) {
    let (Value::Object(object), Value::Object(fields)) = (object, fields) else { panic!("two objects") };
    object.extend(fields);
    object.retain(|_, value| !value.is_null());
}

impl World {
    pub fn new(stage: Stage) -> Self {
        Self { stage, ..Self::default() }
    }

    /// Makes and keeps a message. In a forum's topic, one that replies to nothing is given the topic's
    /// first message as its parent. Outside topics, a supergroup gives a chain of replies a thread id.
    pub fn compose(&mut self, from: Value, at: Spot, reply_to: Option<&str>, content: Value) -> Value {
        let number = self.latest_numbers.entry(at.chat).or_default();
        *number += 1;
        let mut message = json!({ "message_id": number, "from": from, "chat": chat(at.chat), "date": now() });

        let opening = at.topic.filter(|_| at.chat == FORUM).map(|topic| message_id(FORUM, topic));
        if let Some(mut parent) =
            reply_to.or(opening.as_deref()).and_then(|id| self.messages.get(id)).cloned()
        {
            if message["chat"]["type"] == "supergroup" {
                message["message_thread_id"] =
                    parent.get("message_thread_id").unwrap_or(&parent["message_id"]).clone();
            }
            merge(&mut parent, json!({ "reply_to_message": null }));
            message["reply_to_message"] = parent;
        }
        if let Some(topic) = at.topic {
            merge(&mut message, json!({ "message_thread_id": topic, "is_topic_message": true }));
        }
        merge(&mut message, content);
        self.messages.insert(id_of(&message), message.clone());
        message
    }

    /// Queues an update. It is held to the specification too, so that the fake stays true to it.
    pub fn tell(&mut self, kind: &str, payload: Value) {
        for problem in spec::check_update(&json!({ "update_id": 1, kind: payload })) {
            self.violate(format!("the fake's own update: {problem}"));
        }
        self.queue.push(kind, payload);
    }

    pub fn violate(&self, violation: String) {
        self.stage.change(|scene| scene.violations.push(violation));
    }

    pub fn take_down_sign(&mut self, at: Spot) -> Option<Sign> {
        self.stage.change(|scene| scene.activity.retain(|(place, _)| *place != at.place()));
        self.signs.remove(&at)
    }
}
