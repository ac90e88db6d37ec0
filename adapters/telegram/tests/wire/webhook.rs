//! Webhook mode.

use std::assert_matches;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use http::{Request, StatusCode};
use threadgate_adapter::{Adapter, ListenError, Unavailable};
use threadgate_fakes::{FakePlatform, Pressed, Server};
use threadgate_telegram::Webhook;

use crate::rig::{ANA, Rig, card, message};

const SECRET: &str = "a-shared_secret";
const UPDATE: &str = r#"{"update_id":1,"message":{"message_id":1,"date":1,"text":"hi",
    "chat":{"id":5,"type":"private"},"from":{"id":5,"is_bot":false,"first_name":"Ana"}}}"#;

fn use_webhook(rig: &mut Rig, url: &str, secret: &str) {
    rig.configure(|settings| {
        settings.webhook = Some(Webhook { url: url.parse().unwrap(), secret: secret.into() })
    });
}

/// Serves the adapter's webhook, as the daemon does, and registers it.
async fn serve(rig: &mut Rig) -> Server {
    let server = Server::start(|url| {
        use_webhook(rig, url, SECRET);
        let (adapter, inbox) = (rig.adapter.clone(), Arc::new(rig.inbox.clone()));
        Router::new().fallback(|head: http::request::Parts, body: Bytes| async move {
            adapter.webhook(inbox, Request::from_parts(head, body)).await.unwrap().map(Body::from)
        })
    })
    .await;
    rig.listen();
    rig.inbox.await_connected(true).await;
    server
}

async fn status(rig: &Rig, secret: Option<&str>, body: &'static str) -> Option<StatusCode> {
    let mut request = Request::post("/webhooks/telegram");
    if let Some(secret) = secret {
        request = request.header("X-Telegram-Bot-Api-Secret-Token", secret);
    }
    let response = rig.adapter.webhook(Arc::new(rig.inbox.clone()), request.body(body.into()).unwrap()).await;
    response.map(|response| response.status())
}

#[tokio::test]
async fn updates_are_repeated_until_they_are_stored() {
    let mut rig = Rig::idle().await;
    rig.inbox.0.change(|recording| recording.receipts.push_back(Err(Unavailable)));
    rig.fake.say(ANA, &rig.fake.dm(ANA), "said earlier".into());
    let _server = serve(&mut rig).await;
    let heard = rig.heard().await;
    assert_eq!(heard.iter().map(|inbound| &message(inbound).text).collect::<Vec<_>>(), ["said earlier"; 2]);

    let (_, post) = rig.post(&rig.dm(ANA), &card()).await;
    assert_eq!(rig.fake.press(ANA, &post, "Stop").await, Pressed::Nothing);
    assert_eq!(rig.fake.menu().await, ["status", "confirm"]);
}

#[tokio::test]
async fn only_the_secret_opens_it() {
    let mut rig = Rig::idle().await;
    assert_eq!(status(&rig, Some(SECRET), UPDATE).await, None);

    let server = serve(&mut rig).await;
    for secret in [None, Some(""), Some("a-shared"), Some("a-shared_secreT")] {
        assert_eq!(status(&rig, secret, UPDATE).await, Some(StatusCode::UNAUTHORIZED));
    }
    assert_eq!(status(&rig, Some(SECRET), "not JSON").await, Some(StatusCode::BAD_REQUEST));
    assert_eq!(rig.heard().await, []);
    assert_eq!(status(&rig, Some(SECRET), UPDATE).await, Some(StatusCode::OK));
    assert_eq!(rig.heard().await.len(), 1);

    use_webhook(&mut rig, &server.url, "");
    assert_eq!(status(&rig, Some(""), UPDATE).await, Some(StatusCode::UNAUTHORIZED));
}

#[tokio::test]
async fn a_wrong_set_up_names_what_to_change() {
    let mut rig = Rig::idle().await;
    let _server = serve(&mut rig).await;
    let refused = Webhook { url: "mailto:not-https".parse().unwrap(), secret: SECRET.into() };
    for (webhook, fix) in [(Some(refused), "telegram.webhook_url must be"), (None, "deleteWebhook")] {
        rig.configure(|settings| settings.webhook = webhook);
        rig.listen();
        let error = rig.listen_error().await;
        assert_matches!(&error, ListenError::Misconfigured(why) if why.contains(fix));
    }
}
