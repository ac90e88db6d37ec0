//! What a card says in each phase.

use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Span};

use super::face::Face;
use super::{plan, result};
use crate::domain::approval::{Ballot, ConfirmedPlan};
use crate::domain::command::Verb;
use crate::domain::context::Context;
use crate::domain::excerpt::{Room, excerpt};
use crate::domain::task::steer::HeldSteer;
use crate::domain::task::{Pause, Phase, Stage, Task, names};

const STEER: (Verb, &str) = (Verb::Steer, "Steer");
const STOP: (Verb, &str) = (Verb::Stop, "Stop");

/// A card that is not `live` leaves out all that says work is going on.
pub fn face(task: &Task, live: bool, room: &mut Room, context: &Context) -> Face {
    let (mut blocks, passing, buttons) = match &task.phase {
        Phase::Proposed(ballot) => (
            plan::blocks(task, room),
            votes(task, ballot, context),
            vec![(Verb::Confirm, "Confirm"), STEER, STOP],
        ),
        Phase::Working { plan, stage, activity, .. } => (
            confirmed(task, plan, room, context),
            Some(track(*stage, activity.as_deref())),
            vec![STEER, STOP],
        ),
        Phase::Stopping { plan, by, .. } => (
            confirmed(task, plan, room, context),
            Some(format!("Stopping, as {} asked…", by.name)),
            Vec::new(),
        ),
        Phase::Paused { why, .. } => (pause_blocks(task, why, room), None, pause_buttons(why)),
        Phase::Ready { review, .. } => (
            result::blocks(task, review, room),
            votes(task, &review.ballot, context).filter(|_| review.may_be_accepted()),
            result::buttons(review),
        ),
        Phase::Delivering { accepted, review, .. } => {
            let passing = format!("Accepted by {}. Delivering…", names(accepted.approval().by()));
            (result::blocks(task, review, room), Some(passing), Vec::new())
        }
        Phase::Closed(_) => (vec![line(format!("{} {}.", task.id, task.standing()))], None, Vec::new()),
    };
    if live {
        blocks.extend(passing.into_iter().chain(task.last_steer.clone()).map(line));
    }
    Face { blocks, buttons, waits: task.is_waiting(), has_details: true }
}

pub fn held_steer(task: &Task, held: &HeldSteer, room: &mut Room) -> Face {
    let heading = format!("{} wants to steer {}: {}", held.words.author, task.id, task.title());
    let words = room.take(&steer_text(held), usize::MAX);
    Face {
        blocks: vec![Block::paragraph([Span::bold(heading)]), Block { quote_depth: 1, ..line(words) }],
        buttons: vec![(Verb::Allow, "Allow"), (Verb::Deny, "Deny")],
        waits: true,
        has_details: false,
    }
}

pub fn shows_whole_steer(card: &Document, held: &HeldSteer) -> bool {
    let whole = excerpt(&steer_text(held), usize::MAX);
    card.blocks.iter().flat_map(Block::spans).any(|span| span.text == whole)
}

pub fn whole_steer(task: &Task, held: &HeldSteer) -> Document {
    let heading = Span::bold(format!("All of {}'s steer of {}:", held.words.author, task.id));
    Document { blocks: vec![Block::paragraph([heading]), Block { quote_depth: 1, ..line(steer_text(held)) }] }
}

/// All that would reach the agent.
fn steer_text(held: &HeldSteer) -> String {
    let quotes = held.words.quotes.iter().map(|quote| format!("\nQuoting {}: {}", quote.author, quote.text));
    let files = held.words.files.iter().map(|file| format!("\nWith the file {}", file.source.name));
    std::iter::once(held.words.text.clone()).chain(quotes).chain(files).collect()
}

pub fn pause_blocks(task: &Task, why: &Pause, room: &mut Room) -> Vec<Block> {
    let (headline, explanation) = match why {
        Pause::Stopped { by } => (format!("was stopped by {by}"), line("Its copy is kept.".into())),
        Pause::Question(question) => {
            ("has a question".into(), Block { quote_depth: 1, ..line(room.take(question, usize::MAX)) })
        }
        Pause::Interrupted { command } => (
            "was interrupted".into(),
            Block::paragraph([
                Span::plain("I was restarted during "),
                Span::code(room.take(command, usize::MAX)),
                Span::plain(", so I do not know how far it got, and have not run it again."),
            ]),
        ),
        Pause::StepLimit => {
            ("reached its step limit".into(), line("It is not finished. Its copy is kept.".into()))
        }
        Pause::CapReached => (
            format!("reached its cap of {}", task.terms.cap),
            line("It is not finished. An admin can allow as much again.".into()),
        ),
        Pause::Failed(cause) => ("could not go on".into(), line(room.take(cause, usize::MAX))),
    };
    let heading = [Span::bold(format!("{} {headline}:", task.id)), Span::plain(format!(" {}", task.title()))];
    vec![Block::paragraph(heading), explanation]
}

fn pause_buttons(why: &Pause) -> Vec<(Verb, &'static str)> {
    let (start_over, discard) = ((Verb::StartOver, "Start over"), (Verb::Discard, "Discard"));
    match why {
        Pause::Stopped { .. } | Pause::Interrupted { .. } => {
            vec![(Verb::Resume, "Resume"), start_over, discard]
        }
        Pause::Question(_) => vec![(Verb::Steer, "Answer"), discard],
        Pause::StepLimit => vec![(Verb::Resume, "Continue"), STEER, discard],
        Pause::CapReached => vec![(Verb::Resume, "Raise cap"), discard],
        Pause::Failed(_) => vec![(Verb::Retry, "Retry"), start_over, discard],
    }
}

/// The first card of the work is the proposal itself. Later ones only name it.
fn confirmed(task: &Task, plan: &ConfirmedPlan, room: &mut Room, context: &Context) -> Vec<Block> {
    let mut blocks = if task.card.number == task.revision {
        plan::blocks(task, room)
    } else {
        vec![Block::paragraph([Span::bold(format!("{}: {}", task.id, task.title()))])]
    };
    let approval = plan.approval();
    blocks.push(line(format!("Confirmed by {}, {}.", names(approval.by()), context.clock(approval.at()))));
    blocks
}

fn track(stage: Stage, activity: Option<&str>) -> String {
    let gates = match stage {
        Stage::Clearing | Stage::Building => "● Build  ○ Checks",
        Stage::Checking => "✓ Build  ● Checks",
    };
    let activity = activity.map(|activity| format!("\n{}", excerpt(activity, 100))).unwrap_or_default();
    format!("✓ Plan  ✓ Confirmed  {gates}  ◇ Accept{activity}")
}

fn votes(task: &Task, ballot: &Ballot, context: &Context) -> Option<String> {
    let needed = context.policy.repo(&task.terms.repo)?.approvals.get();
    match ballot.voters() {
        [] => (needed > 1).then(|| format!("Needs {needed} approvals.")),
        voters => {
            let why =
                if voters.len() > ballot.count() { " Only approvals on one platform add up." } else { "" };
            Some(format!("Approved by {}: {} of {needed}.{why}", names(voters), ballot.count()))
        }
    }
}

fn line(text: String) -> Block {
    Block::paragraph([Span::plain(text)])
}
