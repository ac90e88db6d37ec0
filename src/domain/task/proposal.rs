//! A task before Confirm: proposing, revising and confirming it.

use threadgate_adapter::Document;

use super::audience::Needs;
use super::cards::Card;
use super::{Directory, Effort, Job, Legacy, Phase, Revert, Steers, Task};
use crate::domain::access::{Actor, Caller, Requester, Role};
use crate::domain::approval::Ballot;
use crate::domain::audit::Event;
use crate::domain::command::{Target, Verb};
use crate::domain::context::{Context, Effect};
use crate::domain::excerpt::counted;
use crate::domain::ids::{ConversationId, EntryId, TaskId};
use crate::domain::letter::{Address, Letter};
use crate::domain::plan::{Plan, Terms};
use crate::domain::policy::Mode;
use crate::domain::refusal::Refusal;
use crate::domain::transcript::Transcript;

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

impl Task {
    pub fn propose(id: TaskId, proposal: Proposal, directory: &Directory, context: &mut Context) -> Self {
        let mut task = Self {
            id,
            conversation: proposal.conversation,
            address: proposal.address,
            requester: proposal.by.clone(),
            plan: proposal.plan,
            terms: proposal.terms,
            changes: None,
            phase: Phase::Proposed(Ballot::default()),
            card: Card::default(),
            revision: 1,
            cards: 0,
            results: 0,
            deciders: Vec::new(),
            root: proposal.after,
            transcript: Transcript::new(proposal.conversation, Some(id)),
            effort: Effort::default(),
            steers: Steers::default(),
            held: Vec::new(),
        };
        task.audit_request(&proposal.by, context);
        // Whoever steered a proposal that has since been decided asked for a card, and not for the work.
        if proposal.revises.is_some() || !task.start_at_once(directory, context) {
            task.offer_revision(directory, context);
        }
        task
    }

    /// Replaces the plan, if it is still a proposal and its author may steer it.
    pub(super) fn revise(
        &mut self,
        mut proposal: Proposal,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let is_same_matter =
            proposal.conversation == self.conversation && proposal.terms.repo == self.terms.repo;
        if !self.is_proposed() || !is_same_matter || !self.terms.has_agent() {
            return Err(self.not_now());
        }
        let is_approver =
            directory.role_of(&proposal.by.principals, self.repo(context)?) >= Some(Role::Approver);
        if proposal.by.person.id != self.requester.person.id && !is_approver {
            return Err(Refusal::NotYours);
        }
        // "Do not push" holds even if the model forgets it in the next revision.
        if !self.terms.works_in_place() {
            proposal.terms.boundary = proposal.terms.boundary.narrowed_to(self.terms.boundary);
        }
        self.retire_card(
            &format!("Replaced by {}.", Target::Task(self.id, Some(self.cards + 1))),
            false,
            context,
        );
        self.changes = Some(self.differences(&proposal));
        (self.plan, self.terms, self.root) = (proposal.plan, proposal.terms, proposal.after);
        self.revision = self.cards + 1;
        self.audit_request(&proposal.by, context);
        self.offer_revision(directory, context);
        Ok(())
    }

    /// Counts a vote, and starts the work if it carries.
    pub(super) fn confirm(
        &mut self,
        actor: &Actor,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let repo = self.repo(context)?;
        let Phase::Proposed(ballot) = &mut self.phase else { return Err(self.not_now()) };
        if !repo.modes.contains(&self.terms.mode()) {
            return Err(Refusal::ModeClosed(repo.name.clone(), repo.modes.clone()));
        } else if let Some(other) = directory.occupant.filter(|_| self.terms.works_in_place()) {
            return Err(Refusal::Occupied(other));
        }
        if let Some(approval) = ballot.vote(actor, self.requester.person.id, repo, context.now)? {
            let plan = approval.confirm(self.id, self.plan.clone(), self.terms.clone());
            self.steers.last = None;
            self.begin_transcript(context);
            self.phase = self.build(plan, context);
            self.note_standing(context);
        }
        Ok(())
    }

    pub(super) fn revert(
        &self,
        caller: &Caller,
        conversation: ConversationId,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        self.role_of(caller, context.policy)?;
        let Some(Legacy::Delivered(delivery)) = self.legacy() else {
            return Err(if self.terms.works_in_place() {
                Refusal::InPlace(self.id)
            } else {
                Refusal::NothingToRevert
            });
        };
        let repo = self.repo(context)?;
        if !repo.modes.contains(&Mode::Governed) {
            return Err(Refusal::ModeClosed(repo.name.clone(), repo.modes.clone()));
        }
        if !repo.is_allowed_in(&caller.places) {
            return Err(Refusal::RepoClosed(repo.name.clone()));
        }
        let (by, address, repo) = ((&caller.actor).into(), caller.address.clone(), repo.name.clone());
        self.start(
            Job::DraftRevert(Revert { by, address, conversation, repo, delivery: delivery.clone() }),
            context,
        );
        Ok(())
    }

    pub(super) fn propose_revert(
        &self,
        revert: Revert,
        terms: Result<Box<Terms>, String>,
        context: &mut Context,
    ) {
        let Revert { by, address, conversation, delivery, .. } = revert;
        let mut terms = match terms {
            Ok(terms) => *terms,
            Err(cause) => {
                let text = Document::text(format!("I could not propose reverting {}: {cause}", self.id));
                let letter = Letter::notice(context.id(), &address, text);
                return context.send(letter);
            }
        };
        terms.boundary = terms.boundary.narrowed_to(self.terms.boundary);
        let plan = Plan {
            title: format!("Revert {}: {}", self.id, self.plan.title),
            steps: vec![format!("Undo the commit {}", delivery.commit.short()), "Run the checks".to_owned()],
            ..Plan::default()
        };
        let proposal = Proposal { conversation, by, address, plan, terms, revises: None, after: None };
        context.effects.push(Effect::Propose(Box::new(proposal)));
    }

    /// An approver's request for work in place is its own confirmation. Anyone else's gets a card.
    fn start_at_once(&mut self, directory: &Directory, context: &mut Context) -> bool {
        let Requester { person, principals } = self.requester.clone();
        let Some(role) = directory.roster.role_of(&principals).filter(|_| self.terms.works_in_place()) else {
            return false;
        };
        let actor = Actor { person, role, principals };
        if let Err(refusal @ Refusal::Occupied(_)) = self.confirm(&actor, directory, context) {
            let words = refusal.words(context.surfaces.command_prefix(&self.address.thread.platform));
            let letter = Letter::notice(context.id(), &self.address, Document::text(words));
            context.send(letter.within(self.conversation));
        }
        if self.is_proposed() {
            return false;
        }
        self.issue_card(self.phase.clone(), None, directory, context);
        let detail = format!("{}, by asking for it", Verb::Confirm.on(self.target()));
        self.audit(Some(&actor.person), Event::Decided, detail, context);
        true
    }

    fn offer_revision(&mut self, directory: &Directory, context: &mut Context) {
        self.issue_card(Phase::Proposed(Ballot::default()), Some(Needs::Votes), directory, context);
        let note =
            format!("That proposal is {}, and waits for Confirm. Nothing has been changed yet.", self.id);
        self.tell_conversation(Some(note), context);
    }

    fn audit_request(&self, by: &Requester, context: &mut Context) {
        let revision = Target::Task(self.id, Some(self.revision));
        let detail = format!("{revision} {} · {}", self.title(), super::cards::terms(&self.terms));
        self.audit(Some(&by.person), Event::Asked, detail, context);
    }

    fn differences(&self, next: &Proposal) -> String {
        let (old, new) = (&self.plan, &next.plan);
        let only_in = |plan: &Plan, other: &Plan| {
            plan.steps.iter().filter(|it| !other.steps.contains(it)).count() as u64
        };
        let mut changes = Vec::new();
        changes.extend((old.title != new.title).then(|| "title".to_owned()));
        match (only_in(new, old), only_in(old, new)) {
            (0, 0) => changes.extend((old.steps != new.steps).then(|| "order of the steps".to_owned())),
            (added, 0) => changes.push(format!("{} added", counted(added, "step"))),
            (0, dropped) => changes.push(format!("{} dropped", counted(dropped, "step"))),
            (added, dropped) => changes.push(format!("{} in place of {dropped}", counted(added, "new step"))),
        }
        let notes = old.notes().into_iter().zip(new.notes());
        changes.extend(notes.filter(|(old, new)| old != new).map(|((label, _), _)| label.to_lowercase()));
        let (old, new) = (&self.terms, &next.terms);
        let terms = [
            ("base", old.base != new.base),
            ("model", old.model_id != new.model_id),
            ("network", old.hosts != new.hosts),
            ("cap", old.cap != new.cap),
            ("checks", old.checks != new.checks),
            ("where it works", old.workplace != new.workplace),
            ("where it ends", old.boundary != new.boundary),
        ];
        changes.extend(terms.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.to_owned()));
        if changes.is_empty() { "nothing".to_owned() } else { changes.join(", ") }
    }
}
