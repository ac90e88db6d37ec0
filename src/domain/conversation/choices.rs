//! The one card of choices that a conversation has open.

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Button, Document, View};

use super::{Conversation, Request};
use crate::domain::access::Caller;
use crate::domain::command::{Manner, Target, choice_button};
use crate::domain::context::Context;
use crate::domain::excerpt::{excerpt, squeeze};
use crate::domain::ids::PostId;
use crate::domain::letter::{Address, Content, Letter};
use crate::domain::refusal::Refusal;
use crate::domain::transcript::Utterance;

const MOST_BUTTONS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Choices {
    /// The request that it belongs to, which names the card.
    request: u32,
    card: PostId,
    address: Address,
    pub between: Between,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Between {
    /// The answers to the assistant's question.
    Answers(Vec<String>),
    /// What to do about a change that the mode did not let the assistant propose.
    Manners {
        title: String,
        manners: Vec<Manner>,
    },
    Repos(Vec<String>),
}

impl Conversation {
    pub(super) fn offer(&mut self, request: &Request, between: Between, context: &mut Context) {
        self.close_choices(Some("Replaced by a newer card."), context);
        let (address, card) = (request.address.clone(), context.id());
        let p = context.surfaces.command_prefix(&address.thread.platform);
        let (hint, labels) = match &between {
            Between::Answers(answers) => {
                (format!("Or type {p}choose Q{} 1, or answer in words.", request.number), answers.clone())
            }
            Between::Repos(names) => {
                (format!("Or type {p}repo NAME. Your request waits until then."), names.clone())
            }
            Between::Manners { manners, .. } if manners.is_empty() => {
                ("No mode of this repository makes changes.".into(), Vec::new())
            }
            Between::Manners { manners, .. } => {
                let commands: Vec<_> = manners.iter().map(|manner| format!("{p}{}", manner.name())).collect();
                let label =
                    |manner: &Manner| if *manner == Manner::Plan { "Plan it" } else { "Do it" }.to_owned();
                (
                    format!("In this mode I change nothing. Press, or type {}.", commands.join(" or ")),
                    manners.iter().map(label).collect(),
                )
            }
        };
        let target = Target::Request(request.number, Some(self.id));
        let buttons =
            (1..=MOST_BUTTONS).zip(&labels).map(|(number, label)| choice_button(target, number, label));
        let choices = Choices { request: request.number, card, address, between };
        self.draw(&choices, &hint, buttons.collect(), context);
        self.choices = Some(Box::new(choices));
    }

    /// With no closing words the card is taken away.
    pub(super) fn close_choices(&mut self, closing: Option<&str>, context: &mut Context) {
        match (self.choices.take(), closing) {
            (Some(choices), Some(closing)) => self.draw(&choices, closing, Vec::new(), context),
            (Some(choices), None) => {
                context.send(Letter::new(choices.card, &choices.address, Content::Withdrawn))
            }
            (None, _) => {}
        }
    }

    pub(super) fn choose(
        &mut self,
        caller: &Caller,
        request: u32,
        number: usize,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let open = self.open_choices(caller).filter(|choices| choices.request == request);
        let index = number.wrapping_sub(1);
        match open.ok_or(Refusal::ChoiceGone)?.between.clone() {
            Between::Repos(names) => {
                self.set_repo(caller, Some(names.get(index).ok_or(Refusal::BadChoice)?), context)
            }
            Between::Manners { manners, .. } => {
                self.take_up(caller, *manners.get(index).ok_or(Refusal::BadChoice)?, context)
            }
            Between::Answers(answers) => {
                let answer = answers.get(index).ok_or(Refusal::BadChoice)?;
                let closing = format!("{} chose: {}", caller.actor.person.name, excerpt(answer, 200));
                self.ask_for(caller, answer.clone(), None, &closing, context)
            }
        }
    }

    pub(super) fn take_up(
        &mut self,
        caller: &Caller,
        manner: Manner,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let Some(Between::Manners { title, .. }) = self.open_choices(caller).map(|choices| &choices.between)
        else {
            return Err(Refusal::NeedsRequest(manner.name()));
        };
        let words = format!("I take up your offer, so propose it now: {title}");
        let closing = format!("{} asked me to {} it.", caller.actor.person.name, manner.name());
        self.ask_for(caller, words, Some(manner), &closing, context)
    }

    fn ask_for(
        &mut self,
        caller: &Caller,
        words: String,
        manner: Option<Manner>,
        closing: &str,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        self.admit(caller, context.policy)?;
        let mode = manner.map(|manner| self.mode_for(manner, caller, context.policy)).transpose()?;
        let words = Utterance::typed(caller, words, &context.policy.limits)?;
        let mut request =
            Request { mode, ..Request::new((&caller.actor).into(), caller.address.clone(), words) };
        self.register(&mut request);
        self.notice_speaker(&caller.actor.person.account);
        self.close_choices(Some(closing), context);
        self.take(request, context);
        Ok(())
    }

    fn open_choices(&self, caller: &Caller) -> Option<&Choices> {
        self.choices.as_deref().filter(|choices| choices.address.thread == caller.address.thread)
    }

    fn draw(&self, choices: &Choices, footer: &str, buttons: Vec<Button>, context: &mut Context) {
        let lead = match &choices.between {
            Between::Answers(answers) => {
                let numbered =
                    (1..).zip(answers).map(|(number, answer)| format!("{number}. {}", excerpt(answer, 200)));
                numbered.collect::<Vec<_>>().join("\n")
            }
            Between::Manners { title, .. } => format!("I could do this: {}", excerpt(title, 200)),
            Between::Repos(names) => {
                format!("Which repository do you mean: {}?", excerpt(&names.join(", "), 600))
            }
        };
        let mut body = Document::text(format!("{lead}\n{footer}"));
        squeeze(&mut body.blocks, |blocks| context.surfaces.fits(&choices.address.thread.platform, blocks));
        let content = Content::Card(View { buttons, ..body.into() });
        context.send(Letter::new(choices.card, &choices.address, content).within(self.id));
    }
}
