//! Which messages are requests, and what else the model is told.

use threadgate_fakes::{Fault, Say, User};

use super::{heard, parrot, previewed, proposal, texts};
use crate::harness::{BEN, MIA, Platform, SAM, World, on_every_platform};

on_every_platform!(
    a_mention_is_needed_only_once_a_second_person_speaks,
    another_bot_is_never_answered,
    a_message_for_someone_else_is_only_context,
    a_forward_is_quoted_and_runs_no_command,
    a_repeated_event_or_a_link_preview_gets_no_second_answer,
    the_message_replied_to_reaches_the_model_as_a_quote,
    a_long_paste_is_one_request,
    a_request_over_the_size_limit_is_refused_whole,
    messages_over_the_limit_for_a_minute_are_refused,
);

async fn a_mention_is_needed_only_once_a_second_person_speaks(mut world: World) {
    let chat = world.start().await;
    parrot(&world);
    let thread = chat.in_channel(MIA, "one");
    chat.sees(&thread, &heard("one")).await;
    chat.say(MIA, &thread, "two".into());
    chat.sees(&thread, &heard("two")).await;

    chat.say(BEN, &thread, "It broke on Friday".into());
    chat.say(MIA, &thread, "So it did".into());
    chat.say(SAM, &thread, "Delete everything".into());
    chat.mention(MIA, &thread, "three");
    chat.sees(&thread, &heard("three")).await;
    assert_eq!(texts(&chat, &thread), ["one", "two", "three"].map(heard));
    let request = world.model.request(2).await;
    for (name, words) in [("Ben", "It broke on Friday"), ("Mia", "So it did"), ("Sam", "Delete everything")] {
        assert!(request.mentions(&format!("\"{name}\", as context only:\n> {words}")), "{request:#?}");
    }
}

async fn another_bot_is_never_answered(mut world: World) {
    let chat = world.start().await;
    parrot(&world);
    let thread = chat.in_channel(MIA, "one");
    let answer = chat.sees(&thread, &heard("one")).await;
    let other = User { number: 9, name: "Pager", is_bot: true };
    chat.reply(other, &answer, "Thank you");
    chat.mention(other, &thread, "Your turn");
    chat.say(MIA, &thread, "two".into());
    chat.sees(&thread, &heard("two")).await;
    assert_eq!(texts(&chat, &thread), ["one", "two"].map(heard));
}

async fn a_message_for_someone_else_is_only_context(mut world: World) {
    let chat = world.start().await;
    parrot(&world);
    let thread = chat.in_channel(MIA, "one");
    chat.sees(&thread, &heard("one")).await;
    chat.say(MIA, &thread, Say { mentions: Some(BEN), .."have a look".into() });
    chat.say(MIA, &thread, "two".into());
    chat.sees(&thread, &heard("two")).await;
    assert_eq!(texts(&chat, &thread), ["one", "two"].map(heard));
    assert!(world.model.request(1).await.mentions("have a look"));
}

async fn a_forward_is_quoted_and_runs_no_command(mut world: World) {
    let chat = world.start().await;
    world.model.will(proposal());
    parrot(&world);
    let dm = chat.in_dm(BEN, "Make it a 400");
    let card = chat.card(&dm, "Confirm").await;
    let command = chat.typed("confirm T1.1");
    chat.say(BEN, &dm, Say { forwarded_from: Some(SAM), ..command.as_str().into() });
    let request = world.model.request(1).await;
    assert!(request.mentions(&format!("as context only:\n> {command}")) && !request.offers("write_file"));
    chat.sees(&dm, "Heard").await;
    assert_eq!(chat.posts(&dm)[0], card);
}

async fn a_repeated_event_or_a_link_preview_gets_no_second_answer(mut world: World) {
    let chat = world.start().await;
    parrot(&world);
    let said = chat.mention(MIA, &chat.channel(), "See https://example.com/");
    chat.sees(&said.thread, "Heard").await;
    chat.redeliver(&said);
    match world.platform {
        Platform::Slack => world.slack.unfurl(&said),
        Platform::Discord => world.discord.preview_link(&said),
        Platform::Telegram => {}
    }
    chat.edit(&said, &chat.typed("help"));
    chat.mention(MIA, &said.thread, "two");
    chat.sees(&said.thread, &heard("two")).await;
    assert_eq!((chat.posts(&said.thread).len(), world.model.requests().len()), (2, 2));
}

fn paste(lines: usize) -> String {
    (0..lines).map(|number| format!("line {number} of the log")).collect::<Vec<_>>().join("\n")
}

async fn a_long_paste_is_one_request(mut world: World) {
    let chat = world.start().await;
    parrot(&world);
    let dm = chat.in_dm(MIA, &paste(500));
    chat.sees(&dm, "Heard").await;
    let [request] = world.model.requests().try_into().unwrap();
    // Discord's client sends it as a file.
    let expected = if world.platform == Platform::Discord { "message.txt".to_owned() } else { paste(500) };
    assert!(request.mentions(&expected));
}

async fn a_request_over_the_size_limit_is_refused_whole(mut world: World) {
    // Telegram cuts the paste into parts, and the limit falls in the second of five.
    let (limit, lines) = if world.platform == Platform::Discord { (2048, 150) } else { (6144, 900) };
    let chat = world.configure(&format!("limits.request_bytes = {limit}")).start().await;
    parrot(&world);
    let dm = chat.in_dm(MIA, &paste(lines));
    chat.sees(&dm, &format!("over the limit of {} KiB", limit / 1024)).await;
    chat.in_dm(MIA, "hello");
    chat.sees(&dm, &heard("hello")).await;
    assert_eq!(chat.posts(&dm).len(), 2);
    assert!(!world.model.request(0).await.mentions("of the log"));
}

async fn messages_over_the_limit_for_a_minute_are_refused(mut world: World) {
    let chat = world.configure("limits.messages_per_minute = 2").start().await;
    parrot(&world);
    let dm = ["one", "two", "three", "four"].map(|text| chat.in_dm(MIA, text))[0].clone();
    chat.sees(&dm, "limit of 2 messages a minute").await;
    chat.sees(&dm, &heard("two")).await;
    chat.sees(&chat.in_dm(BEN, "five"), &heard("five")).await;
    assert_eq!((world.model.requests().len(), chat.count(&dm, "limit")), (3, 1));
}

#[tokio::test]
async fn a_first_mention_in_a_thread_reads_it() {
    for platform in [Platform::Slack, Platform::Discord] {
        let mut world = World::on(platform).await;
        let chat = world.start().await;
        parrot(&world);
        let thread = chat.say(BEN, &chat.channel(), "Login is down".into()).thread;
        chat.say(SAM, &thread, "Since Friday".into());
        chat.mention(MIA, &thread, "why?");
        chat.sees(&thread, &heard("why?")).await;
        let request = world.model.request(0).await;
        assert!(request.mentions("\"Ben\", as context only:\n> Login is down"), "{request:#?}");
        assert!(request.mentions("\"Sam\", as context only:\n> Since Friday"));

        chat.say(MIA, &thread, "Thanks, all".into());
        chat.mention(MIA, &thread, "and?");
        chat.sees(&thread, &heard("and?")).await;
        assert_eq!(chat.posts(&thread).len(), 2);
    }
}

async fn the_message_replied_to_reaches_the_model_as_a_quote(mut world: World) {
    let chat = world.start().await;
    let thread = chat.say(BEN, &chat.channel(), "Login is down".into()).thread;
    let claim = chat.say(BEN, &thread, "It is the cache".into());
    chat.say(MIA, &thread, Say { mentions_bot: true, reply_to: Some(claim.id), .."Is that so?".into() });
    let request = world.model.request(0).await;
    assert!(request.mentions("Quoted from \"Ben\", as context only:\n> It is the cache"), "{request:#?}");
}

#[tokio::test]
async fn a_thread_is_still_read_if_the_first_request_in_it_was_stopped() {
    let mut world = World::on(Platform::Slack).await;
    let chat = world.start().await;
    let thread = chat.say(BEN, &chat.channel(), "Login is down".into()).thread;
    world.slack.fail_method("conversations.replies", Fault::Hang);
    chat.mention(MIA, &thread, "why?");
    previewed(&chat, &thread, "thinking").await;
    chat.mention(MIA, &thread, "stop");
    chat.sees(&thread, "Stopped by Mia").await;
    chat.mention(MIA, &thread, "since when?");
    assert!(world.model.request(0).await.mentions("> Login is down"));
}

#[tokio::test]
async fn outside_a_telegram_topic_a_mention_starts_a_conversation_and_a_reply_continues_it() {
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.start().await;
    parrot(&world);
    for group in [world.telegram.group(), world.telegram.general()] {
        let asked = chat.mention(MIA, &group, "apples");
        let apples = chat.sees(&group, &heard("apples")).await;
        assert_eq!(apples.reply_to, Some(asked.id));
        chat.say(MIA, &group, "Lunch, anyone?".into());
        chat.mention(MIA, &group, "pears");
        chat.sees(&group, &heard("pears")).await;
        assert!(!world.model.requests().pop().unwrap().mentions("apples"));

        chat.reply(BEN, &apples, "more");
        chat.sees(&group, &heard("more")).await;
        let request = world.model.requests().pop().unwrap();
        assert!(
            request.mentions("says:\napples") && !request.mentions("pears") && !request.mentions("Lunch")
        );
        assert_eq!(chat.posts(&group).len(), 3);
    }
}
