//! A conversation's runs.

use serde::{Deserialize, Serialize};
use threadgate_adapter::{MessageId, Quote, UserId};

use super::Work;
use crate::domain::delivery::Delivery;
use crate::domain::ids::{PostId, TaskId};
use crate::domain::letter::Address;
use crate::domain::plan::{Plan, Terms};
use crate::domain::policy::Mode;
use crate::domain::transcript::{Entry, Reply, SentFile};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    /// Fetches what a request refers to. A plain request needs none of it.
    Gather {
        answering: Answering,
        /// First leave a moment for further parts to arrive.
        linger: bool,
        history_before: Option<MessageId>,
        files: Vec<SentFile>,
    },
    Turn {
        answering: Answering,
        setting: Setting,
    },
}

/// What a turn reads, and what comes of a change that it proposes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub repo: String,
    pub mode: Mode,
    /// Unaccepted work, which is read in place of the base.
    pub copy: Option<Box<Work>>,
    pub revises: Option<TaskId>,
    pub pull_request: Option<Box<Delivery>>,
}

/// The message that a turn's previews show in, and its end replaces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answering {
    pub post: PostId,
    pub address: Address,
    pub requester: UserId,
}

#[derive(Clone, Debug)]
pub enum End {
    Gathered(Gathered),
    Answered(Reply),
    Asked {
        entries: Vec<Entry>,
        question: String,
        choices: Vec<String>,
    },
    Proposed {
        entries: Vec<Entry>,
        preface: String,
        plan: Box<Plan>,
        /// `None` in a mode that only offers.
        terms: Option<Box<Terms>>,
        revises: Option<TaskId>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Gathered {
    pub history: Vec<Quote>,
    /// The files that the agent can read or see.
    pub files: Vec<SentFile>,
    /// The words of voice notes.
    pub speech: Vec<String>,
    /// A sentence for each thing that could not be read.
    pub problems: Vec<String>,
}

impl Job {
    pub fn answering(&self) -> &Answering {
        match self {
            Self::Gather { answering, .. } | Self::Turn { answering, .. } => answering,
        }
    }
}
