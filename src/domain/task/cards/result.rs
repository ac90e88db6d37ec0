//! A result on a card. The figures and verdicts are the daemon's; the summary and the findings are models'.

use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Marker, Span};

use super::{labelled, line};
use crate::domain::command::Verb;
use crate::domain::excerpt::{Room, counted, excerpt};
use crate::domain::outcome::{Check, Outcome, Verdict};
use crate::domain::plan::{Boundary, Terms};
use crate::domain::task::{Shown, Task};

/// With more checks or findings than this, a card counts them instead of naming each.
const MOST_NAMED: usize = 3;

/// What changed and how the checks and reviews went, on one line.
pub fn facts(outcome: &Outcome, terms: &Terms) -> String {
    let Some(change) = &outcome.change else { return "no files changed".to_owned() };
    let mut facts = vec![format!("{}, +{} −{}", counted(change.files, "file"), change.added, change.removed)];
    if terms.works_in_place() {
        return facts.concat();
    }
    let verdict = |check| verdict(check, outcome);
    match outcome.checks.len() {
        0 => facts.push("no checks are configured".to_owned()),
        1..=MOST_NAMED => facts.extend(outcome.checks.iter().map(verdict)),
        all => {
            facts.push(format!("{} of {all} checks passed", all - outcome.failed_checks().count()));
            facts.extend(outcome.failed_checks().take(MOST_NAMED).map(verdict));
        }
    }
    facts.extend(match (outcome.findings.len() as u64, outcome.blocking_findings().count()) {
        (0, _) => terms.has_agent().then(|| "review: no findings".to_owned()),
        (all, blocking) => Some(format!("review: {}, {blocking} blocking", counted(all, "finding"))),
    });
    facts.join(" · ")
}

pub fn verdict(check: &Check, outcome: &Outcome) -> String {
    let verdict = match &check.verdict {
        Verdict::Passed => "passed".to_owned(),
        Verdict::Failed { exit_code } => format!("failed with exit code {exit_code}"),
        Verdict::TimedOut => "timed out".to_owned(),
        Verdict::CouldNotRun { .. } => "could not run".to_owned(),
    };
    let on_base = match outcome.on_base.get(&check.command) {
        None => "",
        Some(Verdict::Passed) => " (it passes on the base)",
        Some(Verdict::Failed { .. } | Verdict::TimedOut) => " (it also fails on the base)",
        Some(Verdict::CouldNotRun { .. }) => " (it could not run on the base)",
    };
    format!("{} {verdict}{on_base}", excerpt(&check.command, 60))
}

pub(super) fn blocks(task: &Task, shown: &Shown, room: &mut Room) -> Vec<Block> {
    let (outcome, whole) = (&shown.outcome, room.left());
    let headline =
        outcome.change.as_ref().map_or("has finished", |_| outcome.obstacle().unwrap_or("is ready"));
    let mut blocks = vec![
        heading(task, headline, outcome),
        Block::paragraph([Span::italic(room.take(&task.plan.title, whole / 8))]),
    ];
    // What speaks against the change is measured out before the agent's own account of it.
    let mut warnings = warnings(outcome, MOST_NAMED, whole / 7, room);
    if let Some(check) = outcome.failed_checks().next() {
        room.cut |= outcome.failed_checks().count() > 1;
        let tail = room.take_tail(said_by(check), whole / 3);
        warnings.extend((!tail.is_empty()).then(|| Block::code(tail)));
    }
    let summary = room.take(&Document::from_markdown(&outcome.summary).plain_text(), whole / 2);
    blocks.extend((!summary.is_empty()).then(|| Block { quote_depth: 1, ..line(summary) }));
    blocks.extend(warnings);

    if let Some((admin, reason)) = &shown.overridden {
        blocks.push(line(format!("{} overrode that: {}", admin.name, excerpt(reason, 150))));
    }
    if let Some(cause) = &shown.undelivered {
        blocks.push(line(format!("It could not be delivered: {}", excerpt(cause, 300))));
    }
    if let Some(base) = &outcome.newer_base {
        blocks.push(line(format!(
            "The base has moved to {}. Rebase moves the work there and checks it again.",
            base.commit.short()
        )));
    }
    if shown.may_be_accepted() && task.terms.boundary != Boundary::Commit {
        blocks.push(line(format!("Accepted, it ends {}.", task.terms.boundary.ending())));
    }
    blocks
}

pub(super) fn buttons(shown: &Shown) -> Vec<(Verb, &'static str)> {
    let (steer, diff, discard) = ((Verb::Steer, "Steer"), (Verb::Diff, "Diff"), (Verb::Discard, "Discard"));
    let rebase = (Verb::Rebase, "Rebase");
    match (&shown.outcome.change, shown.obstacle(), &shown.outcome.newer_base) {
        (None, ..) => vec![steer, discard],
        (Some(_), Some(_), newer_base) => {
            let usual = [(Verb::Retry, "Run again"), steer, diff, discard, (Verb::Override, "Override")];
            usual.into_iter().chain(newer_base.as_ref().map(|_| rebase)).collect()
        }
        (Some(_), None, None) => vec![(Verb::Accept, "Accept"), steer, diff, discard],
        (Some(_), None, Some(_)) => {
            vec![rebase, (Verb::Accept, "Accept as it is"), steer, diff, discard]
        }
    }
}

pub fn done_in_place(task: &Task, outcome: &Outcome) -> Document {
    Document { blocks: [vec![heading(task, "is done", outcome)], account(outcome)].concat() }
}

pub(super) fn whole(outcome: &Outcome, terms: &Terms) -> Vec<Block> {
    let mut blocks =
        [vec![Block::paragraph(labelled("Result", &facts(outcome, terms)))], account(outcome)].concat();
    for check in &outcome.checks {
        blocks.push(Block::paragraph([Span::bold(verdict(check, outcome))]));
        if check.verdict != Verdict::Passed && !said_by(check).trim().is_empty() {
            blocks.push(Block::code(said_by(check)));
        }
    }
    blocks
}

fn heading(task: &Task, headline: &str, outcome: &Outcome) -> Block {
    let spent = task.terms.has_agent().then(|| format!(" · {}", task.terms.cap.measure(task.effort.spent)));
    let facts = facts(outcome, &task.terms) + &spent.unwrap_or_default();
    Block::paragraph(labelled(&format!("{} {headline}", task.id), &facts))
}

/// The whole summary, the changed files and all the warnings.
fn account(outcome: &Outcome) -> Vec<Block> {
    let summary = Document::from_markdown(&outcome.summary).blocks.into_iter();
    let mut blocks: Vec<_> =
        summary.map(|block| Block { quote_depth: block.quote_depth.max(1), ..block }).collect();
    if !outcome.paths.is_empty() {
        blocks.push(Block::paragraph(labelled("Changed", &excerpt(&outcome.paths.to_string(), usize::MAX))));
    }
    blocks.extend(warnings(outcome, usize::MAX, usize::MAX, &mut Room::new(usize::MAX)));
    blocks
}

/// The files outside the plan, and the findings with the blocking ones first.
fn warnings(outcome: &Outcome, most: usize, longest: usize, room: &mut Room) -> Vec<Block> {
    let mut blocks = Vec::new();
    if !outcome.unplanned.is_empty() {
        blocks.push(Block::paragraph(labelled(
            "Outside the plan",
            &room.take(&outcome.unplanned.to_string(), longest),
        )));
    }
    room.cut |= outcome.findings.len() > most;
    let findings =
        outcome.blocking_findings().chain(outcome.findings.iter().filter(|finding| !finding.blocking));
    for finding in findings.take(most) {
        blocks.push(Block::item(
            Marker::Bullet,
            labelled(&finding.label(), &room.take(&finding.text, longest)),
        ));
    }
    blocks
}

fn said_by(check: &Check) -> &str {
    match &check.verdict {
        Verdict::CouldNotRun { cause } => cause,
        Verdict::Passed | Verdict::Failed { .. } | Verdict::TimedOut => &check.output,
    }
}
