//! Why something changed nothing. A refusal is an ordinary outcome, and always says what to do instead.

use super::access::{Account, Principal, Role};
use super::approval::VoteRefused;
use super::command::{Action, Target, Verb};
use super::excerpt::{byte_size, excerpt};
use super::ids::TaskId;
use super::plan::Boundary;
use super::policy::Mode;

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    Stranger(Account),
    ExternalPlace(Option<Principal>),
    TooFast {
        per_minute: u32,
    },
    TooLong {
        most: usize,
    },
    NeedsRole(Role),
    /// They have the role, but not in this repository.
    NeedsRoleIn(Role, String),
    NotYours,
    Vote(VoteRefused),
    NoRepoHere,
    NoRepoYet,
    RepoClosed(String),

    UnknownCommand {
        name: String,
        nearest: Option<&'static str>,
    },
    UnknownButton,
    BadTarget(String),
    TakesNoWords(Verb),
    NameOne(Verb, Vec<TaskId>),
    NothingTo(Verb),
    NeedsWords(Action),
    EmptyForm,
    Empty,

    /// Also for a task that exists where this person cannot see it.
    NoSuchTask(TaskId),
    Replaced {
        latest: Target,
    },
    NameTheCard(Verb, Target),
    /// The task is in no state for it. `standing` completes "T12 …".
    NotNow {
        task: TaskId,
        standing: String,
    },
    Over {
        task: TaskId,
        standing: String,
    },
    /// The text completes "T12 …".
    Obstructed(TaskId, &'static str),
    /// Another task is working in the repository's own files.
    Occupied(TaskId),
    NoAgent(TaskId),
    InPlace(TaskId),
    CannotNarrow(TaskId, Boundary),
    NothingToRevert,
    BadChoice,
    ChoiceGone,
    /// The repository, and the modes that it allows.
    ModeClosed(String, Vec<Mode>),
    NeedsRequest(&'static str),
    RepoLocked(String),
    ProposalOpen(TaskId),
    Answering,
    AlreadySent(TaskId),
    TooManySteers(TaskId),
    AlreadyDecided,
    RequestGone,

    /// The sentence is complete as it is.
    Admission(String),
}

impl Refusal {
    /// `p` starts a command where this will be read.
    pub fn words(&self, p: char) -> String {
        match self {
            Self::Stranger(account) => {
                format!("You are not admitted here. To get in, give an admin your id: {account}")
            }
            Self::ExternalPlace(place) => format!(
                "This channel is shared with another organisation, so I stay out of it. An operator can list {} \
                 under a repository's allowed_in or default_in.",
                place.as_ref().map_or("it", Principal::as_str)
            ),
            Self::TooFast { per_minute } => format!(
                "That is over the limit of {per_minute} messages a minute. I did not take this one, and will not \
                 take more at this pace. Wait a little and send them again."
            ),
            Self::TooLong { most } => format!(
                "That is over the limit of {} for one request. Send the long part as a file.",
                byte_size(*most as u64)
            ),
            Self::NeedsRole(role) => format!("Only an {} can do that.", role.name()),
            Self::NeedsRoleIn(role, repo) => format!("Only an {} of {repo} can do that.", role.name()),
            Self::NotYours => "Only the person who asked for it, or an approver, can do that.".into(),
            Self::Vote(VoteRefused::NotAnApprover) => Self::NeedsRole(Role::Approver).words(p),
            Self::Vote(VoteRefused::OwnRequest) => {
                "You asked for this, so another approver has to decide it.".into()
            }
            Self::Vote(VoteRefused::AlreadyVoted) => {
                "Your approval is counted. It needs another person's, on the same platform.".into()
            }
            Self::NoRepoHere => {
                "No repository is open to you in this place. Ask an admin where to use me.".into()
            }
            Self::NoRepoYet => format!("Say which repository first, with {p}repo NAME."),
            Self::RepoClosed(repo) => format!(
                "No repository called {} is open to you in this place. {p}new starts on one that is.",
                excerpt(repo, 60)
            ),

            Self::UnknownCommand { name, nearest } => {
                let hint =
                    nearest.map_or(format!("{p}help lists them."), |near| format!("Did you mean {p}{near}?"));
                format!("There is no command {p}{}. {hint}", excerpt(name, 40))
            }
            Self::UnknownButton => "I do not know that button.".into(),
            Self::BadTarget(word) => {
                format!("\"{}\" names no card. Write it as the card does, such as T12.2.", excerpt(word, 40))
            }
            Self::TakesNoWords(verb) => {
                format!(
                    "{p}{} takes no further words, so I did nothing. To change something, use {p}steer.",
                    verb.name()
                )
            }
            Self::NameOne(verb, tasks) => {
                let choices: Vec<_> =
                    tasks.iter().take(5).map(|task| format!("{p}{} {task}", verb.name())).collect();
                format!("Say which one: {}", choices.join(" or "))
            }
            Self::NothingTo(Verb::Stop) => "Nothing is running here.".into(),
            Self::NothingTo(verb) => format!("There is nothing here that {p}{} applies to.", verb.name()),
            Self::NeedsWords(action) => format!("Add your words after it: {p}{action} …"),
            Self::EmptyForm => "There were no words in that, so nothing changed.".into(),
            Self::Empty => format!("I found no words or file in that. Ask me something, or see {p}help."),

            Self::NoSuchTask(task) => format!("There is no task {task} here."),
            Self::Replaced { latest } => format!("That card was replaced by {latest}. Use the newer one."),
            Self::NameTheCard(verb, latest) => {
                format!("Name the card that you saw. The newest is {p}{}", verb.on(*latest))
            }
            Self::NotNow { task, standing } | Self::Over { task, standing } => {
                format!("Nothing changed: {task} {standing}.")
            }
            Self::Obstructed(task, obstacle) => {
                format!(
                    "{task} {obstacle}, so it cannot be accepted. Run it again, or have an admin override it."
                )
            }
            Self::Occupied(task) => {
                format!(
                    "{task} is working in this repository's own files. Confirm this once that is over. An admin \
                     can end it from their DM, with {p}stop {task} and then {p}discard {task}."
                )
            }
            Self::NoAgent(task) => {
                format!("{task} is a revert, which Git makes and nobody steers. Ask for a change instead.")
            }
            Self::InPlace(task) => {
                format!("{task} works in the repository's own files, where that cannot be done.")
            }
            Self::CannotNarrow(task, boundary) => format!(
                "{task} ends {}. {p}narrow takes commit or push, and only to stop short of that.",
                boundary.ending()
            ),
            Self::NothingToRevert => format!("Only an accepted task can be reverted. {p}tasks lists them."),
            Self::BadChoice => {
                format!("Name the card and the number of one of its choices, as in {p}choose T12.2 1")
            }
            Self::ChoiceGone => "That choice is no longer open. Say what you want in words.".into(),
            Self::ModeClosed(repo, modes) => {
                let modes: Vec<_> = modes.iter().map(|mode| mode.name()).collect();
                format!(
                    "{repo} allows only these modes: {}. An operator can change `modes` in [repos.{repo}].",
                    modes.join(", ")
                )
            }
            Self::NeedsRequest(command) => format!("Add your request after it: {p}{command} …"),
            Self::RepoLocked(repo) => format!(
                "Work on {repo} has begun in this conversation, so it stays there. {p}new NAME starts another."
            ),
            Self::ProposalOpen(task) => format!(
                "{task} is still proposed here. Drop it with {p}stop {task}, or start afresh with {p}new NAME."
            ),
            Self::Answering => format!("I am still answering. Wait for that, or {p}stop it."),
            Self::AlreadySent(task) => format!("That message was already sent to {task}."),
            Self::TooManySteers(task) => {
                format!(
                    "{task} has too many steers waiting, so I did not take this one. Send it again later."
                )
            }
            Self::AlreadyDecided => "That has already been decided.".into(),
            Self::RequestGone => "That message is no longer waiting.".into(),

            Self::Admission(sentence) => sentence.clone(),
        }
    }
}

impl From<VoteRefused> for Refusal {
    fn from(refused: VoteRefused) -> Self {
        Self::Vote(refused)
    }
}
