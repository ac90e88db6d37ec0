//! What was said while the daemon was away.

use super::{heard, parrot, texts};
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
