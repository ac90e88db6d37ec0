//! One run's exchange with its model, kept in step with its journal.

use std::path::Path;

use genai::chat::Tool;

use super::clip::clip;
use super::history::History;
use super::images::{Gallery, Sight};
use crate::agent::model::{Completion, Message, Model, Prompt, takes_images};
use crate::agent::{Journal, RunError, Step};
use crate::domain::policy::Limits;
use crate::domain::transcript::{Entry, ToolCall};

/// About 100,000 tokens, which every current hosted model takes.
const HISTORY_BYTES: usize = 400 << 10;
/// A model that cannot take this much cannot do the work.
const LEAST_HISTORY_BYTES: usize = 4 << 10;

/// What a model is told to be, and what it may call.
pub struct Role {
    pub system: String,
    pub tools: Vec<Tool>,
}

pub struct Dialogue<'a> {
    pub history: History,
    model: &'a Model,
    role: &'a Role,
    journal: &'a dyn Journal,
    gallery: Option<Gallery<'a>>,
    history_bytes: usize,
    stored_result_bytes: usize,
}

impl<'a> Dialogue<'a> {
    pub fn new(
        model: &'a Model,
        role: &'a Role,
        limits: &Limits,
        files: Option<&'a Path>,
        journal: &'a dyn Journal,
    ) -> Self {
        Self {
            history: History::new(limits.tool_result_bytes),
            model,
            role,
            journal,
            gallery: files.map(|files| Gallery::new(files, takes_images(&model.config))),
            history_bytes: HISTORY_BYTES.max(limits.request_bytes + limits.tool_result_bytes),
            stored_result_bytes: limits.stored_result_bytes,
        }
    }

    pub fn tools(&self) -> &'a [Tool] {
        &self.role.tools
    }

    /// Takes in entries without storing them.
    pub async fn hear(&mut self, entries: Vec<Entry>) {
        let mut heard = Vec::with_capacity(entries.len());
        // Newest first, so that it is the oldest images that find no room.
        for entry in entries.into_iter().rev() {
            let (mut images, mut excuses) = (Vec::new(), Vec::new());
            if let (Entry::Said(utterance), Some(gallery)) = (&entry, &mut self.gallery) {
                for file in &utterance.files {
                    match gallery.show(file).await {
                        Some(Sight::Image(image)) => images.push(image),
                        Some(Sight::Withheld(why)) => excuses.push((Entry::Note(why), Vec::new())),
                        None => {}
                    }
                }
            }
            heard.push((entry, images));
            heard.extend(excuses);
        }
        for (entry, images) in heard.into_iter().rev() {
            self.history.push(entry, images);
        }
    }

    /// Stores a step, and takes in both it and whatever was said meanwhile.
    pub async fn record(&mut self, step: Step) -> Result<(), RunError> {
        let mut entries = step.entries.clone();
        entries.extend(self.journal.record(step).await?);
        self.hear(entries).await;
        Ok(())
    }

    pub fn result(&self, call: &ToolCall, output: String) -> Entry {
        // PostgreSQL cannot store a NUL in text.
        let output = if output.contains('\0') { output.replace('\0', "\u{FFFD}") } else { output };
        let output = if output.trim().is_empty() { "[No output.]".to_owned() } else { output };
        Entry::ToolResult { call_id: call.id.clone(), output: clip(output, self.stored_result_bytes) }
    }

    /// A model's context size is not known until it refuses a prompt. The history is then halved.
    pub async fn ask(&mut self) -> Result<Completion, RunError> {
        let Role { system, tools } = self.role;
        loop {
            let prompt = Prompt { system, tools, messages: self.history.messages(self.history_bytes) };
            let error = match self.model.complete(&prompt, self.journal).await {
                Ok(completion) if completion.reply.calls.is_empty() => return Ok(completion),
                Ok(completion) => {
                    self.journal.clear_preview();
                    return Ok(completion);
                }
                Err(error) => error,
            };
            let sent: usize = prompt.messages.iter().map(Message::bytes).sum();
            self.history_bytes = sent.min(self.history_bytes) / 2;
            if !error.prompt_too_long || self.history_bytes < LEAST_HISTORY_BYTES {
                return Err(RunError::Failed(error.message));
            }
        }
    }
}
