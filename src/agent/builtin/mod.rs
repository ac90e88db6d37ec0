//! The built-in agent: a model, a loop and the tools.

mod build;
mod clip;
mod dialogue;
mod history;
mod images;
mod prompts;
mod quoting;
mod shorten;
mod tools;
mod turn;

use anyhow::ensure;

use self::dialogue::Dialogue;
use self::tools::Desk;
use super::model::{Model, Patience};
use super::{Brief, BuildEnd, Journal, RunError, Runtime, TurnEnd};
use crate::config::ModelConfig;
use crate::domain::approval::ConfirmedPlan;
use crate::domain::plan::Usage;
use crate::domain::policy::Limits;
use crate::workspace::WritableCopy;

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

    async fn open<'a>(
        &'a self,
        model: &'a Model,
        brief: Brief<'a>,
        journal: &'a dyn Journal,
    ) -> (Dialogue<'a>, Desk<'a>) {
        let mut dialogue = Dialogue::new(model, &self.limits, brief.files, journal);
        dialogue.hear(brief.transcript).await;
        (dialogue, Desk { reader: brief.reader, files: brief.files, limits: &self.limits })
    }
}

#[async_trait::async_trait]
impl Runtime for BuiltinAgent {
    async fn turn(&self, brief: Brief<'_>, journal: &dyn Journal) -> Result<TurnEnd, RunError> {
        let (dialogue, desk) = self.open(&self.models[0], brief, journal).await;
        turn::run(dialogue, desk, journal).await
    }

    async fn build(
        &self,
        plan: &ConfirmedPlan,
        copy: &WritableCopy,
        spent: Usage,
        brief: Brief<'_>,
        journal: &dyn Journal,
    ) -> Result<BuildEnd, RunError> {
        let (name, id) = (&plan.terms().model, &plan.terms().model_id);
        // Confirm fixed the model, so another one behind the same name will not do.
        let model = self.models.iter().find(|model| model.config.name == *name && model.config.id == *id);
        let model = model.ok_or_else(|| {
            RunError::Failed(format!(
                "This task was confirmed for {id}, which [models.{name}] no longer names. \
                 Restore that table, or ask for the change again."
            ))
        })?;
        let (dialogue, desk) = self.open(model, Brief { reader: copy.reader(), ..brief }, journal).await;
        build::Build { plan, copy, dialogue, desk }.run(spent).await
    }
}
