//! Variables: the process's, then those of the `.env` beside the file.
//!
//! The `.env` is never copied into the process's environment, where child processes would inherit it.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::report::{ConfigError, locate};
use super::table::Parsed;
use super::values;

pub(super) struct Environment {
    file: PathBuf,
    from_file: Vec<(String, String)>,
    /// Every secret that was handed out.
    secrets: RefCell<Vec<SecretString>>,
}

impl Environment {
    pub fn parse(file: &Path, text: &str) -> Result<Self, ConfigError> {
        // dotenvy refuses a last line that ends in a space.
        let text = format!("{text}\n");
        let from_file =
            dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(|error| {
                // The library's own message quotes the line, secret and all.
                let offset =
                    if let dotenvy::Error::LineParse(line, _) = error { text.rfind(&line) } else { None };
                let advice =
                    "expected NAME=value, with a value that holds spaces or quotes in 'single quotes'";
                ConfigError::new(locate(file, &text, offset.or(Some(0)), advice))
            })?;
        Ok(Self { file: file.to_owned(), from_file, secrets: RefCell::default() })
    }

    /// An empty variable counts as unset. In the file the last line wins, and letter case is forgiven.
    pub fn get(&self, name: &str) -> Option<String> {
        let is_set = |value: &String| !value.trim().is_empty();
        let in_process = std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        let in_file = || {
            let spellings = self.from_file.iter().filter(|(written, _)| written.eq_ignore_ascii_case(name));
            spellings.max_by_key(|(written, _)| written == name).map(|(_, value)| value.clone())
        };
        in_process.filter(is_set).or_else(in_file).filter(is_set)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// A token or key that must be set.
    pub fn secret(&self, name: &str) -> Parsed<SecretString> {
        let value = self.get(name).ok_or_else(|| format!("{name} is not set. Set it {}", self.location()))?;
        let value = bare(&value);
        if value.is_empty() || !value.chars().all(|c| c.is_ascii_graphic()) {
            return Err(format!(
                "{name} holds a space or another character that no token has. Copy it again"
            ));
        }
        Ok(self.conceal(value))
    }

    /// The secret in the variable that the file names.
    pub fn named_secret(&self, name: &str) -> Parsed<SecretString> {
        let name = variable_name(name)?;
        if !self.has(name) && name.contains(char::is_lowercase) {
            // It may be the key itself, so it is not repeated.
            return Err(NOT_A_NAME.to_owned());
        }
        self.secret(name)
    }

    /// A URL whose password, if it has one, is kept out of the logs.
    pub fn web_url(&self, value: &str) -> Parsed<Url> {
        values::web_url(value).inspect(|url| self.conceal_password(url))
    }

    pub fn conceal_password(&self, url: &Url) {
        let in_query = url.query_pairs().filter(|(name, _)| name == "password").map(|(_, value)| value);
        for password in in_query.chain(url.password().map(Into::into)) {
            self.conceal(&password);
        }
    }

    pub fn conceal(&self, secret: &str) -> SecretString {
        self.secrets.borrow_mut().push(secret.into());
        secret.into()
    }

    /// Whether this is one of the secrets that have been handed out so far.
    pub fn is_secret(&self, value: &str) -> bool {
        self.secrets.borrow().iter().any(|secret| secret.expose_secret() == bare(value))
    }

    pub fn into_secrets(self) -> Vec<SecretString> {
        self.secrets.into_inner()
    }

    /// Completes "Set it …".
    pub fn location(&self) -> String {
        format!("in the environment or in {}", self.file.display())
    }
}

/// A secret without what was copied along with it, such as quotes or the first word of a header.
fn bare(value: &str) -> &str {
    value.trim().trim_matches(['"', '\'']).trim_start_matches("Bot ").trim_start_matches("Bearer ")
}

const NOT_A_NAME: &str = "expected the name of a variable that is set, such as MODEL_KEY, and not its value";

pub(super) fn variable_name(value: &str) -> Parsed<&str> {
    let name = value.trim_start_matches('$');
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name { Ok(name) } else { Err(NOT_A_NAME.to_owned()) }
}
