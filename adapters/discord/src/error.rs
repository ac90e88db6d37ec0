//! What a failed call means for the next move.

use std::error::Error;
use std::time::Duration;

use reqwest::StatusCode;
use threadgate_adapter::{ListenError, SendError};

pub const BAD_TOKEN: &str = "Discord rejected DISCORD_BOT_TOKEN. In the Developer Portal, open your \
    application's Bot page, press Reset Token, and set the variable to the new token";

/// The JSON error codes that we tell apart.
pub mod code {
    pub const UNKNOWN_CHANNEL: isize = 10003;
    pub const UNKNOWN_MESSAGE: isize = 10008;
    pub const OPENING_DMS_TOO_FAST: isize = 40003;
    pub const MISSING_ACCESS: isize = 50001;
    pub const CANNOT_MESSAGE_USER: isize = 50007;
    pub const MISSING_PERMISSIONS: isize = 50013;
    pub const INVALID_BODY: isize = 50035;
    pub const THREAD_ARCHIVED: isize = 50083;
    pub const THREAD_EXISTS: isize = 160_004;
}

#[derive(Debug)]
pub enum CallError {
    /// Discord understood the call and said no.
    Refused {
        status: StatusCode,
        code: isize,
        reason: String,
    },
    /// The response is JSON, but not of the shape that serenity knows. It would be the same next time.
    Misshapen(&'static str),
    Failed(SendError),
}

impl CallError {
    pub fn is(&self, wanted: isize) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    /// The URL is left out, since it can hold an interaction's token or a file's signature.
    pub fn from_transport(error: reqwest::Error) -> Self {
        let never_sent = error.is_connect() || error.is_builder();
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let cause = causes.last().unwrap_or(&error);
        Self::Failed(if never_sent {
            SendError::Transient(format!("could not reach Discord: {cause}"))
        } else {
            SendError::MayHaveLanded(format!("Discord's response was lost: {cause}"))
        })
    }
}

/// Gives `None` for what is gone, hidden from the bot or unreadable, so that it holds up nothing else.
pub fn if_visible<T>(result: Result<T, CallError>) -> Result<Option<T>, CallError> {
    match result {
        Err(CallError::Refused { status, .. }) if status != StatusCode::UNAUTHORIZED => Ok(None),
        Err(CallError::Misshapen(expected)) => {
            tracing::warn!(expected, "skipped an unreadable response from Discord");
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl From<CallError> for SendError {
    fn from(error: CallError) -> Self {
        let (code, reason) = match error {
            CallError::Failed(error) => return error,
            CallError::Misshapen(expected) => {
                return Self::MayHaveLanded(format!("Discord's response is not a {expected}"));
            }
            CallError::Refused { status: StatusCode::UNAUTHORIZED, .. } => {
                return Self::Rejected(BAD_TOKEN.to_owned());
            }
            CallError::Refused { code, reason, .. } => (code, reason),
        };
        let advice = match code {
            code::UNKNOWN_MESSAGE => return Self::MessageGone,
            code::OPENING_DMS_TOO_FAST => return Self::Throttled(Duration::from_secs(30)),
            code::INVALID_BODY => return Self::BadMarkup(format!("Discord refused the message: {reason}")),
            code::MISSING_ACCESS | code::MISSING_PERMISSIONS => {
                ". In that channel the bot needs View Channel, Send Messages, Send Messages in Threads, \
                 Create Public Threads, Read Message History and Attach Files"
            }
            code::CANNOT_MESSAGE_USER => ". They must share a server with the bot and allow its DMs",
            _ => "",
        };
        Self::Rejected(format!("Discord refused: {reason}{advice}"))
    }
}

impl From<CallError> for ListenError {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Refused { status: StatusCode::UNAUTHORIZED, .. } => {
                Self::Misconfigured(BAD_TOKEN.to_owned())
            }
            CallError::Refused { .. } | CallError::Misshapen(_) | CallError::Failed(_) => {
                Self::Disconnected(SendError::from(error).to_string())
            }
        }
    }
}
