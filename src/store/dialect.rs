//! All that differs between SQLite and PostgreSQL: connecting, keeping other daemons out, triggers and storage hints.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyConnectOptions;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AssertSqlSafe, ConnectOptions, SqlSafeStr, raw_sql};

use super::{Result, StoreError};

const MIGRATIONS: [(&str, &str); 1] = [("schema", include_str!("../../migrations/0001_schema.sql"))];

const APPEND_ONLY: &str = "/* audit is append-only */";
const APPEND_ONLY_SQLITE: &str = "
    CREATE TRIGGER audit_unchanged BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'audit is append-only'); END;
    CREATE TRIGGER audit_kept BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'audit is append-only'); END;";
const APPEND_ONLY_POSTGRES: &str = "
    CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''audit is append-only''; END';
    CREATE TRIGGER audit_kept BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION refuse_change();";

/// PostgreSQL's code for a lock that was not had in time.
const LOCK_NOT_AVAILABLE: &str = "55P03";

#[derive(Clone, Debug)]
pub enum Database {
    Sqlite(PathBuf),
    Postgres(SecretString),
}

impl Database {
    /// Keeps other daemons off a SQLite file for as long as the result is held. On PostgreSQL the
    /// connection holds the lock.
    pub(super) fn lock_file(&self) -> Result<Option<File>> {
        let Self::Sqlite(path) = self else { return Ok(None) };
        // SQLite gives its log files the mode of the database.
        open_private(path)?;
        let lock = open_private(&path.with_extension("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Err(StoreError::InUse(path.display().to_string())),
            Err(TryLockError::Error(cause)) => Err(StoreError::File { path: path.clone(), cause }),
        }
    }

    pub(super) async fn connect(&self) -> Result<AnyConnection> {
        sqlx::any::install_default_drivers();
        let (options, set_up) = match self {
            Self::Sqlite(path) => (
                sqlite_url(path).parse::<AnyConnectOptions>()?,
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
            ),
            // The wait covers the moment that the server needs to notice a killed daemon.
            Self::Postgres(url) => (
                url.expose_secret().parse()?,
                "SET lock_timeout = '3s'; DO 'BEGIN PERFORM pg_advisory_lock(7420, 1); END'",
            ),
        };
        let mut connection = options.disable_statement_logging().connect().await?;
        match raw_sql(set_up).execute(&mut connection).await {
            Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(LOCK_NOT_AVAILABLE) => {
                Err(StoreError::InUse("this PostgreSQL database".to_owned()))
            }
            outcome => Ok(outcome.map(|_| connection)?),
        }
    }

    pub(super) async fn migrate(&self, connection: &mut AnyConnection) -> Result<()> {
        let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
            let sql = match self {
                // Either saves a second tree for the key, and so a page in every commit.
                Self::Sqlite(_) => sql
                    .replace("BIGINT PRIMARY KEY", "INTEGER PRIMARY KEY")
                    .replace("/* clustered */", "WITHOUT ROWID")
                    .replace(APPEND_ONLY, APPEND_ONLY_SQLITE),
                Self::Postgres(_) => sql.replace(APPEND_ONLY, APPEND_ONLY_POSTGRES),
            };
            Migration::new(
                version,
                name.into(),
                MigrationType::Simple,
                AssertSqlSafe(sql).into_sql_str(),
                false,
            )
        });
        Ok(Migrator::with_migrations(migrations.collect()).run(connection).await?)
    }
}

/// sqlx's own URL for a path leaves `%` as it is, and then decodes it.
fn sqlite_url(path: &Path) -> String {
    let encoded: String = url::form_urlencoded::byte_serialize(path.as_os_str().as_encoded_bytes()).collect();
    format!("sqlite:{}", encoded.replace('+', "%20"))
}

fn open_private(path: &Path) -> Result<File> {
    let opened = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    opened.map_err(|cause| StoreError::File { path: path.to_owned(), cause })
}
