//! A transcript, repaired into steps that each hold their results.

use std::borrow::Cow;

use super::clip::clip;
use super::quoting;
use super::shorten::{Draft, Worth, shorten};
use crate::agent::model::{Image, Message};
use crate::domain::transcript::{Entry, Reply, ToolCall};

const INTERRUPTED: &str = "This call was interrupted, and its effect is unknown. Check before you repeat it.";
const NOT_RUN: &str = "This call was not run, because the step was interrupted.";

pub struct History {
    /// Comes first, and is never shortened.
    opening: Option<String>,
    parts: Vec<Part>,
    result_bytes: usize,
    mid_step: bool,
}

enum Part {
    /// A request, a steer or a note: something that the model should act on.
    Addressed {
        text: String,
        images: Vec<Image>,
    },
    Overheard(String),
    Step {
        reply: Reply,
        results: Vec<Option<String>>,
    },
}

impl History {
    pub fn new(result_bytes: usize) -> Self {
        Self { opening: None, parts: Vec::new(), result_bytes, mid_step: false }
    }

    pub fn open_with(&mut self, text: String) {
        self.opening = Some(text);
    }

    /// `images` go with words that were said.
    pub fn push(&mut self, entry: Entry, images: Vec<Image>) {
        match entry {
            Entry::Said(utterance) => self.address(quoting::said(&utterance), images),
            Entry::Note(note) => self.address(quoting::note(&note), images),
            Entry::Overheard(quotes) => {
                self.parts.extend(quotes.iter().map(quoting::overheard).map(Part::Overheard))
            }
            Entry::Reply(reply) => {
                self.parts.push(Part::Step { results: vec![None; reply.calls.len()], reply });
                self.mid_step = true;
            }
            Entry::ToolResult { call_id, output } => self.answer(&call_id, output),
        }
    }

    fn address(&mut self, text: String, images: Vec<Image>) {
        self.parts.push(Part::Addressed { text, images });
        self.mid_step = false;
    }

    /// A result joins its call, past any words between them. One whose call is gone is dropped.
    fn answer(&mut self, call_id: &str, output: String) {
        let step = self.parts.iter_mut().rfind(|part| matches!(part, Part::Step { .. }));
        let Some(Part::Step { reply, results }) = step else { return };
        let mut slots = reply.calls.iter().zip(results);
        if let Some((_, slot)) = slots.find(|(call, slot)| call.id == call_id && slot.is_none()) {
            *slot = Some(clip(output, self.result_bytes));
            self.mid_step = true;
        }
    }

    /// The last reply's calls that have no result.
    pub fn open_calls(&self) -> Vec<ToolCall> {
        let step = self.parts.iter().rfind(|part| matches!(part, Part::Step { .. }));
        let Some(Part::Step { reply, results }) = step else { return Vec::new() };
        let calls = reply.calls.iter().zip(results);
        calls.filter(|(_, result)| result.is_none()).map(|(call, _)| call.clone()).collect()
    }

    /// Whether nothing has been said or noted since the model's last reply or result.
    pub fn is_mid_step(&self) -> bool {
        self.mid_step
    }

    /// The model's last reply, unless something was addressed to it since.
    pub fn last_word(&self) -> Option<&Reply> {
        match self.parts.iter().rfind(|part| !matches!(part, Part::Overheard(_)))? {
            Part::Step { reply, .. } => Some(reply),
            Part::Addressed { .. } | Part::Overheard(_) => None,
        }
    }

    /// Messages that any provider accepts, with little more than `most_bytes` of text.
    pub fn messages(&self, most_bytes: usize) -> Vec<Message<'_>> {
        let mut drafts: Vec<_> = self.parts.iter().filter_map(Part::draft).collect();
        let whole = drafts.len();
        shorten(&mut drafts, most_bytes);
        let opening = self.opening.as_deref().map(|text| user(text, &[]));
        let gap = (drafts.len() < whole)
            .then(|| note("Some earlier messages and steps are left out to save room."));
        let mut messages = Vec::new();
        for message in opening.into_iter().chain(gap).chain(drafts.into_iter().map(|draft| draft.message)) {
            let awaited = awaits_reply(&messages);
            match (messages.last_mut(), message) {
                (Some(Message::User { text, images }), Message::User { text: more, images: others }) => {
                    text.to_mut().extend(["\n\n", &more]);
                    images.extend(others);
                }
                (_, step @ Message::Step { .. }) if !awaited => {
                    messages.extend([note("Go on."), step]);
                }
                (_, message) => messages.push(message),
            }
        }
        if !awaits_reply(&messages) {
            messages.push(note("Go on."));
        }
        messages
    }
}

fn user<'a>(text: impl Into<Cow<'a, str>>, images: &[Image]) -> Message<'a> {
    Message::User { text: text.into(), images: images.to_vec() }
}

fn note<'a>(text: &str) -> Message<'a> {
    user(quoting::note(text), &[])
}

fn awaits_reply(messages: &[Message]) -> bool {
    messages.last().is_some_and(|last| match last {
        Message::User { .. } => true,
        Message::Step { results, .. } => !results.is_empty(),
    })
}

impl Part {
    fn draft(&self) -> Option<Draft<'_>> {
        let (message, worth) = match self {
            Self::Addressed { text, images } => (user(text, images), Worth::Talk),
            Self::Overheard(text) => (user(text, &[]), Worth::Context),
            Self::Step { reply, results } if results.is_empty() && reply.text.trim().is_empty() => {
                return None;
            }
            Self::Step { reply, results } => {
                // Calls run one at a time, so only the first without a result can have begun.
                let mut excuses = [INTERRUPTED].into_iter().chain(std::iter::repeat(NOT_RUN));
                let results =
                    results.iter().filter_map(|result| result.as_deref().or_else(|| excuses.next()));
                let step = Message::Step {
                    reply: Cow::Borrowed(reply),
                    results: results.map(Cow::Borrowed).collect(),
                };
                (step, if reply.calls.is_empty() { Worth::Talk } else { Worth::Context })
            }
        };
        Some(Draft::new(message, worth))
    }
}
