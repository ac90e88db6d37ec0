//! A confirmed task's own copy of a repository: the only place where anything is written or run.

mod create;
mod files;
mod folder;
mod preview;
mod setup;
mod snapshot;
mod writing;

use std::sync::Arc;

use tokio::fs;
use tokio::sync::MutexGuard;

pub use self::folder::{Copies, CopyFolder};
use super::error::{Result, WorkspaceError, failed_to};
use super::inspection;
use super::reader::Reader;
use super::repository::Repository;
use super::sandbox::{CommandOutput, Network, Profile, Shell};
use crate::domain::approval::ConfirmedPlan;
use crate::domain::ids::TaskId;
use crate::domain::outcome::{Change, Check, Finding, Verdict};
use crate::domain::plan::CommitId;

const LAST_WORDS_BYTES: usize = 4096;

#[derive(Debug)]
pub struct WritableCopy {
    task: TaskId,
    base: CommitId,
    repo: Arc<Repository>,
    folder: CopyFolder,
    sandbox: Shell,
    reader: Reader,
}

impl WritableCopy {
    pub(super) async fn open(
        plan: &ConfirmedPlan,
        repo: Arc<Repository>,
        folder: CopyFolder,
        sandbox: Shell,
    ) -> Result<Self> {
        let base = plan.terms().base.commit.clone();
        let reader = Reader::of_copy(repo.clone(), folder.clone(), base.clone());
        let copy = Self { task: plan.task(), base, repo, folder, sandbox, reader };
        copy.create_or_resume().await?;
        Ok(copy)
    }

    async fn create_or_resume(&self) -> Result<()> {
        let _held = self.folder.hold().await;
        if self.folder.work_on(&self.base).await?.is_none() {
            return self.create().await;
        }
        self.link_mounts_into_home()?;
        self.tidy().await?;
        // A command that was cut short may have changed files. If they cannot be recorded the copy must
        // still open, or nobody could mend it; the next step reports the cause.
        let _ = self.snapshot().await;
        Ok(())
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Runs `sh -c command` in the sandbox. Dropping the future ends it and all that it started.
    pub async fn run_command(&self, command: &str) -> Result<CommandOutput> {
        let _held = self.begin_step().await?;
        let mut ran = self.confined(command, Network::Off).await?;
        if let Err(error) = self.snapshot().await {
            ran.output += &format!("\n[The files cannot be recorded as they are now: {error}]\n");
        }
        Ok(ran)
    }

    /// Makes the whole work one commit on the base. `None` if nothing differs from the base.
    pub async fn seal(&self, title: &str) -> Result<Option<Change>> {
        let _held = self.begin_step().await?;
        self.change(&self.snapshot().await?, title).await
    }

    /// Both names of a renamed file are among them.
    pub async fn changed_paths(&self, change: &Change) -> Result<Vec<String>> {
        inspection::changed_paths(&self.repo, self.folder.objects(), &change.commit).await
    }

    /// The credentials among the lines that the change adds.
    pub async fn scan_secrets(&self, change: &Change) -> Result<Vec<Finding>> {
        inspection::scan_secrets(&self.repo, self.folder.objects(), &change.commit).await
    }

    pub fn checks(&self) -> &[String] {
        &self.repo.config.checks
    }

    /// Runs a check on the work as it was sealed. What checks write never becomes part of the work.
    pub async fn run_check(&self, command: &str) -> Check {
        let (verdict, output) = match self.check(command).await {
            Ok(CommandOutput { exit_code: Some(0), output }) => (Verdict::Passed, output),
            Ok(CommandOutput { exit_code: Some(exit_code), output }) => {
                (Verdict::Failed { exit_code }, output)
            }
            Ok(CommandOutput { exit_code: None, output }) => (Verdict::TimedOut, output),
            Err(error) => (Verdict::CouldNotRun { cause: error.to_string() }, String::new()),
        };
        Check { command: command.to_owned(), verdict, output: last_words(&output).to_owned() }
    }

    async fn check(&self, command: &str) -> Result<CommandOutput> {
        let _held = self.folder.hold().await;
        self.clear_stale_lock().await?;
        let mark = self.folder.checked_mark();
        if mark.exists() {
            // A check may use what an earlier one built, but not what an earlier one rewrote.
            self.restore_tracked_files(&self.work().await?).await?;
        } else {
            self.snapshot().await?;
            fs::write(mark, "").await.map_err(failed_to("mark the copy as checked"))?;
        }
        self.confined(command, Network::Off).await
    }

    async fn begin_step(&self) -> Result<MutexGuard<'_, ()>> {
        let held = self.folder.hold().await;
        self.tidy().await?;
        Ok(held)
    }

    /// Clears away what checks and killed processes left.
    async fn tidy(&self) -> Result<()> {
        let work = self.work().await?;
        self.clear_stale_lock().await?;
        let mark = self.folder.checked_mark();
        if mark.exists() {
            // The ignore rules come back first. Then new files are staged, so that restoring removes them.
            self.restore_tracked_files(&work).await?;
            self.stage().await?;
            self.restore_tracked_files(&work).await?;
            fs::remove_file(mark).await.map_err(failed_to("tidy the copy"))?;
        }
        Ok(())
    }

    async fn work(&self) -> Result<CommitId> {
        self.folder.work_on(&self.base).await?.ok_or(WorkspaceError::CopyGone)
    }

    async fn confined(&self, command: &str, network: Network) -> Result<CommandOutput> {
        let (tree, home, config) = (self.folder.tree(), self.folder.home(), &self.repo.config);
        let profile = Profile { tree, home, mounts: &config.mounts, env: &config.env, network };
        self.sandbox.run(&profile, command).await
    }
}

fn last_words(output: &str) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(LAST_WORDS_BYTES))..]
}
