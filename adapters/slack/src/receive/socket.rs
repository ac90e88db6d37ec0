//! One Socket Mode connection, made and pinged by slack-morphism.
//!
//! The library runs on a thread and runtime of its own, for two reasons. It logs the socket's URL, ticket and
//! all, and that thread has no logger. And it spawns a reader that outlives a half-open socket, which dropping
//! the runtime ends.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use slack_morphism::clients_manager::SlackSocketModeClientsManagerFactory;
use slack_morphism::prelude::*;
use threadgate_adapter::ListenError;
use tokio::sync::{mpsc, oneshot};
use tracing::subscriber::NoSubscriber;

const HELLO_TIMEOUT: Duration = Duration::from_secs(15);

/// Closes when dropped.
pub struct Socket {
    frames: mpsc::Receiver<Result<Frame, ListenError>>,
}

pub enum Frame {
    Hello,
    /// Slack will soon close this socket, as it does every few hours.
    Refresh,
    Envelope(Envelope),
}

/// The next frame is read only once this is acknowledged or dropped.
pub struct Envelope {
    id: String,
    payload: Box<RawValue>,
    reply: oneshot::Sender<String>,
}

impl Socket {
    pub async fn open(
        client: SlackHyperClient,
        token: SlackApiToken,
        ping_interval: Duration,
    ) -> Result<Self, ListenError> {
        let config = SlackClientSocketModeConfig::new()
            .with_max_connections_count(1)
            .with_reconnect_timeout_in_seconds(5)
            .with_ping_interval_in_seconds(ping_interval.as_secs().max(1))
            .with_ping_failure_threshold_times(2);
        let (sender, frames) = mpsc::channel(1);
        let run = move || {
            let _silence = tracing::subscriber::set_default(NoSubscriber::new());
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime.block_on(run(client, token, config, sender)),
                Err(error) => drop(sender.blocking_send(Err(lost(&error.to_string())))),
            }
        };
        std::thread::Builder::new()
            .name("slack-socket".into())
            .spawn(run)
            .map_err(|error| lost(&error.to_string()))?;

        let mut socket = Self { frames };
        let hello = async {
            while !matches!(socket.next().await?, Frame::Hello) {}
            Ok(())
        };
        tokio::time::timeout(HELLO_TIMEOUT, hello).await.map_err(|_| lost("it did not open in time"))??;
        Ok(socket)
    }

    pub async fn next(&mut self) -> Result<Frame, ListenError> {
        self.frames.recv().await.unwrap_or_else(|| Err(lost("its thread ended")))
    }
}

impl Envelope {
    pub fn payload(&self) -> &str {
        self.payload.get()
    }

    pub fn acknowledge(self, response: SlackInteractionResponse) {
        let ack = match response {
            SlackInteractionResponse::Empty => json!({ "envelope_id": self.id }),
            response => json!({ "envelope_id": self.id, "payload": response }),
        };
        // If the socket has gone, Slack sends the envelope again.
        let _ = self.reply.send(ack.to_string());
    }
}

async fn run(
    client: SlackHyperClient,
    token: SlackApiToken,
    config: SlackClientSocketModeConfig,
    frames: mpsc::Sender<Result<Frame, ListenError>>,
) {
    let connector = client.http_api.connector.clone();
    let manager =
        connector.new_clients_manager(Arc::new(SlackClientEventsListenerEnvironment::new(client.into())));
    if manager.register_new_token(&config, token, Arc::new(Relay(frames.clone()))).await.is_ok() {
        manager.start().await;
        frames.closed().await;
    }
}

/// Stands in for the library's own listener, which reconnects without telling anyone.
struct Relay(mpsc::Sender<Result<Frame, ListenError>>);

#[async_trait::async_trait]
impl SlackSocketModeClientListener for Relay {
    async fn on_message(&self, _: &SlackSocketModeWssClientId, json: String) -> Option<String> {
        #[derive(Deserialize)]
        struct Wire {
            r#type: String,
            reason: Option<String>,
            envelope_id: Option<String>,
            payload: Option<Box<RawValue>>,
        }

        let wire: Wire = serde_json::from_str(&json).ok()?;
        let (reply, replied) = oneshot::channel();
        let frame = match (wire.r#type.as_str(), wire.reason.as_deref()) {
            ("hello", _) => Ok(Frame::Hello),
            ("disconnect", Some("warning" | "refresh_requested")) => Ok(Frame::Refresh),
            ("disconnect", Some("link_disabled")) => Err(ListenError::Misconfigured(
                "Slack closed the socket because Socket Mode is off. Turn it on in the app's settings, \
                or replace SLACK_APP_TOKEN with SLACK_SIGNING_SECRET to use webhooks."
                    .to_owned(),
            )),
            ("disconnect", reason) => Err(lost(reason.unwrap_or("Slack ended it"))),
            _ => {
                let envelope = Envelope { id: wire.envelope_id?, payload: wire.payload?, reply };
                self.0.send(Ok(Frame::Envelope(envelope))).await.ok()?;
                return replied.await.ok();
            }
        };
        self.0.send(frame).await.ok()?;
        None
    }

    /// An error that matters is followed by a disconnection.
    async fn on_error(&self, _: Box<dyn Error + Send + Sync>) {}

    async fn on_disconnect(&self, _: &SlackSocketModeWssClientId) {
        let _ = self.0.send(Err(lost("it closed or stopped answering pings"))).await;
    }
}

fn lost(cause: &str) -> ListenError {
    ListenError::Disconnected(format!("no socket to Slack: {cause}"))
}
