//! A stand-in for Discord's REST API and gateway, and for the people who use them.
//!
//! A [`Place`] is a channel's id, and a message's id is its snowflake. There is one server, which everyone
//! is in, with a text channel and a forum.

mod gateway;
mod http;
mod interactions;
mod limits;
mod messages;
mod people;
mod reader;
mod routes;
mod spec;
mod world;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use self::reader::read;
use self::world::{World, id};
use crate::{FakePlatform, Place, Post, Pressed, Said, Say, Server, Stage, User, Watched};

pub const TOKEN: &str = "fake-discord-token.for-loopback-tests";
pub const BOT: u64 = 900_000_000_000_000_001;
/// The role that Discord made for the bot.
pub const BOT_ROLE: u64 = 900_000_000_000_000_002;
pub const GUILD: u64 = 900_000_000_000_000_003;
const APPLICATION: u64 = 900_000_000_000_000_004;
const CHANNEL: u64 = 900_000_000_000_000_005;
pub const FORUM: u64 = 900_000_000_000_000_006;

pub struct FakeDiscord {
    stage: Stage,
    world: Watched<World>,
    server: Server,
}

impl FakeDiscord {
    pub async fn start() -> Self {
        let stage = Stage::default();
        let world = Watched::new(World::new(stage.clone()));
        let server = Server::start(|_| http::routes(world.clone())).await;
        world.change(|world| world.url.clone_from(&server.url));
        Self { stage, world, server }
    }

    pub fn give_role(&self, user: User, role: u64) {
        self.world.change(|world| world.roles.entry(people::id(user)).or_default().push(role));
    }

    pub fn forum_post(&self, user: User, say: Say) -> Said {
        self.world.change(|world| world.post_in_forum(user, say))
    }

    /// Adds a preview of a link to a message, as Discord does a moment after it is sent.
    pub fn preview_link(&self, said: &Said) {
        let embeds = json!([{ "type": "link", "title": "Example", "url": "https://example.com/" }]);
        self.world.change(|world| world.update(id(&said.id), json!({ "embeds": embeds })));
    }

    pub fn archive(&self, thread: &Place) {
        self.world.change(|world| world.channel_mut(id(&thread.0)).archived = true);
    }

    /// The names of the threads that exist, oldest first.
    pub fn thread_names(&self) -> Vec<String> {
        self.world.read(|world| world.threads().map(|thread| thread.name.clone()).collect())
    }

    /// Waits for the slash commands to be registered, and gives their names.
    pub async fn menu(&self) -> Vec<String> {
        let names = |menu: &Vec<Value>| menu.iter().map(|command| world::text(&command["name"])).collect();
        self.world.expect("the slash commands", |world| world.menu.as_ref().map(names)).await
    }

    /// Runs a slash command, and waits until it no longer says "thinking".
    pub async fn command(&self, user: User, place: &Place, name: &str, argument: Option<&str>) -> Pressed {
        self.menu().await;
        self.interact(|world| world.command(user, id(&place.0), name, argument, false)).await.1
    }

    /// Types into a slash command's argument, and gives the choices offered as (label, value).
    pub async fn autocomplete(
        &self,
        user: User,
        place: &Place,
        name: &str,
        typed: &str,
    ) -> Vec<(String, String)> {
        self.menu().await;
        let (id, _) = self.interact(|world| world.command(user, id(&place.0), name, Some(typed), true)).await;
        self.world.read(|world| world.interactions[&id].choices())
    }

    /// Applies to the connections that are made from now on.
    pub fn set_heartbeat_interval(&self, interval: Duration) {
        self.world.change(|world| world.gateway.heartbeat_interval = interval);
    }

    /// Leaves the open sockets half-open: nothing more is sent on them, and nothing closes them.
    pub fn stall_connections(&self) {
        self.world.change(|world| world.gateway.order_all(gateway::Order::Stall));
    }

    /// Asks the bot to reconnect and resume, as Discord does every few hours.
    pub fn ask_to_reconnect(&self) {
        self.world.change(|world| world.gateway.order_all(gateway::Order::Reconnect));
    }

    /// Drops the connections for so long that their sessions cannot be resumed.
    pub fn end_sessions(&self) {
        self.world.change(|world| world.gateway.end_sessions());
    }

    /// Turns off the Message Content switch in the Developer Portal.
    pub fn deny_message_content(&self) {
        self.world.change(|world| world.gateway.allows_message_content = false);
    }

    /// Takes Create Public Threads away from the bot.
    pub fn deny_threads(&self) {
        self.world.change(|world| world.may_open_threads = false);
    }

    /// Uses up the day's identifies. One more before they are renewed is a violation.
    pub fn spend_identifies(&self, renewed_after: Duration) {
        self.world.change(|world| world.gateway.spent_until = Some(Instant::now() + renewed_after));
    }

    /// How many sessions the bot has started.
    pub fn identifies(&self) -> usize {
        self.world.read(|world| world.gateway.identifies())
    }

    /// An interaction is lost unless the bot is connected, so this waits for that first.
    async fn interact(&self, begin: impl FnOnce(&mut World) -> u64) -> (u64, Pressed) {
        self.acknowledged().await;
        let id = self.world.change(begin);
        let seen = |world: &World| world.interactions[&id].seen.clone();
        (id, self.world.expect("the answer to an interaction", seen).await)
    }
}

#[async_trait::async_trait]
impl FakePlatform for FakeDiscord {
    fn name(&self) -> &'static str {
        "discord"
    }

    fn stage(&self) -> &Stage {
        &self.stage
    }

    fn env(&self) -> Vec<(&'static str, String)> {
        vec![("DISCORD_BOT_TOKEN", TOKEN.to_owned())]
    }

    fn api_url(&self) -> String {
        self.server.url.clone()
    }

    fn user_id(&self, user: User) -> String {
        people::id(user).to_string()
    }

    fn dm(&self, user: User) -> Place {
        Place(self.world.change(|world| world.open_dm(people::id(user))).to_string())
    }

    fn channel(&self) -> Place {
        Place(CHANNEL.to_string())
    }

    fn channel_entry(&self) -> String {
        format!("discord:channel:{CHANNEL}")
    }

    fn say(&self, user: User, place: &Place, say: Say) -> Said {
        self.world.change(|world| world.say(user, id(&place.0), say))
    }

    fn redeliver(&self, said: &Said) {
        self.world.change(|world| world.announce("MESSAGE_CREATE", id(&said.id)));
    }

    fn edit(&self, said: &Said, text: &str) {
        self.world.change(|world| world.reword(id(&said.id), text));
    }

    fn delete(&self, said: &Said) -> bool {
        self.world.change(|world| world.remove(id(&said.id)));
        true
    }

    async fn press(&self, user: User, post: &Post, label: &str) -> Pressed {
        self.interact(|world| world.press(user, id(&post.id), post.payload(label))).await.1
    }

    async fn submit_form(&self, user: User, form: &str, words: &str) -> Pressed {
        self.interact(|world| world.submit_modal(user, id(form), words)).await.1
    }

    async fn acknowledged(&self) {
        self.world.expect("events to be sent", |world| world.gateway.has_sent_all().then_some(())).await;
    }

    fn drop_connections(&self) {
        self.world.change(|world| world.gateway.order_all(gateway::Order::Drop));
    }
}

/// The sockets outlive the server that accepted them.
impl Drop for FakeDiscord {
    fn drop(&mut self) {
        self.drop_connections();
    }
}
