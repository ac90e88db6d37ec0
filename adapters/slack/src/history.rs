//! Reads what was said in a place, a page at a time.

use serde::Deserialize;
use slack_morphism::SlackResponseMetadata;

use crate::address::Place;
use crate::api::Api;
use crate::failure::Failure;
use crate::payload::Message;

pub const PAGE_SIZE: &str = "200";

/// A thread comes oldest first, and always with its root. A top level comes newest first.
pub struct Pages<'a> {
    api: &'a Api,
    place: &'a Place,
    after: Option<&'a str>,
    before: Option<&'a str>,
    cursor: Option<String>,
    finished: bool,
}

#[derive(Deserialize)]
struct Page {
    messages: Vec<Message>,
    response_metadata: Option<SlackResponseMetadata>,
}

impl<'a> Pages<'a> {
    pub fn of(api: &'a Api, place: &'a Place) -> Self {
        Self { api, place, after: None, before: None, cursor: None, finished: false }
    }

    pub fn after(self, ts: &'a str) -> Self {
        Self { after: Some(ts), ..self }
    }

    pub fn before(self, ts: &'a str) -> Self {
        Self { before: Some(ts), ..self }
    }

    pub fn is_finished(&self) -> bool {
        self.finished
    }

    pub async fn next(&mut self) -> Result<Vec<Message>, Failure> {
        let root = self.place.root.as_deref();
        let method = if root.is_some() { "conversations.replies" } else { "conversations.history" };
        let arguments = [
            ("channel", Some(self.place.channel.as_str())),
            ("ts", root),
            ("oldest", self.after),
            ("latest", self.before),
            ("cursor", self.cursor.as_deref()),
            ("limit", Some(PAGE_SIZE)),
            ("include_all_metadata", Some("true")),
        ];
        let page: Page = self.api.get(method, &arguments).await?;
        self.cursor = next_cursor(page.response_metadata);
        self.finished = self.cursor.is_none();
        Ok(page.messages)
    }

    /// Up to `limit` of the newest messages, oldest first.
    pub async fn newest(mut self, limit: usize) -> Result<Vec<Message>, Failure> {
        let mut messages = Vec::new();
        while !self.finished && (self.place.root.is_some() || messages.len() < limit) {
            messages.extend(self.next().await?.into_iter().filter(|message| self.spans(&message.ts)));
            messages.sort_by(|a, b| a.ts.cmp(&b.ts));
            messages.dedup_by(|a, b| a.ts == b.ts);
            messages.drain(..messages.len().saturating_sub(limit));
        }
        Ok(messages)
    }

    fn spans(&self, ts: &str) -> bool {
        self.after.is_none_or(|after| ts > after) && self.before.is_none_or(|before| ts < before)
    }
}

pub fn next_cursor(metadata: Option<SlackResponseMetadata>) -> Option<String> {
    metadata?.next_cursor.map(|cursor| cursor.0)
}
