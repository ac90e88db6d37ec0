//! What only one platform has.

use std::assert_matches;

use threadgate_fakes::model::Script;
use threadgate_fakes::{Pressed, Say};

use super::{heard, parrot, previewed, proposal, will_pause};
use crate::harness::{BEN, MIA, Platform, SAM, World};

#[tokio::test]
async fn discords_slash_commands_complete_a_card_and_decide_it() {
    let mut world = World::on(Platform::Discord).await;
    let chat = world.start().await;
    world.model.will(proposal());
    let thread = chat.in_channel(BEN, "Make it a 400");
    let card = chat.card(&thread, "Confirm").await;

    assert_eq!(world.discord.autocomplete(SAM, &thread, "confirm", "").await, []);
    let [(label, value)] =
        world.discord.autocomplete(BEN, &thread, "confirm", "EMPTY").await.try_into().unwrap();
    assert_eq!(label, "T1.1 Reject empty passwords");
    let refused = world.discord.command(MIA, &thread, "confirm", Some(&value)).await;
    assert_matches!(&refused, Pressed::Private(why) if why.contains("approver"));
    world.discord.command(BEN, &thread, "confirm", Some(&value)).await;
    chat.becomes(&card, "Confirmed by Ben").await;
}

#[tokio::test]
async fn a_discord_forum_post_is_a_conversation_that_a_slash_command_can_stop() {
    let mut world = World::on(Platform::Discord).await;
    let chat = world.start().await;
    let hold = will_pause(&world, "It returns", " 500.");
    let post =
        world.discord.forum_post(MIA, Say { mentions_bot: true, .."What does login do?".into() }).thread;
    previewed(&chat, &post, "It returns").await;
    world.discord.command(MIA, &post, "stop", None).await;
    hold.hung_up().await;
    chat.sees(&post, "Stopped by Mia").await;
}

#[tokio::test]
async fn where_discord_allows_no_threads_the_answer_is_a_reply_in_the_channel() {
    let mut world = World::on(Platform::Discord).await;
    world.discord.deny_threads();
    let chat = world.start().await;
    parrot(&world);
    let asked = chat.mention(MIA, &chat.channel(), "apples");
    let answer = chat.sees(&chat.channel(), &heard("apples")).await;
    assert_eq!(answer.reply_to, Some(asked.id));
    chat.reply(MIA, &answer, "more");
    chat.sees(&chat.channel(), &heard("more")).await;
    assert!(world.model.request(1).await.mentions("says:\napples"));
}

#[tokio::test]
async fn slacks_app_home_lists_what_waits_and_its_buttons_decide_it() {
    let mut world = World::on(Platform::Slack).await;
    let chat = world.start().await;
    assert!(world.slack.open_home(BEN).await.text.contains("Nothing waits for you"));
    world.model.will(proposal());
    let card = chat.card(&chat.in_channel(MIA, "Make it a 400"), "Confirm").await;

    assert!(world.slack.open_home(SAM).await.text.contains("not admitted"));
    let home = world.slack.open_home(BEN).await;
    assert!(home.text.contains("Reject empty passwords"), "{home:?}");
    chat.click(BEN, &home, "Confirm").await;
    chat.becomes(&card, "Confirmed by Ben").await;
}

#[tokio::test]
async fn slack_suggests_prompts_and_its_shortcut_hands_a_message_over() {
    let mut world = World::on(Platform::Slack).await;
    let chat = world.start().await;
    assert_eq!(world.slack.open_agent_pane(MIA).await[0], "Give me a tour of this repository");
    world.model.will(Script::text("That is the cache."));
    let report = chat.say(SAM, &chat.channel(), "Login is down".into());
    assert_eq!(world.slack.use_shortcut(MIA, &report).await, Pressed::Nothing);
    chat.sees(&chat.dm(MIA), "That is the cache.").await;
    assert!(world.model.request(0).await.mentions("\"Sam\", as context only:\n> Login is down"));
}

#[tokio::test]
async fn telegram_has_a_menu_and_each_topic_is_a_conversation() {
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.start().await;
    assert_eq!(world.telegram.menu().await[..4], ["help", "new", "status", "stop"]);
    parrot(&world);
    let places = [chat.dm(MIA), world.telegram.private_topic(MIA), chat.channel(), chat.channel()];
    for (place, fruit) in places.iter().zip(["apples", "pears", "plums", "figs"]) {
        chat.mention(MIA, place, fruit);
        chat.sees(place, &heard(fruit)).await;
        assert_eq!(world.model.requests().pop().unwrap().messages.len(), 1);
    }
}

#[tokio::test]
async fn a_telegram_group_keeps_its_access_cards_and_conversation_as_a_supergroup() {
    let mut world = World::on(Platform::Telegram).await;
    let group = world.telegram.group();
    let entries = [format!("telegram:chat:{}", group.0)];
    let chat = world
        .configure(&format!("access.approvers = {entries:?}\nrepos.shop.allowed_in = {entries:?}"))
        .start()
        .await;
    world.model.will(proposal());
    parrot(&world);
    chat.mention(SAM, &group, "Make it a 400");
    chat.card(&group, "Confirm").await;

    let supergroup = world.telegram.migrate_group(SAM);
    chat.acknowledged().await;
    world.restart().await;
    chat.mention(SAM, &supergroup, "yes");
    let card = chat.card(&supergroup, "Confirm").await;
    chat.click(SAM, &card, "Stop").await;
    let dropped = chat.becomes(&card, "by Sam").await;
    chat.reply(SAM, &dropped, "Why that?");
    chat.sees(&supergroup, &heard("Why that?")).await;
    assert!(world.model.request(1).await.mentions("Make it a 400"));
}
