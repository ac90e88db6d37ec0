//! A task, from its first proposal to its branch.

mod audience;
mod cards;
mod decide;
mod job;
mod steer;
mod work;

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Thread, ThreadKind};

pub use audience::Directory;
pub use job::{End, Job, Pause};

use self::cards::Card;
use self::steer::HeldSteer;
use super::access::{Account, Actor, Caller, Person, Requester, Role};
use super::approval::{AcceptedChange, Approval, Ballot, ConfirmedPlan};
use super::command::{Action, Target, Verb};
use super::context::{Context, Effect};
use super::conversation::{self, Work};
use super::excerpt::excerpt;
use super::ids::{ConversationId, EntryId, RunId, TaskId};
use super::letter::Address;
use super::outcome::Outcome;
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
    spent: Usage,
    /// What counts against the cap: all that was spent since it was last raised.
    counted: Usage,
    /// Steers that the agent gets at its next step.
    unheard: Vec<Utterance>,
    held: Vec<HeldSteer>,
    /// The newest steer, as the card acknowledges it.
    last_steer: Option<String>,
    forwarded: Vec<EntryId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Phase {
    Proposed(Ballot),
    Working {
        plan: ConfirmedPlan,
        run: RunId,
        stage: Stage,
        activity: Option<String>,
    },
    /// Stop was pressed, and the run has not yet said that it is over.
    Stopping {
        plan: ConfirmedPlan,
        run: RunId,
        by: Person,
    },
    Paused {
        plan: ConfirmedPlan,
        why: Pause,
    },
    Ready {
        plan: ConfirmedPlan,
        review: Review,
    },
    Delivering {
        accepted: AcceptedChange,
        review: Review,
        run: RunId,
    },
    Closed(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Stage {
    /// Removing the old copy, to start over.
    Clearing,
    Building,
    Checking,
}

/// A result, and what people have said about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Review {
    outcome: Outcome,
    ballot: Ballot,
    /// The admin who allowed Accept despite a failed check, and their reason.
    overridden: Option<(Person, String)>,
    /// Why the last Accept did not go through.
    undelivered: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Ending {
    Dropped(Person),
    Discarded(Person),
    Delivered { branch: String, approval: Approval },
}

#[derive(Clone, Debug)]
pub struct Proposal {
    pub conversation: ConversationId,
    pub by: Requester,
    pub address: Address,
    pub plan: Plan,
    pub terms: Terms,
    pub revises: Option<TaskId>,
    /// The conversation's newest entry.
    pub after: Option<EntryId>,
}

#[derive(Debug)]
pub enum Input {
    Revise(Box<Proposal>),
    Act(Box<Decision>),
    /// Show the card again, to this person.
    Show(Caller),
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
    pub fn propose(id: TaskId, proposal: Proposal, directory: &Directory, context: &mut Context) -> Self {
        let mut task = Self {
            id,
            conversation: proposal.conversation,
            address: proposal.address,
            requester: proposal.by,
            plan: proposal.plan,
            terms: proposal.terms,
            phase: Phase::Proposed(Ballot::default()),
            card: Card::default(),
            revision: 0,
            cards: 0,
            results: 0,
            deciders: Vec::new(),
            root: proposal.after,
            transcript: Transcript::new(proposal.conversation, Some(id)),
            spent: Usage::default(),
            counted: Usage::default(),
            unheard: Vec::new(),
            held: Vec::new(),
            last_steer: None,
            forwarded: Vec::new(),
        };
        task.offer_revision(directory, context);
        task
    }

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
            Input::Show(caller) => self.role_of(&caller, context).map(|_| {
                self.show_again(&caller.address, context);
                Reply::Done
            }),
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

    /// Names its newest card.
    pub fn target(&self) -> Target {
        Target::Task(self.id, Some(self.card.number))
    }

    /// What has been spent against the cap.
    pub fn counted(&self) -> Usage {
        self.counted
    }

    pub fn title(&self) -> String {
        excerpt(&self.plan.title, 120)
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.phase, Phase::Closed(_))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Working { .. })
    }

    pub fn is_proposed(&self) -> bool {
        matches!(self.phase, Phase::Proposed(_))
    }

    /// Whether a person has to do something next.
    pub fn is_waiting(&self) -> bool {
        matches!(self.phase, Phase::Proposed(_) | Phase::Paused { .. } | Phase::Ready { .. })
    }

    /// Whether the agent waits for words, which may well be "yes".
    pub fn has_asked(&self) -> bool {
        matches!(self.phase, Phase::Paused { why: Pause::Question(_), .. })
    }

    pub fn holds_steer(&self) -> bool {
        !self.held.is_empty()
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

    /// Completes the sentence "T12 …".
    pub fn standing(&self) -> String {
        match &self.phase {
            Phase::Proposed(_) => "is waiting for Confirm".to_owned(),
            Phase::Working { plan, .. } => {
                format!("is running, confirmed by {}", names(plan.approval().by()))
            }
            Phase::Stopping { .. } => "is stopping".to_owned(),
            Phase::Paused { why, .. } => match why {
                Pause::Stopped { by } => format!("was stopped by {by}, and can be resumed"),
                Pause::Question(_) => "is waiting for an answer to its question".to_owned(),
                Pause::Interrupted { .. } => "was interrupted, and can be resumed".to_owned(),
                Pause::StepLimit => "is paused at its step limit".to_owned(),
                Pause::CapReached => "is waiting for an admin to raise its cap".to_owned(),
                Pause::Failed(_) => "could not go on, and can be retried".to_owned(),
            },
            Phase::Ready { review, .. } if review.may_be_accepted() => "is waiting for Accept".to_owned(),
            Phase::Ready { review, .. } if review.has_failed() => "failed its checks".to_owned(),
            Phase::Ready { .. } => "has finished, with nothing to accept".to_owned(),
            Phase::Delivering { accepted, .. } => {
                format!("was accepted by {}", names(accepted.approval().by()))
            }
            Phase::Closed(Ending::Dropped(by)) => format!("was dropped by {}", by.name),
            Phase::Closed(Ending::Discarded(by)) => format!("was discarded by {}", by.name),
            Phase::Closed(Ending::Delivered { branch, approval }) => {
                format!("was accepted by {}, and is on the branch {branch}", names(approval.by()))
            }
        }
    }

    /// Who has approved the current card so far.
    fn voters(&self) -> &[Person] {
        match &self.phase {
            Phase::Proposed(ballot) | Phase::Ready { review: Review { ballot, .. }, .. } => ballot.voters(),
            Phase::Working { .. }
            | Phase::Stopping { .. }
            | Phase::Paused { .. }
            | Phase::Delivering { .. }
            | Phase::Closed(_) => &[],
        }
    }

    fn work(&self) -> Option<Work> {
        (self.is_open() && !self.is_proposed()).then(|| Work {
            task: self.id,
            running: self.is_running(),
            terms: self.terms.clone(),
        })
    }

    /// The note goes into the conversation's transcript, so that later turns know what happened.
    fn tell_conversation(&self, note: Option<String>, context: &mut Context) {
        let input = conversation::Input::TaskChanged { task: self.id, work: self.work(), note };
        context.effects.push(Effect::Tell(self.conversation, input));
    }

    fn note_standing(&self, context: &mut Context) {
        self.tell_conversation(Some(format!("{} {}.", self.id, self.standing())), context);
    }
}

impl Review {
    fn has_failed(&self) -> bool {
        self.outcome.failed_checks().next().is_some() && self.overridden.is_none()
    }

    fn may_be_accepted(&self) -> bool {
        self.outcome.change.is_some() && !self.has_failed()
    }
}

fn names(people: &[Person]) -> String {
    people.iter().map(|person| person.name.as_str()).collect::<Vec<_>>().join(" and ")
}
