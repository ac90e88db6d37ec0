//! Finds the messages that were sent while no session was listening.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serenity::all::{ChannelId, ChannelType, GuildChannel, GuildId, Member, MessageId, ThreadsData, User};
use serenity::http::Route;
use threadgate_adapter::{Inbound, ResumePoint};

use crate::address::Address;
use crate::error::{CallError, if_visible};
use crate::history::{self, Direction};
use crate::incoming::{self, Membership, Reader};
use crate::rest::{Rest, patiently};

const LONGEST_OUTAGE: Duration = Duration::from_hours(7 * 24);
/// No thread archives itself sooner after its last message.
const SOONEST_ARCHIVE: Duration = Duration::from_hours(1);
const CALLS_AT_ONCE: usize = 4;
const DISCORD_EPOCH_MS: i64 = 1_420_070_400_000;

pub struct CatchUp<'a> {
    rest: &'a Rest,
    reader: Reader<'a>,
    point: &'a ResumePoint,
    /// An id just before that of any missed message.
    after: MessageId,
    threads_may_be_archived: bool,
}

struct Missed {
    id: MessageId,
    author: User,
    guild: Option<GuildId>,
    inbound: Inbound,
}

impl<'a> CatchUp<'a> {
    pub fn new(rest: &'a Rest, reader: Reader<'a>, point: &'a ResumePoint, now: Timestamp) -> Self {
        let since = point.since.max(now - LONGEST_OUTAGE);
        let milliseconds = u64::try_from(since.as_millisecond() - DISCORD_EPOCH_MS).unwrap_or(0).max(1);
        let after = MessageId::new((milliseconds << 22) - 1);
        Self { rest, reader, point, after, threads_may_be_archived: since < now - SOONEST_ARCHIVE }
    }

    /// Oldest first, across all channels.
    pub async fn missed(&self, guilds: &[GuildId]) -> Result<Vec<Inbound>, CallError> {
        let mut channels = BTreeSet::new();
        channels.extend(gather(guilds.iter().copied(), |guild| self.stirred_channels(guild)).await?);

        // No call lists a bot's DMs, so we open those of everyone who may have written.
        let mut users = BTreeSet::from_iter(self.reader.directory.dm_users());
        let threads = self.point.threads.iter().map(|thread| thread.as_str());
        for address in threads.chain(self.point.users.iter().map(|user| user.as_str())) {
            match address.parse() {
                Ok(Address::Direct(user)) => drop(users.insert(user)),
                Ok(Address::Thread { id, .. }) if self.threads_may_be_archived => drop(channels.insert(id)),
                Ok(Address::Thread { .. } | Address::Channel(_)) | Err(_) => {}
            }
        }
        channels.extend(gather(users, |user| self.stirred_dm(user)).await?);

        let mut missed = gather(channels, |channel| self.read(channel)).await?;
        missed.sort_unstable_by_key(|missed| missed.id);
        self.with_memberships(missed).await
    }

    /// The server's channels and active threads whose last message is a missed one.
    async fn stirred_channels(&self, guild_id: GuildId) -> Result<Vec<ChannelId>, CallError> {
        let channels = patiently(|| self.rest.get::<Vec<GuildChannel>>(Route::GuildChannels { guild_id }));
        let threads = patiently(|| self.rest.get::<ThreadsData>(Route::GuildThreadsActive { guild_id }));
        let (channels, threads) = tokio::join!(channels, threads);
        let threads = if_visible(threads)?.into_iter().flat_map(|active| active.threads);
        let mut stirred = Vec::new();
        for channel in if_visible(channels)?.into_iter().flatten().chain(threads) {
            self.reader.directory.learn_channel(guild_id, &channel);
            if channel.last_message_id > Some(self.after) && channel.kind != ChannelType::Forum {
                stirred.push(channel.id);
            }
        }
        Ok(stirred)
    }

    async fn stirred_dm(&self, user: serenity::all::UserId) -> Result<Vec<ChannelId>, CallError> {
        let dm = if_visible(patiently(|| self.reader.directory.open_dm(user)).await)?;
        Ok(dm.iter().filter(|dm| dm.last_message_id > Some(self.after)).map(|dm| dm.id).collect())
    }

    async fn read(&self, channel: ChannelId) -> Result<Vec<Missed>, CallError> {
        let mut missed = Vec::new();
        let Some(location) = patiently(|| self.reader.directory.locate(channel)).await? else {
            return Ok(missed);
        };
        let mut from = Some(self.after);
        while let Some(after) = from {
            let page = patiently(|| history::page(self.rest, channel, Direction::After, after)).await;
            let Some(page) = if_visible(page)? else { break };
            for message in page.messages {
                if let Some(inbound) = self.reader.message(&message).await? {
                    missed.push(Missed {
                        id: message.id,
                        author: message.author,
                        guild: location.guild(),
                        inbound,
                    });
                }
            }
            from = page.next;
        }
        Ok(missed)
    }

    /// Unlike the gateway, history does not say which roles an author has.
    async fn with_memberships(&self, missed: Vec<Missed>) -> Result<Vec<Inbound>, CallError> {
        let mut members = HashMap::new();
        let mut inbounds = Vec::with_capacity(missed.len());
        for Missed { author, guild, mut inbound, .. } in missed {
            if let Some(guild_id) = guild.filter(|_| !inbound.sender.is_bot) {
                let member: &Option<Member> = match members.entry((guild_id, author.id)) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => {
                        let route = Route::GuildMember { guild_id, user_id: author.id };
                        unknown.insert(if_visible(patiently(|| self.rest.get(route)).await)?)
                    }
                };
                let member = member.as_ref().map(|member| Membership::of(guild_id, member));
                inbound.sender = incoming::sender(&author, member);
            }
            inbounds.push(inbound);
        }
        Ok(inbounds)
    }
}

async fn gather<Key, Found, Call: Future<Output = Result<Vec<Found>, CallError>>>(
    keys: impl IntoIterator<Item = Key>,
    find: impl Fn(Key) -> Call,
) -> Result<Vec<Found>, CallError> {
    let calls: Vec<_> = keys.into_iter().map(find).collect();
    stream::iter(calls).buffer_unordered(CALLS_AT_ONCE).try_concat().await
}
