//! Runs a repository's checks. In a copy, what they write never becomes part of the work.

use super::tree::Place;
use super::{WritableCopy, last_words};
use crate::domain::outcome::{Check, Verdict};
use crate::workspace::error::Result;
use crate::workspace::sandbox::{CommandOutput, Network};

impl WritableCopy {
    /// Runs a check on the work as it was sealed.
    pub async fn run_check(&self, command: &str) -> Check {
        let ran = self.on_the_work(command).await;
        let output = ran.as_ref().map_or("", |ran| last_words(&ran.output)).to_owned();
        Check { command: command.to_owned(), verdict: verdict(ran), output }
    }

    /// Runs the same check on the untouched base, and brings the work back.
    pub async fn check_base(&self, command: &str) -> Verdict {
        verdict(self.on_the_base(command).await)
    }

    async fn on_the_work(&self, command: &str) -> Result<CommandOutput> {
        let _held = self.folder.hold().await;
        match self.tree.place {
            // A check may use what an earlier one built, but not what an earlier one rewrote.
            Place::Copy if self.tree.is_disturbed() => {
                self.tree.restore_tracked_files(&self.tree.record()?.work).await?;
            }
            Place::Copy => drop(self.tree.set_work_aside().await?),
            Place::WorkingFiles => return self.on_the_working_files(command).await,
        }
        self.confined(command, Network::Off).await
    }

    /// Nothing may be taken out of the user's files, so what the check writes counts as the task's.
    async fn on_the_working_files(&self, command: &str) -> Result<CommandOutput> {
        self.tree.snapshot().await?;
        let ran = self.confined(command, Network::Off).await?;
        self.tree.snapshot().await.map(|_| ran)
    }

    async fn on_the_base(&self, command: &str) -> Result<CommandOutput> {
        let _held = self.folder.hold().await;
        let base = self.tree.set_work_aside().await?.base;
        self.tree.restore_tracked_files(&base).await?;
        let ran = self.confined(command, Network::Off).await;
        self.tree.tidy().await?;
        ran
    }
}

fn verdict(ran: Result<CommandOutput>) -> Verdict {
    match ran.map(|ran| ran.exit_code) {
        Ok(Some(0)) => Verdict::Passed,
        Ok(Some(exit_code)) => Verdict::Failed { exit_code },
        Ok(None) => Verdict::TimedOut,
        Err(error) => Verdict::CouldNotRun { cause: error.to_string() },
    }
}
