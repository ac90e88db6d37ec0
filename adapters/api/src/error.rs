//! Failures, classified by what the caller should do next. No cause may hold a token or a ticket.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SendError {
    /// Try again after this long.
    #[error("rate limited for {0:?}")]
    Throttled(Duration),
    /// It did not happen; try again.
    #[error("{0}")]
    Transient(String),
    /// The response was lost, so it may have happened.
    #[error("{0}")]
    MayHaveLanded(String),
    /// The formatting or the size was refused. Plain text may pass.
    #[error("{0}")]
    BadMarkup(String),
    /// The message to edit is gone or can no longer be edited.
    #[error("the message is gone")]
    MessageGone,
    /// The platform does not offer this here.
    #[error("not supported here")]
    Unsupported,
    /// Trying again will not help. The cause is fit to show to a person.
    #[error("{0}")]
    Rejected(String),
}

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    /// Only the operator can mend this. The text names the platform and the fix.
    #[error("{0}")]
    Misconfigured(String),
    /// Listening again may work.
    #[error("{0}")]
    Disconnected(String),
}
