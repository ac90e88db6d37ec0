//! A conversation: its transcript, the one turn that is running, and the requests that wait for theirs.

mod job;
mod queue;
mod request;
mod turn;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Message, MessageId, Quote};

pub use job::{Answering, End, Gathered, Job};
pub use request::Request;

use self::queue::Waiting;
use self::request::Remainder;
use self::turn::Turn;
use super::access::{Account, Caller};
use super::command::Verb;
use super::context::Context;
use super::excerpt::counted;
use super::ids::{ConversationId, EntryId, RunId, TaskId};
use super::plan::Terms;
use super::policy::{Policy, RepoPolicy};
use super::refusal::Refusal;
use super::run::Report;
use super::transcript::{Entry, Transcript};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: ConversationId,
    repo: String,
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
    /// The last answer was a question, so a "yes" answers it.
    asked: bool,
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
    Asked(Caller, Message),
    /// The next part of a paste or an album.
    Continued(Caller, Message),
    /// A request to revise a proposal, which its task has allowed.
    Revise(Request),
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
    /// `work` is `None` for a task that is not under way.
    TaskChanged {
        task: TaskId,
        work: Option<Work>,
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
        let mut open = policy.repos.iter().filter(|repo| is_open(repo, caller));
        let repo = match repo {
            Some(name) => {
                open.find(|repo| repo.name.eq_ignore_ascii_case(name)).ok_or(Refusal::RepoClosed(name.into()))
            }
            None => open.min_by_key(|repo| !repo.is_default_in(&caller.places)).ok_or(Refusal::NoRepoHere),
        }?;
        Ok(Self {
            id,
            repo: repo.name.clone(),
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
            asked: false,
        })
    }

    /// Takes over a thread from an earlier conversation, whose people are still there.
    pub fn succeed(&mut self, earlier: &Self) {
        self.alone_with.take_if(|account| !earlier.is_alone_with(account));
        self.requests = earlier.requests;
    }

    pub fn step(&mut self, input: Input, context: &mut Context) -> Result<(), Refusal> {
        match input {
            Input::Asked(caller, message) => {
                self.admit(&caller, context.policy)?;
                let request = self.read_request(&caller, message, context)?;
                self.notice_speaker(&caller.actor.person.account);
                self.take(request, context);
            }
            Input::Continued(caller, message) => self.add_part(&caller, message, context)?,
            Input::Revise(mut request) => {
                self.register(&mut request);
                self.take(request, context);
            }
            Input::Overheard { by, quote } => {
                by.inspect(|account| self.notice_speaker(account));
                self.transcript.append(Entry::Overheard(vec![quote]), context);
            }
            Input::Edited { by, message, text } => self.edit_queued(&by, &message, text, context)?,
            Input::Deleted(message) => self.delete_queued(&message, context),
            Input::Act { caller, verb, number } => self.act(&caller, verb, number, context)?,
            Input::TaskChanged { task, work, note } => {
                self.work.retain(|known| known.task != task);
                self.work.extend(work);
                self.transcript.extend(note.map(Entry::Note), context);
            }
            Input::Run(run, report) => self.hear_from(run, report, context),
        }
        self.advance(context);
        Ok(())
    }

    pub fn repo(&self) -> &str {
        &self.repo
    }

    pub fn head(&self) -> Option<EntryId> {
        self.transcript.head()
    }

    pub fn is_alone_with(&self, account: &Account) -> bool {
        self.alone_with.as_ref() == Some(account)
    }

    /// Nothing has been said in it yet.
    pub fn is_blank(&self) -> bool {
        self.head().is_none() && self.turn.is_none()
    }

    pub fn is_answering(&self) -> bool {
        self.turn.is_some()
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
        format!("This conversation is about {}.{activity}", self.repo)
    }

    fn admit(&self, caller: &Caller, policy: &Policy) -> Result<(), Refusal> {
        let repo = policy.repo(&self.repo).filter(|repo| is_open(repo, caller));
        repo.map(drop).ok_or_else(|| Refusal::RepoClosed(self.repo.clone()))
    }

    fn notice_speaker(&mut self, account: &Account) {
        self.alone_with.take_if(|only| only != account);
    }
}

fn is_open(repo: &RepoPolicy, caller: &Caller) -> bool {
    repo.role_of(&caller.actor).is_some() && repo.is_allowed_in(&caller.places)
}
