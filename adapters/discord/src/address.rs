//! How Discord's ids are spelled in the engine's opaque ones. The spellings are stored, so they never change.

use std::fmt;
use std::str::FromStr;

use serenity::all::{ChannelId, GuildId, MessageId, RoleId, UserId};
use threadgate_adapter::{self as api, Platform, SendError, Thread, ThreadId, ThreadKind};

pub fn platform() -> Platform {
    Platform::new("discord")
}

/// Where a conversation takes place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// Spelled `user`.
    Direct(UserId),
    /// Spelled `parent/id`. A thread shares its id with the message that it starts from, so it can be
    /// named before it exists.
    Thread { parent: ChannelId, id: ChannelId },
    /// Spelled `#id`: a channel itself, for what has no message to start a thread from.
    Channel(ChannelId),
}

impl Address {
    pub fn thread(self) -> Thread {
        let (id, kind) = match self {
            Self::Direct(user) => (user.to_string(), ThreadKind::Direct),
            Self::Thread { parent, id } => (format!("{parent}/{id}"), ThreadKind::Shared),
            Self::Channel(id) => (format!("#{id}"), ThreadKind::Flat),
        };
        Thread { platform: platform(), id: ThreadId::new(id), kind }
    }

    /// The access entries that name it. A thread goes by its channel's.
    pub fn places(self, guild: Option<GuildId>) -> Vec<String> {
        let channel = match self {
            Self::Direct(_) => None,
            Self::Thread { parent: channel, .. } | Self::Channel(channel) => Some(channel),
        };
        channel.map(|id| format!("discord:channel:{id}")).into_iter().chain(guild.map(guild_entry)).collect()
    }
}

impl FromStr for Address {
    type Err = SendError;

    fn from_str(text: &str) -> Result<Self, SendError> {
        Ok(match (text.strip_prefix('#'), text.split_once('/')) {
            (Some(id), _) => Self::Channel(parse_id(id)?),
            (None, Some((parent, id))) => Self::Thread { parent: parse_id(parent)?, id: parse_id(id)? },
            (None, None) => Self::Direct(parse_id(text)?),
        })
    }
}

/// Spelled `channel/message`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageAddress {
    pub channel: ChannelId,
    pub message: MessageId,
}

impl MessageAddress {
    pub fn of(message: &serenity::all::Message) -> Self {
        Self { channel: message.channel_id, message: message.id }
    }

    pub fn id(self) -> api::MessageId {
        api::MessageId::new(self.to_string())
    }

    /// The thread that starts, or would start, from this message.
    pub fn opened_thread(self) -> ChannelId {
        self.message.get().into()
    }
}

impl fmt::Display for MessageAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.channel, self.message)
    }
}

impl FromStr for MessageAddress {
    type Err = SendError;

    fn from_str(text: &str) -> Result<Self, SendError> {
        let (channel, message) = text.split_once('/').unwrap_or((text, ""));
        Ok(Self { channel: parse_id(channel)?, message: parse_id(message)? })
    }
}

/// The access entries of someone who is in this server with these roles.
pub fn groups(guild: GuildId, roles: &[RoleId]) -> Vec<String> {
    roles.iter().map(|role| format!("discord:role:{role}")).chain([guild_entry(guild)]).collect()
}

fn guild_entry(guild: GuildId) -> String {
    format!("discord:guild:{guild}")
}

pub fn parse_id<Id: FromStr>(text: &str) -> Result<Id, SendError> {
    text.parse().map_err(|_| SendError::Rejected(format!("\"{text}\" is not a Discord id")))
}
