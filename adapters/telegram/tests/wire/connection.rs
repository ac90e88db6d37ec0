//! The long-poll loop: nothing is lost, and the operator is told what to mend.

use std::assert_matches;

use serde_json::json;
use threadgate_adapter::{ListenError, Unavailable};
use threadgate_fakes::{CallKind, FakePlatform, Fault};

use crate::rig::{ANA, Rig, message};

async fn texts(rig: &Rig) -> Vec<String> {
    rig.heard().await.iter().map(|inbound| message(inbound).text.clone()).collect()
}

#[tokio::test]
async fn what_was_said_while_away_arrives_once_and_in_order() {
    let mut rig = Rig::idle().await;
    let said: Vec<_> = (0..250).map(|number| format!("message {number}")).collect();
    for text in &said {
        rig.fake.say(ANA, &rig.fake.dm(ANA), text.as_str().into());
    }
    rig.listen();
    assert_eq!(texts(&rig).await, said);
}

#[tokio::test]
async fn a_batch_is_confirmed_only_once_all_of_it_is_stored() {
    let mut rig = Rig::idle().await;
    rig.inbox.0.change(|recording| recording.receipts.push_back(Err(Unavailable)));
    rig.fake.say(ANA, &rig.fake.dm(ANA), "one".into());
    rig.fake.say(ANA, &rig.fake.dm(ANA), "two".into());
    rig.listen();
    assert_matches!(rig.listen_error().await, ListenError::Disconnected(_));

    rig.listen();
    assert_eq!(texts(&rig).await, ["one", "two", "one", "two"]);
    let heard = rig.heard().await;
    assert_eq!(heard[..2], heard[2..]);
}

#[tokio::test]
async fn a_dropped_poll_ends_readiness_until_the_next_listen() {
    let mut rig = Rig::listening().await;
    rig.hear(ANA, &rig.fake.dm(ANA), "before").await;
    rig.fake.drop_connections();
    assert_matches!(rig.listen_error().await, ListenError::Disconnected(_));
    assert!(!rig.inbox.0.read(|recording| recording.connected));

    rig.fake.say(ANA, &rig.fake.dm(ANA), "meanwhile".into());
    rig.listen();
    assert_eq!(texts(&rig).await, ["before", "meanwhile"]);
    assert!(rig.inbox.0.read(|recording| recording.connected));
}

#[tokio::test]
async fn an_update_that_cannot_be_read_blocks_none_behind_it() {
    let rig = Rig::listening().await;
    rig.fake.say_raw(ANA, &rig.fake.dm(ANA), json!({ "text": { "unheard": "of" } }));
    rig.fake.say_raw(ANA, &rig.fake.dm(ANA), json!({ "new_chat_title": "Ours" }));
    rig.fake.say(ANA, &rig.fake.dm(ANA), "next".into());
    assert_eq!(texts(&rig).await, ["next"]);
}

#[tokio::test]
async fn the_menu_lists_the_commands_and_holds_nothing_up() {
    let mut rig = Rig::listening().await;
    assert_eq!(rig.fake.menu().await, ["status", "confirm"]);
    rig.hear(ANA, &rig.fake.dm(ANA), "first").await;
    rig.fake.drop_connections();
    rig.listen_error().await;

    rig.inject(CallKind::Other, Fault::Hang);
    rig.listen();
    rig.fake.stage().expect("the menu's call to hang", |scene| scene.faults.is_empty().then_some(())).await;
    assert_eq!(message(&rig.hear(ANA, &rig.fake.dm(ANA), "second").await).text, "second");
}

#[tokio::test]
async fn a_rejected_token_names_the_variable_and_the_fix() {
    for token in ["1:revoked", "not a token/at all"] {
        let mut rig = Rig::idle().await;
        rig.configure(|settings| settings.token = token.into());
        rig.listen();
        let ListenError::Misconfigured(why) = rig.listen_error().await else {
            panic!("{token} was not fatal")
        };
        assert!(
            ["Telegram", "TELEGRAM_BOT_TOKEN", "@BotFather"].iter().all(|word| why.contains(word)),
            "{why}"
        );
    }
}

#[tokio::test]
async fn a_second_poller_is_named_as_the_cause() {
    let mut rig = Rig::listening().await;
    rig.hear(ANA, &rig.fake.dm(ANA), "hello").await;
    let rival = format!("{}/bot{}/getUpdates", rig.fake.api_url(), threadgate_fakes::telegram::TOKEN);
    reqwest::Client::new().post(rival).json(&json!({})).send().await.unwrap();
    let ListenError::Disconnected(why) = rig.listen_error().await else { panic!("a conflict is not fatal") };
    assert!(why.contains("another program is polling"), "{why}");
}
