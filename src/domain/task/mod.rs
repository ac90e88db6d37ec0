//! A task, from its first proposal to its delivery.

mod accept;
mod audience;
mod cards;
mod decide;
mod description;
mod job;
mod pauses;
mod phase;
mod proposal;
mod steer;
mod work;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Thread, ThreadKind};

pub use audience::Directory;
pub use job::{End, Job, Pause, Revert, Ruling};
pub use phase::Legacy;
pub use proposal::Proposal;

use self::cards::Card;
use self::phase::{Ending, Phase, Shown, Stage, names};
use self::steer::HeldSteer;
use super::access::{Account, Actor, Caller, Person, Requester, Role};
use super::audit::{Audit, Event};
use super::command::{Action, Target, Verb};
use super::context::{Context, Effect};
use super::conversation::{self, Work};
use super::excerpt::excerpt;
use super::ids::{ConversationId, EntryId, RunId, TaskId};
use super::letter::Address;
use super::plan::{Plan, Terms, Usage};
use super::policy::Policy;
use super::refusal::Refusal;
use super::run::Report;
use super::transcript::{Entry, Transcript, Utterance};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub conversation: ConversationId,
    /// Where it was asked for.
    pub address: Address,
    requester: Requester,
    plan: Plan,
    terms: Terms,
    /// How this revision differs from the last.
    changes: Option<String>,
    phase: Phase,
    card: Card,
    /// The number of the card that shows the plan, which is its revision.
    revision: u32,
    /// The last number that a card was given.
    cards: u32,
    /// How many results it has shown.
    results: u32,
    /// Everyone who has been asked to decide on it.
    deciders: Vec<Account>,
    /// The entry of the conversation that its own transcript branches from.
    root: Option<EntryId>,
    transcript: Transcript,
    effort: Effort,
    steers: Steers,
    held: Vec<HeldSteer>,
}

/// What its runs have done so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Effort {
    steps: u64,
    spent: Usage,
    /// What counts against the cap: all that was spent since it was last raised.
    counted: Usage,
    /// How often failed checks went back to the agent since a person last stepped in.
    repairs: u32,
    has_copy: bool,
    /// Allow for this task was pressed.
    is_trusted: bool,
    artifacts: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Steers {
    /// The agent gets these at its next step.
    unheard: Vec<Utterance>,
    /// The latest that it got. A review judges the work by them too.
    heard: Vec<String>,
    /// The newest, as the card acknowledges it.
    last: Option<String>,
    forwarded: Vec<EntryId>,
}

#[derive(Debug)]
pub enum Input {
    Revise(Box<Proposal>),
    Act(Box<Decision>),
    /// Show the card again, to this person.
    Show(Caller),
    /// Propose undoing it, in this conversation of the caller's.
    Revert(Caller, ConversationId),
    /// The time for a reminder has come.
    Remind,
    Run(RunId, Report<End>),
}

#[derive(Debug)]
pub struct Decision {
    pub caller: Caller,
    pub verb: Verb,
    /// The card that they saw.
    pub card: Option<u32>,
    pub words: Option<Utterance>,
    /// The entry that the words were passed on from.
    pub forwarded: Option<EntryId>,
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    Done,
    /// The action is allowed, and goes ahead once it has words.
    NeedsWords(Action),
    /// Steers for the run that reported.
    Steers(Vec<Entry>),
}

impl Task {
    pub fn step(
        &mut self,
        input: Input,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<Reply, Refusal> {
        let before = self.work();
        let reply = match input {
            Input::Revise(proposal) => self.revise(*proposal, directory, context).map(|()| Reply::Done),
            Input::Act(decision) => self.decide(*decision, directory, context),
            Input::Show(caller) => self.role_of(&caller, context.policy).map(|_| {
                self.ask_new_deciders(directory, context);
                self.show_again(&caller.address, context);
                Reply::Done
            }),
            Input::Revert(caller, conversation) => {
                self.revert(&caller, conversation, context).map(|()| Reply::Done)
            }
            Input::Remind => {
                self.remind(directory, context);
                Ok(Reply::Done)
            }
            Input::Run(run, report) => Ok(self.hear_from(run, report, directory, context)),
        }?;
        if self.work() != before {
            self.tell_conversation(None, context);
        }
        Ok(reply)
    }

    pub fn head(&self) -> Option<EntryId> {
        self.transcript.head()
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// Names its newest card.
    pub fn target(&self) -> Target {
        Target::Task(self.id, Some(self.card.number))
    }

    /// What has been spent against the cap.
    pub fn counted(&self) -> Usage {
        self.effort.counted
    }

    /// Whether there is work that a fresh copy would lack.
    pub fn has_copy(&self) -> bool {
        self.effort.has_copy
    }

    pub fn title(&self) -> String {
        excerpt(&self.plan.title, 120)
    }

    /// The people who may find it from their DM.
    pub fn people(&self) -> impl Iterator<Item = &Account> {
        std::iter::once(&self.requester.person.account).chain(&self.deciders)
    }

    pub fn is_shown_in(&self, thread: &Thread) -> bool {
        let mut cards = std::iter::once(&self.card).chain(self.held.iter().map(|held| &held.card));
        self.address.thread == *thread || cards.any(|card| card.is_in(thread))
    }

    /// Whether its repository admits them.
    pub fn is_open_to(&self, actor: &Actor, policy: &Policy) -> bool {
        self.role_in_repo(actor, policy).is_some()
    }

    /// The caller's role in the task's repository, if they can see the task at all.
    pub fn role_of(&self, caller: &Caller, policy: &Policy) -> Result<Role, Refusal> {
        let role = self.role_in_repo(&caller.actor, policy);
        role.filter(|_| self.is_visible_to(caller)).ok_or(Refusal::NoSuchTask(self.id))
    }

    /// Work on a repository that has left the configuration can still be stopped and discarded.
    fn role_in_repo(&self, actor: &Actor, policy: &Policy) -> Option<Role> {
        policy.repo(&self.terms.repo).map_or(Some(actor.role), |repo| repo.role_of(actor))
    }

    fn is_visible_to(&self, caller: &Caller) -> bool {
        let thread = &caller.address.thread;
        self.address.thread == *thread
            || thread.kind == ThreadKind::Direct
                && self.people().any(|known| *known == caller.actor.person.account)
    }

    fn work(&self) -> Option<Work> {
        (self.is_open() && !self.is_proposed()).then(|| Work {
            task: self.id,
            running: self.is_running() && self.terms.has_agent(),
            terms: self.terms.clone(),
        })
    }

    /// The note goes into the conversation's transcript, so that later turns know what happened.
    fn tell_conversation(&self, note: Option<String>, context: &mut Context) {
        let (is_proposed, work) = (self.is_proposed(), self.work().map(Box::new));
        let input = conversation::Input::TaskChanged { task: self.id, is_proposed, work, note };
        context.effects.push(Effect::Tell(self.conversation, input));
    }

    fn note_standing(&self, context: &mut Context) {
        self.tell_conversation(Some(format!("{} {}.", self.id, self.standing())), context);
    }

    fn audit(&self, by: Option<&Person>, event: Event, detail: String, context: &mut Context) {
        context.audit(Audit { by: by.cloned(), task: Some(self.id), event, detail });
    }
}
