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

use super::lane::Lane;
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
    text: String,
    activity: Option<String>,
}

/// What a preview left behind.
#[derive(Default)]
pub struct Trace {
    pub message: Option<MessageId>,
    /// It may have left a message that we never heard of.
    pub in_doubt: bool,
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
        let blank =
            || Draft { author: run, text: String::new(), activity: has_no_sign.then(|| THINKING.to_owned()) };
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
    began: Instant,
}

/// What the words are being shown in.
struct Screen {
    stream: Stream,
    is_native: bool,
    shown: String,
}

impl Shower {
    async fn run(self, is_inherited: bool) -> Trace {
        let post = self.answering.post;
        let key = DeliveryKey { id: post.0, part: 0, in_doubt: false };
        let stream = Stream { key, requester: self.answering.requester.clone(), message: None, sent: 0 };
        let mut screen = Screen { stream, is_native: !is_inherited, shown: String::new() };
        if is_inherited {
            let found = self.delivery.store.read((), move |tx, ()| tx.messages_of(post).boxed()).await;
            screen.stream.message = found.unwrap_or_default().remove(&0);
            screen.stream.key.in_doubt = true;
        }
        let mut has_sign = is_inherited;
        tokio::join!(
            self.closing.run_until_cancelled(self.keep_sign_up(&mut has_sign)),
            self.show_words(&mut screen)
        );
        let Stream { key, message, .. } = screen.stream;
        Trace { in_doubt: key.in_doubt && message.is_none(), message, has_sign }
    }

    fn thread(&self) -> &Thread {
        &self.answering.address.thread
    }

    async fn keep_sign_up(&self, has_sign: &mut bool) {
        let (mut draft, refresh) = (self.draft.clone(), self.adapter.capabilities().activity_refresh);
        sleep_until(self.began + BEFORE_SIGN).await;
        loop {
            self.pace(Call::Activity).await;
            let line = draft.borrow().activity.clone();
            *has_sign = true;
            match self.adapter.show_activity(self.thread(), Some(line.as_deref().unwrap_or(THINKING))).await {
                Err(SendError::Throttled(wait)) => sleep(wait).await,
                Err(SendError::Unsupported | SendError::Rejected(_)) => return,
                Ok(()) | Err(_) => sleep(BETWEEN_UPDATES).await,
            }
            let has_room = self.adapter.sign(self.thread()) == Sign::Status;
            let changed = draft.wait_for(|draft| has_room && draft.activity != line).map(drop);
            let _ = tokio::time::timeout(refresh.saturating_sub(BETWEEN_UPDATES), changed).await;
        }
    }

    async fn show_words(&self, screen: &mut Screen) {
        let mut pause = Duration::ZERO;
        while let Some(Some(markdown)) =
            self.closing.run_until_cancelled(self.next_words(screen, pause)).await
        {
            let had_message = screen.stream.message.is_some();
            let outcome = self.update(screen, &markdown).boxed().await;
            if let Some(message) = screen.stream.message.clone().filter(|_| !had_message) {
                self.remember(message);
            }
            pause = BETWEEN_UPDATES;
            match outcome {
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
            draft
                .wait_for(|draft| self.words_of(draft).is_some_and(|words| words != screen.shown))
                .await
                .ok()?;
            if draft.borrow().text.is_empty() && self.began.elapsed() < BEFORE_TOOL_LINE {
                let words = draft.wait_for(|draft| !draft.text.is_empty()).map(drop);
                let _ = tokio::time::timeout_at(self.began + BEFORE_TOOL_LINE, words).await;
            }
            if screen.shown.is_empty() {
                sleep(BEFORE_WORDS).await;
                // An earlier answer may still be on its way, and must stay earlier.
                let earlier = locked(&self.delivery.lanes).get(self.thread()).map(Lane::emptied);
                futures::future::OptionFuture::from(earlier).await;
            }
            self.pace(screen.next_call()).await;
            if let Some(words) = self.words_of(&draft.borrow()).filter(|words| *words != screen.shown) {
                return Some(words);
            }
        }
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
        let Screen { stream, is_native, shown } = screen;
        let markup = self.adapter.markup();
        let mut body = Document::from_markdown(markdown);
        if body.is_blank() {
            return Ok(());
        }
        body.blocks.extend(Document::text("…").blocks);
        if !markup.fits(&body.blocks) {
            if !shown.is_empty() {
                // The rest comes with the finished answer.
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
        match &stream.message {
            Some(message) => self.adapter.edit(message, &view).await,
            None => {
                self.adapter.post(self.thread(), &view, stream.key).await.map(|id| stream.message = Some(id))
            }
        }
    }

    async fn pace(&self, call: Call) {
        self.delivery.pacer.spare(self.adapter.budgets(self.thread(), call)).await;
        self.delivery.pacer.admit(self.adapter.budgets(self.thread(), call)).await;
    }

    /// So that after a crash the finished answer replaces this message, and does not follow it.
    fn remember(&self, message: MessageId) {
        let about = About { conversation: Some(self.conversation), reply_means: None };
        let (post, platform) = (self.answering.post, self.thread().platform.clone());
        drop(self.delivery.store.write((platform, message, about), move |tx, (platform, message, about)| {
            tx.remember_post((post, 0), platform, message, about).boxed()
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
