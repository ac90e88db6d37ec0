//! What a card says of work that rests.

use threadgate_adapter::document::{Block, Marker, Span};

use super::line;
use crate::domain::command::Verb;
use crate::domain::excerpt::{Room, excerpt, undisguised};
use crate::domain::permission::Ask;
use crate::domain::task::{Pause, Task};

const UNCONFINED: &str = "This machine has no sandbox, so this would run unconfined: with the network, and able to \
                          read and change all that the daemon can. Only an admin can allow it.";

pub fn blocks(task: &Task, why: &Pause, room: &mut Room) -> Vec<Block> {
    let kept = if task.terms.works_in_place() {
        "What it wrote is in the working files."
    } else {
        "Its copy is kept."
    };
    let (headline, mut body) = match why {
        Pause::Stopped { by } => (format!("was stopped by {by}"), vec![line(kept.into())]),
        Pause::Question { question, choices } => {
            let choices = (1..).zip(choices).map(|(number, choice)| {
                Block::item(Marker::Number(number), [Span::plain(room.take(choice, room.left() / 8))])
            });
            let choices: Vec<_> = choices.collect();
            let question = Block { quote_depth: 1, ..line(room.take(question, usize::MAX)) };
            ("has a question".into(), [vec![question], choices].concat())
        }
        Pause::Leave { ask: Ask::Write { path, .. }, .. } => {
            (format!("wants to write {}", excerpt(path, 100)), Vec::new())
        }
        Pause::Leave { ask: Ask::Command(_), .. } => ("wants to run a command".into(), Vec::new()),
        Pause::Unconfined(_) => ("needs to run the repository's commands".into(), Vec::new()),
        Pause::Interrupted { command } => (
            "was interrupted".into(),
            vec![Block::paragraph([
                Span::plain("I was restarted during "),
                Span::code(room.take(command, usize::MAX)),
                Span::plain(", so I do not know how far it got, and have not run it again."),
            ])],
        ),
        Pause::StepLimit => {
            ("reached its step limit".into(), vec![line(format!("It is not finished. {kept}"))])
        }
        Pause::CapReached => (
            format!("reached its cap of {}", task.terms.cap),
            vec![line("It is not finished. An admin can allow as much again.".into())],
        ),
        Pause::Failed(cause) => ("could not go on".into(), vec![line(room.take(cause, usize::MAX))]),
    };
    body.extend(call(why).map(|call| Block::code(room.take_exactly(&call))));
    body.extend(why.unconfined_commands().map(|_| line(UNCONFINED.into())));
    let heading = [Span::bold(format!("{} {headline}:", task.id)), Span::plain(format!(" {}", task.title()))];
    [vec![Block::paragraph(heading)], body].concat()
}

/// Exactly what Allow would let happen.
pub fn call(why: &Pause) -> Option<String> {
    let text = match why {
        Pause::Leave { ask: Ask::Command(text) | Ask::Write { diff: text, .. }, .. } => text.clone(),
        Pause::Unconfined(commands) => commands.join("\n"),
        _ => return None,
    };
    Some(undisguised(text.trim_end_matches('\n')))
}

pub fn buttons(task: &Task, why: &Pause) -> Vec<(Verb, &'static str)> {
    let mut buttons = match why {
        Pause::Leave { is_unconfined: false, .. } => {
            return vec![
                (Verb::Allow, "Allow"),
                (Verb::AllowTask, "Allow for this task"),
                (Verb::Deny, "Deny"),
                (Verb::Stop, "Stop"),
            ];
        }
        Pause::Leave { .. } | Pause::Unconfined(_) => {
            return vec![(Verb::Allow, "Run unconfined"), (Verb::Deny, "Deny"), (Verb::Stop, "Stop")];
        }
        Pause::Stopped { .. } | Pause::Interrupted { .. } => {
            vec![(Verb::Resume, "Resume"), (Verb::StartOver, "Start over")]
        }
        Pause::Question { .. } => vec![(Verb::Steer, "Answer")],
        Pause::StepLimit => vec![(Verb::Resume, "Continue"), (Verb::Steer, "Steer")],
        Pause::CapReached => vec![(Verb::Resume, "Raise cap")],
        Pause::Failed(_) => vec![(Verb::Retry, "Retry"), (Verb::StartOver, "Start over")],
    };
    let is_in_place = task.terms.works_in_place();
    buttons.retain(|(verb, _)| !is_in_place || *verb != Verb::StartOver);
    buttons.push((Verb::Discard, if is_in_place { "End here" } else { "Discard" }));
    buttons
}
