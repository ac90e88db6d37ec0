//! Which Markdown links may become real ones. A reader must never be misled about where a link goes.

use url::{Host, Url};

use super::{Span, Target};

/// Browsers and platforms give up on longer addresses.
const LONGEST_TARGET: usize = 2048;

/// The spans that show `label` as a link to `target`, or as text where a link would be unsafe.
pub(super) fn spans(label: Span, target: &str) -> Vec<Span> {
    let url = Url::parse(target).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https" | "mailto") && url.as_str().len() <= LONGEST_TARGET
    });
    let Some(url) = url else {
        return vec![Span { text: spell_out(&label.text, target), ..label }];
    };
    let style = label.style;
    let plain = |text: &str| Span { style, ..Span::plain(text) };
    let link = |text: &str| Span { target: Some(Target::Link(url.to_string())), ..plain(text) };
    if label.text.trim().is_empty() {
        vec![link(url.as_str())]
    } else if label.text.split_whitespace().any(|word| names_another_place(word, &url)) {
        vec![label, plain(" ("), link(url.as_str()), plain(")")]
    } else {
        vec![link(&label.text)]
    }
}

pub(super) fn spell_out(label: &str, target: &str) -> String {
    let bare = target.strip_prefix("mailto:").unwrap_or(target);
    if target.is_empty() || label == target || label == bare || Some(label) == bare.strip_suffix('/') {
        label.to_owned()
    } else if label.trim().is_empty() {
        target.to_owned()
    } else {
        format!("{label} ({target})")
    }
}

fn names_another_place(word: &str, target: &Url) -> bool {
    if !word.contains(['.', '。', '．', '｡', ':']) || word == target.as_str() {
        return false;
    }
    let word = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '/');
    if target.scheme() == "mailto" && word.strip_prefix("mailto:").unwrap_or(word) == target.path() {
        return false;
    }
    // Parsing folds look-alike dots and invisible characters as a browser would.
    let after_scheme = word.split_once("://").map(|(_, rest)| rest);
    let Ok(named) = Url::parse(&format!("https://{}", after_scheme.unwrap_or(word))) else {
        return after_scheme.is_some();
    };
    let looks_like_address = match named.host() {
        Some(Host::Domain(name)) => name
            .rsplit_once('.')
            .is_some_and(|(_, ending)| ending.len() > 1 && ending.starts_with(char::is_alphabetic)),
        Some(Host::Ipv4(address)) => word.contains(&address.to_string()),
        Some(Host::Ipv6(_)) | None => false,
    };
    let is_target = site(&named) == site(target)
        && named.username().is_empty()
        && ["", target.path().trim_end_matches('/')].contains(&named.path().trim_end_matches('/'));
    (after_scheme.is_some() || looks_like_address) && !is_target
}

fn site(url: &Url) -> Option<&str> {
    url.host_str().map(|host| host.strip_prefix("www.").unwrap_or(host))
}
