//! Gets one letter shown: part by part, editing what is there and posting what is not. It remembers how
//! far it got, so that trying again repeats nothing that is known to have landed.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use threadgate_adapter::{Adapter, Call, DeliveryKey, Document, MessageId, SendError, Thread, View};

use super::Delivery;
use super::compose::{compose, unformatted};
use crate::domain::excerpt::byte_size;
use crate::domain::letter::{Content, Letter};
use crate::engine::platforms::persistently;
use crate::store::{Parcel, outlasting_outages};

/// Added to a part's number when it is posted anew, since the old key still names the deleted message.
const REPOSTED: u8 = 0x80;
/// The thread's next letter waits no longer than this for a sign to come down.
const TAKING_DOWN: Duration = Duration::from_secs(5);

pub struct Courier<'d> {
    delivery: &'d Delivery,
    adapter: &'d dyn Adapter,
    /// The messages that show the letter, by part. `None` until they have been looked up.
    shown: Option<BTreeMap<u8, MessageId>>,
    /// What the first of them shows, if a preview left it.
    previewed: Option<View>,
    doubt: Doubt,
    /// A typing sign or status is up.
    has_sign: bool,
    round: Option<Round>,
}

/// Whether the next post may have landed already.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    None,
    AsItIs,
    /// What landed may be a preview or an older version, so it needs an edit once it is found.
    Otherwise,
}

/// The sending of one version.
#[derive(Default)]
struct Round {
    version: i64,
    views: VecDeque<View>,
    part: u8,
    /// How many of the next views are already unformatted.
    plain: usize,
    is_repost: bool,
    spool: Option<PathBuf>,
}

impl<'d> Courier<'d> {
    pub fn new(delivery: &'d Delivery, adapter: &'d dyn Adapter) -> Self {
        Self {
            delivery,
            adapter,
            shown: None,
            previewed: None,
            doubt: Doubt::None,
            has_sign: false,
            round: None,
        }
    }

    pub async fn deliver(&mut self, parcel: &Arc<Parcel>) -> Result<(), SendError> {
        let mut shown = match self.shown.take() {
            Some(shown) => shown,
            None => self.find_messages(parcel).await,
        };
        let outcome = self.send_version(parcel, &mut shown).await;
        self.shown = Some(shown);
        outcome?;
        self.tidy_up(&parcel.letter.to.thread).await;
        Ok(())
    }

    /// Drops a letter that the platform will never take, and tells whoever should know.
    pub async fn give_up(&mut self, parcel: &Arc<Parcel>, cause: &SendError) {
        let data = (parcel.clone(), cause.to_string());
        let settled = outlasting_outages(|| {
            self.delivery.store.write(data.clone(), |tx, (parcel, cause)| {
                Box::pin(async move {
                    if let Some(bounce) = &parcel.letter.bounce {
                        let body = Document::text(format!("{}: {cause}", bounce.lead));
                        let notice = Letter::notice(tx.ids.next(tx.now), &bounce.to, body);
                        tx.enqueue(notice).await?;
                    }
                    tx.dequeue(parcel.letter.id, parcel.version).await
                })
            })
        });
        if let Err(error) = settled.await {
            tracing::error!(%error, "a refused message stays in the outbox");
        }
        self.tidy_up(&parcel.letter.to.thread).await;
    }

    async fn find_messages(&mut self, parcel: &Parcel) -> BTreeMap<u8, MessageId> {
        let post = parcel.letter.id;
        if let Some(trace) = self.delivery.close_preview(post).await {
            (self.has_sign, self.previewed) = (trace.has_sign, trace.view);
            self.doubt = if trace.in_doubt { Doubt::Otherwise } else { Doubt::None };
            return trace.message.into_iter().map(|message| (0, message)).collect();
        }
        if parcel.is_inherited {
            (self.doubt, self.has_sign) = (Doubt::Otherwise, true);
        } else if matches!(parcel.letter.content, Content::Notice(_)) {
            return BTreeMap::new();
        }
        let found =
            outlasting_outages(|| self.delivery.store.read((), move |tx, ()| tx.messages_of(post).boxed()));
        found.await.unwrap_or_default()
    }

    async fn send_version(
        &mut self,
        parcel: &Arc<Parcel>,
        shown: &mut BTreeMap<u8, MessageId>,
    ) -> Result<(), SendError> {
        let mut round = match self.round.take() {
            Some(round) if round.version == parcel.version => round,
            older => {
                if older.is_some() && self.doubt == Doubt::AsItIs {
                    self.doubt = Doubt::Otherwise;
                }
                self.begin_round(parcel).await?
            }
        };
        let outcome = self.send_parts(parcel, &mut round, shown).await;
        self.round = Some(round);
        outcome
    }

    async fn begin_round(&self, parcel: &Parcel) -> Result<Round, SendError> {
        let path = self.delivery.spool.join(parcel.letter.id.to_string());
        let composed = compose(&parcel.letter, self.adapter.markup(), &path);
        let mut round = Round { version: parcel.version, views: composed.views.into(), ..Round::default() };
        if let Some(text) = composed.spooled {
            let spooled = async {
                tokio::fs::create_dir_all(&self.delivery.spool).await?;
                tokio::fs::write(&path, text).await
            };
            spooled.await.map_err(|error| {
                SendError::Transient(format!("cannot write a long answer to disk: {error}"))
            })?;
            round.spool = Some(path);
        }
        Ok(round)
    }

    async fn send_parts(
        &mut self,
        parcel: &Arc<Parcel>,
        round: &mut Round,
        shown: &mut BTreeMap<u8, MessageId>,
    ) -> Result<(), SendError> {
        let thread = &parcel.letter.to.thread;
        if round.views.is_empty() {
            if self.doubt != Doubt::None && shown.is_empty() {
                // Posting under its key is the only way to learn of a message whose response was lost.
                self.doubt = Doubt::AsItIs;
                self.show(&parcel.letter, &Document::text("…").into(), round, shown).await?;
            }
            while let Some(message) = shown.first_entry() {
                self.pace(thread, Call::Edit).await;
                match self.adapter.delete(message.get()).await {
                    Ok(()) | Err(SendError::MessageGone) => drop(message.remove()),
                    Err(error) => return Err(error),
                }
            }
            self.record(parcel, None, true).await;
        }
        while let Some(view) = round.views.front() {
            match self.show(&parcel.letter, view, round, shown).await {
                Ok(()) => {
                    round.views.pop_front();
                    let message = shown.get(&round.part).map(|message| (round.part, message.clone()));
                    self.record(parcel, message, round.views.is_empty()).await;
                    (round.part, round.plain, round.is_repost) =
                        (round.part + 1, round.plain.saturating_sub(1), false);
                }
                Err(SendError::BadMarkup(cause)) if round.plain == 0 => {
                    tracing::warn!(platform = %thread.platform, cause, "the markup was refused, so it is sent plain");
                    let plain =
                        unformatted(round.views.pop_front().unwrap_or_default(), self.adapter.markup());
                    round.plain = plain.len();
                    round.views = plain.into_iter().chain(round.views.drain(..)).collect();
                }
                // An edit of a message that is gone, or that the platform will not let us change.
                Err(SendError::MessageGone | SendError::Rejected(_))
                    if shown.remove(&round.part).is_some() =>
                {
                    let is_worth_reposting = match parcel.letter.content {
                        Content::Answer { .. } | Content::Notice(_) => true,
                        Content::Card(_) | Content::Progress(_) | Content::Withdrawn => {
                            !view.buttons.is_empty()
                        }
                    };
                    round.is_repost = true;
                    if !is_worth_reposting {
                        round.views.clear();
                        self.record(parcel, None, true).await;
                    }
                }
                Err(SendError::MessageGone) => {
                    return Err(SendError::Rejected("the place is gone".to_owned()));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn show(
        &mut self,
        letter: &Letter,
        view: &View,
        round: &Round,
        shown: &mut BTreeMap<u8, MessageId>,
    ) -> Result<(), SendError> {
        let thread = &letter.to.thread;
        let is_editable = view.upload.is_none() && view.only_for.is_none() && view.asks_reply.is_none();
        if self.previewed.take().as_ref() == Some(view) {
            return Ok(());
        }
        if let Entry::Vacant(vacancy) = shown.entry(round.part) {
            self.check_upload(view).await?;
            let part = if round.is_repost { round.part | REPOSTED } else { round.part };
            let key = DeliveryKey { id: letter.id.0, part, in_doubt: self.doubt != Doubt::None };
            self.pace(thread, Call::Post).await;
            let posted = self.adapter.post(thread, view, key).await;
            if matches!(posted, Err(SendError::MayHaveLanded(_))) && self.doubt == Doubt::None {
                self.doubt = Doubt::AsItIs;
            }
            vacancy.insert(posted?);
            if std::mem::replace(&mut self.doubt, Doubt::None) != Doubt::Otherwise {
                return Ok(());
            }
        }
        match shown.get(&round.part).filter(|_| is_editable) {
            Some(message) => {
                self.pace(thread, Call::Edit).await;
                self.adapter.edit(message, view).await
            }
            None => Ok(()),
        }
    }

    async fn check_upload(&self, view: &View) -> Result<(), SendError> {
        let Some(upload) = &view.upload else { return Ok(()) };
        let most = self.adapter.capabilities().largest_upload;
        match tokio::fs::metadata(&upload.path).await {
            Ok(file) if file.len() > most => {
                Err(SendError::Rejected(format!("it is larger than the limit of {}", byte_size(most))))
            }
            Ok(file) if file.len() == 0 => Err(SendError::Rejected("it is empty".to_owned())),
            Ok(_) => Ok(()),
            Err(error) => Err(SendError::Rejected(format!("it cannot be read ({})", error.kind()))),
        }
    }

    async fn pace(&self, thread: &Thread, call: Call) {
        self.delivery.pacer.admit(self.adapter.budgets(thread, call)).await;
    }

    /// Stores which message shows a part, and with the last part takes the letter off the outbox.
    async fn record(&self, parcel: &Arc<Parcel>, message: Option<(u8, MessageId)>, is_last: bool) {
        let recorded = outlasting_outages(|| {
            self.delivery.store.write((parcel.clone(), message.clone()), move |tx, (parcel, message)| {
                Box::pin(async move {
                    let Letter { id, to, about, .. } = &parcel.letter;
                    if let Some((part, message)) = message {
                        tx.remember_post((*id, *part), &to.thread.platform, message, about).await?;
                    }
                    if is_last { tx.dequeue(*id, parcel.version).await } else { Ok(()) }
                })
            })
        });
        match recorded.await {
            Ok(()) => {
                let shown_as = message.as_ref().map(|(_, message)| message.as_str());
                tracing::debug!(post = parcel.letter.id.0, is_last, shown_as, "delivered");
            }
            Err(error) => tracing::error!(%error, "a delivery could not be recorded, and may be repeated"),
        }
    }

    async fn tidy_up(&mut self, thread: &Thread) {
        if let Some(path) = self.round.as_mut().and_then(|round| round.spool.take()) {
            let _ = tokio::fs::remove_file(path).await;
        }
        if std::mem::take(&mut self.has_sign) {
            let taken_down = persistently(|| self.adapter.show_activity(thread, None));
            let _ = tokio::time::timeout(TAKING_DOWN, taken_down.boxed()).await;
        }
    }
}
