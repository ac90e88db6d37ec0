//! The arguments of `propose`.

use serde::Deserialize;

use super::{arguments, bad_arguments, decode, filled, one_line};
use crate::domain::ids::TaskId;
use crate::domain::plan::{Boundary, Plan, PlannedFile, Wishes};
use crate::domain::transcript::ToolCall;

pub struct Proposal {
    pub plan: Plan,
    pub wishes: Wishes,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    title: String,
    steps: Vec<String>,
    files: Option<Vec<File>>,
    expected: Option<Prose>,
    tests: Option<Prose>,
    risks: Option<Prose>,
    security: Option<Prose>,
    assumptions: Option<Prose>,
    rollback: Option<Prose>,
    revises: Option<String>,
    follows: Option<String>,
    hosts: Option<Vec<String>>,
    boundary: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an object with `path` and `change`")]
enum File {
    Path(String),
    Described { path: String, change: Option<String> },
}

/// Asked for one text on "risks", models often give a list.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string")]
enum Prose {
    One(String),
    Several(Vec<String>),
}

impl Proposal {
    pub(super) fn parse(call: &ToolCall) -> Result<Self, String> {
        let given: Arguments = decode(call, arguments(call)?)?;
        let list = |items: Vec<String>| items.into_iter().filter_map(filled).collect::<Vec<_>>();
        let prose = |prose: Option<Prose>| match prose? {
            Prose::One(text) => filled(text),
            Prose::Several(items) => filled(list(items).join("; ")),
        };
        let plan = Plan {
            title: one_line(&given.title),
            steps: list(given.steps),
            files: given.files.into_iter().flatten().filter_map(File::planned).collect(),
            security: prose(given.security),
            expected: prose(given.expected),
            tests: prose(given.tests),
            risks: prose(given.risks),
            assumptions: prose(given.assumptions),
            rollback: prose(given.rollback),
        };
        if plan.title.is_empty() || plan.steps.is_empty() {
            return Err(bad_arguments(call, "a proposal needs a title and at least one step"));
        }
        let task = |name: &str, id: Option<String>| {
            let refusal = || bad_arguments(call, format!("`{name}` is not an id like T12"));
            id.and_then(filled).map(|id| task_id(&id).ok_or_else(refusal)).transpose()
        };
        let boundary = |name: String| {
            Boundary::named(&name)
                .ok_or_else(|| bad_arguments(call, "`boundary` is not edit, commit or push"))
        };
        let wishes = Wishes {
            revises: task("revises", given.revises)?,
            follows: task("follows", given.follows)?,
            hosts: list(given.hosts.unwrap_or_default()).iter().map(|host| host.to_lowercase()).collect(),
            boundary: given.boundary.and_then(filled).map(boundary).transpose()?,
        };
        Ok(Self { plan, wishes })
    }
}

impl File {
    fn planned(self) -> Option<PlannedFile> {
        let (path, change) = match self {
            Self::Path(path) => (path, None),
            Self::Described { path, change } => (path, change),
        };
        Some(PlannedFile { path: filled(path)?, change: one_line(&change.unwrap_or_default()) })
    }
}

/// `T12`, or `T12.2` as cards print it.
fn task_id(text: &str) -> Option<TaskId> {
    text.trim_start_matches(['T', 't']).split('.').next()?.parse().ok().map(TaskId)
}
