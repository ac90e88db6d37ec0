//! A streamed answer among failing calls and crashes.

use std::time::Duration;

use threadgate_fakes::model::{Hold, Script};
use threadgate_fakes::{CallKind, Fault, File, Place, Say};

use super::{comes_to_rest, heard, inject, parrot, previewed, texts, will_pause};
use crate::harness::{Chat, MIA, Platform, World, on_every_platform};

on_every_platform!(
    a_429_at_any_point_leaves_one_answer,
    a_502_at_any_point_leaves_one_answer,
    a_lost_response_at_any_point_leaves_one_answer,
    a_crash_in_mid_stream_leaves_one_answer,
    no_failure_logs_a_secret_at_trace_level,
);

const WHOLE: &str = "One two three.";

async fn a_429_at_any_point_leaves_one_answer(world: World) {
    strike_each_point(world, Fault::RateLimited(Duration::from_secs(1))).await;
}

async fn a_502_at_any_point_leaves_one_answer(world: World) {
    strike_each_point(world, Fault::BadGateway).await;
}

async fn a_lost_response_at_any_point_leaves_one_answer(world: World) {
    strike_each_point(world, Fault::LostResponse).await;
}

/// Each point gets a daemon of its own, so that none waits for the rate budget that another spent.
async fn strike_each_point(world: World, fault: Fault) {
    use CallKind::{Edit, Post, Stream};
    let platform = world.platform;
    // In a DM or not, which of the three parts is being sent, and in what kind of call.
    let points: &[(bool, usize, CallKind)] = match platform {
        Platform::Slack => {
            &[(false, 0, Stream), (false, 1, Stream), (false, 2, Stream), (false, 2, Edit), (true, 0, Post)]
        }
        Platform::Telegram => &[
            (true, 0, Stream),
            (true, 1, Stream),
            (true, 2, Post),
            (false, 0, Post),
            (false, 1, Edit),
            (false, 2, Edit),
        ],
        Platform::Discord => &[(false, 0, Post), (false, 1, Edit), (false, 2, Edit)],
    };
    let (first, others) = points.split_first().unwrap();
    let others = others.iter().map(async |point| strike(World::on(platform).await, *point, fault).await);
    tokio::join!(strike(world, *first, fault), futures::future::join_all(others));
}

async fn strike(mut world: World, point: (bool, usize, CallKind), fault: Fault) {
    let (in_dm, struck, kind) = point;
    let chat = world.start().await;
    let holds = [(); 3].map(|()| Hold::default());
    let parts = holds.iter().zip(["One", " two", " three."]);
    world
        .model
        .will(parts.fold(Script::empty(), |script, (hold, text)| script.then_wait(hold).then_text(text)));
    let thread = if in_dm { chat.in_dm(MIA, "Count") } else { chat.in_channel(MIA, "Count") };
    for (hold, shown) in holds[..struck].iter().zip(["One", "One two"]) {
        hold.release();
        previewed(&chat, &thread, shown).await;
    }
    inject(&chat, kind, fault);
    holds[struck].release();
    chat.stage().expect("the fault to strike", |scene| scene.faults.is_empty().then_some(())).await;
    holds.iter().for_each(Hold::release);
    chat.sees(&thread, WHOLE).await;

    // Telegram cannot say whether a message arrived, so there one is repeated rather than lost.
    let is_repeated =
        (world.platform, kind, fault) == (Platform::Telegram, CallKind::Post, Fault::LostResponse);
    let shown = texts(&chat, &thread);
    assert_eq!(
        (shown.len(), shown.last().unwrap().as_str()),
        (1 + usize::from(is_repeated), WHOLE),
        "{point:?}"
    );
    assert!(chat.posts(&thread).iter().all(|post| !post.streaming));
}

async fn a_crash_in_mid_stream_leaves_one_answer(mut world: World) {
    let chat = world.start().await;
    let _never = will_pause(&world, "Uno", " dos.");
    world.model.will(Script::text(WHOLE));
    let thread = chat.in_channel(MIA, "Count");
    previewed(&chat, &thread, "Uno").await;
    if world.platform == Platform::Telegram {
        // Telegram has no history, so only the store can tell of a preview.
        world.logged("a preview is on record").await;
    }
    world.restart().await;
    chat.sees(&thread, WHOLE).await;
    assert_eq!(texts(&chat, &thread), [WHOLE]);
    if world.platform == Platform::Slack {
        comes_to_rest(&chat).await;
    }
}

/// The world fails the test if its log or a chat holds a secret.
async fn no_failure_logs_a_secret_at_trace_level(mut world: World) {
    world.log_level = "trace, hyper_util=trace, reqwest=trace, tungstenite=trace, genai=trace, \
                       serenity=trace, slack_morphism=trace, teloxide=trace";
    let chat = world.start().await;
    parrot(&world);
    let dm = chat.dm(MIA);
    for (kind, fault) in [(CallKind::Post, Fault::BadGateway), (CallKind::Post, Fault::LostResponse)] {
        inject(&chat, kind, fault);
    }
    chat.in_dm(MIA, "one");
    chat.sees(&dm, &heard("one")).await;

    for fault in [Fault::BadGateway, Fault::LostResponse, Fault::LostResponse, Fault::LostResponse] {
        inject(&chat, CallKind::Download, fault);
    }
    send_notes(&chat, &dm);
    chat.sees(&dm, "I could not read notes.txt").await;

    chat.drop_connections();
    world.model.will(Script::error(401).with_message("bad key fake-model-key"));
    chat.in_dm(MIA, "two");
    chat.card(&dm, "Retry").await;
    world.logged("hyper_util").await;
}

fn send_notes(chat: &Chat, place: &Place) {
    let file = File { name: "notes.txt".into(), media_type: "text/plain".into(), bytes: "Notes".into() };
    chat.say(MIA, place, Say { files: vec![file], ..Say::default() });
}
