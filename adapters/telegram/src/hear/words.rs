//! Reads a message's text and entities as the sender's words. Code and quotations get their Markdown
//! marks back, so that nothing in them is taken for a command.

use std::ops::Range;

use teloxide::types::{MessageEntity, MessageEntityKind as Kind, User};

use super::rich;
use super::update::Message;

#[derive(Default)]
pub struct Words {
    pub text: String,
    pub names_bot: bool,
    pub names_another: bool,
}

impl Words {
    /// `None` if it has no text of any kind.
    pub fn of(message: &Message, bot: &User) -> Option<Self> {
        if let Some(rich) = &message.rich_message {
            let flat = rich::flatten(rich);
            return Some(Self::read(&flat.text, &flat.entities, bot));
        }
        let text = message.text.as_ref().or_else(|| message.sticker.as_ref()?.emoji.as_ref())?;
        Some(Self::read(text, &message.entities, bot))
    }

    fn read(text: &str, entities: &[MessageEntity], bot: &User) -> Self {
        if entities.is_empty() {
            return Self { text: text.to_owned(), ..Self::default() };
        }
        let mut entities: Vec<_> = entities.iter().collect();
        // A quotation comes before whatever it holds.
        entities.sort_by_key(|entity| (entity.offset, !is_quotation(&entity.kind)));
        let units: Vec<u16> = text.encode_utf16().collect();
        let mut reader = Reader { units: &units, bot, words: Self::default() };
        let text = reader.rewrite(0..units.len(), &entities, false);
        Self { text: text.trim().to_owned(), ..reader.words }
    }
}

fn is_quotation(kind: &Kind) -> bool {
    matches!(kind, Kind::Blockquote | Kind::ExpandableBlockquote)
}

struct Reader<'a> {
    units: &'a [u16],
    bot: &'a User,
    words: Words,
}

impl Reader<'_> {
    fn rewrite(&mut self, range: Range<usize>, entities: &[&MessageEntity], quoted: bool) -> String {
        let mut out = String::new();
        let mut at = range.start;
        for (index, entity) in entities.iter().enumerate() {
            let covered = entity.offset..entity.offset.saturating_add(entity.length);
            if covered.start < at || covered.end > range.end {
                continue;
            }
            let text = self.text(covered.clone());
            let replacement = match &entity.kind {
                Kind::Code if text.contains('`') => format!("`` {text} ``"),
                Kind::Code => format!("`{text}`"),
                Kind::Pre { language } => fenced(&text, language.as_deref().unwrap_or_default()),
                Kind::TextLink { url } => format!("{text} ({url})"),
                _ if quoted => continue,
                kind if is_quotation(kind) => {
                    let inner = self.rewrite(covered.clone(), &entities[index + 1..], true);
                    format!("> {}", inner.replace('\n', "\n> "))
                }
                kind => match self.without_bot(kind, &text) {
                    Some(rest) => rest.to_owned(),
                    None => continue,
                },
            };
            out.push_str(&self.text(at..covered.start));
            if matches!(entity.kind, Kind::Pre { .. }) && !out.is_empty() && !out.ends_with('\n') {
                out.push('\n');
            }
            out.push_str(&replacement);
            at = covered.end;
            // A removed mention takes its space along, and at the start its comma or colon too.
            if replacement.is_empty() {
                let trailing = if out.is_empty() { ",: " } else { " " };
                let is_trailing = |unit: &&u16| trailing.encode_utf16().any(|mark| mark == **unit);
                at += self.units[at..range.end].iter().take_while(is_trailing).count();
            }
        }
        out + &self.text(at..range.end)
    }

    /// Notes whom the entity addresses. If that is the bot, gives its text without the bot's name.
    fn without_bot<'t>(&mut self, kind: &Kind, text: &'t str) -> Option<&'t str> {
        let (rest, is_bot) = match kind {
            Kind::TextMention { user } => ("", user.id == self.bot.id),
            Kind::Mention | Kind::BotCommand => {
                let (command, name) = text.split_once('@')?;
                (command, self.bot.username.as_ref().is_some_and(|ours| ours.eq_ignore_ascii_case(name)))
            }
            _ => return None,
        };
        self.words.names_bot |= is_bot;
        self.words.names_another |= !is_bot;
        is_bot.then_some(rest)
    }

    fn text(&self, range: Range<usize>) -> String {
        String::from_utf16_lossy(&self.units[range])
    }
}

fn fenced(code: &str, language: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    format!("{fence}{language}\n{}\n{fence}", code.trim_end_matches('\n'))
}
