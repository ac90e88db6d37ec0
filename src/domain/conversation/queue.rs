//! Requests that wait for their turn or for Retry, and the buttons on them.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Document, MessageId, View};

use super::{Conversation, Request};
use crate::domain::access::{Account, Caller, Role};
use crate::domain::command::{Target, Verb};
use crate::domain::context::Context;
use crate::domain::excerpt::{excerpt, squeeze};
use crate::domain::ids::{EntryId, PostId};
use crate::domain::letter::{Content, Letter};
use crate::domain::policy::RepoPolicy;
use crate::domain::refusal::Refusal;
use crate::domain::transcript::Utterance;

/// Older failures lose their Retry button, so that an outage cannot grow a conversation's state.
const MOST_FAILED: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub request: Request,
    card: PostId,
    /// For a request that failed: its entry, and the transcript's head at the time.
    pub recorded: Option<(EntryId, Option<EntryId>)>,
}

impl Conversation {
    /// Starts the request's turn, or queues it behind the one that is running.
    pub(super) fn take(&mut self, request: Request, context: &mut Context) {
        let most = context.policy.limits.queue;
        if self.is_free() && self.queue.is_empty() {
            self.begin_turn(request, None, context);
        } else if self.queue.len() < most {
            self.enqueue(Waiting { request, card: context.id(), recorded: None }, context);
        } else {
            self.unwanted = request.remainder();
            let text = format!(
                "The queue is full at {most} messages, so I did not take \"{}\". Send it again after the next answer.",
                excerpt(&request.words.text, 80)
            );
            let letter = Letter::notice(context.id(), &request.address, Document::text(text));
            context.send(letter.within(self.id));
        }
    }

    /// Starts the next queued request, if no turn is running.
    pub(super) fn advance(&mut self, context: &mut Context) {
        if self.is_free()
            && let Some(next) = self.queue.pop_front()
        {
            next.withdraw(context);
            let is_last_word = |(_, head): &(EntryId, _)| *head == self.head();
            self.begin_turn(next.request, next.recorded.filter(is_last_word).map(|(said, _)| said), context);
        }
    }

    pub(super) fn act(
        &mut self,
        caller: &Caller,
        verb: Verb,
        number: Option<u32>,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let role = self.admit(caller, context.policy)?.role_of(&caller.actor);
        let may_touch = |request: &Request| {
            let is_theirs = request.by.person.id == caller.actor.person.id;
            if is_theirs || role >= Some(Role::Approver) { Ok(()) } else { Err(Refusal::NotYours) }
        };
        let is_named = |request: &Request, number| {
            request.number == number && request.address.thread == caller.address.thread
        };
        let pick = |list: &mut VecDeque<Waiting>| {
            let is_meant = |waiting: &Waiting| number.is_none_or(|number| is_named(&waiting.request, number));
            let found = list.iter().rposition(is_meant).and_then(|position| list.remove(position));
            let waiting = found.ok_or(number.map_or(Refusal::NothingTo(verb), |_| Refusal::RequestGone))?;
            may_touch(&waiting.request).map(|()| waiting)
        };
        let running = self.turn.as_ref().map(|turn| &turn.request);
        match verb {
            Verb::Stop => {
                let meant = running.filter(|request| number.is_none_or(|number| is_named(request, number)));
                may_touch(meant.ok_or(Refusal::NothingTo(verb))?)?;
                self.stop_turn(&caller.actor.person.name, context);
            }
            Verb::Steer if self.repo().is_some() => {
                let waiting = pick(&mut self.queue)?;
                running.map_or(Ok(()), may_touch)?;
                waiting.withdraw(context);
                self.steer_turn(waiting.request, context);
            }
            Verb::Remove => {
                let text = format!("Removed from the queue by {}.", caller.actor.person.name);
                pick(&mut self.queue)?.close(text, context);
            }
            Verb::Retry => {
                let waiting = pick(&mut self.failed)?;
                waiting.close(
                    format!("That answer failed. {} asked to retry it.", caller.actor.person.name),
                    context,
                );
                self.enqueue(Waiting { card: context.id(), ..waiting }, context);
            }
            _ => return Err(Refusal::NothingTo(verb)),
        }
        Ok(())
    }

    pub(super) fn edit_queued(
        &mut self,
        by: &Account,
        message: &MessageId,
        text: String,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let Some(position) = self.position_of(message) else { return Ok(()) };
        let request = &mut self.queue[position].request;
        if request.by.person.account == *by {
            request.words = Utterance { text, ..request.words.clone() }.within(&context.policy.limits)?;
            self.show_queued(&self.queue[position], context);
        }
        Ok(())
    }

    pub(super) fn delete_queued(&mut self, message: &MessageId, context: &mut Context) {
        if let Some(waiting) = self.position_of(message).and_then(|position| self.queue.remove(position)) {
            waiting.withdraw(context);
        }
    }

    /// Drops the newest request, whose parts together have outgrown the limit.
    pub(super) fn refuse_newest(&mut self, refusal: &Refusal, context: &mut Context) {
        let words = |request: &Request, context: &Context| {
            refusal.words(context.surfaces.command_prefix(&request.address.thread.platform))
        };
        if let Some(waiting) = self.queue.pop_back() {
            waiting.close(words(&waiting.request, context), context);
        } else if let Some(turn) = self.turn.take() {
            context.cancel(turn.run);
            self.end_with(
                &turn,
                Content::Notice(Document::text(words(&turn.request, context)).into()),
                context,
            );
        }
    }

    /// Ends a turn in a message with a Retry button.
    pub(super) fn offer_retry(
        &mut self,
        request: Request,
        card: PostId,
        said: Option<EntryId>,
        cause: &str,
        context: &mut Context,
    ) {
        let mut body = Document::text(format!("I could not answer. {}", excerpt(cause, 600)));
        squeeze(&mut body.blocks, |blocks| context.surfaces.fits(&request.address.thread.platform, blocks));
        let buttons = vec![Verb::Retry.on(Target::Request(request.number, Some(self.id))).button("Retry")];
        let content = Content::Card(View { buttons, ..body.into() });
        context.send(Letter::new(card, &request.address, content).within(self.id));
        self.failed.push_back(Waiting { request, card, recorded: said.map(|said| (said, self.head())) });
        if self.failed.len() > MOST_FAILED
            && let Some(oldest) = self.failed.pop_front()
        {
            oldest.close("I could not answer this. Please send it again.".to_owned(), context);
        }
    }

    /// Requests that waited for a repository were admitted to another.
    pub(super) fn turn_away_outsiders(&mut self, repo: &RepoPolicy, context: &mut Context) {
        for waiting in std::mem::take(&mut self.queue) {
            if repo.narrow(Role::Member, &waiting.request.by.principals).is_some() {
                self.queue.push_back(waiting);
            } else {
                let prefix = context.surfaces.command_prefix(&waiting.request.address.thread.platform);
                waiting.close(Refusal::RepoClosed(repo.name.clone()).words(prefix), context);
            }
        }
    }

    fn is_free(&self) -> bool {
        self.turn.is_none() && self.repo().is_some()
    }

    fn enqueue(&mut self, waiting: Waiting, context: &mut Context) {
        if self.turn.is_some() {
            self.show_queued(&waiting, context);
        }
        self.queue.push_back(waiting);
    }

    fn show_queued(&self, waiting: &Waiting, context: &mut Context) {
        let request = &waiting.request;
        let target = Target::Request(request.number, Some(self.id));
        let spans = [
            Span::bold(format!("Queued Q{}: ", request.number)),
            Span::plain(excerpt(&request.words.text, 80)),
        ];
        let view = View {
            buttons: vec![Verb::Steer.on(target).button("Steer"), Verb::Remove.on(target).button("Remove")],
            ..Document { blocks: vec![Block::paragraph(spans)] }.into()
        };
        context.send(Letter::new(waiting.card, &request.address, Content::Card(view)).within(self.id));
    }

    fn position_of(&self, message: &MessageId) -> Option<usize> {
        self.queue.iter().position(|waiting| waiting.request.message.as_ref() == Some(message))
    }
}

impl Waiting {
    fn withdraw(&self, context: &mut Context) {
        context.send(Letter::new(self.card, &self.request.address, Content::Withdrawn));
    }

    fn close(&self, text: String, context: &mut Context) {
        context.send(Letter::new(
            self.card,
            &self.request.address,
            Content::Card(Document::text(text).into()),
        ));
    }
}
