//! Work that rests: stopping it, ruling on what it asks, and letting it go on.

use threadgate_adapter::document::Span;

use super::audience::Needs;
use super::{Directory, Ending, Pause, Phase, Ruling, Stage, Task};
use crate::domain::access::{Caller, Role};
use crate::domain::approval::{ConfirmedPlan, UnconfinedLeave};
use crate::domain::audit::Event;
use crate::domain::command::Verb;
use crate::domain::context::Context;
use crate::domain::excerpt::excerpt;
use crate::domain::permission::Ask;
use crate::domain::refusal::Refusal;
use crate::domain::transcript::Entry;

const MEND: &str = "Make the failed checks pass and settle the blocking findings, within the plan.";

impl Task {
    pub(super) fn rest(
        &mut self,
        plan: ConfirmedPlan,
        stage: Stage,
        why: Pause,
        directory: &Directory,
        context: &mut Context,
    ) {
        let (needs, is_routine) = (Needs::OneOf(why.needs()), why.waits_for_allow());
        let closing = if matches!(why, Pause::Stopped { .. }) { "Stopped." } else { "Paused." };
        self.replace_card(closing, Phase::Paused { plan, stage, why }, Some(needs), directory, context);
        if !is_routine {
            self.note_standing(context);
        }
    }

    pub(super) fn stop_or_discard(
        &mut self,
        caller: &Caller,
        verb: Verb,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let (by, signed) = (caller.actor.person.clone(), signature(caller, context));
        match (self.phase.clone(), verb == Verb::Stop) {
            (Phase::Proposed(_), _) => {
                self.close(Ending::Dropped(by), &format!("Dropped {signed}. Nothing was written."), context);
            }
            (Phase::Working { plan, stage, run, .. }, true) => {
                context.cancel(run);
                self.phase = Phase::Stopping { plan, stage, run, by };
                self.redraw_card(context);
                return Ok(());
            }
            (Phase::Paused { plan, stage, why }, true) if why.waits_for_allow() => {
                self.rest(plan, stage, Pause::Stopped { by: by.name }, directory, context);
                return Ok(());
            }
            (Phase::Paused { .. }, false) if self.terms.works_in_place() => {
                let closing = format!("Ended {signed}. What it wrote stays in the working files.");
                self.close(Ending::Discarded(by), &closing, context);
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

    pub(super) fn go_on(
        &mut self,
        caller: &Caller,
        role: Role,
        verb: Verb,
        directory: &Directory,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let (plan, stage, (done, note)) = match self.phase.clone() {
            Phase::Paused { why, .. } if role < why.needs() => {
                return Err(self.lacks_role(caller, why.needs()));
            }
            Phase::Paused { plan, stage, why } => {
                let resumption = resumption(&why).ok_or_else(|| self.not_now())?;
                if why == Pause::CapReached {
                    self.effort.counted = Default::default();
                }
                (plan, stage, resumption)
            }
            Phase::Ready { plan, shown } if shown.obstacle().is_some() && verb != Verb::StartOver => {
                (plan, Stage::Building, ("Run again", MEND))
            }
            _ => return Err(self.not_now()),
        };
        self.effort.repairs = 0;
        let (done, stage) = match verb {
            Verb::StartOver if self.terms.works_in_place() => return Err(Refusal::InPlace(self.id)),
            Verb::StartOver => {
                (self.steers.last, self.steers.unheard, self.steers.heard) = Default::default();
                self.effort.has_copy = false;
                self.begin_transcript(context);
                ("Started over", Stage::Clearing)
            }
            _ => {
                self.transcript
                    .extend((stage == Stage::Building).then(|| Entry::Note(note.to_owned())), context);
                (done, stage)
            }
        };
        let phase = self.enter(plan, stage, None, context);
        self.replace_card(
            &format!("{done} {}.", signature(caller, context)),
            phase,
            None,
            directory,
            context,
        );
        Ok(())
    }

    /// Allow, Allow for this task or Deny. The card stays, and shows the work until it next needs someone.
    pub(super) fn rule_on_call(
        &mut self,
        caller: &Caller,
        role: Role,
        verb: Verb,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let Phase::Paused { plan, stage, why } = self.phase.clone() else { return Err(self.not_now()) };
        let (ruling, done) = match (verb, why.unconfined_commands()) {
            (Verb::Deny, _) => (Ruling::Denied, "Denied"),
            (Verb::Allow, None) => (Ruling::Allowed, "Allowed"),
            (Verb::Allow, Some(commands)) => {
                let leave = UnconfinedLeave::given_by(&caller.actor, commands.to_vec())
                    .filter(|_| role == Role::Admin);
                let leave = leave.ok_or_else(|| self.lacks_role(caller, Role::Admin))?;
                (Ruling::AllowedUnconfined(leave), "Allowed with no sandbox")
            }
            (_, None) => {
                self.effort.is_trusted = true;
                (Ruling::Allowed, "Allowed, with all that follows,")
            }
            (_, Some(_)) => return Err(Refusal::NothingTo(verb)),
        };
        let call = match &why {
            Pause::Leave { ask: Ask::Write { path, .. }, .. } => format!("write {path}"),
            Pause::Leave { ask: Ask::Command(command), .. } => format!("run {command}"),
            _ => format!("run {}", why.unconfined_commands().unwrap_or_default().join("; ")),
        };
        self.audit(
            Some(&caller.actor.person),
            Event::Decided,
            format!("{} {done}: {call}", self.target()),
            context,
        );
        self.card.ruled = Some(format!("{done} {}: {}", signature(caller, context), excerpt(&call, 150)));
        self.phase = self.enter(plan, stage, Some(ruling), context);
        self.redraw_card(context);
        Ok(())
    }
}

/// Who did it, and when.
pub(super) fn signature(caller: &Caller, context: &Context) -> String {
    format!("by {}, {}", caller.actor.person.name, context.clock(context.now))
}

/// What the card says was done, and what the agent is told. `None` where only Allow or Deny will do.
fn resumption(why: &Pause) -> Option<(&'static str, &'static str)> {
    const UNANSWERED: &str =
        "Your question was not answered. Use your best judgement within the plan, and go on.";
    const INTERRUPTED: &str =
        "The task was interrupted and is now resumed. Check what state the copy is in, then go on.";
    const AT_LIMIT: &str = "The task reached a limit and may now go on.";
    Some(match why {
        Pause::Question { .. } => ("Resumed with no answer", UNANSWERED),
        Pause::Stopped { .. } | Pause::Interrupted { .. } => ("Resumed", INTERRUPTED),
        Pause::Failed(_) => ("Retried", INTERRUPTED),
        Pause::StepLimit => ("Continued", AT_LIMIT),
        Pause::CapReached => ("Cap raised", AT_LIMIT),
        Pause::Leave { .. } | Pause::Unconfined(_) => return None,
    })
}
