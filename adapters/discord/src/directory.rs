//! What Discord's events leave unsaid: which channel is whose DM, and which is a thread of what.
//! It is only a cache. Whatever it lacks, as after a restart, is asked for.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;
use serenity::all::{
    Channel, ChannelId, ChannelType, GuildChannel, GuildId, PrivateChannel, Role, RoleId, UserId,
};
use serenity::http::{LightMethod, Route};

use crate::error::{CallError, if_visible};
use crate::rest::Rest;

/// A table that grows past this many entries starts afresh.
const CAPACITY: usize = 50_000;

#[derive(Clone, Copy, Debug)]
pub enum Location {
    Direct(UserId),
    Thread { guild: GuildId, parent: ChannelId },
    Channel { guild: GuildId, has_threads: bool },
}

impl Location {
    pub fn in_guild(guild: GuildId, kind: ChannelType, parent: Option<ChannelId>) -> Self {
        match (kind, parent) {
            (
                ChannelType::PublicThread | ChannelType::PrivateThread | ChannelType::NewsThread,
                Some(parent),
            ) => Self::Thread { guild, parent },
            _ => Self::Channel { guild, has_threads: matches!(kind, ChannelType::Text | ChannelType::News) },
        }
    }

    pub fn guild(self) -> Option<GuildId> {
        match self {
            Self::Direct(_) => None,
            Self::Thread { guild, .. } | Self::Channel { guild, .. } => Some(guild),
        }
    }
}

pub struct Directory {
    rest: Arc<Rest>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    channels: HashMap<ChannelId, Location>,
    dms: HashMap<UserId, ChannelId>,
    /// The names of threads that a mention asked for and no post has opened yet.
    unopened: HashMap<ChannelId, String>,
    bot_roles: HashMap<GuildId, Option<RoleId>>,
}

impl Directory {
    pub fn new(rest: Arc<Rest>) -> Self {
        Self { rest, known: Mutex::default() }
    }

    pub fn learn(&self, channel: ChannelId, location: Location) {
        let mut known = self.known();
        known.unopened.remove(&channel);
        remember(&mut known.channels, channel, location);
        if let Location::Direct(user) = location {
            remember(&mut known.dms, user, channel);
        }
    }

    pub fn learn_channel(&self, guild: GuildId, channel: &GuildChannel) -> Location {
        let location = Location::in_guild(guild, channel.kind, channel.parent_id);
        self.learn(channel.id, location);
        location
    }

    /// `None` if there is no such channel, or the bot may not see it.
    pub async fn locate(&self, id: ChannelId) -> Result<Option<Location>, CallError> {
        if let Some(location) = self.known().channels.get(&id) {
            return Ok(Some(*location));
        }
        Ok(match if_visible(self.rest.get(Route::Channel { channel_id: id }).await)? {
            Some(Channel::Guild(channel)) => Some(self.learn_channel(channel.guild_id, &channel)),
            Some(Channel::Private(dm)) => {
                self.learn(id, Location::Direct(dm.recipient.id));
                Some(Location::Direct(dm.recipient.id))
            }
            _ => None,
        })
    }

    pub async fn dm_channel(&self, user: UserId) -> Result<ChannelId, CallError> {
        if let Some(channel) = self.known().dms.get(&user) {
            return Ok(*channel);
        }
        Ok(self.open_dm(user).await?.id)
    }

    /// Opening a DM shows the user nothing, and gives the same channel each time.
    pub async fn open_dm(&self, user: UserId) -> Result<PrivateChannel, CallError> {
        let body = json!({ "recipient_id": user });
        let dm: PrivateChannel = self.rest.send(LightMethod::Post, Route::UserMeDmChannels, &body).await?;
        self.learn(dm.id, Location::Direct(user));
        Ok(dm)
    }

    pub fn dm_users(&self) -> Vec<UserId> {
        self.known().dms.keys().copied().collect()
    }

    pub fn plan_thread(&self, thread: ChannelId, name: String) {
        let mut known = self.known();
        if !known.channels.contains_key(&thread) {
            remember(&mut known.unopened, thread, name);
        }
    }

    pub fn cancel_plan(&self, thread: ChannelId) {
        self.known().unopened.remove(&thread);
    }

    pub fn planned_name(&self, thread: ChannelId) -> Option<String> {
        self.known().unopened.get(&thread).cloned()
    }

    pub async fn is_open(&self, thread: ChannelId) -> Result<bool, CallError> {
        Ok(self.planned_name(thread).is_none() && self.locate(thread).await?.is_some())
    }

    /// The role that Discord made for the bot. It has the bot's name, so people mention it by mistake.
    pub async fn bot_role(&self, guild: GuildId, bot: UserId) -> Result<Option<RoleId>, CallError> {
        if let Some(role) = self.known().bot_roles.get(&guild) {
            return Ok(*role);
        }
        let roles = if_visible(self.rest.get::<Vec<Role>>(Route::GuildRoles { guild_id: guild }).await)?;
        let role = roles.iter().flatten().find(|role| role.tags.bot_id == Some(bot)).map(|role| role.id);
        remember(&mut self.known().bot_roles, guild, role);
        Ok(role)
    }

    /// A bot that leaves a server and returns gets a new role.
    pub fn forget_bot_role(&self, guild: GuildId) {
        self.known().bot_roles.remove(&guild);
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().expect("no panic holds the lock")
    }
}

fn remember<Key: Eq + Hash, Value>(table: &mut HashMap<Key, Value>, key: Key, value: Value) {
    if table.len() >= CAPACITY {
        table.clear();
    }
    table.insert(key, value);
}
