//! A conversation's runs: gathering a request, and answering it.

use futures::FutureExt;

use super::journal::Reporter;
use super::{Runs, failed, internal};
use crate::agent::{Brief, RunError, TurnEnd, price_of};
use crate::domain::conversation::{End, Job};
use crate::domain::ids::ConversationId;
use crate::domain::plan::{Boundary, Cap, Route, Terms, Workplace};
use crate::domain::policy::Mode;
use crate::store::outlasting_outages;

const BUILTIN_AGENT: &str = "coder";

impl Runs {
    pub(super) async fn converse(
        &self,
        id: ConversationId,
        job: &Job,
        reporter: &Reporter<'_, ConversationId>,
    ) -> Result<End, RunError> {
        let _slot = self.turn_slots.acquire().await;
        let (folder, workspaces) = (self.folder_of(id), &self.tools.workspaces);
        let (repo, copy) = match job {
            Job::Gather { answering, linger, history_before, files } => {
                let gathering =
                    self.gather(&answering.address.thread, *linger, history_before.as_ref(), files, &folder);
                return Ok(End::Gathered(gathering.boxed().await));
            }
            Job::Turn { repo, copy, .. } => (repo, copy),
        };
        let reader = match copy {
            Some((task, terms)) => workspaces.copy_reader(*task, terms),
            None => workspaces.reader(repo),
        };
        let transcript =
            outlasting_outages(|| self.store.read((), move |tx, ()| tx.transcript(id, None).boxed()));
        let brief = Brief {
            transcript: transcript.await.map_err(internal)?,
            reader: &reader.map_err(failed)?,
            files: &folder,
            hosts: &[],
            mode: Mode::Governed,
        };
        Ok(match self.tools.runtime.turn(brief, &reporter.journal(&folder)).await? {
            TurnEnd::Answer(reply) => End::Answered(reply),
            TurnEnd::Question { entries, question, .. } => End::Asked { entries, question },
            TurnEnd::Proposal { entries, preface, plan, wishes } => {
                let terms = Box::new(self.terms_for(repo).boxed().await?);
                End::Proposed { entries, preface, plan: Box::new(plan), terms, revises: wishes.revises }
            }
        })
    }

    /// All from our own records: the model has no say in them.
    async fn terms_for(&self, repo: &str) -> Result<Terms, RunError> {
        let limits = &self.rules.policy.limits;
        let base = self.tools.workspaces.base(repo).await.map_err(failed)?;
        let checks = self.tools.workspaces.checks_for(repo, &base).await.map_err(failed)?;
        Ok(Terms {
            route: Route::Agent(BUILTIN_AGENT.to_owned()),
            repo: repo.to_owned(),
            base,
            model: self.model.name.clone(),
            model_id: self.model.id.clone(),
            cap: price_of(&self.model)
                .map_or(Cap::Tokens(limits.task_tokens), |_| Cap::Money(limits.task_usd)),
            boundary: Boundary::Commit,
            workplace: Workplace::Copy,
            hosts: Vec::new(),
            checks,
            continues: None,
        })
    }
}
