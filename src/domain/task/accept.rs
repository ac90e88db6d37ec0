//! A result: showing it, deciding on it, and delivering it.

use threadgate_adapter::Document;
use threadgate_adapter::document::Span;

use super::audience::Needs;
use super::description::describe;
use super::pauses::signature;
use super::{Directory, End, Ending, Job, Phase, Shown, Stage, Task, cards, names};
use crate::domain::access::Caller;
use crate::domain::approval::{AcceptedChange, Ballot, ConfirmedPlan};
use crate::domain::audit::Event;
use crate::domain::command::{Verb, unpunctuated};
use crate::domain::context::{Context, Effect};
use crate::domain::conversation;
use crate::domain::delivery::{Delivery, Destination};
use crate::domain::letter::Letter;
use crate::domain::outcome::Outcome;
use crate::domain::plan::Boundary;
use crate::domain::refusal::Refusal;
use crate::domain::run::Report;

impl Task {
    pub(super) fn present(
        &mut self,
        plan: ConfirmedPlan,
        outcome: Box<Outcome>,
        directory: &Directory,
        context: &mut Context,
    ) {
        let facts = cards::facts(&outcome, &self.terms);
        self.tell_agent(&outcome, format!("The result was shown: {facts}."), context);
        self.results += 1;
        let changed = changed(&outcome);
        let shown = Shown { outcome, ballot: Ballot::default(), overridden: None, undelivered: None };
        self.replace_card("Finished.", Phase::Ready { plan, shown }, Some(Needs::Votes), directory, context);
        let note =
            format!("{} {}: {facts}.{changed} Your tools now read its copy.", self.id, self.standing());
        self.tell_conversation(Some(note), context);
    }

    /// Work in the repository's own files has already taken effect.
    pub(super) fn finish_in_place(&mut self, outcome: &Outcome, context: &mut Context) {
        let letter = Letter::notice(context.id(), &self.address, cards::done_in_place(self, outcome));
        self.close(Ending::Done, "Finished.", context);
        context.send(letter.within(self.conversation));
        if let Some(diff) = outcome.diff.clone() {
            let letter = Letter::file(context.id(), &self.address, format!("The diff of {}", self.id), diff);
            context.send(letter.within(self.conversation));
            self.audit(
                None,
                Event::Delivered,
                format!("{} in the working files: {}", self.id, outcome.paths),
                context,
            );
        }
    }

    pub(super) fn accept(&mut self, caller: &Caller, context: &mut Context) -> Result<(), Refusal> {
        let repo = self.repo(context)?;
        let Phase::Ready { plan, shown } = &mut self.phase else { return Err(self.not_now()) };
        shown.obstacle().map_or(Ok(()), |obstacle| Err(Refusal::Obstructed(self.id, obstacle)))?;
        let change = shown.outcome.change.as_ref().ok_or(Refusal::NothingTo(Verb::Accept))?;
        if let Some(approval) =
            shown.ballot.vote(&caller.actor, self.requester.person.id, repo, context.now)?
        {
            let accepted = approval.accept(&plan.clone().narrowed_to(self.terms.boundary), change);
            let shown = shown.clone();
            // People who accept a card that says the base has moved are not asked again.
            let job = match shown.outcome.newer_base {
                Some(_) => self.delivery(&accepted, &shown),
                None => Job::CompareBase(self.terms.clone()),
            };
            self.phase = Phase::Delivering { accepted, shown, run: self.start(job, context) };
        }
        self.redraw_card(context);
        Ok(())
    }

    pub(super) fn hear_of_delivery(
        &mut self,
        accepted: AcceptedChange,
        mut shown: Shown,
        report: Report<End>,
        directory: &Directory,
        context: &mut Context,
    ) {
        let closing = match report {
            Report::Ended(End::Delivered(delivery)) => {
                return self.delivered(&accepted, &shown, delivery, context);
            }
            Report::Ended(End::BaseCompared(None)) => {
                let run = self.start(self.delivery(&accepted, &shown), context);
                self.phase = Phase::Delivering { accepted, shown, run };
                return;
            }
            Report::Ended(End::BaseCompared(newer)) => {
                (shown.outcome.newer_base, shown.undelivered) = (newer, None);
                "Not delivered, since the base has moved."
            }
            Report::Failed(cause) => {
                shown.undelivered = Some(cause);
                "The delivery failed."
            }
            Report::Ended(_) | Report::Step(_) | Report::Cancelled => return,
        };
        shown.ballot = Ballot::default();
        let phase = Phase::Ready { plan: accepted.plan().clone(), shown };
        self.replace_card(closing, phase, Some(Needs::Votes), directory, context);
    }

    pub(super) fn check_overridable(&self) -> Result<(), Refusal> {
        match &self.phase {
            Phase::Ready { shown, .. } if shown.obstacle().is_some() && shown.outcome.change.is_some() => {
                Ok(())
            }
            _ => Err(self.not_now()),
        }
    }

    pub(super) fn override_obstacle(
        &mut self,
        caller: &Caller,
        reason: String,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        self.check_overridable()?;
        if let Phase::Ready { shown, .. } = &mut self.phase {
            shown.overridden = Some((caller.actor.person.clone(), reason));
        }
        self.redraw_card(context);
        Ok(())
    }

    pub(super) fn rebase(
        &mut self,
        caller: &Caller,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let Phase::Ready { plan, shown } = self.phase.clone() else { return Err(self.not_now()) };
        let Outcome { change: Some(change), newer_base: Some(base), summary, .. } = *shown.outcome else {
            return Err(Refusal::NothingTo(Verb::Rebase));
        };
        self.retire_card(&format!("Rebased {}.", signature(caller, context)), true, context);
        (self.terms.base, self.effort.repairs) = (base.clone(), 0);
        let phase =
            self.enter(plan.rebased(base), Stage::Rebasing { sealed: change.commit, summary }, None, context);
        self.issue_card(phase, None, directory, context);
        Ok(())
    }

    /// It only takes away, so it needs no new approval.
    pub(super) fn narrow(
        &mut self,
        caller: &Caller,
        word: &str,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        if matches!(self.phase, Phase::Delivering { .. }) {
            return Err(self.not_now());
        }
        let now = self.terms.boundary;
        let wish = Boundary::named(unpunctuated(word.trim()))
            .filter(|wish| now.narrowed_to(*wish) == *wish && *wish != now);
        self.terms.boundary = wish.ok_or(Refusal::CannotNarrow(self.id, now))?;
        self.redraw_card(context);
        let text = format!("{} now ends {}.", self.id, self.terms.boundary.ending());
        let letter = Letter::notice(context.id(), &caller.address, Document::text(text));
        context.send(letter);
        Ok(())
    }

    fn delivery(&self, accepted: &AcceptedChange, shown: &Shown) -> Job {
        Job::Deliver { change: accepted.clone(), description: describe(self, accepted, shown) }
    }

    fn delivered(
        &mut self,
        accepted: &AcceptedChange,
        shown: &Shown,
        delivery: Delivery,
        context: &mut Context,
    ) {
        let (id, repo, approval) = (self.id, self.terms.repo.clone(), accepted.approval().clone());
        let (place, commit) = (&delivery.destination, &delivery.commit.0);
        let (by, at) = (names(approval.by()), context.clock(approval.at()));
        self.audit(
            None,
            Event::Delivered,
            format!("{id} as {commit}, {place} of {repo}, accepted by {by}"),
            context,
        );
        // An approver's copy of the card is all that they see of it.
        let closing = format!("Delivered: it is {place}. Accepted by {by}, {at}.");
        let mut spans = vec![Span::bold(format!("{id} is delivered")), Span::plain(format!(" to {repo}"))];
        spans.extend(match place {
            Destination::WorkingFiles => vec![Span::plain(", in its working files")],
            Destination::Branch(branch) => vec![Span::plain(" as the branch "), Span::code(branch)],
            Destination::Pushed(branch) => vec![Span::plain(" as the pushed branch "), Span::code(branch)],
            Destination::PullRequest { url, .. } => {
                vec![Span::plain(" as the pull request "), Span::link(url)]
            }
        });
        let note = format!(
            "{id} is the commit {commit}, which your tools take as `ref`.{} To build on it, propose with `follows`.",
            changed(&shown.outcome)
        );
        self.close(Ending::Delivered { delivery: delivery.clone(), approval }, &closing, context);
        context
            .effects
            .push(Effect::Tell(self.conversation, conversation::Input::Delivered { repo, delivery, note }));
        self.announce(spans, context);
    }
}

fn changed(outcome: &Outcome) -> String {
    if outcome.paths.is_empty() {
        String::new()
    } else {
        format!(" It changed {:?}.", outcome.paths.to_string())
    }
}
