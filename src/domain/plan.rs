//! What a proposal consists of: the model's plan, and the terms that our own records fix.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::delivery::Delivery;
use super::ids::TaskId;
use super::policy::Mode;

/// Written by the model, so it is only ever shown as text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub title: String,
    pub steps: Vec<String>,
    pub files: Vec<PlannedFile>,
    pub expected: Option<String>,
    pub tests: Option<String>,
    pub risks: Option<String>,
    pub security: Option<String>,
    pub assumptions: Option<String>,
    pub rollback: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedFile {
    /// A file, or a folder for all that is in it.
    pub path: String,
    /// How it changes. It may be empty.
    pub change: String,
}

impl Plan {
    pub fn names_file(&self, path: &str) -> bool {
        self.files.iter().any(|file| Path::new(path).starts_with(file.path.trim_start_matches("./")))
    }

    /// Its free texts under their labels, the most important first.
    pub fn notes(&self) -> [(&'static str, Option<String>); 7] {
        let files = self.files.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        [
            ("Goal", self.expected.clone()),
            ("Risk", self.risks.clone()),
            ("Security", self.security.clone()),
            ("Files", Some(files).filter(|files| !files.is_empty())),
            ("Tests", self.tests.clone()),
            ("Assumes", self.assumptions.clone()),
            ("Undo", self.rollback.clone()),
        ]
    }
}

impl fmt::Display for PlannedFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        if self.change.is_empty() { Ok(()) } else { write!(f, " ({})", self.change) }
    }
}

/// What the model asks for beside its plan. The configuration decides what it gets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wishes {
    pub revises: Option<TaskId>,
    /// An earlier task of the conversation that this one builds on.
    pub follows: Option<TaskId>,
    pub hosts: Vec<String>,
    /// Where the requester said to stop short, as in "do not push".
    pub boundary: Option<Boundary>,
}

/// What Confirm fixes. No steer changes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub route: Route,
    pub repo: String,
    pub base: Base,
    /// The name of a `[models]` table.
    pub model: String,
    /// The provider's id for that model.
    pub model_id: String,
    pub cap: Cap,
    pub boundary: Boundary,
    pub workplace: Workplace,
    /// The hosts that its commands may reach.
    pub hosts: Vec<String>,
    /// The repository's own, or else the usual ones for what it holds.
    pub checks: Vec<String>,
    /// Earlier work that is not merged yet. The base is its newest commit, and while its pull request
    /// is open this work is added to it.
    pub continues: Option<Delivery>,
}

impl Terms {
    pub fn works_in_place(&self) -> bool {
        self.mode().works_in_place()
    }

    pub fn mode(&self) -> Mode {
        match self.workplace {
            Workplace::WorkingFiles { asks_first: true } => Mode::Direct,
            Workplace::WorkingFiles { asks_first: false } => Mode::Auto,
            Workplace::Copy | Workplace::CopyWith { .. } | Workplace::CopyWithout(_) => Mode::Governed,
        }
    }

    pub fn has_agent(&self) -> bool {
        self.route != Route::Revert
    }

    /// The task that this one builds on.
    pub fn follows(&self) -> Option<TaskId> {
        match &self.workplace {
            Workplace::CopyWith { task, .. } => Some(*task),
            Workplace::Copy => self.continues.as_ref().map(|earlier| earlier.task),
            Workplace::CopyWithout(_) | Workplace::WorkingFiles { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Workplace {
    /// A copy of the base.
    Copy,
    /// A copy of the base, with another task's unaccepted change applied.
    CopyWith { task: TaskId, commit: CommitId },
    /// A copy of the base, with an accepted change undone.
    CopyWithout(Delivery),
    /// The repository's own files.
    WorkingFiles { asks_first: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Route {
    Agent(String),
    /// Git does the work, and no model.
    Revert,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Base {
    pub branch: String,
    pub commit: CommitId,
}

/// A full Git object id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CommitId(pub String);

impl CommitId {
    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}

/// How far an accepted change goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Boundary {
    /// The repository's working files.
    Edit,
    /// A local branch.
    Commit,
    Push,
    PullRequest,
}

impl Boundary {
    pub const ALL: [Self; 4] = [Self::Edit, Self::Commit, Self::Push, Self::PullRequest];

    pub fn name(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Commit => "commit",
            Self::Push => "push",
            Self::PullRequest => "pr",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|boundary| boundary.name().eq_ignore_ascii_case(name))
    }

    /// No wish narrows to `Edit`, since only the configuration can open the working files.
    pub fn narrowed_to(self, wish: Self) -> Self {
        self.min(wish.max(Self::Commit))
    }

    /// Completes "It ends …".
    pub fn ending(self) -> &'static str {
        match self {
            Self::Edit => "in the working files",
            Self::Commit => "as a local branch",
            Self::Push => "as a pushed branch",
            Self::PullRequest => "as a pull request",
        }
    }
}

/// The most that a task may spend. A model with no known price is capped by tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cap {
    Money(Money),
    Tokens(u64),
}

/// Millionths of a US dollar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Money(pub u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: u64,
    /// Zero for a model with no known price.
    pub cost: Money,
}

impl Cap {
    pub fn is_reached_by(self, spent: Usage) -> bool {
        match self {
            Self::Money(most) => spent.cost >= most,
            Self::Tokens(most) => spent.tokens >= most,
        }
    }

    /// What was spent, in this cap's unit, so that an unpriced model never looks free.
    pub fn measure(self, spent: Usage) -> Self {
        match self {
            Self::Money(_) => Self::Money(spent.cost),
            Self::Tokens(_) => Self::Tokens(spent.tokens),
        }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cost.0 = self.cost.0.saturating_add(more.cost.0);
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.div_ceil(10_000) {
            cents if cents % 100 == 0 => write!(f, "${}", cents / 100),
            cents => write!(f, "${}.{:02}", cents / 100, cents % 100),
        }
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Money(money) => money.fmt(f),
            Self::Tokens(tokens @ 1_000_000..) => write!(f, "{}M tokens", (tokens / 100_000) as f64 / 10.0),
            Self::Tokens(tokens @ 10_000..) => write!(f, "{}k tokens", tokens / 1000),
            Self::Tokens(tokens) => write!(f, "{tokens} tokens"),
        }
    }
}
