//! One connection to the gateway: the handshake, heartbeats, and events in the order they were sent.
//!
//! The events are serenity's, but the socket is ours. Its `Shard` can be read only by its own runner,
//! which hands each event to a separate task and reconnects unseen.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use serenity::all::{Event, GatewayEvent, GatewayIntents};
use serenity::constants::{GATEWAY_VERSION, Opcode, close_codes};
use threadgate_adapter::{Backoff, ListenError, Unavailable};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use url::Url;

use crate::error::{BAD_TOKEN, CallError};
use crate::rest::TIMEOUT;

const INTENTS: GatewayIntents = GatewayIntents::GUILDS
    .union(GatewayIntents::GUILD_MESSAGES)
    .union(GatewayIntents::DIRECT_MESSAGES)
    .union(GatewayIntents::MESSAGE_CONTENT);

const MISSING_INTENT: &str = "Discord does not let the bot of DISCORD_BOT_TOKEN read messages. In the \
    Developer Portal, open your application's Bot page and turn on Message Content Intent";
const TOO_MANY_SERVERS: &str = "Discord wants the bot of DISCORD_BOT_TOKEN sharded, which threadgate does \
    not do. Use a bot that is in fewer than 2,500 servers";

/// Why a connection ended.
#[derive(Debug)]
pub enum End {
    /// Discord asked for a new connection, as it routinely does.
    Moved,
    /// The session cannot be resumed.
    SessionOver,
    Failed(ListenError),
}

impl End {
    pub fn disconnected(cause: impl std::fmt::Display) -> Self {
        Self::Failed(ListenError::Disconnected(format!("Discord's gateway: {cause}")))
    }
}

impl From<CallError> for End {
    fn from(error: CallError) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Unavailable> for End {
    fn from(error: Unavailable) -> Self {
        Self::Failed(ListenError::Disconnected(error.to_string()))
    }
}

pub enum Signal {
    Dispatch {
        sequence: u64,
        event: Box<Event>,
    },
    /// The socket was alive after this moment, so what Discord sent before it has arrived.
    AliveAfter(Instant),
}

/// Dropping it sends no closing frame, which would end the session.
pub struct Socket {
    stream: Stream,
    interval: Duration,
    next_heartbeat: Instant,
    /// When the heartbeat was sent that Discord has yet to acknowledge.
    unacknowledged: Option<Instant>,
    sequence: Option<u64>,
}

type Stream = WebSocketStream<MaybeTlsStream<TcpStream>>;

impl Socket {
    pub async fn open(url: &str) -> Result<Self, End> {
        let mut url = Url::parse(url).map_err(End::disconnected)?;
        url.query_pairs_mut().append_pair("v", &GATEWAY_VERSION.to_string()).append_pair("encoding", "json");
        let opening = async {
            let connecting = tokio_tungstenite::connect_async_with_config(url.as_str(), None, true);
            let (mut stream, _) = connecting.await.map_err(End::disconnected)?;
            let GatewayEvent::Hello(interval) = receive(&mut stream).await? else {
                return Err(End::disconnected("it did not say hello"));
            };
            let interval = Duration::from_millis(interval);
            // Discord asks that the first heartbeat come at a random moment.
            let next_heartbeat = Instant::now() + Backoff::new(interval, interval).next_wait();
            Ok(Self { stream, interval, next_heartbeat, unacknowledged: None, sequence: None })
        };
        timeout(TIMEOUT, opening).await.map_err(End::disconnected)?
    }

    pub async fn identify(&mut self, token: &SecretString) -> Result<(), End> {
        let properties =
            json!({ "os": std::env::consts::OS, "browser": "threadgate", "device": "threadgate" });
        let identity =
            json!({ "token": token.expose_secret(), "intents": INTENTS.bits(), "properties": properties });
        self.send(Opcode::Identify, identity).await
    }

    pub async fn resume(&mut self, token: &SecretString, session: &str, sequence: u64) -> Result<(), End> {
        self.sequence = Some(sequence);
        let resume = json!({ "token": token.expose_secret(), "session_id": session, "seq": sequence });
        self.send(Opcode::Resume, resume).await
    }

    /// The heart beats only while this is awaited.
    pub async fn next(&mut self) -> Result<Signal, End> {
        loop {
            let deadline = self.unacknowledged.map(|sent| sent + self.interval.min(TIMEOUT));
            let event = tokio::select! {
                event = receive(&mut self.stream) => event?,
                () = sleep_until(deadline.unwrap_or(self.next_heartbeat)) => {
                    if deadline.is_some() {
                        return Err(End::disconnected("a heartbeat went unanswered"));
                    }
                    self.heartbeat().await?;
                    continue;
                }
            };
            match event {
                GatewayEvent::Dispatch(sequence, event) => {
                    self.sequence = Some(sequence);
                    return Ok(Signal::Dispatch { sequence, event: Box::new(event) });
                }
                GatewayEvent::HeartbeatAck => {
                    if let Some(sent) = self.unacknowledged.take() {
                        return Ok(Signal::AliveAfter(sent));
                    }
                }
                GatewayEvent::Heartbeat(..) => self.heartbeat().await?,
                GatewayEvent::Reconnect | GatewayEvent::InvalidateSession(true) => return Err(End::Moved),
                GatewayEvent::InvalidateSession(false) => return Err(End::SessionOver),
                _ => {}
            }
        }
    }

    async fn heartbeat(&mut self) -> Result<(), End> {
        let now = Instant::now();
        self.unacknowledged.get_or_insert(now);
        self.next_heartbeat = now + self.interval;
        self.send(Opcode::Heartbeat, json!(self.sequence)).await
    }

    async fn send(&mut self, opcode: Opcode, data: Value) -> Result<(), End> {
        let frame = Frame::text(json!({ "op": opcode, "d": data }).to_string());
        timeout(TIMEOUT, self.stream.send(frame)).await.map_err(End::disconnected)?.map_err(End::disconnected)
    }
}

async fn receive(stream: &mut Stream) -> Result<GatewayEvent, End> {
    loop {
        match stream.next().await.transpose().map_err(End::disconnected)? {
            Some(Frame::Text(text)) => match serde_json::from_str(&text) {
                Ok(event) => return Ok(event),
                // The error could quote the frame, and a frame can hold a token.
                Err(_) => tracing::warn!("skipped an unreadable frame from Discord's gateway"),
            },
            Some(Frame::Close(Some(close))) => return Err(closed(close.code.into())),
            Some(Frame::Close(None)) | None => return Err(End::disconnected("it closed the connection")),
            Some(_) => {}
        }
    }
}

fn closed(code: u16) -> End {
    let misconfigured = |fix: &str| End::Failed(ListenError::Misconfigured(fix.to_owned()));
    match code {
        close_codes::AUTHENTICATION_FAILED => misconfigured(BAD_TOKEN),
        close_codes::DISALLOWED_GATEWAY_INTENTS => misconfigured(MISSING_INTENT),
        close_codes::SHARDING_REQUIRED => misconfigured(TOO_MANY_SERVERS),
        // An invalid shard, API version or set of intents would be just as invalid the next time.
        4010 | 4012 | 4013 => misconfigured(&format!(
            "Discord's gateway refused this version of threadgate with code {code}. Upgrade threadgate"
        )),
        close_codes::NOT_AUTHENTICATED | close_codes::INVALID_SEQUENCE | close_codes::SESSION_TIMEOUT => {
            End::SessionOver
        }
        _ => End::disconnected(format!("it closed the connection with code {code}")),
    }
}
