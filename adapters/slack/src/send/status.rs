//! A thread's status: a line about the work, and the agent session that gives it a stop button.

use std::sync::Arc;
use std::time::Duration;

use slack_morphism::prelude::*;
use threadgate_adapter::SendError;

use super::Outbound;
use crate::api::attempt;
use crate::failure::{Failure, is_temporary};
use crate::{address, mrkdwn};

const LONGEST_LINE: usize = 150;

impl Outbound {
    pub async fn show_status(
        self: &Arc<Self>,
        channel: &str,
        root: &str,
        activity: Option<&str>,
    ) -> Result<(), SendError> {
        let (session, line) = tokio::join!(
            self.set_session(channel, root, activity.is_some()),
            self.set_line(channel, root, activity)
        );
        if let (Err(SendError::Throttled(wait)), None) = (&session, activity) {
            tokio::spawn(self.clone().end_session_after(*wait, channel.to_owned(), root.to_owned()));
            return line;
        }
        session.and(line)
    }

    /// A line runs out by itself, but a session would say "working" for good.
    async fn end_session_after(self: Arc<Self>, mut wait: Duration, channel: String, root: String) {
        loop {
            tokio::time::sleep(wait).await;
            if self.processing.contains(&address::message_id(&channel, &root)) {
                return;
            }
            match self.set_session(&channel, &root, false).await {
                Ok(()) => return,
                Err(SendError::Throttled(longer)) => wait = longer,
                Err(error) => return tracing::warn!(%error, "could not clear a status on Slack"),
            }
        }
    }

    async fn set_session(&self, channel: &str, root: &str, processing: bool) -> Result<(), SendError> {
        let thread = address::message_id(channel, root);
        if processing && self.processing.contains(&thread) {
            return Ok(());
        }
        self.processing.set(thread.clone(), false);
        let status =
            if processing { SlackAgentSessionStatus::Processing } else { SlackAgentSessionStatus::Active };
        let request = SlackApiAgentsSessionsSetStatusRequest::new(status)
            .with_channel_id(channel.into())
            .with_thread_ts(root.into());
        optional(attempt(self.api.session()?.agents_sessions_set_status(&request)).await)?;
        self.processing.set(thread, processing);
        Ok(())
    }

    async fn set_line(&self, channel: &str, root: &str, activity: Option<&str>) -> Result<(), SendError> {
        let line = match activity.map(str::trim) {
            Some("") => "is thinking…".to_owned(),
            Some(line) => mrkdwn::escape(line, LONGEST_LINE),
            None => String::new(),
        };
        let request = SlackApiAssistantThreadsSetStatusRequest::new(channel.into(), line, root.into());
        optional(attempt(self.api.session()?.assistant_threads_set_status(&request)).await)
    }
}

/// Either half of a status can be missing from a workspace's plan, and the other is still worth having.
fn optional<T>(result: Result<T, Failure>) -> Result<(), SendError> {
    match result.map_err(SendError::from) {
        Ok(_) => {}
        Err(error) if is_temporary(&error) => return Err(error),
        Err(error) => tracing::debug!(%error, "Slack shows no status here"),
    }
    Ok(())
}
