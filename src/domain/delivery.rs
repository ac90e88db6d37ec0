//! Where an accepted change went.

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
