//! The real adapter against the fake Discord.

mod connection;
mod hearing;
mod interactions;
mod rendering;
mod sending;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use threadgate_adapter::{
    Adapter, Button, ButtonStyle, DeliveryKey, Document, Event, Inbound, ListenError, Message, MessageId,
    SendError, Thread, View,
};
use threadgate_discord::{Discord, Settings};
use threadgate_fakes::discord::{FakeDiscord, TOKEN};
use threadgate_fakes::{CallKind, FakePlatform, Fault, Place, Post, RecordingInbox, Said, Say, User};
use tokio_util::task::AbortOnDropHandle;

const ANA: User = User { number: 1, name: "Ana", is_bot: false };
const BEN: User = User { number: 2, name: "Ben", is_bot: false };
const OTHER_BOT: User = User { number: 3, name: "Other bot", is_bot: true };

type Listening = AbortOnDropHandle<ListenError>;

/// Fails the test, when dropped, if the adapter broke one of Discord's rules.
struct Rig {
    fake: FakeDiscord,
    adapter: Arc<Discord>,
    inbox: RecordingInbox,
}

impl Rig {
    async fn new() -> Self {
        let fake = FakeDiscord::start().await;
        Self { adapter: adapter(&fake, TOKEN), inbox: RecordingInbox::default(), fake }
    }

    async fn connected() -> (Self, Listening) {
        let rig = Self::new().await;
        let listening = rig.connect().await;
        (rig, listening)
    }

    fn listen(&self) -> Listening {
        let (adapter, inbox) = (self.adapter.clone(), Arc::new(self.inbox.clone()));
        AbortOnDropHandle::new(tokio::spawn(async move { adapter.listen(inbox).await }))
    }

    async fn connect(&self) -> Listening {
        let listening = self.listen();
        self.inbox.await_connected(true).await;
        self.fake.menu().await;
        listening
    }

    /// Leaves an adapter that remembers nothing, and is not listening.
    async fn restart(&mut self, listening: Listening) {
        drop(listening);
        self.inbox.await_connected(false).await;
        self.adapter = adapter(&self.fake, TOKEN);
    }

    /// Says it, and gives the next thing that the adapter submits.
    async fn hear(&self, user: User, place: &Place, say: impl Into<Say>) -> (Said, Inbound) {
        let position = self.inbox.0.read(|recording| recording.submitted.len());
        let said = self.fake.say(user, place, say.into());
        (said, self.inbox.nth(position).await)
    }

    fn dm(&self, user: User) -> Thread {
        let user = threadgate_adapter::UserId::new(self.fake.user_id(user));
        Thread::direct(self.adapter.capabilities().platform.clone(), &user)
    }

    async fn try_post(&self, thread: &Thread, view: &View) -> Result<MessageId, SendError> {
        static NEXT: AtomicI64 = AtomicI64::new(1000);
        self.adapter.post(thread, view, key(NEXT.fetch_add(1, Ordering::Relaxed))).await
    }

    async fn post(&self, thread: &Thread, view: &View) -> (MessageId, Post) {
        let id = self.try_post(thread, view).await.expect("a post");
        (id, self.posts().pop().expect("a post"))
    }

    fn posts(&self) -> Vec<Post> {
        self.fake.stage().read(|scene| scene.posts.clone())
    }

    fn inject(&self, kind: CallKind, fault: Fault) {
        self.fake.stage().change(|scene| scene.faults.push_back((kind, fault)));
    }

    fn submitted_texts(&self) -> Vec<String> {
        self.inbox.0.read(|recording| recording.submitted.iter().map(|it| message(it).text.clone()).collect())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let violations = self.fake.stage().read(|scene| scene.violations.clone());
        if std::thread::panicking() {
            eprintln!("violations: {violations:#?}");
        } else {
            assert_eq!(violations, Vec::<String>::new());
        }
    }
}

fn adapter(fake: &FakeDiscord, token: &str) -> Arc<Discord> {
    Arc::new(Discord::new(Settings { api_url: fake.api_url().parse().expect("a URL"), token: token.into() }))
}

fn key(id: i64) -> DeliveryKey {
    DeliveryKey { id, part: 0, in_doubt: false }
}

fn mention(text: &str) -> Say {
    Say { mentions_bot: true, ..text.into() }
}

fn text(text: &str) -> View {
    Document::text(text).into()
}

fn card(labels: &[&str]) -> View {
    let button = |label: &&str| Button {
        label: (*label).to_owned(),
        payload: format!("{}:T1.1", label.to_lowercase()),
        style: ButtonStyle::Primary,
    };
    View { buttons: labels.iter().map(button).collect(), ..text("Proposal T1") }
}

fn message(inbound: &Inbound) -> &Message {
    match &inbound.event {
        Event::Message(message) => message,
        other => panic!("not a message: {other:?}"),
    }
}
