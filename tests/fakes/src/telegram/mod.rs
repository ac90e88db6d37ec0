//! A stand-in for the Bot API, and for the people who use it.
//!
//! A [`Place`] is `CHAT` or `CHAT/TOPIC`, and a message's id is `CHAT:NUMBER`. Privacy mode is off, and
//! everyone has pressed Start, so the bot hears all that is said and may write to anyone first.

mod http;
mod methods;
mod people;
mod reader;
mod rich;
mod spec;
mod updates;
mod world;

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

pub use self::reader::read;
use self::world::{FORUM, GROUP, Spot, World};
use crate::{FakePlatform, Place, Post, Pressed, Said, Say, Server, Stage, User, Watched};

pub const TOKEN: &str = "7000000001:AAFakeTelegramTokenForLoopbackTests_x";
pub const BOT_USERNAME: &str = "threadgate_bot";

pub struct FakeTelegram {
    stage: Stage,
    world: Watched<World>,
    server: Server,
    _webhook_deliveries: AbortOnDropHandle<()>,
}

impl FakeTelegram {
    pub async fn start() -> Self {
        let stage = Stage::default();
        let world = Watched::new(World::new(stage.clone()));
        let server = Server::start(|_| http::routes(world.clone())).await;
        let deliveries = AbortOnDropHandle::new(tokio::spawn(updates::call_webhook(world.clone())));
        Self { stage, world, server, _webhook_deliveries: deliveries }
    }

    /// A group with no topics.
    pub fn group(&self) -> Place {
        Spot::chat(GROUP).place()
    }

    /// The General topic of the forum that [`FakePlatform::channel`] makes its topics in.
    pub fn general(&self) -> Place {
        Spot::chat(FORUM).place()
    }

    pub fn private_topic(&self, user: User) -> Place {
        self.world.change(|world| world.open_topic(people::id(user)))
    }

    /// Turns [`Self::group`] into a supergroup, and gives its new place.
    pub fn migrate_group(&self, by: User) -> Place {
        self.world.change(|world| world.migrate(by))
    }

    /// Presses the stop button of the draft that is showing there.
    pub fn stop_draft(&self, place: &Place) {
        self.world.change(|world| world.stop_draft(Spot::of(place)));
    }

    /// Says a message that [`Say`] cannot express. `fields` go in unchecked, beside the usual ones.
    pub fn say_raw(&self, user: User, place: &Place, fields: Value) {
        self.world.change(|world| {
            let message = world.compose(people::account(user), Spot::of(place), None, fields);
            world.queue.push("message", message);
        });
    }

    /// Waits for the command menu to be set, and gives its commands.
    pub async fn menu(&self) -> Vec<String> {
        self.world.expect("the command menu", |world| world.menu.clone()).await
    }
}

#[async_trait::async_trait]
impl FakePlatform for FakeTelegram {
    fn name(&self) -> &'static str {
        "telegram"
    }

    fn stage(&self) -> &Stage {
        &self.stage
    }

    fn env(&self) -> Vec<(&'static str, String)> {
        vec![("TELEGRAM_BOT_TOKEN", TOKEN.to_owned())]
    }

    fn api_url(&self) -> String {
        self.server.url.clone()
    }

    fn user_id(&self, user: User) -> String {
        people::id(user).to_string()
    }

    fn dm(&self, user: User) -> Place {
        Spot::chat(people::id(user)).place()
    }

    fn channel(&self) -> Place {
        self.world.change(|world| world.open_topic(FORUM))
    }

    fn channel_entry(&self) -> String {
        format!("telegram:chat:{FORUM}")
    }

    fn say(&self, user: User, place: &Place, say: Say) -> Said {
        Said { id: self.world.change(|world| world.say(user, Spot::of(place), say)), thread: place.clone() }
    }

    fn redeliver(&self, said: &Said) {
        self.world.change(|world| world.tell("message", world.messages[&said.id].clone()));
    }

    fn edit(&self, said: &Said, text: &str) {
        self.world.change(|world| world.reword(&said.id, text));
    }

    fn delete(&self, said: &Said) -> bool {
        self.world.change(|world| world.messages.remove(&said.id));
        false
    }

    async fn press(&self, user: User, post: &Post, label: &str) -> Pressed {
        let data = json!(post.payload(label));
        let query = self.world.change(|world| world.press(user, post, data));
        self.world.expect("the answer to a press", |world| world.presses[query].clone()).await
    }

    async fn submit_form(&self, _: User, form: &str, _: &str) -> Pressed {
        panic!("Telegram has no forms, so no press can have opened {form}: reply to the prompt")
    }

    async fn acknowledged(&self) {
        let latest = self.world.read(|world| world.queue.latest);
        let confirmed = |world: &World| world.queue.is_confirmed_through(latest).then_some(());
        self.world.expect("updates to be confirmed", confirmed).await;
    }

    fn drop_connections(&self) {
        self.world.change(|world| world.queue.outages += 1);
    }
}
