//! Tasks, and who can find them.

use jiff::Timestamp;
use sqlx::{query, query_as, query_scalar};
use threadgate_adapter::Thread;

use super::{Result, StoreError, Tx, decode, encode};
use crate::domain::access::Account;
use crate::domain::ids::TaskId;
use crate::domain::task::Task;
use crate::domain::transcript::Entry;

/// A list holds the newest tasks only.
#[derive(Clone, Copy)]
pub enum Listed {
    Open,
    Over,
}

impl Listed {
    /// The value of `is_open`, and the length of the list.
    fn bounds(self) -> (i64, i64) {
        match self {
            Self::Open => (1, 50),
            Self::Over => (0, 10),
        }
    }
}

impl Tx {
    pub async fn next_task_id(&mut self) -> Result<TaskId> {
        let next = query_scalar("SELECT COALESCE(MAX(id), 0) + 1 FROM tasks");
        Ok(TaskId(next.fetch_one(&mut self.connection).await?))
    }

    pub async fn task(&mut self, id: TaskId) -> Result<Option<Task>> {
        let state = query_scalar::<_, String>("SELECT state FROM tasks WHERE id = $1").bind(id.0);
        state.fetch_optional(&mut self.connection).await?.map(decode).transpose()
    }

    pub async fn existing_task(&mut self, id: TaskId) -> Result<Task> {
        self.task(id).await?.ok_or_else(|| StoreError::Missing(format!("task {id}")))
    }

    /// The first `known_people` of the task's people have been saved before.
    pub async fn save_task(&mut self, task: &Task, known_people: usize) -> Result<()> {
        query(
            "INSERT INTO tasks (id, conversation, platform, thread, is_open, occupies, remind_at, state)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (id) DO UPDATE SET is_open = $5, occupies = $6, remind_at = $7, state = $8",
        )
        .bind(task.id.0)
        .bind(task.conversation.0)
        .bind(task.address.thread.platform.as_str())
        .bind(task.address.thread.id.as_str())
        .bind(i64::from(task.is_open()))
        .bind(task.occupies())
        .bind(task.remind_at().map(Timestamp::as_millisecond))
        .bind(encode(task)?)
        .execute(&mut self.connection)
        .await?;

        let (change, skipped) = if task.is_open() {
            (
                "INSERT INTO task_people (account, is_open, task) VALUES ($1, 1, $2) ON CONFLICT DO NOTHING",
                known_people,
            )
        } else {
            ("UPDATE task_people SET is_open = 0 WHERE account = $1 AND is_open = 1 AND task = $2", 0)
        };
        for account in task.people().skip(skipped) {
            query(change).bind(account.to_string()).bind(task.id.0).execute(&mut self.connection).await?;
        }
        Ok(())
    }

    /// The tasks that were asked for in this thread, oldest first.
    pub async fn tasks_in(&mut self, thread: &Thread, listed: Listed) -> Result<Vec<Task>> {
        let states = query_scalar::<_, String>(
            "SELECT state FROM tasks WHERE platform = $1 AND thread = $2 AND is_open = $3 ORDER BY id DESC LIMIT $4",
        );
        let (is_open, most) = listed.bounds();
        let states = states.bind(thread.platform.as_str()).bind(thread.id.as_str()).bind(is_open).bind(most);
        states.fetch_all(&mut self.connection).await?.into_iter().rev().map(decode).collect()
    }

    /// The tasks that this account asked for or was asked to decide on, oldest first.
    pub async fn tasks_of(&mut self, account: &Account, listed: Listed) -> Result<Vec<Task>> {
        let states = query_scalar::<_, String>(
            "SELECT state FROM task_people JOIN tasks ON tasks.id = task_people.task
             WHERE account = $1 AND task_people.is_open = $2 ORDER BY task DESC LIMIT $3",
        );
        let (is_open, most) = listed.bounds();
        let states = states.bind(account.to_string()).bind(is_open).bind(most);
        states.fetch_all(&mut self.connection).await?.into_iter().rev().map(decode).collect()
    }

    /// The task that is working in the repository's own files.
    pub async fn occupant(&mut self, repo: &str) -> Result<Option<TaskId>> {
        let id = query_scalar("SELECT id FROM tasks WHERE occupies = $1").bind(repo);
        Ok(id.fetch_optional(&mut self.connection).await?.map(TaskId))
    }

    pub async fn tasks_to_remind(&mut self) -> Result<Vec<TaskId>> {
        let due = query_scalar("SELECT id FROM tasks WHERE remind_at <= $1 ORDER BY remind_at LIMIT 100");
        Ok(due.bind(self.millis()).fetch_all(&mut self.connection).await?.into_iter().map(TaskId).collect())
    }

    /// A task's own entries with their numbers, through all its attempts.
    pub async fn steps_after(&mut self, task: TaskId, number: i64, most: i64) -> Result<Vec<(i64, Entry)>> {
        let rows = query_as::<_, (i64, String)>(
            "SELECT number, entry FROM messages WHERE task = $1 AND number > $2 ORDER BY number LIMIT $3",
        );
        let rows = rows.bind(task.0).bind(number).bind(most).fetch_all(&mut self.connection).await?;
        rows.into_iter().map(|(number, entry)| Ok((number, decode(entry)?))).collect()
    }
}
