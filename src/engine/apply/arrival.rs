//! An event from a platform: where it belongs, whether it is new, and how it is refused.

use std::sync::OnceLock;

use jiff::SignedDuration;
use threadgate_adapter::{Document, Event, Inbound, MessageId, Receipt, ThreadKind, View};

use super::access::account_of;
use super::{Applied, Applier, Halt, unless_refused};
use crate::domain::command::{Action, Command};
use crate::domain::context::Surfaces;
use crate::domain::conversation::{self, Conversation};
use crate::domain::ids::ConversationId;
use crate::domain::letter::{Address, Content, Letter};
use crate::domain::refusal::Refusal;
use crate::store::{self, Binding};

const PARKED: &str =
    "Something went wrong on my side, and I could not handle that. It is kept for the operator.";

pub struct Arrival {
    pub inbound: Inbound,
    /// Remembered, so that applying it again after a rollback does not count it twice.
    pub within_rate: OnceLock<bool>,
}

/// What an event refers to.
pub(super) struct Scene<'a> {
    pub arrival: &'a Arrival,
    pub conversation: Option<Conversation>,
    /// The thread is bound to that conversation already.
    pub is_bound: bool,
    /// The id for a conversation that this event begins.
    pub fresh_id: ConversationId,
    /// What the message that it replies to makes of a reply.
    pub reply_means: Option<Action>,
    /// The message that it replies to is ours, and part of a conversation.
    pub follows_us: bool,
}

impl Applier<'_> {
    pub async fn arrive(mut self, arrival: &Arrival) -> store::Result<Receipt> {
        let renamed = self.under_former_names(arrival).await?;
        let arrival = renamed.as_ref().unwrap_or(arrival);
        let inbound = &arrival.inbound;
        let scene = self.locate(arrival).await?;
        let conversation = scene.conversation.as_ref().map_or(scene.fresh_id, |conversation| conversation.id);
        if !self.tx.is_new_event(inbound, conversation).await? {
            return Ok(Receipt::Taken);
        }
        let applied = match &inbound.event {
            Event::Message(message) => self.message(scene, message).await,
            Event::Press(press) => {
                let command = match (Command::payload(&press.payload), &press.words) {
                    (Some(Ok(Command::Act(action, None))), words) => Ok(Command::Act(action, words.clone())),
                    (Some(Ok(command @ (Command::Forward(..) | Command::Choose(..)))), _) => Ok(command),
                    _ => Err(Refusal::UnknownButton),
                };
                self.command(scene, command).await
            }
            Event::Command(text) => {
                let bad_words =
                    || Err(Refusal::BadTarget(text.split_once(' ').unwrap_or_default().1.to_owned()));
                self.command(scene, Command::typed(text).unwrap_or_else(bad_words)).await
            }
            Event::Edited { message, text } => {
                let by = account_of(&inbound.thread.platform, &inbound.sender);
                let input = conversation::Input::Edited { by, message: message.clone(), text: text.clone() };
                self.amend(inbound, message, input).await
            }
            Event::Deleted { message } => {
                self.amend(inbound, message, conversation::Input::Deleted(message.clone())).await
            }
            Event::Renamed { former_thread, former_place } => {
                self.rename(inbound, former_place, former_thread).await
            }
        };
        match applied {
            Ok(receipt) => Ok(receipt),
            Err(Halt::Refused(refusal)) => self.refuse(inbound, &refusal).await,
            Err(Halt::Store(error)) => Err(error),
        }
    }

    /// Keeps an event that cannot be applied, and tells its sender if it was clearly for us.
    pub async fn park(mut self, inbound: &Inbound, cause: &str) -> store::Result<Receipt> {
        let nowhere = self.context().id();
        if !self.tx.is_new_event(inbound, nowhere).await? {
            return Ok(Receipt::Taken);
        }
        self.tx.park(inbound, cause).await?;
        let is_for_us = match &inbound.event {
            Event::Message(message) => {
                inbound.thread.kind == ThreadKind::Direct
                    || message.addressee == threadgate_adapter::Addressee::Bot
            }
            Event::Press(_) | Event::Command(_) => true,
            Event::Edited { .. } | Event::Deleted { .. } | Event::Renamed { .. } => false,
        };
        if is_for_us && unless_refused(self.identify(inbound).await)?.is_some() {
            return self.answer_privately(inbound, PARKED.to_owned()).await;
        }
        Ok(Receipt::Taken)
    }

    pub(super) async fn tell(&mut self, to: &Address, body: Document) -> Applied {
        let letter = Letter::notice(self.context().id(), to, body);
        Ok(self.tx.enqueue(letter).await?)
    }

    async fn locate<'a>(&mut self, arrival: &'a Arrival) -> store::Result<Scene<'a>> {
        let inbound = &arrival.inbound;
        let about = match &inbound.event {
            Event::Message(threadgate_adapter::Message { reply_to: Some(ours), .. }) => {
                self.tx.about(&inbound.thread.platform, ours).await?.unwrap_or_default()
            }
            Event::Message(_)
            | Event::Press(_)
            | Event::Command(_)
            | Event::Edited { .. }
            | Event::Deleted { .. }
            | Event::Renamed { .. } => Default::default(),
        };
        let bound = self.tx.bound_conversation(binding_of(inbound)).await?;
        let replied_into = about.conversation.filter(|id| match inbound.thread.kind {
            ThreadKind::Flat => bound.as_ref().is_none_or(|bound| bound.id != *id),
            // A side thread that someone opens under our message in their DM.
            ThreadKind::Direct => bound.is_none(),
            ThreadKind::Shared => false,
        });
        let (is_bound, conversation) = match replied_into {
            Some(id) => (false, self.tx.conversation(id).await?),
            None => (bound.is_some(), bound),
        };
        let (reply_means, follows_us) = (about.reply_means, about.conversation.is_some());
        Ok(Scene { arrival, conversation, is_bound, fresh_id: self.context().id(), reply_means, follows_us })
    }

    /// Edits and deletions matter only to a request that is still queued.
    async fn amend(
        &mut self,
        inbound: &Inbound,
        message: &MessageId,
        input: conversation::Input,
    ) -> Applied<Receipt> {
        if let Some(id) = self.tx.conversation_of_event(&inbound.thread.platform, message.as_str()).await?
            && let Some(conversation) = self.tx.conversation(id).await?.filter(Conversation::has_queue)
        {
            self.step_conversation(conversation, input).await?;
        }
        Ok(Receipt::Taken)
    }

    async fn refuse(&mut self, inbound: &Inbound, refusal: &Refusal) -> store::Result<Receipt> {
        let platform = &inbound.thread.platform;
        let mut words = refusal.words(self.rules.platforms.command_prefix(platform));
        // These can be set off at will, so they must not make us flood a chat.
        let cooldown = match refusal {
            Refusal::Stranger(_) | Refusal::ExternalPlace(_) => {
                Some(("outsider", SignedDuration::from_hours(1)))
            }
            Refusal::TooFast { .. } => Some(("too fast", SignedDuration::from_secs(10))),
            _ => None,
        };
        match (&inbound.event, cooldown) {
            (Event::Message(_), Some((kind, length))) => {
                let name = format!("{kind} {}", account_of(platform, &inbound.sender));
                if !self.tx.begin_cooldown(&name, length).await? {
                    return Ok(Receipt::Taken);
                }
            }
            // The form has closed, and would take them with it.
            (Event::Press(threadgate_adapter::Press { words: Some(typed), .. }), _)
                if !typed.trim().is_empty() =>
            {
                words = format!("{words}\nYour words were: {}", crate::domain::excerpt::excerpt(typed, 1500));
            }
            _ => {}
        }
        self.answer_privately(inbound, words).await
    }

    async fn answer_privately(&mut self, inbound: &Inbound, words: String) -> store::Result<Receipt> {
        if matches!(inbound.event, Event::Press(_) | Event::Command(_)) {
            return Ok(Receipt::Private(words));
        }
        let only_for = (inbound.thread.kind != ThreadKind::Direct).then(|| inbound.sender.id.clone());
        let content = Content::Notice(View { only_for, ..Document::text(words).into() });
        let letter = Letter::new(self.context().id(), &address_of(inbound), content);
        self.tx.enqueue(letter).await?;
        Ok(Receipt::Taken)
    }
}

pub(super) fn binding_of(inbound: &Inbound) -> Binding<'_> {
    Binding { thread: &inbound.thread, speaker: &inbound.sender.id }
}

pub(super) fn address_of(inbound: &Inbound) -> Address {
    let cause = match &inbound.event {
        Event::Message(message) => Some(&message.id),
        Event::Press(press) => press.message.as_ref(),
        Event::Edited { message, .. } => Some(message),
        Event::Command(_) | Event::Deleted { .. } | Event::Renamed { .. } => None,
    };
    Address {
        thread: inbound.thread.clone(),
        reply_to: cause.filter(|_| inbound.thread.kind == ThreadKind::Flat).cloned(),
    }
}
