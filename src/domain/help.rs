//! What the bot says about itself.

use threadgate_adapter::document::{Block, Marker, Span};
use threadgate_adapter::{CommandInfo, Document};

use super::command::Verb;

const CARD: Option<&str> = Some("The card, such as T12.1");

const fn command(
    name: &'static str,
    description: &'static str,
    argument: Option<&'static str>,
) -> CommandInfo {
    CommandInfo { name, description, argument }
}

/// The commands that the help lists one by one come first.
pub const COMMANDS: [CommandInfo; 31] = [
    command("help", "What I can do", None),
    command("new", "Start a new conversation here", Some("The repository, if there are several")),
    command("status", "What is running or waiting here", None),
    command(Verb::Stop.name(), "Stop the answer or task that is running here", CARD),
    command(Verb::Steer.name(), "Tell a proposal or task what to change", Some("The task, then your words")),
    command("tasks", "The open and the latest tasks", None),
    command(
        Verb::Inspect.name(),
        "A task's steps, commands, cost and artifacts",
        Some("The task, such as T12"),
    ),
    command("mode", "Show or set how requests become changes", Some("governed, ask, direct or auto")),
    command("plan", "Ask for a proposal, whatever the mode", Some("Your request")),
    command("do", "Change the working files directly (approvers)", Some("Your request")),
    command("repo", "Show or choose the repository", Some("Its name")),
    command(
        Verb::Narrow.name(),
        "Make a task stop short of a push or a pull request",
        Some("The task, then commit or push"),
    ),
    command("revert", "Propose undoing an accepted task", Some("The task, such as T12")),
    command("audit", "Who asked, saw, decided and delivered what", Some("A task, or json")),
    command("access", "Admit or remove people (admins)", Some("add ID ROLE, or remove ID")),
    command(Verb::Confirm.name(), "Start a proposal", CARD),
    command(Verb::Accept.name(), "Deliver a result", CARD),
    command(Verb::Diff.name(), "Get a result's diff as a file", CARD),
    command(Verb::Details.name(), "Show a task's whole plan and result", CARD),
    command(Verb::Discard.name(), "Throw a task's work away", CARD),
    command(Verb::Resume.name(), "Let a paused task go on", CARD),
    command(Verb::StartOver.name(), "Run a paused task again from its base", CARD),
    command(Verb::Retry.name(), "Try again what failed", Some("The card, such as Q3 or T12.2")),
    command(Verb::Remove.name(), "Take a message out of the queue", Some("The card, such as Q3")),
    command(Verb::Allow.name(), "Let a write, a command or a member's steer through", CARD),
    command(Verb::AllowTask.name(), "Let all of a task's writes and commands through", CARD),
    command(Verb::Deny.name(), "Turn a write, a command or a member's steer down", CARD),
    command(Verb::Rebase.name(), "Move a result to the newer base, and check it again", CARD),
    command("choose", "Pick one of a card's choices", Some("The card, then the choice's number")),
    command(
        Verb::Override.name(),
        "Allow Accept despite a failed check or review (admins)",
        Some("The card, then a reason"),
    ),
    command("pair", "Become the first admin", Some("The code that the daemon printed")),
];
const LISTED: usize = 15;

pub const SUGGESTED_PROMPTS: [&str; 3] =
    ["Give me a tour of this repository", "What changed in the last week?", "Which parts have no tests?"];

pub fn help(prefix: char) -> Document {
    let mut blocks = vec![Block::paragraph([Span::plain(
        "Ask me about the repository, and I answer from its files. Ask for a change, and I propose a plan. \
         Nothing is written until an approver presses Confirm; then I work in an isolated copy, check and \
         review the work, and bring it back for Accept.",
    )])];
    blocks.extend(COMMANDS[..LISTED].iter().map(|command| {
        let spans = [
            Span::code(format!("{prefix}{}", command.name)),
            Span::plain(format!(" {}", command.description)),
        ];
        Block::item(Marker::Bullet, spans)
    }));
    let twins: Vec<_> = COMMANDS[LISTED..].iter().map(|it| it.name).filter(|name| *name != "pair").collect();
    blocks.push(Block::paragraph([
        Span::plain("Every button can be typed, as a reply to its card or with the card's name: "),
        Span::code(format!("{prefix}confirm T12.1")),
        Span::plain(format!(". The words are {}.", twins.join(", "))),
    ]));
    Document { blocks }
}
