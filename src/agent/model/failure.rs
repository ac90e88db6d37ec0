//! Why a request failed, whether to try again, and what to tell a person.

use std::error::Error;
use std::time::{Duration, SystemTime};

use genai::webc::StreamTimeout;
use reqwest13::header::{HeaderMap, RETRY_AFTER};
use secrecy::ExposeSecret;
use serde_json::Value;
use threadgate_adapter::Backoff;

use crate::config::ModelConfig;

const ATTEMPTS: u32 = 4;
/// A person would rather be told than wait for longer than this.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
const DETAIL_BYTES: usize = 300;
/// Providers give an overfull context no status or code of its own.
const OVERFLOW_PHRASES: [&str; 6] = [
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input token count",
];

/// Fit to show to a person: it names the fix and holds no key.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub message: String,
    /// A shorter prompt may succeed.
    pub prompt_too_long: bool,
}

/// Not `Debug`, since its detail may hold the key.
pub(super) struct Failure {
    kind: Kind,
    detail: String,
    retry_after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    KeyRejected,
    OutOfCredit,
    NotFound,
    TooLong,
    Refused,
    Unsendable,
    Throttled,
    Unreachable,
    Outage,
    Silent,
}

impl Failure {
    fn new(kind: Kind, detail: impl Into<String>) -> Self {
        Self { kind, detail: detail.into(), retry_after: None }
    }

    pub fn outage(detail: impl Into<String>) -> Self {
        Self::new(Kind::Outage, detail)
    }

    pub fn cut_short() -> Self {
        Self::outage("the response broke off")
    }

    pub fn unsendable(error: &dyn Error) -> Self {
        Self::new(Kind::Unsendable, root_cause(error))
    }

    fn of_status(status: u16, body: &str, headers: &HeaderMap) -> Self {
        let words = serde_json::from_str(body).map_or_else(|_| body.to_owned(), |json| words_in(&json));
        let kind = match status {
            401 => Kind::KeyRejected,
            // Gemini's answer to a wrong key.
            400 if words.contains("API key") => Kind::KeyRejected,
            402 => Kind::OutOfCredit,
            429 if body.contains("insufficient_quota") => Kind::OutOfCredit,
            429 => Kind::Throttled,
            300..400 | 404 | 405 => Kind::NotFound,
            413 => Kind::TooLong,
            _ if is_overflow(&words) => Kind::TooLong,
            408 | 409 | 500.. => Kind::Outage,
            _ => Kind::Refused,
        };
        Self { kind, detail: format!("HTTP {status} {words}"), retry_after: retry_after(headers) }
    }

    fn in_stream(words: String) -> Self {
        Self::new(if is_overflow(&words) { Kind::TooLong } else { Kind::Outage }, words)
    }

    fn of_transport(error: &(dyn Error + 'static)) -> Self {
        match error.downcast_ref::<reqwest13::Error>() {
            Some(http) if http.is_builder() => Self::unsendable(error),
            Some(http) if http.is_connect() => Self::new(Kind::Unreachable, root_cause(error)),
            _ if error.is::<StreamTimeout>() => Self::new(Kind::Silent, ""),
            _ => Self::outage(root_cause(error)),
        }
    }

    /// Counts this failure, and says how long to wait if another attempt is worth making.
    pub fn next_wait(&self, backoff: &mut Backoff) -> Option<Duration> {
        let attempts = match self.kind {
            Kind::Throttled | Kind::Unreachable | Kind::Outage => ATTEMPTS,
            // Each of these has taken minutes already.
            Kind::Silent => 2,
            Kind::KeyRejected
            | Kind::OutOfCredit
            | Kind::NotFound
            | Kind::TooLong
            | Kind::Refused
            | Kind::Unsendable => 1,
        };
        let wait = self.retry_after.unwrap_or(backoff.next_wait());
        (backoff.failures() < attempts && wait <= LONGEST_RETRY_AFTER).then_some(wait)
    }

    pub fn explain(&self, model: &ModelConfig) -> ModelError {
        let (id, table) = (&model.id, format!("[models.{}]", model.name));
        let detail = self.safe_detail(model);
        let later = match self.retry_after.map(|wait| wait.as_secs()) {
            Some(seconds @ 61..) => format!("Try again in {} minutes.", seconds.div_ceil(60)),
            _ => "Try again in a moment.".to_owned(),
        };
        let message = match self.kind {
            Kind::KeyRejected if model.api_key.is_none() => {
                format!("The provider of {id} wants an API key. Name its variable as api_key_env in {table}.")
            }
            // No detail: providers quote parts of a key that they reject.
            Kind::KeyRejected => format!(
                "The provider of {id} rejected the API key. Set a valid one for {table} and restart threadgate."
            ),
            Kind::OutOfCredit => {
                format!("The account behind {id} is out of credit ({detail}). Add credit at the provider.")
            }
            Kind::NotFound => {
                format!("The model {id} was not found ({detail}). Check id and base_url in {table}.")
            }
            Kind::TooLong => format!(
                "The request is too long for {id} ({detail}). Send less, or use a model with a larger context."
            ),
            Kind::Refused => format!("The provider of {id} refused the request ({detail}). Check {table}."),
            Kind::Unsendable => format!(
                "No request can be sent to {id} ({detail}). Check the key for {table}, and the system's CA certificates."
            ),
            Kind::Throttled => format!("The model {id} is rate-limited ({detail}). {later}"),
            Kind::Unreachable => format!(
                "The model {id} cannot be reached ({detail}). Check that its server is up, and base_url in {table}."
            ),
            Kind::Outage => format!("The model {id} is unavailable ({detail}). {later}"),
            Kind::Silent => format!("The model {id} stopped responding. {later}"),
        };
        ModelError { message, prompt_too_long: self.kind == Kind::TooLong }
    }

    /// One short line. The key is taken out before the cut, which could otherwise leave half of it.
    fn safe_detail(&self, model: &ModelConfig) -> String {
        let key = model.api_key.as_ref().map(|key| key.expose_secret()).filter(|key| !key.is_empty());
        let detail = key.map_or_else(|| self.detail.clone(), |key| self.detail.replace(key, "[key]"));
        let mut line = detail.split_whitespace().collect::<Vec<_>>().join(" ");
        line.truncate(line.floor_char_boundary(DETAIL_BYTES));
        line
    }
}

impl From<genai::Error> for Failure {
    fn from(error: genai::Error) -> Self {
        match error {
            // A streamed request's HTTP error arrives wrapped, with `status()` empty.
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(wrapped) => Self::from(*wrapped),
                Err(other) => Self::of_transport(&*other),
            },
            genai::Error::HttpError { status, body, headers, .. } => {
                Self::of_status(status.as_u16(), &body, &headers)
            }
            genai::Error::ChatResponse { body, .. } => Self::in_stream(words_in(&body)),
            genai::Error::StreamParse { serde_error, .. } => Self::in_stream(serde_error.to_string()),
            genai::Error::JsonValueExt(_) => Self::outage("the response was malformed"),
            other => Self::unsendable(&other),
        }
    }
}

fn words_in(body: &Value) -> String {
    let places = ["/error/message", "/error", "/message"];
    let words = places.into_iter().find_map(|place| body.pointer(place)?.as_str());
    words.map_or_else(|| body.to_string(), str::to_owned)
}

fn is_overflow(words: &str) -> bool {
    let words = words.to_lowercase();
    OVERFLOW_PHRASES.iter().any(|phrase| words.contains(phrase))
}

/// The outer errors name the URL, which may hold a secret.
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}
