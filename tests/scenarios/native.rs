//! How it feels to talk to the bot on each platform.

mod attachments;
mod downtime;
mod faults;
mod hearing;
mod queue;
mod rendering;
mod streaming;
mod surfaces;
mod webhooks;

use serde_json::json;
use threadgate_fakes::model::{Hold, Script};
use threadgate_fakes::{CallKind, Fault, Place, Post, Scene};

use crate::harness::{Chat, World};

/// Has the model answer every request with the last line that it was sent, as in `Heard [hello]`.
fn parrot(world: &World) {
    world
        .model
        .responds(|request| Script::text(heard(request.last_user_text().lines().last().unwrap_or_default())));
}

fn heard(line: &str) -> String {
    format!("Heard [{line}]")
}

fn proposal() -> Script {
    Script::call("propose", json!({ "title": "Reject empty passwords", "steps": ["Edit the handler"] }))
}

/// Queues an answer that pauses between its two parts.
fn will_pause(world: &World, start: &str, rest: &str) -> Hold {
    let hold = Hold::default();
    world.model.will(Script::text(start).then_wait(&hold).then_text(rest));
    hold
}

/// Waits for unfinished words there, in a message, a draft or a status.
async fn previewed(chat: &Chat, place: &Place, text: &str) {
    let is_shown = |scene: &Scene| {
        let posts = scene.posts.iter().map(|post| (&post.place, &post.text));
        let mut all = posts.chain(scene.activity.iter().map(|(place, text)| (place, text)));
        all.any(|(at, words)| at == place && words.contains(text)).then_some(())
    };
    chat.stage().expect(&format!("a preview of {text:?}"), is_shown).await;
}

/// Waits until no status, typing sign or open stream is left.
async fn comes_to_rest(chat: &Chat) {
    let is_at_rest =
        |scene: &Scene| scene.activity.is_empty() && !scene.posts.iter().any(|post| post.streaming);
    chat.stage().expect("nothing to say that it is working", |scene| is_at_rest(scene).then_some(())).await;
}

async fn disappears(chat: &Chat, post: &Post) {
    let is_gone = |scene: &Scene| scene.posts.iter().all(|it| it.id != post.id).then_some(());
    chat.stage().expect(&format!("{:?} to go", post.text), is_gone).await;
}

fn texts(chat: &Chat, place: &Place) -> Vec<String> {
    chat.posts(place).into_iter().map(|post| post.text).collect()
}

fn inject(chat: &Chat, kind: CallKind, fault: Fault) {
    chat.stage().change(|scene| scene.faults.push_back((kind, fault)));
}
