use std::sync::Arc;

use threadgate_adapter::{
    Adapter, Button, ButtonStyle, DeliveryKey, Document, Event, Inbound, ListenError, Message, Receipt,
    Thread, Unavailable, UserId, View,
};
use threadgate_fakes::slack::{APP_TOKEN, BOT_TOKEN, FakeSlack};
use threadgate_fakes::{CallKind, FakePlatform, Fault, Place, Post, RecordingInbox, Said, Say, User};
use threadgate_slack::{Settings, Slack, Transport};
use tokio_util::task::AbortOnDropHandle;

pub const ANA: User = User { number: 1, name: "Ana", is_bot: false };
pub const BEN: User = User { number: 2, name: "Ben", is_bot: false };

pub type Listening = AbortOnDropHandle<ListenError>;

/// Fails the test, when dropped, if any request broke Slack's rules.
pub struct Rig {
    pub fake: FakeSlack,
    pub slack: Arc<Slack>,
    pub inbox: RecordingInbox,
}

impl Rig {
    pub async fn new() -> Self {
        Self::with(Slack::new).await
    }

    pub async fn with(build: impl FnOnce(Settings) -> Slack) -> Self {
        let fake = FakeSlack::start().await;
        Self { slack: Arc::new(build(settings(&fake))), fake, inbox: RecordingInbox::default() }
    }

    pub async fn listening() -> (Self, Listening) {
        let rig = Self::new().await;
        let listening = rig.listen().await;
        (rig, listening)
    }

    /// Replaces the adapter with one that remembers nothing.
    pub fn restart(&mut self) {
        self.slack = Arc::new(Slack::new(settings(&self.fake)));
    }

    pub async fn listen(&self) -> Listening {
        let listening = self.start_listening();
        self.inbox.await_connected(true).await;
        listening
    }

    pub fn start_listening(&self) -> Listening {
        let (slack, inbox) = (self.slack.clone(), Arc::new(self.inbox.clone()));
        AbortOnDropHandle::new(tokio::spawn(async move { slack.listen(inbox).await }))
    }

    /// Takes the submissions so far, once every event has been acknowledged.
    pub async fn heard(&self) -> Vec<Inbound> {
        self.fake.acknowledged().await;
        self.inbox.0.change(|recording| std::mem::take(&mut recording.submitted))
    }

    /// Says something, and gives what the adapter made of it.
    pub async fn hear(&self, user: User, place: &Place, say: Say) -> (Said, Inbound) {
        let said = self.fake.say(user, place, say);
        (said, self.heard().await.pop().expect("a submission"))
    }

    /// A thread that Ana has opened with a mention.
    pub async fn thread(&self) -> (Place, Thread) {
        let (said, inbound) = self.hear(ANA, &self.fake.channel(), mention("hello")).await;
        (said.thread, inbound.thread)
    }

    pub fn dm(&self, user: User) -> Thread {
        Thread::direct(self.slack.capabilities().platform.clone(), &self.id(user))
    }

    pub fn id(&self, user: User) -> UserId {
        UserId::new(self.fake.user_id(user))
    }

    pub async fn post(&self, thread: &Thread, view: &View) -> Post {
        self.slack.post(thread, view, key(self.posts().len() as i64 + 1)).await.unwrap();
        self.posts().pop().unwrap()
    }

    pub fn posts(&self) -> Vec<Post> {
        self.fake.stage().read(|scene| scene.posts.clone())
    }

    pub fn only_post(&self) -> Post {
        let [post] = self.posts().try_into().expect("exactly one post");
        post
    }

    pub fn calls(&self, method: &str) -> usize {
        self.fake.stage().read(|scene| scene.calls.iter().filter(|call| call.method == method).count())
    }

    pub fn fail(&self, kind: CallKind, fault: Fault) {
        self.fake.stage().change(|scene| scene.faults.push_back((kind, fault)));
    }

    pub fn answer_with(&self, receipt: Result<Receipt, Unavailable>) {
        self.inbox.0.change(|recording| recording.receipts.push_back(receipt));
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.fake.stage().read(|scene| scene.violations.clone()), [""; 0]);
        }
    }
}

fn settings(fake: &FakeSlack) -> Settings {
    Settings {
        api_url: fake.api_url().parse().unwrap(),
        bot_token: BOT_TOKEN.into(),
        transport: Transport::Socket { app_token: APP_TOKEN.into() },
        verify_membership: true,
    }
}

pub fn mention(text: &str) -> Say {
    Say { mentions_bot: true, ..text.into() }
}

pub fn markdown(source: &str) -> View {
    Document::from_markdown(source).into()
}

pub fn card(source: &str) -> View {
    let button =
        |label: &str, style| Button { label: label.to_owned(), payload: format!("{label}:T1.1"), style };
    View {
        buttons: vec![button("Confirm", ButtonStyle::Primary), button("Steer", ButtonStyle::Plain)],
        ..markdown(source)
    }
}

pub fn key(id: i64) -> DeliveryKey {
    DeliveryKey { id, part: 0, in_doubt: false }
}

pub fn in_doubt(id: i64) -> DeliveryKey {
    DeliveryKey { in_doubt: true, ..key(id) }
}

pub fn message(inbound: &Inbound) -> &Message {
    let Event::Message(message) = &inbound.event else { panic!("not a message: {inbound:?}") };
    message
}
