//! Turns what a card says into one message for one place.

use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Document, View};

use super::{Card, line};
use crate::domain::command::{Action, Target, Verb, choice_button};
use crate::domain::context::Context;
use crate::domain::excerpt::{Room, squeeze};
use crate::domain::letter::Address;
use crate::domain::task::Task;
use crate::domain::task::audience::Named;

/// Characters for text that is not ours. The first suits a phone; the others are for text that the
/// platform's escaping blows up.
const ROOMS: [usize; 3] = [1300, 600, 150];
const MOST_BUTTONS: usize = 5;

/// What a card says, wherever it is shown.
#[derive(Default)]
pub struct Face {
    pub blocks: Vec<Block>,
    /// Answers that a question offers. Their buttons come first.
    pub choices: Vec<String>,
    pub buttons: Vec<(Verb, &'static str)>,
    /// Someone has to decide it.
    pub waits: bool,
    /// Details shows what this leaves out.
    pub has_details: bool,
}

#[derive(Clone, Copy)]
pub enum Footer<'a> {
    Live,
    Closed { closing: &'a str, details: bool },
}

pub fn lay_out(
    task: &Task,
    card: &Card,
    to: &Address,
    footer: Footer,
    draw: impl Fn(&mut Room, &Context) -> Face,
    context: &Context,
) -> View {
    let target = Target::Task(task.id, Some(card.number));
    let prefix = context.surfaces.command_prefix(&to.thread.platform);
    let hint = |lead: &str, action: Action| {
        Block::paragraph([Span::italic(lead), Span::code(format!("{prefix}{action}"))])
    };
    let mut view = View::default();
    for characters in ROOMS {
        let mut room = Room::new(characters);
        let Face { mut blocks, mut choices, mut buttons, waits, mut has_details } = draw(&mut room, context);
        match footer {
            Footer::Live if waits => {
                blocks.extend(whereabouts(task, card, to));
                blocks.extend(buttons.first().map(|(verb, _)| hint("Or type ", verb.on(target))));
                let left_over = buttons.iter().skip(MOST_BUTTONS.saturating_sub(choices.len()));
                blocks.extend(left_over.map(|(verb, label)| hint(&format!("{label}: "), verb.on(target))));
            }
            Footer::Live => {}
            Footer::Closed { closing, details } => {
                blocks.push(Block::paragraph([Span::italic(closing)]));
                buttons.clear();
                choices.clear();
                has_details &= details;
            }
        }
        if has_details && room.cut {
            if choices.len() + buttons.len() < MOST_BUTTONS {
                buttons.push((Verb::Details, "Details"));
            } else {
                blocks.push(hint("For all of it: ", Verb::Details.on(Target::Task(task.id, None))));
            }
        }
        let fits = context.surfaces.fits(&to.thread.platform, &blocks);
        let choices = (1..).zip(&choices).map(|(number, choice)| choice_button(target, number, choice));
        let buttons = buttons.into_iter().map(|(verb, label)| verb.on(target).button(label));
        let buttons = choices.chain(buttons).take(MOST_BUTTONS).collect();
        view = View { buttons, ..Document { blocks }.into() };
        if fits {
            return view;
        }
    }
    squeeze(&mut view.body.blocks, |blocks| context.surfaces.fits(&to.thread.platform, blocks));
    view
}

/// Who is asked, or for an approver's copy, who asks.
fn whereabouts(task: &Task, card: &Card, to: &Address) -> Vec<Block> {
    if to.thread != task.address.thread {
        let requester = &task.requester.person;
        return vec![line(format!("Asked for by {} ({}).", requester.name, requester.account))];
    }
    let mut blocks = Vec::new();
    let audience = &card.audience;
    let has_voted = |named: &Named| {
        card.number == task.card.number && task.voters().iter().any(|voter| voter.account == named.account)
    };
    let awaited: Vec<_> = audience.mentioned.iter().filter(|named| !has_voted(named)).collect();
    if !awaited.is_empty() {
        let mentions = awaited.iter().map(|named| Span::mention(named.account.user.clone(), &named.name));
        let spaced = mentions.flat_map(|mention| [Span::plain(" "), mention]);
        blocks.push(Block::paragraph(std::iter::once(Span::plain("Waiting for")).chain(spaced)));
    }
    if !audience.sent_to.is_empty() {
        let names: Vec<_> = audience.sent_to.iter().map(|named| named.name.as_str()).collect();
        blocks.push(line(format!("Sent to {} for a decision.", names.join(", "))));
    }
    if audience.stranded {
        blocks.push(line(
            "This needs an approver, and I know of none whom I can message. Once an admin has added one, say \
             \"yes\" and I will send it to them.".into(),
        ));
    }
    blocks
}
