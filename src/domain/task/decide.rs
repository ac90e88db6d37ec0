//! What people may decide about a task, and when. Every press and typed twin passes these checks.

use threadgate_adapter::{Document, ThreadKind};

use super::audience::Needs;
use super::{Decision, Directory, Pause, Reply, Task, cards};
use crate::domain::access::{Caller, Role};
use crate::domain::audit::Event;
use crate::domain::command::{Target, Verb};
use crate::domain::context::Context;
use crate::domain::export::{Export, Records};
use crate::domain::letter::Letter;
use crate::domain::policy::{Policy, RepoPolicy};
use crate::domain::refusal::Refusal;
use crate::domain::run;

impl Task {
    pub(super) fn decide(
        &mut self,
        decision: Decision,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<Reply, Refusal> {
        let Decision { caller, verb, card, words, forwarded } = decision;
        let role = self.role_for(&caller, verb, context.policy)?;
        if role < least_role(verb) {
            if verb == Verb::Override && self.refer_to_admins(card, directory, context) {
                return Ok(Reply::Done);
            }
            return Err(self.lacks_role(&caller, least_role(verb)));
        }
        let only_looks = matches!(verb, Verb::Diff | Verb::Details | Verb::Inspect);
        if role < Role::Approver && !only_looks && caller.actor.person.id != self.requester.person.id {
            return Err(Refusal::NotYours);
        }
        self.check_card(verb, card, words.is_some())?;

        let seen = verb.on(Target::Task(self.id, card.or(Some(self.card.number))));
        let stated = words.as_ref().filter(|_| matches!(verb, Verb::Override | Verb::Narrow));
        let detail = stated.map_or(seen.to_string(), |words| format!("{seen} {}", words.text));
        // Before its consequences, so that the log reads in order. A refusal discards it.
        let is_prompt = words.is_none() && matches!(verb, Verb::Steer | Verb::Override);
        if !is_prompt {
            let event = if only_looks { Event::Viewed } else { Event::Decided };
            self.audit(Some(&caller.actor.person), event, detail, context);
        }
        let is_own_card = card.is_none_or(|card| card == self.card.number);
        match (verb, words) {
            (Verb::Confirm, _) => {
                self.confirm(&caller.actor, directory, context)?;
                self.redraw_card(context);
            }
            (Verb::Accept, _) => self.accept(&caller, context)?,
            (Verb::Steer, None) => return self.check_steerable().map(|()| Reply::NeedsWords(seen)),
            (Verb::Steer, Some(words)) => self.steer(&caller, role, words, forwarded, directory, context)?,
            (Verb::Allow | Verb::AllowTask | Verb::Deny, _)
                if is_own_card && self.pause().is_some_and(Pause::waits_for_allow) =>
            {
                card.ok_or(Refusal::NameTheCard(verb, self.target()))?;
                self.rule_on_call(&caller, role, verb, context)?;
            }
            (Verb::Allow | Verb::Deny, _) => self.settle_steer(&caller, verb, card, directory, context)?,
            (Verb::Stop | Verb::Discard, _) => {
                self.stop_or_discard(&caller, verb, directory, context)?;
                if !self.is_shown_in(&caller.address.thread) {
                    let text = Document::text(format!("{} {}.", self.id, self.standing()));
                    let letter = Letter::notice(context.id(), &caller.address, text);
                    context.send(letter);
                }
            }
            (Verb::Resume | Verb::Retry | Verb::StartOver, _) => {
                self.go_on(&caller, role, verb, directory, context)?
            }
            (Verb::Override, None) => return self.check_overridable().map(|()| Reply::NeedsWords(seen)),
            (Verb::Override, Some(reason)) => self.override_obstacle(&caller, reason.text, context)?,
            (Verb::Rebase, _) => self.rebase(&caller, directory, context)?,
            (Verb::Narrow, words) => self.narrow(&caller, &words.unwrap_or_default().text, context)?,
            (Verb::Diff, _) => self.send_diff(&caller, context)?,
            (Verb::Details, _) => {
                let letter = Letter::notice(context.id(), &caller.address, cards::details(self));
                context.send(letter);
            }
            (Verb::Inspect, _) => self.inspect(&caller, context),
            (Verb::AllowTask, _) => return Err(self.not_now()),
            (Verb::Remove, _) => return Err(Refusal::NothingTo(verb)),
        }
        Ok(Reply::Done)
    }

    /// The words of a choice on the card of the agent's question, counted from 1.
    pub fn choice(
        &self,
        caller: &Caller,
        card: Option<u32>,
        number: usize,
        policy: &Policy,
    ) -> Result<String, Refusal> {
        self.role_of(caller, policy)?;
        match self.pause() {
            Some(Pause::Question { choices, .. }) if card.is_none_or(|card| card == self.card.number) => {
                choices.get(number.wrapping_sub(1)).cloned().ok_or(Refusal::BadChoice)
            }
            _ => Err(Refusal::ChoiceGone),
        }
    }

    pub(super) fn not_now(&self) -> Refusal {
        let (task, standing) = (self.id, self.standing());
        if self.is_open() { Refusal::NotNow { task, standing } } else { Refusal::Over { task, standing } }
    }

    /// Someone who has the role elsewhere is told that it is this repository that takes it away.
    pub(super) fn lacks_role(&self, caller: &Caller, role: Role) -> Refusal {
        if caller.actor.role >= role {
            Refusal::NeedsRoleIn(role, self.terms.repo.clone())
        } else {
            Refusal::NeedsRole(role)
        }
    }

    pub(super) fn repo<'a>(&self, context: &Context<'a>) -> Result<&'a RepoPolicy, Refusal> {
        context.policy.repo(&self.terms.repo).ok_or_else(|| Refusal::RepoClosed(self.terms.repo.clone()))
    }

    /// Work can be ended where nothing else may be done with it.
    fn role_for(&self, caller: &Caller, verb: Verb, policy: &Policy) -> Result<Role, Refusal> {
        let (ends_it, thread) = (matches!(verb, Verb::Stop | Verb::Discard), &caller.address.thread);
        // Otherwise a task in the DM of someone who has left would hold the working files for good.
        let is_admins_dm = caller.actor.role == Role::Admin && thread.kind == ThreadKind::Direct;
        if ends_it && is_admins_dm && self.occupies().is_some() {
            return Ok(Role::Admin);
        }
        let role = self.role_of(caller, policy)?;
        let has_left_the_place = *thread == self.address.thread
            && policy.repo(&self.terms.repo).is_some_and(|repo| !repo.is_allowed_in(&caller.places));
        if has_left_the_place && !ends_it {
            Err(Refusal::RepoClosed(self.terms.repo.clone()))
        } else {
            Ok(role)
        }
    }

    /// No admin can see a card in someone's DM, so Override there sends it to them. False if it did not.
    fn refer_to_admins(&mut self, card: Option<u32>, directory: &Directory, context: &mut Context) -> bool {
        self.address.thread.kind == ThreadKind::Direct
            && self.check_card(Verb::Override, card, false).and(self.check_overridable()).is_ok()
            && self.ask_too(Needs::OneOf(Role::Admin), directory, context)
    }

    /// An action applies only to the card that was seen.
    fn check_card(&self, verb: Verb, card: Option<u32>, has_words: bool) -> Result<(), Refusal> {
        let latest = self.target();
        match (verb, card) {
            (Verb::Inspect, _) => Ok(()),
            (Verb::Details, _) if card.is_none_or(|card| card >= self.revision) => Ok(()),
            _ if !self.is_open() => Err(self.not_now()),
            // Held steers have cards of their own, and words still hold when the card has moved on.
            (Verb::Allow | Verb::Deny | Verb::Narrow, _) => Ok(()),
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

    fn send_diff(&self, caller: &Caller, context: &mut Context) -> Result<(), Refusal> {
        let shown = self.shown().ok_or_else(|| self.not_now())?;
        let diff = shown.outcome.diff.clone().ok_or(Refusal::NothingTo(Verb::Diff))?;
        let letter = Letter::file(context.id(), &caller.address, format!("The diff of {}", self.id), diff);
        context.send(letter);
        Ok(())
    }

    fn inspect(&self, caller: &Caller, context: &mut Context) {
        let letter = Letter::notice(context.id(), &caller.address, cards::overview(self));
        context.send(letter);
        if self.head().is_some() {
            context
                .start(run::Job::Export(Export { of: Records::Steps(self.id), to: caller.address.clone() }));
        }
    }
}

fn least_role(verb: Verb) -> Role {
    match verb {
        Verb::Steer
        | Verb::Stop
        | Verb::Discard
        | Verb::Diff
        | Verb::Details
        | Verb::Inspect
        | Verb::Narrow
        | Verb::Remove => Role::Member,
        Verb::Confirm
        | Verb::Accept
        | Verb::Resume
        | Verb::StartOver
        | Verb::Retry
        | Verb::Rebase
        | Verb::Allow
        | Verb::AllowTask
        | Verb::Deny => Role::Approver,
        Verb::Override => Role::Admin,
    }
}
