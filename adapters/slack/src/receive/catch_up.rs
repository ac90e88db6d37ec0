//! Submits what was said during an outage, from Slack's history.
//!
//! A large workspace takes minutes to read, so live events do not wait for all of it. Each place is read
//! once, by whoever needs it first: the sweep, or a live event that must not overtake what was missed there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::SignedDuration;
use serde::Deserialize;
use slack_morphism::SlackResponseMetadata;
use threadgate_adapter::{Backoff, Inbox, ResumePoint, SendError};
use tokio::sync::OnceCell;

use super::Receiver;
use crate::address::{self, Place};
use crate::api::TIMEOUT;
use crate::failure::{Failure, is_temporary};
use crate::history::{self, PAGE_SIZE, Pages};
use crate::payload::{Channel, Message};

/// Slack's clock may be behind ours, and repeats are harmless.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);
const CHANNELS_AT_ONCE: usize = 4;
const MOST_KNOWN_THREADS: usize = 200;
const MOST_FAILURES: u32 = 4;

pub struct Gap {
    since: String,
    known_threads: Vec<Place>,
    read: Mutex<HashMap<Place, Arc<OnceCell<Survey>>>>,
}

/// What a channel's top level says about its threads.
#[derive(Clone, Default)]
struct Survey {
    /// The roots that have new replies.
    active: Vec<String>,
    /// Nothing is known of roots older than this.
    horizon: Option<String>,
}

impl Receiver {
    /// Live events heed the gap for as long as the result is held.
    pub(super) fn open_gap(&self, resume: &ResumePoint) -> Arc<Gap> {
        let threads = resume.threads.iter().map(address::split_thread).filter(|(_, root)| root.is_some());
        let gap = Arc::new(Gap {
            since: address::ts(resume.since - CLOCK_SKEW),
            known_threads: threads.take(MOST_KNOWN_THREADS).map(|(at, root)| Place::new(at, root)).collect(),
            read: Mutex::default(),
        });
        *self.gap.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(&gap);
        gap
    }

    pub(super) async fn sweep(&self, inbox: &Arc<dyn Inbox>, gap: &Gap) -> Result<(), SendError> {
        let sweep_channel = |channel: String| async move {
            let top = Place::new(&channel, None);
            for root in persist(|| self.read_once(inbox, gap, &top)).await?.active {
                let thread = Place::new(&channel, Some(&root));
                persist(|| self.read_once(inbox, gap, &thread)).await?;
            }
            Ok::<_, SendError>(())
        };
        let channels = stream::iter(self.channels().await?).map(Ok);
        channels.try_for_each_concurrent(CHANNELS_AT_ONCE, sweep_channel).await?;
        for thread in &gap.known_threads {
            persist(|| self.catch_up_on(inbox, gap, thread)).await?;
        }
        Ok(())
    }

    /// Where history cannot be had promptly, the live event goes first and the sweep brings the rest later.
    pub(super) async fn catch_up_first(&self, inbox: &Arc<dyn Inbox>, place: &Place) {
        let Some(gap) = self.gap.lock().unwrap_or_else(PoisonError::into_inner).upgrade() else { return };
        if !matches!(tokio::time::timeout(TIMEOUT, self.catch_up_on(inbox, &gap, place)).await, Ok(Ok(()))) {
            tracing::warn!(channel = place.channel, "a Slack message goes ahead of any that were missed");
        }
    }

    async fn catch_up_on(&self, inbox: &Arc<dyn Inbox>, gap: &Gap, place: &Place) -> Result<(), SendError> {
        let survey = self.read_once(inbox, gap, &Place::new(&place.channel, None)).await?;
        if let Some(root) = &place.root
            && (survey.active.contains(root) || survey.horizon.is_some_and(|horizon| *root < horizon))
        {
            self.read_once(inbox, gap, place).await?;
        }
        Ok(())
    }

    async fn read_once(&self, inbox: &Arc<dyn Inbox>, gap: &Gap, place: &Place) -> Result<Survey, SendError> {
        let once =
            gap.read.lock().unwrap_or_else(PoisonError::into_inner).entry(place.clone()).or_default().clone();
        let read = || async {
            let (missed, survey) = match place.root {
                Some(_) => {
                    let replies = Pages::of(&self.api, place).after(&gap.since).newest(usize::MAX).await?;
                    (replies, Survey::default())
                }
                None => self.read_top_level(place, &gap.since).await?,
            };
            let mut stored = Vec::new();
            // A thread's root, and a reply that was also sent to the channel, are listed in both places.
            for message in missed.iter().filter(|message| message.parent() == place.root.as_deref()) {
                stored.extend(
                    self.read_message(&place.channel, message).await?.map(|found| inbox.submit(found)),
                );
            }
            try_join_all(stored).await.map_err(Failure::from)?;
            Ok(survey)
        };
        once.get_or_try_init(read).await.cloned()
    }

    /// Reads past `since` to the end of a page: older roots tell which of their threads have moved.
    async fn read_top_level(&self, place: &Place, since: &str) -> Result<(Vec<Message>, Survey), Failure> {
        let (mut pages, mut messages) = (Pages::of(&self.api, place), Vec::<Message>::new());
        while !pages.is_finished() && messages.last().is_none_or(|oldest| *oldest.ts > *since) {
            messages.extend(pages.next().await?);
        }
        messages.reverse();
        let horizon = messages.first().filter(|_| !pages.is_finished()).map(|oldest| oldest.ts.clone());
        let moved =
            messages.iter().filter(|root| root.latest_reply.as_deref().is_some_and(|last| last > since));
        let active = moved.map(|root| root.ts.clone()).collect();
        messages.retain(|message| *message.ts > *since);
        Ok((messages, Survey { active, horizon }))
    }

    /// Every channel that the bot is in, and every DM.
    async fn channels(&self) -> Result<Vec<String>, SendError> {
        #[derive(Default, Deserialize)]
        struct Page {
            channels: Vec<Channel>,
            response_metadata: Option<SlackResponseMetadata>,
        }

        let (mut channels, mut cursor) = (Vec::new(), None);
        loop {
            let arguments = [
                ("types", Some("public_channel,private_channel,mpim,im")),
                ("exclude_archived", Some("true")),
                ("limit", Some(PAGE_SIZE)),
                ("cursor", cursor.as_deref()),
            ];
            let page: Page =
                persist(|| async { Ok(self.api.get("users.conversations", &arguments).await?) }).await?;
            for channel in page.channels {
                self.directory.note_external(&channel.id, channel.is_ext_shared);
                channels.push(channel.id);
            }
            cursor = history::next_cursor(page.response_metadata);
            if cursor.is_none() {
                return Ok(channels);
            }
        }
    }
}

/// Waits out rate limits and brief failures. What Slack will never show, such as a deleted thread, is skipped.
async fn persist<T: Default, F>(read: impl Fn() -> F) -> Result<T, SendError>
where
    F: Future<Output = Result<T, SendError>>,
{
    let mut backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(5));
    loop {
        let wait = match read().await {
            Ok(found) => return Ok(found),
            Err(SendError::Throttled(wait)) => wait,
            Err(error) if !is_temporary(&error) => {
                tracing::warn!(%error, "skipped part of Slack's history");
                return Ok(T::default());
            }
            Err(error) if backoff.failures() == MOST_FAILURES => return Err(error),
            Err(_) => backoff.next_wait(),
        };
        tokio::time::sleep(wait).await;
    }
}
