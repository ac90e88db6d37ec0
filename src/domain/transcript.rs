//! The stored record of a conversation or a task, in a form that belongs to no model provider.

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Attachment, Platform, Quote};

use super::context::{Context, Effect};
use super::ids::{ConversationId, EntryId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    /// Words addressed to the agent by an admitted person: a request or a steer.
    Said(Utterance),
    /// Words that were not addressed to the agent, or not by someone who may instruct it.
    Overheard(Vec<Quote>),
    /// A fact from the daemon's own records, such as a decision or the result of a check.
    Note(String),
    Reply(Reply),
    ToolResult {
        call_id: String,
        output: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Utterance {
    pub author: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<Quote>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<SentFile>,
}

/// A file that someone sent. The turn that it came with downloads it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SentFile {
    /// Its name in the conversation's folder: one safe path part, unique there.
    pub name: String,
    pub platform: Platform,
    pub source: Attachment,
}

/// One response of the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// What the provider wants sent back with it, such as thinking signatures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_state: Option<serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: serde_json::Value,
}

/// The end of a chain of entries. A task's chain branches off its conversation's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    conversation: ConversationId,
    task: Option<TaskId>,
    head: Option<EntryId>,
    length: i64,
}

/// An entry in its place.
#[derive(Debug)]
pub struct Recorded {
    pub id: EntryId,
    pub parent: Option<EntryId>,
    pub conversation: ConversationId,
    pub task: Option<TaskId>,
    /// Counted from 1 within the conversation, or within the task.
    pub number: i64,
    pub entry: Entry,
}

impl Transcript {
    pub fn new(conversation: ConversationId, task: Option<TaskId>) -> Self {
        Self { conversation, task, head: None, length: 0 }
    }

    pub fn head(&self) -> Option<EntryId> {
        self.head
    }

    /// Makes the next entry follow this one.
    pub fn branch_from(&mut self, entry: Option<EntryId>) {
        self.head = entry;
    }

    pub fn append(&mut self, entry: Entry, context: &mut Context) -> EntryId {
        let id = context.id();
        self.length += 1;
        context.effects.push(Effect::Record(Recorded {
            id,
            parent: self.head.replace(id),
            conversation: self.conversation,
            task: self.task,
            number: self.length,
            entry,
        }));
        id
    }

    pub fn extend(&mut self, entries: impl IntoIterator<Item = Entry>, context: &mut Context) {
        for entry in entries {
            self.append(entry, context);
        }
    }
}
