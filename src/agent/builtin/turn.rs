//! A turn: read, then answer, ask or propose. Nothing here holds a writable copy.

use super::dialogue::Dialogue;
use super::tools::{Desk, Proposal, QUESTION_SENT, Question, TurnCall};
use crate::agent::model::Completion;
use crate::agent::{Journal, RunError, Step, TurnEnd};
use crate::domain::policy::Mode;
use crate::domain::transcript::{Entry, Reply};

const LAST_STEP: &str = "This is your last step. Read no more: answer with what you have, or propose.";
const ALREADY_ENDED: &str =
    "Error: a turn ends with one question or one proposal, so this one was not shown.";

enum Ending {
    Question(Question),
    Proposal(Box<Proposal>),
}

pub async fn run(
    mut dialogue: Dialogue<'_>,
    desk: Desk<'_>,
    mode: Mode,
    journal: &dyn Journal,
) -> Result<TurnEnd, RunError> {
    let steps = desk.limits.turn_steps;
    for number in 1..=steps {
        if number == steps {
            dialogue.hear(vec![Entry::Note(LAST_STEP.to_owned())]).await;
        }
        let Completion { reply, usage } = dialogue.ask().await?;
        if reply.calls.is_empty() {
            return answer(reply);
        }
        // Reading can be repeated safely, so a reply is stored together with its results.
        let mut step = Step { entries: vec![Entry::Reply(reply.clone())], usage, ..Step::default() };
        let mut ending = None;
        for call in &reply.calls {
            let output = match TurnCall::parse(call, dialogue.tools()) {
                Err(refusal) => refusal,
                Ok(TurnCall::Desk(call)) => {
                    journal.show_activity(&call.activity());
                    desk.run(call, &mut step.artifacts).await
                }
                Ok(TurnCall::Ask(_) | TurnCall::Propose(_)) if ending.is_some() => ALREADY_ENDED.to_owned(),
                Ok(TurnCall::Ask(question)) => {
                    ending = Some(Ending::Question(question));
                    QUESTION_SENT.to_owned()
                }
                Ok(TurnCall::Propose(proposal)) => {
                    ending = Some(Ending::Proposal(proposal));
                    proposed(mode).to_owned()
                }
            };
            step.entries.push(dialogue.result(call, output));
        }
        let Some(ending) = ending else {
            dialogue.record(step).await?;
            continue;
        };
        let entries = std::mem::take(&mut step.entries);
        if !step.artifacts.is_empty() {
            journal.record(step).await?;
        }
        return Ok(match ending {
            Ending::Question(Question { text, choices }) => {
                TurnEnd::Question { entries, question: text, choices }
            }
            Ending::Proposal(proposal) => {
                let Proposal { plan, wishes } = *proposal;
                TurnEnd::Proposal { entries, preface: reply.text.trim().to_owned(), plan, wishes }
            }
        });
    }
    Err(RunError::Failed(format!(
        "The model had no answer after {steps} steps, the limit for one turn. Ask a narrower question."
    )))
}

fn proposed(mode: Mode) -> &'static str {
    match mode {
        Mode::Governed => "The proposal is shown as a card. Nothing happens unless a person confirms it.",
        Mode::Ask => "The change is offered. Nothing happens unless a person takes up the offer.",
        Mode::Direct | Mode::Auto => {
            "The plan is handed over. A note from threadgate will say what comes of it."
        }
    }
}

fn answer(reply: Reply) -> Result<TurnEnd, RunError> {
    if reply.text.trim().is_empty() {
        return Err(RunError::Failed(
            "The model gave an empty answer. Try again, or ask in other words.".to_owned(),
        ));
    }
    Ok(TurnEnd::Answer(reply))
}
