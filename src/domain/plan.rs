//! What a proposal consists of: the model's plan, and the terms that our own records fix.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Written by the model, so it is only ever shown as text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub title: String,
    pub steps: Vec<String>,
    pub files: Vec<String>,
    pub expected: Option<String>,
    pub tests: Option<String>,
    pub risks: Option<String>,
    pub assumptions: Option<String>,
    pub rollback: Option<String>,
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Route {
    Agent(String),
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Boundary {
    /// A local branch.
    Commit,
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
