//! The system prompts. Their words are in the Markdown files beside this one.

use std::fmt::Write;

use crate::domain::approval::ConfirmedPlan;

const TURN: &str = include_str!("prompts/turn.md");
const BUILD: &str = include_str!("prompts/build.md");
const SOURCES: &str = include_str!("prompts/sources.md");

pub fn turn(repo: &str) -> String {
    format!("{TURN}\n{SOURCES}\nRepository: {repo}")
}

/// The plan is part of the system prompt, so that no shortening of the history can lose it.
pub fn build(confirmed: &ConfirmedPlan) -> String {
    let (task, plan, terms) = (confirmed.task(), confirmed.plan(), confirmed.terms());
    let mut prompt = format!(
        "{BUILD}\n{SOURCES}\nRepository: {}, from {} at {}\n\n# Plan {task}: {}\n",
        terms.repo,
        terms.base.branch,
        terms.base.commit.short(),
        plan.title
    );
    for (number, step) in (1..).zip(&plan.steps) {
        let _ = write!(prompt, "\n{number}. {step}");
    }
    let files = (!plan.files.is_empty())
        .then(|| plan.files.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
    let details = [
        ("Files", &files),
        ("Expected result", &plan.expected),
        ("Tests", &plan.tests),
        ("Risks", &plan.risks),
        ("Assumptions", &plan.assumptions),
        ("Rollback", &plan.rollback),
    ];
    for (label, detail) in details {
        if let Some(detail) = detail {
            let _ = write!(prompt, "\n\n{label}: {detail}");
        }
    }
    prompt
}
