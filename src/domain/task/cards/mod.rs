//! A task's cards: their copies, and the letters that keep each copy in step with the task.

mod face;
mod pause;
mod plan;
mod reminders;
mod result;
mod state;
mod track;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Document, Thread, ThreadKind, View};

pub(super) use plan::terms;
pub(super) use result::{done_in_place, facts, verdict};

use self::face::{Face, Footer};
use super::audience::{Audience, Named, Needs};
use super::steer::HeldSteer;
use super::{Directory, Phase, Task};
use crate::domain::audit::Event;
use crate::domain::command::{Target, Verb};
use crate::domain::context::Context;
use crate::domain::excerpt::{Room, counted};
use crate::domain::ids::PostId;
use crate::domain::letter::{About, Address, Bounce, Content, Letter};

/// Showing a card again more often than this withdraws its oldest copy in that thread.
const MOST_COPIES_IN_A_THREAD: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Card {
    pub number: u32,
    copies: Vec<(PostId, Address)>,
    pub audience: Audience,
    /// Who allowed or denied the call that it showed.
    pub ruled: Option<String>,
    reminders: u32,
    remind_at: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    First,
    Change,
    Progress,
}

impl Card {
    pub fn is_in(&self, thread: &Thread) -> bool {
        self.copies.iter().any(|(_, address)| address.thread == *thread)
    }
}

impl Task {
    /// With no `needs`, nobody has to decide it, and it goes where the last card went.
    pub(super) fn new_card(
        &mut self,
        needs: Option<Needs>,
        directory: &Directory,
        context: &mut Context,
    ) -> Card {
        let audience = match needs {
            Some(needs) => self.find_audience(needs, directory, context),
            None => self.still_asked(directory, context),
        };
        let addresses =
            std::iter::once(self.address.clone()).chain(audience.sent_to.iter().map(Named::address));
        let copies = addresses.map(|to| (context.id(), to)).collect();
        self.cards += 1;
        let card = Card { number: self.cards, copies, audience, ..Card::default() };
        if needs.is_some() {
            self.audit_showing(card.number, &card.copies, &card.audience, context);
        }
        card
    }

    fn audit_showing(
        &self,
        card: u32,
        copies: &[(PostId, Address)],
        audience: &Audience,
        context: &mut Context,
    ) {
        let places = copies.iter().map(|(_, to)| format!("{}:{}", to.thread.platform, to.thread.id));
        let asked =
            audience.mentioned.iter().chain(&audience.sent_to).map(|it| format!(", for {}", it.account));
        let (places, asked): (Vec<_>, String) = (places.collect(), asked.collect());
        let detail = format!("{} in {}{asked}", Target::Task(self.id, Some(card)), places.join(" and "));
        self.audit(None, Event::Shown, detail, context);
    }

    /// Enters a phase with a new message, since an edit notifies nobody.
    pub(super) fn issue_card(
        &mut self,
        phase: Phase,
        needs: Option<Needs>,
        directory: &Directory,
        context: &mut Context,
    ) {
        self.card = self.new_card(needs, directory, context);
        self.phase = phase;
        if needs.is_some() {
            self.steers.last = None;
            self.schedule_reminder(context);
        }
        self.send_first(&self.card.copies, context);
    }

    fn send_first(&self, copies: &[(PostId, Address)], context: &mut Context) {
        if let Some(call) = self.pause().and_then(pause::call) {
            self.send_whole_call(&call, copies, context);
        }
        self.send_current(copies, Occasion::First, context);
    }

    /// Approvers must be able to read all that they allow.
    fn send_whole_call(&self, call: &str, copies: &[(PostId, Address)], context: &mut Context) {
        let whole = Block::code(call);
        for (_, to) in copies {
            if !self.preview(to, context).body.blocks.contains(&whole) {
                let heading =
                    Block::paragraph([Span::bold(format!("All of what {} asks for:", self.target()))]);
                let letter =
                    Letter::notice(context.id(), to, Document { blocks: vec![heading, whole.clone()] });
                context.send(letter);
            }
        }
    }

    pub(super) fn replace_card(
        &mut self,
        closing: &str,
        phase: Phase,
        needs: Option<Needs>,
        directory: &Directory,
        context: &mut Context,
    ) {
        self.retire_card(closing, true, context);
        self.issue_card(phase, needs, directory, context);
    }

    pub(super) fn redraw_card(&self, context: &mut Context) {
        self.send_current(&self.card.copies, Occasion::Change, context);
    }

    pub(super) fn show_progress(&self, context: &mut Context) {
        self.send_current(&self.card.copies, Occasion::Progress, context);
    }

    /// Leaves the card with what it showed and a closing line, and takes its buttons away. Details
    /// stays while the plan that it leads to does.
    pub(super) fn retire_card(&self, closing: &str, plan_stays: bool, context: &mut Context) {
        let footer = Footer::Closed { closing, details: plan_stays && self.card.number == self.revision };
        let draw = |room: &mut Room, context: &Context| state::face(self, false, room, context);
        self.send(&self.card, &self.card.copies, Occasion::Change, footer, draw, context);
    }

    pub(super) fn show_again(&mut self, address: &Address, context: &mut Context) {
        let is_here = |(_, to): &(PostId, Address)| to.thread == address.thread;
        if self.card.copies.iter().filter(|copy| is_here(copy)).count() >= MOST_COPIES_IN_A_THREAD
            && let Some(oldest) = self.card.copies.iter().position(is_here)
        {
            let (post, to) = self.card.copies.remove(oldest);
            context.send(Letter::new(post, &to, Content::Withdrawn));
        }
        let copy = (context.id(), address.clone());
        self.send_current(std::slice::from_ref(&copy), Occasion::Change, context);
        self.card.copies.push(copy);
    }

    /// The card as it stands, for a page that is drawn afresh each time.
    pub fn preview(&self, address: &Address, context: &Context) -> View {
        let draw = |room: &mut Room, context: &Context| state::face(self, true, room, context);
        face::lay_out(self, &self.card, address, Footer::Live, draw, context)
    }

    pub(super) fn send_held(&self, held: &HeldSteer, context: &mut Context) {
        let draw = |room: &mut Room, _: &Context| state::held_steer(self, held, room);
        // Approvers must be able to read all that they allow.
        for (_, to) in &held.card.copies {
            let card = face::lay_out(self, &held.card, to, Footer::Live, draw, context);
            if !state::shows_whole_steer(&card.body, held) {
                let letter = Letter::notice(context.id(), to, state::whole_steer(self, held));
                context.send(letter);
            }
        }
        self.send(&held.card, &held.card.copies, Occasion::First, Footer::Live, draw, context);
    }

    pub(super) fn retire_held(&self, held: &HeldSteer, closing: &str, context: &mut Context) {
        let draw = |room: &mut Room, _: &Context| state::held_steer(self, held, room);
        let footer = Footer::Closed { closing, details: false };
        self.send(&held.card, &held.card.copies, Occasion::Change, footer, draw, context);
    }

    /// A new message for the requester.
    pub(super) fn announce(&self, mut spans: Vec<Span>, context: &mut Context) {
        if self.address.thread.kind != ThreadKind::Direct {
            let requester = &self.requester.person;
            let mention = Span::mention(requester.account.user.clone(), &requester.name);
            spans.splice(..0, [mention, Span::plain(", ")]);
        }
        let body = Document { blocks: vec![Block::paragraph(spans)] };
        let letter = Letter::notice(context.id(), &self.address, body);
        context.send(letter.within(self.conversation));
    }

    fn send_current(&self, copies: &[(PostId, Address)], occasion: Occasion, context: &mut Context) {
        let draw = |room: &mut Room, context: &Context| state::face(self, true, room, context);
        self.send(&self.card, copies, occasion, Footer::Live, draw, context);
    }

    fn send(
        &self,
        card: &Card,
        copies: &[(PostId, Address)],
        occasion: Occasion,
        footer: Footer,
        draw: impl Fn(&mut Room, &Context) -> Face,
        context: &mut Context,
    ) {
        for (post, to) in copies {
            let view = face::lay_out(self, card, to, footer, &draw, context);
            let asked = card.audience.sent_to.iter().find(|named| named.account.direct_thread() == to.thread);
            context.send(Letter {
                id: *post,
                to: to.clone(),
                content: if occasion == Occasion::Progress {
                    Content::Progress(view)
                } else {
                    Content::Card(view)
                },
                about: About {
                    conversation: (to.thread == self.address.thread).then_some(self.conversation),
                    reply_means: Some(Verb::Steer.on(Target::Task(self.id, Some(card.number)))),
                },
                bounce: asked.filter(|_| occasion == Occasion::First).map(|named| Bounce {
                    to: self.address.clone(),
                    lead: format!("I could not send {} to {}", self.id, named.name),
                }),
            });
        }
    }
}

/// The whole plan, and the whole result if there is one.
pub(super) fn details(task: &Task) -> Document {
    let room = &mut Room::new(usize::MAX);
    let mut blocks = plan::blocks(task, room);
    blocks.extend(task.shown().into_iter().flat_map(|shown| result::whole(&shown.outcome, &task.terms)));
    blocks.extend(task.pause().into_iter().flat_map(|why| pause::blocks(task, why, room)));
    Document { blocks }
}

/// Where it stands, and what it has taken so far.
pub(super) fn overview(task: &Task) -> Document {
    let (effort, spent) = (&task.effort, task.terms.cap.measure(task.effort.spent));
    let heading =
        [Span::bold(task.id.to_string()), Span::plain(format!(" {}: {}", task.standing(), task.title()))];
    let artifacts: Vec<_> = effort.artifacts.iter().map(String::as_str).collect();
    let lines = [
        Some(terms(&task.terms)),
        track::line(task),
        Some(format!(
            "Asked for by {} · {} · {spent} spent",
            task.requester.person.name,
            counted(effort.steps, "step")
        )),
        (!artifacts.is_empty()).then(|| format!("Artifacts: {}", artifacts.join(", "))),
    ];
    let blocks = std::iter::once(Block::paragraph(heading)).chain(lines.into_iter().flatten().map(line));
    Document { blocks: blocks.collect() }
}

fn line(text: String) -> Block {
    Block::paragraph([Span::plain(text)])
}

fn labelled(label: &str, text: &str) -> [Span; 2] {
    [Span::bold(format!("{label}:")), Span::plain(format!(" {text}"))]
}
