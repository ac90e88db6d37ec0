//! The gate track: how far a task has come, on one line.

use crate::domain::task::{Ending, Pause, Phase, Stage, Task};

const DONE: char = '✓';
const UNDER_WAY: char = '●';
const WAITS: char = '◇';
const STOPPED: char = '✗';
const AHEAD: char = '○';

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Gate {
    Confirm,
    Build,
    Checks,
    Review,
    Accept,
}

/// `None` for a task that was given up.
pub fn line(task: &Task) -> Option<String> {
    let outcome = match &task.phase {
        Phase::Working { stage: Stage::Reviewing(outcome), .. }
        | Phase::Paused { stage: Stage::Reviewing(outcome), .. } => Some(outcome),
        _ => task.shown().map(|shown| &shown.outcome),
    };
    let (here, mark) = match &task.phase {
        Phase::Proposed(_) => (Gate::Confirm, WAITS),
        Phase::Working { stage, .. } | Phase::Stopping { stage, .. } => (gate(stage), UNDER_WAY),
        Phase::Paused {
            stage,
            why: Pause::Stopped { .. } | Pause::Interrupted { .. } | Pause::Failed(_),
            ..
        } => (gate(stage), STOPPED),
        Phase::Paused { stage, .. } => (gate(stage), WAITS),
        Phase::Ready { shown, .. } if shown.outcome.change.is_none() => (Gate::Build, DONE),
        Phase::Ready { shown, .. } => (Gate::Accept, if shown.may_be_accepted() { WAITS } else { AHEAD }),
        Phase::Delivering { .. } => (Gate::Accept, UNDER_WAY),
        Phase::Closed(Ending::Delivered { .. } | Ending::Done) => (Gate::Accept, DONE),
        Phase::Closed(Ending::Dropped(_) | Ending::Discarded(_)) => return None,
    };
    let has_failed = |gate| match (gate, outcome) {
        (Gate::Checks, Some(outcome)) => outcome.failed_checks().next().is_some(),
        (Gate::Review, Some(outcome)) => outcome.blocking_findings().next().is_some(),
        _ => false,
    };
    let (terms, is_governed) = (&task.terms, !task.terms.works_in_place());
    let gates = [
        (Gate::Confirm, if task.is_proposed() { "Confirm" } else { "Confirmed" }, true),
        (Gate::Build, "Build", true),
        (Gate::Checks, "Checks", !terms.checks.is_empty()),
        (Gate::Review, "Review", is_governed && (terms.has_agent() || has_failed(Gate::Review))),
        (Gate::Accept, "Accept", is_governed),
    ];
    let shown = gates.into_iter().filter(|(.., applies)| *applies).map(|(gate, name, _)| {
        let mark = match gate {
            _ if gate == here => mark,
            _ if gate < here && has_failed(gate) => STOPPED,
            _ if gate < here => DONE,
            Gate::Accept => WAITS,
            _ => AHEAD,
        };
        format!("  {mark} {name}")
    });
    Some(std::iter::once(format!("{DONE} Plan")).chain(shown).collect())
}

fn gate(stage: &Stage) -> Gate {
    match stage {
        Stage::Clearing | Stage::Rebasing { .. } | Stage::Building => Gate::Build,
        Stage::Checking { .. } => Gate::Checks,
        Stage::Reviewing(_) => Gate::Review,
    }
}
