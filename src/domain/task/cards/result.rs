//! A result on a card. The figures and verdicts are the daemon's; only the summary is the model's.

use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Span};

use crate::domain::command::Verb;
use crate::domain::excerpt::{Room, counted, excerpt};
use crate::domain::outcome::{Check, Outcome, Verdict};
use crate::domain::task::{Review, Task};

/// With more checks than this, a card counts those that passed instead of naming them.
const MOST_NAMED: usize = 3;

/// What changed and how the checks went, on one line.
pub fn facts(outcome: &Outcome) -> String {
    let Some(change) = &outcome.change else { return "no files changed".to_owned() };
    let mut facts = vec![format!("{}, +{} −{}", counted(change.files, "file"), change.added, change.removed)];
    match outcome.checks.len() {
        0 => facts.push("no checks are configured".to_owned()),
        1..=MOST_NAMED => facts.extend(outcome.checks.iter().map(verdict)),
        all => {
            facts.push(format!("{} of {all} checks passed", all - outcome.failed_checks().count()));
            facts.extend(outcome.failed_checks().take(MOST_NAMED).map(verdict));
        }
    }
    facts.join(" · ")
}

pub(super) fn blocks(task: &Task, review: &Review, room: &mut Room) -> Vec<Block> {
    let (outcome, whole) = (&review.outcome, room.left());
    let headline = match (&outcome.change, outcome.failed_checks().next()) {
        (None, _) => "has finished",
        (Some(_), Some(_)) => "failed its checks",
        (Some(_), None) => "is ready",
    };
    let mut blocks = vec![
        Block::paragraph([
            Span::bold(format!("{} {headline}:", task.id)),
            Span::plain(format!(" {} · {}", facts(outcome), task.terms.cap.measure(task.spent))),
        ]),
        Block::paragraph([Span::italic(room.take(&task.plan.title, whole / 8))]),
    ];
    let summary = room.take(&Document::from_markdown(&outcome.summary).plain_text(), whole / 2);
    if !summary.is_empty() {
        blocks.push(Block { quote_depth: 1, ..Block::paragraph([Span::plain(summary)]) });
    }
    if let Some(check) = outcome.failed_checks().next() {
        room.cut |= outcome.failed_checks().count() > 1;
        let tail = room.take_tail(said_by(check), whole / 3);
        blocks.extend((!tail.is_empty()).then(|| Block::code(tail)));
    }
    let line = |text| Block::paragraph([Span::plain(text)]);
    if let Some((admin, reason)) = &review.overridden {
        blocks.push(line(format!("{} overrode the failed checks: {}", admin.name, excerpt(reason, 150))));
    }
    if let Some(cause) = &review.undelivered {
        blocks.push(line(format!("It could not be delivered: {}", excerpt(cause, 300))));
    }
    blocks
}

pub(super) fn buttons(review: &Review) -> Vec<(Verb, &'static str)> {
    let (steer, diff, discard) = ((Verb::Steer, "Steer"), (Verb::Diff, "Diff"), (Verb::Discard, "Discard"));
    match (&review.outcome.change, review.has_failed()) {
        (None, _) => vec![steer, discard],
        (Some(_), true) => {
            vec![(Verb::Retry, "Run again"), steer, diff, discard, (Verb::Override, "Override")]
        }
        (Some(_), false) => vec![(Verb::Accept, "Accept"), steer, diff, discard],
    }
}

pub(super) fn whole(outcome: &Outcome) -> Vec<Block> {
    let mut blocks =
        vec![Block::paragraph([Span::bold("Result:"), Span::plain(format!(" {}", facts(outcome)))])];
    let summary = Document::from_markdown(&outcome.summary).blocks;
    blocks.extend(summary.into_iter().map(|block| Block { quote_depth: block.quote_depth.max(1), ..block }));
    for check in &outcome.checks {
        blocks.push(Block::paragraph([Span::bold(verdict(check))]));
        if check.verdict != Verdict::Passed && !said_by(check).trim().is_empty() {
            blocks.push(Block::code(said_by(check)));
        }
    }
    blocks
}

fn verdict(check: &Check) -> String {
    let command = excerpt(&check.command, 60);
    match &check.verdict {
        Verdict::Passed => format!("{command} passed"),
        Verdict::Failed { exit_code } => format!("{command} failed with exit code {exit_code}"),
        Verdict::TimedOut => format!("{command} timed out"),
        Verdict::CouldNotRun { .. } => format!("{command} could not run"),
    }
}

fn said_by(check: &Check) -> &str {
    match &check.verdict {
        Verdict::CouldNotRun { cause } => cause,
        Verdict::Passed | Verdict::Failed { .. } | Verdict::TimedOut => &check.output,
    }
}
