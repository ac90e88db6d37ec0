//! Writes what happened on a pull request as text for a model. A part that cannot be read says so.

use std::sync::LazyLock;

use regex::Regex;

use super::{Checks, FailedCheck, Log, Pull, Remark};
use crate::workspace::error::Result;

pub const MOST_LOGS: usize = 5;
pub const RAW_LOG_BYTES: usize = 64 << 10;
const ITEM_BYTES: usize = 4 << 10;
/// Room for a section's heading and for its count of what is left out.
const FRAME_BYTES: usize = 100;

pub fn write(
    pull: &Pull,
    checks: Result<Checks>,
    reviews: Result<Vec<Remark>>,
    comments: Result<Vec<Remark>>,
    most: usize,
) -> String {
    let state = pull.state.describe();
    let mut text =
        format!("Pull request {} ({}) is {state}, at {}.\n", pull.number, pull.url, pull.head.short());
    if let Ok(Checks { passed, unfinished, failed }) = &checks {
        text += &format!("CI: {} failed, {passed} passed, {unfinished} not finished.\n", failed.len());
    }
    let each = ITEM_BYTES.min(most / 8);
    // Those with logs come first, and a section keeps its last items.
    let failures =
        checks.map(|checks| checks.failed.iter().rev().map(|check| failure(check, each)).collect());
    let remarks = |remarks: Vec<Remark>| remarks.iter().map(|said| remark(said, each)).collect();
    text += &section("Failed CI", failures, most / 2);
    text += &section("Reviews", reviews.map(remarks), most.saturating_sub(text.len()) / 2);
    text += &section("Comments", comments.map(remarks), most.saturating_sub(text.len()));
    text.truncate(text.floor_char_boundary(most));
    text
}

fn section(title: &str, items: Result<Vec<String>>, most: usize) -> String {
    let items = match items {
        Ok(items) if items.is_empty() => return format!("\n{title}: none.\n"),
        Ok(items) => items,
        Err(error) => return format!("\n{title}: could not be read, because {error}.\n"),
    };
    let mut used = FRAME_BYTES;
    let overflowing = items.iter().rposition(|item| {
        used += item.len();
        used > most
    });
    let left_out = overflowing.map_or(0, |index| index + 1);
    let note = if left_out > 0 { format!("[{left_out} more are left out.]\n") } else { String::new() };
    format!("\n{title}:\n{note}{}", items[left_out..].concat())
}

fn remark(said: &Remark, most: usize) -> String {
    let about = said.about.as_ref().map(|about| format!(" ({})", about.escape_debug())).unwrap_or_default();
    format!("- {}{about}\n{}", said.author, indented(&head(&said.text, most)))
}

fn failure(check: &FailedCheck, most: usize) -> String {
    let log = match &check.log {
        Some(Log::Tail(Ok(log))) => format!("The end of its log:\n{}", log_end(log, most)),
        Some(Log::Tail(Err(error))) => format!("Its log could not be read, because {error}."),
        Some(Log::At(_)) | None => String::new(),
    };
    format!(
        "- {}\n{}{}",
        check.name.escape_debug(),
        indented(&head(&check.summary, most / 4)),
        indented(&log)
    )
}

/// Indented, so that no text can pass for another person's item.
fn indented(text: &str) -> String {
    text.trim().lines().map(|line| format!("  {line}\n")).collect()
}

fn head(text: &str, most: usize) -> String {
    if text.len() <= most {
        text.to_owned()
    } else {
        format!("{} […]", &text[..text.floor_char_boundary(most)])
    }
}

fn log_end(log: &str, most: usize) -> String {
    // Colours, GitLab's marks of sections, and the time on each line.
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m)\x1b\[[0-9;]*[A-Za-z]|section_(start|end):[0-9]+:[^\r\n]*\r|^[0-9-]{10}T[0-9:.]+Z |\r",
        )
        .expect("a valid pattern")
    });
    let log = NOISE.replace_all(log, "");
    // Actions goes on to log its clean-up, which would crowd out the failure.
    let last_error = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
    let log = &log[..last_error.unwrap_or(log.len())];
    log[log.ceil_char_boundary(log.len().saturating_sub(most))..].to_owned()
}
