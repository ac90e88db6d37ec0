//! A proposal's terms. They come from our own records, and what the model wishes for can only narrow them.

use super::{Runs, failed};
use crate::agent::{RunError, price_of};
use crate::domain::conversation::Setting;
use crate::domain::delivery::Delivery;
use crate::domain::ids::{ConversationId, TaskId};
use crate::domain::plan::{Boundary, Cap, Route, Terms, Wishes, Workplace};
use crate::domain::policy::Mode;
use crate::domain::task::{Legacy, Revert, Task};

const BUILTIN_AGENT: &str = "coder";

impl Runs {
    /// `None` in a mode that changes nothing.
    pub(super) async fn terms_for(
        &self,
        conversation: ConversationId,
        setting: &Setting,
        wishes: &Wishes,
    ) -> Result<Option<Terms>, RunError> {
        let mut terms = match setting.mode {
            Mode::Ask => return Ok(None),
            Mode::Direct | Mode::Auto => Terms {
                workplace: Workplace::WorkingFiles { asks_first: setting.mode == Mode::Direct },
                boundary: Boundary::Edit,
                checks: Vec::new(),
                ..self.usual_terms(&setting.repo, None).await?
            },
            Mode::Governed => {
                let revised =
                    self.earlier_task(setting.revises.or(wishes.revises), conversation, setting).await?;
                let revised = revised.as_ref().map(Task::terms);
                let follows = wishes.follows.or(revised.and_then(Terms::follows));
                let earlier = self.earlier_task(follows, conversation, setting).await?;
                let mut terms = self.terms_after(earlier, &setting.repo).await?;
                // A revision that comes too late becomes a task of its own, and still goes no further.
                if let Some(revised) = revised.filter(|revised| !revised.works_in_place()) {
                    terms.boundary = terms.boundary.narrowed_to(revised.boundary);
                }
                terms
            }
        };
        terms.boundary = wishes.boundary.map_or(terms.boundary, |wish| terms.boundary.narrowed_to(wish));
        terms.hosts = self.repo(&setting.repo)?.hosts.clone();
        terms.hosts.retain(|host| wishes.hosts.contains(host));
        Ok(Some(terms))
    }

    pub(super) async fn revert_terms(&self, revert: &Revert) -> Result<Terms, RunError> {
        let terms = self.usual_terms(&revert.repo, Some(&revert.delivery)).await?;
        Ok(Terms {
            route: Route::Revert,
            workplace: Workplace::CopyWithout(revert.delivery.clone()),
            ..terms
        })
    }

    /// Building on work carries it along, so it goes no further than that work was to go.
    async fn terms_after(&self, earlier: Option<Task>, repo: &str) -> Result<Terms, RunError> {
        let Some((task, legacy)) = earlier.as_ref().and_then(|task| Some((task, task.legacy()?))) else {
            return self.usual_terms(repo, None).await;
        };
        let mut terms = match legacy {
            Legacy::Delivered(delivery) => self.usual_terms(repo, Some(delivery)).await?,
            Legacy::Unaccepted { commit, continues } => Terms {
                workplace: Workplace::CopyWith { task: task.id, commit: commit.clone() },
                ..self.usual_terms(repo, continues).await?
            },
        };
        if terms.follows().is_some() {
            terms.boundary = terms.boundary.narrowed_to(task.terms().boundary);
        }
        Ok(terms)
    }

    /// The model names it, so it counts only if it is this conversation's.
    async fn earlier_task(
        &self,
        id: Option<TaskId>,
        conversation: ConversationId,
        setting: &Setting,
    ) -> Result<Option<Task>, RunError> {
        let Some(id) = id else { return Ok(None) };
        Ok(self
            .stored_task(id)
            .await?
            .filter(|task| task.conversation == conversation && task.terms().repo == setting.repo))
    }

    async fn usual_terms(&self, repo: &str, follows: Option<&Delivery>) -> Result<Terms, RunError> {
        let (workspaces, limits) = (&self.tools.workspaces, &self.rules.policy.limits);
        let (base, continues) = workspaces.starting_point(repo, follows).await.map_err(failed)?;
        Ok(Terms {
            route: Route::Agent(BUILTIN_AGENT.to_owned()),
            repo: repo.to_owned(),
            checks: workspaces.checks_for(repo, &base).await.map_err(failed)?,
            base,
            model: self.model.name.clone(),
            model_id: self.model.id.clone(),
            cap: price_of(&self.model)
                .map_or(Cap::Tokens(limits.task_tokens), |_| Cap::Money(limits.task_usd)),
            boundary: self.repo(repo)?.boundary,
            workplace: Workplace::Copy,
            hosts: Vec::new(),
            continues,
        })
    }
}
