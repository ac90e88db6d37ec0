use std::assert_matches;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use threadgate_adapter::{Adapter, ListenError, Unavailable, Upload, View};
use threadgate_fakes::slack::{APP_TOKEN, BOT_TOKEN, TICKET};
use threadgate_fakes::{CallKind, FakePlatform, Fault};
use threadgate_slack::{Settings, Slack, Transport};

use crate::rig::{ANA, Listening, Rig, key, markdown, message};

async fn await_sockets(rig: &Rig, count: usize) {
    rig.fake.stage().expect("the count of sockets", |scene| (scene.connections == count).then_some(())).await;
}

async fn assert_disconnects(rig: &Rig, listening: Listening) {
    assert_matches!(listening.await.unwrap(), ListenError::Disconnected(_));
    assert!(!rig.inbox.0.read(|recording| recording.connected));
}

#[tokio::test]
async fn a_rejected_token_is_named_with_its_fix_and_never_shown() {
    for (bot, app, variable) in [
        ("xoxb-wrong", APP_TOKEN, "SLACK_BOT_TOKEN"),
        ("xoxb-wrong\n", APP_TOKEN, "SLACK_BOT_TOKEN"),
        (BOT_TOKEN, "xapp-wrong", "SLACK_APP_TOKEN"),
        (BOT_TOKEN, BOT_TOKEN, "SLACK_APP_TOKEN"),
    ] {
        let transport = Transport::Socket { app_token: app.into() };
        let rig =
            Rig::with(|settings| Slack::new(Settings { bot_token: bot.into(), transport, ..settings })).await;
        let ListenError::Misconfigured(text) = rig.start_listening().await.unwrap() else {
            panic!("{variable}")
        };
        assert!(text.starts_with("Slack") && text.contains(&format!("Set {variable}")), "{text}");
        assert!(!text.contains(bot.trim()) && !text.contains(app), "{text}");
    }
}

#[tokio::test]
async fn an_outage_at_the_start_is_no_misconfiguration() {
    let rig = Rig::new().await;
    rig.fail(CallKind::Other, Fault::BadGateway);
    assert_disconnects(&rig, rig.start_listening()).await;
}

#[tokio::test]
async fn an_event_that_was_not_stored_is_not_acknowledged() {
    let (rig, listening) = Rig::listening().await;
    rig.answer_with(Err(Unavailable));
    rig.fake.say(ANA, &rig.fake.dm(ANA), "hello".into());
    assert_disconnects(&rig, listening).await;
    let _listening = rig.listen().await;
    let [refused, retried] = rig.heard().await.try_into().unwrap();
    assert_eq!(refused, retried);
}

#[tokio::test]
async fn a_dropped_socket_ends_listening_and_dropping_the_listener_closes_the_socket() {
    let (rig, listening) = Rig::listening().await;
    rig.fake.drop_connections();
    assert_disconnects(&rig, listening).await;
    drop(rig.listen().await);
    rig.inbox.await_connected(false).await;
    await_sockets(&rig, 0).await;
}

#[tokio::test]
async fn a_half_open_socket_is_noticed_and_replaced() {
    let rig = Rig::with(|settings| Slack::new(settings).with_ping_interval(Duration::from_secs(1))).await;
    let listening = rig.listen().await;
    rig.fake.go_silent();
    assert_disconnects(&rig, listening).await;
    let _listening = rig.listen().await;
    await_sockets(&rig, 1).await;
    assert_eq!(message(&rig.hear(ANA, &rig.fake.dm(ANA), "back".into()).await.1).text, "back");
}

#[tokio::test]
async fn a_refresh_replaces_the_socket_without_a_gap() {
    let (rig, listening) = Rig::listening().await;
    rig.fake.announce_disconnect("warning");
    // Each message must arrive, whichever socket is open when it is said.
    while rig.fake.connections_made() < 2 {
        rig.hear(ANA, &rig.fake.dm(ANA), "meanwhile".into()).await;
    }
    rig.hear(ANA, &rig.fake.dm(ANA), "afterwards".into()).await;
    await_sockets(&rig, 1).await;
    assert!(!listening.is_finished() && rig.inbox.0.read(|recording| recording.connected));
}

#[tokio::test]
async fn turning_socket_mode_off_is_a_misconfiguration() {
    let (rig, listening) = Rig::listening().await;
    rig.fake.announce_disconnect("link_disabled");
    assert_matches!(listening.await.unwrap(), ListenError::Misconfigured(text) if text.contains("Socket Mode"));
}

/// The logger is global, so it also sees whatever other tests run beside this one.
#[tokio::test]
async fn no_token_or_ticket_is_logged_at_any_level() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let writer = Arc::new(file.reopen().unwrap());
    tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(writer).init();

    let (rig, listening) = Rig::listening().await;
    let (_, thread) = rig.thread().await;
    let attachment = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&attachment, "a diff").unwrap();
    let upload = Some(Upload { name: "T1.diff".to_owned(), path: attachment.path().to_owned() });
    rig.post(&thread, &View { upload, ..View::default() }).await;
    for fault in [Fault::BadGateway, Fault::LostResponse, Fault::Refused] {
        rig.fail(CallKind::Post, fault);
        tracing::error!("{:?}", rig.slack.post(&thread, &markdown("Hello"), key(1)).await.unwrap_err());
    }
    rig.fake.drop_connections();
    tracing::error!("{:?}", listening.await.unwrap());

    let mut log = Vec::new();
    file.as_file().read_to_end(&mut log).unwrap();
    let log = String::from_utf8_lossy(&log);
    assert!(log.contains("chat.postMessage") && log.contains("no socket to Slack"));
    let leak =
        log.lines().find(|line| [BOT_TOKEN, APP_TOKEN, TICKET].iter().any(|secret| line.contains(secret)));
    assert_eq!(leak, None);
}
