//! Posts, edits and deletes messages, and shows typing and drafts.

use http::StatusCode;
use serde::de::IgnoredAny;
use teloxide::payloads::{DeleteMessage, EditMessageText, SendChatAction, SendDocument, SendMessage};
use teloxide::types::{
    self as tg, ChatAction, ForceReply, InputFile, LinkPreviewOptions, ReplyMarkup, ReplyParameters,
};
use threadgate_adapter::{Document, MessageId, SendError, View};

use crate::address::{self, Destination};
use crate::api::Api;
use crate::failure::Failure;
use crate::payloads::{EditRichMessage, Keyboard, RichMessage, SendMessageDraft, SendRichMessage, With};
use crate::render::{self, Formatted};
use crate::{files, html};

const LONGEST_PLACEHOLDER: usize = 64;
const UNCHANGED: &[&str] = &["message is not modified"];

/// A preview would have Telegram fetch whatever address a model wrote, with whatever it put in it.
const NO_PREVIEW: Option<LinkPreviewOptions> = Some(LinkPreviewOptions {
    is_disabled: true,
    url: None,
    prefer_small_media: false,
    prefer_large_media: false,
    show_above_text: false,
});

pub async fn post(api: &Api, to: Destination, view: &View) -> Result<MessageId, SendError> {
    if let Some(upload) = &view.upload {
        files::check(upload).await?;
    }
    following_migration(to, |to| post_once(api, to, view)).await
}

async fn post_once(api: &Api, to: Destination, view: &View) -> Result<MessageId, Failure> {
    let Formatted { text, entities } = render::blocks(&view.body.blocks);
    let entities = Some(entities).filter(|entities| !entities.is_empty());
    let reply_parameters = (view.reply_to.as_ref())
        .and_then(|id| api.ids.find(id))
        .filter(|(chat, _)| *chat == to.chat)
        .map(|(_, message)| ReplyParameters::new(message).allow_sending_without_reply());

    if let Some(rich_message) = rich(view) {
        let (chat_id, message_thread_id, reply_parameters) = (to.chat, to.topic, reply_parameters.clone());
        let payload = SendRichMessage { chat_id, message_thread_id, rich_message, reply_parameters };
        match api.call(&With { payload, more: Keyboard::of(&view.buttons) }).await {
            Err(failure) if is_rich_refused(&failure) => {}
            sent => return Ok(api.ids.name(to.chat, sent?)),
        }
    }
    let message: tg::MessageId = if let Some(upload) = &view.upload {
        let payload = SendDocument {
            message_thread_id: to.topic,
            caption: Some(text),
            caption_entities: entities,
            reply_parameters,
            ..SendDocument::new(to.chat, InputFile::file(&upload.path))
        };
        files::upload(api, &payload, upload).await?
    } else {
        let keyboard = Keyboard::of(&view.buttons);
        let payload = SendMessage {
            message_thread_id: to.topic,
            entities,
            link_preview_options: NO_PREVIEW,
            reply_parameters,
            // A message has room for one kind of markup, and can be replied to without a prompt.
            reply_markup: force_reply(view).filter(|_| keyboard.is_none()),
            ..SendMessage::new(to.chat, text)
        };
        api.call(&With { payload, more: keyboard }).await?
    };
    Ok(api.ids.name(to.chat, message))
}

fn rich(view: &View) -> Option<RichMessage> {
    let is_ordinary = view.upload.is_none() && view.asks_reply.is_none();
    html::with_tables(&view.body.blocks).filter(|_| is_ordinary).map(RichMessage::of)
}

/// Older servers know no rich messages. An ordinary one, with monospace tables, may pass where one does not.
fn is_rich_refused(failure: &Failure) -> bool {
    matches!(failure, Failure::Refused(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _))
        && !failure.says(UNCHANGED)
}

fn force_reply(view: &View) -> Option<ReplyMarkup> {
    let placeholder: String = view.asks_reply.as_ref()?.chars().take(LONGEST_PLACEHOLDER).collect();
    Some(ReplyMarkup::ForceReply(ForceReply {
        input_field_placeholder: Some(placeholder).filter(|placeholder| !placeholder.is_empty()),
        // Prompts only those who are mentioned, not the whole group.
        selective: view.body.mentions().next().is_some(),
        ..ForceReply::new()
    }))
}

pub async fn edit(api: &Api, id: &MessageId, view: &View) -> Result<(), SendError> {
    let (chat, message) = api.ids.find(id).ok_or(SendError::MessageGone)?;
    match edit_once(api, chat, message, view).await {
        Ok(IgnoredAny) => Ok(()),
        Err(failure) if failure.says(UNCHANGED) => Ok(()),
        Err(failure) => Err(about_a_message(failure)),
    }
}

async fn edit_once(
    api: &Api,
    chat: tg::ChatId,
    message: tg::MessageId,
    view: &View,
) -> Result<IgnoredAny, Failure> {
    if let Some(rich_message) = rich(view) {
        let payload = EditRichMessage { chat_id: chat, message, rich_message };
        match api.call(&With { payload, more: Keyboard::of(&view.buttons) }).await {
            Err(failure) if is_rich_refused(&failure) => {}
            edited => return edited,
        }
    }
    let Formatted { text, entities } = render::blocks(&view.body.blocks);
    let payload = EditMessageText {
        entities: Some(entities),
        link_preview_options: NO_PREVIEW,
        ..EditMessageText::new(chat, message, text)
    };
    api.call(&With { payload, more: Keyboard::of(&view.buttons) }).await
}

pub async fn delete(api: &Api, id: &MessageId) -> Result<(), SendError> {
    let (chat, message) = api.ids.find(id).ok_or(SendError::MessageGone)?;
    api.call(&DeleteMessage::new(chat, message)).await.map(|IgnoredAny| ()).map_err(about_a_message)
}

/// Messages stay behind, out of reach, when their group becomes a supergroup.
fn about_a_message(failure: Failure) -> SendError {
    if matches!(failure, Failure::Migrated(_)) { SendError::MessageGone } else { failure.into() }
}

pub async fn typing(api: &Api, to: Destination) -> Result<(), SendError> {
    let show = |to: Destination| async move {
        let action = SendChatAction::new(to.chat, ChatAction::Typing);
        api.call(&SendChatAction { message_thread_id: to.topic, ..action }).await.map(|IgnoredAny| ())
    };
    following_migration(to, show).await
}

pub async fn draft(api: &Api, to: Destination, draft_id: i64, markdown: &str) -> Result<(), SendError> {
    if !address::is_private(to.chat) {
        return Err(SendError::Unsupported);
    }
    let Formatted { text, entities } = render::blocks(&Document::from_markdown(markdown).blocks);
    let (chat_id, message_thread_id) = (to.chat, to.topic);
    let draft = SendMessageDraft { chat_id, message_thread_id, draft_id, text, entities, can_stop: true };
    match api.call(&draft).await.map_err(SendError::from) {
        Ok(IgnoredAny) => Ok(()),
        // Some chats take no drafts, and older servers lack the method.
        Err(SendError::Rejected(_)) => Err(SendError::Unsupported),
        Err(error) => Err(error),
    }
}

/// Telegram names a group's new id whenever the old one is used, so nothing needs remembering.
async fn following_migration<T, Sending: Future<Output = Result<T, Failure>>>(
    to: Destination,
    send: impl Fn(Destination) -> Sending,
) -> Result<T, SendError> {
    match send(to).await {
        Err(Failure::Migrated(chat)) => Ok(send(Destination { chat, topic: None }).await?),
        outcome => Ok(outcome?),
    }
}
