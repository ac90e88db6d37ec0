//! OpenAI's Responses API: a flat list of items, and `completed` even after a call.

use serde_json::{Value, json};

use super::chat_completions::ChatCompletions;
use super::request::Rules;
use super::script::Stop;
use super::wire::{Turn, Wire, each, events, halves, items, media_types, parsed, text};
use super::{Call, Message, Request, Role};

pub(super) struct Responses;

impl Wire for Responses {
    fn base_path(&self) -> &'static str {
        "/v1"
    }

    fn rules(&self) -> Rules {
        Rules { plain_ids: true, ..Rules::default() }
    }

    fn read(&self, path: &str, body: &Value) -> Option<Request> {
        (path == "/responses").then(|| Request {
            model: text(&body["model"]),
            system: text(&body["instructions"]),
            messages: read_input(&body["input"]),
            tools: each(&body["tools"], "/name"),
            ..Request::default()
        })
    }

    fn error(&self, status: u16, message: &str) -> Value {
        ChatCompletions.error(status, message)
    }

    fn open(&self, turn: &Turn) -> String {
        events(&[json!({"type": "response.created", "response": response(turn, "in_progress")})])
    }

    fn thinking(&self, turn: &Turn) -> String {
        let start = json!({"type": "reasoning", "summary": []});
        item(turn, start, &[], ("encrypted_content", json!(turn.signature)))
    }

    fn text(&self, turn: &Turn, text: &str) -> String {
        let start = json!({"type": "message", "role": "assistant", "content": []});
        let content = json!([{"type": "output_text", "text": text}]);
        item(turn, start, &[("response.output_text.delta", text)], ("content", content))
    }

    fn call(&self, turn: &Turn, name: &str, arguments: &str) -> String {
        let start =
            json!({"type": "function_call", "call_id": turn.call_id("call"), "name": name, "arguments": ""});
        let (head, tail) = halves(arguments);
        let deltas = [head, tail].map(|part| ("response.function_call_arguments.delta", part));
        item(turn, start, &deltas, ("arguments", arguments.into()))
    }

    fn close(&self, turn: &Turn, stop: Stop) -> String {
        let (status, details) = match stop {
            Stop::Natural => ("completed", Value::Null),
            Stop::Length => ("incomplete", json!({"reason": "max_output_tokens"})),
            Stop::Filter => ("incomplete", json!({"reason": "content_filter"})),
        };
        let mut response = response(turn, status);
        response["incomplete_details"] = details;
        response["usage"] = json!({
            "input_tokens": turn.tokens.input,
            "input_tokens_details": {"cached_tokens": turn.tokens.cached},
            "output_tokens": turn.tokens.output,
            "total_tokens": turn.tokens.input + turn.tokens.output,
        });
        events(&[json!({"type": format!("response.{status}"), "response": response})])
    }

    fn fail(&self, message: &str) -> String {
        events(&[json!({"type": "error", "code": "server_error", "message": message})])
    }
}

fn response(turn: &Turn, status: &str) -> Value {
    json!({"id": format!("resp_{}", turn.serial), "object": "response", "model": "fake", "status": status})
}

/// An item is announced, filled by deltas, and then repeated with the field that they filled.
fn item(turn: &Turn, mut item: Value, deltas: &[(&str, &str)], (field, whole): (&str, Value)) -> String {
    let index = turn.pieces;
    let mut all = vec![json!({"type": "response.output_item.added", "output_index": index, "item": item})];
    all.extend(
        deltas.iter().map(|(kind, delta)| json!({"type": kind, "output_index": index, "delta": delta})),
    );
    item[field] = whole;
    all.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    events(&all)
}

fn read_input(input: &Value) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for item in items(input) {
        if item["type"] == "function_call_output" {
            messages.push(Message::result(&item["call_id"], text(&item["output"])));
        } else if item["role"] == "user" {
            let images = media_types(each(&item["content"], "/image_url"));
            messages.push(Message { images, ..Message::new(Role::User, text(&item["content"])) });
        } else {
            let earlier = messages.pop_if(|last| last.role == Role::Assistant);
            let mut reply = earlier.unwrap_or_else(|| Message::new(Role::Assistant, String::new()));
            reply.text += &text(&item["content"]);
            reply.signatures.extend(item.get("encrypted_content").map(text));
            if item["type"] == "function_call" {
                reply.calls.push(Call::new(
                    &item["call_id"],
                    &item["name"],
                    parsed(&text(&item["arguments"])),
                ));
            }
            messages.push(reply);
        }
    }
    messages
}
