//! A review. Each page of the diff gets a fresh context that holds all of it, and needs its own report,
//! so "no findings" always covers every line.

mod pages;

use std::path::Path;

use super::dialogue::{Dialogue, Role};
use super::quoting;
use super::tools::{Desk, ReviewCall};
use crate::agent::model::{Completion, Model};
use crate::agent::{Journal, RunError, Step};
use crate::domain::excerpt::byte_size;
use crate::domain::outcome::{Finding, Scrutiny};
use crate::domain::plan::{Cap, Usage};
use crate::domain::transcript::{Entry, ToolCall};

/// Nobody reviews more than this well, and a model would spend the whole cap on trying.
const MOST_DIFF_BYTES: usize = 2 << 20;
const REMINDERS: u32 = 2;

const STEER: &str = "After the plan was confirmed, its people also asked for this:";
const REMINDER: &str =
    "Only a call of report_review counts. Call it now, with an empty list if you found nothing.";
const LAST_STEP: &str = "This is your last step. Read no more: call report_review.";
const REPORT_AGAIN: &str = "Another report in this reply was refused. Send all findings again, in one call.";

pub struct Review<'a> {
    pub model: &'a Model,
    pub role: &'a Role,
    pub desk: Desk<'a>,
    pub focus: Scrutiny,
    pub cap: Cap,
}

impl Review<'_> {
    pub async fn run(self, diff: &Path, steers: &[String]) -> Result<(Vec<Finding>, Usage), RunError> {
        let (mut findings, mut spent) = (Vec::new(), Usage::default());
        let diff = pages::read(diff, MOST_DIFF_BYTES).await.map_err(|error| {
            RunError::Failed(format!("The diff could not be read for review: {}.", error.kind()))
        })?;
        let Some(diff) = diff else {
            let most = byte_size(MOST_DIFF_BYTES as u64);
            let text =
                format!("Not reviewed: the diff is larger than the limit of {most}. Split the change.");
            return Ok((vec![self.unfinished(text)], spent));
        };
        let pages = pages::split(&diff, self.desk.limits.tool_result_bytes);
        for (number, page) in (1..).zip(&pages) {
            let steers = steers.iter().map(|steer| quoting::block(STEER, steer));
            let opening = steers.chain([page.quoted(number, pages.len())]).collect::<Vec<_>>().join("\n\n");
            let Some(report) = self.judge(opening, &mut spent).await? else {
                let (cap, count) = (self.cap, pages.len());
                let text = format!(
                    "Not reviewed in full: the cap of {cap} was reached at page {number} of {count}."
                );
                findings.push(self.unfinished(text));
                break;
            };
            for finding in report {
                if !findings.contains(&finding) {
                    findings.push(finding);
                }
            }
        }
        Ok((findings, spent))
    }

    /// `None` if the review by itself has spent the task's cap.
    async fn judge(&self, opening: String, spent: &mut Usage) -> Result<Option<Vec<Finding>>, RunError> {
        let mut dialogue = Dialogue::new(self.model, self.role, self.desk.limits, None, &Unrecorded);
        dialogue.history.open_with(opening);
        let (steps, mut reminders) = (self.desk.limits.turn_steps, 0);
        for number in 1..=steps {
            if self.cap.is_reached_by(*spent) {
                return Ok(None);
            } else if number == steps {
                dialogue.hear(vec![Entry::Note(LAST_STEP.to_owned())]).await;
            }
            let Completion { reply, usage } = dialogue.ask().await?;
            *spent += usage;
            let answers = match self.answer(&reply.calls, &dialogue).await {
                Answer::Reported(findings) => return Ok(Some(findings)),
                Answer::Results(results) if !results.is_empty() => results,
                Answer::Results(_) if reminders == REMINDERS => break,
                Answer::Results(_) => {
                    reminders += 1;
                    vec![Entry::Note(REMINDER.to_owned())]
                }
            };
            dialogue.hear([Entry::Reply(reply)].into_iter().chain(answers).collect()).await;
        }
        Err(RunError::Failed("The model gave no report on the change, so it is not reviewed.".to_owned()))
    }

    /// A report counts only if none beside it was refused, which might have held a finding.
    async fn answer(&self, calls: &[ToolCall], dialogue: &Dialogue<'_>) -> Answer {
        let (mut results, mut reports, mut refused) = (Vec::new(), Vec::new(), false);
        for call in calls {
            let output = match ReviewCall::parse(call, dialogue.tools()) {
                Err(refusal) => refusal,
                Ok(ReviewCall::Desk(call)) => self.desk.run(call, &mut Vec::new()).await,
                Ok(ReviewCall::Report(Ok(report))) => {
                    reports.push(report);
                    REPORT_AGAIN.to_owned()
                }
                Ok(ReviewCall::Report(Err(refusal))) => {
                    refused = true;
                    refusal
                }
            };
            results.push(dialogue.result(call, output));
        }
        if refused || reports.is_empty() {
            return Answer::Results(results);
        }
        Answer::Reported(reports.into_iter().flat_map(|report| report.findings(self.focus)).collect())
    }

    /// What was not read must not pass for reviewed.
    fn unfinished(&self, text: String) -> Finding {
        Finding { source: self.focus, text, blocking: true }
    }
}

enum Answer {
    Reported(Vec<Finding>),
    Results(Vec<Entry>),
}

/// A review changes nothing, so one that breaks off starts again and needs no journal.
struct Unrecorded;

#[async_trait::async_trait]
impl Journal for Unrecorded {
    async fn record(&self, _: Step) -> Result<Vec<Entry>, RunError> {
        Ok(Vec::new())
    }

    fn preview(&self, _: &str) {}

    fn clear_preview(&self) {}

    fn show_activity(&self, _: &str) {}
}
