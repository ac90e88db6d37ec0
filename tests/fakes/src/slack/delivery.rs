//! Gets events and interactions to the bot, over a socket or a webhook, and takes its acknowledgements.

use axum::extract::ws::{Message, WebSocket};
use jiff::Timestamp;
use ring::hmac;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::workspace::{Workspace, merge, text, user_id};
use super::{APP, BOT_USER, SHARED_CHANNEL, SIGNING_SECRET, TEAM};
use crate::{Pressed, User, Watched};

const RETRIES: u32 = 3;

pub type Link = UnboundedSender<Signal>;

pub enum Signal {
    Frame(Value),
    Silence,
    Drop,
}

pub struct Envelope {
    id: String,
    pub payload: Value,
    link: Link,
    attempts: u32,
    /// What an interaction has led to so far.
    pub outcome: Option<Pressed>,
}

impl Workspace {
    pub fn is_linked(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn emit(&mut self, event: Value) {
        let payload = json!({
            "type": "event_callback", "team_id": TEAM, "api_app_id": APP, "event_id": self.next_id("Ev"),
            "event_time": Timestamp::now().as_second(), "is_ext_shared_channel": event["channel"] == SHARED_CHANNEL,
            "authorizations": [{ "team_id": TEAM, "user_id": BOT_USER, "is_bot": true }], "event": event,
        });
        self.deliver(payload, None);
    }

    /// Gives the envelope's id.
    pub fn interact(&mut self, user: User, mut payload: Value) -> String {
        let who =
            json!({ "id": user_id(user), "username": user.name, "team_id": self.profile(user)["team_id"] });
        let common =
            json!({ "user": who, "team": { "id": TEAM }, "api_app_id": APP, "trigger_id": self.next_id("") });
        merge(&mut payload, common);
        self.deliver(payload, Some(Pressed::Nothing)).expect("a connection")
    }

    pub fn link(&mut self) -> UnboundedReceiver<Signal> {
        let (link, signals) = unbounded_channel();
        self.links.push(link);
        self.links_made += 1;
        self.retry_stranded();
        signals
    }

    pub fn signal_all(&self, signal: impl Fn() -> Signal) {
        self.links.iter().for_each(|link| drop(link.send(signal())));
    }

    pub fn cut_links(&mut self, signal: impl Fn() -> Signal) {
        self.signal_all(signal);
        self.links.clear();
        self.retry_stranded();
    }

    fn deliver(&mut self, payload: Value, outcome: Option<Pressed>) -> Option<String> {
        let (link, id) = (self.links.last()?.clone(), self.next_id("envelope-"));
        let mut envelope = Envelope { id: id.clone(), payload, link, attempts: 0, outcome };
        envelope.send();
        self.unacknowledged.push(envelope);
        Some(id)
    }

    /// Events whose link has gone are sent again. Interactions are lost.
    fn retry_stranded(&mut self) {
        self.links.retain(|link| !link.is_closed());
        let Self { unacknowledged, links, outcomes, .. } = self;
        unacknowledged.retain_mut(|envelope| {
            if links.iter().any(|link| link.same_channel(&envelope.link)) {
                return true;
            }
            if let Some(outcome) = envelope.outcome.take() {
                outcomes.insert(envelope.id.clone(), outcome);
                return false;
            }
            if let Some(link) = links.last() {
                envelope.link = link.clone();
                envelope.send();
            }
            true
        });
    }

    fn acknowledge(&mut self, id: &str, response: &Value) {
        let Some(position) = self.unacknowledged.iter().position(|envelope| envelope.id == id) else {
            return;
        };
        let Some(outcome) = self.unacknowledged.remove(position).outcome else { return };
        let error = response["errors"].as_object().and_then(|errors| errors.values().next());
        let error = error.filter(|_| response["response_action"] == "errors");
        self.outcomes
            .insert(id.to_owned(), error.map_or(outcome, |error| Pressed::Private(text(error).to_owned())));
    }
}

impl Envelope {
    fn send(&mut self) {
        let kind = if self.outcome.is_some() { "interactive" } else { "events_api" };
        let _ = self.link.send(Signal::Frame(json!({
            "type": kind, "envelope_id": self.id, "payload": self.payload, "retry_attempt": self.attempts,
            "accepts_response_payload": self.payload["type"] == "view_submission",
        })));
        self.attempts += 1;
    }
}

pub async fn serve_socket(mut socket: WebSocket, workspace: Watched<Workspace>) {
    let stage = workspace.read(|workspace| workspace.stage.clone());
    let mut signals = workspace.change(Workspace::link);
    let connections = stage.change(|scene| {
        scene.connections += 1;
        scene.connections
    });
    let hello = json!({
        "type": "hello", "num_connections": connections,
        "connection_info": { "app_id": APP }, "debug_info": { "host": "fake" },
    });
    let mut open = socket.send(Message::text(hello.to_string())).await.is_ok();
    while open {
        open = tokio::select! {
            signal = signals.recv() => match signal {
                Some(Signal::Frame(frame)) => socket.send(Message::text(frame.to_string())).await.is_ok(),
                // Pings are answered only while reading. Reading on afterwards shows whether the bot has left.
                Some(Signal::Silence) => {
                    workspace.until(|workspace| workspace.is_linked().then_some(())).await;
                    while let Some(Ok(_)) = socket.recv().await {}
                    false
                }
                Some(Signal::Drop) | None => false,
            },
            received = socket.recv() => match received {
                Some(Ok(Message::Text(ack))) => {
                    let ack: Value = serde_json::from_str(&ack).unwrap_or_default();
                    workspace.change(|workspace| workspace.acknowledge(text(&ack["envelope_id"]), &ack["payload"]));
                    true
                }
                Some(Ok(_)) => true,
                Some(Err(_)) | None => false,
            },
        };
    }
    drop(signals);
    workspace.change(Workspace::retry_stranded);
    stage.change(|scene| scene.connections -= 1);
}

/// Slack's retries are minutes apart; these follow at once.
pub async fn post_to(url: String, workspace: Watched<Workspace>, mut signals: UnboundedReceiver<Signal>) {
    let client = reqwest::Client::builder().no_proxy().build().expect("an HTTP client");
    while let Some(Signal::Frame(frame)) = signals.recv().await {
        let json = frame["payload"].to_string();
        let (content_type, body, retries) = if frame["type"] == "interactive" {
            let form = serde_urlencoded::to_string([("payload", json)]).expect("a form");
            ("application/x-www-form-urlencoded", form, 0)
        } else {
            ("application/json", json, RETRIES)
        };
        for _ in 0..=retries {
            let now = Timestamp::now().as_second();
            let request = client
                .post(&url)
                .header("content-type", content_type)
                .header("x-slack-request-timestamp", now)
                .header("x-slack-signature", sign(SIGNING_SECRET, now, &body))
                .body(body.clone());
            if let Ok(response) = request.send().await.and_then(reqwest::Response::error_for_status) {
                let response = response.json().await.unwrap_or_default();
                workspace.change(|workspace| workspace.acknowledge(text(&frame["envelope_id"]), &response));
                break;
            }
        }
    }
}

/// The value of `X-Slack-Signature`.
pub fn sign(secret: &str, timestamp: i64, body: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let tag = hmac::sign(&key, format!("v0:{timestamp}:{body}").as_bytes());
    tag.as_ref().iter().fold("v0=".to_owned(), |hex, byte| format!("{hex}{byte:02x}"))
}
