//! A confirmed task's own copy of a repository: the only place where anything is written or run.

mod checks;
mod create;
mod files;
mod folder;
mod merge;
mod preview;
mod setup;
mod shown;
mod snapshot;
mod spare;
mod tree;
mod working;
mod writing;

use std::sync::Arc;

use tokio::sync::MutexGuard;

use self::folder::Note;
pub use self::folder::{Copies, CopyFolder};
use self::merge::Earlier;
pub use self::tree::{Place, Tree};
pub use self::working::Glimpse;
use super::error::{Result, WorkspaceError};
use super::inspection;
use super::reader::Reader;
use super::repository::Repository;
use super::sandbox::{CommandOutput, Network, Profile, Shell};
use crate::domain::approval::ConfirmedPlan;
use crate::domain::outcome::{Change, Finding};
use crate::domain::plan::{CommitId, Workplace};

const LAST_WORDS_BYTES: usize = 4096;

#[derive(Debug)]
pub struct WritableCopy {
    base: CommitId,
    checks: Vec<String>,
    repo: Arc<Repository>,
    folder: CopyFolder,
    tree: Tree,
    sandbox: Shell,
    reader: Reader,
}

impl WritableCopy {
    pub(super) async fn open(
        plan: &ConfirmedPlan,
        repo: Arc<Repository>,
        copies: &Copies,
        sandbox: Shell,
    ) -> Result<Self> {
        let (terms, folder) = (plan.terms(), copies.folder(plan.task()));
        let earlier = |task, commit: &CommitId, is_undone| {
            Some(Earlier { task, commit: commit.clone(), folder: copies.folder(task), is_undone })
        };
        let earlier = match &terms.workplace {
            Workplace::Copy | Workplace::WorkingFiles { .. } => None,
            Workplace::CopyWith { task, commit } => earlier(*task, commit, false),
            Workplace::CopyWithout(delivery) => earlier(delivery.task, &delivery.commit, true),
        };
        let base = terms.base.commit.clone();
        let tree = Tree { repo: repo.clone(), folder: folder.clone(), place: Place::of(&terms.workplace) };
        let reader = Reader::of_task(tree.clone(), base.clone());
        let copy = Self { base, checks: terms.checks.clone(), repo, folder, tree, sandbox, reader };
        copy.create_or_resume(earlier).await?;
        Ok(copy)
    }

    async fn create_or_resume(&self, earlier: Option<Earlier>) -> Result<()> {
        let _held = self.folder.hold().await;
        match self.folder.record()? {
            None => return self.create(earlier).await,
            Some(_) if !self.folder.is_whole() => return Err(WorkspaceError::CopyGone),
            Some(record) if record.base != self.base => return Err(WorkspaceError::OtherBase(record.base)),
            Some(_) => {}
        }
        self.link_mounts_into_home()?;
        self.tree.tidy().await?;
        // A command that was cut short may have changed files. If they cannot be recorded the copy must
        // still open, or nobody could mend it; the next step reports the cause.
        let _ = self.tree.snapshot().await;
        Ok(())
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Runs `sh -c command` in the sandbox. Dropping the future ends it and all that it started.
    pub async fn run_command(&self, command: &str) -> Result<CommandOutput> {
        let _held = self.begin_step().await?;
        // If this fails, so does the snapshot below, which says why.
        let _ = self.tree.record_written().await;
        let mut ran = self.confined(command, Network::Off).await?;
        if let Err(error) = self.tree.snapshot().await {
            ran.output += &format!("\n[The files cannot be recorded as they are now: {error}]\n");
        }
        Ok(ran)
    }

    /// Makes the whole work one commit, on the base or on the working files without it.
    /// `None` if nothing differs.
    pub async fn seal(&self, title: &str) -> Result<Option<Change>> {
        let _held = self.begin_step().await?;
        self.tree.change(&self.tree.snapshot().await?, title).await
    }

    /// Both names of a renamed file are among them.
    pub async fn changed_paths(&self, change: &Change) -> Result<Vec<String>> {
        inspection::changed_paths(&self.repo, self.folder.objects(), &change.commit).await
    }

    /// The credentials among the lines that the change adds.
    pub async fn scan_secrets(&self, change: &Change) -> Result<Vec<Finding>> {
        inspection::scan_secrets(&self.repo, self.folder.objects(), &change.commit).await
    }

    /// Those that were confirmed, whatever the configuration says by now.
    pub fn checks(&self) -> &[String] {
        &self.checks
    }

    async fn begin_step(&self) -> Result<MutexGuard<'_, ()>> {
        let held = self.folder.hold().await;
        self.tree.tidy().await?;
        if self.tree.place == Place::WorkingFiles {
            // Sets the user's changes apart from this step's. A failure must not stop the step that would mend it.
            let _ = self.tree.snapshot().await;
        }
        Ok(held)
    }

    async fn confined(&self, command: &str, network: Network) -> Result<CommandOutput> {
        let start = self.folder.record()?.map_or_else(|| self.base.clone(), |record| record.start);
        self.tree.give_commands_a_repository(&start).await?;
        if self.tree.place == Place::WorkingFiles {
            self.folder.write_note(Note::Commanded, "")?;
        }
        let (tree, home, config) = (self.tree.path(), self.folder.home(), &self.repo.config);
        let git = self.tree.commands_repository();
        let profile = Profile { tree, git, home, mounts: &config.mounts, env: &config.env, network };
        self.sandbox.run(&profile, command).await
    }
}

fn last_words(output: &str) -> &str {
    &output[output.ceil_char_boundary(output.len().saturating_sub(LAST_WORDS_BYTES))..]
}
