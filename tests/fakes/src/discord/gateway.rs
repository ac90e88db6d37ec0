//! The gateway: identify, heartbeat and resume, over sockets that can be made to fail.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, Query, State};
use axum::response::Response;
use serde_json::{Value, json};

use super::world::{self, World};
use super::{APPLICATION, BOT, GUILD, TOKEN};
use crate::Watched;

const IDENTIFIES_A_DAY: usize = 1000;
const LARGEST_FRAME: usize = 4096;
/// Guilds, their messages, and DMs.
const MESSAGE_EVENTS: u64 = 4609;
const MESSAGE_CONTENT: u64 = 1 << 15;

pub struct Gateway {
    pub heartbeat_interval: Duration,
    pub allows_message_content: bool,
    pub spent_until: Option<Instant>,
    /// A session's id is its position. Each holds all its frames, for a replay, until it is ended.
    sessions: Vec<Option<Vec<String>>>,
    sockets: BTreeMap<u64, Socket>,
}

#[derive(Default)]
struct Socket {
    session: Option<usize>,
    /// How many of the session's frames it has been sent.
    sent: usize,
    order: Option<Order>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Drop,
    Stall,
    Reconnect,
}

/// What a socket does next.
enum Step {
    Nothing,
    Send(Value),
    Dispatch(String),
    Close(u16),
    Drop,
}

impl Default for Gateway {
    fn default() -> Self {
        Self {
            heartbeat_interval: Duration::from_millis(41_250),
            allows_message_content: true,
            spent_until: None,
            sessions: Vec::new(),
            sockets: BTreeMap::new(),
        }
    }
}

impl Gateway {
    pub fn dispatch(&mut self, event: &str, data: &Value) {
        self.sessions.iter_mut().flatten().for_each(|frames| append(frames, event, data));
    }

    pub fn order_all(&mut self, order: Order) {
        self.sockets.values_mut().for_each(|socket| socket.order = Some(order));
    }

    pub fn end_sessions(&mut self) {
        self.order_all(Order::Drop);
        self.sessions.fill(None);
    }

    pub fn identifies(&self) -> usize {
        self.sessions.len()
    }

    pub fn allowance(&self) -> Value {
        let (remaining, reset_after) = match self.spent_for() {
            Some(wait) => (0, wait.as_millis() + 1),
            None => (IDENTIFIES_A_DAY.saturating_sub(self.identifies()), 86_400_000),
        };
        json!({
            "total": IDENTIFIES_A_DAY, "remaining": remaining, "reset_after": reset_after,
            "max_concurrency": 1,
        })
    }

    /// Whether the bot is connected, and has been sent every event.
    pub fn has_sent_all(&self) -> bool {
        let mut live =
            self.sockets.values().filter(|socket| socket.order.is_none() && socket.session.is_some());
        live.clone().next().is_some() && live.all(|socket| self.unsent(socket).is_none())
    }

    fn spent_for(&self) -> Option<Duration> {
        self.spent_until?.checked_duration_since(Instant::now())
    }

    fn unsent(&self, socket: &Socket) -> Option<&String> {
        self.sessions[socket.session?].as_ref()?.get(socket.sent)
    }

    fn socket(&mut self, id: u64) -> &mut Socket {
        self.sockets.entry(id).or_default()
    }

    fn due(&self, id: u64) -> Option<Step> {
        let socket = &self.sockets[&id];
        match socket.order {
            Some(Order::Drop) => Some(Step::Drop),
            Some(Order::Stall) => None,
            Some(Order::Reconnect) => Some(Step::Send(json!({ "op": 7, "d": null, "s": null, "t": null }))),
            None => self.unsent(socket).cloned().map(Step::Dispatch),
        }
    }
}

fn append(frames: &mut Vec<String>, event: &str, data: &Value) {
    frames.push(json!({ "op": 0, "s": frames.len() + 1, "t": event, "d": data }).to_string());
}

pub async fn accept(
    State(world): State<Watched<World>>,
    Path(host): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    if query.get("v").is_none_or(|version| version != "10") {
        world.read(|world| world.violate("the gateway was opened without v=10"));
    }
    upgrade.on_upgrade(async move |socket| {
        let id = world.change(|world| {
            let id = world.snowflake();
            world.gateway.socket(id);
            world.stage.change(|scene| scene.connections += 1);
            id
        });
        serve(&world, id, host == "resume", socket).await;
        world.change(|world| {
            world.gateway.sockets.remove(&id);
            world.stage.change(|scene| scene.connections -= 1);
        });
    })
}

/// Gives `None` when the connection is over.
async fn serve(world: &Watched<World>, id: u64, at_resume_url: bool, mut socket: WebSocket) -> Option<()> {
    let interval = world.read(|world| world.gateway.heartbeat_interval.as_millis());
    let mut step =
        Step::Send(json!({ "op": 10, "d": { "heartbeat_interval": interval }, "s": null, "t": null }));
    loop {
        match step {
            Step::Nothing => {}
            Step::Send(frame) => {
                if frame["op"] == 7 {
                    world.change(|world| world.gateway.socket(id).order = Some(Order::Stall));
                }
                socket.send(Message::text(frame.to_string())).await.ok()?;
            }
            Step::Dispatch(frame) => {
                socket.send(Message::text(frame)).await.ok()?;
                world.change(|world| world.gateway.socket(id).sent += 1);
            }
            Step::Close(code) => {
                world.change(|world| world.gateway.socket(id).order = Some(Order::Stall));
                socket.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await.ok()?;
            }
            Step::Drop => return None,
        }
        step = tokio::select! {
            step = world.until(|world| world.gateway.due(id)) => step,
            frame = socket.recv() => match frame?.ok()? {
                Message::Text(frame) => world.change(|world| world.hear(id, at_resume_url, &frame)),
                _ => Step::Nothing,
            },
        };
    }
}

impl World {
    pub fn gateway_url(&self, host: &str) -> String {
        format!("{}/gateway/{host}", self.url.replacen("http", "ws", 1))
    }

    fn hear(&mut self, id: u64, at_resume_url: bool, frame: &str) -> Step {
        let socket = self.gateway.socket(id);
        if socket.order.is_some() {
            return Step::Nothing;
        }
        let has_session = socket.session.is_some();
        let parsed = serde_json::from_str::<Value>(frame).ok().filter(|_| frame.len() <= LARGEST_FRAME);
        let Some(frame) = parsed else { return self.close_for(4002, "a frame was too large, or not JSON") };
        match frame["op"].as_u64() {
            Some(1) => Step::Send(json!({ "op": 11, "d": null, "s": null, "t": null })),
            Some(2 | 6) if has_session => self.close_for(4005, "a socket authenticated twice"),
            Some(2 | 6) if frame["d"]["token"] != TOKEN => Step::Close(4004),
            Some(2) => self.identify(id, &frame["d"]),
            Some(6) if at_resume_url => self.resume(id, &frame["d"]),
            Some(6) => self.close_for(4000, "a session was resumed away from its resume_gateway_url"),
            _ => self.close_for(4001, "a frame had an unknown opcode"),
        }
    }

    fn identify(&mut self, id: u64, identity: &Value) -> Step {
        let intents = identity["intents"].as_u64().unwrap_or(0);
        if intents != MESSAGE_EVENTS | MESSAGE_CONTENT || !identity["properties"].is_object() {
            return self.close_for(4013, "Identify lacks its properties, or has the wrong intents");
        }
        if !self.gateway.allows_message_content {
            return Step::Close(4014);
        }
        if self.gateway.spent_for().is_some() {
            return self.close_for(4004, "the identify allowance was exceeded, which resets the token");
        }
        let session = self.gateway.sessions.len();
        let ready = json!({
            "v": 10, "user": self.user_json(BOT), "session_id": session.to_string(),
            "resume_gateway_url": self.gateway_url("resume"),
            "guilds": [{ "id": GUILD.to_string(), "unavailable": true }],
            "application": { "id": APPLICATION.to_string(), "flags": 1 << 19 },
        });
        let mut frames = Vec::new();
        append(&mut frames, "READY", &ready);
        append(&mut frames, "GUILD_CREATE", &self.guild_json());
        self.gateway.sessions.push(Some(frames));
        self.gateway.socket(id).session = Some(session);
        Step::Nothing
    }

    fn resume(&mut self, id: u64, resume: &Value) -> Step {
        let session = world::text(&resume["session_id"]).parse::<usize>().ok();
        let Some(frames) = session.and_then(|session| self.gateway.sessions.get_mut(session)?.as_mut())
        else {
            return Step::Send(json!({ "op": 9, "d": false, "s": null, "t": null }));
        };
        let sent = resume["seq"].as_u64().and_then(|sequence| usize::try_from(sequence).ok());
        let Some(sent) = sent.filter(|sent| *sent <= frames.len()) else {
            return self.close_for(4007, "a session was resumed from an event that it was never sent");
        };
        append(frames, "RESUMED", &json!({}));
        *self.gateway.socket(id) = Socket { session, sent, order: None };
        Step::Nothing
    }

    fn close_for(&self, code: u16, violation: &str) -> Step {
        self.violate(violation);
        Step::Close(code)
    }
}
