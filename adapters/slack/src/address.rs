//! How Slack's addresses are written as the engine's opaque ids.
//!
//! A message is `channel:ts`, a thread is its root message, and the top level of a DM is the user's id.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use slack_morphism::{SlackChannelId, SlackTs};
use threadgate_adapter::{MessageId, Platform, SendError, Thread, ThreadId, ThreadKind, UserId};

/// The top level of a channel or DM, or one thread in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub channel: String,
    pub root: Option<String>,
}

impl Place {
    pub fn new(channel: &str, root: Option<&str>) -> Self {
        Self { channel: channel.to_owned(), root: root.map(str::to_owned) }
    }

    /// Where the message `ts` is answered. At the top of a channel it opens a thread; in a DM it does not.
    pub fn of_message(channel: &str, ts: &str, thread_ts: Option<&str>) -> Self {
        let parent = thread_ts.filter(|root| *root != ts);
        Self::new(channel, parent.or((!is_direct(channel)).then_some(ts)))
    }

    /// `user` is whoever acted there, who in a DM can only be its owner.
    pub fn thread(&self, user: &UserId) -> Thread {
        let Some(root) = &self.root else { return Thread::direct(platform(), user) };
        let kind = if is_direct(&self.channel) { ThreadKind::Direct } else { ThreadKind::Shared };
        Thread { platform: platform(), id: ThreadId::new(format!("{}:{root}", self.channel)), kind }
    }

    pub fn access_entries(&self) -> Vec<String> {
        if is_direct(&self.channel) { Vec::new() } else { vec![format!("slack:channel:{}", self.channel)] }
    }

    pub fn channel_id(&self) -> SlackChannelId {
        self.channel.clone().into()
    }

    pub fn thread_ts(&self) -> Option<SlackTs> {
        self.root.clone().map(SlackTs)
    }
}

pub fn platform() -> Platform {
    Platform::new("slack")
}

pub fn is_direct(channel: &str) -> bool {
    channel.starts_with('D')
}

/// The channel and the root, or only the user whose DM it is.
pub fn split_thread(thread: &ThreadId) -> (&str, Option<&str>) {
    let id = thread.as_str();
    id.split_once(':').map_or((id, None), |(channel, root)| (channel, Some(root)))
}

pub fn message_id(channel: &str, ts: &str) -> MessageId {
    MessageId::new(format!("{channel}:{ts}"))
}

pub fn split_message(message: &MessageId) -> Result<(SlackChannelId, SlackTs), SendError> {
    let (channel, ts) = message.as_str().split_once(':').ok_or(SendError::MessageGone)?;
    Ok((channel.into(), ts.into()))
}

/// A moment as a `ts`. They have a fixed width, so they sort as text.
pub fn ts(moment: Timestamp) -> String {
    let microseconds = moment.as_microsecond().max(0);
    format!("{:010}.{:06}", microseconds / 1_000_000, microseconds % 1_000_000)
}
