//! One table of the file, as its reader sees it.
//!
//! Every single value is handed over as text, so `10` and `"10"` mean the same. A bad value is reported
//! with its key and line, and then reads as absent.

use std::cell::RefCell;
use std::fmt::Display;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::keys::{Key, Keys, dotted, same_word};
use super::report::{Place, Report};

/// A value, or what the user should write in its place.
pub(super) type Parsed<T> = Result<T, String>;

type Value<'a> = Spanned<DeValue<'a>>;
type Entry<'a> = (&'a Spanned<DeString<'a>>, &'a Value<'a>);

pub(super) struct Table<'a> {
    pub report: &'a Report,
    keys: &'a RefCell<Keys>,
    path: String,
    /// `None` for a table that the file does not have.
    place: Place,
    /// In the order of the file.
    entries: Vec<Entry<'a>>,
}

impl<'a> Table<'a> {
    pub fn root(document: &'a DeTable<'a>, report: &'a Report, keys: &'a RefCell<Keys>) -> Self {
        let empty = Self { report, keys, path: String::new(), place: None, entries: Vec::new() };
        empty.holding(document).with_fixed_keys()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub fn get<T>(&self, key: &str, parse: impl FnOnce(&str) -> Parsed<T>) -> Option<T> {
        self.parse(key, self.find(key)?, parse)
    }

    pub fn require<T>(&self, key: &str, parse: impl FnOnce(&str) -> Parsed<T>) -> Option<T> {
        if !self.has(key) {
            self.error(key, "this key is required");
        }
        self.get(key, parse)
    }

    /// A single value counts as a list of one.
    pub fn list<T>(&self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> Option<Vec<T>> {
        let value = self.find(key)?;
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| &items[..]);
        Some(items.iter().filter_map(|item| self.parse(key, item, &parse)).collect())
    }

    /// A value whose keys are not ours, taken exactly as it is written.
    pub fn verbatim<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let value = T::deserialize(self.find(key)?.clone().into_deserializer());
        value.map_err(|error| self.error(key, error.message())).ok()
    }

    /// A table that the file does not have reads as an empty one.
    pub fn table(&self, key: &str) -> Self {
        self.child(key, self.find(key)).with_fixed_keys()
    }

    /// The tables `[key.NAME]`, with their names.
    pub fn named_tables(&self, key: &str) -> Vec<(&'a str, Self)> {
        let parent = self.child(key, self.find(key));
        let mut tables = Vec::new();
        for (name, value) in &parent.entries {
            let name: &str = name.get_ref();
            if value.get_ref().is_table() {
                tables.push((name, parent.child(name, Some(value)).with_fixed_keys()));
            } else {
                let advice = format!("put this in a table with a name, such as [{}.default]", parent.path);
                parent.error_at(value, name, advice);
            }
        }
        tables
    }

    pub fn error(&self, key: &str, message: impl Display) {
        self.report.error(self.place_of(key), format!("{}: {message}", dotted(&self.path, key)));
    }

    pub fn warn(&self, key: &str, message: impl Display) {
        self.report.warn(self.place_of(key), format!("{}: {message}", dotted(&self.path, key)));
    }

    /// Accepts keys that this version does not act on, and says so of each one that is set.
    pub fn ignore(&self, keys: &[&str], consequence: &str) {
        for key in keys.iter().filter(|key| self.has(key)) {
            self.warn(key, format!("ignored: {consequence}"));
        }
    }

    /// Accepts keys without a word, where their whole table has been warned of.
    pub fn allow(&self, keys: &[&str]) {
        let asked = keys.iter().map(|key| Key { table: self.path.clone(), name: (*key).to_owned() });
        self.keys.borrow_mut().asked.extend(asked);
    }

    fn find(&self, key: &str) -> Option<&'a Value<'a>> {
        self.allow(&[key]);
        self.entries.iter().find(|(name, _)| same_word(name.get_ref(), key)).map(|(_, value)| *value)
    }

    fn place_of(&self, key: &str) -> Place {
        self.find(key).map(|value| value.span().start).or(self.place)
    }

    fn error_at(&self, value: &Value, key: &str, message: impl Display) {
        self.report.error(Some(value.span().start), format!("{}: {message}", dotted(&self.path, key)));
    }

    fn parse<T>(&self, key: &str, value: &Value, parse: impl FnOnce(&str) -> Parsed<T>) -> Option<T> {
        let parsed = text_of(value.get_ref()).and_then(|text| parse(&text));
        parsed.map_err(|message| self.error_at(value, key, message)).ok()
    }

    fn child(&self, key: &str, value: Option<&'a Value<'a>>) -> Self {
        let place = value.map(|value| value.span().start);
        let child = Self { path: dotted(&self.path, key), place, entries: Vec::new(), ..*self };
        let Some(value) = value else { return child };
        let Some(table) = value.get_ref().as_table() else {
            self.error_at(value, key, format!("expected a table, written [{}]", child.path));
            return child;
        };
        child.holding(table)
    }

    fn holding(mut self, table: &'a DeTable<'a>) -> Self {
        let mut entries: Vec<Entry> = table.iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        for (name, value) in entries {
            match self.entries.iter().find(|(earlier, _)| same_word(earlier.get_ref(), name.get_ref())) {
                Some((earlier, _)) => {
                    self.error_at(value, name.get_ref(), format!("already set as `{}`", earlier.get_ref()));
                }
                None => self.entries.push((name, value)),
            }
        }
        self
    }

    /// Marks this as a table whose every key must be asked for.
    fn with_fixed_keys(self) -> Self {
        let written = self.entries.iter().map(|(name, _)| {
            (Key { table: self.path.clone(), name: name.get_ref().to_string() }, name.span().start)
        });
        self.keys.borrow_mut().written.extend(written);
        self
    }
}

fn text_of(value: &DeValue) -> Parsed<String> {
    match value {
        DeValue::String(text) if text.contains(char::REPLACEMENT_CHARACTER) => {
            Err("this is not UTF-8. Save the file as UTF-8".to_owned())
        }
        DeValue::String(text) if text.trim().is_empty() => Err("this cannot be empty".to_owned()),
        DeValue::String(text) => Ok(text.trim().to_owned()),
        DeValue::Integer(number) => Ok(number.to_string()),
        DeValue::Float(number) => Ok(number.to_string()),
        DeValue::Boolean(flag) => Ok(flag.to_string()),
        DeValue::Datetime(time) => Ok(time.to_string()),
        DeValue::Array(_) => Err("expected one value, not a list".to_owned()),
        DeValue::Table(_) => Err("expected one value, not a table".to_owned()),
    }
}
