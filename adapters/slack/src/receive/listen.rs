//! One spell of listening: check the tokens, connect, then serve while catching up and checkpointing.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::SecretString;
use slack_morphism::prelude::*;
use threadgate_adapter::{Inbox, ListenError, SendError};

use super::Receiver;
use super::catch_up::Gap;
use super::socket::{Frame, Socket};
use crate::Transport;
use crate::api::{self, attempt};
use crate::failure::is_temporary;

/// Also how far a checkpoint lags, which must be longer than a dead socket can go unnoticed.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);

const BOT_TOKEN_FIX: &str =
    "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-…) on the app's OAuth & Permissions page";
const APP_TOKEN_FIX: &str = "Set SLACK_APP_TOKEN to an app-level token (xapp-…) with the connections:write scope, \
    from the app's Basic Information page, and turn Socket Mode on";

/// Reports a connection for as long as it is held, however listening ends.
struct Connected<'a>(&'a dyn Inbox);

impl Drop for Connected<'_> {
    fn drop(&mut self) {
        self.0.set_connected(false);
    }
}

impl Receiver {
    pub async fn listen(&self, inbox: &Arc<dyn Inbox>) -> Result<Infallible, ListenError> {
        self.api
            .client()
            .map_err(|error| ListenError::Misconfigured(format!("{error}. Install ca-certificates.")))?;
        let (bot, app) = tokio::join!(self.directory.check_token(), self.check_app_token());
        bot.map_err(|error| token_error(error, "bot", BOT_TOKEN_FIX))?;
        app.map_err(|error| token_error(error, "app", APP_TOKEN_FIX))?;

        let gap = inbox.resume_point().await.map_err(disconnected)?.map(|resume| self.open_gap(&resume));
        if gap.is_none() {
            inbox.checkpoint(Timestamp::now()).await.map_err(disconnected)?;
        }
        let socket = match &self.transport {
            Transport::Socket { app_token } => Some((self.connect(app_token).await?, app_token)),
            Transport::Webhook { .. } => None,
        };
        inbox.set_connected(true);
        let _connected = Connected(&**inbox);
        let serve = async {
            match socket {
                Some((socket, app_token)) => self.serve(inbox, socket, app_token).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = self.fell_behind.notified() => Err(disconnected("an event from Slack could not be recorded")),
            ended = serve => ended,
            ended = self.keep_checkpoint(inbox, gap) => ended,
        }
    }

    /// slack-morphism would retry a bad token for ever without saying so.
    async fn check_app_token(&self) -> Result<(), SendError> {
        if let Transport::Socket { app_token } = &self.transport
            && !self.app_token_works.swap(false, Ordering::Relaxed)
        {
            let token = api::token(app_token);
            let session = self.api.client()?.open_session(&token);
            attempt(session.apps_connections_open(&SlackApiAppsConnectionOpenRequest::new())).await?;
        }
        Ok(())
    }

    async fn connect(&self, app_token: &SecretString) -> Result<Socket, ListenError> {
        let client = self.api.separate_client().map_err(disconnected)?;
        let socket = Socket::open(client, api::token(app_token), self.ping_interval).await?;
        self.app_token_works.store(true, Ordering::Relaxed);
        Ok(socket)
    }

    async fn serve(
        &self,
        inbox: &Arc<dyn Inbox>,
        mut socket: Socket,
        app_token: &SecretString,
    ) -> Result<Infallible, ListenError> {
        loop {
            self.serve_until_refresh(inbox, &mut socket).await?;
            // The old socket serves until the new one is open, so a refresh leaves no gap.
            let serve_on = async {
                while self.serve_until_refresh(inbox, &mut socket).await.is_ok() {}
                std::future::pending().await
            };
            socket = tokio::select! {
                replacement = self.connect(app_token) => replacement?,
                never = serve_on => never,
            };
        }
    }

    async fn serve_until_refresh(
        &self,
        inbox: &Arc<dyn Inbox>,
        socket: &mut Socket,
    ) -> Result<(), ListenError> {
        loop {
            match socket.next().await? {
                Frame::Envelope(envelope) => {
                    if let Some(response) = self.handle(inbox, super::parse(envelope.payload())).await {
                        envelope.acknowledge(response);
                    }
                }
                Frame::Refresh => return Ok(()),
                Frame::Hello => {}
            }
        }
    }

    async fn keep_checkpoint(
        &self,
        inbox: &Arc<dyn Inbox>,
        gap: Option<Arc<Gap>>,
    ) -> Result<Infallible, ListenError> {
        let connected_at = Timestamp::now();
        if let Some(gap) = gap {
            self.sweep(inbox, &gap).await.map_err(disconnected)?;
            inbox.checkpoint(connected_at).await.map_err(disconnected)?;
        }
        loop {
            let through = Timestamp::now();
            tokio::time::sleep(CHECKPOINT_INTERVAL).await;
            inbox.checkpoint(through).await.map_err(disconnected)?;
        }
    }
}

fn token_error(error: SendError, kind: &str, fix: &str) -> ListenError {
    if is_temporary(&error) {
        disconnected(error)
    } else {
        ListenError::Misconfigured(format!("Slack does not accept the {kind} token ({error}). {fix}."))
    }
}

fn disconnected(cause: impl ToString) -> ListenError {
    ListenError::Disconnected(cause.to_string())
}
