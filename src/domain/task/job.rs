//! A task's runs. Those that write or deliver carry the value that allows it.

use serde::{Deserialize, Serialize};

use crate::domain::access::{Requester, Role};
use crate::domain::approval::{AcceptedChange, ConfirmedPlan, UnconfinedLeave};
use crate::domain::delivery::Delivery;
use crate::domain::ids::ConversationId;
use crate::domain::letter::Address;
use crate::domain::outcome::Outcome;
use crate::domain::permission::Ask;
use crate::domain::plan::{Base, CommitId, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    Build {
        plan: ConfirmedPlan,
        /// Each write and command waits for a person.
        asks_first: bool,
        ruling: Option<Ruling>,
    },
    /// Seals the copy as one commit, runs the checks on it, and scans it for secrets.
    Check {
        plan: ConfirmedPlan,
        summary: String,
        /// A failure goes back to the agent, and nobody is shown this attempt.
        may_repair: bool,
        ruling: Option<Ruling>,
    },
    Review {
        plan: ConfirmedPlan,
        outcome: Outcome,
        steers: Vec<String>,
    },
    /// Moves the sealed work to the plan's base.
    Rebase {
        plan: ConfirmedPlan,
        sealed: CommitId,
    },
    /// Apart from `Deliver`, which when repeated would take its own push for someone else's.
    CompareBase(Terms),
    Deliver {
        change: AcceptedChange,
        description: String,
    },
    RemoveCopy,
    DraftRevert(Revert),
}

/// The answer to what a run paused to ask. It holds for one run only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ruling {
    Allowed,
    AllowedUnconfined(UnconfinedLeave),
    Denied,
}

/// Someone's wish to undo a delivery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revert {
    pub by: Requester,
    pub address: Address,
    pub conversation: ConversationId,
    pub repo: String,
    pub delivery: Delivery,
}

#[derive(Clone, Debug)]
pub enum End {
    Built {
        summary: String,
    },
    Paused(Pause),
    Checked(Box<Outcome>),
    Reviewed(Box<Outcome>),
    Rebased {
        conflicts: Vec<String>,
    },
    /// With the newer base, if there is one.
    BaseCompared(Option<Base>),
    Delivered(Delivery),
    CopyRemoved,
    RevertDrafted(Box<Revert>, Result<Box<Terms>, String>),
}

/// Why a task waits with its copy kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pause {
    Stopped {
        by: String,
    },
    Question {
        question: String,
        choices: Vec<String>,
    },
    /// One of the agent's calls waits for Allow.
    Leave {
        ask: Ask,
        is_unconfined: bool,
    },
    /// The repository's own setup or checks wait for an admin, on a machine with no sandbox.
    Unconfined(Vec<String>),
    /// The daemon went down during this command, so its effect is unknown.
    Interrupted {
        command: String,
    },
    StepLimit,
    CapReached,
    Failed(String),
}

impl Ruling {
    pub fn unconfined(&self) -> Option<&UnconfinedLeave> {
        match self {
            Self::AllowedUnconfined(leave) => Some(leave),
            Self::Allowed | Self::Denied => None,
        }
    }
}

impl Pause {
    pub(super) fn waits_for_allow(&self) -> bool {
        matches!(self, Self::Leave { .. } | Self::Unconfined(_))
    }

    /// What Allow would run outside the sandbox.
    pub(super) fn unconfined_commands(&self) -> Option<&[String]> {
        match self {
            Self::Leave { ask: Ask::Command(command), is_unconfined: true } => {
                Some(std::slice::from_ref(command))
            }
            Self::Unconfined(commands) => Some(commands),
            _ => None,
        }
    }

    /// Who can let the task go on.
    pub(super) fn needs(&self) -> Role {
        if *self == Self::CapReached || self.unconfined_commands().is_some() {
            Role::Admin
        } else {
            Role::Approver
        }
    }
}
