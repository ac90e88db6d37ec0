//! Where a task stands.

use serde::{Deserialize, Serialize};

use super::{Pause, Task};
use crate::domain::access::Person;
use crate::domain::approval::{AcceptedChange, Approval, Ballot, ConfirmedPlan};
use crate::domain::delivery::Delivery;
use crate::domain::ids::RunId;
use crate::domain::outcome::Outcome;
use crate::domain::plan::CommitId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Phase {
    Proposed(Ballot),
    Working {
        plan: ConfirmedPlan,
        stage: Stage,
        run: RunId,
        activity: Option<String>,
    },
    /// Stop was pressed, and the run has not yet said that it is over.
    Stopping {
        plan: ConfirmedPlan,
        stage: Stage,
        run: RunId,
        by: Person,
    },
    Paused {
        plan: ConfirmedPlan,
        stage: Stage,
        why: Pause,
    },
    Ready {
        plan: ConfirmedPlan,
        shown: Shown,
    },
    Delivering {
        accepted: AcceptedChange,
        shown: Shown,
        run: RunId,
    },
    Closed(Ending),
}

/// Each holds all that its run starts from, so that a pause goes on from where it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    /// Removing the old copy, to start over.
    Clearing,
    Rebasing {
        sealed: CommitId,
        summary: String,
    },
    Building,
    Checking {
        summary: String,
    },
    Reviewing(Box<Outcome>),
}

/// A result, and what people have said about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shown {
    pub outcome: Box<Outcome>,
    pub ballot: Ballot,
    /// The admin who allowed Accept despite a failed check or a blocking finding, and their reason.
    pub overridden: Option<(Person, String)>,
    /// Why the last Accept did not go through.
    pub undelivered: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Ending {
    Dropped(Person),
    Discarded(Person),
    Delivered {
        delivery: Delivery,
        approval: Approval,
    },
    /// Work in the repository's own files has nothing to accept.
    Done,
}

/// What a later task can build on.
#[derive(Debug)]
pub enum Legacy<'a> {
    Unaccepted { commit: &'a CommitId, continues: Option<&'a Delivery> },
    Delivered(&'a Delivery),
}

impl Shown {
    pub fn obstacle(&self) -> Option<&'static str> {
        self.outcome.obstacle().filter(|_| self.overridden.is_none())
    }

    pub fn may_be_accepted(&self) -> bool {
        self.outcome.change.is_some() && self.obstacle().is_none()
    }
}

impl Task {
    pub fn is_open(&self) -> bool {
        !matches!(self.phase, Phase::Closed(_))
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Working { .. })
    }

    /// Waiting for Allow is part of running, to someone who wants it to end.
    pub fn may_be_stopped(&self) -> bool {
        self.is_running() || self.pause().is_some_and(Pause::waits_for_allow)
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
        matches!(self.pause(), Some(Pause::Question { .. }))
    }

    pub fn waits_for_allow(&self) -> bool {
        !self.held.is_empty() || self.pause().is_some_and(Pause::waits_for_allow)
    }

    /// The repository whose own files it is working in.
    pub fn occupies(&self) -> Option<&str> {
        (self.terms.works_in_place() && self.is_open() && !self.is_proposed()).then_some(&self.terms.repo)
    }

    pub fn legacy(&self) -> Option<Legacy<'_>> {
        match &self.phase {
            Phase::Closed(Ending::Delivered { delivery, .. }) => Some(Legacy::Delivered(delivery)),
            _ => {
                let commit = &self.shown()?.outcome.change.as_ref()?.commit;
                Some(Legacy::Unaccepted { commit, continues: self.terms.continues.as_ref() })
            }
        }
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
                Pause::Question { .. } => "is waiting for an answer to its question".to_owned(),
                Pause::Leave { .. } | Pause::Unconfined(_) => "is waiting for Allow".to_owned(),
                Pause::Interrupted { .. } => "was interrupted, and can be resumed".to_owned(),
                Pause::StepLimit => "is paused at its step limit".to_owned(),
                Pause::CapReached => "is waiting for an admin to raise its cap".to_owned(),
                Pause::Failed(_) => "could not go on, and can be retried".to_owned(),
            },
            Phase::Ready { shown, .. } if shown.may_be_accepted() => "is waiting for Accept".to_owned(),
            Phase::Ready { shown, .. } => {
                shown.obstacle().unwrap_or("has finished, with nothing to accept").to_owned()
            }
            Phase::Delivering { accepted, .. } => {
                format!("was accepted by {}", names(accepted.approval().by()))
            }
            Phase::Closed(Ending::Dropped(by)) => format!("was dropped by {}", by.name),
            Phase::Closed(Ending::Discarded(by)) if self.terms.works_in_place() => {
                format!("was ended by {}, and what it wrote stays", by.name)
            }
            Phase::Closed(Ending::Discarded(by)) => format!("was discarded by {}", by.name),
            Phase::Closed(Ending::Delivered { delivery, approval }) => {
                format!("was accepted by {}, and is {}", names(approval.by()), delivery.destination)
            }
            Phase::Closed(Ending::Done) => "is done, in the working files".to_owned(),
        }
    }

    pub(super) fn pause(&self) -> Option<&Pause> {
        if let Phase::Paused { why, .. } = &self.phase { Some(why) } else { None }
    }

    pub(super) fn shown(&self) -> Option<&Shown> {
        if let Phase::Ready { shown, .. } | Phase::Delivering { shown, .. } = &self.phase {
            Some(shown)
        } else {
            None
        }
    }

    /// Who has approved the current card so far.
    pub(super) fn voters(&self) -> &[Person] {
        match &self.phase {
            Phase::Proposed(ballot) | Phase::Ready { shown: Shown { ballot, .. }, .. } => ballot.voters(),
            _ => &[],
        }
    }
}

pub(super) fn names(people: &[Person]) -> String {
    people.iter().map(|person| person.name.as_str()).collect::<Vec<_>>().join(" and ")
}
