//! A pull request's description: the plan, the checks and the approvers, in Markdown.

use super::{Shown, Task, cards};
use crate::domain::access::Person;
use crate::domain::approval::AcceptedChange;
use crate::domain::excerpt::Room;

/// Characters for each part that the model wrote. Escaped, they stay within what a forge takes.
const ROOM: usize = 5000;
const LONGEST_LINE: usize = 600;
const MOST_LINES: usize = 40;

pub(super) fn describe(task: &Task, accepted: &AcceptedChange, shown: &Shown) -> String {
    let (plan, outcome) = (&task.plan, &shown.outcome);
    let labelled = |label: &str, text: &str| format!("{label}: {text}");
    let notes = plan.notes().into_iter().filter_map(|(label, text)| Some(labelled(label, &text?)));
    let steps = (1..).zip(&plan.steps).map(|(number, step)| labelled(&format!("Step {number}"), step));
    let checks = outcome.checks.iter().map(|check| cards::verdict(check, outcome));
    let findings = outcome.findings.iter().map(|finding| labelled(&finding.label(), &finding.text));
    let unplanned =
        (!outcome.unplanned.is_empty()).then(|| labelled("Outside the plan", &outcome.unplanned.to_string()));
    let people = |people: &[Person]| {
        people
            .iter()
            .map(|person| format!("{} ({})", person.name, person.account))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut approvals = vec![
        labelled("Asked for by", &people(std::slice::from_ref(&task.requester.person))),
        labelled("Confirmed by", &people(accepted.plan().approval().by())),
        labelled("Accepted by", &people(accepted.approval().by())),
    ];
    approvals.extend(
        shown
            .overridden
            .as_ref()
            .map(|(admin, reason)| labelled(&format!("Overridden by {}", admin.name), reason)),
    );
    let result =
        std::iter::once(cards::facts(outcome, &task.terms)).chain(checks).chain(unplanned).chain(findings);
    [
        section(&format!("Plan {}", task.id), notes.chain(steps)),
        section("Checks and reviews", result),
        section("Approvals", approvals.into_iter()),
    ]
    .join("\n")
}

fn section(heading: &str, lines: impl Iterator<Item = String>) -> String {
    let (mut text, mut room) = (format!("## {heading}\n\n"), Room::new(ROOM));
    for (index, line) in lines.enumerate() {
        if room.left() == 0 || index == MOST_LINES {
            return text + "- …\n";
        }
        text += &format!("- {}\n", inert(&room.take(&line, LONGEST_LINE)));
    }
    text
}

/// Text that is no markup, pings nobody and closes no issue. Forges find references after they have
/// read the escapes, so a word joiner breaks those.
fn inert(line: &str) -> String {
    let (mut text, mut characters) = (String::new(), line.chars().peekable());
    while let Some(c) = characters.next() {
        text.extend("\\`*_[]<>#|~&$!".contains(c).then_some('\\'));
        text.push(c);
        let starts_reference = "@#!".contains(c) || c == ':' && characters.peek() == Some(&'/');
        text.extend(starts_reference.then_some('\u{2060}'));
    }
    text
}
