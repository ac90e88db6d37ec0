//! The text of people's messages, as the engine and the model should read it.

use serenity::all::{Embed, Message, MessageType, RoleId, User, UserId};
use threadgate_adapter::Quote;

use crate::files;

const LONGEST_THREAD_NAME: usize = 50;

/// Whether someone wrote it, as opposed to a notice of a pin or a join.
pub fn is_speech(message: &Message) -> bool {
    matches!(message.kind, MessageType::Regular | MessageType::InlineReply)
}

/// What the author wrote, less any mention of the bot or its role.
pub fn own_words(message: &Message, bot: UserId, bot_role: Option<RoleId>) -> String {
    let mut text = message.content.clone();
    for mention in user_mentions(bot).into_iter().chain(bot_role.map(|role| format!("<@&{role}>"))) {
        if let Some(rest) = text.strip_prefix(&mention) {
            text = rest.trim_start_matches([':', ',']).to_owned();
        }
        text = text.replace(&format!("{mention} "), "").replace(&mention, "");
    }
    with_names(text.trim(), &message.mentions)
}

/// `None` if it shows no text and has no file.
pub fn quote(message: &Message) -> Option<Quote> {
    let own = shown_text(&message.content, &message.mentions, &message.embeds);
    let files = files::attachments(message).into_iter().map(|file| format!("[file: {}]", file.name));
    let texts: Vec<_> =
        own.into_iter().chain(forwards(message).map(|forward| forward.text)).chain(files).collect();
    let author = message.author.display_name().to_owned();
    (!texts.is_empty()).then(|| Quote { author, text: texts.join("\n") })
}

/// Discord does not say who wrote a forwarded message.
pub fn forwards(message: &Message) -> impl Iterator<Item = Quote> {
    message.message_snapshots.iter().filter_map(|forward| {
        let text = shown_text(&forward.content, &forward.mentions, &forward.embeds)?;
        Some(Quote { author: "a forwarded message".to_owned(), text })
    })
}

pub fn thread_name(mention: &Message) -> String {
    let words: Vec<_> = mention.content.split_whitespace().filter(|word| !word.starts_with("<@")).collect();
    if words.is_empty() {
        format!("Conversation with {}", mention.author.display_name())
    } else {
        shorten(&words.join(" "), LONGEST_THREAD_NAME)
    }
}

/// At most `longest` characters, cut between words where there are any.
pub fn shorten(text: &str, longest: usize) -> String {
    if text.chars().nth(longest).is_none() {
        return text.to_owned();
    }
    let head: String = text.chars().take(longest - 1).collect();
    format!("{}…", head.rsplit_once(' ').map_or(head.as_str(), |(words, _)| words))
}

/// Alerting bots and webhooks often say everything in embeds.
fn shown_text(content: &str, mentions: &[User], embeds: &[Embed]) -> Option<String> {
    let mut lines = vec![content];
    for embed in embeds {
        lines.extend([&embed.title, &embed.description].into_iter().flatten().map(String::as_str));
        lines.extend(embed.fields.iter().flat_map(|field| [field.name.as_str(), field.value.as_str()]));
    }
    lines.retain(|line| !line.is_empty());
    (!lines.is_empty()).then(|| with_names(&lines.join("\n"), mentions))
}

fn with_names(text: &str, mentions: &[User]) -> String {
    let mut text = text.to_owned();
    for user in mentions {
        for mention in user_mentions(user.id) {
            text = text.replace(&mention, &format!("@{}", user.display_name()));
        }
    }
    text
}

fn user_mentions(user: UserId) -> [String; 2] {
    [format!("<@{user}>"), format!("<@!{user}>")]
}
