//! The one way in. Inside a transaction: load the subject, take its pure step, and store the new state
//! with the step's effects.

mod access;
mod arrival;
mod commands;
mod decisions;
mod lists;
mod message;
mod pages;
mod renaming;

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::Arc;

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use jiff::tz::TimeZone;

pub use arrival::Arrival;

use super::platforms::Platforms;
use crate::config::Config;
use crate::domain::access::Account;
use crate::domain::admission::PairingCode;
use crate::domain::context::{Context, Effect};
use crate::domain::conversation::{self, Conversation};
use crate::domain::plan::Terms;
use crate::domain::policy::Policy;
use crate::domain::refusal::Refusal;
use crate::domain::task::{self, Directory, Proposal, Reply, Task};
use crate::store::{self, StoreError, Tx};

/// What steps are decided by, besides their subject's state.
pub struct Rules {
    pub policy: Policy,
    pub platforms: Arc<Platforms>,
    timezone: TimeZone,
    pairing_code: Option<PairingCode>,
    pace: DefaultKeyedRateLimiter<Account>,
}

impl Rules {
    pub fn new(config: &Config, platforms: Arc<Platforms>, pairing_code: Option<PairingCode>) -> Self {
        let per_minute = NonZeroU32::new(config.policy.limits.messages_per_minute).unwrap_or(NonZeroU32::MIN);
        let pace = RateLimiter::keyed(Quota::per_minute(per_minute));
        Self {
            policy: config.policy.clone(),
            platforms,
            timezone: config.timezone.clone(),
            pairing_code,
            pace,
        }
    }

    pub fn forget_idle(&self) {
        self.pace.retain_recent();
        self.pace.shrink_to_fit();
    }
}

pub struct Applier<'t> {
    tx: &'t mut Tx,
    rules: &'t Rules,
}

/// Why an input went no further. A refused step has stored nothing.
pub enum Halt {
    Refused(Refusal),
    Store(StoreError),
}

type Applied<T = ()> = Result<T, Halt>;

impl<'t> Applier<'t> {
    pub fn new(tx: &'t mut Tx, rules: &'t Rules) -> Self {
        Self { tx, rules }
    }

    pub async fn step_conversation(
        &mut self,
        conversation: Conversation,
        input: conversation::Input,
    ) -> Applied {
        let effects = self.advance_conversation(conversation, input).await?;
        Ok(self.carry_out(effects).await?)
    }

    pub async fn step_task(&mut self, task: Task, input: task::Input) -> Applied<Reply> {
        let (reply, effects) = self.advance_task(task, input).await?;
        self.carry_out(effects).await?;
        Ok(reply)
    }

    /// Reminds people of the decisions that have waited.
    pub async fn remind_of_decisions(&mut self) -> store::Result<()> {
        for id in self.tx.tasks_to_remind().await? {
            let task = self.tx.existing_task(id).await?;
            unless_refused(self.step_task(task, task::Input::Remind).await)?;
        }
        Ok(())
    }

    fn context(&mut self) -> Context<'_> {
        let Rules { policy, platforms, timezone, .. } = self.rules;
        Context {
            now: self.tx.now,
            ids: &mut self.tx.ids,
            policy,
            surfaces: &**platforms,
            timezone,
            effects: Vec::new(),
        }
    }

    async fn advance_conversation(
        &mut self,
        mut conversation: Conversation,
        input: conversation::Input,
    ) -> Applied<Vec<Effect>> {
        let mut context = self.context();
        conversation.step(input, &mut context)?;
        let effects = context.effects;
        self.tx.save_conversation(&conversation).await?;
        Ok(effects)
    }

    async fn advance_task(&mut self, mut task: Task, input: task::Input) -> Applied<(Reply, Vec<Effect>)> {
        let terms = if let task::Input::Revise(proposal) = &input { &proposal.terms } else { task.terms() };
        let (directory, known_people) = (self.directory(terms).await?, task.people().count());
        let mut context = self.context();
        let reply = task.step(input, &directory, &mut context)?;
        let effects = context.effects;
        self.tx.save_task(&task, known_people).await?;
        Ok((reply, effects))
    }

    /// What one subject tells another is applied in the same commit, so neither can be lost alone.
    async fn carry_out(&mut self, effects: Vec<Effect>) -> store::Result<()> {
        let mut effects = VecDeque::from(effects);
        while let Some(effect) = effects.pop_front() {
            match effect {
                Effect::Record(recorded) => self.tx.record(&recorded).await?,
                Effect::Send(letter) => self.tx.enqueue(letter).await?,
                Effect::Start(run, job) => self.tx.start_run(run, job).await?,
                Effect::Cancel(run) => self.tx.cancel_run(run).await?,
                Effect::Audit(audit) => self.tx.audit(&audit).await?,
                Effect::Propose(proposal) => effects.extend(self.propose(*proposal).await?),
                Effect::Tell(id, input) => {
                    let conversation = self.tx.existing_conversation(id).await?;
                    effects.extend(
                        unless_refused(self.advance_conversation(conversation, input).await)?
                            .into_iter()
                            .flatten(),
                    );
                }
            }
        }
        Ok(())
    }

    /// A proposal that cannot be a revision of the task that it names becomes a task of its own.
    async fn propose(&mut self, proposal: Proposal) -> store::Result<Vec<Effect>> {
        if let Some(id) = proposal.revises
            && let Some(task) = self.tx.task(id).await?
            && let Some((_, effects)) = unless_refused(
                self.advance_task(task, task::Input::Revise(Box::new(proposal.clone()))).await,
            )?
        {
            return Ok(effects);
        }
        let (id, directory) = (self.tx.next_task_id().await?, self.directory(&proposal.terms).await?);
        let mut context = self.context();
        let task = Task::propose(id, proposal, &directory, &mut context);
        let effects = context.effects;
        self.tx.save_task(&task, 0).await?;
        Ok(effects)
    }

    async fn directory(&mut self, terms: &Terms) -> store::Result<Directory> {
        let roster = self.rules.policy.roster.deciders().joined(&self.tx.deciding_grants().await?);
        let occupant = if terms.works_in_place() { self.tx.occupant(&terms.repo).await? } else { None };
        Ok(Directory { roster, occupant, names: self.tx.approver_names().await? })
    }
}

/// For steps that have nobody to tell of a refusal.
pub fn unless_refused<T>(applied: Applied<T>) -> store::Result<Option<T>> {
    match applied {
        Ok(value) => Ok(Some(value)),
        Err(Halt::Refused(_)) => Ok(None),
        Err(Halt::Store(error)) => Err(error),
    }
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
