//! What a step is given, and what it may cause. Its effects are stored in the same commit as its state.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use threadgate_adapter::document::Block;
use threadgate_adapter::{Capabilities, Platform};

use super::audit::Audit;
use super::conversation;
use super::ids::{ConversationId, IdSource, RunId};
use super::letter::Letter;
use super::policy::Policy;
use super::run::Job;
use super::task::Proposal;
use super::transcript::Recorded;

pub struct Context<'a> {
    pub now: Timestamp,
    pub ids: &'a mut IdSource,
    pub policy: &'a Policy,
    pub surfaces: &'a dyn Surfaces,
    pub timezone: &'a TimeZone,
    pub effects: Vec<Effect>,
}

/// The platforms that are switched on.
pub trait Surfaces: Sync {
    fn capabilities(&self, platform: &Platform) -> Option<&Capabilities>;

    /// Whether these blocks fit one message there.
    fn fits(&self, platform: &Platform, blocks: &[Block]) -> bool;

    fn command_prefix(&self, platform: &Platform) -> char {
        self.capabilities(platform).map_or('/', |capabilities| capabilities.command_prefix)
    }
}

#[derive(Debug)]
pub enum Effect {
    Record(Recorded),
    Send(Letter),
    Start(RunId, Job),
    Cancel(RunId),
    Audit(Audit),
    /// Becomes a new task, or a revision of the one that it names.
    Propose(Box<Proposal>),
    Tell(ConversationId, conversation::Input),
}

impl Context<'_> {
    pub fn id<Id: From<i64>>(&mut self) -> Id {
        self.ids.next(self.now)
    }

    pub fn send(&mut self, letter: Letter) {
        self.effects.push(Effect::Send(letter));
    }

    pub fn start(&mut self, job: Job) -> RunId {
        let run = self.id();
        self.effects.push(Effect::Start(run, job));
        run
    }

    pub fn cancel(&mut self, run: RunId) {
        self.effects.push(Effect::Cancel(run));
    }

    pub fn audit(&mut self, audit: Audit) {
        self.effects.push(Effect::Audit(audit));
    }

    /// A time as cards show it.
    pub fn clock(&self, at: Timestamp) -> String {
        at.to_zoned_datetime(self.timezone.clone()).strftime("%-d %b %Y %H:%M %Z").to_string()
    }
}
