//! What came of a build. All of it but the summary is measured by the daemon.

use serde::{Deserialize, Serialize};

use super::plan::CommitId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The agent's closing words, in Markdown.
    pub summary: String,
    /// `None` if the copy does not differ from its base.
    pub change: Option<Change>,
    pub checks: Vec<Check>,
}

/// The whole of a task's work, as one commit on its base.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub commit: CommitId,
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    pub verdict: Verdict,
    /// The last few KiB of what it printed.
    pub output: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    Failed { exit_code: i32 },
    TimedOut,
    CouldNotRun { cause: String },
}

impl Outcome {
    pub fn failed_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.verdict != Verdict::Passed)
    }
}

/// What a review or the scan for secrets has against a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub source: Scrutiny,
    pub text: String,
    pub blocking: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scrutiny {
    Correctness,
    Security,
    Secrets,
}
