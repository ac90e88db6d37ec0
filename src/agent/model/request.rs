//! From a prompt to a request that the provider accepts, whichever model wrote the history.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use genai::chat::{self, CacheControl, ChatMessage, ChatRequest, ContentPart, Tool, ToolResponse};
use serde_json::{Value, json};

use super::reply::Reasoning;
use crate::config::{ModelConfig, Provider};
use crate::domain::transcript::{Reply, ToolCall};

/// What Gemini takes in place of a signature, on a call that it did not sign.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    /// Starts with the user, and ends with the user or with results.
    pub messages: Vec<Message<'a>>,
}

/// Borrows from the history, most of which a long build never sends.
pub enum Message<'a> {
    User {
        text: Cow<'a, str>,
        images: Vec<Image>,
    },
    /// `results` has one for each of the reply's calls, in their order.
    Step {
        reply: Cow<'a, Reply>,
        results: Vec<Cow<'a, str>>,
    },
}

#[derive(Clone)]
pub struct Image {
    pub media_type: &'static str,
    pub base64: Arc<str>,
}

impl Prompt<'_> {
    pub(super) fn bytes(&self) -> usize {
        self.system.len() + self.messages.iter().map(Message::bytes).sum::<usize>()
    }
}

impl Message<'_> {
    /// The size of its text.
    pub fn bytes(&self) -> usize {
        match self {
            Self::User { text, .. } => text.len(),
            Self::Step { reply, results } => {
                reply_bytes(reply) + results.iter().map(|result| result.len()).sum::<usize>()
            }
        }
    }
}

pub fn reply_bytes(reply: &Reply) -> usize {
    let call_bytes = |call: &ToolCall| call.name.len() + json_bytes(&call.arguments);
    reply.text.len() + reply.calls.iter().map(call_bytes).sum::<usize>()
}

/// Near enough to the length of its JSON, without writing that out.
fn json_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => 2 + items.iter().map(|item| json_bytes(item) + 1).sum::<usize>(),
        Value::Object(fields) => {
            2 + fields.iter().map(|(name, item)| name.len() + json_bytes(item) + 4).sum::<usize>()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => 4,
    }
}

pub(super) fn build(prompt: &Prompt, model: &ModelConfig) -> ChatRequest {
    let mut messages = Vec::new();
    let mut ids = HashSet::new();
    for message in &prompt.messages {
        match message {
            Message::User { text, images } => messages.push(user_message(text, images)),
            Message::Step { reply, results } => {
                let calls: Vec<_> =
                    reply.calls.iter().map(|call| replay(call, &mut ids, model.provider)).collect();
                let responses = calls.iter().zip(results);
                let responses: Vec<_> =
                    responses.map(|(call, text)| ToolResponse::from_tool_call(call, &**text)).collect();
                messages.push(assistant_message(reply, calls, model));
                // Of several results in one message, genai sends Ollama only the last.
                if model.provider == Provider::Ollama {
                    messages.extend(responses.into_iter().map(ChatMessage::from));
                } else if !responses.is_empty() {
                    messages.push(responses.into());
                }
            }
        }
    }
    // Anthropic caches only what it is asked to; the next step then reads all of this at a discount.
    if let (Provider::Anthropic, Some(last)) = (model.provider, messages.last_mut()) {
        last.options = Some(CacheControl::Ephemeral.into());
    }
    // Unless told otherwise, OpenAI makes the model fill in every optional argument.
    let strict = (model.provider == Provider::Openai).then_some(false);
    let tools = prompt.tools.iter().map(|tool| Tool { strict, ..tool.clone() });
    ChatRequest::new(messages).with_system(prompt.system).with_tools(tools)
}

fn user_message(text: &str, images: &[Image]) -> ChatMessage {
    let image_part =
        |image: &Image| ContentPart::from_binary_base64(image.media_type, image.base64.clone(), None);
    ChatMessage::user(images.iter().map(image_part).chain([ContentPart::from_text(text)]).collect::<Vec<_>>())
}

fn assistant_message(reply: &Reply, mut calls: Vec<chat::ToolCall>, model: &ModelConfig) -> ChatMessage {
    let Reasoning { mut parts, first_call_signatures, .. } = Reasoning::behind(reply, model);
    if let Some(first) = calls.first_mut() {
        let stand_in = || (model.provider == Provider::Gemini).then(|| vec![UNSIGNED.to_owned()]);
        first.thought_signatures = first_call_signatures.or_else(stand_in);
    }
    if !reply.text.trim().is_empty() {
        parts.push(ContentPart::from_text(&reply.text));
    }
    parts.extend(calls.into_iter().map(ContentPart::ToolCall));
    ChatMessage::assistant(parts)
}

/// Providers refuse a history with a malformed call in it, even one that their own model wrote.
fn replay(call: &ToolCall, ids: &mut HashSet<String>, provider: Provider) -> chat::ToolCall {
    let fn_name = if is_plain(&call.name) { &call.name } else { "unknown" }.to_owned();
    let mut call_id = call.id.clone();
    let mut serial = ids.len();
    if provider == Provider::Gemini && !is_plain(&call_id) {
        // genai's spelling of a call that has no id.
        call_id = format!("call#{fn_name}#0");
    } else {
        while !is_plain(&call_id) || !ids.insert(call_id.clone()) {
            call_id = format!("call_{serial}");
            serial += 1;
        }
    }
    let fn_arguments = Some(&call.arguments).filter(|arguments| arguments.is_object());
    let fn_arguments = fn_arguments.map_or_else(|| json!({}), Value::clone);
    chat::ToolCall { call_id, fn_name, fn_arguments, thought_signatures: None }
}

fn is_plain(word: &str) -> bool {
    (1..=64).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
