//! Work that happens outside a transaction, and what it reports back.

use serde::{Deserialize, Serialize};
use threadgate_adapter::Upload;

use super::export::Export;
use super::ids::{ConversationId, TaskId};
use super::plan::Usage;
use super::transcript::Entry;
use super::{conversation, task};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    Conversation(ConversationId, Box<conversation::Job>),
    Task(TaskId, Box<task::Job>),
    Export(Export),
}

#[derive(Clone, Debug)]
pub enum Report<End> {
    Step(Progress),
    Ended(End),
    /// It was cancelled, and nothing of it is running any more.
    Cancelled,
    /// The cause is fit to show to a person.
    Failed(String),
}

/// One finished step of a run that goes on.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub entries: Vec<Entry>,
    pub usage: Usage,
    /// One line on what happens next.
    pub activity: Option<String>,
    pub artifacts: Vec<Upload>,
}
