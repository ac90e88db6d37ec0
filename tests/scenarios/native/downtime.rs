//! What was said while the daemon was away.

use threadgate_fakes::{CallKind, Fault};

use super::{heard, inject, parrot, texts};
use crate::harness::{BEN, MIA, Platform, World, on_every_platform};

on_every_platform!(
    six_messages_sent_while_down_are_answered_once_and_in_order,
    a_mention_during_an_outage_is_answered,
);

async fn six_messages_sent_while_down_are_answered_once_and_in_order(mut world: World) {
    let chat = world.start().await;
    parrot(&world);
    let thread = chat.in_channel(BEN, "before");
    chat.sees(&thread, &heard("before")).await;
    world.kill().await;
    let missed = ["1", "2", "3", "4", "5", "6"];
    let dm = missed.map(|text| chat.in_dm(MIA, text))[0].clone();
    chat.say(BEN, &thread, "meanwhile".into());
    world.start().await;

    chat.sees(&dm, &heard("6")).await;
    chat.sees(&thread, &heard("meanwhile")).await;
    assert_eq!(texts(&chat, &dm), missed.map(heard));
    assert_eq!(texts(&chat, &thread), ["before", "meanwhile"].map(heard));
}

async fn a_mention_during_an_outage_is_answered(mut world: World) {
    let chat = world.start().await;
    parrot(&world);
    chat.sees(&chat.in_dm(MIA, "before"), &heard("before")).await;
    match world.platform {
        Platform::Discord => world.discord.end_sessions(),
        Platform::Slack | Platform::Telegram => chat.drop_connections(),
    }
    let thread = chat.in_channel(MIA, "anyone?");
    world.logged("disconnected platform=").await;
    chat.sees(&thread, &heard("anyone?")).await;
    assert_eq!(world.model.requests().len(), 2);
}

#[tokio::test]
async fn readiness_fails_until_a_lost_socket_is_replaced() {
    tokio::join!(lose_the_socket(Platform::Slack), lose_the_socket(Platform::Discord));
}

async fn lose_the_socket(platform: Platform) {
    let mut world = World::on(platform).await;
    let chat = world.start().await;
    let (client, url) = (reqwest::Client::builder().no_proxy().build().unwrap(), world.url("/readyz").await);
    let readiness = async || client.get(&url).send().await.unwrap().status().as_u16();
    // The first call of the next attempt to connect hangs, and so prolongs the outage.
    if platform == Platform::Discord {
        world.discord.menu().await;
        inject(&chat, CallKind::Other, Fault::Hang);
        world.discord.end_sessions();
    } else {
        world.slack.fail_method("auth.test", Fault::Hang);
        chat.drop_connections();
    }
    world.logged("disconnected platform=").await;
    assert_eq!(readiness().await, 503);

    world.log.expect("a new connection", |log| log.matching(" connected platform=").nth(1).map(drop)).await;
    assert_eq!((readiness().await, chat.stage().read(|scene| scene.connections)), (200, 1));
}
