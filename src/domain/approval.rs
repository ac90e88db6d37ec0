//! The gates. Writing needs a [`ConfirmedPlan`] and delivering an [`AcceptedChange`], and the only way
//! to get either is a [`Ballot`] that has carried.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::access::{Actor, Person, Role};
use super::ids::{PersonId, TaskId};
use super::outcome::Change;
use super::plan::{Base, Boundary, CommitId, Plan, Terms};
use super::policy::RepoPolicy;

/// The votes on one card. A new card starts a new ballot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ballot {
    voters: Vec<Person>,
}

/// Who carried a ballot, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    by: Vec<Person>,
    at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VoteRefused {
    NotAnApprover,
    OwnRequest,
    AlreadyVoted,
}

impl Ballot {
    /// Whether this actor's vote would count on what `requester` asked for.
    pub fn admits(actor: &Actor, requester: PersonId, repo: &RepoPolicy) -> Result<(), VoteRefused> {
        if repo.role_of(actor) < Some(Role::Approver) {
            Err(VoteRefused::NotAnApprover)
        } else if actor.person.id == requester && !repo.self_approval {
            Err(VoteRefused::OwnRequest)
        } else {
            Ok(())
        }
    }

    /// Counts a vote, and gives the approval if it was the last one needed.
    pub fn vote(
        &mut self,
        actor: &Actor,
        requester: PersonId,
        repo: &RepoPolicy,
        now: Timestamp,
    ) -> Result<Option<Approval>, VoteRefused> {
        Self::admits(actor, requester, repo)?;
        if !self.voters.iter().any(|voter| voter.id == actor.person.id) {
            self.voters.push(actor.person.clone());
        } else if self.count() < repo.approvals.get() {
            return Err(VoteRefused::AlreadyVoted);
        }
        Ok((self.count() >= repo.approvals.get()).then(|| Approval { by: self.voters.clone(), at: now }))
    }

    pub fn voters(&self) -> &[Person] {
        &self.voters
    }

    /// Accounts on two platforms may be one human, so only votes from one platform add up.
    pub fn count(&self) -> usize {
        let mut per_platform = HashMap::new();
        for voter in &self.voters {
            *per_platform.entry(&voter.account.platform).or_default() += 1;
        }
        per_platform.into_values().max().unwrap_or_default()
    }
}

impl Approval {
    pub fn by(&self) -> &[Person] {
        &self.by
    }

    pub fn at(&self) -> Timestamp {
        self.at
    }

    pub fn confirm(self, task: TaskId, plan: Plan, terms: Terms) -> ConfirmedPlan {
        ConfirmedPlan { task, plan, terms, approval: self }
    }

    pub fn accept(self, plan: &ConfirmedPlan, change: &Change) -> AcceptedChange {
        AcceptedChange { plan: plan.clone(), commit: change.commit.clone(), approval: self }
    }
}

/// Opens the writing tools, on these terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfirmedPlan {
    task: TaskId,
    plan: Plan,
    terms: Terms,
    approval: Approval,
}

impl ConfirmedPlan {
    pub fn task(&self) -> TaskId {
        self.task
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    pub(super) fn rebased(mut self, base: Base) -> Self {
        self.terms.base = base;
        self
    }

    pub(super) fn narrowed_to(mut self, boundary: Boundary) -> Self {
        self.terms.boundary = self.terms.boundary.narrowed_to(boundary);
        self
    }

    pub fn approval(&self) -> &Approval {
        &self.approval
    }
}

/// Lets exactly this commit leave its copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AcceptedChange {
    plan: ConfirmedPlan,
    commit: CommitId,
    approval: Approval,
}

impl AcceptedChange {
    pub fn plan(&self) -> &ConfirmedPlan {
        &self.plan
    }

    pub fn commit(&self) -> &CommitId {
        &self.commit
    }

    pub fn approval(&self) -> &Approval {
        &self.approval
    }
}

/// Lets exactly these commands run outside the sandbox, on a machine that has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnconfinedLeave {
    commands: Vec<String>,
}

impl UnconfinedLeave {
    /// Only an admin can give it.
    pub fn given_by(actor: &Actor, commands: Vec<String>) -> Option<Self> {
        (actor.role == Role::Admin).then_some(Self { commands })
    }

    pub fn covers(&self, command: &str) -> bool {
        self.commands.iter().any(|allowed| allowed == command)
    }
}
