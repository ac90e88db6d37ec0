//! Decides what a history that has grown too long goes without.

use std::borrow::Cow;

use serde_json::Value;

use super::clip::clip;
use crate::agent::model::Message;

const LEFT_OUT: &str = "[This result is left out to save room. Call again if you need it.]";
/// A shorter result is not worth replacing.
const SHORT_RESULT_BYTES: usize = 200;

pub struct Draft<'a> {
    pub message: Message<'a>,
    worth: Worth,
    bytes: usize,
}

impl<'a> Draft<'a> {
    pub fn new(message: Message<'a>, worth: Worth) -> Self {
        Self { bytes: message.bytes(), message, worth }
    }
}

/// What is dropped first comes first. A steer outlasts the steps that were taken since.
#[derive(Clone, Copy, PartialEq)]
pub enum Worth {
    Context,
    Talk,
    Essential,
}

/// Gives up, oldest first: old results, then old steps and overheard words, then old talk. The newest part
/// always stays, clipped if it alone is too much.
pub fn shorten(drafts: &mut Vec<Draft>, most_bytes: usize) {
    let size = |drafts: &[Draft]| drafts.iter().map(|draft| draft.bytes).sum::<usize>();
    // Cutting in large strides keeps the start the same for several requests, and so in the provider's cache.
    let mut excess = size(drafts).saturating_sub(most_bytes).next_multiple_of(most_bytes.div_ceil(4).max(1));
    if excess == 0 {
        return;
    }
    spare_the_newest(drafts, most_bytes / 3);
    for draft in drafts.iter_mut().filter(|draft| draft.worth == Worth::Context) {
        for result in results_of(&mut draft.message) {
            if excess > 0 && result.len() > SHORT_RESULT_BYTES {
                let saved = std::mem::replace(result, LEFT_OUT.into()).len() - LEFT_OUT.len();
                excess = excess.saturating_sub(saved);
                draft.bytes -= saved;
            }
        }
    }
    for worth in [Worth::Context, Worth::Talk] {
        drafts.retain(|draft| {
            let dropped = excess > 0 && draft.worth == worth;
            excess = excess.saturating_sub(if dropped { draft.bytes } else { 0 });
            !dropped
        });
    }
    if size(drafts) > most_bytes {
        clip_all(drafts, most_bytes);
    }
}

/// A model that loses what it has just read only reads it again.
fn spare_the_newest(drafts: &mut [Draft], recent_bytes: usize) {
    let is_step = |draft: &Draft| matches!(draft.message, Message::Step { .. });
    let newest_words = drafts.iter().rposition(|draft| draft.worth == Worth::Talk && !is_step(draft));
    let newest_step = drafts.iter().rposition(is_step);
    let mut bytes_from_end = 0;
    for (index, draft) in drafts.iter_mut().enumerate().rev() {
        bytes_from_end += draft.bytes;
        if bytes_from_end <= recent_bytes || [newest_words, newest_step].contains(&Some(index)) {
            draft.worth = Worth::Essential;
        }
    }
}

/// Shares the room between the texts. What a short one leaves goes to the longer ones.
fn clip_all(drafts: &mut [Draft], most_bytes: usize) {
    let mut room = most_bytes;
    let mut texts: Vec<_> = drafts.iter_mut().flat_map(|draft| texts_of(&mut draft.message)).collect();
    texts.sort_by_key(|text| text.len());
    for (sharing, text) in (1..=texts.len()).rev().zip(texts) {
        *text = clip(std::mem::take(text), room / sharing);
        room = room.saturating_sub(text.len());
    }
}

fn results_of<'m, 'a>(message: &'m mut Message<'a>) -> &'m mut [Cow<'a, str>] {
    match message {
        Message::User { .. } => &mut [],
        Message::Step { results, .. } => results,
    }
}

fn texts_of<'m>(message: &'m mut Message) -> Vec<&'m mut String> {
    match message {
        Message::User { text, .. } => vec![text.to_mut()],
        Message::Step { reply, results } => {
            let reply = reply.to_mut();
            let arguments = reply.calls.iter_mut().filter_map(|call| call.arguments.as_object_mut());
            let arguments =
                arguments.flat_map(|arguments| arguments.values_mut()).filter_map(|value| match value {
                    Value::String(text) => Some(text),
                    _ => None,
                });
            arguments.chain([&mut reply.text]).chain(results.iter_mut().map(Cow::to_mut)).collect()
        }
    }
}
