//! Whether a message is meant for the bot.

use jiff::Timestamp;
use threadgate_adapter::{Addressee, Message, ThreadKind};

use super::access::Account;
use super::command::{Action, Command, Verb};
use super::conversation::Conversation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hearing {
    /// A DM, a mention or a reply to the bot.
    Called,
    /// For the bot without saying so: a command, or more words from the thread's only person.
    Implied,
    /// The next part of a long paste or an album. It is never a command.
    Continued,
    /// Context, at most.
    Overheard,
}

pub struct Speaker<'a> {
    pub account: &'a Account,
    pub is_bot: bool,
}

pub fn hear(
    message: &Message,
    speaker: Speaker,
    kind: ThreadKind,
    conversation: Option<&Conversation>,
    now: Timestamp,
) -> Hearing {
    if speaker.is_bot {
        return Hearing::Overheard;
    }
    if conversation.is_some_and(|conversation| conversation.awaits_part(speaker.account, message, now)) {
        return Hearing::Continued;
    }
    let is_alone = || conversation.is_some_and(|conversation| conversation.is_alone_with(speaker.account));
    match (kind, message.addressee) {
        (ThreadKind::Direct, _) | (_, Addressee::Bot) => Hearing::Called,
        (_, Addressee::SomeoneElse) => Hearing::Overheard,
        (_, Addressee::Nobody) if is_our_command(&message.text) => Hearing::Implied,
        (ThreadKind::Shared, Addressee::Nobody) if is_alone() => Hearing::Implied,
        (ThreadKind::Shared | ThreadKind::Flat, Addressee::Nobody) => Hearing::Overheard,
    }
}

/// A bare "stop" among people may be meant for one of them, and an unknown command for another bot.
fn is_our_command(text: &str) -> bool {
    match Command::typed(text) {
        Some(Ok(Command::Act(Action { verb: Verb::Stop, .. }, _))) => {
            text.trim_start().starts_with(['/', '!'])
        }
        Some(Ok(_)) => true,
        Some(Err(_)) | None => false,
    }
}
