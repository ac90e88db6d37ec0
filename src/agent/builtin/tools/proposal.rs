//! The arguments of `propose`.

use serde::Deserialize;

use super::{arguments, bad_arguments, decode, filled};
use crate::domain::ids::TaskId;
use crate::domain::plan::{Plan, PlannedFile};
use crate::domain::transcript::ToolCall;

pub struct Proposal {
    pub plan: Plan,
    pub revises: Option<TaskId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    title: String,
    steps: Vec<String>,
    files: Option<Vec<String>>,
    expected: Option<Prose>,
    tests: Option<Prose>,
    risks: Option<Prose>,
    assumptions: Option<Prose>,
    rollback: Option<Prose>,
    revises: Option<String>,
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
            title: given.title.split_whitespace().collect::<Vec<_>>().join(" "),
            steps: list(given.steps),
            files: list(given.files.unwrap_or_default())
                .into_iter()
                .map(|path| PlannedFile { path, change: String::new() })
                .collect(),
            security: None,
            expected: prose(given.expected),
            tests: prose(given.tests),
            risks: prose(given.risks),
            assumptions: prose(given.assumptions),
            rollback: prose(given.rollback),
        };
        if plan.title.is_empty() || plan.steps.is_empty() {
            return Err(bad_arguments(call, "a proposal needs a title and at least one step"));
        }
        let task =
            |id: String| task_id(&id).ok_or_else(|| bad_arguments(call, "`revises` is not an id like T12"));
        Ok(Self { plan, revises: given.revises.and_then(filled).map(task).transpose()? })
    }
}

/// `T12`, or `T12.2` as cards print it.
fn task_id(text: &str) -> Option<TaskId> {
    text.trim_start_matches(['T', 't']).split('.').next()?.parse().ok().map(TaskId)
}
