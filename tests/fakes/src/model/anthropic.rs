//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::request::Rules;
use super::script::Stop;
use super::wire::{THOUGHT, Turn, Wire, each, events, halves, items, text};
use super::{Call, Message, Request, Role};

pub(super) struct Messages;

impl Wire for Messages {
    fn base_path(&self) -> &'static str {
        "/v1"
    }

    fn key_header(&self) -> &'static str {
        "x-api-key"
    }

    fn rules(&self) -> Rules {
        Rules { strict_turns: true, plain_ids: true, signed_calls: false }
    }

    fn read(&self, path: &str, body: &Value) -> Option<Request> {
        (path == "/messages").then(|| Request {
            model: text(&body["model"]),
            system: text(&body["system"]),
            messages: items(&body["messages"]).flat_map(read_message).collect(),
            tools: each(&body["tools"], "/name"),
            ..Request::default()
        })
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let kind = match status {
            400 => "invalid_request_error",
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            _ => "api_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }

    fn open(&self, turn: &Turn) -> String {
        let usage = json!({
            "input_tokens": turn.tokens.input - turn.tokens.cached,
            "cache_read_input_tokens": turn.tokens.cached,
            "output_tokens": 1,
        });
        let id = format!("msg_{}", turn.serial);
        let message =
            json!({"id": id, "type": "message", "role": "assistant", "content": [], "usage": usage});
        events(&[json!({"type": "message_start", "message": message}), json!({"type": "ping"})])
    }

    fn thinking(&self, turn: &Turn) -> String {
        let deltas = [
            json!({"type": "thinking_delta", "thinking": THOUGHT}),
            json!({"type": "signature_delta", "signature": turn.signature}),
        ];
        block(turn, json!({"type": "thinking", "thinking": "", "signature": ""}), &deltas)
    }

    fn text(&self, turn: &Turn, text: &str) -> String {
        block(turn, json!({"type": "text", "text": ""}), &[json!({"type": "text_delta", "text": text})])
    }

    fn call(&self, turn: &Turn, name: &str, arguments: &str) -> String {
        let (head, tail) = halves(arguments);
        let deltas = [head, tail].map(|part| json!({"type": "input_json_delta", "partial_json": part}));
        block(
            turn,
            json!({"type": "tool_use", "id": turn.call_id("toolu"), "name": name, "input": {}}),
            &deltas,
        )
    }

    fn close(&self, turn: &Turn, stop: Stop) -> String {
        let reason = match stop {
            Stop::Natural if turn.calls > 0 => "tool_use",
            Stop::Natural => "end_turn",
            Stop::Length => "max_tokens",
            Stop::Filter => "refusal",
        };
        let usage = json!({"output_tokens": turn.tokens.output});
        events(&[
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
            json!({"type": "message_stop"}),
        ])
    }

    fn fail(&self, message: &str) -> String {
        events(&[self.error(529, message)])
    }
}

fn block(turn: &Turn, start: Value, deltas: &[Value]) -> String {
    let index = turn.pieces;
    let mut all = vec![json!({"type": "content_block_start", "index": index, "content_block": start})];
    all.extend(
        deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
    );
    all.push(json!({"type": "content_block_stop", "index": index}));
    events(&all)
}

fn read_message(message: &Value) -> Vec<Message> {
    let content = &message["content"];
    let blocks = |kind: &'static str| items(content).filter(move |block| block["type"] == kind);
    let mut read: Vec<_> = blocks("tool_result")
        .map(|block| Message::result(&block["tool_use_id"], text(&block["content"])))
        .collect();
    let rest = Message {
        images: each(content, "/source/media_type"),
        calls: blocks("tool_use")
            .map(|call| Call::new(&call["id"], &call["name"], call["input"].clone()))
            .collect(),
        signatures: each(content, "/signature"),
        ..Message::new(Role::named(&message["role"]), text(content))
    };
    if read.is_empty() || !rest.is_silent() {
        read.push(rest);
    }
    read
}
