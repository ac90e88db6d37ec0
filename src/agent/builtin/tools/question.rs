//! The arguments of `ask_user`.

use serde::Deserialize;

use super::{arguments, bad_arguments, decode, filled, one_line};
use crate::domain::transcript::ToolCall;

pub const QUESTION_SENT: &str =
    "The question is put to the person. If their next words do not answer it, ask again.";
const MOST_CHOICES: usize = 4;
/// What a button can show on a phone.
const CHOICE_CHARS: usize = 40;

pub struct Question {
    pub text: String,
    pub choices: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    question: String,
    choices: Option<Vec<String>>,
}

impl Question {
    pub(super) fn parse(call: &ToolCall) -> Result<Self, String> {
        let given: Arguments = decode(call, arguments(call)?)?;
        let text = filled(given.question).ok_or_else(|| bad_arguments(call, "`question` is empty"))?;
        let mut choices = Vec::new();
        for choice in given.choices.iter().flatten().map(|choice| one_line(choice)) {
            if choice.is_empty() || choices.contains(&choice) {
                continue;
            } else if choices.len() == MOST_CHOICES || choice.chars().count() > CHOICE_CHARS {
                let rule =
                    format!("give at most {MOST_CHOICES} `choices`, of up to {CHOICE_CHARS} characters");
                return Err(bad_arguments(call, rule));
            }
            choices.push(choice);
        }
        Ok(Self { text, choices })
    }

    /// Both as one message. It has no choices, since a press would answer only half of it.
    pub fn and(self, next: Self) -> Self {
        Self { text: format!("{}\n\n{}", self.text, next.text), choices: Vec::new() }
    }
}
