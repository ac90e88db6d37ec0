//! What stands between a build and Accept: the checks, the scan for secrets, and the reviews.

use threadgate_adapter::Upload;

use super::task::TaskReporter;
use super::{Runs, draft_in, failed, internal};
use crate::agent::RunError;
use crate::domain::approval::ConfirmedPlan;
use crate::domain::ids::ConversationId;
use crate::domain::outcome::{Outcome, Scrutiny};
use crate::domain::plan::CommitId;
use crate::domain::task::{End, Ruling};

impl Runs {
    pub(super) async fn check(
        &self,
        plan: &ConfirmedPlan,
        summary: &str,
        may_repair: bool,
        ruling: Option<Ruling>,
        reporter: &TaskReporter<'_>,
    ) -> Result<End, RunError> {
        let commands = &plan.terms().checks;
        if let Some(pause) = self.unruled(plan, commands, ruling.as_ref()).await {
            return Ok(pause);
        }
        let _slot = self.task_slot(reporter).await?;
        let (task, copy) = self.open_copy(plan, ruling.as_ref()).await?;
        let change = copy.seal(&plan.plan().title).await.map_err(failed)?;
        let mut outcome =
            Box::new(Outcome { summary: summary.to_owned(), change: change.clone(), ..Outcome::default() });
        let Some(change) = change else { return Ok(End::Checked(outcome)) };
        for command in commands {
            reporter.announce(format!("running {command}")).await?;
            outcome.checks.push(copy.run_check(command).await);
        }
        if may_repair && outcome.is_repairable() {
            return Ok(End::Checked(outcome));
        }

        let failures = outcome.failed_checks().filter(|check| check.verdict.is_about_the_code());
        for command in failures.map(|check| check.command.clone()).collect::<Vec<_>>() {
            reporter.announce(format!("running {command} on the base")).await?;
            outcome.on_base.insert(command.clone(), copy.check_base(&command).await);
        }
        let paths = copy.changed_paths(&change).await.map_err(failed)?;
        if !plan.plan().files.is_empty() {
            outcome.unplanned = paths.iter().filter(|path| !plan.plan().names_file(path)).cloned().collect();
        }
        outcome.paths = paths.into_iter().collect();
        outcome.findings = copy.scan_secrets(&change).await.map_err(failed)?;
        outcome.diff = Some(self.write_diff(plan, task.conversation, &change.commit).await?);
        if !plan.terms().works_in_place() {
            // Accept looks again, and reports a remote that cannot be reached.
            outcome.newer_base = self.tools.workspaces.newer_base(plan.terms()).await.unwrap_or_default();
        }
        Ok(End::Checked(outcome))
    }

    /// The reviewers run side by side, and neither knows of the other.
    pub(super) async fn review(
        &self,
        plan: &ConfirmedPlan,
        mut outcome: Outcome,
        steers: &[String],
        reporter: &TaskReporter<'_>,
    ) -> Result<End, RunError> {
        let _slot = self.task_slot(reporter).await?;
        let reader = self.tools.workspaces.copy_reader(plan.task(), plan.terms()).map_err(failed)?;
        let diff = outcome.diff.clone().ok_or_else(|| internal("a review has no diff"))?;
        let review = async |focus| {
            let (findings, usage) =
                self.tools.runtime.review(plan, focus, &diff.path, steers, &reader).await?;
            reporter.spend(usage).await.map(|()| findings)
        };
        let (correctness, security) =
            futures::try_join!(review(Scrutiny::Correctness), review(Scrutiny::Security))?;
        outcome.findings.extend(correctness.into_iter().chain(security));
        Ok(End::Reviewed(Box::new(outcome)))
    }

    async fn write_diff(
        &self,
        plan: &ConfirmedPlan,
        conversation: ConversationId,
        commit: &CommitId,
    ) -> Result<Upload, RunError> {
        // The agent's files cannot start with a dot, so it cannot replace a diff with one of its own.
        let folder = self.folder_of(conversation).join(".diffs");
        let (file, draft) = draft_in(&folder).await.map_err(internal)?.into_parts();
        self.tools.workspaces.write_diff(plan.task(), plan.terms(), commit, &draft).await.map_err(failed)?;
        tokio::fs::File::from_std(file).sync_all().await.map_err(internal)?;
        let path = folder.join(&commit.0);
        draft.persist(&path).map_err(internal)?;
        Ok(Upload { name: format!("{}.diff", plan.task()), path })
    }
}
