//! Keeps a gateway session, and submits what it hears in order.
//!
//! Discord takes no acknowledgement. Instead, a session is resumed from the last event that is durable,
//! and a new session first reads history from the last checkpoint.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serenity::all::{ApplicationId, BotGateway, Event, GuildId, SessionStartLimit, UserId};
use serenity::http::{LightMethod, Request, Route};
use threadgate_adapter::{Inbox, ListenError, SendError};
use tokio::time::{Instant, timeout};

use crate::catch_up::CatchUp;
use crate::directory::Directory;
use crate::gateway::{End, Signal, Socket};
use crate::incoming::Reader;
use crate::rest::{self, Rest, TIMEOUT, patiently};
use crate::{commands, interactions};

/// A checkpoint stays this far behind, since Discord can be slow to send a message on.
const CHECKPOINT_LAG: Duration = Duration::from_secs(60);
/// Submissions that may wait for one commit.
const BATCH: usize = 256;
/// Of a thousand a day. Past the last one, Discord resets the bot's token.
const LOW_ALLOWANCE: u64 = 100;
/// A connection that ends sooner than this after a reconnection goes back to the engine's back-off.
const SETTLED: Duration = Duration::from_secs(5);

pub struct Listener {
    rest: Arc<Rest>,
    directory: Arc<Directory>,
    session: Option<Session>,
    commands_registered: bool,
}

struct Session {
    id: String,
    resume_url: String,
    bot: UserId,
    application: ApplicationId,
    guilds: Vec<GuildId>,
    clock: Clock,
    /// Of the last event that is durable.
    sequence: u64,
    /// `None` until what was missed before this session has been submitted.
    checkpoint: Option<Timestamp>,
}

/// Discord's time, which message ids are made of. Ours may be ahead, and a checkpoint must never be.
#[derive(Clone, Copy)]
struct Clock {
    started: Timestamp,
    at: Instant,
}

/// What follows once all before it is durable.
enum Progress {
    Sequence(u64),
    Connected(u64),
    AliveAfter(Instant),
}

impl Listener {
    pub fn new(rest: Arc<Rest>, directory: Arc<Directory>) -> Self {
        Self { rest, directory, session: None, commands_registered: false }
    }

    pub async fn run(&mut self, inbox: &Arc<dyn Inbox>) -> ListenError {
        let mut reconnected: Option<Instant> = None;
        loop {
            let Err(end) = self.connect(inbox).await;
            match end {
                End::Moved => {}
                End::SessionOver => self.session = None,
                End::Failed(error) => return error,
            }
            if reconnected.replace(Instant::now()).is_some_and(|last| last.elapsed() < SETTLED) {
                return ListenError::Disconnected("Discord's gateway keeps ending the session".to_owned());
            }
        }
    }

    async fn connect(&mut self, inbox: &Arc<dyn Inbox>) -> Result<Infallible, End> {
        let _readiness = Readiness(inbox.as_ref());
        let (signals, queue) = mpsc::unbounded();
        // A session is given up if its gateway cannot be reached, since that host may be gone for good.
        let (socket, session, resuming) = match self.session.take() {
            Some(session) => {
                let mut socket = Socket::open(&session.resume_url).await?;
                socket.resume(self.rest.token(), &session.id, session.sequence).await?;
                (socket, session, true)
            }
            None => self.identify().await.map(|(socket, session)| (socket, session, false))?,
        };
        let session = self.session.insert(session);
        let application = session.application;
        let menu = async {
            if !self.commands_registered {
                match patiently(|| commands::register(&self.rest, application, inbox.commands())).await {
                    Ok(()) => self.commands_registered = true,
                    Err(error) => {
                        tracing::warn!(error = %SendError::from(error), "could not list slash commands");
                    }
                }
            }
            std::future::pending().await
        };
        let reader = Reader { directory: &self.directory, bot: session.bot };
        let submitting = async {
            if session.checkpoint.is_none() {
                session.catch_up(&self.rest, reader, inbox.as_ref()).await?;
            }
            inbox.set_connected(!resuming);
            session.submit(queue, reader, inbox.as_ref()).await
        };
        tokio::select! {
            biased;
            end = submitting => end,
            end = receive(socket, resuming, signals, &self.rest, inbox) => end,
            end = menu => end,
        }
    }

    async fn identify(&self) -> Result<(Socket, Session), End> {
        let response =
            patiently(|| self.rest.call(Request::new(Route::GatewayBot, LightMethod::Get))).await?;
        let clock = Clock::of(&response);
        let gateway: BotGateway = rest::read(response).await?;
        if let Some(wait) = wait_to_identify(&gateway.session_start_limit) {
            tracing::warn!(?wait, "Discord allows few more connections today, so this one waits");
            tokio::time::sleep(wait).await;
        }
        let mut socket = Socket::open(&gateway.url).await?;
        socket.identify(self.rest.token()).await?;
        let ready = async {
            loop {
                if let Signal::Dispatch { sequence, event } = socket.next().await?
                    && let Event::Ready(ready) = *event
                {
                    return Ok::<_, End>((sequence, ready.ready));
                }
            }
        };
        let (sequence, ready) = match timeout(TIMEOUT, ready).await.map_err(End::disconnected)? {
            // The last one was under five seconds ago. Asking again at once would only use up more.
            Err(End::SessionOver) => return Err(End::disconnected("it refused a new session")),
            other => other?,
        };
        let session = Session {
            id: ready.session_id,
            resume_url: ready.resume_gateway_url,
            bot: ready.user.id,
            application: ready.application.id,
            guilds: ready.guilds.iter().map(|guild| guild.id).collect(),
            clock,
            sequence,
            checkpoint: None,
        };
        Ok((socket, session))
    }
}

/// Reads the socket without pause, so that heartbeats and interactions never wait for the queue.
async fn receive(
    mut socket: Socket,
    mut replaying: bool,
    queue: UnboundedSender<Signal>,
    rest: &Arc<Rest>,
    inbox: &Arc<dyn Inbox>,
) -> Result<Infallible, End> {
    loop {
        let signal = socket.next().await?;
        match &signal {
            Signal::Dispatch { event, .. } => match event.as_ref() {
                Event::InteractionCreate(created) => interactions::handle(rest, inbox, &created.interaction),
                Event::Resumed(_) => replaying = false,
                _ => {}
            },
            Signal::AliveAfter(_) if replaying => continue,
            Signal::AliveAfter(_) => {}
        }
        queue.unbounded_send(signal).map_err(End::disconnected)?;
        // Lets a message be submitted before a press that follows it.
        tokio::task::yield_now().await;
    }
}

impl Session {
    async fn catch_up(&mut self, rest: &Rest, reader: Reader<'_>, inbox: &dyn Inbox) -> Result<(), End> {
        let started = self.clock.started;
        let through = match inbox.resume_point().await? {
            Some(point) => {
                let missed = CatchUp::new(rest, reader, &point, started).missed(&self.guilds).await?;
                let receipts: Vec<_> = missed.into_iter().map(|inbound| inbox.submit(inbound)).collect();
                try_join_all(receipts).await?;
                point.since.max(started - CHECKPOINT_LAG)
            }
            None => started,
        };
        inbox.checkpoint(through).await?;
        self.checkpoint = Some(through);
        Ok(())
    }

    async fn submit(
        &mut self,
        queue: UnboundedReceiver<Signal>,
        reader: Reader<'_>,
        inbox: &dyn Inbox,
    ) -> Result<Infallible, End> {
        let submissions = queue.then(|signal| async move {
            let (progress, heard) = match signal {
                Signal::AliveAfter(moment) => (Progress::AliveAfter(moment), Vec::new()),
                Signal::Dispatch { sequence, event } => match *event {
                    Event::Resumed(_) => (Progress::Connected(sequence), Vec::new()),
                    event => (Progress::Sequence(sequence), reader.dispatch(event).await?),
                },
            };
            let receipts: Vec<_> = heard.into_iter().map(|inbound| inbox.submit(inbound)).collect();
            Ok::<_, End>(async move { Ok::<_, End>(try_join_all(receipts).await.map(|_| progress)?) })
        });
        let mut durable = submissions.try_buffered(BATCH).boxed();
        while let Some(progress) = durable.try_next().await? {
            match progress {
                Progress::Sequence(sequence) => self.sequence = sequence,
                Progress::Connected(sequence) => {
                    self.sequence = sequence;
                    inbox.set_connected(true);
                }
                Progress::AliveAfter(moment) => {
                    let through = self.clock.time(moment) - CHECKPOINT_LAG;
                    if self.checkpoint < Some(through) {
                        inbox.checkpoint(through).await?;
                        self.checkpoint = Some(through);
                    }
                }
            }
        }
        Err(End::disconnected("it stopped sending"))
    }
}

impl Clock {
    fn of(response: &reqwest::Response) -> Self {
        let date = response
            .headers()
            .get(reqwest::header::DATE)
            .and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date.as_bytes()).ok());
        Self { started: date.unwrap_or_else(Timestamp::now), at: Instant::now() }
    }

    fn time(self, moment: Instant) -> Timestamp {
        self.started + moment.duration_since(self.at)
    }
}

/// Spreads a low allowance over the time until it is renewed, so that no crash loop can use it up.
fn wait_to_identify(limit: &SessionStartLimit) -> Option<Duration> {
    let share = || Duration::from_millis(limit.reset_after / limit.remaining.max(1));
    (limit.remaining < LOW_ALLOWANCE).then(share)
}

/// Reports the disconnection however the connection ends, cancellation included.
struct Readiness<'a>(&'a dyn Inbox);

impl Drop for Readiness<'_> {
    fn drop(&mut self) {
        self.0.set_connected(false);
    }
}
