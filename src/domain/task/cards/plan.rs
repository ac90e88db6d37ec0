//! The plan on a card. The terms come from our own records; the rest is the model's, shown as text.

use threadgate_adapter::document::{Block, Marker, Span};

use super::labelled;
use crate::domain::excerpt::{Room, counted};
use crate::domain::plan::{Route, Terms, Workplace};
use crate::domain::task::Task;

pub fn blocks(task: &Task, room: &mut Room) -> Vec<Block> {
    let plan = &task.plan;
    let whole = room.left();
    let revision = if task.revision > 1 { format!(", revision {}", task.revision) } else { String::new() };
    let title = format!("Proposal {}{revision}: {}", task.id, room.take(&plan.title, whole / 8));
    let mut blocks =
        vec![Block::paragraph([Span::bold(title)]), Block::paragraph([Span::plain(terms(&task.terms))])];

    blocks.extend(task.changes.as_ref().map(|changes| Block::paragraph(labelled("Changed", changes))));

    // The notes are measured out first, so that many steps cannot push the risks off the card.
    let checks = Some(task.terms.checks.join(" · ")).filter(|checks| !checks.is_empty());
    let mut lines = Vec::new();
    let notes = std::iter::once(("Checks", checks)).chain(plan.notes());
    for (label, text) in notes.filter_map(|(label, text)| Some((label, text?))) {
        if room.left() < whole / 2 {
            room.cut = true;
            break;
        }
        lines.push(Span::plain("\n"));
        lines.extend(labelled(label, &room.take(&text, whole / 6)));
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

pub fn terms(terms: &Terms) -> String {
    let Terms { route, repo, base, model_id, cap, boundary, workplace, hosts, continues, .. } = terms;
    let network =
        if hosts.is_empty() { "no network".to_owned() } else { format!("reaches {}", hosts.join(", ")) };
    let start = format!("{repo} @ {} ({})", base.branch, base.commit.short());
    let mut parts = match route {
        Route::Agent(agent) => vec![agent.clone(), start, model_id.clone(), network, format!("up to {cap}")],
        Route::Revert => vec!["git revert".to_owned(), start, network],
    };
    parts.extend(continues.as_ref().map(|earlier| format!("on top of {}", earlier.task)));
    if let Workplace::CopyWith { task, .. } = workplace {
        parts.push(format!("includes the unaccepted change of {task}"));
    }
    parts.push(match workplace {
        Workplace::WorkingFiles { asks_first: true } => "in the working files, asking each time".to_owned(),
        Workplace::WorkingFiles { asks_first: false } => "in the working files, without asking".to_owned(),
        Workplace::Copy | Workplace::CopyWith { .. } | Workplace::CopyWithout(_) => {
            format!("ends {}", boundary.ending())
        }
    });
    parts.join(" · ")
}
