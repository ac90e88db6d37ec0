//! What a card says in each phase.

use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Span};

use super::face::Face;
use super::{line, pause, plan, result, track};
use crate::domain::approval::{Ballot, ConfirmedPlan};
use crate::domain::command::Verb;
use crate::domain::context::Context;
use crate::domain::excerpt::{Room, excerpt};
use crate::domain::task::steer::HeldSteer;
use crate::domain::task::{Pause, Phase, Task, names};

const STEER: (Verb, &str) = (Verb::Steer, "Steer");
const STOP: (Verb, &str) = (Verb::Stop, "Stop");

/// A card that is not `live` leaves out all that says work is going on.
pub fn face(task: &Task, live: bool, room: &mut Room, context: &Context) -> Face {
    let (mut blocks, passing, mut buttons) = match &task.phase {
        Phase::Proposed(ballot) => (
            plan::blocks(task, room),
            votes(task, ballot, context),
            vec![(Verb::Confirm, "Confirm"), STEER, STOP],
        ),
        Phase::Working { plan, activity, .. } => (
            confirmed(task, plan, room, context),
            activity.as_ref().map(|it| excerpt(it, 100)),
            vec![STEER, STOP],
        ),
        Phase::Stopping { plan, by, .. } => (
            confirmed(task, plan, room, context),
            Some(format!("Stopping, as {} asked…", by.name)),
            Vec::new(),
        ),
        Phase::Paused { why, .. } => (pause::blocks(task, why, room), None, pause::buttons(task, why)),
        Phase::Ready { shown, .. } => (
            result::blocks(task, shown, room),
            votes(task, &shown.ballot, context).filter(|_| shown.may_be_accepted()),
            result::buttons(shown),
        ),
        Phase::Delivering { accepted, shown, .. } => {
            let passing = format!("Accepted by {}. Delivering…", names(accepted.approval().by()));
            (result::blocks(task, shown, room), Some(passing), Vec::new())
        }
        Phase::Closed(_) => (vec![line(format!("{} {}.", task.id, task.standing()))], None, Vec::new()),
    };
    buttons.retain(|button| task.terms.has_agent() || *button != STEER);
    blocks.extend(task.card.ruled.clone().map(line));
    if live {
        let reminder =
            (task.card.reminders > 0 && task.is_waiting()).then(|| "Reminder: this still waits.".to_owned());
        let lines: Vec<_> =
            [track::line(task), passing, task.steers.last.clone(), reminder].into_iter().flatten().collect();
        blocks.extend((!lines.is_empty()).then(|| line(lines.join("\n"))));
    }
    let choices =
        if let Some(Pause::Question { choices, .. }) = task.pause() { choices.clone() } else { Vec::new() };
    Face { blocks, choices, buttons, waits: task.is_waiting(), has_details: true }
}

pub fn held_steer(task: &Task, held: &HeldSteer, room: &mut Room) -> Face {
    let heading = format!("{} wants to steer {}: {}", held.words.author, task.id, task.title());
    let words = room.take(&steer_text(held), usize::MAX);
    Face {
        blocks: vec![Block::paragraph([Span::bold(heading)]), Block { quote_depth: 1, ..line(words) }],
        buttons: vec![(Verb::Allow, "Allow"), (Verb::Deny, "Deny")],
        waits: true,
        ..Face::default()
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
