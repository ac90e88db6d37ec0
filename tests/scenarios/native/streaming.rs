//! What people see while an answer is being written.

use std::time::Duration;

use serde_json::json;
use sqlx::{Connection, SqliteConnection};
use threadgate_fakes::model::{Hold, Script};
use threadgate_fakes::{CallKind, CallRecord, Fault, Scene};

use super::{comes_to_rest, inject, previewed, proposal, texts, will_pause};
use crate::harness::{BEN, Chat, MIA, Platform, World, on_every_platform};

on_every_platform!(
    a_preview_becomes_the_one_answer,
    the_tool_is_named_and_nothing_is_left_working,
    a_proposal_leaves_no_tool_line_behind,
    a_throttled_preview_does_not_hold_up_the_answer,
    saying_stop_ends_an_answer,
    an_answer_that_outgrows_its_message_makes_no_identical_edits,
);

fn calls(chat: &Chat, kind: CallKind) -> Vec<serde_json::Value> {
    chat.stage()
        .read(|scene| scene.calls.iter().filter(|it| it.kind == kind).map(|it| it.body.clone()).collect())
}

fn reads_login() -> Script {
    Script::call("read_file", json!({ "path": "src/login.rs" }))
}

async fn a_preview_becomes_the_one_answer(mut world: World) {
    let chat = world.start().await;
    for (place, native_on) in [(chat.dm(MIA), Platform::Telegram), (chat.channel(), Platform::Slack)] {
        let streamed = calls(&chat, CallKind::Stream).len();
        let hold = will_pause(&world, "It returns", " 500.");
        let thread = chat.mention(MIA, &place, "What does login do?").thread;
        previewed(&chat, &thread, "It returns").await;
        assert_eq!(calls(&chat, CallKind::Stream).len() > streamed, world.platform == native_on);
        hold.release();
        chat.sees(&thread, "500.").await;
        assert_eq!(texts(&chat, &thread), ["It returns 500."]);
    }
}

async fn the_tool_is_named_and_nothing_is_left_working(mut world: World) {
    let chat = world.start().await;
    world.model.will(reads_login());
    let hold = world.model.will_hold(Script::text("It returns 500."));
    let thread = chat.in_channel(MIA, "What does login do?");
    previewed(&chat, &thread, "reading src/login.rs").await;
    hold.release();
    chat.sees(&thread, "It returns 500.").await;
    comes_to_rest(&chat).await;
    assert_eq!(texts(&chat, &thread), ["It returns 500."]);
}

async fn a_proposal_leaves_no_tool_line_behind(mut world: World) {
    let chat = world.start().await;
    world.model.will(reads_login());
    let hold = world.model.will_hold(proposal());
    if world.platform != Platform::Telegram {
        // Telegram alone cannot find a message again whose response was lost.
        inject(&chat, CallKind::Post, Fault::LostResponse);
    }
    let dm = chat.in_dm(BEN, "Make it a 400");
    previewed(&chat, &dm, "reading src/login.rs").await;
    hold.release();
    let card = chat.card(&dm, "Confirm").await;
    comes_to_rest(&chat).await;
    assert_eq!(chat.posts(&dm), [card]);
}

async fn a_throttled_preview_does_not_hold_up_the_answer(mut world: World) {
    let chat = world.start().await;
    let kind = if world.platform == Platform::Slack { CallKind::Stream } else { CallKind::Post };
    inject(&chat, kind, Fault::RateLimited(Duration::from_secs(3600)));
    let hold = will_pause(&world, "It returns", " 500.");
    let thread = chat.in_channel(MIA, "What does login do?");
    chat.stage().expect("the preview to be refused", |scene| scene.faults.is_empty().then_some(())).await;
    if world.platform == Platform::Discord {
        // Discord's limit binds the whole channel, so the answer that must get through is in another.
        world.model.will(Script::text("Still here."));
        chat.sees(&chat.in_dm(BEN, "Hello?"), "Still here.").await;
    } else {
        hold.release();
        chat.sees(&thread, "It returns 500.").await;
    }
}

async fn saying_stop_ends_an_answer(mut world: World) {
    let chat = world.start().await;
    let hold = will_pause(&world, "It returns", " 500.");
    let thread = chat.in_channel(MIA, "What does login do?");
    previewed(&chat, &thread, "It returns").await;
    chat.say(MIA, &thread, "stop".into());
    chat.sees(&thread, "Stopped by Mia").await;
    hold.hung_up().await;
    assert_eq!(texts(&chat, &thread), ["Stopped by Mia."]);
}

async fn an_answer_that_outgrows_its_message_makes_no_identical_edits(mut world: World) {
    let chat = world.start().await;
    let start = format!("Start. {}", "word ".repeat(4000));
    let hold = will_pause(&world, &start, "End.");
    let thread = chat.in_channel(MIA, "Tell me all");
    previewed(&chat, &thread, "Start.").await;
    hold.release();
    chat.finds("the end", |post| post.file.is_some() || post.text.contains("End.")).await;
    assert_eq!(calls(&chat, CallKind::Edit), [json!(null); 0]);
}

#[tokio::test]
async fn edits_take_over_where_a_native_stream_is_refused() {
    for platform in [Platform::Slack, Platform::Telegram] {
        let mut world = World::on(platform).await;
        let chat = world.start().await;
        inject(&chat, CallKind::Stream, Fault::Refused);
        let hold = will_pause(&world, "It returns", " 500.");
        let place = if platform == Platform::Slack { chat.channel() } else { chat.dm(MIA) };
        let thread = chat.mention(MIA, &place, "What does login do?").thread;
        previewed(&chat, &thread, "It returns").await;
        let [preview] = chat.posts(&thread).try_into().unwrap();
        assert!(!preview.streaming);
        hold.release();
        assert_eq!(chat.sees(&thread, "It returns 500.").await.id, preview.id);
    }
}

#[tokio::test]
async fn the_rest_arrives_after_slack_has_closed_the_stream() {
    let mut world = World::on(Platform::Slack).await;
    let chat = world.start().await;
    let (first, second) = (Hold::default(), Hold::default());
    world.model.will(
        Script::text("One").then_wait(&first).then_text(" two").then_wait(&second).then_text(" three."),
    );
    let thread = chat.in_channel(MIA, "Count");
    previewed(&chat, &thread, "One").await;
    world.slack.expire_streams();
    first.release();
    previewed(&chat, &thread, "One two").await;
    second.release();
    chat.sees(&thread, "three.").await;
    assert_eq!(texts(&chat, &thread), ["One two three."]);
}

#[tokio::test]
async fn slacks_stop_button_ends_an_answer_and_is_there_for_a_queued_one() {
    let mut world = World::on(Platform::Slack).await;
    let chat = world.start().await;
    let holds = [will_pause(&world, "First", "."), will_pause(&world, "Second", ".")];
    let thread = chat.in_channel(MIA, "One");
    previewed(&chat, &thread, "thinking").await;
    chat.say(MIA, &thread, "Two".into());
    chat.card(&thread, "Remove").await;
    for (hold, words) in holds.iter().zip(["First", "Second"]) {
        previewed(&chat, &thread, words).await;
        let preview = chat.posts(&thread).into_iter().find(|post| post.streaming).unwrap();
        world.slack.press_stop(MIA, &thread).await;
        hold.hung_up().await;
        chat.becomes(&preview, "Stopped by Mia").await;
    }
    comes_to_rest(&chat).await;
    assert_eq!(texts(&chat, &thread), ["Stopped by Mia."; 2]);
}

#[tokio::test]
async fn a_telegram_drafts_stop_button_ends_the_answer() {
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.start().await;
    let hold = will_pause(&world, "It returns", " 500.");
    let dm = chat.in_dm(MIA, "What does login do?");
    previewed(&chat, &dm, "It returns").await;
    world.telegram.stop_draft(&dm);
    hold.hung_up().await;
    chat.sees(&dm, "Stopped by Mia").await;
}

#[tokio::test]
async fn a_telegram_draft_is_repeated_before_it_fades() {
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.start().await;
    let _never = will_pause(&world, "It returns", " 500.");
    chat.in_dm(MIA, "What does login do?");
    let drafts = |scene: &Scene| scene.calls.iter().filter(|call| call.kind == CallKind::Stream).count();
    chat.stage().expect("a second draft", |scene| (drafts(scene) > 1).then_some(())).await;
    let sent = calls(&chat, CallKind::Stream);
    assert_eq!(sent[0], sent[1]);
}

#[tokio::test]
async fn a_finished_run_shows_nothing_more_while_its_commit_waits() {
    let mut world = World::on(Platform::Telegram).await;
    world.use_sqlite();
    let chat = world.start().await;
    let (start, rest) = (Hold::default(), Hold::default());
    world.model.will(Script::text("It returns").then_wait(&rest).then_text(" 500.").held(&start));
    let dm = chat.in_dm(MIA, "What does login do?");
    start.reached().await;
    let endless = world.model.will_hold(Script::empty());
    let bens = chat.in_dm(BEN, "And logout?");
    endless.reached().await;

    let file = world.home.path().join("state/threadgate.db");
    let mut rival = SqliteConnection::connect(file.to_str().unwrap()).await.unwrap();
    sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut rival).await.unwrap();
    inject(&chat, CallKind::Stream, Fault::RateLimited(Duration::from_secs(3)));
    start.release();
    chat.stage().expect("the first draft", |scene| scene.faults.is_empty().then_some(())).await;
    rest.release();

    // Ben's typing sign is renewed later than Mia's draft could be tried again.
    let is_bens = |call: &&CallRecord| call.body["chat_id"].as_i64() == bens.0.parse().ok();
    let renewed = |scene: &Scene| (scene.calls.iter().filter(is_bens).count() > 1).then_some(());
    chat.stage().expect("a second typing sign", renewed).await;
    assert_eq!(calls(&chat, CallKind::Stream).len(), 1);
    rival.close().await.unwrap();
    chat.sees(&dm, "It returns 500.").await;
}
