//! The built-in agent: a model, a loop and the tools.

mod build;
mod clip;
mod dialogue;
mod history;
mod images;
mod prompts;
mod quoting;
mod review;
mod shorten;
mod tools;
mod turn;

use std::path::Path;

use anyhow::ensure;

use self::build::Build;
use self::dialogue::{Dialogue, Role};
use self::review::Review;
use self::tools::{Desk, catalog};
use super::model::{Model, Patience};
use super::{Brief, BuildEnd, Journal, Leave, RunError, Runtime, TurnEnd};
use crate::config::ModelConfig;
use crate::domain::approval::ConfirmedPlan;
use crate::domain::outcome::{Finding, Scrutiny};
use crate::domain::plan::Usage;
use crate::domain::policy::Limits;
use crate::workspace::{Reader, WritableCopy};

pub struct BuiltinAgent {
    /// Never empty. The first answers turns.
    models: Vec<Model>,
    limits: Limits,
}

impl BuiltinAgent {
    /// Connects to nothing: each model's client is built by its first request.
    pub fn new(models: &[ModelConfig], limits: &Limits) -> anyhow::Result<Self> {
        Self::with_patience(models, limits, Patience::default())
    }

    pub fn with_patience(
        models: &[ModelConfig],
        limits: &Limits,
        patience: Patience,
    ) -> anyhow::Result<Self> {
        ensure!(!models.is_empty(), "the built-in agent needs a model");
        let models = models.iter().map(|model| Model::new(model, patience)).collect::<Result<_, _>>()?;
        Ok(Self { models, limits: limits.clone() })
    }

    /// Confirm fixed the model, so another one behind the same name will not do.
    fn model_for(&self, plan: &ConfirmedPlan) -> Result<&Model, RunError> {
        let (name, id) = (&plan.terms().model, &plan.terms().model_id);
        let model = self.models.iter().find(|model| model.config.name == *name && model.config.id == *id);
        model.ok_or_else(|| {
            RunError::Failed(format!(
                "This task was confirmed for {id}, which [models.{name}] no longer names. \
                 Restore that table, or ask for the change again."
            ))
        })
    }

    async fn open<'a>(
        &'a self,
        model: &'a Model,
        role: &'a Role,
        brief: Brief<'a>,
        journal: &'a dyn Journal,
    ) -> (Dialogue<'a>, Desk<'a>) {
        let Brief { transcript, reader, files, pull_request, .. } = brief;
        let mut dialogue = Dialogue::new(model, role, &self.limits, Some(files), journal);
        dialogue.hear(transcript).await;
        (dialogue, Desk { reader, pull_request, files: Some(files), limits: &self.limits })
    }
}

#[async_trait::async_trait]
impl Runtime for BuiltinAgent {
    async fn turn(&self, brief: Brief<'_>, journal: &dyn Journal) -> Result<TurnEnd, RunError> {
        let role = Role { system: prompts::turn(&brief).await, tools: catalog::for_turn(&brief) };
        let mode = brief.mode;
        let (dialogue, desk) = self.open(&self.models[0], &role, brief, journal).await;
        turn::run(dialogue, desk, mode, journal).await
    }

    async fn build(
        &self,
        plan: &ConfirmedPlan,
        copy: &WritableCopy,
        spent: Usage,
        leave: Leave,
        brief: Brief<'_>,
        journal: &dyn Journal,
    ) -> Result<BuildEnd, RunError> {
        let (model, brief) = (self.model_for(plan)?, Brief { reader: copy.reader(), ..brief });
        let role =
            Role { system: prompts::build(plan, leave, &brief).await, tools: catalog::for_build(&brief) };
        let (dialogue, desk) = self.open(model, &role, brief, journal).await;
        Build { cap: plan.terms().cap, leave, copy, dialogue, desk }.run(spent).await
    }

    async fn review(
        &self,
        plan: &ConfirmedPlan,
        focus: Scrutiny,
        diff: &Path,
        steers: &[String],
        reader: &Reader,
    ) -> Result<(Vec<Finding>, Usage), RunError> {
        let system = prompts::review(plan, focus, reader).await;
        let system =
            system.ok_or_else(|| RunError::Failed("The agent does not scan for secrets.".to_owned()))?;
        let (model, role) = (self.model_for(plan)?, &Role { system, tools: catalog::for_review() });
        let desk = Desk { reader, pull_request: None, files: None, limits: &self.limits };
        Review { model, role, desk, focus, cap: plan.terms().cap }.run(diff, steers).await
    }
}
