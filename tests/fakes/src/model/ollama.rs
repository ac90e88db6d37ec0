//! Ollama's own chat API: a JSON object on each line, and calls with no ids.

use serde_json::{Value, json};

use super::chat_completions::{read_calls, read_chat};
use super::script::Stop;
use super::wire::{THOUGHT, Turn, Wire, items, parsed, text};
use super::{Message, Request, Role};

pub(super) struct Chat;

impl Wire for Chat {
    fn base_path(&self) -> &'static str {
        ""
    }

    fn media_type(&self) -> &'static str {
        "application/x-ndjson"
    }

    fn read(&self, path: &str, body: &Value) -> Option<Request> {
        (path == "/api/chat").then(|| {
            read_chat(body, |message| Message {
                images: items(&message["images"]).map(|_| "image".to_owned()).collect(),
                calls: read_calls(message, Value::clone),
                ..Message::new(Role::named(&message["role"]), text(&message["content"]))
            })
        })
    }

    fn error(&self, _status: u16, message: &str) -> Value {
        json!({"error": message})
    }

    fn thinking(&self, _turn: &Turn) -> String {
        line("thinking", THOUGHT.into())
    }

    fn text(&self, _turn: &Turn, text: &str) -> String {
        line("content", text.into())
    }

    fn call(&self, _turn: &Turn, name: &str, arguments: &str) -> String {
        line("tool_calls", json!([{"function": {"name": name, "arguments": parsed(arguments)}}]))
    }

    fn close(&self, turn: &Turn, stop: Stop) -> String {
        let reason = match stop {
            // Ollama filters nothing.
            Stop::Natural | Stop::Filter => "stop",
            Stop::Length => "length",
        };
        let last = json!({
            "message": {"role": "assistant", "content": ""},
            "done": true,
            "done_reason": reason,
            "prompt_eval_count": turn.tokens.input,
            "eval_count": turn.tokens.output,
        });
        format!("{last}\n")
    }

    fn fail(&self, message: &str) -> String {
        format!("{}\n", self.error(500, message))
    }
}

fn line(field: &str, value: Value) -> String {
    let mut message = json!({"role": "assistant", "content": ""});
    message[field] = value;
    format!("{}\n", json!({"message": message, "done": false}))
}
