//! Running the daemon: starts, stops, health and failures.

use serde_json::{Value, json};

use crate::harness::{ADA, BEN, SAM, World, on_every_platform};

on_every_platform!(
    health_checks_answer_and_sigterm_ends_it_cleanly,
    a_second_daemon_on_the_same_database_is_refused,
);

async fn health_checks_answer_and_sigterm_ends_it_cleanly(mut world: World) {
    let chat = world.start().await;
    assert_eq!(get(&world, "/healthz").await, (200, "ok\n".to_owned()));
    let ready = json!({ "ready": true, "store": true, "platforms": { chat.name(): true } });
    assert_eq!(readiness(&world).await, (200, ready));
    let thread = chat.in_channel(BEN, "first");
    let answer = chat.sees(&thread, "first").await;

    world.terminate().await;
    world.start().await;
    chat.reply(BEN, &answer, "second");
    chat.sees(&thread, "second").await;
    assert_eq!(chat.posts(&thread).len(), 2);
}

async fn a_second_daemon_on_the_same_database_is_refused(mut world: World) {
    let chat = world.start().await;
    let second = tokio::process::Command::from(world.command()).kill_on_drop(true).output().await.unwrap();
    let complaint = String::from_utf8_lossy(&second.stderr);
    assert!(!second.status.success() && complaint.contains("another"), "{complaint}");
    chat.sees(&chat.in_dm(ADA, &chat.typed("status")), "No task is open").await;
    chat.sees(&chat.in_dm(SAM, "hello"), &chat.entry(SAM)).await;
}

async fn get(world: &World, path: &str) -> (u16, String) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let response = client.get(world.url(path).await).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

async fn readiness(world: &World) -> (u16, Value) {
    let (status, body) = get(world, "/readyz").await;
    (status, serde_json::from_str(&body).unwrap())
}
