//! Shows a turn while it runs: a typing sign, the current tool, and the answer so far. All of it is
//! disposable. The letter that ends the turn takes over whatever message is left.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use threadgate_adapter::{
    Adapter, Call, DeliveryKey, Document, MessageId, SendError, Sign, Stream, Thread, View,
};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{Delivery, locked};
use crate::domain::conversation::Answering;
use crate::domain::excerpt::excerpt;
use crate::domain::ids::{ConversationId, PostId, RunId};
use crate::domain::letter::About;
use crate::domain::run::Job;
use crate::store::Claim;

/// These three are how long a turn must last before each is shown, so that a quick one makes one call.
const BEFORE_WORDS: Duration = Duration::from_millis(20);
const BEFORE_SIGN: Duration = Duration::from_millis(300);
const BEFORE_TOOL_LINE: Duration = Duration::from_millis(1500);
const THINKING: &str = "thinking";
const BETWEEN_UPDATES: Duration = Duration::from_millis(300);
/// How long a finished answer waits for a sign in flight, which would otherwise outlive it.
const SIGN_GRACE: Duration = Duration::from_secs(1);
/// No platform's message holds more, so the rest need not be kept or parsed.
const MOST_PREVIEWED: usize = 48 << 10;

pub struct Preview {
    draft: watch::Sender<Draft>,
    closing: CancellationToken,
    shower: JoinHandle<Trace>,
}

struct Draft {
    /// The only run that may write, since a steered turn's old run ends a moment after its new one starts.
    author: RunId,
    /// The author is still at work. Once it ends, the answer is only a commit away.
    is_live: bool,
    text: String,
    activity: Option<String>,
}

/// What a preview left behind.
#[derive(Default)]
pub struct Trace {
    pub message: Option<MessageId>,
    /// It may have left a message that we never heard of.
    pub in_doubt: bool,
    /// What the message is known to show.
    pub view: Option<View>,
    pub has_sign: bool,
}

/// A run's end of its preview.
pub struct Feed {
    draft: watch::Sender<Draft>,
    run: RunId,
}

impl Feed {
    pub fn write(&self, delta: &str) {
        self.change(|draft| {
            if draft.text.len() < MOST_PREVIEWED {
                draft.text.push_str(delta);
            }
        });
    }

    pub fn clear(&self) {
        self.change(|draft| draft.text.clear());
    }

    pub fn set_activity(&self, activity: &str) {
        self.change(|draft| draft.activity = Some(excerpt(activity, 80)));
    }

    pub fn silence(&self) {
        self.change(|draft| draft.is_live = false);
    }

    fn change(&self, change: impl FnOnce(&mut Draft)) {
        self.draft.send_if_modified(|draft| (draft.author == self.run).then(|| change(draft)).is_some());
    }
}

impl Delivery {
    /// `None` for a run that shows nothing. The runs of one turn share a preview.
    pub fn open_preview(self: &Arc<Self>, claim: &Claim) -> Option<Feed> {
        let Job::Conversation(conversation, job) = &claim.job else { return None };
        let (answering, run) = (job.answering(), claim.lease.run);
        let link = self.platforms.link(&answering.address.thread.platform).filter(|_| !claim.is_cancelled)?;
        let has_no_sign = link.adapter.sign(&answering.address.thread) == Sign::None;
        let blank = || Draft {
            author: run,
            is_live: true,
            text: String::new(),
            activity: has_no_sign.then(|| THINKING.to_owned()),
        };
        let mut previews = locked(&self.previews);
        let preview =
            previews.entry(answering.post).and_modify(|open| drop(open.draft.send_replace(blank())));
        let preview = preview.or_insert_with(|| {
            let (draft, closing) = (watch::Sender::new(blank()), CancellationToken::new());
            let shower = Shower {
                delivery: self.clone(),
                adapter: link.adapter.clone(),
                conversation: *conversation,
                answering: answering.clone(),
                draft: draft.subscribe(),
                closing: closing.clone(),
                signs_ending: closing.child_token(),
                began: Instant::now(),
            };
            Preview { draft, closing, shower: tokio::spawn(shower.run(claim.lease.is_inherited())) }
        });
        Some(Feed { draft: preview.draft.clone(), run })
    }

    /// Waits for a call in flight, so that it cannot land on top of the final answer.
    pub(super) async fn close_preview(&self, post: PostId) -> Option<Trace> {
        let preview = locked(&self.previews).remove(&post)?;
        preview.closing.cancel();
        Some(preview.shower.await.unwrap_or(Trace { in_doubt: true, ..Trace::default() }))
    }
}

struct Shower {
    delivery: Arc<Delivery>,
    adapter: Arc<dyn Adapter>,
    conversation: ConversationId,
    answering: Answering,
    draft: watch::Receiver<Draft>,
    closing: CancellationToken,
    /// Fires on closing, or sooner once a sign would only be in the way.
    signs_ending: CancellationToken,
    began: Instant,
}

/// What the words are being shown in.
struct Screen {
    stream: Stream,
    is_native: bool,
    /// The first words have had their wait, which falling back to edits must not repeat.
    has_tried: bool,
    shown: String,
    view: Option<View>,
    /// The words have outgrown one message, so the rest comes with the finished answer.
    is_full: bool,
}

impl Shower {
    async fn run(self, is_inherited: bool) -> Trace {
        let post = self.answering.post;
        let key = DeliveryKey { id: post.0, part: 0, in_doubt: false };
        let stream = Stream { key, requester: self.answering.requester.clone(), message: None, sent: 0 };
        let mut screen = Screen {
            stream,
            is_native: !is_inherited,
            has_tried: false,
            shown: String::new(),
            view: None,
            is_full: false,
        };
        if is_inherited {
            screen.stream.message = self.find_earlier_preview().boxed().await;
            screen.stream.key.in_doubt = true;
        }
        let (has_sign, ()) = tokio::join!(self.keep_sign_up(), self.show_words(&mut screen));
        let Stream { key, message, .. } = screen.stream;
        Trace {
            in_doubt: key.in_doubt && message.is_none(),
            message,
            view: screen.view,
            has_sign: has_sign || is_inherited,
        }
    }

    /// The message that showed this turn before a restart.
    async fn find_earlier_preview(&self) -> Option<MessageId> {
        let post = self.answering.post;
        let stored = self.delivery.store.read((), move |tx, ()| tx.messages_of(post).boxed()).await;
        if let Some(message) = stored.unwrap_or_default().remove(&0) {
            return Some(message);
        }
        let abandoned = self.adapter.abandoned_stream(self.thread()).await.ok()??;
        self.remember(abandoned.clone());
        Some(abandoned)
    }

    fn thread(&self) -> &Thread {
        &self.answering.address.thread
    }

    /// True if a sign may be up.
    async fn keep_sign_up(&self) -> bool {
        let mut has_sign = false;
        let mut next = self.first_sign().boxed();
        while self.signs_ending.run_until_cancelled(next).await.is_some() {
            let line = self.draft.borrow().activity.clone();
            has_sign = true;
            let outcome = tokio::select! {
                outcome = self.adapter.show_activity(self.thread(), Some(line.as_deref().unwrap_or(THINKING))) => outcome,
                () = self.closing.cancelled().then(|()| sleep(SIGN_GRACE)) => break,
            };
            next = match outcome {
                Err(SendError::Throttled(wait)) => sleep(wait).then(|()| self.pace(Call::Activity)).boxed(),
                Ok(()) | Err(SendError::Transient(_) | SendError::MayHaveLanded(_)) => {
                    self.next_sign(line).boxed()
                }
                Err(_) => break,
            };
        }
        has_sign
    }

    async fn first_sign(&self) {
        sleep_until(self.began + BEFORE_SIGN).await;
        // The turn before takes its sign down once its answer is out, and would take this one with it.
        self.delivery.caught_up(self.thread()).await;
        self.pace(Call::Activity).await;
    }

    /// Waits until the sign that shows `line` is out of date or about to run out.
    async fn next_sign(&self, line: Option<String>) {
        sleep(BETWEEN_UPDATES).await;
        let (mut draft, refresh) = (self.draft.clone(), self.adapter.capabilities().activity_refresh);
        let has_room = self.adapter.sign(self.thread()) == Sign::Status;
        let changed = draft.wait_for(|draft| has_room && draft.activity != line).map(drop);
        let _ = tokio::time::timeout(refresh.saturating_sub(BETWEEN_UPDATES), changed).await;
        self.pace(Call::Activity).await;
    }

    async fn show_words(&self, screen: &mut Screen) {
        let mut pause = Duration::ZERO;
        while let Some(markdown) = tokio::select! {
            biased;
            () = self.closing.cancelled() => None,
            words = self.next_words(screen, pause) => words,
            Some(same) = self.fading_words(screen, pause) => Some(same),
        } {
            let had_message = screen.stream.message.is_some();
            let outcome = self.update(screen, &markdown).boxed().await;
            if let Some(message) = screen.stream.message.clone().filter(|_| !had_message) {
                self.remember(message);
            }
            if screen.stream.message.is_some() && self.adapter.sign(self.thread()) == Sign::Typing {
                // Only a new message ends typing, and the finished answer will be an edit.
                self.signs_ending.cancel();
            }
            pause = BETWEEN_UPDATES;
            match outcome {
                Ok(()) if screen.is_full => {}
                Ok(()) => screen.shown = markdown,
                Err(SendError::Throttled(wait)) => pause = wait,
                Err(SendError::Transient(_)) => {}
                Err(SendError::MayHaveLanded(_)) if screen.stream.message.is_none() => {
                    return screen.stream.key.in_doubt = true;
                }
                // An edit states the whole text, so it is safe whatever became of the last call.
                Err(SendError::MayHaveLanded(_)) => screen.is_native = false,
                Err(_) if screen.is_native => (screen.is_native, pause) = (false, Duration::ZERO),
                Err(_) => return,
            }
        }
    }

    /// Waits until there is something new to show, and budget to show it.
    async fn next_words(&self, screen: &Screen, pause: Duration) -> Option<String> {
        if !pause.is_zero() {
            sleep(pause).await;
        }
        let mut draft = self.draft.clone();
        loop {
            draft.wait_for(|draft| self.news_in(draft, screen).is_some()).await.ok()?;
            if draft.borrow().text.is_empty() && self.began.elapsed() < BEFORE_TOOL_LINE {
                let words = draft.wait_for(|draft| !draft.text.is_empty()).map(drop);
                let _ = tokio::time::timeout_at(self.began + BEFORE_TOOL_LINE, words).await;
            }
            if !screen.has_tried {
                sleep(BEFORE_WORDS).await;
            }
            if screen.shown.is_empty() {
                // An earlier answer may still be on its way, and must stay earlier.
                self.delivery.caught_up(self.thread()).await;
            }
            self.pace(screen.next_call()).await;
            if let Some(words) = self.news_in(&draft.borrow(), screen) {
                return Some(words);
            }
        }
    }

    /// Waits until a native stream must be repeated to stay on the screen, with its stop button.
    async fn fading_words(&self, screen: &Screen, pause: Duration) -> Option<String> {
        let refresh =
            self.adapter.stream_refresh().filter(|_| screen.is_native && !screen.shown.is_empty())?;
        sleep(pause.max(refresh)).await;
        self.pace(Call::Stream).await;
        Some(screen.shown.clone())
    }

    fn news_in(&self, draft: &Draft, screen: &Screen) -> Option<String> {
        let is_shown = |words: &String| {
            if screen.is_full { words.starts_with(&screen.shown) } else { *words == screen.shown }
        };
        self.words_of(draft).filter(|words| draft.is_live && !is_shown(words))
    }

    fn words_of(&self, draft: &Draft) -> Option<String> {
        if draft.text.trim().is_empty() {
            let activity =
                draft.activity.as_ref().filter(|_| self.adapter.sign(self.thread()) != Sign::Status)?;
            Some(format!("`{}`", activity.replace('`', "'")))
        } else {
            Some(draft.text.clone())
        }
    }

    async fn update(&self, screen: &mut Screen, markdown: &str) -> Result<(), SendError> {
        let Screen { stream, is_native, has_tried, shown, view: shown_view, is_full } = screen;
        (*has_tried, *is_full) = (true, false);
        let markup = self.adapter.markup();
        let mut body = Document::from_markdown(markdown);
        if body.is_blank() {
            return Ok(());
        }
        body.blocks.extend(Document::text("…").blocks);
        if !markup.fits(&body.blocks) {
            *is_full = !shown.is_empty() && markdown.starts_with(shown.as_str());
            if *is_full {
                return Ok(());
            }
            body = body.split(markup).next().unwrap_or_default();
            *is_native = false;
        }
        if *is_native && !markdown.starts_with(shown.as_str()) {
            // A stream that is a lasting message can only grow.
            (*is_native, stream.sent) = (stream.message.is_none(), 0);
        }
        if *is_native {
            return self.adapter.stream(self.thread(), stream, markdown).await;
        }
        let view = View { reply_to: self.answering.address.reply_to.clone(), ..body.into() };
        match (&stream.message, shown_view.take()) {
            (Some(_), Some(same)) if same == view => {}
            (Some(message), _) => self.adapter.edit(message, &view).await?,
            (None, _) => {
                stream.message = Some(self.adapter.post(self.thread(), &view, stream.key).await?);
                if stream.key.in_doubt {
                    // It may be a message from before the restart, with other words.
                    return Ok(());
                }
            }
        }
        *shown_view = Some(view);
        Ok(())
    }

    /// Waits for budget. A run that has ended takes none, and waits here for its successor.
    async fn pace(&self, call: Call) {
        let mut draft = self.draft.clone();
        while draft.wait_for(|draft| draft.is_live).await.is_ok() {
            let admitted = async {
                self.delivery.pacer.spare(self.adapter.budgets(self.thread(), call)).await;
                self.delivery.pacer.admit(self.adapter.budgets(self.thread(), call)).await;
            };
            tokio::select! {
                biased;
                _ = draft.wait_for(|draft| !draft.is_live).map(drop) => {}
                () = admitted => return,
            }
        }
        self.closing.cancelled().await;
    }

    /// So that after a crash the finished answer replaces this message, and does not follow it.
    fn remember(&self, message: MessageId) {
        let about = About { conversation: Some(self.conversation), reply_means: None };
        let (post, platform) = (self.answering.post, self.thread().platform.clone());
        let stored =
            self.delivery.store.write((platform, message, about), move |tx, (platform, message, about)| {
                tx.remember_post((post, 0), platform, message, about).boxed()
            });
        tokio::spawn(stored.map(move |outcome| match outcome {
            Ok(()) => tracing::debug!(post = post.0, "a preview is on record"),
            Err(error) => tracing::warn!(%error, "a preview could not be recorded"),
        }));
    }
}

impl Screen {
    fn next_call(&self) -> Call {
        match (self.is_native, &self.stream.message) {
            (true, _) => Call::Stream,
            (false, Some(_)) => Call::Edit,
            (false, None) => Call::Post,
        }
    }
}
