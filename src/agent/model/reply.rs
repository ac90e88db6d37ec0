//! From the end of a stream to a reply that can be stored.

use std::collections::HashSet;

use genai::chat::{ContentPart, StopReason, StreamEnd};
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::{Prompt, price};
use crate::config::{ModelConfig, Provider};
use crate::domain::plan::Usage;
use crate::domain::transcript::{Reply, ToolCall};

pub struct Completion {
    /// Its calls have distinct ids.
    pub reply: Reply,
    pub usage: Usage,
}

/// The reasoning behind a reply's calls, which providers want back with their results.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reasoning {
    /// No other model can read it.
    model: String,
    pub parts: Vec<ContentPart>,
    pub first_call_signatures: Option<Vec<String>>,
}

impl Reasoning {
    pub fn behind(reply: &Reply, model: &ModelConfig) -> Self {
        let stored = reply.provider_state.as_ref().and_then(|state| Self::deserialize(state).ok());
        stored.filter(|stored| stored.model == Self::author(model)).unwrap_or_default()
    }

    fn author(model: &ModelConfig) -> String {
        format!("{:?}/{}", model.provider, model.id)
    }
}

impl Completion {
    pub(super) fn read(end: StreamEnd, prompt: &Prompt, model: &ModelConfig) -> Result<Self, Failure> {
        let mut reply = Reply::default();
        let mut reasoning = Reasoning::default();
        let mut ids = HashSet::new();
        for part in end.captured_content.into_iter().flatten() {
            match part {
                ContentPart::Text(text) => reply.text += &text,
                ContentPart::ToolCall(call) => {
                    if reply.calls.is_empty() {
                        reasoning.first_call_signatures = call.thought_signatures;
                    }
                    let mut id = call.call_id;
                    while !ids.insert(id.clone()) {
                        id += &reply.calls.len().to_string();
                    }
                    reply.calls.push(ToolCall { id, name: call.fn_name, arguments: call.fn_arguments });
                }
                thought => reasoning.parts.push(thought),
            }
        }
        if model.provider == Provider::OpenaiCompatible {
            reasoning.parts.extend(end.captured_reasoning_content.map(ContentPart::ReasoningContent));
        }
        if !reply.calls.is_empty() && !reasoning.parts.is_empty() {
            reasoning.model = Reasoning::author(model);
            reply.provider_state = serde_json::to_value(reasoning).ok();
        }
        note_ending(&mut reply, end.captured_stop_reason, model.provider)?;
        let counted = end.captured_usage.unwrap_or_default();
        let usage = price::charge(model, counted, prompt.bytes(), super::reply_bytes(&reply));
        Ok(Self { reply, usage })
    }
}

/// Half an answer must not pass for a whole one.
fn note_ending(reply: &mut Reply, stop: Option<StopReason>, provider: Provider) -> Result<(), Failure> {
    let notice = match stop {
        // genai reports an end for a stream that merely closed, except where it waits for `[DONE]`.
        None if provider != Provider::OpenaiCompatible => return Err(Failure::cut_short()),
        _ if !reply.calls.is_empty() => return Ok(()),
        Some(StopReason::Other(reason)) if reply.text.is_empty() => return Err(Failure::outage(reason)),
        Some(StopReason::MaxTokens(_)) => "*The answer was cut off at the model's output limit.*",
        Some(StopReason::ContentFilter(_)) => "*The answer was stopped by the provider's content filter.*",
        _ => return Ok(()),
    };
    reply.text = format!("{}\n\n{notice}", reply.text).trim_start().to_owned();
    Ok(())
}
