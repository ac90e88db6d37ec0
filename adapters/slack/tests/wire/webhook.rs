use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode};
use jiff::Timestamp;
use serde_json::json;
use threadgate_adapter::{Adapter, Form, Receipt, Unavailable};
use threadgate_fakes::slack::{SIGNING_SECRET, sign};
use threadgate_fakes::{FakePlatform, Pressed, Server};
use threadgate_slack::{Settings, Slack, Transport};

use crate::rig::{ANA, Rig, card};

async fn webhook_rig() -> Rig {
    let transport = Transport::Webhook { signing_secret: SIGNING_SECRET.into() };
    Rig::with(|settings| Slack::new(Settings { transport, ..settings })).await
}

async fn serve(rig: &Rig) -> Server {
    let (slack, inbox) = (rig.slack.clone(), Arc::new(rig.inbox.clone()));
    let handle = |headers: HeaderMap, body: Bytes| async move {
        let mut request = Request::new(body);
        *request.headers_mut() = headers;
        slack.webhook(inbox, request).await.unwrap().map(Body::from)
    };
    let server = Server::start(|_| Router::new().fallback(handle)).await;
    rig.fake.use_webhook(&server.url);
    server
}

async fn send(rig: &Rig, secret: &str, age: i64, signed: &str, body: &str) -> Option<Response<Bytes>> {
    let time = Timestamp::now().as_second() - age;
    let request = Request::post("/webhooks/slack")
        .header("content-type", "application/json")
        .header("x-slack-request-timestamp", time)
        .header("x-slack-signature", sign(secret, time, signed));
    rig.slack.webhook(Arc::new(rig.inbox.clone()), request.body(body.to_owned().into()).unwrap()).await
}

#[tokio::test]
async fn messages_presses_and_modals_work_without_a_socket() {
    let rig = webhook_rig().await;
    let (_server, _listening) = (serve(&rig).await, rig.listen().await);
    let post = rig.post(&rig.thread().await.1, &card("Proposal")).await;
    rig.answer_with(Ok(Receipt::Ask(Form {
        title: "Steer".into(),
        label: "How?".into(),
        payload: "w".into(),
    })));
    let Pressed::Form(form) = rig.fake.press(ANA, &post, "Steer").await else { panic!("no modal opened") };
    rig.answer_with(Ok(Receipt::Private("Too late.".to_owned())));
    assert_eq!(rig.fake.submit_form(ANA, &form, "a & b").await, Pressed::Private("Too late.".to_owned()));
    assert_eq!((rig.heard().await.len(), rig.calls("apps.connections.open")), (2, 0));
}

#[tokio::test]
async fn an_event_that_was_not_stored_is_refused_so_that_slack_retries() {
    let rig = webhook_rig().await;
    let _server = serve(&rig).await;
    rig.answer_with(Err(Unavailable));
    rig.fake.say(ANA, &rig.fake.dm(ANA), "hello".into());
    let [refused, retried] = rig.heard().await.try_into().unwrap();
    assert_eq!(refused, retried);
}

#[tokio::test]
async fn only_a_fresh_request_with_slacks_signature_is_taken() {
    let rig = webhook_rig().await;
    let event =
        json!({ "type": "message", "channel": "D1", "user": rig.id(ANA), "ts": "1.1", "text": "hello" });
    let body = json!({ "type": "event_callback", "event": event }).to_string();
    let unsigned = rig.slack.webhook(Arc::new(rig.inbox.clone()), Request::new(body.clone().into())).await;
    for response in [
        unsigned,
        send(&rig, "another secret", 0, &body, &body).await,
        send(&rig, SIGNING_SECRET, 0, &body, &body.replace("hello", "howdy")).await,
        send(&rig, SIGNING_SECRET, 600, &body, &body).await,
        send(&rig, SIGNING_SECRET, -600, &body, &body).await,
    ] {
        assert_eq!(response.unwrap().status(), StatusCode::UNAUTHORIZED);
    }
    assert_eq!(rig.heard().await, []);
    assert_eq!(send(&rig, SIGNING_SECRET, 0, &body, &body).await.unwrap().status(), StatusCode::OK);
    assert_eq!(rig.heard().await.len(), 1);
}

#[tokio::test]
async fn the_challenge_is_answered_in_webhook_mode_alone() {
    let body = r#"{"type":"url_verification","challenge":"abc"}"#;
    let response = send(&webhook_rig().await, SIGNING_SECRET, 0, body, body).await.unwrap();
    assert_eq!(response.body(), r#"{"challenge":"abc"}"#);
    assert!(send(&Rig::new().await, SIGNING_SECRET, 0, body, body).await.is_none());
}
