//! Reads a channel's past messages.

use serde::Deserialize;
use serde_json::Value;
use serenity::all::{ChannelId, Message, MessageId, MessageType};
use serenity::http::{LightMethod, Request, Route};
use threadgate_adapter::Earlier;

use crate::address::MessageAddress;
use crate::error::CallError;
use crate::rest::{self, Rest};
use crate::{files, words};

const LARGEST_PAGE: usize = 100;

#[derive(Clone, Copy)]
pub enum Direction {
    Before,
    After,
}

pub struct Page {
    /// Nearest to the starting point first.
    pub messages: Vec<Message>,
    /// Where the next page starts, if there may be one.
    pub next: Option<MessageId>,
}

pub async fn page(
    rest: &Rest,
    channel_id: ChannelId,
    direction: Direction,
    from: MessageId,
) -> Result<Page, CallError> {
    let parameter = match direction {
        Direction::Before => "before",
        Direction::After => "after",
    };
    let request = Request::new(Route::ChannelMessages { channel_id }, LightMethod::Get)
        .params(Some(vec![(parameter, from.to_string()), ("limit", LARGEST_PAGE.to_string())]));
    // Discord lists the newest first, in either direction.
    let mut listed: Vec<Value> = rest::read(rest.call(request).await?).await?;
    if matches!(direction, Direction::After) {
        listed.reverse();
    }
    let next = listed.get(LARGEST_PAGE - 1).and_then(|last| MessageId::deserialize(&last["id"]).ok());
    // One message of a shape that serenity does not know must not hide the rest.
    let messages = listed.into_iter().filter_map(|message| {
        let unreadable = |_: &_| tracing::warn!(%channel_id, "skipped an unreadable Discord message");
        serde_json::from_value(message).inspect_err(unreadable).ok()
    });
    Ok(Page { messages: messages.collect(), next })
}

pub async fn said_before(rest: &Rest, at: MessageAddress, limit: usize) -> Result<Vec<Earlier>, CallError> {
    let mut earlier = Vec::new();
    let mut from = Some(at.message);
    while let Some(before) = from.filter(|_| earlier.len() < limit) {
        let page = page(rest, at.channel, Direction::Before, before).await?;
        let said = page.messages.iter().filter_map(|message| match message.kind {
            // Stands in for the message in the channel that the thread started from.
            MessageType::ThreadStarterMessage => message.referenced_message.as_deref(),
            _ => words::is_speech(message).then_some(message),
        });
        earlier.extend(said.filter_map(|message| {
            Some(Earlier { quote: words::quote(message)?, attachments: files::attachments(message) })
        }));
        from = page.next;
    }
    earlier.truncate(limit);
    earlier.reverse();
    Ok(earlier)
}
