//! Gemini's `streamGenerateContent`: whole calls with no ids, and `STOP` even after a call.

use serde_json::{Value, json};

use super::request::Rules;
use super::script::Stop;
use super::wire::{THOUGHT, Turn, Wire, each, items, parsed, text};
use super::{Call, Message, Request, Role};

pub(super) struct GenerateContent;

impl Wire for GenerateContent {
    fn base_path(&self) -> &'static str {
        "/v1beta"
    }

    fn key_header(&self) -> &'static str {
        "x-goog-api-key"
    }

    fn rules(&self) -> Rules {
        Rules { strict_turns: true, plain_ids: false, signed_calls: true }
    }

    fn read(&self, path: &str, body: &Value) -> Option<Request> {
        let model = path.strip_prefix("/models/")?.strip_suffix(":streamGenerateContent?alt=sse")?;
        Some(Request {
            model: model.to_owned(),
            system: text(&body["systemInstruction"]["parts"]),
            messages: items(&body["contents"]).flat_map(read_content).collect(),
            tools: each(&body["tools"][0]["functionDeclarations"], "/name"),
            ..Request::default()
        })
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let name = match status {
            400 => "INVALID_ARGUMENT",
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            _ => "UNAVAILABLE",
        };
        json!({"error": {"code": status, "message": message, "status": name}})
    }

    fn thinking(&self, turn: &Turn) -> String {
        chunk(turn, json!({"text": THOUGHT, "thought": true}), None)
    }

    fn text(&self, turn: &Turn, text: &str) -> String {
        chunk(turn, json!({"text": text}), None)
    }

    fn call(&self, turn: &Turn, name: &str, arguments: &str) -> String {
        let call = json!({"functionCall": {"name": name, "args": parsed(arguments)}});
        chunk(turn, signed(turn, call), None)
    }

    fn close(&self, turn: &Turn, stop: Stop) -> String {
        let reason = match stop {
            Stop::Natural => "STOP",
            Stop::Length => "MAX_TOKENS",
            Stop::Filter => "SAFETY",
        };
        chunk(turn, signed(turn, json!({"text": ""})), Some(reason))
    }
}

/// The signature rides on the first call, or else on the last part.
fn signed(turn: &Turn, mut part: Value) -> Value {
    if let Some(signature) = turn.signature.as_deref().filter(|_| turn.calls == 0) {
        part["thoughtSignature"] = signature.into();
    }
    part
}

fn chunk(turn: &Turn, part: Value, finish_reason: Option<&str>) -> String {
    let mut candidate = json!({"content": {"role": "model", "parts": [part]}, "index": 0});
    if let Some(reason) = finish_reason {
        candidate["finishReason"] = reason.into();
    }
    let usage = json!({
        "promptTokenCount": turn.tokens.input,
        "cachedContentTokenCount": turn.tokens.cached,
        "candidatesTokenCount": turn.tokens.output,
        "totalTokenCount": turn.tokens.input + turn.tokens.output,
    });
    format!("data: {}\r\n\r\n", json!({"candidates": [candidate], "usageMetadata": usage}))
}

fn read_content(content: &Value) -> Vec<Message> {
    let parts = &content["parts"];
    let all = |kind: &'static str| items(parts).filter_map(move |part| part.get(kind));
    let results = all("functionResponse");
    let results: Vec<_> =
        results.map(|result| Message::result(&result["id"], text(&result["response"]["content"]))).collect();
    if !results.is_empty() {
        return results;
    }
    vec![Message {
        images: each(parts, "/inline_data/mime_type"),
        calls: all("functionCall")
            .map(|call| Call::new(&call["id"], &call["name"], call["args"].clone()))
            .collect(),
        signatures: each(parts, "/thoughtSignature"),
        ..Message::new(Role::named(&content["role"]), text(parts))
    }]
}
