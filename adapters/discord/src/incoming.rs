//! Turns messages, and changes to them, into the engine's events.

use serenity::all::{
    ChannelId, Event as Dispatch, GuildId, Member, Message, MessageId, MessageType, RoleId, User, UserId,
};
use threadgate_adapter::{self as api, Addressee, Event, Inbound, Sender};

use crate::address::{self, Address, MessageAddress};
use crate::directory::{Directory, Location};
use crate::error::CallError;
use crate::rest::patiently;
use crate::{files, words};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub directory: &'a Directory,
    pub bot: UserId,
}

impl Reader<'_> {
    /// Learns from a gateway event, and gives what the engine should hear of it.
    pub async fn dispatch(self, dispatch: Dispatch) -> Result<Vec<Inbound>, CallError> {
        match dispatch {
            Dispatch::MessageCreate(created) => {
                let message = created.message;
                if message.guild_id.is_none() && message.author.id != self.bot {
                    self.directory.learn(message.channel_id, Location::Direct(message.author.id));
                }
                return Ok(Vec::from_iter(self.message(&message).await?));
            }
            Dispatch::MessageUpdate(update) if update.author.is_some() && update.content.is_some() => {
                let mut message = Message::default();
                update.apply_to_message(&mut message);
                return Ok(Vec::from_iter(self.edit(&message).await?));
            }
            Dispatch::MessageDelete(one) => return self.deletions(one.channel_id, &[one.message_id]).await,
            Dispatch::MessageDeleteBulk(many) => return self.deletions(many.channel_id, &many.ids).await,
            Dispatch::GuildCreate(created) => {
                let guild = created.guild;
                self.directory.forget_bot_role(guild.id);
                for channel in guild.channels.values().chain(&guild.threads) {
                    self.directory.learn_channel(guild.id, channel);
                }
            }
            Dispatch::ThreadCreate(created) => {
                self.directory.learn_channel(created.thread.guild_id, &created.thread);
            }
            // serenity files a known event here too, if it cannot read it.
            Dispatch::Unknown(unknown)
                if ["MESSAGE_CREATE", "INTERACTION_CREATE"].contains(&unknown.kind.as_str()) =>
            {
                tracing::warn!(kind = unknown.kind, "skipped an unreadable Discord event");
            }
            _ => {}
        }
        Ok(Vec::new())
    }

    /// `None` for the bot's own messages, and for a channel's talk that is not meant for it.
    pub async fn message(self, message: &Message) -> Result<Option<Inbound>, CallError> {
        let Some(heard) = self.hear(message).await? else { return Ok(None) };
        let at = MessageAddress::of(message);
        let addressee = self.addressee(message, heard.bot_role);
        if let Location::Channel { .. } = heard.location {
            if addressee != Addressee::Bot {
                return Ok(None);
            }
            if let (Address::Thread { id, .. }, None) = (heard.address, &message.thread) {
                self.directory.plan_thread(id, words::thread_name(message));
            }
        }
        let replied_to =
            message.message_reference.as_ref().filter(|_| message.kind == MessageType::InlineReply);
        // "What is in this?", as a reply to a file, is about that file.
        let is_for_bot = addressee == Addressee::Bot || matches!(heard.location, Location::Direct(_));
        let pointed_at = answered(message).filter(|target| is_for_bot && target.author.id != self.bot);
        let event = Event::Message(api::Message {
            id: at.id(),
            text: words::own_words(message, self.bot, heard.bot_role),
            addressee,
            reply_to: replied_to.and_then(|target| {
                Some(MessageAddress { channel: target.channel_id, message: target.message_id? }.id())
            }),
            quotes: answered(message)
                .and_then(words::quote)
                .into_iter()
                .chain(words::forwards(message))
                .collect(),
            attachments: [message].into_iter().chain(pointed_at).flat_map(files::attachments).collect(),
            // Discord turns a long paste into a file, and sends an album as one message.
            may_continue: false,
            // The first message of a forum post has the id of its thread.
            has_history: matches!(heard.location, Location::Thread { .. })
                && at.opened_thread() != at.channel,
        });
        Ok(Some(heard.inbound(at.to_string(), message, event)))
    }

    /// A link preview arrives as an update too, but leaves the time of the last edit as it was.
    async fn edit(self, message: &Message) -> Result<Option<Inbound>, CallError> {
        let Some(edited) = message.edited_timestamp.filter(|_| !message.author.bot) else { return Ok(None) };
        let Some(heard) = self.hear(message).await? else { return Ok(None) };
        let at = MessageAddress::of(message);
        if matches!(heard.location, Location::Channel { .. })
            && self.addressee(message, heard.bot_role) != Addressee::Bot
            && self.directory.planned_name(at.opened_thread()).is_none()
        {
            return Ok(None);
        }
        let event =
            Event::Edited { message: at.id(), text: words::own_words(message, self.bot, heard.bot_role) };
        Ok(Some(heard.inbound(format!("{at} edited {edited}"), message, event)))
    }

    async fn deletions(self, channel: ChannelId, messages: &[MessageId]) -> Result<Vec<Inbound>, CallError> {
        let Some(location) = patiently(|| self.directory.locate(channel)).await? else {
            return Ok(Vec::new());
        };
        let deletion = |&message: &MessageId| {
            let at = MessageAddress { channel, message };
            let nobody =
                Sender { id: api::UserId::new(""), name: String::new(), groups: Vec::new(), is_bot: false };
            let address = address_of(location, channel, Some(at.opened_thread()));
            inbound(
                format!("{at} deleted"),
                nobody,
                address,
                location.guild(),
                Event::Deleted { message: at.id() },
            )
        };
        Ok(messages.iter().map(deletion).collect())
    }

    async fn hear(self, message: &Message) -> Result<Option<Heard>, CallError> {
        if message.author.id == self.bot || !words::is_speech(message) {
            return Ok(None);
        }
        let Some(location) = patiently(|| self.directory.locate(message.channel_id)).await? else {
            return Ok(None);
        };
        let bot_role = match location.guild().filter(|_| !message.mention_roles.is_empty()) {
            Some(guild) => patiently(|| self.directory.bot_role(guild, self.bot)).await?,
            None => None,
        };
        // A reply to what the bot said in a channel carries on there.
        let opens = (!self.replies_to_bot(message)).then(|| MessageAddress::of(message).opened_thread());
        Ok(Some(Heard { location, address: address_of(location, message.channel_id, opens), bot_role }))
    }

    fn addressee(self, message: &Message, bot_role: Option<RoleId>) -> Addressee {
        let someone_else = |user: &User| user.id != message.author.id;
        if message.mentions_user_id(self.bot)
            || bot_role.is_some_and(|role| message.mention_roles.contains(&role))
            || self.replies_to_bot(message)
        {
            Addressee::Bot
        } else if message
            .mentions
            .iter()
            .chain(answered(message).map(|target| &target.author))
            .any(someone_else)
            || !message.mention_roles.is_empty()
        {
            Addressee::SomeoneElse
        } else {
            Addressee::Nobody
        }
    }

    fn replies_to_bot(self, message: &Message) -> bool {
        answered(message).is_some_and(|target| target.author.id == self.bot)
    }
}

/// What had to be looked up about a message.
struct Heard {
    location: Location,
    address: Address,
    bot_role: Option<RoleId>,
}

impl Heard {
    fn inbound(&self, key: String, message: &Message, event: Event) -> Inbound {
        let guild = self.location.guild();
        let member = guild.zip(message.member.as_deref()).map(|(guild, member)| Membership {
            guild,
            nickname: member.nick.as_deref(),
            roles: &member.roles,
        });
        let mut sender = sender(&message.author, member);
        sender.is_bot |= message.webhook_id.is_some();
        inbound(key, sender, self.address, guild, event)
    }
}

pub struct Membership<'a> {
    pub guild: GuildId,
    pub nickname: Option<&'a str>,
    pub roles: &'a [RoleId],
}

impl<'a> Membership<'a> {
    pub fn of(guild: GuildId, member: &'a Member) -> Self {
        Self { guild, nickname: member.nick.as_deref(), roles: &member.roles }
    }
}

pub fn sender(user: &User, member: Option<Membership<'_>>) -> Sender {
    Sender {
        id: api::UserId::new(user.id.to_string()),
        name: member.as_ref().and_then(|member| member.nickname).unwrap_or(user.display_name()).to_owned(),
        groups: member.map(|member| address::groups(member.guild, member.roles)).unwrap_or_default(),
        is_bot: user.bot || user.system,
    }
}

/// Where the answer belongs to what happened in `channel`, which `opens` this thread if it can.
pub fn address_of(location: Location, channel: ChannelId, opens: Option<ChannelId>) -> Address {
    match (location, opens) {
        (Location::Direct(user), _) => Address::Direct(user),
        (Location::Thread { parent, .. }, _) => Address::Thread { parent, id: channel },
        (Location::Channel { has_threads: true, .. }, Some(id)) => Address::Thread { parent: channel, id },
        (Location::Channel { .. }, _) => Address::Channel(channel),
    }
}

pub fn inbound(
    key: String,
    sender: Sender,
    address: Address,
    guild: Option<GuildId>,
    event: Event,
) -> Inbound {
    Inbound { key, sender, thread: address.thread(), places: address.places(guild), external: false, event }
}

fn answered(message: &Message) -> Option<&Message> {
    message.referenced_message.as_deref().filter(|_| message.kind == MessageType::InlineReply)
}
