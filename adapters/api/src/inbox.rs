//! The engine, as an adapter sees it.

use futures::future::BoxFuture;
use jiff::Timestamp;

use crate::{Inbound, Sender, ThreadId, UserId, View};

/// Each adapter is given its own.
#[async_trait::async_trait]
pub trait Inbox: Send + Sync {
    /// Resolves once the event is durable; only then may the platform be acknowledged.
    ///
    /// Events are applied in the order of these calls, however their futures are polled. Submit a
    /// whole batch before awaiting any of it, and it shares a commit. Repeats are harmless.
    fn submit(&self, inbound: Inbound) -> BoxFuture<'static, Result<Receipt, Unavailable>>;

    /// Feeds the readiness check.
    fn set_connected(&self, connected: bool);

    /// Where to catch up from. `None` until the first checkpoint.
    async fn resume_point(&self) -> Result<Option<ResumePoint>, Unavailable>;

    /// Records that all that was said before `through` has been submitted.
    async fn checkpoint(&self, through: Timestamp) -> Result<(), Unavailable>;

    /// The commands to list in the platform's own menu.
    fn commands(&self) -> &[CommandInfo];

    /// Requests to offer someone who has not said anything yet.
    fn suggested_prompts(&self) -> &[&'static str];

    /// Completions for a command's argument, as (label, value).
    async fn complete(&self, sender: &Sender, command: &str, typed: &str) -> Vec<(String, String)>;

    /// What waits for this person, as sections of a page. Presses on it happen in their DM.
    async fn home(&self, sender: &Sender) -> Result<Vec<View>, Unavailable>;
}

/// What to tell the sender, and nobody else, while acknowledging.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Receipt {
    /// Nothing: any answer is posted to the thread.
    Taken,
    /// Why a press changed nothing, as plain text. Never given for a message.
    Private(String),
    /// The press needs words. Given only where [`crate::Capabilities::forms`] is set.
    Ask(Form),
}

/// One text field. Submitting it is a [`crate::Press`] in the same thread, with this payload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// At most 24 characters.
    pub title: String,
    /// At most 45 characters.
    pub label: String,
    pub payload: String,
}

/// The store could not be reached and nothing was recorded, so do not acknowledge.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the store is unavailable")]
pub struct Unavailable;

#[derive(Clone, Debug, PartialEq)]
pub struct ResumePoint {
    pub since: Timestamp,
    /// Threads that hold a conversation, most recently active first.
    pub threads: Vec<ThreadId>,
    /// People who are admitted by id, and so may have sent a first DM.
    pub users: Vec<UserId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandInfo {
    pub name: &'static str,
    pub description: &'static str,
    /// Describes the one free-text argument, if it takes any.
    pub argument: Option<&'static str>,
}
