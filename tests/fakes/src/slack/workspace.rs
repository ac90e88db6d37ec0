//! The workspace's people, channels and messages, and the events that changes to them cause.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::delivery::{Envelope, Link};
use super::{BOT_USER, CHANNEL, SHARED_CHANNEL, TEAM};
use crate::{Fault, File, Place, Post, Pressed, Stage, User};

#[derive(Default)]
pub struct Workspace {
    pub url: String,
    pub stage: Stage,
    /// The last `ts` given out, in microseconds.
    clock: i64,
    pub users: HashMap<String, Value>,
    pub channels: BTreeSet<String>,
    /// Oldest first.
    pub messages: Vec<Message>,
    pub files: HashMap<String, StoredFile>,
    pub withholds_files: bool,
    pub modals: HashMap<String, Value>,
    pub homes: HashMap<String, Post>,
    pub prompts: HashMap<String, Vec<String>>,
    pub status_lines: HashMap<Place, String>,
    pub processing: HashSet<Place>,
    pub recent_calls: HashMap<String, VecDeque<Instant>>,
    pub method_faults: HashMap<String, Fault>,
    pub tickets: HashSet<String>,
    pub links: Vec<Link>,
    pub links_made: usize,
    pub unacknowledged: Vec<Envelope>,
    /// What the person saw after each interaction, by envelope.
    pub outcomes: HashMap<String, Pressed>,
}

pub struct Message {
    pub channel: String,
    pub json: Value,
    /// The Markdown so far, while it is a stream.
    pub stream: Option<String>,
}

pub struct StoredFile {
    pub file: File,
    pub length: usize,
    pub url: String,
}

impl Workspace {
    pub fn new(stage: Stage) -> Self {
        let bot = json!({ "id": BOT_USER, "team_id": TEAM, "name": "threadgate", "is_bot": true });
        Self {
            stage,
            users: HashMap::from([(BOT_USER.to_owned(), bot)]),
            channels: [CHANNEL, SHARED_CHANNEL].map(String::from).into(),
            ..Self::default()
        }
    }

    pub fn next_ts(&mut self) -> String {
        self.clock = Timestamp::now().as_microsecond().max(self.clock + 1);
        format!("{}.{:06}", self.clock / 1_000_000, self.clock % 1_000_000)
    }

    pub fn next_id(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.next_ts().replace('.', ""))
    }

    /// People join the workspace when a test first names them.
    pub fn profile(&mut self, user: User) -> &mut Value {
        self.users.entry(user_id(user)).or_insert_with(|| {
            json!({
                "id": user_id(user), "team_id": TEAM, "name": user.name.to_lowercase(), "is_bot": user.is_bot,
                "is_restricted": false, "deleted": false, "profile": { "display_name": user.name },
            })
        })
    }

    pub fn message(&self, id: &str) -> Option<&Message> {
        self.position(id).map(|position| &self.messages[position])
    }

    pub fn message_mut(&mut self, id: &str) -> Option<&mut Message> {
        self.position(id).map(|position| &mut self.messages[position])
    }

    /// Adds a message to a place and announces it. Gives its id.
    pub fn add(&mut self, place: &Place, mut json: Value) -> String {
        let (channel, root) = split(&place.0);
        let ts = self.next_ts();
        merge(&mut json, json!({ "type": "message", "ts": ts, "team": TEAM }));
        if let Some(parent) = self.message_mut(&place.0) {
            let replies = parent.json["reply_count"].as_u64().unwrap_or(0) + 1;
            merge(&mut parent.json, json!({ "thread_ts": root, "latest_reply": ts, "reply_count": replies }));
            merge(&mut json, json!({ "thread_ts": root, "parent_user_id": parent.json["user"] }));
        }
        self.channels.insert(channel.to_owned());
        self.messages.push(Message { channel: channel.to_owned(), json, stream: None });
        let id = format!("{channel}:{ts}");
        self.announce(&id);
        id
    }

    /// A mention outside a DM arrives twice.
    pub fn announce(&mut self, id: &str) {
        let message = self.message(id).expect("a message to announce");
        let (event, is_mention) = (event_in(&message.channel, message.json.clone()), message.is_mention());
        if is_mention {
            self.emit(as_mention(event.clone()));
        }
        self.emit(event);
    }

    pub fn revise(&mut self, id: &str, change: impl FnOnce(&mut Value)) {
        let ts = self.next_ts();
        let message = self.message_mut(id).expect("a message to change");
        let before = message.json.clone();
        change(&mut message.json);
        let repeat = message.is_mention() && message.json["text"] != before["text"];
        let repeat = repeat.then(|| as_mention(event_in(&message.channel, message.json.clone())));
        let event = json!({
            "type": "message", "subtype": "message_changed", "hidden": true, "ts": ts,
            "message": message.json, "previous_message": before,
        });
        let event = event_in(&message.channel, event);
        for event in repeat.into_iter().chain([event]) {
            self.emit(event);
        }
    }

    pub fn remove(&mut self, id: &str) {
        let Message { channel, json, .. } =
            self.messages.remove(self.position(id).expect("a message to delete"));
        self.stage.change(|scene| scene.posts.retain(|post| post.id != id));
        let event = json!({
            "type": "message", "subtype": "message_deleted", "hidden": true, "ts": self.next_ts(),
            "deleted_ts": json["ts"], "previous_message": json,
        });
        self.emit(event_in(&channel, event));
    }

    pub fn end_streams(&mut self, chosen: impl Fn(&Message) -> bool) {
        for message in self.messages.iter_mut().filter(|message| message.stream.is_some() && chosen(message))
        {
            message.stream = None;
            self.stage.change(|scene| scene.post_mut(&message.id()).map(|post| post.streaming = false));
        }
    }

    /// A thread looks busy while it has a status line or its agent session is processing.
    pub fn show_activity(&self) {
        let silent = self.processing.iter().filter(|place| !self.status_lines.contains_key(place));
        let mut activity: Vec<_> = silent.map(|place| (place.clone(), String::new())).collect();
        activity.extend(self.status_lines.clone());
        self.stage.change(|scene| scene.activity = activity);
    }

    pub fn file_json(&self, id: &str) -> Option<Value> {
        let StoredFile { file, length, url } = self.files.get(id)?;
        Some(json!({
            "id": id, "name": file.name, "mimetype": file.media_type, "size": length,
            "url_private": url, "url_private_download": url,
        }))
    }

    pub fn store_file(&mut self, file: File, length: usize) -> String {
        let id = self.next_id("F");
        self.files.insert(id.clone(), StoredFile { file, length, url: format!("{}/files/{id}", self.url) });
        id
    }

    fn position(&self, id: &str) -> Option<usize> {
        let (channel, ts) = split(id);
        let ts = ts?;
        self.messages.iter().rposition(|message| message.channel == channel && message.json["ts"] == ts)
    }
}

/// What helps when a test gives up waiting.
impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let waiting: Vec<_> =
            self.unacknowledged.iter().map(|envelope| envelope.payload.to_string()).collect();
        self.stage.read(|scene| {
            f.debug_struct("Slack").field("unacknowledged", &waiting).field("scene", scene).finish()
        })
    }
}

impl Message {
    pub fn id(&self) -> String {
        format!("{}:{}", self.channel, self.ts())
    }

    pub fn ts(&self) -> &str {
        text(&self.json["ts"])
    }

    /// The root of its thread, unless it is at the top level.
    pub fn parent(&self) -> Option<&str> {
        self.json["thread_ts"].as_str().filter(|root| *root != self.ts())
    }

    /// The thread that it is in, or would be the root of.
    pub fn thread(&self) -> Place {
        place(&self.channel, Some(self.parent().unwrap_or(self.ts())))
    }

    fn is_mention(&self) -> bool {
        !is_direct(&self.channel) && text(&self.json["text"]).contains(&format!("<@{BOT_USER}>"))
    }
}

fn event_in(channel: &str, mut event: Value) -> Value {
    let kind = if is_direct(channel) { "im" } else { "channel" };
    let fields = json!({ "channel": channel, "channel_type": kind, "event_ts": event["ts"] });
    merge(&mut event, fields);
    event
}

fn as_mention(mut event: Value) -> Value {
    event["type"] = json!("app_mention");
    if let Some(fields) = event.as_object_mut() {
        fields.retain(|name, _| !["channel_type", "subtype"].contains(&name.as_str()));
    }
    event
}

/// Copies the fields of `more` that are not null.
pub fn merge(object: &mut Value, more: Value) {
    let Value::Object(fields) = more else { return };
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        object[name] = value;
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn split(id: &str) -> (&str, Option<&str>) {
    id.split_once(':').map_or((id, None), |(channel, ts)| (channel, Some(ts)))
}

pub fn place(channel: &str, root: Option<&str>) -> Place {
    Place(root.map_or_else(|| channel.to_owned(), |root| format!("{channel}:{root}")))
}

pub fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}

pub fn user_id(user: User) -> String {
    format!("U{:08}", user.number)
}

pub fn dm_channel(user: User) -> String {
    format!("D{:08}", user.number)
}
