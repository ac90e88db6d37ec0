//! A repository's `url`, and the forge that takes its pull requests.

use std::path::Path;

use url::Url;

use super::environment::Environment;
use super::table::{Parsed, Table};
use super::values::{self, one_of};
use super::{ForgeConfig, ForgeKind, Login, Origin};

/// No error repeats the value, which may hold a password.
pub(super) fn origin(value: &str, env: &Environment, folder: &Path) -> Parsed<Origin> {
    let not_an_address =
        || "expected an address such as https://host/team/shop.git or git@host:team/shop.git";
    if value.starts_with('-') || value.contains(char::is_control) {
        return Err(not_an_address().to_owned());
    }
    if value.contains("://") {
        let url = Url::parse(value).map_err(|error| format!("this URL is malformed: {error}"))?;
        return match url.scheme() {
            "http" | "https" if url.query().is_none() && url.fragment().is_none() => {
                Ok(split_login(url, env))
            }
            "ssh" | "git" | "file" if url.password().is_none() => Ok(Origin { url: url.into(), login: None }),
            _ => Err(not_an_address().to_owned()),
        };
    }
    // As for Git, a colon before the first slash makes it `host:path`.
    let url = match value.split_once(':').filter(|(host, _)| !host.contains('/')) {
        Some((_, path)) if path.starts_with(':') || path.contains('@') => {
            return Err(not_an_address().to_owned());
        }
        Some(_) => value.to_owned(),
        None => values::path(value, folder)?.to_string_lossy().into_owned(),
    };
    Ok(Origin { url, login: None })
}

fn split_login(mut url: Url, env: &Environment) -> Origin {
    let decode = |part: &str| -> String {
        let part = part.replace('+', "%2B").replace('&', "%26");
        url::form_urlencoded::parse(part.as_bytes()).map(|(text, _)| text).collect()
    };
    let login = match (decode(url.username()), url.password().map(decode)) {
        (user, Some(password)) => Some(Login { user: user.into(), password: env.conceal(&password) }),
        (user, None) if user.is_empty() => None,
        // GitHub takes a token in the user's place.
        (token, None) => Some(Login { user: env.conceal(&token), password: "".into() }),
    };
    // These fail only for a URL without a host, which no web URL is.
    let _ = (url.set_username(""), url.set_password(None));
    Origin { url: url.into(), login }
}

pub(super) fn forge(table: &Table, env: &Environment) -> Option<ForgeConfig> {
    let kinds = [("github", ForgeKind::GitHub), ("gitlab", ForgeKind::GitLab)];
    let kind = table.get("forge", |value| one_of(value, &kinds));
    let api = table.get("forge_url", |value| {
        let url = env.web_url(value)?;
        let is_plain = url.username().is_empty() && url.password().is_none() && url.query().is_none();
        is_plain.then_some(url).ok_or_else(|| "leave the login out, and set `forge_token_env`".to_owned())
    });
    if !table.has("forge_token_env") {
        table.ignore(&["forge", "forge_url"], "`forge_token_env` is not set");
    }
    Some(ForgeConfig { kind, api, token: table.get("forge_token_env", |name| env.named_secret(name))? })
}
