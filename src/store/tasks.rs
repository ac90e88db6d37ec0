//! Tasks, and who can find them.

use sqlx::{query, query_scalar};
use threadgate_adapter::Thread;

use super::{Result, StoreError, Tx, decode, encode};
use crate::domain::access::Account;
use crate::domain::ids::TaskId;
use crate::domain::task::Task;

/// A list holds the newest tasks only.
const MOST_LISTED: i64 = 50;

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
            "INSERT INTO tasks (id, conversation, platform, thread, is_open, state) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (id) DO UPDATE SET is_open = $5, state = $6",
        )
        .bind(task.id.0)
        .bind(task.conversation.0)
        .bind(task.address.thread.platform.as_str())
        .bind(task.address.thread.id.as_str())
        .bind(i64::from(task.is_open()))
        .bind(encode(task)?)
        .execute(&mut self.connection)
        .await?;

        let (change, skipped) = if task.is_open() {
            ("INSERT INTO task_people (account, task) VALUES ($1, $2) ON CONFLICT DO NOTHING", known_people)
        } else {
            ("DELETE FROM task_people WHERE account = $1 AND task = $2", 0)
        };
        for account in task.people().skip(skipped) {
            query(change).bind(account.to_string()).bind(task.id.0).execute(&mut self.connection).await?;
        }
        Ok(())
    }

    /// The open tasks that were asked for in this thread, oldest first.
    pub async fn tasks_in(&mut self, thread: &Thread) -> Result<Vec<Task>> {
        let states = query_scalar::<_, String>(
            "SELECT state FROM tasks WHERE platform = $1 AND thread = $2 AND is_open = 1 ORDER BY id DESC LIMIT $3",
        );
        let states = states.bind(thread.platform.as_str()).bind(thread.id.as_str()).bind(MOST_LISTED);
        states.fetch_all(&mut self.connection).await?.into_iter().rev().map(decode).collect()
    }

    /// The open tasks that this account asked for or must decide on, oldest first.
    pub async fn tasks_of(&mut self, account: &Account) -> Result<Vec<Task>> {
        let states = query_scalar::<_, String>(
            "SELECT state FROM task_people JOIN tasks ON tasks.id = task_people.task
             WHERE account = $1 ORDER BY task DESC LIMIT $2",
        );
        let states = states.bind(account.to_string()).bind(MOST_LISTED);
        states.fetch_all(&mut self.connection).await?.into_iter().rev().map(decode).collect()
    }
}
