//! A card that has waited: showing it again, and sending it to people who could not decide it before.

use jiff::Timestamp;

use crate::domain::context::Context;
use crate::domain::task::audience::{Audience, Named, Needs};
use crate::domain::task::{Directory, Pause, Task};

/// Each waits twice as long as the one before.
const MOST_REMINDERS: u32 = 3;

impl Task {
    /// Someone who stopped a task needs no reminder of it.
    pub fn remind_at(&self) -> Option<Timestamp> {
        self.card
            .remind_at
            .filter(|_| self.is_waiting() && !matches!(self.pause(), Some(Pause::Stopped { .. })))
    }

    /// Shows the card again to those who can decide it now.
    pub(in crate::domain::task) fn remind(&mut self, directory: &Directory, context: &mut Context) {
        if self.remind_at().is_some_and(|due| due <= context.now) {
            self.card.reminders += 1;
            self.schedule_reminder(context);
            let asked = self.still_asked(directory, context).sent_to;
            self.ask_new_deciders(directory, context);
            for address in std::iter::once(self.address.clone()).chain(asked.iter().map(Named::address)) {
                self.show_again(&address, context);
            }
        }
    }

    /// The approvers may have changed since the card was sent.
    pub(in crate::domain::task) fn ask_new_deciders(&mut self, directory: &Directory, context: &mut Context) {
        if let Some(needs) = self.needs() {
            self.ask_too(needs, directory, context);
        }
    }

    pub(super) fn schedule_reminder(&mut self, context: &Context) {
        let wait = context.policy.limits.remind_after.saturating_mul(1 << self.card.reminders);
        let is_wanted = self.card.reminders < MOST_REMINDERS && !wait.is_zero();
        self.card.remind_at = context.now.checked_add(wait).ok().filter(|_| is_wanted);
    }

    /// Sends the card to those who could decide it now, and do not have it. False if there are none.
    pub(in crate::domain::task) fn ask_too(
        &mut self,
        needs: Needs,
        directory: &Directory,
        context: &mut Context,
    ) -> bool {
        let mut found = self.find_audience(needs, directory, context);
        let mut asked = self.still_asked(directory, context).sent_to;
        found.sent_to.retain(|named| asked.iter().all(|known| known.account != named.account));
        asked.extend(found.sent_to.iter().cloned());
        let stranded = found.stranded && asked.is_empty();
        self.card.audience = Audience { mentioned: found.mentioned.clone(), sent_to: asked, stranded };
        if found.sent_to.is_empty() {
            return false;
        }
        self.redraw_card(context);
        let copies: Vec<_> = found.sent_to.iter().map(|named| (context.id(), named.address())).collect();
        self.audit_showing(self.card.number, &copies, &found, context);
        self.send_first(&copies, context);
        self.card.copies.extend(copies);
        true
    }
}
