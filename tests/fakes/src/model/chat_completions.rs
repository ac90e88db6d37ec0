//! The chat-completions API, which most model servers offer.

use serde_json::{Value, json};

use super::request::Rules;
use super::script::Stop;
use super::wire::{THOUGHT, Turn, Wire, data, each, halves, items, media_types, parsed, text};
use super::{Call, Message, Request, Role};

pub(super) struct ChatCompletions;

impl Wire for ChatCompletions {
    fn base_path(&self) -> &'static str {
        "/v1"
    }

    /// Many open models' chat templates refuse anything else.
    fn rules(&self) -> Rules {
        Rules { strict_turns: true, ..Rules::default() }
    }

    fn read(&self, path: &str, body: &Value) -> Option<Request> {
        (path == "/chat/completions").then(|| {
            read_chat(body, |message| Message {
                images: media_types(each(&message["content"], "/image_url/url")),
                calls: read_calls(message, |arguments| parsed(&text(arguments))),
                call_id: message.get("tool_call_id").map(text),
                ..Message::new(Role::named(&message["role"]), text(&message["content"]))
            })
        })
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = if status < 500 { "invalid_request_error" } else { "server_error" };
        json!({"error": {"message": message, "type": kind, "param": null, "code": null}})
    }

    fn open(&self, turn: &Turn) -> String {
        delta(turn, json!({"role": "assistant", "content": ""}), None)
    }

    fn thinking(&self, turn: &Turn) -> String {
        delta(turn, json!({"reasoning_content": THOUGHT}), None)
    }

    fn text(&self, turn: &Turn, text: &str) -> String {
        delta(turn, json!({"content": text}), None)
    }

    fn call(&self, turn: &Turn, name: &str, arguments: &str) -> String {
        let (index, (head, tail)) = (turn.calls, halves(arguments));
        let function = json!({"name": name, "arguments": head});
        let first =
            json!({"index": index, "id": turn.call_id("call"), "type": "function", "function": function});
        let second = json!({"index": index, "function": {"arguments": tail}});
        [first, second].map(|call| delta(turn, json!({"tool_calls": [call]}), None)).concat()
    }

    fn close(&self, turn: &Turn, stop: Stop) -> String {
        let reason = match stop {
            Stop::Natural if turn.calls > 0 => "tool_calls",
            Stop::Natural => "stop",
            Stop::Length => "length",
            Stop::Filter => "content_filter",
        };
        let usage = json!({
            "prompt_tokens": turn.tokens.input,
            "prompt_tokens_details": {"cached_tokens": turn.tokens.cached},
            "completion_tokens": turn.tokens.output,
            "total_tokens": turn.tokens.input + turn.tokens.output,
        });
        delta(turn, json!({}), Some(reason)) + &chunk(turn, json!([]), usage) + "data: [DONE]\n\n"
    }
}

fn delta(turn: &Turn, delta: Value, finish_reason: Option<&str>) -> String {
    chunk(turn, json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]), Value::Null)
}

fn chunk(turn: &Turn, choices: Value, usage: Value) -> String {
    let id = format!("chatcmpl-{}", turn.serial);
    data(&json!({"id": id, "object": "chat.completion.chunk", "choices": choices, "usage": usage}))
}

/// The outline of a request, which Ollama's own format shares.
pub(super) fn read_chat(body: &Value, read_message: impl Fn(&Value) -> Message) -> Request {
    let (system, messages): (Vec<_>, Vec<_>) = items(&body["messages"]).partition(|m| m["role"] == "system");
    Request {
        model: text(&body["model"]),
        system: system.into_iter().map(|message| text(&message["content"])).collect(),
        messages: messages.into_iter().map(read_message).collect(),
        tools: each(&body["tools"], "/function/name"),
        ..Request::default()
    }
}

pub(super) fn read_calls(message: &Value, read_arguments: impl Fn(&Value) -> Value) -> Vec<Call> {
    let read = |call: &Value| {
        Call::new(&call["id"], &call["function"]["name"], read_arguments(&call["function"]["arguments"]))
    };
    items(&message["tool_calls"]).map(read).collect()
}
