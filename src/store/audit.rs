//! The audit log. The database itself refuses to change or remove a row.

use jiff::Timestamp;
use sqlx::{query, query_as};

use super::{Result, Tx, without_nul};
use crate::domain::audit::{Audit, Record};
use crate::domain::ids::TaskId;

type Row = (i64, i64, String, Option<i64>, Option<i64>, Option<String>, Option<String>, String);

macro_rules! select {
    ($rest:literal) => {
        query_as::<_, Row>(concat!(
            "SELECT id, created_at, event, task, person, account, name, detail FROM audit ",
            $rest
        ))
    };
}

impl Tx {
    pub async fn audit(&mut self, audit: &Audit) -> Result<()> {
        let by = audit.by.as_ref();
        query(
            "INSERT INTO audit (id, created_at, event, task, person, account, name, detail)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(self.fresh_id())
        .bind(self.millis())
        .bind(audit.event.name())
        .bind(audit.task.map(|task| task.0))
        .bind(by.map(|by| by.id.0))
        .bind(by.map(|by| by.account.to_string()))
        .bind(by.map(|by| without_nul(&by.name)))
        .bind(without_nul(&audit.detail))
        .execute(&mut self.connection)
        .await?;
        Ok(())
    }

    /// Oldest first.
    pub async fn newest_audit(&mut self, task: Option<TaskId>, most: i64) -> Result<Vec<Record>> {
        let rows = match task {
            Some(task) => select!("WHERE task = $2 ORDER BY id DESC LIMIT $1").bind(most).bind(task.0),
            None => select!("ORDER BY id DESC LIMIT $1").bind(most),
        };
        Ok(rows.fetch_all(&mut self.connection).await?.into_iter().rev().map(record).collect())
    }

    pub async fn audit_after(&mut self, id: i64, most: i64) -> Result<Vec<Record>> {
        let rows = select!("WHERE id > $1 ORDER BY id LIMIT $2").bind(id).bind(most);
        Ok(rows.fetch_all(&mut self.connection).await?.into_iter().map(record).collect())
    }
}

fn record((id, millis, event, task, person, account, name, detail): Row) -> Record {
    let time = Timestamp::from_millisecond(millis).unwrap_or_default();
    let (task, person) = (task.map(|task| TaskId(task).to_string()), person.map(|person| person.to_string()));
    Record { id, time, event, task, person, account, name, detail }
}
