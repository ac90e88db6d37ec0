//! Why work on the store failed.

use std::path::PathBuf;
use std::time::Duration;

use threadgate_adapter::Backoff;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
    #[error("the database could not be migrated: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("another threadgate is already using {0}. Stop it, or give this one its own")]
    InUse(String),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("a stored value cannot be read: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("a record that should exist is missing: {0}")]
    Missing(String),
    #[error("the work panicked")]
    Panicked,
    #[error("the store is closed")]
    Closed,
}

impl StoreError {
    /// Whether the same work may succeed later. If not, the fault lies in the work.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Database(sqlx::Error::Database(error)) => {
                // PostgreSQL's classes 22 and 54 are bad data and exceeded limits.
                let is_bad_data =
                    error.code().is_some_and(|code| code.len() == 5 && matches!(&code[..2], "22" | "54"));
                error.kind() == sqlx::error::ErrorKind::Other && !is_bad_data
            }
            Self::Database(sqlx::Error::ColumnDecode { .. } | sqlx::Error::RowNotFound) => false,
            Self::Database(_) | Self::Migration(_) | Self::InUse(_) | Self::File { .. } | Self::Closed => {
                true
            }
            Self::Damaged(_) | Self::Missing(_) | Self::Panicked => false,
        }
    }
}

/// Tries the work until the store is back, for a result that must not be lost.
pub async fn outlasting_outages<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(5));
    loop {
        match attempt().await {
            Err(error) if error.is_outage() => {
                tracing::error!(%error, "the store is unavailable; trying again")
            }
            outcome => return outcome,
        }
        tokio::time::sleep(backoff.next_wait()).await;
    }
}
