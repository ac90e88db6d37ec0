use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use threadgate_adapter::{Inbound, ResumePoint, ThreadId};
use threadgate_fakes::{FakePlatform, Fault, Place};

use crate::rig::{ANA, BEN, Listening, Rig, markdown, mention, message};

/// The adapter reads five seconds further back than it is told, so this resumes from exactly now.
fn go_down(rig: &Rig, threads: &[&Place]) {
    let since = Timestamp::now() + SignedDuration::from_secs(5);
    let threads = threads.iter().map(|place| ThreadId::new(&place.0)).collect();
    rig.inbox
        .0
        .change(|recording| recording.resume_point = Some(ResumePoint { since, threads, users: vec![] }));
}

async fn caught_up(rig: &Rig) -> Vec<Inbound> {
    rig.inbox.0.expect("a checkpoint", |recording| recording.checkpoints.first().copied()).await;
    rig.heard().await
}

async fn catch_up(rig: &Rig) -> (Vec<Inbound>, Listening) {
    let listening = rig.listen().await;
    (caught_up(rig).await, listening)
}

fn texts<'a>(heard: &'a [Inbound], thread: &str) -> Vec<&'a str> {
    let here = heard.iter().filter(|inbound| inbound.thread.id.as_str() == thread);
    here.map(|inbound| message(inbound).text.as_str()).collect()
}

#[tokio::test]
async fn a_first_start_reads_no_history_but_leaves_a_checkpoint() {
    let rig = Rig::new().await;
    rig.fake.say(ANA, &rig.fake.dm(ANA), "before it was installed".into());
    assert_eq!(catch_up(&rig).await.0, []);
}

#[tokio::test]
async fn all_that_was_missed_is_submitted_once_and_in_order() {
    let rig = Rig::new().await;
    let (channel, dm) = (rig.fake.channel(), rig.fake.dm(ANA));
    let buried = rig.fake.say(ANA, &channel, mention("long ago")).thread;
    for _ in 0..60 {
        rig.fake.say(BEN, &channel, "chatter".into());
    }
    let unknown = rig.fake.say(BEN, &channel, "a thread without the bot".into()).thread;
    rig.fake.say(ANA, &dm, "answered already".into());
    go_down(&rig, &[&buried, &Place("C0GENERAL:1000000000.000001".to_owned())]);

    let notes: Vec<_> = (0..70).map(|number| format!("note {number}")).collect();
    for note in &notes {
        rig.fake.say(ANA, &dm, note.as_str().into());
    }
    rig.post(&rig.dm(ANA), &markdown("Our own")).await;
    rig.fake.say(ANA, &buried, "a follow-up".into());
    rig.fake.say(ANA, &unknown, mention("join us"));
    let fresh = rig.fake.say(BEN, &rig.fake.shared_channel(), mention("first")).thread;
    rig.fake.say(BEN, &fresh, "second".into());

    let (heard, _listening) = catch_up(&rig).await;
    assert_eq!(texts(&heard, &rig.fake.user_id(ANA)), notes);
    assert_eq!(texts(&heard, &buried.0), ["a follow-up"]);
    assert_eq!(texts(&heard, &unknown.0), ["join us"]);
    assert_eq!(texts(&heard, &fresh.0), ["first", "second"]);
    assert_eq!((heard.len(), heard.iter().filter(|inbound| inbound.external).count()), (74, 2));

    // The engine can only drop a repeat that looks the same as the original.
    let missed = heard.iter().find(|inbound| message(inbound).text == "join us").unwrap();
    rig.fake.redeliver(&threadgate_fakes::Said { id: missed.key.clone(), thread: unknown });
    assert_eq!(rig.heard().await, [missed.clone(), missed.clone()]);
}

#[tokio::test]
async fn a_live_message_waits_for_what_was_missed_there_but_not_for_a_throttled_sweep() {
    let rig = Rig::new().await;
    go_down(&rig, &[]);
    rig.fake.say(ANA, &rig.fake.dm(ANA), "missed".into());
    let _listening = throttled_sweep(&rig, Duration::from_secs(600)).await;
    rig.fake.say(ANA, &rig.fake.dm(ANA), "live".into());
    assert_eq!(texts(&rig.heard().await, &rig.fake.user_id(ANA)), ["missed", "live", "live"]);
    assert_eq!(rig.inbox.0.read(|recording| recording.checkpoints.clone()), []);
}

#[tokio::test]
async fn the_sweep_waits_out_a_rate_limit() {
    let rig = Rig::new().await;
    go_down(&rig, &[]);
    rig.fake.say(ANA, &rig.fake.dm(ANA), "missed".into());
    let _listening = throttled_sweep(&rig, Duration::from_secs(1)).await;
    assert_eq!(texts(&caught_up(&rig).await, &rig.fake.user_id(ANA)), ["missed"]);
}

/// Listens, and rate-limits the first call of the sweep.
async fn throttled_sweep(rig: &Rig, wait: Duration) -> Listening {
    rig.fake.fail_method("users.conversations", Fault::RateLimited(wait));
    let listening = rig.listen().await;
    let began = |scene: &threadgate_fakes::Scene| {
        scene.calls.iter().find(|call| call.method == "users.conversations").map(drop)
    };
    rig.fake.stage().expect("the sweep", began).await;
    listening
}
