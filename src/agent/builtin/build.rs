//! A build. A reply is stored before its calls run, and each result before the next call, so the
//! transcript always says how far the work came, and at most one call's effect is in doubt.

use super::dialogue::Dialogue;
use super::prompts;
use super::tools::{BUILD_TOOLS, BuildCall, Desk, QUESTION_SENT, Writing};
use crate::agent::model::Completion;
use crate::agent::{BuildEnd, RunError, Step};
use crate::domain::approval::ConfirmedPlan;
use crate::domain::plan::Usage;
use crate::domain::transcript::{Entry, ToolCall};
use crate::workspace::WritableCopy;

const EDIT_IN_DOUBT: &str = "This edit was interrupted, and may or may not be applied. Read the file to see.";
const NO_SUMMARY: &str = "The agent finished without a summary.";

pub struct Build<'a> {
    pub plan: &'a ConfirmedPlan,
    pub copy: &'a WritableCopy,
    pub dialogue: Dialogue<'a>,
    pub desk: Desk<'a>,
}

impl Build<'_> {
    pub async fn run(mut self, mut spent: Usage) -> Result<BuildEnd, RunError> {
        let mut calls = self.dialogue.history.open_calls();
        match calls.first().map(BuildCall::parse) {
            Some(Ok(BuildCall::Write(Writing::RunCommand { command }))) => {
                return Ok(BuildEnd::Interrupted { command });
            }
            // Unlike the other calls, an edit that is made twice can differ from one made once.
            Some(Ok(BuildCall::Write(Writing::EditFile { .. }))) => {
                let result = self.dialogue.result(&calls.remove(0), EDIT_IN_DOUBT.to_owned());
                self.dialogue.record(Step { entries: vec![result], ..Step::default() }).await?;
            }
            _ => {}
        }
        let system = prompts::build(self.plan);
        let mut steps_left = self.desk.limits.task_steps;
        loop {
            self.carry_out(&calls).await?;
            if let Some(end) = self.end() {
                return Ok(end);
            } else if self.plan.terms().cap.is_reached_by(spent) {
                return Ok(BuildEnd::CapReached);
            } else if steps_left == 0 {
                return Ok(BuildEnd::StepLimit);
            }
            steps_left -= 1;
            let Completion { reply, usage } = self.dialogue.ask(&system, &BUILD_TOOLS).await?;
            spent += usage;
            calls = reply.calls.clone();
            let activity = calls.first().and_then(activity);
            let step = Step { entries: vec![Entry::Reply(reply)], usage, activity, ..Step::default() };
            self.dialogue.record(step).await?;
        }
    }

    async fn carry_out(&mut self, calls: &[ToolCall]) -> Result<(), RunError> {
        for (index, call) in calls.iter().enumerate() {
            let mut step = Step { activity: calls.get(index + 1).and_then(activity), ..Step::default() };
            let output = match BuildCall::parse(call) {
                Err(refusal) => refusal,
                Ok(BuildCall::Desk(call)) => self.desk.run(call, &mut step.artifacts).await,
                Ok(BuildCall::Write(call)) => call.run(self.copy, self.desk.limits).await,
                Ok(BuildCall::Ask(_)) => QUESTION_SENT.to_owned(),
            };
            step.entries.push(self.dialogue.result(call, output));
            self.dialogue.record(step).await?;
        }
        Ok(())
    }

    /// Read from the transcript alone, so that a build whose end was lost finds it again for free.
    fn end(&self) -> Option<BuildEnd> {
        let reply = self.dialogue.history.last_word()?;
        if reply.calls.is_empty() {
            let summary = Some(reply.text.trim()).filter(|text| !text.is_empty()).unwrap_or(NO_SUMMARY);
            return Some(BuildEnd::Done { summary: summary.to_owned() });
        }
        let question = |call| match BuildCall::parse(call) {
            Ok(BuildCall::Ask(question)) => Some(question),
            Ok(BuildCall::Desk(_) | BuildCall::Write(_)) | Err(_) => None,
        };
        let questions: Vec<_> = reply.calls.iter().filter_map(question).collect();
        (!questions.is_empty()).then(|| BuildEnd::Question(questions.join("\n\n")))
    }
}

fn activity(call: &ToolCall) -> Option<String> {
    match BuildCall::parse(call).ok()? {
        BuildCall::Desk(call) => Some(call.activity()),
        BuildCall::Write(call) => Some(call.activity()),
        BuildCall::Ask(_) => None,
    }
}
