//! `[limits]`.

use std::time::Duration;

use super::table::{Parsed, Table};
use super::values::{count, dollars};
use crate::domain::plan::Money;
use crate::domain::policy::Limits;

pub(super) fn read(table: &Table) -> Limits {
    table.ignore(&["person_day_usd", "day_usd"], "this version caps each task, but not a day's spending");
    let default = Limits::default();
    // 32 bits are plenty, and keep these clear of what a semaphore or a deadline can hold.
    let size = |key| table.get(key, count::<u32>).map(|size| size as usize);
    let time = |key| table.get(key, count::<u32>).map(|seconds| Duration::from_secs(seconds.into()));
    Limits {
        queue: size("queue").unwrap_or(default.queue),
        concurrent_turns: size("concurrent_turns").unwrap_or(default.concurrent_turns),
        concurrent_tasks: size("concurrent_tasks").unwrap_or(default.concurrent_tasks),
        task_usd: table.get("task_usd", cap).unwrap_or(default.task_usd),
        task_tokens: table.get("task_tokens", count).unwrap_or(default.task_tokens),
        request_bytes: size("request_bytes").unwrap_or(default.request_bytes),
        attachment_bytes: table.get("attachment_bytes", count).unwrap_or(default.attachment_bytes),
        messages_per_minute: table.get("messages_per_minute", count).unwrap_or(default.messages_per_minute),
        tool_result_bytes: size("tool_result_bytes").unwrap_or(default.tool_result_bytes),
        stored_result_bytes: size("stored_result_bytes").unwrap_or(default.stored_result_bytes),
        command_time: time("command_seconds").unwrap_or(default.command_time),
        task_steps: table.get("task_steps", count).unwrap_or(default.task_steps),
        turn_steps: table.get("turn_steps", count).unwrap_or(default.turn_steps),
        repairs: table.get("repairs", count_or_none).unwrap_or(default.repairs),
        remind_after: time("remind_seconds").unwrap_or(default.remind_after),
    }
}

fn count_or_none(value: &str) -> Parsed<u32> {
    if value == "0" { Ok(0) } else { count(value) }
}

fn cap(value: &str) -> Parsed<Money> {
    match (dollars(value)? * 1e6).round() as u64 {
        0 => Err("a cap of nothing would stop every task at once".to_owned()),
        millionths => Ok(Money(millionths)),
    }
}
