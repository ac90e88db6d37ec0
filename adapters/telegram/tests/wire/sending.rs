//! Posts, edits, drafts and the budgets that pace them.

use std::time::Duration;

use serde_json::json;
use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Adapter, Call, Document, Event, SendError, Stream, View};
use threadgate_fakes::{CallKind, FakePlatform, Fault, Place};

use crate::rig::{ANA, BEN, KEY, Rig, card, message, text};

fn stream(rig: &Rig) -> Stream {
    Stream { key: KEY, requester: rig.user(ANA), message: None, sent: 0 }
}

fn activity(rig: &Rig) -> Vec<(Place, String)> {
    rig.fake.stage().read(|scene| scene.activity.clone())
}

#[tokio::test]
async fn a_card_is_posted_edited_and_deleted() {
    let rig = Rig::idle().await;
    let (id, post) = rig.post(&rig.dm(ANA), &card()).await;
    assert_eq!(post.labels(), ["Confirm", "Steer", "Stop"]);
    let row = &rig.last_request("sendMessage")["reply_markup"]["inline_keyboard"][0];
    assert_eq!(
        json!([row[0]["style"], row[1]["style"], row[2]["style"]]),
        json!(["primary", null, "danger"])
    );

    for _ in 0..2 {
        assert_eq!(rig.adapter.edit(&id, &text("Confirmed")).await, Ok(()));
    }
    let post = rig.last_post();
    assert_eq!((post.text.as_str(), post.labels(), post.edits), ("Confirmed", vec![], 1));

    rig.adapter.delete(&id).await.unwrap();
    assert_eq!(rig.posts(), []);
    assert_eq!(rig.adapter.edit(&id, &card()).await, Err(SendError::MessageGone));
    assert_eq!(rig.adapter.delete(&id).await, Err(SendError::MessageGone));
}

#[tokio::test]
async fn another_bots_messages_are_not_mistaken_for_ours() {
    let mut rig = Rig::idle().await;
    let id = rig.try_post(&card()).await.unwrap();
    rig.configure(|settings| settings.token = "8:another".into());
    assert_eq!(rig.adapter.edit(&id, &text("Changed")).await, Err(SendError::MessageGone));
}

#[tokio::test]
async fn a_reply_to_what_is_gone_or_elsewhere_is_sent_plainly() {
    let rig = Rig::listening().await;
    let said = rig.fake.say(ANA, &rig.fake.dm(ANA), "why?".into());
    let answer = View { reply_to: Some(message(&rig.last_heard().await).id.clone()), ..text("Because.") };
    assert_eq!(rig.post(&rig.dm(ANA), &answer).await.1.reply_to, Some(said.id.clone()));

    rig.hear(BEN, &rig.fake.dm(BEN), "a message with the same number").await;
    assert_eq!(rig.post(&rig.dm(BEN), &answer).await.1.reply_to, None);
    rig.fake.delete(&said);
    assert_eq!(rig.post(&rig.dm(ANA), &answer).await.1.reply_to, None);
}

#[tokio::test]
async fn a_prompt_forces_a_reply_from_the_person_it_mentions() {
    let rig = Rig::listening().await;
    let thread = rig.hear(ANA, &rig.fake.group(), "hello").await.thread;
    let ask = Block::paragraph([Span::mention(rig.user(ANA), "Ana"), Span::plain(", what should change?")]);
    let prompt = View { asks_reply: Some("é".repeat(70)), ..Document { blocks: vec![ask] }.into() };
    assert_eq!(rig.post(&thread, &prompt).await.1.pinged, [rig.fake.user_id(ANA)]);
    assert_eq!(
        rig.last_request("sendMessage")["reply_markup"],
        json!({ "force_reply": true, "selective": true, "input_field_placeholder": "é".repeat(64) })
    );
}

#[tokio::test]
async fn a_group_is_followed_when_it_becomes_a_supergroup() {
    let rig = Rig::listening().await;
    let heard = rig.hear(ANA, &rig.fake.group(), "hello").await;
    let (old_card, _) = rig.post(&heard.thread, &card()).await;
    let supergroup = rig.fake.migrate_group(ANA);
    let renamed =
        Event::Renamed { former_thread: heard.thread.id.clone(), former_place: heard.places[0].clone() };
    assert_eq!(rig.heard().await[1].event, renamed);

    assert_eq!(rig.adapter.edit(&old_card, &text("Running")).await, Err(SendError::MessageGone));
    rig.adapter.show_activity(&heard.thread, Some("")).await.unwrap();
    assert_eq!(activity(&rig), [(supergroup.clone(), "typing".into())]);
    let view = View { reply_to: Some(message(&heard).id.clone()), ..card() };
    let (new_card, post) = rig.post(&heard.thread, &view).await;
    assert_eq!((post.place, post.reply_to), (supergroup, None));
    assert_eq!(rig.adapter.edit(&new_card, &text("Running")).await, Ok(()));
}

#[tokio::test]
async fn a_draft_grows_can_be_stopped_and_gives_way_to_the_answer() {
    let rig = Rig::listening().await;
    let topic = rig.fake.private_topic(ANA);
    let thread = rig.hear(ANA, &topic, "why?").await.thread;
    let mut stream = stream(&rig);
    for (markdown, shown) in [("**Be**", "Be"), ("**Be**cause", "Because")] {
        rig.adapter.stream(&thread, &mut stream, markdown).await.unwrap();
        assert_eq!(activity(&rig), [(topic.clone(), shown.into())]);
    }

    rig.fake.stop_draft(&topic);
    let stop = rig.last_heard().await;
    assert_eq!(
        (stop.sender.id, &stop.thread, stop.event),
        (rig.user(ANA), &thread, Event::Command("/stop".into()))
    );

    rig.adapter.stream(&thread, &mut stream, "**Be**cause of").await.unwrap();
    rig.post(&thread, &text("Because of this.")).await;
    assert_eq!((activity(&rig), stream.message, rig.posts().len()), (vec![], None, 1));
}

#[tokio::test]
async fn drafts_are_unsupported_in_groups_and_where_they_are_refused() {
    let rig = Rig::listening().await;
    let topic = rig.hear(ANA, &rig.fake.channel(), "why?").await.thread;
    rig.inject(CallKind::Stream, Fault::Refused);
    for thread in [topic, rig.dm(ANA)] {
        assert_eq!(rig.adapter.stream(&thread, &mut stream(&rig), "Be").await, Err(SendError::Unsupported));
    }
}

#[tokio::test]
async fn topics_share_their_chats_budget_and_previews_do_not_spend_it() {
    let rig = Rig::listening().await;
    let topic = rig.hear(ANA, &rig.fake.channel(), "hello").await.thread;
    let general = rig.hear(ANA, &rig.fake.general(), "hello").await.thread;
    let budgets = |thread, call| rig.adapter.budgets(thread, call);
    let paces = |thread| -> Vec<_> {
        budgets(thread, Call::Post).iter().map(|budget| (budget.interval, budget.burst.get())).collect()
    };
    let (dm, second) = (rig.dm(ANA), Duration::from_secs(1));
    assert_eq!(paces(&dm), [(second, 5), (second / 30, 30)]);
    assert_eq!(paces(&topic), [(second * 3, 10), (second / 30, 30)]);
    assert_eq!(budgets(&topic, Call::Post), budgets(&general, Call::Edit));
    for preview in [Call::Stream, Call::Activity] {
        assert!(!budgets(&dm, preview).contains(&budgets(&dm, Call::Post)[0]));
    }
}
