//! One thing that someone asked, put together from the messages that carried it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use threadgate_adapter::{Message, MessageId};

use super::Conversation;
use crate::domain::access::{Account, Caller, Requester};
use crate::domain::context::Context;
use crate::domain::ids::TaskId;
use crate::domain::letter::Address;
use crate::domain::policy::{Limits, Mode};
use crate::domain::refusal::Refusal;
use crate::domain::transcript::{SentFile, Utterance};

/// How long after one part the next still belongs to it.
const PART_GAP: SignedDuration = SignedDuration::from_secs(2);
const LONGEST_FILE_NAME: usize = 120;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub(super) number: u32,
    pub(super) by: Requester,
    pub(super) address: Address,
    pub(super) words: Utterance,
    /// The message that holds all of its text, so that editing or deleting that changes it.
    pub(super) message: Option<MessageId>,
    pub(super) revises: Option<TaskId>,
    /// In place of the conversation's, for this request alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) mode: Option<Mode>,
    /// Until then, more parts may follow.
    pub(super) open_until: Option<Timestamp>,
    /// Its files are on disk, or were given up on.
    pub(super) gathered: bool,
}

impl Request {
    pub fn revision(task: TaskId, mode: Mode, by: Requester, address: Address, words: Utterance) -> Self {
        Self { revises: Some(task), mode: Some(mode), ..Self::new(by, address, words) }
    }

    pub(super) fn new(by: Requester, address: Address, words: Utterance) -> Self {
        let (message, revises, mode, open_until) = (None, None, None, None);
        Self { number: 0, by, address, words, message, revises, mode, open_until, gathered: false }
    }

    pub(super) fn needs_gathering(&self) -> bool {
        !self.gathered && (self.open_until.is_some() || !self.words.files.is_empty())
    }

    pub(super) fn remainder(&self) -> Option<Remainder> {
        let (by, has_files) = (self.by.person.account.clone(), !self.words.files.is_empty());
        Some(Remainder { by, has_files, until: self.open_until? })
    }
}

/// The parts of a paste or an album that may still come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Remainder {
    by: Account,
    has_files: bool,
    until: Timestamp,
}

impl Remainder {
    fn includes(&self, account: &Account, message: &Message, now: Timestamp) -> bool {
        // An album's last part looks like the others, so an ordinary message ends it.
        self.by == *account && self.has_files != message.attachments.is_empty() && now <= self.until
    }
}

impl Utterance {
    /// Its files are not yet named.
    pub fn of(caller: &Caller, message: Message, limits: &Limits) -> Result<Self, Refusal> {
        let platform = &caller.address.thread.platform;
        let files = message.attachments.into_iter();
        Self {
            author: caller.actor.person.name.clone(),
            text: message.text,
            quotes: message.quotes,
            files: files
                .map(|source| SentFile { name: String::new(), platform: platform.clone(), source })
                .collect(),
        }
        .within(limits)
    }

    pub fn typed(caller: &Caller, text: String, limits: &Limits) -> Result<Self, Refusal> {
        Self { author: caller.actor.person.name.clone(), text, ..Self::default() }.within(limits)
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.quotes.is_empty() && self.files.is_empty()
    }

    pub(super) fn within(self, limits: &Limits) -> Result<Self, Refusal> {
        let bytes = self.text.len() + self.quotes.iter().map(|quote| quote.text.len()).sum::<usize>();
        if bytes > limits.request_bytes {
            Err(Refusal::TooLong { most: limits.request_bytes })
        } else {
            Ok(self)
        }
    }
}

impl Conversation {
    /// Whether this message is the next part of the newest request.
    pub fn awaits_part(&self, account: &Account, message: &Message, now: Timestamp) -> bool {
        let newest = self.queue.back().map(|waiting| &waiting.request);
        let wanted = newest.or(self.turn.as_ref().map(|turn| &turn.request)).and_then(Request::remainder);
        wanted.iter().chain(&self.unwanted).any(|remainder| remainder.includes(account, message, now))
    }

    pub(super) fn read_request(
        &mut self,
        caller: &Caller,
        message: Message,
        context: &Context,
    ) -> Result<Request, Refusal> {
        if message.has_history && self.requests == 0 {
            self.unread_before = Some(message.id.clone());
        }
        let mut request = Request {
            message: Some(message.id.clone()),
            open_until: message.may_continue.then(|| context.now + PART_GAP),
            ..Request::new(
                (&caller.actor).into(),
                caller.address.clone(),
                Utterance::of(caller, message, &context.policy.limits)?,
            )
        };
        self.register(&mut request);
        Ok(request)
    }

    /// Gives the request its number and its files their names.
    pub(super) fn register(&mut self, request: &mut Request) {
        self.requests += 1;
        request.number = self.requests;
        self.name_files(&mut request.words);
    }

    pub(super) fn add_part(
        &mut self,
        caller: &Caller,
        message: Message,
        context: &mut Context,
    ) -> Result<(), Refusal> {
        let open_until = message.may_continue.then(|| context.now + PART_GAP);
        let account = &caller.actor.person.account;
        if let Some(unwanted) = self.unwanted.take_if(|it| it.includes(account, &message, context.now)) {
            self.unwanted = open_until.map(|until| Remainder { until, ..unwanted });
            return Ok(());
        }
        let mut part = Utterance::of(caller, message, &context.policy.limits)?;
        self.name_files(&mut part);
        let is_queued = !self.queue.is_empty();
        let newest = self.queue.back_mut().map(|waiting| &mut waiting.request);
        let request =
            newest.or(self.turn.as_mut().map(|turn| &mut turn.request)).ok_or(Refusal::RequestGone)?;

        request.open_until = open_until;
        let mut words = request.words.clone();
        if !words.text.is_empty() && !part.text.is_empty() {
            words.text.push('\n');
        }
        words.text.push_str(&part.text);
        words.quotes.append(&mut part.quotes);
        words.files.append(&mut part.files);
        request.words = match words.within(&context.policy.limits) {
            Ok(words) => words,
            Err(refusal) => {
                self.unwanted = request.remainder();
                self.refuse_newest(&refusal, context);
                return Ok(());
            }
        };
        request.message = None;
        if !is_queued {
            self.restart_turn(context);
        }
        Ok(())
    }

    fn name_files(&mut self, words: &mut Utterance) {
        for file in words.files.iter_mut().filter(|file| file.name.is_empty()) {
            self.files += 1;
            let is_safe = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '_');
            let safe: String = file.source.name.chars().map(|c| if is_safe(c) { c } else { '_' }).collect();
            // The end is kept, since it holds the extension.
            let start = safe.ceil_char_boundary(safe.len().saturating_sub(LONGEST_FILE_NAME));
            file.name = format!("{}-{}", self.files, &safe[start..]);
        }
    }
}
