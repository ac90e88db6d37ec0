//! Where an accepted change went.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ids::TaskId;
use super::plan::{Base, CommitId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub task: TaskId,
    /// The commit's parent, and the branch that the work is meant for.
    pub base: Base,
    pub commit: CommitId,
    pub destination: Destination,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Destination {
    WorkingFiles,
    Branch(String),
    Pushed(String),
    PullRequest { branch: String, number: u64, url: String },
}

/// Completes "T12 is …".
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WorkingFiles => f.write_str("in the working files"),
            Self::Branch(branch) => write!(f, "on the branch {branch}"),
            Self::Pushed(branch) => write!(f, "pushed to the branch {branch}"),
            Self::PullRequest { branch, number, .. } => {
                write!(f, "in pull request {number}, on the branch {branch}")
            }
        }
    }
}
