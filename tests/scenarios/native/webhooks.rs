//! Events that come in over the daemon's own HTTP server.

use jiff::Timestamp;
use serde_json::{Value, json};
use threadgate_fakes::slack::{SIGNING_SECRET, sign};

use super::{heard, parrot, proposal, texts};
use crate::harness::{BEN, Chat, Platform, World};

async fn status_of(url: &str, headers: &[(&str, String)], body: &Value) -> u16 {
    let request = reqwest::Client::builder().no_proxy().build().unwrap().post(url).json(body);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
    request.send().await.unwrap().status().as_u16()
}

/// Only what the platform itself sends is answered, presses included.
async fn converse(world: &World, chat: &Chat) {
    let dm = chat.in_dm(BEN, "hello");
    chat.sees(&dm, &heard("hello")).await;
    assert_eq!(texts(chat, &dm), [heard("hello")]);
    world.model.will(proposal());
    chat.in_dm(BEN, "Make it a 400");
    let card = chat.card(&dm, "Confirm").await;
    chat.click(BEN, &card, "Confirm").await;
    chat.becomes(&card, "Confirmed by Ben").await;
}

#[tokio::test]
async fn slack_is_heard_only_with_a_fresh_signature() {
    let mut world = World::on(Platform::Slack).await;
    let chat = world
        .unset_secret("SLACK_APP_TOKEN")
        .set_secret("SLACK_SIGNING_SECRET", SIGNING_SECRET)
        .start()
        .await;
    parrot(&world);
    let url = world.url("/webhooks/slack").await;
    let event = json!({ "type": "message", "channel": chat.dm(BEN).0, "user": chat.user_id(BEN), "ts": "1.1", "text": "forged" });
    let body = json!({ "type": "event_callback", "event": event });
    for (secret, age) in [("another secret", 0), (SIGNING_SECRET, 600)] {
        let time = Timestamp::now().as_second() - age;
        let headers = [
            ("x-slack-request-timestamp", time.to_string()),
            ("x-slack-signature", sign(secret, time, &body.to_string())),
        ];
        assert_eq!(status_of(&url, &headers, &body).await, 401);
    }
    world.slack.use_webhook(&url);
    converse(&world, &chat).await;
}

#[tokio::test]
async fn telegram_is_heard_only_with_the_secret() {
    let mut world = World::on(Platform::Telegram).await;
    // The daemon registers its address as it starts, so the port must be known before then.
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://{address}/webhooks/telegram");
    world.configure(&format!("http.listen = \"{address}\"\ntelegram.webhook_url = {url:?}"));
    let chat = world.set_secret("TELEGRAM_WEBHOOK_SECRET", "fake-webhook-secret").start().await;
    parrot(&world);
    let id: i64 = chat.user_id(BEN).parse().unwrap();
    let (from, dm) =
        (json!({ "id": id, "is_bot": false, "first_name": "Ben" }), json!({ "id": id, "type": "private" }));
    let body = json!({ "update_id": 99, "message": { "message_id": 99, "date": 1, "from": from, "chat": dm, "text": "forged" } });
    assert_eq!(status_of(&url, &[], &body).await, 401);
    assert_eq!(status_of(&url, &[("x-telegram-bot-api-secret-token", "a guess".into())], &body).await, 401);
    converse(&world, &chat).await;
}
