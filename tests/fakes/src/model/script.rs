//! What the fake model does with one request.

use serde_json::Value;

use super::{Hold, Request};

#[derive(Clone, Debug)]
pub struct Script {
    pub(super) pieces: Vec<Piece>,
    pub(super) ending: Ending,
    pub(super) tokens: Tokens,
    pub(super) status: Option<u16>,
    pub(super) message: String,
    pub(super) retry_after: Option<String>,
    pub(super) before_first_byte: Option<Hold>,
    pub(super) before_closing: Option<Hold>,
}

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Thinking { signature: String },
    Text(String),
    Call { name: String, arguments: String },
    Wait(Hold),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Ending {
    Stop(Stop),
    Cut,
    Error,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Stop {
    Natural,
    Length,
    Filter,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tokens {
    /// Includes `cached`.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Script {
    /// A reply with no text and no call, which counts 10 tokens in and 5 out, as all do by default.
    pub fn empty() -> Self {
        Self {
            pieces: Vec::new(),
            ending: Ending::Stop(Stop::Natural),
            tokens: Tokens { input: 10, cached: 0, output: 5 },
            status: None,
            message: "a scripted failure".to_owned(),
            retry_after: None,
            before_first_byte: None,
            before_closing: None,
        }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::empty().then_text(text)
    }

    /// `Echo: ` and the last user message.
    pub fn echo(request: &Request) -> Self {
        Self::text(format!("Echo: {}", request.last_user_text()))
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::empty().then_call(name, arguments)
    }

    /// A call whose arguments are this text, which need not be JSON. Formats that carry arguments as
    /// an object get a string in its place.
    pub fn malformed_call(name: &str, arguments: &str) -> Self {
        Self::empty().then(Piece::Call { name: name.to_owned(), arguments: arguments.to_owned() })
    }

    /// Opens with hidden reasoning, signed where the provider signs it.
    pub fn thinking(signature: &str) -> Self {
        Self::empty().then(Piece::Thinking { signature: signature.to_owned() })
    }

    /// An HTTP error, in the provider's own shape.
    pub fn error(status: u16) -> Self {
        Self { status: Some(status), ..Self::empty() }
    }

    /// One more chunk of text.
    pub fn then_text(self, text: impl Into<String>) -> Self {
        self.then(Piece::Text(text.into()))
    }

    pub fn then_call(self, name: &str, arguments: Value) -> Self {
        self.then(Piece::Call { name: name.to_owned(), arguments: arguments.to_string() })
    }

    /// Sends what came before, and the rest once the hold is released.
    pub fn then_wait(self, hold: &Hold) -> Self {
        self.then(Piece::Wait(hold.clone()))
    }

    /// Sends nothing, not even headers, until the hold is released.
    pub fn held(self, hold: &Hold) -> Self {
        Self { before_first_byte: Some(hold.clone()), ..self }
    }

    /// Sends the whole reply, but ends the HTTP body only once the hold is released.
    pub fn left_open(self, hold: &Hold) -> Self {
        Self { before_closing: Some(hold.clone()), ..self }
    }

    /// Ends the body without the provider's closing events.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    /// Ends with an error event inside the stream.
    pub fn then_fail(self) -> Self {
        Self { ending: Ending::Error, ..self }
    }

    /// Stops at the limit on output tokens.
    pub fn out_of_tokens(self) -> Self {
        Self { ending: Ending::Stop(Stop::Length), ..self }
    }

    /// Is stopped by the provider's content filter.
    pub fn filtered(self) -> Self {
        Self { ending: Ending::Stop(Stop::Filter), ..self }
    }

    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { tokens: Tokens { input, output, ..self.tokens }, ..self }
    }

    /// How many of the input tokens were read from the provider's cache.
    pub fn cached(self, cached: u64) -> Self {
        Self { tokens: Tokens { cached, ..self.tokens }, ..self }
    }

    /// The provider's words in an error.
    pub fn with_message(self, message: &str) -> Self {
        Self { message: message.to_owned(), ..self }
    }

    /// The `Retry-After` of an error: seconds, or an HTTP date.
    pub fn retry_after(self, wait: impl ToString) -> Self {
        Self { retry_after: Some(wait.to_string()), ..self }
    }

    fn then(mut self, piece: Piece) -> Self {
        self.pieces.push(piece);
        self
    }
}
