//! An adapter, its fake and its inbox. Dropping it fails the test if Telegram's rules were broken.

use std::num::NonZeroU32;
use std::sync::Arc;

use threadgate_adapter::{
    Adapter, Button, ButtonStyle, DeliveryKey, Document, Event, Inbound, ListenError, Message, MessageId,
    Platform, SendError, Thread, UserId, View,
};
use threadgate_fakes::telegram::{FakeTelegram, TOKEN};
use threadgate_fakes::{CallKind, FakePlatform, Fault, Place, Post, RecordingInbox, Say, User};
use threadgate_telegram::{Settings, Telegram};
use tokio_util::task::AbortOnDropHandle;

pub const ANA: User = User { number: 1, name: "Ana", is_bot: false };
pub const BEN: User = User { number: 2, name: "Ben", is_bot: false };
pub const KEY: DeliveryKey = DeliveryKey { id: 7, part: 0, in_doubt: false };

pub struct Rig {
    pub fake: FakeTelegram,
    pub adapter: Arc<Telegram>,
    pub inbox: RecordingInbox,
    listening: Option<AbortOnDropHandle<ListenError>>,
}

pub fn settings(api_url: &str) -> Settings {
    Settings {
        api_url: api_url.parse().unwrap(),
        token: TOKEN.into(),
        messages_per_second: NonZeroU32::new(30).unwrap(),
        webhook: None,
    }
}

impl Rig {
    pub async fn idle() -> Self {
        let fake = FakeTelegram::start().await;
        let adapter = Arc::new(Telegram::new(settings(&fake.api_url())));
        Self { fake, adapter, inbox: RecordingInbox::default(), listening: None }
    }

    pub async fn listening() -> Self {
        let mut rig = Self::idle().await;
        rig.listen();
        rig.inbox.await_connected(true).await;
        rig
    }

    /// Replaces the adapter with one whose settings differ.
    pub fn configure(&mut self, change: impl FnOnce(&mut Settings)) {
        let mut settings = settings(&self.fake.api_url());
        change(&mut settings);
        self.adapter = Arc::new(Telegram::new(settings));
    }

    pub fn listen(&mut self) {
        let (adapter, inbox) = (self.adapter.clone(), Arc::new(self.inbox.clone()));
        self.listening =
            Some(AbortOnDropHandle::new(tokio::spawn(async move { adapter.listen(inbox).await })));
    }

    pub async fn listen_error(&mut self) -> ListenError {
        self.listening.take().expect("listening").await.unwrap()
    }

    /// Everything submitted, once all that was said has been confirmed.
    pub async fn heard(&self) -> Vec<Inbound> {
        self.fake.acknowledged().await;
        self.inbox.0.read(|recording| recording.submitted.clone())
    }

    pub async fn last_heard(&self) -> Inbound {
        self.heard().await.pop().expect("a submission")
    }

    pub async fn hear(&self, user: User, place: &Place, say: impl Into<Say>) -> Inbound {
        self.fake.say(user, place, say.into());
        self.last_heard().await
    }

    pub fn user(&self, user: User) -> UserId {
        UserId::new(self.fake.user_id(user))
    }

    pub fn dm(&self, user: User) -> Thread {
        Thread::direct(Platform::new("telegram"), &self.user(user))
    }

    pub async fn try_post(&self, view: &View) -> Result<MessageId, SendError> {
        self.adapter.post(&self.dm(ANA), view, KEY).await
    }

    pub async fn post(&self, thread: &Thread, view: &View) -> (MessageId, Post) {
        let id = self.adapter.post(thread, view, KEY).await.unwrap();
        (id, self.last_post())
    }

    pub fn posts(&self) -> Vec<Post> {
        self.fake.stage().read(|scene| scene.posts.clone())
    }

    pub fn last_post(&self) -> Post {
        self.fake.stage().read(|scene| scene.posts.last().cloned()).expect("a post")
    }

    pub fn last_request(&self, method: &str) -> serde_json::Value {
        let call =
            self.fake.stage().read(|scene| scene.calls.iter().rfind(|call| call.method == method).cloned());
        call.expect("a call of that method").body
    }

    pub fn inject(&self, kind: CallKind, fault: Fault) {
        self.fake.stage().change(|scene| scene.faults.push_back((kind, fault)));
    }

    pub fn take_violations(&self) -> Vec<String> {
        self.fake.stage().change(|scene| std::mem::take(&mut scene.violations))
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.take_violations(), Vec::<String>::new());
        }
    }
}

pub fn message(inbound: &Inbound) -> &Message {
    let Event::Message(message) = &inbound.event else { panic!("not a message: {inbound:#?}") };
    message
}

pub fn mention(text: &str) -> Say {
    Say { mentions_bot: true, ..text.into() }
}

pub fn reply(to: &str, text: &str) -> Say {
    Say { reply_to: Some(to.to_owned()), ..text.into() }
}

pub fn text(text: &str) -> View {
    Document::text(text).into()
}

pub fn card() -> View {
    let button = |label: &str, style| Button { label: label.into(), payload: format!("{label}:T1.1"), style };
    let buttons = vec![
        button("Confirm", ButtonStyle::Primary),
        button("Steer", ButtonStyle::Plain),
        button("Stop", ButtonStyle::Danger),
    ];
    View { buttons, ..text("Proposal T1") }
}
