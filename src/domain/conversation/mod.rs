//! A conversation: its transcript, the one turn that is running, and the requests that wait for theirs.

mod choices;
mod job;
mod queue;
mod request;
mod settings;
mod turn;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Message, MessageId, Quote};

pub use job::{Answering, End, Gathered, Job, Setting};
pub use request::Request;

use self::choices::Choices;
use self::queue::Waiting;
use self::request::Remainder;
use self::turn::Turn;
use super::access::{Account, Caller};
use super::command::{Manner, Verb};
use super::context::Context;
use super::delivery::{Delivery, Destination};
use super::excerpt::counted;
use super::ids::{ConversationId, EntryId, RunId, TaskId};
use super::plan::Terms;
use super::policy::{Mode, Policy, RepoPolicy};
use super::refusal::Refusal;
use super::run::Report;
use super::transcript::{Entry, Transcript};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: ConversationId,
    repo: String,
    #[serde(default, skip_serializing_if = "RepoIs::is_chosen")]
    repo_is: RepoIs,
    /// `None` is the repository's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
    transcript: Transcript,
    /// The only person who has spoken here, until someone else does.
    alone_with: Option<Account>,
    requests: u32,
    /// Where the thread's earlier messages end, until they have been read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unread_before: Option<MessageId>,
    files: u32,
    turn: Option<Turn>,
    queue: VecDeque<Waiting>,
    /// Requests whose turn failed, each with a Retry button.
    failed: VecDeque<Waiting>,
    /// The parts still to come of a request that was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unwanted: Option<Remainder>,
    /// Confirmed tasks that are neither accepted nor discarded, oldest first.
    work: Vec<Work>,
    /// Tasks that wait for Confirm. Steering one reads its repository, so that must stay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    proposed: Vec<TaskId>,
    /// The last answer was a question, so a "yes" answers it.
    asked: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    choices: Option<Box<Choices>>,
    /// The newest delivery that has a pull request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pull_request: Option<Box<Delivery>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum RepoIs {
    /// One of several that fit. Requests wait until someone says which.
    Undecided,
    #[default]
    Chosen,
    /// Work has begun on it.
    Locked,
}

impl RepoIs {
    fn is_chosen(&self) -> bool {
        *self == Self::Chosen
    }
}

/// What a conversation knows of one of its tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub task: TaskId,
    pub running: bool,
    pub terms: Terms,
}

#[derive(Debug)]
pub enum Input {
    Asked(Caller, Message, Option<Manner>),
    /// The next part of a paste or an album.
    Continued(Caller, Message),
    /// A request to revise a proposal, which its task has allowed.
    Revise(Box<Request>),
    /// `by` is `None` for a bot.
    Overheard {
        by: Option<Account>,
        quote: Quote,
    },
    Edited {
        by: Account,
        message: MessageId,
        text: String,
    },
    Deleted(MessageId),
    /// A decision on a request, or with no number on the turn that is running or last failed.
    Act {
        caller: Caller,
        verb: Verb,
        number: Option<u32>,
    },
    /// Picks a choice, counted from 1, on the card that belongs to this request.
    Choose {
        caller: Caller,
        request: u32,
        number: usize,
    },
    /// Takes up the offer that waits.
    TakeUp(Caller, Manner),
    /// With no name, these two only tell what is set.
    Mode(Caller, Option<String>),
    Repo(Caller, Option<String>),
    Delivered {
        repo: String,
        delivery: Delivery,
        note: String,
    },
    /// `work` is `None` for a task that is not under way.
    TaskChanged {
        task: TaskId,
        is_proposed: bool,
        work: Option<Box<Work>>,
        note: Option<String>,
    },
    Run(RunId, Report<End>),
}

impl Conversation {
    /// Starts on the named repository, or on the default one for this person and place.
    pub fn begin(
        id: ConversationId,
        caller: &Caller,
        repo: Option<&str>,
        policy: &Policy,
    ) -> Result<Self, Refusal> {
        let (repo, repo_is) = match repo {
            Some(name) => (settings::find_repo(name, caller, policy)?, RepoIs::Chosen),
            None => match settings::likely_repos(caller, policy)[..] {
                [] => return Err(Refusal::NoRepoHere),
                [only] => (only, RepoIs::Chosen),
                [first, ..] => (first, RepoIs::Undecided),
            },
        };
        Ok(Self {
            id,
            repo: repo.name.clone(),
            repo_is,
            mode: None,
            transcript: Transcript::new(id, None),
            alone_with: Some(caller.actor.person.account.clone()),
            requests: 0,
            unread_before: None,
            files: 0,
            turn: None,
            queue: VecDeque::new(),
            failed: VecDeque::new(),
            unwanted: None,
            work: Vec::new(),
            proposed: Vec::new(),
            asked: false,
            choices: None,
            pull_request: None,
        })
    }

    /// Takes over a thread from an earlier conversation, whose people are still there.
    pub fn succeed(&mut self, earlier: &Self) {
        self.alone_with.take_if(|account| !earlier.is_alone_with(account));
        self.requests = earlier.requests;
    }

    pub fn step(&mut self, input: Input, context: &mut Context) -> Result<(), Refusal> {
        match input {
            Input::Asked(caller, message, manner) => {
                self.notice_repo(&caller, &message.text, context);
                self.admit(&caller, context.policy)?;
                let mode = manner.map(|manner| self.mode_for(manner, &caller, context.policy)).transpose()?;
                let request = Request { mode, ..self.read_request(&caller, message, context)? };
                self.notice_speaker(&caller.actor.person.account);
                self.ask_which_repo(&caller, &request, context);
                self.take(request, context);
            }
            Input::Continued(caller, message) => self.add_part(&caller, message, context)?,
            Input::Revise(mut request) => {
                self.register(&mut request);
                self.take(*request, context);
            }
            Input::Overheard { by, quote } => {
                by.inspect(|account| self.notice_speaker(account));
                self.transcript.append(Entry::Overheard(vec![quote]), context);
            }
            Input::Edited { by, message, text } => self.edit_queued(&by, &message, text, context)?,
            Input::Deleted(message) => self.delete_queued(&message, context),
            Input::Act { caller, verb, number } => self.act(&caller, verb, number, context)?,
            Input::Choose { caller, request, number } => self.choose(&caller, request, number, context)?,
            Input::TakeUp(caller, manner) => self.take_up(&caller, manner, context)?,
            Input::Mode(caller, name) => self.set_mode(&caller, name.as_deref(), context)?,
            Input::Repo(caller, name) => self.set_repo(&caller, name.as_deref(), context)?,
            Input::Delivered { repo, delivery, note } => {
                if repo == self.repo && matches!(delivery.destination, Destination::PullRequest { .. }) {
                    self.pull_request = Some(Box::new(delivery));
                }
                self.transcript.append(Entry::Note(note), context);
            }
            Input::TaskChanged { task, is_proposed, work, note } => {
                self.proposed.retain(|known| *known != task);
                self.proposed.extend(is_proposed.then_some(task));
                self.work.retain(|known| known.task != task);
                if let Some(work) = work.filter(|work| work.terms.repo == self.repo) {
                    self.repo_is = RepoIs::Locked;
                    self.work.push(*work);
                }
                self.transcript.extend(note.map(Entry::Note), context);
            }
            Input::Run(run, report) => self.hear_from(run, report, context),
        }
        self.advance(context);
        Ok(())
    }

    /// `None` until someone says which.
    pub fn repo(&self) -> Option<&str> {
        (self.repo_is != RepoIs::Undecided).then_some(&self.repo)
    }

    pub fn head(&self) -> Option<EntryId> {
        self.transcript.head()
    }

    pub fn is_alone_with(&self, account: &Account) -> bool {
        self.alone_with.as_ref() == Some(account)
    }

    /// Nothing has been said in it yet.
    pub fn is_blank(&self) -> bool {
        self.head().is_none() && self.turn.is_none() && self.queue.is_empty()
    }

    pub fn is_answering(&self) -> bool {
        self.turn.is_some()
    }

    pub fn has_queue(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn awaits_answer(&self) -> bool {
        self.asked
    }

    pub fn has_failed_request(&self) -> bool {
        !self.failed.is_empty()
    }

    pub fn summary(&self) -> String {
        let activity = match (&self.turn, self.queue.len()) {
            (None, _) => String::new(),
            (Some(_), 0) => " I am writing an answer.".to_owned(),
            (Some(_), queued) => {
                format!(" I am writing an answer, with {} queued.", counted(queued as u64, "message"))
            }
        };
        self.repo().map_or("No repository is chosen yet.".to_owned(), |repo| {
            format!("This conversation is about {repo}.{activity}")
        })
    }

    fn admit<'p>(&self, caller: &Caller, policy: &'p Policy) -> Result<&'p RepoPolicy, Refusal> {
        let repo = policy.repo(&self.repo).filter(|repo| is_open(repo, caller));
        repo.ok_or_else(|| Refusal::RepoClosed(self.repo.clone()))
    }

    fn notice_speaker(&mut self, account: &Account) {
        self.alone_with.take_if(|only| only != account);
    }
}

fn is_open(repo: &RepoPolicy, caller: &Caller) -> bool {
    repo.role_of(&caller.actor).is_some() && repo.is_allowed_in(&caller.places)
}
