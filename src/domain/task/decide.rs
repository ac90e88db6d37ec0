//! What people may decide about a task, and when. Every press and typed twin passes these checks.

use threadgate_adapter::document::Span;

use super::audience::Needs;
use super::{Decision, Directory, Ending, Job, Pause, Phase, Proposal, Reply, Task, cards};
use crate::domain::access::{Caller, Role};
use crate::domain::approval::Ballot;
use crate::domain::command::{Target, Verb};
use crate::domain::context::Context;
use crate::domain::letter::Letter;
use crate::domain::policy::RepoPolicy;
use crate::domain::refusal::Refusal;
use crate::domain::transcript::{Entry, Utterance};

impl Task {
    pub(super) fn decide(
        &mut self,
        decision: Decision,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<Reply, Refusal> {
        let Decision { caller, verb, card, words, forwarded } = decision;
        let role = self.role_of(&caller, context)?;
        if role < least_role(verb) {
            return Err(self.lacks_role(&caller, least_role(verb)));
        }
        let only_looks = matches!(verb, Verb::Diff | Verb::Details);
        if role < Role::Approver && !only_looks && caller.actor.person.id != self.requester.person.id {
            return Err(Refusal::NotYours);
        }
        self.check_card(verb, card, words.is_some())?;

        let seen = Target::Task(self.id, card.or(Some(self.card.number)));
        let audited = format!(
            "{} {}",
            verb.on(seen),
            words.as_ref().filter(|_| verb == Verb::Override).map_or("", |it| &it.text)
        );
        match (verb, words) {
            (Verb::Confirm, _) => self.confirm(&caller, context)?,
            (Verb::Accept, _) => self.accept(&caller, context)?,
            (Verb::Steer, None) => return self.check_steerable().map(|()| Reply::NeedsWords(verb.on(seen))),
            (Verb::Steer, Some(words)) => self.steer(&caller, role, words, forwarded, directory, context)?,
            (Verb::Allow | Verb::Deny, _) => self.settle_steer(&caller, verb, card, directory, context)?,
            (Verb::Stop | Verb::Discard, _) => self.stop_or_discard(&caller, verb, context)?,
            (Verb::Resume | Verb::Retry | Verb::StartOver, _) => {
                self.go_on(&caller, role, verb, directory, context)?
            }
            (Verb::Override, None) => {
                return self.check_overridable().map(|()| Reply::NeedsWords(verb.on(seen)));
            }
            (Verb::Override, Some(reason)) => self.override_checks(&caller, reason, context)?,
            (Verb::Diff, _) => self.send_diff(&caller, context)?,
            (Verb::Details, _) => {
                let letter = Letter::notice(context.id(), &caller.address, cards::details(self));
                context.send(letter);
            }
            (Verb::Remove, _) => return Err(Refusal::NothingTo(verb)),
        }
        if !only_looks {
            context.audit(&caller.actor.person, audited.trim_end().to_owned());
        }
        Ok(Reply::Done)
    }

    /// Replaces the plan, if it is still a proposal and its author may steer it.
    pub(super) fn revise(
        &mut self,
        proposal: Proposal,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        if !self.is_proposed() || proposal.conversation != self.conversation {
            return Err(self.not_now());
        }
        let is_approver = directory.role_of(&proposal.by, self.repo(context)?) >= Some(Role::Approver);
        if proposal.by.person.id != self.requester.person.id && !is_approver {
            return Err(Refusal::NotYours);
        }
        self.retire_card(
            &format!("Replaced by {}.", Target::Task(self.id, Some(self.cards + 1))),
            false,
            context,
        );
        (self.plan, self.terms, self.root) = (proposal.plan, proposal.terms, proposal.after);
        self.offer_revision(directory, context);
        Ok(())
    }

    pub(super) fn offer_revision(&mut self, directory: &Directory, context: &mut Context) {
        self.revision = self.cards + 1;
        self.issue_card(Phase::Proposed(Ballot::default()), Some(Needs::Votes), directory, context);
        let note =
            format!("That proposal is {}, and waits for Confirm. Nothing has been changed yet.", self.id);
        self.tell_conversation(Some(note), context);
    }

    /// The caller's role in the task's repository, if they can see the task at all.
    pub(super) fn role_of(&self, caller: &Caller, context: &Context) -> Result<Role, Refusal> {
        let role = self.role_in_repo(&caller.actor, context.policy);
        role.filter(|_| self.is_visible_to(caller)).ok_or(Refusal::NoSuchTask(self.id))
    }

    pub(super) fn not_now(&self) -> Refusal {
        let (task, standing) = (self.id, self.standing());
        if self.is_open() { Refusal::NotNow { task, standing } } else { Refusal::Over { task, standing } }
    }

    /// Someone who has the role elsewhere is told that it is this repository that takes it away.
    fn lacks_role(&self, caller: &Caller, role: Role) -> Refusal {
        if caller.actor.role >= role {
            Refusal::NeedsRoleIn(role, self.terms.repo.clone())
        } else {
            Refusal::NeedsRole(role)
        }
    }

    fn repo<'a>(&self, context: &Context<'a>) -> Result<&'a RepoPolicy, Refusal> {
        context.policy.repo(&self.terms.repo).ok_or_else(|| Refusal::RepoClosed(self.terms.repo.clone()))
    }

    /// An action applies only to the card that was seen.
    fn check_card(&self, verb: Verb, card: Option<u32>, has_words: bool) -> Result<(), Refusal> {
        let latest = self.target();
        match (verb, card) {
            (Verb::Details, _) if card.is_none_or(|card| card >= self.revision) => Ok(()),
            _ if !self.is_open() => Err(self.not_now()),
            // Held steers have cards of their own, and words still hold when the card has moved on.
            (Verb::Allow | Verb::Deny, _) => Ok(()),
            (Verb::Steer, _) if has_words => Ok(()),
            (_, Some(card)) if card == self.card.number => Ok(()),
            (Verb::Confirm, Some(card)) if card == self.revision => Err(self.not_now()),
            (_, Some(_)) => Err(Refusal::Replaced { latest }),
            (Verb::Confirm, None) if self.is_proposed() && self.revision > 1 => {
                Err(Refusal::NameTheCard(verb, latest))
            }
            (Verb::Accept | Verb::Override, None) if self.results > 1 => {
                Err(Refusal::NameTheCard(verb, latest))
            }
            (_, None) => Ok(()),
        }
    }

    fn confirm(&mut self, caller: &Caller, context: &mut Context) -> Result<(), Refusal> {
        let repo = self.repo(context)?;
        let Phase::Proposed(ballot) = &mut self.phase else { return Err(self.not_now()) };
        if let Some(approval) = ballot.vote(&caller.actor, self.requester.person.id, repo, context.now)? {
            let plan = approval.confirm(self.id, self.plan.clone(), self.terms.clone());
            self.last_steer = None;
            self.begin_transcript(context);
            self.phase = self.build(plan, context);
            self.note_standing(context);
        }
        self.redraw_card(context);
        Ok(())
    }

    fn accept(&mut self, caller: &Caller, context: &mut Context) -> Result<(), Refusal> {
        let repo = self.repo(context)?;
        let Phase::Ready { plan, review } = &mut self.phase else { return Err(self.not_now()) };
        if review.has_failed() {
            return Err(Refusal::ChecksFailed(self.id));
        }
        let change = review.outcome.change.as_ref().ok_or(Refusal::NothingTo(Verb::Accept))?;
        if let Some(approval) =
            review.ballot.vote(&caller.actor, self.requester.person.id, repo, context.now)?
        {
            let (accepted, review) = (approval.accept(plan, change), review.clone());
            let run = self.start(Job::Deliver(accepted.clone()), context);
            self.phase = Phase::Delivering { accepted, review, run };
        }
        self.redraw_card(context);
        Ok(())
    }

    fn stop_or_discard(&mut self, caller: &Caller, verb: Verb, context: &mut Context) -> Result<(), Refusal> {
        let by = caller.actor.person.clone();
        let signed = format!("by {}, {}", by.name, context.clock(context.now));
        match (&self.phase, verb == Verb::Stop) {
            (Phase::Proposed(_), _) => {
                self.close(Ending::Dropped(by), &format!("Dropped {signed}. Nothing was written."), context);
            }
            (Phase::Working { plan, run, .. }, true) => {
                context.cancel(*run);
                self.phase = Phase::Stopping { plan: plan.clone(), run: *run, by };
                self.redraw_card(context);
                return Ok(());
            }
            (Phase::Paused { .. } | Phase::Ready { .. }, false) => {
                self.close(Ending::Discarded(by), &format!("Discarded {signed}."), context);
            }
            _ => return Err(self.not_now()),
        }
        // The edit notifies nobody, and the requester was not there to see it happen.
        if caller.address.thread != self.address.thread {
            self.announce(vec![Span::plain(format!("{} {}.", self.id, self.standing()))], context);
        }
        Ok(())
    }

    fn go_on(
        &mut self,
        caller: &Caller,
        role: Role,
        verb: Verb,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let (plan, (done, note)) = match &self.phase {
            Phase::Paused { why: Pause::CapReached, .. } if role < Role::Admin => {
                return Err(self.lacks_role(caller, Role::Admin));
            }
            Phase::Paused { plan, why } => (plan.clone(), resumption(why)),
            Phase::Ready { plan, review } if review.has_failed() && verb != Verb::StartOver => {
                (plan.clone(), ("Run again", "Make the failed checks pass, within the plan."))
            }
            _ => return Err(self.not_now()),
        };
        if matches!(self.phase, Phase::Paused { why: Pause::CapReached, .. }) {
            self.counted = Default::default();
        }
        let (closing, phase) = if verb == Verb::StartOver {
            ("Started over", self.start_over(plan, context))
        } else {
            self.transcript.append(Entry::Note(note.to_owned()), context);
            (done, self.build(plan, context))
        };
        let closing = format!("{closing} by {}, {}.", caller.actor.person.name, context.clock(context.now));
        self.replace_card(&closing, phase, None, directory, context);
        Ok(())
    }

    fn check_overridable(&self) -> Result<(), Refusal> {
        match &self.phase {
            Phase::Ready { review, .. } if review.has_failed() && review.outcome.change.is_some() => Ok(()),
            _ => Err(self.not_now()),
        }
    }

    fn override_checks(
        &mut self,
        caller: &Caller,
        reason: Utterance,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        self.check_overridable()?;
        if let Phase::Ready { review, .. } = &mut self.phase {
            review.overridden = Some((caller.actor.person.clone(), reason.text));
        }
        self.redraw_card(context);
        Ok(())
    }

    fn send_diff(&self, caller: &Caller, context: &mut Context) -> Result<(), Refusal> {
        let Phase::Ready { review, .. } = &self.phase else { return Err(self.not_now()) };
        let commit = review.outcome.change.as_ref().ok_or(Refusal::NothingTo(Verb::Diff))?.commit.clone();
        let (conversation, terms, to) = (self.conversation, self.terms.clone(), caller.address.clone());
        self.start(Job::Diff { conversation, terms, commit, to }, context);
        Ok(())
    }
}

fn least_role(verb: Verb) -> Role {
    match verb {
        Verb::Steer | Verb::Stop | Verb::Discard | Verb::Diff | Verb::Details | Verb::Remove => Role::Member,
        Verb::Confirm
        | Verb::Accept
        | Verb::Resume
        | Verb::StartOver
        | Verb::Retry
        | Verb::Allow
        | Verb::Deny => Role::Approver,
        Verb::Override => Role::Admin,
    }
}

/// What the card says was done, and what the agent is told.
fn resumption(why: &Pause) -> (&'static str, &'static str) {
    const UNANSWERED: &str =
        "Your question was not answered. Use your best judgement within the plan, and go on.";
    const INTERRUPTED: &str =
        "The task was interrupted and is now resumed. Check what state the copy is in, then go on.";
    const AT_LIMIT: &str = "The task reached a limit and may now go on.";
    match why {
        Pause::Question(_) => ("Resumed with no answer", UNANSWERED),
        Pause::Stopped { .. } | Pause::Interrupted { .. } => ("Resumed", INTERRUPTED),
        Pause::Failed(_) => ("Retried", INTERRUPTED),
        Pause::StepLimit => ("Continued", AT_LIMIT),
        Pause::CapReached => ("Cap raised", AT_LIMIT),
    }
}
