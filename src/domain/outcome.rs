//! What came of a build. All of it but the summary and the reviews' findings is measured by the daemon.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use threadgate_adapter::Upload;

use super::plan::{Base, CommitId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The agent's closing words, in Markdown.
    pub summary: String,
    /// `None` if the copy does not differ from its base.
    pub change: Option<Change>,
    pub diff: Option<Upload>,
    pub paths: Paths,
    /// The changed files that the plan does not name, if it names any.
    pub unplanned: Paths,
    pub checks: Vec<Check>,
    /// How the failed checks go on the base, by their commands.
    pub on_base: BTreeMap<String, Verdict>,
    pub findings: Vec<Finding>,
    /// Where the base is now, if it has moved.
    pub newer_base: Option<Base>,
}

/// The first few of any number of files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Paths {
    first: Vec<String>,
    more: usize,
}

impl Paths {
    const MOST_KEPT: usize = 50;

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }
}

impl FromIterator<String> for Paths {
    fn from_iter<I: IntoIterator<Item = String>>(paths: I) -> Self {
        let mut paths = paths.into_iter().fuse();
        Self { first: paths.by_ref().take(Self::MOST_KEPT).collect(), more: paths.count() }
    }
}

impl fmt::Display for Paths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.first.join(", "))?;
        if self.more == 0 { Ok(()) } else { write!(f, " and {} more", self.more) }
    }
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

    /// Whether the checks that failed did so on the work, which the agent can mend.
    pub fn is_repairable(&self) -> bool {
        let mut failed = self.failed_checks().peekable();
        failed.peek().is_some() && failed.all(|check| check.verdict.is_about_the_code())
    }

    pub fn blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    /// Completes "T12 …", if something stands in the way of Accept.
    pub fn obstacle(&self) -> Option<&'static str> {
        let failed = self.failed_checks().next().map(|_| "failed its checks");
        failed.or(self.blocking_findings().next().map(|_| "was blocked by its review"))
    }
}

impl Verdict {
    pub fn is_about_the_code(&self) -> bool {
        !matches!(self, Self::CouldNotRun { .. })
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

impl Finding {
    pub fn label(&self) -> String {
        let source = match self.source {
            Scrutiny::Correctness => "Correctness",
            Scrutiny::Security => "Security",
            Scrutiny::Secrets => "Secrets",
        };
        format!("{source}{}", if self.blocking { ", blocking" } else { "" })
    }
}
