//! A task's runs: building, checking, delivering and clearing up.

use futures::FutureExt;
use threadgate_adapter::Upload;
use tokio::sync::SemaphorePermit;

use super::journal::Reporter;
use super::{Runs, failed, internal};
use crate::agent::{Brief, BuildEnd, Leave, RunError};
use crate::domain::approval::ConfirmedPlan;
use crate::domain::delivery::Destination;
use crate::domain::ids::{ConversationId, TaskId};
use crate::domain::outcome::Outcome;
use crate::domain::plan::{CommitId, Terms};
use crate::domain::policy::Mode;
use crate::domain::task::{End, Job, Pause};
use crate::store::outlasting_outages;

type TaskReporter<'r> = Reporter<'r, TaskId>;

impl Runs {
    pub(super) async fn work_on(
        &self,
        id: TaskId,
        job: &Job,
        reporter: &TaskReporter<'_>,
    ) -> Result<End, RunError> {
        let workspaces = &self.tools.workspaces;
        match job {
            Job::Build(plan) => self.build(plan, reporter).await,
            Job::Check { plan, summary } => self.check(plan, summary, reporter).await,
            Job::Deliver(change) => {
                let branch = match workspaces.deliver(change, "").await.map_err(failed)?.destination {
                    Destination::Branch(branch)
                    | Destination::Pushed(branch)
                    | Destination::PullRequest { branch, .. } => branch,
                    Destination::WorkingFiles => change.plan().terms().base.branch.clone(),
                };
                Ok(End::Delivered { branch })
            }
            Job::RemoveCopy => {
                workspaces.remove_copy(id).await.map_err(failed)?;
                tracing::debug!(task = %id, "copy removed");
                Ok(End::CopyRemoved)
            }
            Job::Diff { conversation, terms, commit, to } => {
                let file = self.write_diff(id, *conversation, terms, commit).await;
                Ok(End::Diffed { to: to.clone(), file: file.map_err(|error| error.to_string()) })
            }
        }
    }

    async fn build(&self, plan: &ConfirmedPlan, reporter: &TaskReporter<'_>) -> Result<End, RunError> {
        let _slot = self.task_slot(reporter).await?;
        let copy = self.tools.workspaces.open_copy(plan, None).await.map_err(failed)?;
        let id = plan.task();
        let stored = outlasting_outages(|| {
            self.store.read((), move |tx, ()| {
                Box::pin(async move {
                    let task = tx.existing_task(id).await?;
                    Ok((
                        tx.transcript(task.conversation, task.head()).await?,
                        task.conversation,
                        task.counted(),
                    ))
                })
            })
        });
        let (transcript, conversation, spent) = stored.await.map_err(internal)?;
        let folder = self.folder_of(conversation);
        let brief =
            Brief { transcript, reader: copy.reader(), files: &folder, hosts: &[], mode: Mode::Governed };
        Ok(
            match self
                .tools
                .runtime
                .build(plan, &copy, spent, Leave::default(), brief, &reporter.journal(&folder))
                .boxed()
                .await?
            {
                BuildEnd::Done { summary } => End::Built { summary },
                BuildEnd::Question { question, .. } => End::Paused(Pause::Question(question)),
                BuildEnd::NeedsLeave(_) => {
                    return Err(internal("a build asked for leave that it does not need"));
                }
                BuildEnd::Interrupted { command } => End::Paused(Pause::Interrupted { command }),
                BuildEnd::StepLimit => End::Paused(Pause::StepLimit),
                BuildEnd::CapReached => End::Paused(Pause::CapReached),
            },
        )
    }

    async fn check(
        &self,
        plan: &ConfirmedPlan,
        summary: &str,
        reporter: &TaskReporter<'_>,
    ) -> Result<End, RunError> {
        let _slot = self.task_slot(reporter).await?;
        let copy = self.tools.workspaces.open_copy(plan, None).await.map_err(failed)?;
        let change = copy.seal(&plan.plan().title).await.map_err(failed)?;
        let mut checks = Vec::new();
        for command in copy.checks().iter().filter(|_| change.is_some()) {
            reporter.announce(format!("running {command}")).await?;
            checks.push(copy.run_check(command).await);
        }
        Ok(End::Checked(Outcome { summary: summary.to_owned(), change, checks }))
    }

    async fn task_slot(&self, reporter: &TaskReporter<'_>) -> Result<SemaphorePermit<'_>, RunError> {
        if let Ok(slot) = self.task_slots.try_acquire() {
            return Ok(slot);
        }
        reporter.announce("waiting for another task to finish".to_owned()).await?;
        self.task_slots.acquire().await.map_err(internal)
    }

    async fn write_diff(
        &self,
        task: TaskId,
        conversation: ConversationId,
        terms: &Terms,
        commit: &CommitId,
    ) -> Result<Upload, RunError> {
        // The agent's files cannot start with a dot, so it cannot replace a diff with one of its own.
        let folder = self.folder_of(conversation).join(".diffs");
        tokio::fs::create_dir_all(&folder).await.map_err(internal)?;
        let draft = tempfile::NamedTempFile::new_in(&folder).map_err(internal)?.into_temp_path();
        self.tools.workspaces.write_diff(task, terms, commit, &draft).await.map_err(failed)?;
        let path = folder.join(&commit.0);
        draft.persist(&path).map_err(internal)?;
        Ok(Upload { name: format!("{task}.diff"), path })
    }
}
