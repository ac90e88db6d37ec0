//! Finds the keys that no reader asked for, and what was probably meant by each.

use super::report::Report;

#[derive(Default)]
pub(super) struct Keys {
    pub written: Vec<(Key, usize)>,
    pub asked: Vec<Key>,
}

pub(super) struct Key {
    /// Dotted, and empty for the top of the file.
    pub table: String,
    pub name: String,
}

impl Keys {
    pub fn report_unknown(&self, report: &Report) {
        for (key, offset) in &self.written {
            if !self.asked.iter().any(|asked| asked.table == key.table && same_word(&asked.name, &key.name)) {
                let path = dotted(&key.table, &key.name);
                report.error(Some(*offset), format!("{path}: unknown key. {}", self.advice(key)));
            }
        }
    }

    fn advice(&self, key: &Key) -> String {
        let word = plain_word(&key.name);
        let neighbours = self.asked.iter().filter(|asked| asked.table == key.table);
        let guess = nearest(&word, neighbours.map(|asked| asked.name.as_str()));
        let guess = format!("The nearest valid key is `{guess}`");
        match self.asked.iter().find(|asked| asked.name == word) {
            Some(home) if home.table.is_empty() => format!("{guess}; `{word}` belongs above the first table"),
            Some(home) => format!("{guess}; `{word}` belongs in [{}]", home.table),
            None if ["token", "key", "secret"].iter().any(|ending| word.ends_with(ending)) => {
                format!("{guess}; secrets go in the environment, or in a .env beside this file")
            }
            None => guess,
        }
    }
}

pub(super) fn dotted(table: &str, key: &str) -> String {
    if table.is_empty() { key.to_owned() } else { format!("{table}.{key}") }
}

/// Letter case is forgiven, and so is `-` for `_`.
pub(super) fn same_word(one: &str, other: &str) -> bool {
    plain_word(one) == plain_word(other)
}

fn plain_word(word: &str) -> String {
    word.trim().to_lowercase().replace('-', "_")
}

fn nearest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> &'a str {
    let likeness = |candidate: &str| {
        strsim::jaro_winkler(word, candidate) + strsim::normalized_damerau_levenshtein(word, candidate)
    };
    candidates.max_by(|one, other| likeness(one).total_cmp(&likeness(other))).unwrap_or_default()
}
