//! Why a call failed, and what the engine should do about it. No URL gets past here, since each holds
//! the token.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use http::StatusCode;
use teloxide::types::{ChatId, ResponseParameters};
use threadgate_adapter::{ListenError, SendError};

/// Telegram's errors differ only in their prose, whose endings change, so these match by phrase.
const GONE: &[&str] = &[
    "message to edit not found",
    "message to delete not found",
    "message not found",
    "message can't be edited",
    "message_id_invalid",
];
const BAD_MARKUP: &[&str] = &["entities", "entity", "too long", "too_long", "wrong http url"];

#[derive(Debug)]
pub enum Failure {
    /// The request was never sent.
    Unreachable(String),
    /// It was sent, and no answer came.
    Unanswered(String),
    /// An answer that is not the Bot API's, such as a gateway's error page.
    Unreadable(StatusCode),
    RetryAfter(Duration),
    /// The group is now a supergroup, with this id.
    Migrated(ChatId),
    Refused(StatusCode, String),
}

impl Failure {
    pub fn refusal(status: StatusCode, description: String, parameters: Option<ResponseParameters>) -> Self {
        match parameters {
            Some(ResponseParameters::RetryAfter(wait)) => Self::RetryAfter(wait.duration()),
            Some(ResponseParameters::MigrateToChatId(chat)) => Self::Migrated(chat),
            None if status == StatusCode::TOO_MANY_REQUESTS => Self::unreadable(status),
            None => Self::Refused(status, description),
        }
    }

    pub fn unreadable(status: StatusCode) -> Self {
        match status {
            StatusCode::TOO_MANY_REQUESTS => Self::RetryAfter(Duration::from_secs(1)),
            StatusCode::PAYLOAD_TOO_LARGE => Self::Refused(status, "the file is too big".to_owned()),
            _ => Self::Unreadable(status),
        }
    }

    /// Whether Telegram refused the call with any of these lower-case phrases.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let Self::Refused(_, description) = self else { return false };
        let description = description.to_ascii_lowercase();
        phrases.iter().any(|phrase| description.contains(phrase))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // The error itself would print its URL; its sources do not know it.
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = root.map_or_else(|| "the request failed".to_owned(), ToString::to_string);
        match error.status() {
            Some(status) => Self::unreadable(status),
            None if error.is_connect() || error.is_builder() || error.is_redirect() => {
                Self::Unreachable(cause)
            }
            None => Self::Unanswered(cause),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(cause) => write!(f, "Telegram cannot be reached: {cause}"),
            Self::Unanswered(cause) => write!(f, "Telegram did not answer: {cause}"),
            Self::Unreadable(status) => write!(f, "Telegram's answer ({status}) is not the Bot API's"),
            Self::RetryAfter(wait) => write!(f, "Telegram asks for a pause of {wait:?}"),
            Self::Migrated(chat) => write!(f, "the Telegram group is now the supergroup {chat}"),
            Self::Refused(_, description) => write!(f, "Telegram says: {description}"),
        }
    }
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        let cause = failure.to_string();
        match failure {
            Failure::RetryAfter(wait) => Self::Throttled(wait),
            Failure::Unreachable(_) => Self::Transient(cause),
            Failure::Unanswered(_)
            | Failure::Unreadable(StatusCode::OK | StatusCode::GATEWAY_TIMEOUT)
            | Failure::Refused(StatusCode::GATEWAY_TIMEOUT, _) => Self::MayHaveLanded(cause),
            // What is owed to people outlives a revoked token: it goes out once the token is mended.
            Failure::Unreadable(_) | Failure::Refused(StatusCode::UNAUTHORIZED, _) => Self::Transient(cause),
            Failure::Refused(status, _) if status.is_server_error() => Self::Transient(cause),
            Failure::Refused(StatusCode::BAD_REQUEST, _) if failure.says(GONE) => Self::MessageGone,
            Failure::Refused(StatusCode::BAD_REQUEST, _) if failure.says(BAD_MARKUP) => {
                Self::BadMarkup(cause)
            }
            Failure::Refused(..) | Failure::Migrated(_) => Self::Rejected(cause),
        }
    }
}

impl From<Failure> for ListenError {
    fn from(failure: Failure) -> Self {
        match failure {
            // A token of the wrong shape gets a 404.
            Failure::Refused(StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND, _) => Self::Misconfigured(
                "Telegram rejected TELEGRAM_BOT_TOKEN. Send /token to @BotFather, and set the variable to \
                 the whole token, digits and colon included."
                    .to_owned(),
            ),
            Failure::Refused(StatusCode::CONFLICT, _) if failure.says(&["webhook is active"]) => {
                Self::Misconfigured(
                    "Telegram sends this bot's updates to a webhook, so it cannot be polled. Set \
                     telegram.webhook_url, call the Bot API's deleteWebhook, or put another bot's token in \
                     TELEGRAM_BOT_TOKEN."
                        .to_owned(),
                )
            }
            // Not fatal: during a restart, the other program is our own predecessor.
            Failure::Refused(StatusCode::CONFLICT, _) => Self::Disconnected(
                "another program is polling Telegram with this TELEGRAM_BOT_TOKEN; stop it, or give each \
                 its own bot"
                    .to_owned(),
            ),
            Failure::Unreadable(status) if status.is_client_error() => {
                Self::Disconnected(format!("{failure}; check telegram.api_url"))
            }
            Failure::Unreachable(_)
            | Failure::Unanswered(_)
            | Failure::Unreadable(_)
            | Failure::RetryAfter(_)
            | Failure::Migrated(_)
            | Failure::Refused(..) => Self::Disconnected(failure.to_string()),
        }
    }
}
