//! All that the fake knows, and its channels and people in Discord's JSON.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::gateway::Gateway;
use super::interactions::Interaction;
use super::limits::Limits;
use super::{BOT, BOT_ROLE, CHANNEL, FORUM, GUILD};
use crate::{File, Stage, User};

const DISCORD_EPOCH_MS: i64 = 1_420_070_400_000;
const LONG_AGO: &str = "2020-01-01T00:00:00.000000+00:00";
/// Keeps a DM's id apart from its user's.
const DM_OFFSET: u64 = 10_000_000_000_000_000;

pub struct World {
    pub stage: Stage,
    pub url: String,
    pub channels: BTreeMap<u64, Channel>,
    /// As history gives them.
    pub messages: BTreeMap<u64, Value>,
    /// Kept for presses on what is no longer there.
    pub deleted: HashMap<u64, Value>,
    pub nonces: HashMap<String, u64>,
    pub files: HashMap<u64, File>,
    pub users: HashMap<u64, User>,
    pub roles: HashMap<u64, Vec<u64>>,
    pub menu: Option<Vec<Value>>,
    pub interactions: BTreeMap<u64, Interaction>,
    pub gateway: Gateway,
    pub limits: Limits,
    pub may_open_threads: bool,
    last_id: u64,
}

pub struct Channel {
    pub id: u64,
    pub kind: Kind,
    pub name: String,
    pub archived: bool,
    pub last_message: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Forum,
    Thread { parent: u64 },
    Dm { user: u64 },
}

impl World {
    pub fn new(stage: Stage) -> Self {
        let mut world = Self {
            stage,
            url: String::new(),
            channels: BTreeMap::new(),
            messages: BTreeMap::new(),
            deleted: HashMap::new(),
            nonces: HashMap::new(),
            files: HashMap::new(),
            users: HashMap::from([(BOT, User { number: 0, name: "threadgate", is_bot: true })]),
            roles: HashMap::from([(BOT, vec![BOT_ROLE])]),
            menu: None,
            interactions: BTreeMap::new(),
            gateway: Gateway::default(),
            limits: Limits::default(),
            may_open_threads: true,
            last_id: 0,
        };
        world.add_channel(CHANNEL, Kind::Text, "general");
        world.add_channel(FORUM, Kind::Forum, "help");
        world
    }

    pub fn violate(&self, what: impl Into<String>) {
        self.stage.change(|scene| scene.violations.push(what.into()));
    }

    /// Made of the time, as catching up relies on.
    pub fn snowflake(&mut self) -> u64 {
        let now = (Timestamp::now().as_millisecond() - DISCORD_EPOCH_MS).unsigned_abs() << 22;
        self.last_id = now.max(self.last_id + 1);
        self.last_id
    }

    fn add_channel(&mut self, id: u64, kind: Kind, name: &str) {
        let channel = Channel { id, kind, name: name.to_owned(), archived: false, last_message: None };
        self.channels.entry(id).or_insert(channel);
    }

    pub fn open_dm(&mut self, user: u64) -> u64 {
        self.add_channel(user + DM_OFFSET, Kind::Dm { user }, "");
        user + DM_OFFSET
    }

    pub fn open_thread(&mut self, id: u64, parent: u64, name: &str) {
        self.add_channel(id, Kind::Thread { parent }, name);
        let thread = merged(self.channel_json(id), json!({ "newly_created": true }));
        self.gateway.dispatch("THREAD_CREATE", &thread);
    }

    pub fn channel_mut(&mut self, id: u64) -> &mut Channel {
        self.channels.get_mut(&id).expect("a channel of the fake's")
    }

    pub fn threads(&self) -> impl Iterator<Item = &Channel> {
        self.channels.values().filter(|channel| matches!(channel.kind, Kind::Thread { .. }))
    }

    pub fn is_dm(&self, channel: u64) -> bool {
        matches!(self.channels[&channel].kind, Kind::Dm { .. })
    }

    pub fn channel_json(&self, id: u64) -> Value {
        let channel = &self.channels[&id];
        let in_guild = |kind: u8| {
            json!({
                "type": kind, "guild_id": GUILD.to_string(), "name": channel.name, "position": 0,
            })
        };
        let particulars = match channel.kind {
            Kind::Text => in_guild(0),
            Kind::Forum => in_guild(15),
            Kind::Dm { user } => json!({ "type": 1, "recipients": [self.user_json(user)] }),
            Kind::Thread { parent } => json!({
                "type": 11, "guild_id": GUILD.to_string(), "name": channel.name,
                "parent_id": parent.to_string(), "owner_id": BOT.to_string(),
                "message_count": 0, "member_count": 1, "total_message_sent": 0,
                "thread_metadata": {
                    "archived": channel.archived, "archive_timestamp": LONG_AGO,
                    "auto_archive_duration": 10080, "locked": false,
                },
            }),
        };
        let last_message = channel.last_message.map(|id| id.to_string());
        merged(json!({ "id": id.to_string(), "flags": 0, "last_message_id": last_message }), particulars)
    }

    pub fn guild_channels_json(&self) -> Value {
        json!([self.channel_json(CHANNEL), self.channel_json(FORUM)])
    }

    pub fn active_threads_json(&self) -> Value {
        self.threads().filter(|thread| !thread.archived).map(|thread| self.channel_json(thread.id)).collect()
    }

    pub fn user_json(&self, id: u64) -> Value {
        let user = self.users.get(&id);
        json!({
            "id": id.to_string(), "username": format!("user_{}", id % 1000), "discriminator": "0",
            "global_name": user.map(|user| user.name), "avatar": null, "public_flags": 0, "flags": 0,
            "primary_guild": null, "bot": user.is_some_and(|user| user.is_bot),
        })
    }

    /// Without its `user`, as a message carries it.
    pub fn member_json(&self, id: u64) -> Value {
        let roles: Vec<_> = self.roles.get(&id).into_iter().flatten().map(u64::to_string).collect();
        json!({
            "roles": roles, "nick": null, "joined_at": LONG_AGO, "deaf": false, "mute": false, "flags": 0,
            "avatar": null, "banner": null, "pending": false, "premium_since": null,
            "communication_disabled_until": null,
        })
    }

    pub fn full_member_json(&self, id: u64) -> Value {
        merged(self.member_json(id), json!({ "user": self.user_json(id) }))
    }

    pub fn roles_json(&self) -> Value {
        json!([{
            "id": BOT_ROLE.to_string(), "name": "threadgate", "permissions": "309237746752", "position": 1,
            "color": 0, "colors": { "primary_color": 0, "secondary_color": null, "tertiary_color": null },
            "hoist": false, "managed": true, "mentionable": false, "icon": null, "unicode_emoji": null,
            "flags": 0, "tags": { "bot_id": BOT.to_string() },
        }])
    }

    pub fn guild_json(&self) -> Value {
        let settings = json!({
            "id": GUILD.to_string(), "name": "Shop", "owner_id": "1", "afk_channel_id": null,
            "afk_timeout": 300, "verification_level": 0, "default_message_notifications": 1,
            "explicit_content_filter": 0, "mfa_level": 0, "system_channel_flags": 0, "premium_tier": 0,
            "preferred_locale": "en-US", "nsfw_level": 0, "premium_progress_bar_enabled": false,
            "joined_at": LONG_AGO, "large": false, "unavailable": false, "member_count": self.users.len(),
        });
        let contents = json!({
            "roles": self.roles_json(), "members": [self.full_member_json(BOT)],
            "channels": self.guild_channels_json(), "threads": self.active_threads_json(),
            "emojis": [], "stickers": [], "features": [], "voice_states": [], "presences": [],
            "stage_instances": [], "guild_scheduled_events": [],
        });
        merged(settings, contents)
    }
}

/// What helps when a test gives up waiting.
impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stage.read(|scene| write!(f, "{scene:#?}"))
    }
}

pub fn now() -> String {
    format!("{:.6}", Timestamp::now()).replace('Z', "+00:00")
}

/// Zero, which names nothing, if it is no id.
pub fn id(text: &str) -> u64 {
    text.parse().unwrap_or(0)
}

pub fn id_in(value: &Value) -> u64 {
    value.as_str().map_or(0, id)
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
