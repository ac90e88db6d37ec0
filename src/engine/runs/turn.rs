//! A conversation's runs: gathering a request, and answering it.

use futures::FutureExt;

use super::journal::Reporter;
use super::{Runs, failed};
use crate::agent::{Brief, RunError, TurnEnd};
use crate::domain::conversation::{End, Job};
use crate::domain::ids::ConversationId;

impl Runs {
    pub(super) async fn converse(
        &self,
        id: ConversationId,
        job: &Job,
        reporter: &Reporter<'_, ConversationId>,
    ) -> Result<End, RunError> {
        let _slot = self.turn_slots.acquire().await;
        let (folder, workspaces) = (self.folder_of(id), &self.tools.workspaces);
        let setting = match job {
            Job::Gather { answering, linger, history_before, files } => {
                let gathering =
                    self.gather(&answering.address.thread, *linger, history_before.as_ref(), files, &folder);
                return Ok(End::Gathered(gathering.boxed().await));
            }
            Job::Turn { setting, .. } => setting,
        };
        let reader = match &setting.copy {
            Some(work) => workspaces.copy_reader(work.task, &work.terms),
            None if setting.mode.works_in_place() => workspaces.working_reader(&setting.repo),
            None => workspaces.reader(&setting.repo),
        };
        let pull_request =
            setting.pull_request.as_ref().and_then(|it| workspaces.pull_request(&setting.repo, it));
        let brief = Brief {
            transcript: self.transcript(id, None).await?,
            reader: &reader.map_err(failed)?,
            files: &folder,
            hosts: &self.repo(&setting.repo)?.hosts,
            mode: setting.mode,
            pull_request: pull_request.as_ref(),
        };
        Ok(match self.tools.runtime.turn(brief, &reporter.journal(&folder)).await? {
            TurnEnd::Answer(reply) => End::Answered(reply),
            TurnEnd::Question { entries, question, choices } => End::Asked { entries, question, choices },
            TurnEnd::Proposal { entries, preface, plan, wishes } => {
                let terms = self.terms_for(id, setting, &wishes).boxed().await?.map(Box::new);
                End::Proposed { entries, preface, plan: Box::new(plan), terms, revises: wishes.revises }
            }
        })
    }
}
