//! Updates wait in a queue until a later offset, or a 2xx from the webhook, confirms them.

use std::collections::VecDeque;
use std::time::Duration;

use axum::response::Response;
use serde_json::{Value, json};

use super::http::{Refusal, respond};
use super::world::World;
use crate::{Fault, Stage, Watched};

const LONGEST_WAIT_SECONDS: u64 = 50;
const LARGEST_BATCH: u64 = 100;
const WEBHOOK_RETRY: Duration = Duration::from_millis(50);

#[derive(Debug, Default)]
pub struct Queue {
    pending: VecDeque<(i64, Value)>,
    /// The id of the newest update.
    pub latest: i64,
    /// The kinds that the bot last asked for. Empty means all.
    allowed: Vec<Value>,
    /// Its address and its secret.
    pub webhook: Option<(String, Option<String>)>,
    /// How many polls have begun. Each ends the one before it.
    polls: u64,
    /// How many times connections have been dropped.
    pub outages: u64,
}

impl Queue {
    pub fn push(&mut self, kind: &str, payload: Value) {
        if self.allowed.is_empty() || self.allowed.iter().any(|allowed| allowed == kind) {
            self.latest += 1;
            self.pending.push_back((self.latest, json!({ "update_id": self.latest, kind: payload })));
        }
    }

    pub fn subscribe(&mut self, request: &Value) {
        if let Some(kinds) = request["allowed_updates"].as_array() {
            self.allowed.clone_from(kinds);
        }
        if request["drop_pending_updates"] == true {
            self.pending.clear();
        }
    }

    pub fn is_confirmed_through(&self, update: i64) -> bool {
        self.pending.front().is_none_or(|(id, _)| *id > update)
    }

    fn confirm_before(&mut self, offset: i64) {
        self.pending.retain(|(id, _)| *id >= offset);
    }
}

pub async fn poll(world: &Watched<World>, request: &Value) -> Response {
    let conflict = |why: &str| respond(Err(Refusal::new(409, format!("Conflict: {why}"))));
    if world.read(|world| world.queue.webhook.is_some()) {
        return conflict(
            "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
        );
    }
    let (this_poll, outages, _open) = world.change(|World { queue, stage, .. }| {
        queue.subscribe(request);
        queue.confirm_before(request["offset"].as_i64().unwrap_or(0));
        queue.polls += 1;
        (queue.polls, queue.outages, Connection::open(stage))
    });
    let limit = request["limit"].as_u64().unwrap_or(LARGEST_BATCH).clamp(1, LARGEST_BATCH) as usize;
    let answer = world.until(|World { queue, .. }| {
        if queue.outages != outages {
            Some(Fault::broken_response())
        } else if queue.polls != this_poll {
            Some(conflict(
                "terminated by other getUpdates request; make sure that only one bot instance is running",
            ))
        } else {
            let batch = || queue.pending.iter().take(limit).map(|(_, update)| update.clone()).collect();
            (!queue.pending.is_empty()).then(|| respond(Ok(batch())))
        }
    });
    let wait = Duration::from_secs(request["timeout"].as_u64().unwrap_or(0).min(LONGEST_WAIT_SECONDS));
    tokio::time::timeout(wait, answer).await.unwrap_or_else(|_| respond(Ok(json!([]))))
}

/// Counts a poll as open until it is answered or its client hangs up.
struct Connection(Stage);

impl Connection {
    fn open(stage: &Stage) -> Self {
        stage.change(|scene| scene.connections += 1);
        Self(stage.clone())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.change(|scene| scene.connections -= 1);
    }
}

/// While a webhook is set, posts each update to it, in order, until it is taken.
pub async fn call_webhook(world: Watched<World>) {
    let client = reqwest::Client::builder().no_proxy().build().expect("an HTTP client");
    loop {
        let due =
            |World { queue, .. }: &World| Some((queue.webhook.clone()?, queue.pending.front()?.clone()));
        let ((url, secret), (id, update)) = world.until(due).await;
        let mut request = client.post(url).json(&update);
        if let Some(secret) = secret {
            request = request.header("X-Telegram-Bot-Api-Secret-Token", secret);
        }
        match request.send().await {
            Ok(response) if response.status().is_success() => {
                world.change(|world| world.queue.confirm_before(id + 1))
            }
            Ok(_) | Err(_) => tokio::time::sleep(WEBHOOK_RETRY).await,
        }
    }
}
