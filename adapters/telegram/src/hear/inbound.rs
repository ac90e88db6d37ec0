//! Turns an update into the engine's event.

use teloxide::types::{self as tg, Chat, Me, MessageOrigin, User};
use threadgate_adapter::{
    self as engine, Addressee, Attachment, Event, Inbound, Press, Quote, Sender, UserId,
};

use super::update::{CallbackQuery, Media, Message, Origin, StoppedDraft, Update};
use super::words::Words;
use crate::address::{self, Destination, MessageIds};
use crate::render::utf16_len;

/// Clients cut a long paste at a break somewhere short of 4,096 units, and do not mark the parts.
const SHORTEST_PASTE_PART: usize = 2048;

pub struct Translator<'a> {
    pub me: &'a Me,
    pub ids: MessageIds,
}

impl Translator<'_> {
    /// `None` for what is neither said nor pressed, such as someone joining.
    pub fn translate(&self, update: Update) -> Option<Inbound> {
        if let Some(message) = update.message {
            self.said(&message)
        } else if let Some(message) = update.edited_message {
            self.edited(&message, update.update_id)
        } else if let Some(query) = update.callback_query {
            self.pressed(*query)
        } else {
            update.stopped_message_generation.map(|draft| stopped(&draft, update.update_id))
        }
    }

    fn said(&self, message: &Message) -> Option<Inbound> {
        if let Some(new) = message.migrate_to_chat_id {
            let former_thread = message.destination().thread().id;
            let event =
                Event::Renamed { former_thread, former_place: address::access_entry(message.chat.id) };
            let place = Destination { chat: new, topic: None };
            return Some(inbound(format!("migration:{new}"), message.sender()?, place, event));
        }
        let mut attachments = message.attachments();
        let mut words = Words::of(message, self.me);
        if words.is_none() && attachments.is_empty() {
            return None;
        }

        let mut quotes = Vec::new();
        if let Some(author) = message.true_author() {
            quotes.extend(words.take().map(|words| Quote { author, text: words.text }));
        }
        quotes.extend(self.replied_words(message));
        let words = words.unwrap_or_default();
        let addressee = self.addressee(message, &words);
        // "What is in this?", as a reply to a file, is about that file.
        let pointed_at =
            message.parent().filter(|parent| addressee == Addressee::Bot && !parent.is_by(self.me));
        attachments.extend(pointed_at.into_iter().flat_map(Message::attachments));

        let id = self.id(message);
        let is_long = message.text.as_deref().is_some_and(|text| utf16_len(text) >= SHORTEST_PASTE_PART);
        let event = Event::Message(engine::Message {
            id: id.clone(),
            // Telegram's Start button sends this when someone first opens the chat.
            text: if words.text == "/start" { "/help".to_owned() } else { words.text },
            addressee,
            reply_to: message.parent().map(|parent| self.id(parent)),
            quotes,
            attachments,
            may_continue: is_long || message.media_group_id.is_some(),
            has_history: false,
        });
        Some(inbound(id.to_string(), message.sender()?, message.destination(), event))
    }

    fn addressee(&self, message: &Message, words: &Words) -> Addressee {
        let parent = message.parent();
        let by_sender = |parent: &Message| message.from.as_ref().is_some_and(|sender| parent.is_by(sender));
        if message.chat.is_private() || words.names_bot || parent.is_some_and(|parent| parent.is_by(self.me))
        {
            Addressee::Bot
        } else if words.names_another || parent.is_some_and(|parent| !by_sender(parent)) {
            Addressee::SomeoneElse
        } else {
            Addressee::Nobody
        }
    }

    /// The part that the sender picked out, or else all of it.
    fn replied_words(&self, message: &Message) -> Option<Quote> {
        let parent = message.parent();
        let text = match &message.quote {
            Some(excerpt) => excerpt.text.clone(),
            None => Words::of(parent?, self.me)?.text,
        };
        let author = match parent {
            Some(parent) => parent.true_author().or_else(|| Some(parent.sender()?.name))?,
            None => message.external_reply.as_ref()?.origin.author(),
        };
        Some(Quote { author, text })
    }

    fn edited(&self, message: &Message, update: i32) -> Option<Inbound> {
        let words = Words::of(message, self.me).filter(|_| message.true_author().is_none())?;
        let id = self.id(message);
        let key = format!("edit:{id}:{update}");
        let event = Event::Edited { message: id, text: words.text };
        Some(inbound(key, message.sender()?, message.destination(), event))
    }

    fn pressed(&self, query: CallbackQuery) -> Option<Inbound> {
        let card = query.message?;
        let event = Event::Press(Press { payload: query.data?, words: None, message: Some(self.id(&card)) });
        Some(inbound(format!("press:{}", query.id), person(&query.from), card.destination(), event))
    }

    fn id(&self, message: &Message) -> engine::MessageId {
        self.ids.name(message.chat.id, tg::MessageId(message.message_id))
    }
}

/// The update names no sender, but drafts exist only in private chats, which have their user's id.
fn stopped(draft: &StoppedDraft, update: i32) -> Inbound {
    let chat = draft.chat.id;
    let id = UserId::new(chat.to_string());
    let sender = Sender { id, name: chat_name(&draft.chat), groups: Vec::new(), is_bot: false };
    let place = Destination { chat, topic: draft.message_thread_id };
    inbound(format!("stop:{chat}:{update}"), sender, place, Event::Command("/stop".to_owned()))
}

fn inbound(key: String, sender: Sender, place: Destination, event: Event) -> Inbound {
    let places = vec![address::access_entry(place.chat)];
    Inbound { key, sender, thread: place.thread(), places, external: false, event }
}

fn person(user: &User) -> Sender {
    let id = UserId::new(user.id.to_string());
    Sender { id, name: user.full_name(), groups: Vec::new(), is_bot: user.is_bot }
}

fn chat_name(chat: &Chat) -> String {
    let names: Vec<_> = [chat.title(), chat.first_name(), chat.last_name()].into_iter().flatten().collect();
    names.join(" ")
}

impl Message {
    fn destination(&self) -> Destination {
        Destination { chat: self.chat.id, topic: self.message_thread_id.filter(|_| self.is_topic_message) }
    }

    fn sender(&self) -> Option<Sender> {
        let sender = person(self.from.as_ref()?);
        Some(match &self.sender_chat {
            // Nobody can be held to what an anonymous admin or a channel says, so it is only context.
            Some(chat) => Sender { name: chat_name(chat), is_bot: true, ..sender },
            None => sender,
        })
    }

    fn is_by(&self, user: &User) -> bool {
        self.from.as_ref().is_some_and(|author| author.id == user.id)
    }

    /// Who wrote it, if the sender only forwarded it or picked it from an inline bot.
    fn true_author(&self) -> Option<String> {
        self.forward_origin
            .as_ref()
            .map(Origin::author)
            .or_else(|| self.via_bot.as_ref().map(User::full_name))
    }

    /// In a topic, whatever replies to nothing is given the topic's first message as its parent.
    fn parent(&self) -> Option<&Self> {
        let opening = self.destination().topic.map(|topic| topic.0.0);
        self.reply_to_message.as_deref().filter(|parent| Some(parent.message_id) != opening)
    }

    fn attachments(&self) -> Vec<Attachment> {
        let attach = |media: &Media, stem: &str, extension: &str, media_type: Option<&str>| Attachment {
            locator: media.file_id.0.clone(),
            name: media.file_name.clone().unwrap_or_else(|| format!("{stem}-{}{extension}", self.message_id)),
            media_type: media.mime_type.clone().or_else(|| media_type.map(str::to_owned)),
            size: media.file_size,
        };
        let kinds = [
            self.photo.last().map(|photo| attach(photo, "photo", ".jpg", Some("image/jpeg"))),
            self.document.as_ref().map(|document| attach(document, "file", "", None)),
            self.voice.as_ref().map(|voice| attach(voice, "voice", ".ogg", Some("audio/ogg"))),
            self.audio.as_ref().map(|audio| attach(audio, "audio", "", None)),
            self.video.as_ref().map(|video| attach(video, "video", ".mp4", Some("video/mp4"))),
        ];
        kinds.into_iter().flatten().collect()
    }
}

impl Origin {
    fn author(&self) -> String {
        match &self.0 {
            Some(MessageOrigin::User { sender_user, .. }) => sender_user.full_name(),
            Some(MessageOrigin::HiddenUser { sender_user_name, .. }) => sender_user_name.clone(),
            Some(MessageOrigin::Chat { sender_chat: chat, .. } | MessageOrigin::Channel { chat, .. }) => {
                chat_name(chat)
            }
            None => "someone".to_owned(),
        }
    }
}
