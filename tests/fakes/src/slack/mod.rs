//! A Slack workspace: the Web API, Socket Mode and signed webhooks.
//!
//! A place is `channel` or `channel:root`, and a message is `channel:ts`. With the bot away, a message only
//! enters history; an event that was sent but not acknowledged is sent again on the next connection.

mod delivery;
mod methods;
mod people;
mod reader;
mod spec;
mod web;
mod workspace;

use serde_json::{Value, json};

use self::delivery::Signal;
pub use self::delivery::sign;
pub use self::reader::read_message;
use self::workspace::{Workspace, dm_channel, split, user_id};
use crate::{FakePlatform, Fault, Place, Post, Pressed, Said, Say, Server, Stage, User, Watched};

pub const BOT_TOKEN: &str = "xoxb-fake-bot-token";
pub const APP_TOKEN: &str = "xapp-fake-app-token";
pub const SIGNING_SECRET: &str = "fake-signing-secret";
/// Starts the secret part of every socket and upload URL.
pub const TICKET: &str = "fake-ticket";
pub const TEAM: &str = "T0HOME";
pub const BOT_USER: &str = "U0BOT";

const APP: &str = "A0THREADGATE";
const CHANNEL: &str = "C0GENERAL";
const SHARED_CHANNEL: &str = "C0PARTNERS";
const OTHER_TEAM: &str = "T0PARTNER";

pub struct FakeSlack {
    workspace: Watched<Workspace>,
    stage: Stage,
    server: Server,
}

impl FakeSlack {
    pub async fn start() -> Self {
        let stage = Stage::default();
        let workspace = Watched::new(Workspace::new(stage.clone()));
        let server = Server::start(|url| {
            workspace.change(|workspace| workspace.url = url.to_owned());
            web::routes(workspace.clone())
        })
        .await;
        Self { workspace, stage, server }
    }

    /// Sends events to this URL from now on, signed with [`SIGNING_SECRET`].
    pub fn use_webhook(&self, url: &str) {
        tokio::spawn(delivery::post_to(
            url.to_owned(),
            self.workspace.clone(),
            self.workspace.change(Workspace::link),
        ));
    }

    /// A channel that is shared with another organisation.
    pub fn shared_channel(&self) -> Place {
        Place(SHARED_CHANNEL.to_owned())
    }

    pub fn make_guest(&self, user: User) {
        self.workspace.change(|workspace| workspace.profile(user)["is_restricted"] = json!(true));
    }

    pub fn make_outsider(&self, user: User) {
        self.workspace.change(|workspace| workspace.profile(user)["team_id"] = json!(OTHER_TEAM));
    }

    /// Adds a link's preview to a message, as Slack does a moment after it is sent.
    pub fn unfurl(&self, said: &Said) {
        let preview = json!([{ "id": 1, "service_name": "Example", "text": "A page", "ts": 1_700_000_000 }]);
        self.workspace
            .change(|workspace| workspace.revise(&said.id, |message| message["attachments"] = preview));
    }

    /// Turns every file into a link to a document that is kept at `url`.
    pub fn link_files_to(&self, url: &str) {
        self.workspace
            .change(|workspace| workspace.files.values_mut().for_each(|file| file.url = url.to_owned()));
    }

    /// Answers every download with the sign-in page, as Slack does when a scope is missing.
    pub fn withhold_files(&self) {
        self.workspace.change(|workspace| workspace.withholds_files = true);
    }

    /// Closes every stream, as Slack does after about five minutes.
    pub fn expire_streams(&self) {
        self.workspace.change(|workspace| workspace.end_streams(|_| true));
    }

    /// Presses the stop button of a thread's status, and waits for the acknowledgement.
    pub async fn press_stop(&self, user: User, thread: &Place) {
        self.workspace.expect("a stop button", |it| it.processing.contains(thread).then_some(())).await;
        self.workspace.change(|workspace| workspace.press_stop(user, thread));
        self.acknowledged().await;
    }

    /// Opens the app's Home tab, and waits for the page.
    pub async fn open_home(&self, user: User) -> Post {
        self.workspace.change(|workspace| workspace.open_tab(user, "home"));
        self.workspace.expect("App Home", |workspace| workspace.homes.get(&user_id(user)).cloned()).await
    }

    /// Opens the agent pane, and waits for its suggested prompts.
    pub async fn open_agent_pane(&self, user: User) -> Vec<String> {
        self.workspace.change(|workspace| workspace.open_tab(user, "messages"));
        self.workspace.expect("prompts", |workspace| workspace.prompts.get(&dm_channel(user)).cloned()).await
    }

    /// Uses the message shortcut on a message, and waits for the acknowledgement.
    pub async fn use_shortcut(&self, user: User, said: &Said) -> Pressed {
        self.interact(user, |workspace| workspace.shortcut_payload(&said.id)).await
    }

    /// Sends a `disconnect` frame with this reason, such as `warning` or `link_disabled`.
    pub fn announce_disconnect(&self, reason: &str) {
        let frame = json!({ "type": "disconnect", "reason": reason, "debug_info": { "host": "fake" } });
        self.workspace.read(|workspace| workspace.signal_all(|| Signal::Frame(frame.clone())));
    }

    /// How many times the bot has connected.
    pub fn connections_made(&self) -> usize {
        self.workspace.read(|workspace| workspace.links_made)
    }

    /// Makes the sockets half-open: until the bot connects again, they stay open but carry nothing.
    pub fn go_silent(&self) {
        self.workspace.change(|workspace| workspace.cut_links(|| Signal::Silence));
    }

    /// Makes the next call of this one method fail.
    pub fn fail_method(&self, method: &str, fault: Fault) {
        self.workspace.change(|workspace| workspace.method_faults.insert(method.to_owned(), fault));
    }

    /// Sends an event just as given.
    pub fn send_event(&self, event: Value) {
        self.workspace.change(|workspace| workspace.emit(event));
    }

    async fn interact(&self, user: User, payload: impl FnOnce(&mut Workspace) -> Value) -> Pressed {
        self.workspace.expect("a connection", |workspace| workspace.is_linked().then_some(())).await;
        let envelope = self.workspace.change(|workspace| {
            let payload = payload(workspace);
            workspace.interact(user, payload)
        });
        self.workspace
            .expect("an acknowledgement", |workspace| workspace.outcomes.get(&envelope).cloned())
            .await
    }
}

#[async_trait::async_trait]
impl FakePlatform for FakeSlack {
    fn name(&self) -> &'static str {
        "slack"
    }

    fn stage(&self) -> &Stage {
        &self.stage
    }

    fn env(&self) -> Vec<(&'static str, String)> {
        vec![("SLACK_BOT_TOKEN", BOT_TOKEN.to_owned()), ("SLACK_APP_TOKEN", APP_TOKEN.to_owned())]
    }

    fn api_url(&self) -> String {
        format!("{}/api", self.server.url)
    }

    fn user_id(&self, user: User) -> String {
        self.workspace.change(|workspace| {
            workspace.profile(user);
        });
        user_id(user)
    }

    fn dm(&self, user: User) -> Place {
        Place(dm_channel(user))
    }

    fn channel(&self) -> Place {
        Place(CHANNEL.to_owned())
    }

    fn channel_entry(&self) -> String {
        format!("slack:channel:{CHANNEL}")
    }

    fn say(&self, user: User, place: &Place, say: Say) -> Said {
        self.workspace.change(|workspace| workspace.say(user, place, say))
    }

    fn redeliver(&self, said: &Said) {
        self.workspace.change(|workspace| workspace.announce(&said.id));
    }

    fn edit(&self, said: &Said, text: &str) {
        self.workspace.change(|workspace| workspace.edit(&said.id, text));
    }

    fn delete(&self, said: &Said) -> bool {
        self.workspace.change(|workspace| workspace.remove(&said.id));
        true
    }

    async fn press(&self, user: User, post: &Post, label: &str) -> Pressed {
        let action = json!({
            "type": "button", "block_id": "b1", "action_id": post.payload(label), "value": post.payload(label),
            "text": { "type": "plain_text", "text": label, "emoji": true },
        });
        let container = match split(&post.id) {
            (channel, Some(ts)) => json!({
                "type": "message", "channel_id": channel, "message_ts": ts,
                "thread_ts": split(&post.place.0).1, "is_ephemeral": post.only_for.is_some(),
            }),
            (view, None) => json!({ "type": "view", "view_id": view }),
        };
        self.interact(user, |workspace| {
            let message = workspace.message(&post.id).map(|message| message.json.clone());
            json!({ "type": "block_actions", "container": container, "message": message, "actions": [action] })
        })
        .await
    }

    async fn submit_form(&self, user: User, form: &str, words: &str) -> Pressed {
        self.interact(user, |workspace| workspace.form_payload(form, words)).await
    }

    async fn acknowledged(&self) {
        self.workspace
            .expect("acknowledgements", |workspace| workspace.unacknowledged.is_empty().then_some(()))
            .await;
    }

    fn drop_connections(&self) {
        self.workspace.change(|workspace| workspace.cut_links(|| Signal::Drop));
    }
}
