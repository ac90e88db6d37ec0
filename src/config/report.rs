//! Collects errors and warnings with their lines. No line is ever quoted, since it may hold a secret.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::Path;

/// Everything that is wrong with the configuration, one mistake a line.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct ConfigError(Vec<String>);

impl ConfigError {
    pub(super) fn new(mistake: impl Display) -> Self {
        Self(vec![mistake.to_string()])
    }
}

/// A byte offset in the file, or `None` for what comes from elsewhere.
pub(super) type Place = Option<usize>;

type Findings = RefCell<Vec<(Place, String)>>;

#[derive(Default)]
pub(super) struct Report {
    errors: Findings,
    warnings: Findings,
}

impl Report {
    pub fn error(&self, place: Place, message: impl Display) {
        self.errors.borrow_mut().push((place, message.to_string()));
    }

    pub fn warn(&self, place: Place, message: impl Display) {
        self.warnings.borrow_mut().push((place, message.to_string()));
    }

    /// The value, unless it is an error, which is noted.
    pub fn check<T>(&self, place: Place, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|message| self.error(place, message)).ok()
    }

    /// The warnings, if there were no errors.
    pub fn finish(self, file: &Path, text: &str) -> Result<Vec<String>, ConfigError> {
        let in_file_order = |findings: Findings| -> Vec<String> {
            let mut findings = findings.into_inner();
            findings.sort_by_key(|(place, _)| place.unwrap_or(usize::MAX));
            findings.into_iter().map(|(place, message)| locate(file, text, place, message)).collect()
        };
        let errors = in_file_order(self.errors);
        if errors.is_empty() { Ok(in_file_order(self.warnings)) } else { Err(ConfigError(errors)) }
    }
}

/// Starts a message with `file:line`, as editors and terminals understand it.
pub(super) fn locate(file: &Path, text: &str, place: Place, message: impl Display) -> String {
    let Some(offset) = place else { return message.to_string() };
    let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    format!("{}:{line}: {message}", file.display())
}
