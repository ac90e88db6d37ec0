//! Connecting, reconnecting and catching up.

use std::time::Duration;

use jiff::Timestamp;
use threadgate_adapter::{ResumePoint, Unavailable, UserId};

use super::*;

async fn expect_disconnection(listening: Listening) -> String {
    match listening.await.unwrap() {
        ListenError::Disconnected(cause) => cause,
        other @ ListenError::Misconfigured(_) => panic!("{other:?}"),
    }
}

async fn expect_misconfiguration(listening: Listening) -> String {
    match listening.await.unwrap() {
        ListenError::Misconfigured(fix) => fix,
        other @ ListenError::Disconnected(_) => panic!("{other:?}"),
    }
}

impl Rig {
    /// Offers the last checkpoint back, as the engine does.
    fn remember(&self, threads: &[&Thread], users: &[User]) {
        let threads = threads.iter().map(|thread| thread.id.clone()).collect();
        let users = users.iter().map(|user| UserId::new(self.fake.user_id(*user))).collect();
        self.inbox.0.change(|recording| {
            let since = *recording.checkpoints.last().expect("a checkpoint");
            recording.resume_point = Some(ResumePoint { since, threads, users });
            recording.submitted.clear();
        });
    }

    fn is_connected(&self) -> bool {
        self.inbox.0.read(|recording| recording.connected)
    }
}

#[tokio::test]
async fn a_bad_token_is_named_with_its_fix_and_never_shown() {
    let mut rig = Rig::new().await;
    for token in ["not-the-token", "two\nlines"] {
        rig.adapter = adapter(&rig.fake, token);
        let fix = expect_misconfiguration(rig.listen()).await;
        assert!(fix.contains("Discord rejected DISCORD_BOT_TOKEN") && fix.contains("Reset Token"), "{fix}");
        assert_eq!(rig.try_post(&rig.dm(ANA), &text("hello")).await, Err(SendError::Rejected(fix.clone())));
        assert!(!fix.contains(token));
    }
}

#[tokio::test]
async fn a_token_pasted_with_its_scheme_and_a_line_break_works() {
    let mut rig = Rig::new().await;
    rig.adapter = adapter(&rig.fake, &format!("Bot {TOKEN}\r\n"));
    let _listening = rig.connect().await;
    assert_eq!(rig.fake.identifies(), 1);
}

#[tokio::test]
async fn a_missing_intent_is_named_with_its_fix() {
    let rig = Rig::new().await;
    rig.fake.deny_message_content();
    let fix = expect_misconfiguration(rig.listen()).await;
    assert!(fix.contains("DISCORD_BOT_TOKEN") && fix.contains("turn on Message Content Intent"), "{fix}");
}

#[tokio::test]
async fn no_other_gateway_is_tried_when_the_api_will_not_name_one() {
    let rig = Rig::new().await;
    rig.inject(CallKind::Other, Fault::BadGateway);
    assert_eq!(expect_disconnection(rig.listen()).await, "Discord answered 502 Bad Gateway");
}

#[tokio::test]
async fn a_spent_identify_allowance_is_waited_out() {
    let rig = Rig::new().await;
    rig.fake.spend_identifies(Duration::from_millis(500));
    let _listening = rig.connect().await;
    assert_eq!(rig.fake.identifies(), 1);
}

#[tokio::test]
async fn a_dropped_connection_is_reported_and_then_resumed() {
    let (rig, listening) = Rig::connected().await;
    rig.hear(ANA, &rig.fake.dm(ANA), "before").await;
    rig.fake.drop_connections();
    expect_disconnection(listening).await;
    assert!(!rig.is_connected());

    rig.fake.say(ANA, &rig.fake.dm(ANA), "meanwhile".into());
    let _listening = rig.connect().await;
    assert_eq!(
        (rig.submitted_texts(), rig.fake.identifies()),
        (vec!["before".into(), "meanwhile".into()], 1)
    );
}

#[tokio::test]
async fn a_request_to_reconnect_is_met_without_the_engine() {
    let (rig, listening) = Rig::connected().await;
    rig.fake.ask_to_reconnect();
    rig.hear(ANA, &rig.fake.dm(ANA), "hello").await;
    assert!(!listening.is_finished());
    assert_eq!(rig.fake.identifies(), 1);
}

#[tokio::test]
async fn a_half_open_socket_is_noticed_and_closed() {
    let rig = Rig::new().await;
    rig.fake.set_heartbeat_interval(Duration::from_secs(1));
    let listening = rig.connect().await;
    rig.fake.stall_connections();

    assert!(expect_disconnection(listening).await.contains("heartbeat"));
    assert!(!rig.is_connected());
    rig.fake.stage().expect("the socket to close", |scene| (scene.connections == 0).then_some(())).await;
}

#[tokio::test]
async fn a_message_that_the_store_could_not_take_is_submitted_again() {
    let (rig, listening) = Rig::connected().await;
    rig.inbox.0.change(|recording| recording.receipts.push_back(Err(Unavailable)));
    let (_, refused) = rig.hear(ANA, &rig.fake.dm(ANA), "hello").await;
    expect_disconnection(listening).await;

    let _listening = rig.connect().await;
    assert_eq!(rig.inbox.nth(1).await, refused);
}

#[tokio::test]
async fn messages_are_submitted_in_order_without_waiting_for_each_commit() {
    let (rig, _listening) = Rig::connected().await;
    rig.inbox.0.change(|recording| recording.holds_receipts = true);
    let texts: Vec<_> = (0..50).map(|number| number.to_string()).collect();
    for text in &texts {
        rig.fake.say(ANA, &rig.fake.dm(ANA), text.as_str().into());
    }
    rig.inbox.nth(49).await;
    assert_eq!(rig.submitted_texts(), texts);
}

#[tokio::test]
async fn what_was_said_before_a_restart_is_heard_in_order_and_as_it_would_have_been_live() {
    let (mut rig, listening) = Rig::connected().await;
    rig.fake.give_role(ANA, 987);
    let (opening, live) = rig.hear(ANA, &rig.fake.channel(), mention("live")).await;
    rig.post(&live.thread, &text("An answer.")).await;
    rig.restart(listening).await;
    rig.remember(&[&live.thread, &rig.dm(ANA)], &[BEN]);

    rig.fake.say(BEN, &rig.fake.dm(BEN), "1".into());
    rig.fake.say(ANA, &opening.thread, "2".into());
    for _ in 0..150 {
        rig.fake.say(BEN, &rig.fake.channel(), "chatter".into());
    }
    rig.fake.say(ANA, &rig.fake.channel(), mention("3"));
    rig.fake.say(ANA, &rig.fake.dm(ANA), "4".into());
    rig.fake.forum_post(BEN, mention("5"));
    rig.fake.say(ANA, &opening.thread, "6".into());
    let _listening = rig.connect().await;

    assert_eq!(rig.submitted_texts(), ["live", "1", "2", "3", "4", "5", "6"]);
    assert_eq!(rig.inbox.nth(0).await, live);
    assert_eq!(rig.inbox.nth(2).await.thread, live.thread);
}

#[tokio::test]
async fn a_mention_during_an_outage_too_long_to_resume_is_heard_after_catching_up() {
    let (rig, listening) = Rig::connected().await;
    rig.fake.end_sessions();
    expect_disconnection(listening).await;
    rig.remember(&[], &[]);
    rig.fake.say(ANA, &rig.fake.channel(), mention("anyone there?"));

    let _listening = rig.connect().await;
    assert_eq!((rig.submitted_texts(), rig.fake.identifies()), (vec!["anyone there?".into()], 2));
}

#[tokio::test]
async fn catching_up_is_tried_again_in_the_same_session_and_reaches_archived_threads() {
    let (mut rig, listening) = Rig::connected().await;
    let (opening, live) = rig.hear(ANA, &rig.fake.channel(), mention("live")).await;
    rig.restart(listening).await;
    rig.fake.say(ANA, &opening.thread, "missed".into());
    rig.fake.archive(&opening.thread);
    let long_ago = Timestamp::now() - Duration::from_hours(48);
    rig.inbox.0.change(|recording| {
        recording.checkpoints = vec![long_ago];
        recording.receipts.push_back(Err(Unavailable));
    });
    rig.remember(&[&live.thread], &[]);

    expect_disconnection(rig.listen()).await;
    assert_eq!(rig.inbox.0.read(|recording| recording.checkpoints.clone()), [long_ago]);
    rig.remember(&[&live.thread], &[]);
    rig.inject(CallKind::Other, Fault::RateLimited(Duration::from_millis(10)));
    let _listening = rig.connect().await;
    assert_eq!((rig.submitted_texts(), rig.fake.identifies()), (vec!["live".into(), "missed".into()], 2));
}

#[tokio::test]
async fn heartbeats_move_the_checkpoint_on_but_never_up_to_the_present() {
    let rig = Rig::new().await;
    rig.fake.set_heartbeat_interval(Duration::from_secs(2));
    let since = Timestamp::now() - Duration::from_hours(1);
    rig.inbox.0.change(|it| it.resume_point = Some(ResumePoint { since, threads: vec![], users: vec![] }));
    let _listening = rig.connect().await;

    let checkpoints =
        rig.inbox.0.expect("a second checkpoint", |it| it.checkpoints.first_chunk().copied()).await;
    let [first, second] = checkpoints;
    assert!(since < first && first < second && second < Timestamp::now() - Duration::from_secs(30));
}
