//! Each failure says what to do next, and none gives the token away.

use std::assert_matches;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, Uri};
use futures::TryStreamExt;
use serde_json::json;
use threadgate_adapter::{Adapter, SendError};
use threadgate_fakes::telegram::TOKEN;
use threadgate_fakes::{CallKind, FakePlatform, Fault, Server};

use crate::files::{file, sharing};
use crate::rig::{ANA, Rig, message, text};

const FAULTS: [Fault; 5] = [
    Fault::RateLimited(Duration::from_secs(137)),
    Fault::BadGateway,
    Fault::BadMarkup,
    Fault::Refused,
    Fault::LostResponse,
];

#[tokio::test]
async fn each_fault_has_its_own_next_move() {
    let rig = Rig::idle().await;
    let id = rig.try_post(&text("first")).await.unwrap();
    for fault in FAULTS {
        rig.inject(CallKind::Post, fault);
        rig.inject(CallKind::Edit, fault);
        let view = text(&format!("{fault:?}"));
        for error in [rig.try_post(&view).await.unwrap_err(), rig.adapter.edit(&id, &view).await.unwrap_err()]
        {
            match (fault, error) {
                (Fault::RateLimited(asked), SendError::Throttled(wait)) => assert_eq!(wait, asked),
                (Fault::Refused, SendError::Rejected(why)) => assert!(why.contains("blocked"), "{why}"),
                (Fault::BadGateway, SendError::Transient(_))
                | (Fault::BadMarkup, SendError::BadMarkup(_))
                | (Fault::LostResponse, SendError::MayHaveLanded(_)) => {}
                mismatch => panic!("{mismatch:?}"),
            }
        }
    }
    assert_eq!(rig.posts().into_iter().map(|post| post.text).collect::<Vec<_>>(), ["LostResponse"; 2]);
}

#[tokio::test]
async fn answers_that_the_fake_never_gives_are_understood_too() {
    for (status, body, expected) in [
        (400, r#"{"ok":false,"description":"Bad Request: no","parameters":{"new":1}}"#, "Rejected"),
        (401, r#"{"ok":false,"description":"Unauthorized"}"#, "Transient"),
        (429, "slow down", "Throttled(1s)"),
        (504, "gateway timeout", "MayHaveLanded"),
        (200, "<html>", "MayHaveLanded"),
        (307, "", "api_url redirects elsewhere"),
    ] {
        let answer = (StatusCode::from_u16(status).unwrap(), [("location", "/moved")], body);
        let proxy = Server::start(|_| Router::new().fallback(answer)).await;
        let mut rig = Rig::idle().await;
        rig.configure(|settings| settings.api_url = proxy.url.parse().unwrap());
        let error = format!("{:?}", rig.try_post(&text("hi")).await.unwrap_err());
        assert!(error.contains(expected), "{status}: {error}");
    }
}

#[tokio::test]
async fn the_fake_holds_the_bot_to_telegrams_limits() {
    let rig = Rig::idle().await;
    assert_matches!(rig.try_post(&text(&"😀".repeat(2049))).await, Err(SendError::BadMarkup(_)));
    assert_eq!(rig.take_violations(), ["SendMessage: Bad Request: message is too long"]);

    let flood =
        futures::future::join_all((0..80).map(|_| async { rig.try_post(&text("again")).await })).await;
    let throttled = flood.iter().filter(|outcome| matches!(outcome, Err(SendError::Throttled(_)))).count();
    assert!(throttled > 0);
    assert_eq!((rig.take_violations().len(), rig.posts().len()), (throttled, 80 - throttled));
}

#[tokio::test]
async fn no_error_or_log_line_holds_the_token() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let writer = Arc::new(log.reopen().unwrap());
    tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(writer).init();

    let mut rig = Rig::listening().await;
    let heard = rig.hear(ANA, &rig.fake.dm(ANA), sharing("", [file("a.txt", "text/plain", 9)])).await;
    let attachment = &message(&heard).attachments[0];
    let mut errors = vec![format!("{heard:?}")];
    for fault in FAULTS {
        rig.inject(CallKind::Post, fault);
        rig.inject(CallKind::Download, fault);
        let download = rig.adapter.download(attachment).await.unwrap().try_collect::<Vec<_>>().await;
        errors.push(format!(
            "{:?} {:?}",
            download.unwrap_err(),
            rig.try_post(&text("hi")).await.unwrap_err()
        ));
    }

    let echo = |uri: Uri| async move {
        (
            StatusCode::BAD_REQUEST,
            axum::Json(json!({ "ok": false, "description": format!("no route for {uri}") })),
        )
    };
    let proxy = Server::start(|_| Router::new().fallback(echo)).await;
    // Bound, so that nobody else can have the port, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for api_url in [proxy.url.clone(), format!("http://{}", closed.local_addr().unwrap()), "mailto:x".into()]
    {
        rig.configure(|settings| settings.api_url = api_url.parse().unwrap());
        rig.listen();
        errors.push(format!(
            "{:?} {:?}",
            rig.listen_error().await,
            rig.try_post(&text("hi")).await.unwrap_err()
        ));
    }

    let log = std::fs::read_to_string(log.path()).unwrap();
    assert!(log.contains("connected to Telegram"));
    let (_, secret) = TOKEN.split_once(':').unwrap();
    assert_eq!(errors.iter().map(String::as_str).chain(log.lines()).find(|line| line.contains(secret)), None);
}
