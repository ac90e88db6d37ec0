//! A task's runs: building, rebasing, delivering and clearing up.

use futures::FutureExt;
use tokio::sync::SemaphorePermit;

use super::journal::Reporter;
use super::{Runs, failed, internal};
use crate::agent::{Brief, BuildEnd, Leave, RunError};
use crate::domain::approval::{AcceptedChange, ConfirmedPlan};
use crate::domain::ids::TaskId;
use crate::domain::permission::Ask;
use crate::domain::plan::Terms;
use crate::domain::task::{End, Job, Pause, Ruling, Task};
use crate::workspace::WritableCopy;

pub(super) type TaskReporter<'r> = Reporter<'r, TaskId>;

const COPY_GONE: &str =
    "Its copy is no longer on this machine, and the work in it is lost. Start over, or discard it.";

impl Runs {
    pub(super) async fn work_on(
        &self,
        id: TaskId,
        job: &Job,
        reporter: &TaskReporter<'_>,
    ) -> Result<End, RunError> {
        let workspaces = &self.tools.workspaces;
        // A ruling may have been used before a restart, so then people are asked again.
        let once = |ruling: &Option<Ruling>| ruling.clone().filter(|_| !reporter.is_repeat());
        Ok(match job {
            Job::Build { plan, asks_first, ruling } => {
                self.build(plan, *asks_first, once(ruling), reporter).boxed().await?
            }
            Job::Check { plan, summary, may_repair, ruling } => {
                self.check(plan, summary, *may_repair, once(ruling), reporter).boxed().await?
            }
            Job::Review { plan, outcome, steers } => {
                self.review(plan, outcome.clone(), steers, reporter).boxed().await?
            }
            Job::Rebase { plan, sealed } => {
                End::Rebased { conflicts: workspaces.rebase(plan, sealed).await.map_err(failed)? }
            }
            Job::CompareBase(terms) => End::BaseCompared(workspaces.newer_base(terms).await.map_err(failed)?),
            Job::Deliver { change, description } => {
                self.check_boundary(change)?;
                End::Delivered(workspaces.deliver(change, description).await.map_err(failed)?)
            }
            Job::RemoveCopy => {
                workspaces.remove_copy(id).await.map_err(failed)?;
                tracing::debug!(task = %id, "copy removed");
                End::CopyRemoved
            }
            Job::DraftRevert(revert) => {
                let terms = self.revert_terms(revert).await.map(Box::new).map_err(|error| error.to_string());
                End::RevertDrafted(Box::new(revert.clone()), terms)
            }
        })
    }

    /// With no sandbox, the commands that an admin has yet to rule on: `setup` if it is due, and then these.
    pub(super) async fn unruled(
        &self,
        plan: &ConfirmedPlan,
        commands: &[String],
        ruling: Option<&Ruling>,
    ) -> Option<End> {
        let workspaces = &self.tools.workspaces;
        let commands = [&workspaces.pending_setup(plan).await, commands].concat();
        let must_ask =
            ruling.is_none() && !commands.is_empty() && workspaces.sandbox_problem().await.is_some();
        must_ask.then_some(End::Paused(Pause::Unconfined(commands)))
    }

    /// A copy that is gone is never quietly replaced by a fresh one.
    pub(super) async fn open_copy(
        &self,
        plan: &ConfirmedPlan,
        ruling: Option<&Ruling>,
    ) -> Result<(Task, WritableCopy), RunError> {
        let (workspaces, id) = (&self.tools.workspaces, plan.task());
        let task = self.stored_task(id).await?.ok_or_else(|| internal(format!("task {id} is missing")))?;
        if task.has_copy() && !workspaces.has_copy(id).await {
            return Err(failed(COPY_GONE));
        }
        Ok((task, workspaces.open_copy(plan, ruling.and_then(Ruling::unconfined)).await.map_err(failed)?))
    }

    pub(super) async fn task_slot(
        &self,
        reporter: &TaskReporter<'_>,
    ) -> Result<SemaphorePermit<'_>, RunError> {
        if let Ok(slot) = self.task_slots.try_acquire() {
            return Ok(slot);
        }
        reporter.announce("waiting for another task to finish".to_owned()).await?;
        self.task_slots.acquire().await.map_err(internal)
    }

    async fn build(
        &self,
        plan: &ConfirmedPlan,
        asks_first: bool,
        ruling: Option<Ruling>,
        reporter: &TaskReporter<'_>,
    ) -> Result<End, RunError> {
        let (workspaces, terms) = (&self.tools.workspaces, plan.terms());
        self.check_mode(terms)?;
        if let Some(pause) = self.unruled(plan, &[], ruling.as_ref()).await {
            return Ok(pause);
        }
        let _slot = self.task_slot(reporter).await?;
        let (opened, problem) =
            futures::join!(self.open_copy(plan, ruling.as_ref()), workspaces.sandbox_problem());
        let (task, copy) = opened?;
        let leave = Leave {
            ask_before_writes: asks_first,
            ask_before_commands: asks_first || problem.is_some(),
            answer: ruling.map(|ruling| ruling != Ruling::Denied),
        };
        let folder = self.folder_of(task.conversation);
        let pull_request =
            terms.continues.as_ref().and_then(|earlier| workspaces.pull_request(&terms.repo, earlier));
        let brief = Brief {
            transcript: self.transcript(task.conversation, task.head()).await?,
            reader: copy.reader(),
            files: &folder,
            hosts: &terms.hosts,
            mode: terms.mode(),
            pull_request: pull_request.as_ref(),
        };
        let end = self
            .tools
            .runtime
            .build(plan, &copy, task.counted(), leave, brief, &reporter.journal(&folder))
            .await?;
        Ok(End::Paused(match end {
            BuildEnd::Done { summary } => return Ok(End::Built { summary }),
            BuildEnd::Question { question, choices } => Pause::Question { question, choices },
            BuildEnd::NeedsLeave(ask) => {
                Pause::Leave { is_unconfined: problem.is_some() && matches!(ask, Ask::Command(_)), ask }
            }
            BuildEnd::Interrupted { command } => Pause::Interrupted { command },
            BuildEnd::StepLimit => Pause::StepLimit,
            BuildEnd::CapReached => Pause::CapReached,
        }))
    }

    /// The working files may have been closed to tasks since Confirm.
    fn check_mode(&self, terms: &Terms) -> Result<(), RunError> {
        let (repo, mode) = (self.rules.policy.repo(&terms.repo), terms.mode());
        if mode.works_in_place() && repo.is_some_and(|repo| !repo.modes.contains(&mode)) {
            return Err(failed(format!("{} no longer allows the {} mode.", terms.repo, mode.name())));
        }
        Ok(())
    }

    /// The configuration may have been narrowed since Confirm.
    fn check_boundary(&self, change: &AcceptedChange) -> Result<(), RunError> {
        let terms = change.plan().terms();
        let allowed = self.repo(&terms.repo)?.boundary;
        if allowed.narrowed_to(terms.boundary) == terms.boundary {
            return Ok(());
        }
        Err(failed(format!(
            "it was confirmed to end {}, and `on_accept` is now \"{}\". Narrow it, or ask for the change again",
            terms.boundary.ending(),
            allowed.name()
        )))
    }
}
