//! Records that are too long for a message, and go out as a file.

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Document, Upload};

use super::ids::{PostId, TaskId};
use super::letter::{Address, Letter};
use super::run::Report;
use super::transcript::Entry;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Export {
    pub of: Records,
    pub to: Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Records {
    Steps(TaskId),
    Audit,
}

impl Export {
    pub fn letter(&self, id: PostId, report: Report<Upload>) -> Option<Letter> {
        let caption = match self.of {
            Records::Steps(task) => format!("The steps of {task}"),
            Records::Audit => "The audit log".to_owned(),
        };
        match report {
            Report::Ended(file) => Some(Letter::file(id, &self.to, caption, file)),
            Report::Failed(cause) => Some(Letter::notice(
                id,
                &self.to,
                Document::text(format!("{caption} could not be written. {cause}")),
            )),
            Report::Step(_) | Report::Cancelled => None,
        }
    }
}

/// One entry of a task's transcript. Only our headings start in the first column.
pub fn step_text(entry: &Entry) -> String {
    let section = |heading: &str, body: &str| {
        let indented: String = body.lines().flat_map(|line| ["    ", line, "\n"]).collect();
        format!("{}\n{indented}\n", heading.replace(['\n', '\r'], " "))
    };
    match entry {
        Entry::Said(words) => section(&format!("{} said:", words.author), &words.text),
        Entry::Overheard(quotes) => {
            quotes.iter().map(|it| section(&format!("{}:", it.author), &it.text)).collect()
        }
        Entry::Note(note) => section("threadgate noted:", note),
        Entry::ToolResult { output, .. } => section("Result:", output),
        Entry::Reply(reply) => {
            let words = Some(&reply.text).filter(|text| !text.trim().is_empty());
            let calls = reply.calls.iter().map(|call| {
                section(&format!("The agent called {}:", call.name), &arguments_text(&call.arguments))
            });
            words.map(|text| section("The agent said:", text)).into_iter().chain(calls).collect()
        }
    }
}

fn arguments_text(arguments: &serde_json::Value) -> String {
    let Some(named) = arguments.as_object() else { return arguments.to_string() };
    let line = |(name, value): (&String, &serde_json::Value)| match value.as_str() {
        Some(text) => format!("{name}: {text}\n"),
        None => format!("{name}: {value}\n"),
    };
    named.iter().map(line).collect()
}
