//! A task's runs. Those that write or deliver carry the value that allows it.

use serde::{Deserialize, Serialize};
use threadgate_adapter::Upload;

use crate::domain::approval::{AcceptedChange, ConfirmedPlan};
use crate::domain::ids::ConversationId;
use crate::domain::letter::Address;
use crate::domain::outcome::Outcome;
use crate::domain::plan::{CommitId, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    Build(ConfirmedPlan),
    /// Seals the copy as one commit, and runs the repository's checks on it.
    Check {
        plan: ConfirmedPlan,
        summary: String,
    },
    Deliver(AcceptedChange),
    RemoveCopy,
    Diff {
        conversation: ConversationId,
        terms: Terms,
        commit: CommitId,
        to: Address,
    },
}

#[derive(Clone, Debug)]
pub enum End {
    Built { summary: String },
    Paused(Pause),
    Checked(Outcome),
    Delivered { branch: String },
    CopyRemoved,
    Diffed { to: Address, file: Result<Upload, String> },
}

/// Why a task waits with its copy kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pause {
    Stopped {
        by: String,
    },
    Question(String),
    /// The daemon went down during this command, so its effect is unknown.
    Interrupted {
        command: String,
    },
    StepLimit,
    CapReached,
    Failed(String),
}
