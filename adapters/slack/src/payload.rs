//! Slack's messages and events, as far as we read them.
//!
//! slack-morphism's models of these drop fields that we need: whether a channel is shared, a file's size,
//! the author of a thread's root or of a forwarded message, and the thread of an edit or a press.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use slack_morphism::prelude::{
    SlackAgentSessionStoppedEvent, SlackBasicUserInfo, SlackInteractionActionInfo, SlackMessageEventType,
    SlackViewState,
};

use crate::blocks;
use crate::directory::Identity;

/// What one socket envelope or webhook request carries.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Payload {
    EventCallback {
        event: Box<Event>,
        is_ext_shared_channel: Option<bool>,
    },
    BlockActions(Box<BlockActions>),
    ViewSubmission(ViewSubmission),
    MessageAction(Box<MessageAction>),
    UrlVerification {
        challenge: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Message(MessageEvent),
    AppMention(MessageEvent),
    AppHomeOpened {
        user: String,
        channel: String,
        tab: Option<String>,
    },
    AgentSessionStopped(SlackAgentSessionStoppedEvent),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct MessageEvent {
    pub channel: String,
    #[serde(flatten)]
    pub body: Box<Message>,
    /// For a change or a deletion, whose own `body` holds only its time and subtype.
    pub message: Option<Box<Message>>,
    pub previous_message: Option<Box<Message>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub ts: String,
    pub thread_ts: Option<String>,
    pub subtype: Option<SlackMessageEventType>,
    pub text: Option<String>,
    pub user: Option<String>,
    pub bot_id: Option<String>,
    pub username: Option<String>,
    pub bot_profile: Option<BotProfile>,
    pub parent_user_id: Option<String>,
    pub edited: Option<IgnoredAny>,
    pub latest_reply: Option<String>,
    pub files: Vec<File>,
    pub attachments: Vec<Unfurl>,
    pub blocks: Vec<Value>,
    pub metadata: Option<Value>,
}

impl Message {
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// Its text, and what its blocks show besides. Slack repeats rich text in `text` itself.
    pub fn shown_text(&self) -> String {
        let mut lines = blocks::lines(self.blocks.iter().filter(|block| block["type"] != "rich_text"));
        lines.retain(|line| !self.text().contains(line));
        lines.insert(0, self.text().to_owned());
        lines.join("\n")
    }

    pub fn is_from(&self, identity: &Identity) -> bool {
        self.user.as_ref() == Some(&identity.user) || self.bot_id.as_ref() == Some(&identity.bot)
    }

    /// Someone's words, and not a notice such as a join or a change of topic.
    pub fn is_speech(&self) -> bool {
        use SlackMessageEventType::{BotMessage, FileShare, MeMessage, ThreadBroadcast};
        matches!(self.subtype, None | Some(BotMessage | FileShare | MeMessage | ThreadBroadcast))
    }

    /// The root of its thread, unless it is at the top level.
    pub fn parent(&self) -> Option<&str> {
        self.thread_ts.as_deref().filter(|root| *root != self.ts)
    }
}

#[derive(Deserialize)]
pub struct BotProfile {
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub struct File {
    pub id: String,
    pub name: Option<String>,
    pub mimetype: Option<String>,
    pub size: Option<u64>,
}

/// A forwarded message, a link's preview or a bot's legacy attachment.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Unfurl {
    pub author_id: Option<String>,
    pub author_name: Option<String>,
    pub service_name: Option<String>,
    pub channel_id: Option<String>,
    /// Text for a forwarded message, and a number elsewhere.
    pub ts: Option<Value>,
    pretext: Option<String>,
    title: Option<String>,
    text: Option<String>,
    fields: Vec<Value>,
    blocks: Vec<Value>,
    fallback: Option<String>,
    pub files: Vec<File>,
}

impl Unfurl {
    /// Its words as mrkdwn, if it shows any.
    pub fn shown_text(&self) -> Option<String> {
        let mut lines: Vec<_> =
            [&self.pretext, &self.title, &self.text].into_iter().flatten().cloned().collect();
        let part = |field: &Value, name| field[name].as_str().unwrap_or_default().to_owned();
        lines.extend(
            self.fields.iter().map(|field| format!("{}: {}", part(field, "title"), part(field, "value"))),
        );
        lines.extend(blocks::lines(&self.blocks));
        lines.retain(|line| !line.is_empty());
        if lines.is_empty() { self.fallback.clone() } else { Some(lines.join("\n")) }
    }
}

#[derive(Deserialize)]
pub struct Channel {
    pub id: String,
    #[serde(default)]
    pub is_ext_shared: bool,
}

#[derive(Deserialize)]
pub struct BlockActions {
    pub user: SlackBasicUserInfo,
    pub trigger_id: String,
    pub container: Container,
    pub message: Option<Message>,
    pub actions: Vec<SlackInteractionActionInfo>,
}

/// What holds a pressed button. App Home has none of these fields.
#[derive(Deserialize)]
pub struct Container {
    pub channel_id: Option<String>,
    pub message_ts: Option<String>,
    pub thread_ts: Option<String>,
}

#[derive(Deserialize)]
pub struct ViewSubmission {
    pub user: SlackBasicUserInfo,
    pub trigger_id: String,
    pub view: SubmittedView,
}

#[derive(Deserialize)]
pub struct SubmittedView {
    pub private_metadata: String,
    pub state: SlackViewState,
}

#[derive(Deserialize)]
pub struct MessageAction {
    pub user: SlackBasicUserInfo,
    pub trigger_id: String,
    pub message: Message,
}
