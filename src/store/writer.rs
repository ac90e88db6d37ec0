//! The one task that holds the connection. Work that arrives together shares a commit.
//!
//! A batch is run with no savepoints, since nearly all succeed. If any of it fails, it is rolled back and
//! each piece is run alone, so that one bad piece harms no other.

use std::fs::File;
use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use futures::future::BoxFuture;
use sqlx::{Connection, query};
use tokio::sync::{mpsc, oneshot};

use super::{Clock, Database, Handoff, Result, StoreError, Tx, Work};
use crate::domain::ids::IdSource;

/// Bounds how long the first of a batch waits for the last.
const LARGEST_BATCH: usize = 64;

pub(super) enum Message {
    Read(Box<dyn Piece>),
    Write(Box<dyn Piece>),
    Close,
}

pub(super) trait Piece: Send {
    /// Keeps its output until it is told the outcome.
    fn run<'t>(&'t mut self, tx: &'t mut Tx) -> BoxFuture<'t, Result<()>>;

    fn finish(self: Box<Self>, outcome: Result<()>);
}

struct Pending<D, T, W> {
    data: D,
    work: W,
    output: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<D: Send + Sync, T: Send, W: Work<D, T>> Piece for Pending<D, T, W> {
    fn run<'t>(&'t mut self, tx: &'t mut Tx) -> BoxFuture<'t, Result<()>> {
        let work = async {
            self.output = Some((self.work)(tx, &self.data).await?);
            Ok(())
        };
        AssertUnwindSafe(work)
            .catch_unwind()
            .map(|caught| caught.unwrap_or(Err(StoreError::Panicked)))
            .boxed()
    }

    fn finish(self: Box<Self>, outcome: Result<()>) {
        let Self { output, reply, .. } = *self;
        let _ = reply.send(outcome.and_then(|()| output.ok_or(StoreError::Closed)));
    }
}

pub(super) fn submit<D, T, W>(
    writer: &mpsc::UnboundedSender<Message>,
    kind: fn(Box<dyn Piece>) -> Message,
    data: D,
    work: W,
) -> impl Future<Output = Result<T>> + use<D, T, W>
where
    D: Send + Sync + 'static,
    T: Send + 'static,
    W: Work<D, T>,
{
    let (reply, outcome) = oneshot::channel();
    // If the writer is gone, the piece is dropped with its reply.
    let _ = writer.send(kind(Box::new(Pending { data, work, output: None, reply })));
    outcome.map(|outcome| outcome.unwrap_or(Err(StoreError::Closed)))
}

pub(super) struct Writer {
    database: Database,
    clock: Clock,
    tx: Tx,
    /// The connection failed, and is replaced before its next use.
    is_broken: bool,
    handoffs: mpsc::UnboundedSender<Handoff>,
    lock: Option<File>,
}

impl Writer {
    pub async fn open(
        database: Database,
        clock: Clock,
        seed: u32,
        handoffs: mpsc::UnboundedSender<Handoff>,
    ) -> Result<Self> {
        let lock = database.lock_file()?;
        let mut connection = database.connect().await?;
        database.migrate(&mut connection).await?;
        let mut tx = Tx { connection, handoffs: Vec::new(), now: clock(), ids: IdSource::new(0, seed) };
        tx.ids = IdSource::new(tx.newest_version().await?, seed);
        Ok(Self { database, clock, tx, is_broken: false, handoffs, lock })
    }

    pub async fn serve(mut self, mut messages: mpsc::UnboundedReceiver<Message>) {
        let (mut arrived, mut is_closing) = (Vec::new(), false);
        while !is_closing && messages.recv_many(&mut arrived, LARGEST_BATCH).await > 0 {
            let mut batch = Vec::new();
            for message in arrived.drain(..) {
                match message {
                    Message::Read(piece) => self.read(piece).await,
                    Message::Write(piece) => batch.push(piece),
                    Message::Close => is_closing = true,
                }
            }
            self.write(batch).await;
        }
        if let Err(error) = self.tx.connection.close().await {
            tracing::warn!(%error, "the database did not close cleanly");
        }
        // Whoever waits for the channel to close may open the database next.
        // Closing alone would leave it held by any child that is between its fork and its exec.
        if let Some(Err(error)) = self.lock.map(|lock| lock.unlock()) {
            tracing::warn!(%error, "the database's lock was not released");
        }
        drop(messages);
    }

    async fn read(&mut self, mut piece: Box<dyn Piece>) {
        let outcome = async {
            self.prepare().await?;
            piece.run(&mut self.tx).await
        };
        let outcome = outcome.await;
        self.is_broken |= outcome.is_err() && self.tx.connection.ping().await.is_err();
        piece.finish(outcome);
    }

    async fn write(&mut self, mut batch: Vec<Box<dyn Piece>>) {
        if batch.is_empty() || self.commit(&mut batch).await.is_ok() {
            return batch.into_iter().for_each(|piece| piece.finish(Ok(())));
        }
        for mut piece in batch {
            let outcome = self.commit(std::slice::from_mut(&mut piece)).await;
            piece.finish(outcome);
        }
    }

    async fn commit(&mut self, batch: &mut [Box<dyn Piece>]) -> Result<()> {
        self.prepare().await?;
        let tx = &mut self.tx;
        let attempt = async {
            query("BEGIN").execute(&mut tx.connection).await?;
            for piece in batch {
                piece.run(tx).await?;
            }
            query("COMMIT").execute(&mut tx.connection).await?;
            Ok(())
        };
        let outcome = attempt.await;
        if outcome.is_ok() {
            for handoff in self.tx.handoffs.drain(..) {
                let _ = self.handoffs.send(handoff);
            }
        } else {
            self.tx.handoffs.clear();
            self.is_broken = query("ROLLBACK").execute(&mut self.tx.connection).await.is_err();
        }
        outcome
    }

    async fn prepare(&mut self) -> Result<()> {
        if self.is_broken {
            self.tx.connection = self.database.connect().await?;
            self.is_broken = false;
        }
        self.tx.now = (self.clock)();
        Ok(())
    }
}
