//! The tools. A call is parsed into a type that holds only what its kind of run may do, so a turn or
//! a review has no way to express a write.

pub mod catalog;
mod desk;
mod files;
mod proposal;
mod question;
mod report;
mod writing;

use genai::chat::Tool;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::desk::{Desk, DeskCall};
pub use self::files::FILES_PREFIX;
pub use self::proposal::Proposal;
pub use self::question::{QUESTION_SENT, Question};
pub use self::report::Report;
pub use self::writing::Writing;
use crate::domain::transcript::ToolCall;

const ACTIVITY_CHARS: usize = 60;

pub enum TurnCall {
    Desk(DeskCall),
    Ask(Question),
    Propose(Box<Proposal>),
}

pub enum BuildCall {
    Desk(DeskCall),
    Ask(Question),
    Write(Writing),
}

pub enum ReviewCall {
    Desk(DeskCall),
    /// The error is the call's result.
    Report(Result<Report, String>),
}

impl TurnCall {
    /// The error is the call's result, for the model to learn from.
    pub fn parse(call: &ToolCall, tools: &[Tool]) -> Result<Self, String> {
        match offered(call, tools, " To change or run anything, call propose.")? {
            "ask_user" => Question::parse(call).map(Self::Ask),
            "propose" => Proposal::parse(call).map(Box::new).map(Self::Propose),
            _ => variant(call).map(Self::Desk),
        }
    }
}

impl BuildCall {
    pub fn parse(call: &ToolCall, tools: &[Tool]) -> Result<Self, String> {
        match offered(call, tools, "")? {
            "ask_user" => Question::parse(call).map(Self::Ask),
            "write_file" | "edit_file" | "run_command" => variant(call).map(Self::Write),
            _ => variant(call).map(Self::Desk),
        }
    }
}

impl ReviewCall {
    pub fn parse(call: &ToolCall, tools: &[Tool]) -> Result<Self, String> {
        match offered(call, tools, "")? {
            "report_review" => Ok(Self::Report(Report::parse(call))),
            _ => variant(call).map(Self::Desk),
        }
    }
}

fn offered<'a>(call: &'a ToolCall, tools: &[Tool], advice: &str) -> Result<&'a str, String> {
    let names = tools.iter().map(|tool| tool.name.as_str());
    if names.clone().any(|name| name == call.name) {
        return Ok(&call.name);
    }
    let names = names.collect::<Vec<_>>().join(", ");
    Err(format!(
        "Error: {:?} is not available here, so nothing was done. The tools are {names}.{advice}",
        call.name
    ))
}

/// Reads a call as the enum variant that has its name.
fn variant<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    decode(call, json!({&call.name: arguments(call)?}))
}

fn arguments(call: &ToolCall) -> Result<Value, String> {
    match &call.arguments {
        Value::Object(_) => Ok(call.arguments.clone()),
        // How some providers spell a call with no arguments.
        Value::Null => Ok(json!({})),
        Value::String(text) if text.trim().is_empty() => Ok(json!({})),
        _ => Err(bad_arguments(
            call,
            "they are not one JSON object; if they were cut off, send less at a time",
        )),
    }
}

fn decode<T: DeserializeOwned>(call: &ToolCall, value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| bad_arguments(call, error))
}

fn bad_arguments(call: &ToolCall, why: impl std::fmt::Display) -> String {
    format!("Error: bad arguments for {}, so nothing was done: {why}.", call.name)
}

/// A tool that fails does not fail the run: the model reads why, and can try another way.
fn output_of(outcome: anyhow::Result<String>) -> String {
    outcome.unwrap_or_else(|error| format!("Error: {error}"))
}

/// Models often send an empty string for an argument that they mean to leave out.
fn filled(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One short line, whatever the model put in `subject`.
fn activity(verb: &str, subject: &str) -> String {
    let words = subject.split_whitespace().flat_map(|word| [" ", word]);
    let mut line: String = verb.chars().chain(words.flat_map(str::chars)).take(ACTIVITY_CHARS + 1).collect();
    if line.chars().count() > ACTIVITY_CHARS {
        line.pop();
        line.push('…');
    }
    line
}
