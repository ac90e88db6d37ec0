//! What the daemon has written, over all its starts.

use std::fmt;

#[derive(Default)]
pub struct Log {
    pub(super) lines: Vec<String>,
    /// Where the lines of the newest start begin.
    pub(super) start: usize,
    pub(super) has_ended: bool,
}

impl Log {
    /// The lines since the newest start that hold this text.
    pub fn matching(&self, text: &str) -> impl Iterator<Item = &String> {
        self.lines[self.start..].iter().filter(move |line| line.contains(text))
    }

    /// Whether the daemon has stored that the message with this id of the fake's is its own.
    pub(super) fn has_recorded(&self, id: &str) -> bool {
        // An adapter's name for a message is the fake's, after any bot or channel.
        let mut names = self.lines.iter().filter_map(|line| field(line, "shown_as"));
        names.any(|name| name.strip_suffix(id).is_some_and(|it| it.is_empty() || it.ends_with([':', '/'])))
    }
}

pub(super) fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let value = line.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim_matches('"'))
}

impl fmt::Debug for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join("\n"))
    }
}
