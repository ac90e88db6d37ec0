//! What a provider's format consists of, and how a script becomes its frames.

use serde_json::Value;

use super::request::Rules;
use super::script::{Ending, Piece, Stop, Tokens};
use super::{Hold, Request, Script, anthropic, chat_completions, gemini, ollama, responses};

pub(super) trait Wire: Sync {
    /// The end of the provider's base URL, such as `/v1`.
    fn base_path(&self) -> &'static str;

    fn key_header(&self) -> &'static str {
        "authorization"
    }

    fn media_type(&self) -> &'static str {
        "text/event-stream"
    }

    fn rules(&self) -> Rules {
        Rules::default()
    }

    /// `None` if the path below the base is not the streaming endpoint.
    fn read(&self, path: &str, body: &Value) -> Option<Request>;

    fn error(&self, status: u16, message: &str) -> Value;

    fn open(&self, _turn: &Turn) -> String {
        String::new()
    }

    fn thinking(&self, turn: &Turn) -> String;

    fn text(&self, turn: &Turn, text: &str) -> String;

    fn call(&self, turn: &Turn, name: &str, arguments: &str) -> String;

    fn close(&self, turn: &Turn, stop: Stop) -> String;

    /// An error inside a stream that began well.
    fn fail(&self, message: &str) -> String {
        data(&self.error(503, message))
    }
}

pub(super) fn of(provider: &str) -> Option<&'static dyn Wire> {
    Some(match provider {
        "anthropic" => &anthropic::Messages,
        "openai" => &responses::Responses,
        "openai-compatible" => &chat_completions::ChatCompletions,
        "gemini" => &gemini::GenerateContent,
        "ollama" => &ollama::Chat,
        _ => return None,
    })
}

/// How far a reply has come.
pub(super) struct Turn {
    /// Unique to the reply.
    pub serial: usize,
    pub tokens: Tokens,
    /// How many pieces were sent before this one, and how many of those were calls.
    pub pieces: usize,
    pub calls: usize,
    pub signature: Option<String>,
}

impl Turn {
    pub fn call_id(&self, prefix: &str) -> String {
        format!("{prefix}_{}_{}", self.serial, self.calls)
    }
}

pub(super) enum Frame {
    Data(String),
    Wait(Hold),
}

pub(super) const THOUGHT: &str = "Some hidden reasoning.";

pub(super) fn frames(wire: &dyn Wire, script: &Script, serial: usize) -> Vec<Frame> {
    let mut turn = Turn { serial, tokens: script.tokens, pieces: 0, calls: 0, signature: None };
    let mut frames = vec![Frame::Data(wire.open(&turn))];
    for piece in &script.pieces {
        frames.push(match piece {
            Piece::Wait(hold) => Frame::Wait(hold.clone()),
            Piece::Text(text) => Frame::Data(wire.text(&turn, text)),
            Piece::Call { name, arguments } => Frame::Data(wire.call(&turn, name, arguments)),
            Piece::Thinking { signature } => {
                turn.signature = Some(signature.clone());
                Frame::Data(wire.thinking(&turn))
            }
        });
        turn.pieces += usize::from(!matches!(piece, Piece::Wait(_)));
        turn.calls += usize::from(matches!(piece, Piece::Call { .. }));
    }
    match script.ending {
        Ending::Stop(stop) => frames.push(Frame::Data(wire.close(&turn, stop))),
        Ending::Error => frames.push(Frame::Data(wire.fail(&script.message))),
        Ending::Cut => {}
    }
    frames.extend(script.before_closing.clone().map(Frame::Wait));
    frames
}

/// A server-sent event with no name.
pub(super) fn data(payload: &Value) -> String {
    format!("data: {payload}\n\n")
}

/// Server-sent events, each named after its `type`.
pub(super) fn events(payloads: &[Value]) -> String {
    payloads.iter().map(|payload| format!("event: {}\n{}", text(&payload["type"]), data(payload))).collect()
}

/// Providers stream arguments in fragments that are not JSON by themselves.
pub(super) fn halves(arguments: &str) -> (&str, &str) {
    arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2))
}

/// The JSON in a text, or the text itself if it is not JSON.
pub(super) fn parsed(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A string, or the joined `text` of a list of parts.
pub(super) fn text(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.to_owned(),
        None => items(content).filter_map(|part| part["text"].as_str()).collect(),
    }
}

/// The string at `pointer` in each item that has one.
pub(super) fn each(list: &Value, pointer: &str) -> Vec<String> {
    items(list).filter_map(|item| item.pointer(pointer)).map(text).collect()
}

/// The media type of each `data:` URL.
pub(super) fn media_types(urls: Vec<String>) -> Vec<String> {
    urls.iter().filter_map(|url| Some(url.strip_prefix("data:")?.split_once(';')?.0.to_owned())).collect()
}
