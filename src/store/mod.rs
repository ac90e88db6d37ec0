//! Everything that must survive a restart. Each query is written once for SQLite and PostgreSQL, as a
//! method of [`Tx`] in the file of its table.

mod access;
mod audit;
mod conversations;
mod dialect;
mod error;
mod inputs;
mod outbox;
mod runs;
mod tasks;
mod writer;

use futures::future::BoxFuture;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::AnyConnection;
use tokio::sync::mpsc;

pub use access::Known;
pub use conversations::Binding;
pub use dialect::Database;
pub use error::{Result, StoreError, outlasting_outages};
pub use outbox::Parcel;
pub use runs::{Claim, Lease};
pub use tasks::Listed;

use self::writer::{Message, Writer};
use crate::domain::ids::{IdSource, RunId};

pub type Clock = fn() -> Timestamp;

#[derive(Clone)]
pub struct Store {
    writer: mpsc::UnboundedSender<Message>,
}

/// The open transaction. Nothing slow may be awaited while it is held.
pub struct Tx {
    connection: AnyConnection,
    handoffs: Vec<Handoff>,
    pub now: Timestamp,
    pub ids: IdSource,
}

/// Work that a commit has made due. It is given to the local workers in the order of the commits.
#[derive(Debug)]
pub enum Handoff {
    Run(Claim),
    Cancel(RunId),
    Deliver(Box<Parcel>),
}

/// A piece of work on the store, over data that it owns. It may be run again after a rollback.
pub trait Work<D, T>:
    for<'t> Fn(&'t mut Tx, &'t D) -> BoxFuture<'t, Result<T>> + Send + Sync + 'static
{
}

impl<D, T, F> Work<D, T> for F where
    F: for<'t> Fn(&'t mut Tx, &'t D) -> BoxFuture<'t, Result<T>> + Send + Sync + 'static
{
}

impl Store {
    /// Migrates the database. It refuses one that another daemon is using.
    pub async fn open(
        database: Database,
        clock: Clock,
        seed: u32,
    ) -> Result<(Self, mpsc::UnboundedReceiver<Handoff>)> {
        let (handoffs, due) = mpsc::unbounded_channel();
        let (writer, messages) = mpsc::unbounded_channel();
        tokio::spawn(Writer::open(database, clock, seed, handoffs).await?.serve(messages));
        Ok((Self { writer }, due))
    }

    /// Queues the work at once, whether or not the future is polled, and resolves when it is durable.
    /// Work that is queued together shares a commit.
    pub fn write<D, T, W>(&self, data: D, work: W) -> impl Future<Output = Result<T>> + use<D, T, W>
    where
        D: Send + Sync + 'static,
        T: Send + 'static,
        W: Work<D, T>,
    {
        writer::submit(&self.writer, Message::Write, data, work)
    }

    /// Runs queries that change nothing. They see only what is committed, and wait for no disk.
    pub fn read<D, T, W>(&self, data: D, work: W) -> impl Future<Output = Result<T>> + use<D, T, W>
    where
        D: Send + Sync + 'static,
        T: Send + 'static,
        W: Work<D, T>,
    {
        writer::submit(&self.writer, Message::Read, data, work)
    }

    /// Finishes what is queued, and lets go of the database.
    pub async fn close(&self) {
        if self.writer.send(Message::Close).is_ok() {
            self.writer.closed().await;
        }
    }
}

impl Tx {
    fn millis(&self) -> i64 {
        self.now.as_millisecond()
    }

    fn fresh_id(&mut self) -> i64 {
        self.ids.next(self.now)
    }
}

fn encode(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}

fn decode<T: DeserializeOwned>(json: impl AsRef<str>) -> Result<T> {
    Ok(serde_json::from_str(json.as_ref())?)
}

/// PostgreSQL refuses a NUL in text. JSON escapes it, so only bare text needs this.
fn without_nul(text: &str) -> String {
    text.replace('\0', "")
}
