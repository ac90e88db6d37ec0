//! Words for a task. On a proposal they ask for a revision; after Confirm they reach the agent, and a
//! member's wait for an approver first.

use serde::{Deserialize, Serialize};

use super::audience::Needs;
use super::cards::Card;
use super::{Directory, Pause, Phase, Ruling, Stage, Task};
use crate::domain::access::{Caller, Role};
use crate::domain::command::{Target, Verb};
use crate::domain::context::{Context, Effect};
use crate::domain::conversation::{self, Request};
use crate::domain::excerpt::excerpt;
use crate::domain::ids::EntryId;
use crate::domain::letter::Letter;
use crate::domain::refusal::Refusal;
use crate::domain::transcript::Utterance;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct HeldSteer {
    pub words: Utterance,
    pub card: Card,
}

impl Task {
    pub(super) fn check_steerable(&self) -> Result<(), Refusal> {
        match self.phase {
            Phase::Delivering { .. } | Phase::Closed(_) => Err(self.not_now()),
            _ if !self.terms.has_agent() => Err(Refusal::NoAgent(self.id)),
            Phase::Proposed(_)
            | Phase::Working { .. }
            | Phase::Stopping { .. }
            | Phase::Paused { .. }
            | Phase::Ready { .. } => Ok(()),
        }
    }

    pub(super) fn steer(
        &mut self,
        caller: &Caller,
        role: Role,
        words: Utterance,
        forwarded: Option<EntryId>,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        self.check_steerable()?;
        if forwarded.is_some_and(|entry| self.steers.forwarded.contains(&entry)) {
            return Err(Refusal::AlreadySent(self.id));
        }
        if self.held.len() + self.steers.unheard.len() >= context.policy.limits.queue.max(1) {
            return Err(Refusal::TooManySteers(self.id));
        }
        self.steers.forwarded.extend(forwarded);

        if self.is_proposed() {
            self.acknowledge(&words);
            self.redraw_card(context);
            let is_here = caller.address.thread == self.address.thread;
            let address = if is_here { caller.address.clone() } else { self.address.clone() };
            let request =
                Request::revision(self.id, self.terms.mode(), (&caller.actor).into(), address, words);
            context
                .effects
                .push(Effect::Tell(self.conversation, conversation::Input::Revise(Box::new(request))));
        } else if role >= Role::Approver {
            self.pass_on(words, directory, context);
        } else {
            let card = self.new_card(Some(Needs::OneOf(Role::Approver)), directory, context);
            let held = HeldSteer { words, card };
            self.send_held(&held, context);
            self.held.push(held);
        }
        Ok(())
    }

    pub(super) fn settle_steer(
        &mut self,
        caller: &Caller,
        verb: Verb,
        card: Option<u32>,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let newest = self.held.last().ok_or(Refusal::AlreadyDecided)?.card.number;
        let card = card.ok_or(Refusal::NameTheCard(verb, Target::Task(self.id, Some(newest))))?;
        let position =
            self.held.iter().position(|held| held.card.number == card).ok_or(Refusal::AlreadyDecided)?;
        self.check_steerable()?;
        let held = self.held.remove(position);
        let decided = if verb == Verb::Allow { "Allowed" } else { "Denied" };
        let by = &caller.actor.person.name;
        self.retire_held(&held, &format!("{decided} by {by}, {}.", context.clock(context.now)), context);
        if verb == Verb::Allow {
            self.pass_on(held.words, directory, context);
        } else if caller.address.thread != self.address.thread {
            let text = format!("{by} denied the steer of {}.", self.id);
            let letter =
                Letter::notice(context.id(), &self.address, threadgate_adapter::Document::text(text));
            context.send(letter.within(self.conversation));
        }
        Ok(())
    }

    /// Gives the words to the agent, and wakes it if it rests.
    fn pass_on(&mut self, words: Utterance, directory: &Directory, context: &mut Context) {
        let done = if self.has_asked() { "Answered" } else { "Steered" };
        let closing = format!("{done} by {}, {}.", words.author, context.clock(context.now));
        let resting = match self.phase.clone() {
            // No steer widens the cap, so there the words wait for an admin.
            Phase::Paused { why: Pause::CapReached, .. } => None,
            // The copy must be in order before the agent works in it.
            Phase::Paused { plan, stage: stage @ (Stage::Clearing | Stage::Rebasing { .. }), .. } => {
                Some((plan, stage, None))
            }
            Phase::Paused { plan, why: Pause::Leave { .. }, .. } => {
                Some((plan, Stage::Building, Some(Ruling::Denied)))
            }
            Phase::Paused { plan, .. } | Phase::Ready { plan, .. } => Some((plan, Stage::Building, None)),
            Phase::Proposed(_)
            | Phase::Working { .. }
            | Phase::Stopping { .. }
            | Phase::Delivering { .. }
            | Phase::Closed(_) => None,
        };
        self.acknowledge(&words);
        self.steers.unheard.push(words);
        match resting {
            Some((plan, stage, ruling)) => {
                self.effort.repairs = 0;
                let phase = self.enter(plan, stage, ruling, context);
                self.replace_card(&closing, phase, None, directory, context);
            }
            None => self.redraw_card(context),
        }
    }

    fn acknowledge(&mut self, words: &Utterance) {
        let did = if self.has_asked() { "answered" } else { "steered" };
        self.steers.last = Some(format!("{} {did}: {}", words.author, excerpt(&words.text, 120)));
    }
}
