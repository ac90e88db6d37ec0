//! Who is who and where is where. Events carry only ids, so the rest is looked up and remembered.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use slack_morphism::prelude::*;
use threadgate_adapter::{SendError, Sender, ThreadId, UserId};

use crate::address::{self, Place};
use crate::api::{Api, attempt};
use crate::failure::is_temporary;
use crate::payload::Channel;

/// How long an answer is trusted when access depends on it, and when it does not.
const BRIEFLY: Duration = Duration::from_secs(5 * 60);
const LONG: Duration = Duration::from_secs(60 * 60);

/// A name is not worth missing the three seconds that Slack allows for an acknowledgement.
const NAME_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Identity {
    pub user: String,
    pub bot: String,
    pub team: String,
}

#[derive(Clone)]
struct Profile {
    sender: Sender,
    team: Option<SlackTeamId>,
}

pub struct Directory {
    api: Arc<Api>,
    verify_membership: bool,
    identity: OnceLock<Identity>,
    profiles: Cache<Profile>,
    external: Cache<bool>,
    direct_channels: Cache<String>,
}

impl Directory {
    pub fn new(api: Arc<Api>, verify_membership: bool) -> Self {
        Self {
            api,
            verify_membership,
            identity: OnceLock::new(),
            profiles: Cache::new(if verify_membership { BRIEFLY } else { LONG }),
            external: Cache::new(BRIEFLY),
            direct_channels: Cache::new(LONG),
        }
    }

    pub async fn identity(&self) -> Result<&Identity, SendError> {
        match self.identity.get() {
            Some(identity) => Ok(identity),
            None => self.check_token().await,
        }
    }

    pub async fn check_token(&self) -> Result<&Identity, SendError> {
        let found = attempt(self.api.session()?.auth_test()).await?;
        let bot = found.bot_id.ok_or_else(|| SendError::Rejected("it is not a bot's token".to_owned()))?;
        Ok(self.identity.get_or_init(|| Identity {
            user: found.user_id.0,
            bot: bot.0,
            team: found.team_id.0,
        }))
    }

    /// Fails only if membership matters and cannot be learned for now.
    pub async fn sender(&self, user: &str) -> Result<Sender, SendError> {
        if !self.verify_membership {
            return Ok(self.best_known(user).await);
        }
        match self.profile(user).await {
            Ok(profile) => Ok(profile.sender),
            Err(error) if is_temporary(&error) => Err(error),
            Err(error) => {
                tracing::warn!(user, %error, "cannot tell whether a Slack user is a member");
                Ok(unknown(user))
            }
        }
    }

    /// A display name, or failing that the id.
    pub async fn name(&self, user: &str) -> String {
        self.best_known(user).await.name
    }

    /// The user's own workspace, which in a shared channel may not be ours.
    pub async fn team_of(&self, user: &str) -> Result<SlackTeamId, SendError> {
        match self.profile(user).await?.team {
            Some(team) => Ok(team),
            None => Ok(self.identity().await?.team.clone().into()),
        }
    }

    /// Whether another organisation shares the channel. One that Slack will not describe counts as shared.
    pub async fn is_external(&self, channel: &str) -> Result<bool, SendError> {
        #[derive(Deserialize)]
        struct Info {
            channel: Channel,
        }

        match self.external.get(channel) {
            Some(external) => return Ok(external),
            None if address::is_direct(channel) => return Ok(false),
            None => {}
        }
        let info = self.api.get::<Info>("conversations.info", &[("channel", Some(channel))]).await;
        match info.map_err(SendError::from) {
            Ok(Info { channel: found }) => Ok(self.external.put(channel, found.is_ext_shared)),
            Err(error) if is_temporary(&error) => Err(error),
            Err(error) => {
                tracing::warn!(channel, %error, "cannot tell whether a Slack channel is shared");
                Ok(true)
            }
        }
    }

    pub async fn place(&self, thread: &ThreadId) -> Result<Place, SendError> {
        match address::split_thread(thread) {
            (user, None) => self.direct_place(user).await,
            (channel, root) => Ok(Place::new(channel, root)),
        }
    }

    pub async fn direct_place(&self, user: &str) -> Result<Place, SendError> {
        if let Some(channel) = self.direct_channels.get(user) {
            return Ok(Place { channel, root: None });
        }
        // slack-morphism sends `users` as a list, and Slack asks for text.
        let opened: SlackApiConversationsOpenResponse<SlackBasicChannelInfo> =
            self.api.post("conversations.open", &json!({ "users": user })).await?;
        Ok(Place { channel: self.direct_channels.put(user, opened.channel.id.0), root: None })
    }

    pub fn note_external(&self, channel: &str, external: bool) {
        self.external.put(channel, external);
    }

    pub fn note_direct_channel(&self, user: &str, channel: &str) {
        self.direct_channels.put(user, channel.to_owned());
    }

    async fn best_known(&self, user: &str) -> Sender {
        match tokio::time::timeout(NAME_TIMEOUT, self.profile(user)).await {
            Ok(Ok(profile)) => profile.sender,
            Ok(Err(_)) | Err(_) => unknown(user),
        }
    }

    async fn profile(&self, id: &str) -> Result<Profile, SendError> {
        if let Some(profile) = self.profiles.get(id) {
            return Ok(profile);
        }
        let team = &self.identity().await?.team;
        let request = SlackApiUsersInfoRequest::new(id.into());
        let user = attempt(self.api.session()?.users_info(&request)).await?.user;
        let groups = Vec::from_iter(is_full_member(&user, team).then(|| format!("slack:workspace:{team}")));
        let names = [user.profile.and_then(|profile| profile.display_name), user.real_name, user.name];
        let name = names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_else(|| id.to_owned());
        let sender = Sender { id: UserId::new(id), name, groups, is_bot: user.flags.is_bot == Some(true) };
        Ok(self.profiles.put(id, Profile { sender, team: user.team_id }))
    }
}

/// Someone about whom only the id is known.
pub fn unknown(user: &str) -> Sender {
    Sender { id: UserId::new(user), name: user.to_owned(), groups: Vec::new(), is_bot: false }
}

fn is_full_member(user: &SlackUser, team: &str) -> bool {
    let flags = &user.flags;
    let bars =
        [flags.is_restricted, flags.is_ultra_restricted, flags.is_stranger, flags.is_bot, user.deleted];
    // In an Enterprise organisation a person belongs to several workspaces, and `team_id` names just one.
    let others = user.enterprise_user.iter().flat_map(|enterprise| enterprise.teams.iter().flatten());
    !bars.contains(&Some(true)) && user.team_id.iter().chain(others).any(|found| found.0 == team)
}

struct Cache<T> {
    lifetime: Duration,
    entries: Mutex<HashMap<String, (Instant, T)>>,
}

impl<T: Clone> Cache<T> {
    fn new(lifetime: Duration) -> Self {
        Self { lifetime, entries: Mutex::default() }
    }

    fn get(&self, key: &str) -> Option<T> {
        let entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        entries.get(key).filter(|(at, _)| at.elapsed() < self.lifetime).map(|(_, value)| value.clone())
    }

    fn put(&self, key: &str, value: T) -> T {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.len() == entries.capacity() {
            entries.retain(|_, (at, _)| at.elapsed() < self.lifetime);
        }
        entries.insert(key.to_owned(), (Instant::now(), value.clone()));
        value
    }
}
