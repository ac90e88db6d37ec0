//! Parsers for the kinds of value that several sections have.

use std::num::{IntErrorKind, NonZeroU64};
use std::path::{Path, PathBuf};

use url::Url;

use super::keys::same_word;
use super::table::Parsed;

pub(super) fn text(value: &str) -> Parsed<String> {
    Ok(value.to_owned())
}

pub(super) fn flag(value: &str) -> Parsed<bool> {
    one_of(value, &[("true", true), ("false", false)])
}

pub(super) fn one_of<T: Copy>(value: &str, choices: &[(&str, T)]) -> Parsed<T> {
    choices.iter().find(|(name, _)| same_word(name, value)).map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("\"{value}\" is not one of {}", names.join(", "))
    })
}

/// A whole number from 1 up to the most that `T` holds.
pub(super) fn count<T: TryFrom<u64>>(value: &str) -> Parsed<T> {
    let too_large = || format!("{value} is too large");
    match value.parse::<NonZeroU64>() {
        Ok(number) => T::try_from(number.get()).map_err(|_| too_large()),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large()),
        Err(_) => Err(format!("expected a whole number of 1 or more, not \"{value}\"")),
    }
}

pub(super) fn dollars(value: &str) -> Parsed<f64> {
    let amount = value.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount >= 0.0)
        .ok_or_else(|| format!("expected US dollars, such as 2.50, not \"{value}\""))
}

/// The error does not repeat the value, which may hold a password.
pub(super) fn web_url(value: &str) -> Parsed<Url> {
    match Url::parse(value) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err("expected a URL that starts with https:// or http://".to_owned())
        }
        Err(error) => Err(format!("this URL is malformed: {error}")),
    }
}

/// An absolute path, from one that may start with `~` or be relative to `folder`.
pub(super) fn path(value: &str, folder: &Path) -> Parsed<PathBuf> {
    let path = match Path::new(value).strip_prefix("~") {
        Ok(rest) => dirs::home_dir().ok_or("there is no home folder for ~ to stand for")?.join(rest),
        Err(_) => folder.join(value),
    };
    Ok(path.components().collect())
}

/// The real path of something that must exist.
pub(super) fn existing(path: &Path) -> Parsed<PathBuf> {
    path.canonicalize().map_err(|error| format!("cannot open {}: {error}", path.display()))
}
