//! A store on a database of its own, under a clock that the test moves.

use std::cell::Cell;

use jiff::{SignedDuration, Timestamp};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use threadgate::domain::ids::PostId;
use threadgate::domain::letter::Letter;
use threadgate::store::{Claim, Database, Handoff, Parcel, Store, StoreError};
use threadgate_adapter::{Document, Platform, Thread, UserId};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::harness::Postgres;

pub const ODD_TEXT: &str = "a\0b '); -- $1 ? \\u0000 \"%_\" \r\n\u{feff}\u{202e}👨‍👩‍👧 \u{10ffff}";

thread_local! {
    /// A test and its store's writer share one thread.
    static NOW: Cell<Timestamp> = Cell::new(Timestamp::from_second(1_800_000_000).unwrap());
}

pub fn now() -> Timestamp {
    NOW.get()
}

pub fn pass(time: SignedDuration) {
    NOW.set(now() + time);
}

pub struct Site {
    pub store: Store,
    pub database: Database,
    due: UnboundedReceiver<Handoff>,
    _folder: Option<TempDir>,
}

impl Site {
    pub async fn sqlite(folder: &str) -> Self {
        let root = TempDir::new().unwrap();
        std::fs::create_dir(root.path().join(folder)).unwrap();
        Self::open(Database::Sqlite(root.path().join(folder).join("threadgate.db")), Some(root)).await
    }

    pub async fn postgres(server: &Postgres) -> Self {
        Self::open(Database::Postgres(server.url().into()), None).await
    }

    async fn open(database: Database, folder: Option<TempDir>) -> Self {
        let (store, due) = Store::open(database.clone(), now, 0).await.unwrap();
        Self { store, database, due, _folder: folder }
    }

    pub async fn reopen(&mut self) {
        self.store.close().await;
        (self.store, self.due) = Store::open(self.database.clone(), now, 0).await.unwrap();
    }

    pub async fn refusal_to_open(&self) -> StoreError {
        Store::open(self.database.clone(), now, 0).await.err().expect("the store opened")
    }

    /// Runs SQL on a connection of its own, and gives the first column of each row.
    pub async fn sql(&self, sql: &'static str) -> Vec<String> {
        self.try_sql(sql).await.unwrap()
    }

    pub async fn try_sql(&self, sql: &'static str) -> sqlx::Result<Vec<String>> {
        match &self.database {
            Database::Sqlite(path) => {
                let options = SqliteConnectOptions::new().filename(path);
                let mut connection = SqliteConnection::connect_with(&options).await.unwrap();
                let rows = sqlx::query_scalar(sql).fetch_all(&mut connection).await;
                connection.close().await.unwrap();
                rows
            }
            Database::Postgres(url) => {
                let url = secrecy::ExposeSecret::expose_secret(url);
                let mut connection = PgConnection::connect(url).await.unwrap();
                sqlx::query_scalar(sql).fetch_all(&mut connection).await
            }
        }
    }

    pub fn handoffs(&mut self) -> Vec<Handoff> {
        std::iter::from_fn(|| self.due.try_recv().ok()).collect()
    }

    pub fn parcels(&mut self) -> Vec<Parcel> {
        let parcel = |handoff| match handoff {
            Handoff::Deliver(parcel) => *parcel,
            Handoff::Run(_) | Handoff::Cancel(_) => panic!("{handoff:?} is no parcel"),
        };
        self.handoffs().into_iter().map(parcel).collect()
    }

    pub fn posts(&mut self) -> Vec<i64> {
        self.parcels().iter().map(|parcel| parcel.letter.id.0).collect()
    }

    pub fn claims(&mut self) -> Vec<Claim> {
        let claim = |handoff| match handoff {
            Handoff::Run(claim) => claim,
            Handoff::Deliver(_) | Handoff::Cancel(_) => panic!("{handoff:?} is no claim"),
        };
        self.handoffs().into_iter().map(claim).collect()
    }
}

pub fn thread(platform: &str, user: &str) -> Thread {
    Thread::direct(Platform::new(platform), &UserId::new(user))
}

pub fn letter(post: i64, text: &str) -> Letter {
    Letter::notice(PostId(post), &thread("slack", "U1").into(), Document::text(text))
}
