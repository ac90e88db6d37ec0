//! A build. A reply is stored before its calls run, and each result before the next call, so the
//! transcript always says how far the work came, and at most one call's effect is in doubt.

use std::ops::ControlFlow;

use super::dialogue::Dialogue;
use super::tools::{BuildCall, Desk, QUESTION_SENT, Question, Writing};
use crate::agent::model::Completion;
use crate::agent::{BuildEnd, Leave, RunError, Step};
use crate::domain::permission::Ask;
use crate::domain::plan::{Cap, Usage};
use crate::domain::transcript::{Entry, ToolCall};
use crate::workspace::WritableCopy;

const EDIT_IN_DOUBT: &str = "This edit was interrupted, and may or may not be applied. Read the file to see.";
const DENIED: &str = "A person denied this call, so it was not run. Do not repeat it, and do not work around \
                      the denial by reaching the same effect another way. Go on without it, or ask or stop.";
const NO_SUMMARY: &str = "The agent finished without a summary.";

pub struct Build<'a> {
    pub cap: Cap,
    pub leave: Leave,
    pub copy: &'a WritableCopy,
    pub dialogue: Dialogue<'a>,
    pub desk: Desk<'a>,
}

impl Build<'_> {
    pub async fn run(mut self, mut spent: Usage) -> Result<BuildEnd, RunError> {
        let mut calls = match self.take_up().await? {
            ControlFlow::Continue(calls) => calls,
            ControlFlow::Break(end) => return Ok(end),
        };
        let mut steps_left = self.desk.limits.task_steps;
        loop {
            for (index, call) in calls.iter().enumerate() {
                if let Some(ask) = self.carry_out(call, calls.get(index + 1), self.leave).await? {
                    return Ok(BuildEnd::NeedsLeave(ask));
                }
            }
            if let Some(end) = self.end() {
                return Ok(end);
            } else if self.cap.is_reached_by(spent) {
                return Ok(BuildEnd::CapReached);
            } else if steps_left == 0 {
                return Ok(BuildEnd::StepLimit);
            }
            steps_left -= 1;
            let Completion { reply, usage } = self.dialogue.ask().await?;
            spent += usage;
            calls = reply.calls.clone();
            let step = Step { entries: vec![Entry::Reply(reply)], usage, ..self.step_before(calls.first()) };
            self.dialogue.record(step).await?;
        }
    }

    /// Settles the call at which the transcript breaks off, and gives the calls that are still to run.
    async fn take_up(&mut self) -> Result<ControlFlow<BuildEnd, Vec<ToolCall>>, RunError> {
        let calls = self.dialogue.history.open_calls();
        let Some((first, rest)) = calls.split_first() else { return Ok(ControlFlow::Continue(calls)) };
        match (self.leave.answer, self.parse(first)) {
            (Some(true), _) => {
                // Uses up the answer, so that a crash in the call cannot run it twice on one Allow.
                self.dialogue.record(self.step_before(Some(first))).await?;
                self.carry_out(first, rest.first(), Leave::default()).await?;
            }
            (Some(false), _) => self.settle(first, DENIED, rest.first()).await?,
            (None, _) if !self.dialogue.history.is_mid_step() => {
                return Ok(ControlFlow::Continue(Vec::new()));
            }
            (None, Ok(BuildCall::Write(Writing::RunCommand { command }))) => {
                return Ok(ControlFlow::Break(BuildEnd::Interrupted { command }));
            }
            // Unlike the other calls, an edit that is made twice can differ from one made once.
            (None, Ok(BuildCall::Write(Writing::EditFile { .. }))) => {
                self.settle(first, EDIT_IN_DOUBT, rest.first()).await?;
            }
            (None, _) => return Ok(ControlFlow::Continue(calls)),
        }
        Ok(ControlFlow::Continue(rest.to_vec()))
    }

    /// Runs a call and stores its result, unless a person must be asked first.
    async fn carry_out(
        &mut self,
        call: &ToolCall,
        next: Option<&ToolCall>,
        leave: Leave,
    ) -> Result<Option<Ask>, RunError> {
        let mut step = self.step_before(next);
        let output = match self.parse(call) {
            Err(refusal) => refusal,
            Ok(BuildCall::Desk(call)) => self.desk.run(call, &mut step.artifacts).await,
            Ok(BuildCall::Write(call)) => match call.ask(leave, self.copy).await {
                Ok(Some(ask)) => return Ok(Some(ask)),
                Ok(None) => call.run(self.copy, self.desk.limits).await,
                Err(refusal) => refusal,
            },
            Ok(BuildCall::Ask(_)) => QUESTION_SENT.to_owned(),
        };
        step.entries.push(self.dialogue.result(call, output));
        self.dialogue.record(step).await.map(|()| None)
    }

    /// Stores a result for a call without running it.
    async fn settle(
        &mut self,
        call: &ToolCall,
        output: &str,
        next: Option<&ToolCall>,
    ) -> Result<(), RunError> {
        let entries = vec![self.dialogue.result(call, output.to_owned())];
        self.dialogue.record(Step { entries, ..self.step_before(next) }).await
    }

    /// Read from the transcript alone, so that a build whose end was lost finds it again for free.
    fn end(&self) -> Option<BuildEnd> {
        let reply = self.dialogue.history.last_word()?;
        if reply.calls.is_empty() {
            let summary = Some(reply.text.trim()).filter(|text| !text.is_empty()).unwrap_or(NO_SUMMARY);
            return Some(BuildEnd::Done { summary: summary.to_owned() });
        }
        let question = |call| match self.parse(call) {
            Ok(BuildCall::Ask(question)) => Some(question),
            Ok(BuildCall::Desk(_) | BuildCall::Write(_)) | Err(_) => None,
        };
        let Question { text, choices } = reply.calls.iter().filter_map(question).reduce(Question::and)?;
        Some(BuildEnd::Question { question: text, choices })
    }

    /// An empty step that says what comes next.
    fn step_before(&self, next: Option<&ToolCall>) -> Step {
        let activity = next.and_then(|call| match self.parse(call).ok()? {
            BuildCall::Desk(call) => Some(call.activity()),
            BuildCall::Write(call) => Some(call.activity()),
            BuildCall::Ask(_) => None,
        });
        Step { activity, ..Step::default() }
    }

    fn parse(&self, call: &ToolCall) -> Result<BuildCall, String> {
        BuildCall::parse(call, self.dialogue.tools())
    }
}
