//! The `text` of a Slack message, in which `<…>` is a mention or a link and three entities are escaped.

use std::collections::HashMap;

/// The users whom it mentions, in order and with repeats.
pub fn mentions(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(|(_, tag)| tag?.0.strip_prefix('@'))
}

/// What its author typed, without mentions of `omitted`. Users missing from `names` appear by id.
pub fn to_words(text: &str, omitted: Option<&str>, names: &HashMap<&str, String>) -> String {
    let mut out = String::with_capacity(text.len());
    let mut after_omission = false;
    for (mut words, tag) in pieces(text) {
        if std::mem::take(&mut after_omission) && (out.is_empty() || out.ends_with(char::is_whitespace)) {
            words = words.trim_start_matches([':', ',']).trim_start_matches([' ', '\u{a0}']);
        }
        out.push_str(&unescape(words));
        let Some((target, label)) = tag else { continue };
        let (target, label) = (unescape(target), label.filter(|label| !label.is_empty()).map(unescape));
        out.push_str(&match (target.split_at_checked(1), label) {
            (Some(("@", user)), _) if Some(user) == omitted => {
                after_omission = true;
                continue;
            }
            (Some(("@", user)), _) => format!("@{}", names.get(user).map_or(user, String::as_str)),
            (Some(("#", _)), Some(label)) => format!("#{label}"),
            (Some(("!", _)), Some(label)) => label,
            (Some(("!", group)), None) => format!("@{group}"),
            // Slack makes a link of anything that looks like an address, such as `main.rs`.
            (_, Some(label)) if is_autolink(&target, &label) => label,
            (_, Some(label)) => format!("{label} ({target})"),
            (_, None) => target,
        });
    }
    out.trim().to_owned()
}

/// As much of `text` as fits `limit` bytes once it can mention nobody and link nowhere.
pub fn escape(text: &str, limit: usize) -> String {
    let mut out = String::with_capacity(text.len().min(limit));
    let mut buffer = [0; 4];
    for character in text.chars() {
        let escaped = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            other => other.encode_utf8(&mut buffer),
        };
        if out.len() + escaped.len() > limit {
            break;
        }
        out.push_str(escaped);
    }
    out
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn is_autolink(target: &str, label: &str) -> bool {
    target
        .strip_suffix(label)
        .is_some_and(|rest| ["", "http://", "https://", "mailto:", "tel:"].contains(&rest))
}

/// A target and its label.
type Tag<'a> = (&'a str, Option<&'a str>);

/// Runs of words, each with the tag that follows it.
fn pieces(text: &str) -> impl Iterator<Item = (&str, Option<Tag<'_>>)> {
    text.split_inclusive('>').map(|piece| {
        match piece.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
            Some((words, tag)) => (
                words,
                Some(tag.split_once('|').map_or((tag, None), |(target, label)| (target, Some(label)))),
            ),
            None => (piece, None),
        }
    })
}
