//! The plan on a card. The terms come from our own records; the rest is the model's, shown as text.

use threadgate_adapter::document::{Block, Marker, Span};

use crate::domain::excerpt::{Room, counted};
use crate::domain::plan::{Boundary, Route, Terms};
use crate::domain::task::Task;

pub fn blocks(task: &Task, room: &mut Room) -> Vec<Block> {
    let plan = &task.plan;
    let whole = room.left();
    let revision = if task.revision > 1 { format!(", revision {}", task.revision) } else { String::new() };
    let title = format!("Proposal {}{revision}: {}", task.id, room.take(&plan.title, whole / 8));
    let mut blocks =
        vec![Block::paragraph([Span::bold(title)]), Block::paragraph([Span::plain(terms(&task.terms))])];

    // The notes are measured out first, so that many steps cannot push the risks off the card.
    let files = Some(plan.files.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
        .filter(|files| !files.is_empty());
    let notes = [
        ("Risk", &plan.risks),
        ("Files", &files),
        ("Result", &plan.expected),
        ("Tests", &plan.tests),
        ("Assumes", &plan.assumptions),
        ("Undo", &plan.rollback),
    ];
    let mut lines = Vec::new();
    for (label, text) in notes.into_iter().filter_map(|(label, text)| Some((label, text.as_ref()?))) {
        if room.left() < whole / 2 {
            room.cut = true;
            break;
        }
        lines.extend([
            Span::plain("\n"),
            Span::bold(format!("{label}:")),
            Span::plain(format!(" {}", room.take(text, whole / 6))),
        ]);
    }

    for (index, step) in plan.steps.iter().enumerate() {
        // A step costs its number and line too, however short it is.
        if room.left() <= whole / 16 + index * 6 {
            room.cut = true;
            let more = counted((plan.steps.len() - index) as u64, "more step");
            blocks.push(Block::paragraph([Span::italic(format!("… and {more}"))]));
            break;
        }
        blocks.push(Block::item(Marker::Number(index as u64 + 1), [Span::plain(room.take(step, whole / 4))]));
    }
    if !lines.is_empty() {
        blocks.push(Block::paragraph(lines.into_iter().skip(1)));
    }
    blocks
}

fn terms(terms: &Terms) -> String {
    let Terms { route, repo, base, model_id, cap, boundary, .. } = terms;
    let agent = match route {
        Route::Agent(agent) => agent,
        Route::Revert => "revert",
    };
    let end = match boundary {
        Boundary::Edit => "ends in the working files",
        Boundary::Commit => "ends as a local branch",
        Boundary::Push => "ends as a pushed branch",
        Boundary::PullRequest => "ends as a pull request",
    };
    format!(
        "{agent} · {repo} @ {} ({}) · {model_id} · no network · up to {cap} · {end}",
        base.branch,
        base.commit.short()
    )
}
