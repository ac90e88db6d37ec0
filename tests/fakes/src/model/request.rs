//! A request in a form that belongs to no provider, and the rules that providers hold histories to.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Default)]
pub struct Request {
    pub provider: String,
    pub model: String,
    pub api_key: Option<String>,
    pub system: String,
    pub messages: Vec<Message>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The size of the body.
    pub bytes: usize,
    /// How long the fake took to parse and check it, which a benchmark leaves out.
    pub reading_time: Duration,
    pub body: Value,
    /// Why it was answered with a 400, if it was malformed.
    pub refused: Option<String>,
}

/// Each tool result is a message of its own, however the provider groups them.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub text: String,
    /// The media type of each image, or `image` where the format names none.
    pub images: Vec<String>,
    pub calls: Vec<Call>,
    /// The call that a tool result answers, where the format names it.
    pub call_id: Option<String>,
    pub signatures: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: Option<String>,
    pub name: String,
    pub arguments: Value,
}

/// What only some providers insist on.
#[derive(Clone, Copy, Default)]
pub(super) struct Rules {
    /// User and assistant take turns, starting with the user, and neither is ever silent.
    pub strict_turns: bool,
    /// Call ids are unique, and made of letters, digits, `_` and `-`.
    pub plain_ids: bool,
    /// The first call of a step carries a thinking signature.
    pub signed_calls: bool,
}

impl Request {
    pub fn last_user_text(&self) -> &str {
        let last = self.messages.iter().rfind(|message| message.role == Role::User);
        last.map_or("", |message| &message.text)
    }

    /// Every tool result, oldest first.
    pub fn tool_results(&self) -> Vec<&str> {
        let results = self.messages.iter().filter(|message| message.role == Role::Tool);
        results.map(|message| message.text.as_str()).collect()
    }

    pub fn ends_in_tool_result(&self) -> bool {
        self.messages.last().is_some_and(|message| message.role == Role::Tool)
    }

    /// Whether any message holds this text. The system prompt does not count.
    pub fn mentions(&self, text: &str) -> bool {
        self.messages.iter().any(|message| message.text.contains(text))
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    pub(super) fn check(&self, rules: Rules) -> Result<(), String> {
        if self.messages.last().is_none_or(|last| last.role == Role::Assistant) {
            return Err("the messages must end with the user or a tool result".to_owned());
        }
        let mut ids = HashSet::new();
        let mut unanswered: Vec<&Call> = Vec::new();
        let mut previous = None;
        for (index, message) in self.messages.iter().enumerate() {
            let refuse = |reason: &str| Err(format!("messages.{index}: {reason}"));
            if message.role == Role::Tool {
                match unanswered.iter().position(|call| call.id == message.call_id) {
                    Some(answered) => unanswered.remove(answered),
                    None => return refuse("a tool result must answer a call of the message before it"),
                };
            } else if !unanswered.is_empty() {
                return refuse("each tool call must be followed at once by its result");
            } else if rules.strict_turns && message.is_silent() {
                return refuse("content must not be empty");
            } else if rules.strict_turns
                && message.role == Role::Assistant
                && previous.is_none_or(|role| role == Role::Assistant)
            {
                return refuse("an assistant turn must follow a user turn or a tool result");
            }
            if rules.signed_calls && !message.calls.is_empty() && message.signatures.is_empty() {
                return refuse("a function call is missing its thought signature");
            }
            for call in &message.calls {
                if !call.arguments.is_object() {
                    return refuse("a call's arguments must be an object");
                }
                if !is_plain(&call.name) {
                    return refuse("a call's name must be made of letters, digits, _ and -");
                }
                if rules.plain_ids && !call.id.as_deref().is_some_and(|id| is_plain(id) && ids.insert(id)) {
                    return refuse("a call's id must be unique, and made of letters, digits, _ and -");
                }
            }
            unanswered.extend(&message.calls);
            previous = Some(message.role);
        }
        if unanswered.is_empty() { Ok(()) } else { Err("the last tool call has no result".to_owned()) }
    }
}

fn is_plain(word: &str) -> bool {
    (1..=64).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

/// Leaves out the prompt and the raw body, which would bury the messages in a failed test's output.
impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Request")
            .field("provider", &self.provider)
            .field("refused", &self.refused)
            .field("messages", &self.messages)
            .finish_non_exhaustive()
    }
}

impl Message {
    pub(super) fn new(role: Role, text: String) -> Self {
        Self { role, text, images: Vec::new(), calls: Vec::new(), call_id: None, signatures: Vec::new() }
    }

    pub(super) fn result(call_id: &Value, text: String) -> Self {
        Self { call_id: call_id.as_str().map(str::to_owned), ..Self::new(Role::Tool, text) }
    }

    pub(super) fn is_silent(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty() && self.calls.is_empty()
    }
}

impl Role {
    pub(super) fn named(name: &Value) -> Self {
        match name.as_str() {
            Some("assistant" | "model") => Self::Assistant,
            Some("tool") => Self::Tool,
            _ => Self::User,
        }
    }
}

impl Call {
    pub(super) fn new(id: &Value, name: &Value, arguments: Value) -> Self {
        let name = name.as_str().unwrap_or_default().to_owned();
        Self { id: id.as_str().map(str::to_owned), name, arguments }
    }
}
