use std::assert_matches;

use threadgate_adapter::{Addressee, Event, Form, MessageId, Press, Receipt};
use threadgate_fakes::{CallKind, FakePlatform, Fault, Post, Pressed};

use crate::rig::{ANA, BEN, Rig, card, mention, message};

fn press(payload: &str, words: Option<&str>, post: Option<&Post>) -> Event {
    let message = post.map(|post| MessageId::new(&post.id));
    Event::Press(Press { payload: payload.to_owned(), words: words.map(String::from), message })
}

fn ask() -> Receipt {
    Receipt::Ask(Form {
        title: "Steer T1".into(),
        label: "What should change?".into(),
        payload: "words:T1.1".into(),
    })
}

#[tokio::test]
async fn each_press_is_its_own_event_in_the_cards_thread() {
    let (rig, _listening) = Rig::listening().await;
    for thread in [rig.thread().await.1, rig.dm(BEN)] {
        let post = rig.post(&thread, &card("Proposal")).await;
        assert_eq!(rig.fake.press(BEN, &post, "Confirm").await, Pressed::Nothing);
        rig.fake.press(BEN, &post, "Confirm").await;
        let [first, second] = rig.heard().await.try_into().unwrap();
        assert_eq!((&first.thread, &first.sender.id), (&thread, &rig.id(BEN)));
        assert_eq!(first.event, press("Confirm:T1.1", None, Some(&post)));
        assert_ne!(first.key, second.key);
    }
}

#[tokio::test]
async fn a_refusal_is_shown_to_the_presser_alone() {
    let (rig, _listening) = Rig::listening().await;
    let post = rig.post(&rig.thread().await.1, &card("Proposal")).await;
    rig.answer_with(Ok(Receipt::Private("Only <approvers> *may*.".to_owned())));
    assert_eq!(
        rig.fake.press(BEN, &post, "Confirm").await,
        Pressed::Private("Only <approvers> *may*.".to_owned())
    );
    assert_eq!(rig.posts(), [post]);
}

#[tokio::test]
async fn a_modal_outlives_a_restart_and_keeps_its_words_when_refused() {
    let (mut rig, listening) = Rig::listening().await;
    let thread = rig.hear(ANA, &rig.fake.shared_channel(), mention("change it")).await.1.thread;
    let post = rig.post(&thread, &card("Proposal")).await;
    rig.answer_with(Ok(ask()));
    let Pressed::Form(form) = rig.fake.press(ANA, &post, "Steer").await else { panic!("no modal opened") };
    drop(listening);
    rig.inbox.await_connected(false).await;
    rig.restart();
    let _listening = rig.listen().await;

    rig.answer_with(Ok(Receipt::Private("Too late.".to_owned())));
    assert_eq!(rig.fake.submit_form(ANA, &form, "a < b").await, Pressed::Private("Too late.".to_owned()));
    assert_eq!(rig.fake.submit_form(ANA, &form, "a < b").await, Pressed::Nothing);
    let [_, refused, taken] = rig.heard().await.try_into().unwrap();
    assert_eq!((taken.thread, taken.external), (thread, true));
    assert_eq!(taken.event, press("words:T1.1", Some("a < b"), Some(&post)));
    assert_ne!(refused.key, taken.key);
}

#[tokio::test]
async fn a_modal_that_does_not_open_is_explained() {
    let (rig, _listening) = Rig::listening().await;
    let post = rig.post(&rig.thread().await.1, &card("Proposal")).await;
    rig.answer_with(Ok(ask()));
    rig.fail(CallKind::Other, Fault::BadGateway);
    let pressed = rig.fake.press(ANA, &post, "Steer").await;
    assert_matches!(&pressed, Pressed::Private(text) if text.contains("Press again"));
}

#[tokio::test]
async fn app_home_shows_what_waits_and_its_presses_happen_in_the_dm() {
    let (rig, _listening) = Rig::listening().await;
    let home = rig.fake.open_home(ANA).await;
    assert_eq!(home.text, format!("Nothing waits for {}.", rig.id(ANA)));

    let home = Post { buttons: vec![("Confirm".to_owned(), "Confirm:T1.1".to_owned())], ..home };
    rig.fake.press(ANA, &home, "Confirm").await;
    let [inbound] = rig.heard().await.try_into().unwrap();
    assert_eq!((inbound.thread, inbound.event), (rig.dm(ANA), press("Confirm:T1.1", None, None)));
    let redrawn = |scene: &threadgate_fakes::Scene| {
        scene.calls.iter().filter(|call| call.method == "views.publish").nth(1).map(drop)
    };
    rig.fake.stage().expect("App Home to be redrawn", redrawn).await;
}

#[tokio::test]
async fn the_agent_pane_suggests_prompts() {
    let (rig, _listening) = Rig::listening().await;
    assert_eq!(rig.fake.open_agent_pane(ANA).await, ["What does this repository do?"]);
}

#[tokio::test]
async fn the_shortcut_hands_a_message_to_the_users_dm_as_a_quote() {
    let (rig, _listening) = Rig::listening().await;
    let said = rig.fake.say(BEN, &rig.fake.channel(), "the build is red".into());
    rig.fake.use_shortcut(ANA, &said).await;
    let [inbound] = rig.heard().await.try_into().unwrap();
    let forward = message(&inbound);
    assert_eq!(
        (&inbound.thread, forward.addressee, forward.text.as_str()),
        (&rig.dm(ANA), Addressee::Bot, "")
    );
    assert_eq!(
        (forward.quotes[0].author.as_str(), forward.quotes[0].text.as_str()),
        ("Ben", "the build is red")
    );
}
