//! Classifies failed calls. No cause repeats a URL or a response body, since either may hold a ticket.

use std::error::Error;
use std::time::Duration;

use slack_morphism::errors::SlackClientError;
use threadgate_adapter::{SendError, Unavailable};

/// For a rate limit that names no wait.
const USUAL_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub enum Failure {
    /// Slack answered with this error code.
    Refused(String),
    Other(SendError),
}

impl Failure {
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Refused(code) => Some(code),
            Self::Other(_) => None,
        }
    }

    pub fn from_status(status: http::StatusCode, retry_after: Option<Duration>) -> Self {
        let cause = format!("Slack answered {status}");
        Self::Other(match status.as_u16() {
            429 => SendError::Throttled(retry_after.unwrap_or(USUAL_WAIT)),
            408 | 503 => SendError::Transient(cause),
            500.. => SendError::MayHaveLanded(cause),
            413 => SendError::BadMarkup(cause),
            _ => SendError::Rejected(cause),
        })
    }

    fn from_transport(error: &(dyn Error + 'static), never_connected: bool) -> Self {
        let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        Self::Other(if never_connected {
            SendError::Transient(format!("cannot reach Slack: {root}"))
        } else {
            SendError::MayHaveLanded(format!("the connection to Slack broke: {root}"))
        })
    }
}

impl From<SlackClientError> for Failure {
    fn from(error: SlackClientError) -> Self {
        let unreadable = || Self::Other(SendError::MayHaveLanded("Slack's response was unreadable".into()));
        match error {
            SlackClientError::ApiError(error) => Self::Refused(error.code),
            SlackClientError::RateLimitError(error) => {
                Self::from_status(http::StatusCode::TOO_MANY_REQUESTS, error.retry_after)
            }
            SlackClientError::HttpError(error) => Self::from_status(error.status_code, None),
            SlackClientError::HttpProtocolError(error) => match error.cause {
                // The token is the only header that can be malformed.
                Some(cause) if cause.is::<http::Error>() => Self::Refused("invalid_auth".to_owned()),
                Some(cause) => {
                    let hyper = cause.downcast_ref::<hyper_util::client::legacy::Error>();
                    Self::from_transport(&*cause, hyper.is_some_and(|error| error.is_connect()))
                }
                None => unreadable(),
            },
            SlackClientError::EndOfStream(_)
            | SlackClientError::SystemError(_)
            | SlackClientError::ProtocolError(_)
            | SlackClientError::SocketModeProtocolError(_) => unreadable(),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let never_connected = error.is_connect();
        Self::from_transport(&error.without_url(), never_connected)
    }
}

impl From<tokio::time::error::Elapsed> for Failure {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Other(SendError::MayHaveLanded("Slack did not answer in time".to_owned()))
    }
}

impl From<Unavailable> for Failure {
    fn from(error: Unavailable) -> Self {
        Self::Other(SendError::Transient(error.to_string()))
    }
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        let code = match failure {
            Failure::Refused(code) => code,
            Failure::Other(error) => return error,
        };
        let cause = format!("Slack refused: {code}{}", advice(&code));
        match code.as_str() {
            "ratelimited" | "rate_limited" => Self::Throttled(USUAL_WAIT),
            "fatal_error" | "internal_error" => Self::MayHaveLanded(cause),
            "service_unavailable"
            | "request_timeout"
            | "team_added_to_org"
            | "org_login_required"
            | "external_channel_migrating"
            | "messaging_processing_failed"
            | "streaming_state_conflict"
            | "update_failed" => Self::Transient(cause),
            "invalid_blocks"
            | "invalid_blocks_format"
            | "invalid_attachments"
            | "msg_too_long"
            | "msg_blocks_too_long"
            | "msg_blocks_too_many" => Self::BadMarkup(cause),
            // After `block_mismatch` this message can never hold the view, so a new one is needed.
            "message_not_found" | "cant_update_message" | "edit_window_closed" | "block_mismatch" => {
                Self::MessageGone
            }
            _ => Self::Rejected(cause),
        }
    }
}

fn advice(code: &str) -> &'static str {
    match code {
        "not_in_channel" | "channel_not_found" => " (invite the bot to the channel)",
        "missing_scope" => " (give the app the scopes in config/slack-manifest.yaml and reinstall it)",
        "messages_tab_disabled" => " (turn on the Messages tab under the app's App Home)",
        _ => "",
    }
}

/// Whether the same call may work later.
pub fn is_temporary(error: &SendError) -> bool {
    match error {
        SendError::Throttled(_) | SendError::Transient(_) | SendError::MayHaveLanded(_) => true,
        SendError::BadMarkup(_)
        | SendError::MessageGone
        | SendError::Unsupported
        | SendError::Rejected(_) => false,
    }
}
