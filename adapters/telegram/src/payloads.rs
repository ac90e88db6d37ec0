//! What the Bot API has gained since 9.1, where teloxide stops.

use std::time::Duration;

use serde::Serialize;
use teloxide::requests::Payload;
use teloxide::types::{
    ChatId, InlineKeyboardButton, MessageEntity, MessageId, ReplyParameters, ThreadId, True,
};
use threadgate_adapter::{Button, ButtonStyle};

/// One of teloxide's payloads, with more fields beside its own.
#[derive(Serialize)]
pub struct With<P, More> {
    #[serde(flatten)]
    pub payload: P,
    #[serde(flatten)]
    pub more: More,
}

impl<P: Payload, More> Payload for With<P, More> {
    type Output = P::Output;
    const NAME: &'static str = P::NAME;

    fn timeout_hint(&self) -> Option<Duration> {
        self.payload.timeout_hint()
    }
}

/// Telegram remembers the last list that anyone gave it, so ours goes with every request for updates.
#[derive(Serialize)]
pub struct Subscription {
    allowed_updates: &'static [&'static str],
}

pub const SUBSCRIPTION: Subscription = Subscription {
    allowed_updates: &["message", "edited_message", "callback_query", "stopped_message_generation"],
};

#[derive(Serialize)]
pub struct SendMessageDraft {
    pub chat_id: ChatId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_thread_id: Option<ThreadId>,
    pub draft_id: i64,
    pub text: String,
    pub entities: Vec<MessageEntity>,
    pub can_stop: bool,
}

impl Payload for SendMessageDraft {
    type Output = True;
    const NAME: &'static str = "SendMessageDraft";
}

#[derive(Serialize)]
pub struct RichMessage {
    html: String,
    skip_entity_detection: bool,
}

impl RichMessage {
    pub fn of(html: String) -> Self {
        Self { html, skip_entity_detection: true }
    }
}

#[derive(Serialize)]
pub struct SendRichMessage {
    pub chat_id: ChatId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_thread_id: Option<ThreadId>,
    pub rich_message: RichMessage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply_parameters: Option<ReplyParameters>,
}

impl Payload for SendRichMessage {
    type Output = MessageId;
    const NAME: &'static str = "SendRichMessage";
}

#[derive(Serialize)]
pub struct EditRichMessage {
    pub chat_id: ChatId,
    #[serde(flatten)]
    pub message: MessageId,
    pub rich_message: RichMessage,
}

impl Payload for EditRichMessage {
    type Output = MessageId;
    const NAME: &'static str = "EditMessageText";
}

/// An inline keyboard whose buttons have colours.
#[derive(Serialize)]
pub struct Keyboard {
    reply_markup: Rows,
}

#[derive(Serialize)]
struct Rows {
    inline_keyboard: Vec<Vec<StyledButton>>,
}

#[derive(Serialize)]
struct StyledButton {
    #[serde(flatten)]
    button: InlineKeyboardButton,
    #[serde(skip_serializing_if = "Option::is_none")]
    style: Option<&'static str>,
}

impl Keyboard {
    /// A phone cuts labels short in a row of more than this.
    const WIDEST_ROW: usize = 3;

    pub fn of(buttons: &[Button]) -> Option<Self> {
        let styled = |button: &Button| StyledButton {
            button: InlineKeyboardButton::callback(&button.label, &button.payload),
            style: match button.style {
                ButtonStyle::Primary => Some("primary"),
                ButtonStyle::Danger => Some("danger"),
                ButtonStyle::Plain => None,
            },
        };
        (!buttons.is_empty()).then(|| {
            let width = buttons.len().div_ceil(buttons.len().div_ceil(Self::WIDEST_ROW));
            let inline_keyboard = buttons.chunks(width).map(|row| row.iter().map(styled).collect()).collect();
            Self { reply_markup: Rows { inline_keyboard } }
        })
    }
}
