//! The parts of an update that we read.
//!
//! teloxide's `Message` parses as empty, words and all, if any one field is newer than it knows. These
//! hold teloxide's types field by field, so that a surprise costs only the field that it is in.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use teloxide::types::{CallbackQueryId, Chat, ChatId, FileId, MessageEntity, MessageOrigin, ThreadId, User};

#[derive(Deserialize)]
pub struct Update {
    pub update_id: i32,
    #[serde(default, deserialize_with = "or_skip")]
    pub message: Option<Box<Message>>,
    #[serde(default, deserialize_with = "or_skip")]
    pub edited_message: Option<Box<Message>>,
    #[serde(default, deserialize_with = "or_skip")]
    pub callback_query: Option<Box<CallbackQuery>>,
    #[serde(default, deserialize_with = "or_skip")]
    pub stopped_message_generation: Option<Box<StoppedDraft>>,
}

#[derive(Deserialize)]
pub struct Message {
    pub message_id: i32,
    pub chat: Chat,
    /// Also set in a plain chain of replies, so it names a topic only with `is_topic_message`.
    pub message_thread_id: Option<ThreadId>,
    #[serde(default)]
    pub is_topic_message: bool,
    pub from: Option<User>,
    /// The channel or group in whose name it was sent. `from` is then a stand-in that many share.
    pub sender_chat: Option<Chat>,
    pub via_bot: Option<User>,
    pub forward_origin: Option<Origin>,
    #[serde(default, deserialize_with = "or_skip")]
    pub reply_to_message: Option<Box<Message>>,
    pub external_reply: Option<ExternalReply>,
    pub quote: Option<Excerpt>,
    #[serde(alias = "caption")]
    pub text: Option<String>,
    #[serde(default, alias = "caption_entities", deserialize_with = "known_entities")]
    pub entities: Vec<MessageEntity>,
    pub rich_message: Option<Value>,
    pub sticker: Option<Sticker>,
    pub media_group_id: Option<String>,
    /// Its sizes, smallest first.
    #[serde(default)]
    pub photo: Vec<Media>,
    /// An animation comes as one too.
    pub document: Option<Media>,
    pub voice: Option<Media>,
    pub audio: Option<Media>,
    #[serde(alias = "video_note")]
    pub video: Option<Media>,
    pub migrate_to_chat_id: Option<ChatId>,
}

/// A forward of an unknown kind is still a forward, and never the sender's own words.
#[derive(Deserialize)]
pub struct Origin(#[serde(deserialize_with = "or_skip")] pub Option<MessageOrigin>);

#[derive(Deserialize)]
pub struct ExternalReply {
    pub origin: Origin,
}

#[derive(Deserialize)]
pub struct Excerpt {
    pub text: String,
}

#[derive(Deserialize)]
pub struct Sticker {
    pub emoji: Option<String>,
}

#[derive(Deserialize)]
pub struct Media {
    pub file_id: FileId,
    pub file_name: Option<String>,
    pub mime_type: Option<String>,
    pub file_size: Option<u64>,
}

#[derive(Deserialize)]
pub struct CallbackQuery {
    pub id: CallbackQueryId,
    pub from: User,
    pub message: Option<Message>,
    pub data: Option<String>,
}

#[derive(Deserialize)]
pub struct StoppedDraft {
    pub chat: Chat,
    pub message_thread_id: Option<ThreadId>,
}

/// An update that failed its whole batch would be delivered again for ever, and block all behind it.
fn or_skip<'de, D: Deserializer<'de>, T: DeserializeOwned>(json: D) -> Result<Option<T>, D::Error> {
    let parsed = serde_json::from_str(<&RawValue>::deserialize(json)?.get());
    Ok(parsed.inspect_err(|error| tracing::warn!(%error, "skipped part of a Telegram update")).ok())
}

fn known_entities<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<MessageEntity>, D::Error> {
    let entities = Vec::<&RawValue>::deserialize(json)?;
    Ok(entities.into_iter().filter_map(|entity| serde_json::from_str(entity.get()).ok()).collect())
}
