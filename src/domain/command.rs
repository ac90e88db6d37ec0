//! What people can type or press. A button's payload is its typed twin, so both are read here.

use std::fmt;

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Button, ButtonStyle};

use super::excerpt::excerpt;
use super::help::COMMANDS;
use super::ids::{ConversationId, EntryId, TaskId};
use super::policy::{Mode, RepoPolicy};
use super::refusal::Refusal;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// A decision, with the words that followed it.
    Act(Action, Option<String>),
    /// Passes an earlier message on to a task.
    Forward(TaskId, EntryId),
    /// Picks one of a card's choices, counted from 1.
    Choose(Target, usize),
    /// A request in another mode. With no words it takes up the offer that waits.
    Ask(Manner, Option<String>),
    Revert(Option<TaskId>),
    Mode(Option<String>),
    Repo(Option<String>),
    Tasks,
    Audit(AuditQuery),
    Help,
    /// With the repository to talk about.
    New(Option<String>),
    Status,
    Pair(String),
    Access(String),
}

/// How one request is to become a change, whatever its conversation's mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Manner {
    Plan,
    Do,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditQuery {
    Newest,
    Of(TaskId),
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    pub verb: Verb,
    pub target: Option<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verb {
    Confirm,
    Accept,
    Steer,
    Stop,
    Discard,
    Diff,
    Details,
    Resume,
    StartOver,
    Retry,
    Remove,
    Allow,
    AllowTask,
    Deny,
    Override,
    Rebase,
    Narrow,
    /// Shows a task's steps, cost and artifacts.
    Inspect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// `T12`, or `T12.2` for the card that was seen.
    Task(TaskId, Option<u32>),
    /// `Q3`. A button adds its conversation, since the thread may have moved on to another.
    Request(u32, Option<ConversationId>),
}

impl Command {
    /// Reads a message. `None` if it is no command: "/login returns 500" is a request.
    pub fn typed(text: &str) -> Option<Result<Self, Refusal>> {
        let text = text.trim();
        if unpunctuated(text).eq_ignore_ascii_case("stop") {
            return Some(Ok(Self::Act(Action { verb: Verb::Stop, target: None }, None)));
        }
        Self::payload(text.strip_prefix(['/', '!'])?)
    }

    /// Reads a command without its prefix.
    pub fn payload(text: &str) -> Option<Result<Self, Refusal>> {
        let (name, rest) = first_word(text);
        let name = unpunctuated(name);
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-') {
            return None;
        }
        let name = name.to_ascii_lowercase().replace(['_', '-'], "");
        let is_prose = !first_word(rest).1.is_empty();
        let word = || (!rest.is_empty()).then(|| unpunctuated(rest).to_owned());
        let words = || (!rest.is_empty()).then(|| rest.to_owned());
        let task = || match Target::parse(rest) {
            Some(Target::Task(task, _)) => Ok(task),
            Some(Target::Request(..)) | None => Err(Refusal::BadTarget(rest.to_owned())),
        };
        Some(Ok(match name.as_str() {
            "help" | "start" if !is_prose => Self::Help,
            "status" if !is_prose => Self::Status,
            "tasks" if !is_prose => Self::Tasks,
            "new" if !is_prose => Self::New(word()),
            "mode" if !is_prose => Self::Mode(word()),
            "repo" if !is_prose => Self::Repo(word()),
            "plan" => Self::Ask(Manner::Plan, words()),
            "do" => Self::Ask(Manner::Do, words()),
            "revert" if rest.is_empty() => Self::Revert(None),
            "revert" if !is_prose => return Some(task().map(Some).map(Self::Revert)),
            "audit" if rest.is_empty() => Self::Audit(AuditQuery::Newest),
            "audit" if unpunctuated(rest).eq_ignore_ascii_case("json") => Self::Audit(AuditQuery::Json),
            "audit" if !is_prose => return Some(task().map(AuditQuery::Of).map(Self::Audit)),
            "choose" => {
                let (card, number) = first_word(rest);
                match (Target::parse(card), unpunctuated(number).parse()) {
                    (Some(card), Ok(number)) => Self::Choose(card, number),
                    (None, Err(_)) if is_prose => return None,
                    _ => return Some(Err(Refusal::BadChoice)),
                }
            }
            // A code may be typed in halves, with a dash between them.
            "pair" if rest.split_whitespace().count() <= 3 => Self::Pair(rest.to_owned()),
            "access" if !is_prose || is_about_access(rest) => Self::Access(rest.to_owned()),
            "forward" => {
                let (task, entry) = first_word(rest);
                let Target::Task(task, None) = Target::parse(task)? else { return None };
                Self::Forward(task, EntryId(entry.parse().ok()?))
            }
            _ => match Verb::ALL.into_iter().find(|verb| verb.name() == name) {
                Some(verb) => return Self::action(verb, rest),
                None if rest.is_empty() => return Some(Err(unknown(name))),
                None => return None,
            },
        }))
    }

    fn action(verb: Verb, rest: &str) -> Option<Result<Self, Refusal>> {
        let (first, after) = first_word(rest);
        let target = Target::parse(first);
        let words = if target.is_some() { after } else { rest };
        let action = Action { verb, target };
        Some(match (verb, target) {
            _ if words.is_empty() => Ok(Self::Act(action, None)),
            (Verb::Narrow, None) if !after.is_empty() => return None,
            (Verb::Steer | Verb::Override | Verb::Narrow, _) => Ok(Self::Act(action, Some(words.to_owned()))),
            // "/stop please" is urgent, but "/stop T1x" must not stop everything.
            (Verb::Stop, Some(_)) => Ok(Self::Act(action, None)),
            (Verb::Stop, None) if !first.contains(|c: char| c.is_ascii_digit()) => {
                Ok(Self::Act(action, None))
            }
            // "/confirm T12.1 but skip the tests" is not a confirmation.
            (_, Some(_)) => Err(Refusal::TakesNoWords(verb)),
            (_, None) if after.is_empty() || verb == Verb::Stop => Err(Refusal::BadTarget(first.to_owned())),
            (_, None) => return None,
        })
    }
}

/// Whether the text is bare agreement, which decides nothing.
pub fn is_plain_yes(text: &str) -> bool {
    const AGREEMENTS: [&str; 16] = [
        "yes",
        "y",
        "yep",
        "yeah",
        "yes please",
        "ok",
        "okay",
        "sure",
        "go",
        "go ahead",
        "do it",
        "confirm",
        "confirmed",
        "approved",
        "accept",
        "lgtm",
    ];
    let text = unpunctuated(text.trim());
    AGREEMENTS.iter().any(|agreement| agreement.eq_ignore_ascii_case(text))
}

pub(super) fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// Phones end a sentence for their owner.
pub(super) fn unpunctuated(text: &str) -> &str {
    text.trim_end_matches(['.', '!', ',', ':'])
}

/// A mistaken `/access` gets its usage, but "/access returns 403" is a request.
fn is_about_access(text: &str) -> bool {
    text.contains(':')
        || ["add", "remove", "list"].iter().any(|verb| verb.eq_ignore_ascii_case(first_word(text).0))
}

fn unknown(name: String) -> Refusal {
    let known = COMMANDS.iter().map(|command| command.name);
    let nearest = known.map(|known| (strsim::damerau_levenshtein(known, &name), known)).min();
    Refusal::UnknownCommand {
        name,
        nearest: nearest.filter(|(edits, _)| *edits <= 2).map(|(_, known)| known),
    }
}

impl Manner {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Do => "do",
        }
    }

    /// The most careful mode that does it, of those that the repository allows.
    pub fn mode_in(self, repo: &RepoPolicy) -> Option<Mode> {
        let modes: &[Mode] = if self == Self::Plan { &[Mode::Governed] } else { &[Mode::Direct, Mode::Auto] };
        modes.iter().copied().find(|mode| repo.modes.contains(mode))
    }
}

impl Verb {
    pub const ALL: [Self; 18] = [
        Self::Confirm,
        Self::Accept,
        Self::Steer,
        Self::Stop,
        Self::Discard,
        Self::Diff,
        Self::Details,
        Self::Resume,
        Self::StartOver,
        Self::Retry,
        Self::Remove,
        Self::Allow,
        Self::AllowTask,
        Self::Deny,
        Self::Override,
        Self::Rebase,
        Self::Narrow,
        Self::Inspect,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Confirm => "confirm",
            Self::Accept => "accept",
            Self::Steer => "steer",
            Self::Stop => "stop",
            Self::Discard => "discard",
            Self::Diff => "diff",
            Self::Details => "details",
            Self::Resume => "resume",
            Self::StartOver => "startover",
            Self::Retry => "retry",
            Self::Remove => "remove",
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::AllowTask => "allowtask",
            Self::Override => "override",
            Self::Rebase => "rebase",
            Self::Narrow => "narrow",
            Self::Inspect => "task",
        }
    }

    /// It lets something happen, so it has to name the card that was seen.
    pub fn approves(self) -> bool {
        matches!(self, Self::Confirm | Self::Accept | Self::Allow | Self::AllowTask | Self::Override)
    }

    pub fn on(self, target: Target) -> Action {
        Action { verb: self, target: Some(target) }
    }
}

impl Action {
    pub fn button(self, label: &str) -> Button {
        let style = match self.verb {
            Verb::Confirm | Verb::Accept | Verb::Resume | Verb::Retry | Verb::Allow => ButtonStyle::Primary,
            Verb::Stop | Verb::Discard | Verb::Deny | Verb::Override => ButtonStyle::Danger,
            _ => ButtonStyle::Plain,
        };
        Button { label: label.to_owned(), payload: self.to_string(), style }
    }
}

pub fn forward_button(task: TaskId, entry: EntryId) -> Button {
    let (label, payload) = (format!("Send to {task}"), format!("forward {task} {entry}"));
    Button { label, payload, style: ButtonStyle::Plain }
}

/// The label is the model's or the operator's, so it is kept short.
pub fn choice_button(card: Target, number: usize, label: &str) -> Button {
    Button {
        label: excerpt(label, 32),
        payload: format!("choose {card} {number}"),
        style: ButtonStyle::Plain,
    }
}

impl Target {
    fn parse(word: &str) -> Option<Self> {
        fn numbers<A: std::str::FromStr, B: std::str::FromStr>(
            text: &str,
            by: char,
        ) -> Option<(A, Option<B>)> {
            Some(match text.split_once(by) {
                Some((first, second)) => (first.parse().ok()?, Some(second.parse().ok()?)),
                None => (text.parse().ok()?, None),
            })
        }
        let word = unpunctuated(word);
        if let Some(task) = word.strip_prefix(['T', 't']) {
            numbers::<u32, _>(task, '.').map(|(task, card)| Self::Task(TaskId(task.into()), card))
        } else {
            let (number, conversation) = numbers(word.strip_prefix(['Q', 'q'])?, '@')?;
            Some(Self::Request(number, conversation.map(ConversationId)))
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(task, None) => write!(f, "{task}"),
            Self::Task(task, Some(card)) => write!(f, "{task}.{card}"),
            Self::Request(number, None) => write!(f, "Q{number}"),
            Self::Request(number, Some(conversation)) => write!(f, "Q{number}@{conversation}"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.verb.name())?;
        self.target.map_or(Ok(()), |target| write!(f, " {target}"))
    }
}
