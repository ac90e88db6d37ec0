//! What the engine asks of an agent. A run is stopped by dropping its future.

use std::path::Path;

use crate::domain::approval::ConfirmedPlan;
use crate::domain::outcome::{Finding, Scrutiny};
use crate::domain::permission::Ask;
use crate::domain::plan::{Plan, Usage, Wishes};
use crate::domain::policy::Mode;
use crate::domain::transcript::{Entry, Reply};
use crate::workspace::{PullRequest, Reader, WritableCopy};

#[async_trait::async_trait]
pub trait Runtime: Send + Sync {
    /// Answers the end of the transcript. It is given nothing that can write to a repository.
    async fn turn(&self, brief: Brief<'_>, journal: &dyn Journal) -> Result<TurnEnd, RunError>;

    /// Carries out a plan, going on from the end of the transcript.
    async fn build(
        &self,
        plan: &ConfirmedPlan,
        copy: &WritableCopy,
        spent: Usage,
        leave: Leave,
        brief: Brief<'_>,
        journal: &dyn Journal,
    ) -> Result<BuildEnd, RunError>;

    /// Judges the diff in this file against the plan and its steers, knowing nothing of how it was built.
    /// No findings means that all of it was read and reported on. `Scrutiny::Secrets` is refused.
    async fn review(
        &self,
        plan: &ConfirmedPlan,
        focus: Scrutiny,
        diff: &Path,
        steers: &[String],
        reader: &Reader,
    ) -> Result<(Vec<Finding>, Usage), RunError>;
}

pub struct Brief<'a> {
    /// The newest entries, oldest first. It may start or end in the middle of a step.
    pub transcript: Vec<Entry>,
    pub reader: &'a Reader,
    /// The conversation's folder, for files that people sent and for artifacts. It may not exist yet.
    pub files: &'a Path,
    /// The hosts that a turn's proposal may ask for. A build goes by its terms.
    pub hosts: &'a [String],
    /// What comes of a turn's proposal. A build goes by its terms.
    pub mode: Mode,
    /// The pull request of the work that this run follows.
    pub pull_request: Option<&'a PullRequest>,
}

/// Which of a build's calls wait for a person.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Leave {
    pub ask_before_writes: bool,
    pub ask_before_commands: bool,
    /// The answer to [`BuildEnd::NeedsLeave`], for the first call without a result and no other.
    ///
    /// The build's first step is recorded before that call runs, and uses the answer up: a build that
    /// is taken up again after any step must not be given it again.
    pub answer: Option<bool>,
}

/// A run's line to the engine.
#[async_trait::async_trait]
pub trait Journal: Send + Sync {
    /// Stores a step. Gives the entries that were stored after it, such as steers, which belong in
    /// the next request to the model.
    async fn record(&self, step: Step) -> Result<Vec<Entry>, RunError>;

    /// More of the answer that is being written. Previews are disposable.
    fn preview(&self, delta: &str);

    /// Forgets the previewed text: the model starts again, or went on to call tools.
    fn clear_preview(&self);

    /// One line on what a turn is doing, such as "reading src/cart.py".
    fn show_activity(&self, activity: &str);
}

#[derive(Debug, Default)]
pub struct Step {
    pub entries: Vec<Entry>,
    pub usage: Usage,
    /// One line on what a build does next, such as "editing login.rs".
    pub activity: Option<String>,
    /// Names of files in the conversation's folder that this step saved, to be sent to the thread.
    pub artifacts: Vec<String>,
}

/// The last step of a turn is stored with its end, so that a plain turn needs no step of its own.
#[derive(Debug)]
pub enum TurnEnd {
    Answer(Reply),
    /// `entries` holds the model's call and its result.
    Question {
        entries: Vec<Entry>,
        question: String,
        /// At most four short answers to offer as buttons.
        choices: Vec<String>,
    },
    /// `preface` is whatever the model wrote beside its call.
    Proposal {
        entries: Vec<Entry>,
        preface: String,
        plan: Plan,
        wishes: Wishes,
    },
}

/// Every step of a build has been recorded by the time it ends.
#[derive(Debug, PartialEq)]
pub enum BuildEnd {
    Done {
        summary: String,
    },
    Question {
        question: String,
        choices: Vec<String>,
    },
    /// The first call without a result has not run, and waits for [`Leave::answer`].
    NeedsLeave(Ask),
    /// The transcript ends in a command that has no result, so its effect is unknown.
    Interrupted {
        command: String,
    },
    StepLimit,
    CapReached,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The cause is fit to show to a person, and holds no secret.
    #[error("{0}")]
    Failed(String),
    /// The run is no longer this worker's.
    #[error("the run's lease was lost")]
    LeaseLost,
}
