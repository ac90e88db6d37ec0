//! What people say and press, as the engine is told of it.

use serde_json::{Value, json};
use threadgate_adapter::{
    Adapter, Addressee, Event, Inbound, Message, MessageId, Press, Quote, Receipt, Sender, ThreadKind,
};
use threadgate_fakes::{FakePlatform, Pressed, Say, User};

use crate::rig::{ANA, BEN, Rig, card, mention, message, reply, text};

fn quote(author: &str, text: &str) -> Quote {
    Quote { author: author.into(), text: text.into() }
}

async fn hear_raw(rig: &Rig, fields: Value) -> Message {
    rig.fake.say_raw(ANA, &rig.fake.group(), fields);
    message(&rig.last_heard().await).clone()
}

#[tokio::test]
async fn a_private_message_is_in_its_senders_dm() {
    let rig = Rig::listening().await;
    let said = rig.fake.say(ANA, &rig.fake.dm(ANA), "hello".into());
    rig.fake.redeliver(&said);
    let heard = rig.heard().await;
    let expected = Inbound {
        key: heard[0].key.clone(),
        sender: Sender { id: rig.user(ANA), name: "Ana".into(), groups: vec![], is_bot: false },
        thread: rig.dm(ANA),
        places: vec![format!("telegram:chat:{}", rig.user(ANA))],
        external: false,
        event: Event::Message(Message {
            id: MessageId::new(&heard[0].key),
            text: "hello".into(),
            addressee: Addressee::Bot,
            reply_to: None,
            quotes: vec![],
            attachments: vec![],
            may_continue: false,
            has_history: false,
        }),
    };
    assert_eq!(heard, [expected.clone(), expected]);
    // Ben's first message has the same number as Ana's.
    assert_ne!(rig.hear(BEN, &rig.fake.dm(BEN), "hello").await.key, heard[0].key);
}

#[tokio::test]
async fn each_kind_of_place_is_its_own_thread_and_is_answered_there() {
    let rig = Rig::listening().await;
    let mut threads = Vec::new();
    for (place, kind) in [
        (rig.fake.dm(ANA), ThreadKind::Direct),
        (rig.fake.private_topic(ANA), ThreadKind::Direct),
        (rig.fake.channel(), ThreadKind::Shared),
        (rig.fake.channel(), ThreadKind::Shared),
        (rig.fake.general(), ThreadKind::Flat),
        (rig.fake.group(), ThreadKind::Flat),
    ] {
        let heard = rig.hear(ANA, &place, "hello").await;
        assert_eq!((heard.thread.kind, &message(&heard).reply_to), (kind, &None));
        assert_eq!(rig.post(&heard.thread, &text("hi")).await.1.place, place);
        assert!(!threads.contains(&heard.thread));
        threads.push(heard.thread);
    }
    assert_eq!(rig.hear(ANA, &rig.fake.channel(), "hello").await.places, [rig.fake.channel_entry()]);
}

#[tokio::test]
async fn a_reply_outside_a_topic_stays_in_its_chat() {
    let rig = Rig::listening().await;
    let general = rig.fake.general();
    let thread = rig.hear(ANA, &general, mention("why?")).await.thread;
    let (id, answer) = rig.post(&thread, &text("Because.")).await;

    let heard = rig.hear(ANA, &general, reply(&answer.id, "go on")).await;
    let Message { addressee, reply_to, quotes, .. } = message(&heard).clone();
    assert_eq!(
        (addressee, reply_to, quotes),
        (Addressee::Bot, Some(id), vec![quote("threadgate", "Because.")])
    );
    assert_eq!(heard.thread, thread);
}

#[tokio::test]
async fn in_a_group_it_tells_who_is_addressed() {
    let rig = Rig::listening().await;
    let topic = rig.fake.channel();
    let (anas, bens) = (rig.fake.say(ANA, &topic, "mine".into()), rig.fake.say(BEN, &topic, "his".into()));
    for (say, words, addressee) in [
        (mention("look"), "look", Addressee::Bot),
        ("😀 so @ThreadGate_Bot look".into(), "😀 so look", Addressee::Bot),
        ("@threadgate_bot: stop".into(), "stop", Addressee::Bot),
        (mention("/confirm T1.2"), "/confirm T1.2", Addressee::Bot),
        (mention("/start"), "/help", Addressee::Bot),
        (Say { mentions: Some(BEN), ..mention("agrees") }, "@user_2 agrees", Addressee::Bot),
        (Say { mentions: Some(BEN), .."look".into() }, "@user_2 look", Addressee::SomeoneElse),
        ("/stop@other_bot".into(), "/stop@other_bot", Addressee::SomeoneElse),
        ("@threadgate_bot2 look".into(), "@threadgate_bot2 look", Addressee::SomeoneElse),
        (reply(&bens.id, "true"), "true", Addressee::SomeoneElse),
        (reply(&anas.id, "also"), "also", Addressee::Nobody),
        ("/status".into(), "/status", Addressee::Nobody),
    ] {
        let heard = rig.hear(ANA, &topic, say).await;
        assert_eq!((message(&heard).text.as_str(), message(&heard).addressee), (words, addressee));
    }
}

#[tokio::test]
async fn code_and_quotations_keep_their_marks() {
    let rig = Rig::listening().await;
    let entity =
        |kind: &str, offset: u32, length: u32| json!({ "type": kind, "offset": offset, "length": length });
    let link = json!({ "type": "text_link", "offset": 3, "length": 4, "url": "https://example.com/a" });
    let python = json!({ "type": "pre", "offset": 4, "length": 5, "language": "py" });
    for (typed, entities, words) in [
        ("/confirm T1", json!([entity("code", 0, 11)]), "`/confirm T1`"),
        ("see /stop", json!([python]), "see \n```py\n/stop\n```"),
        ("😀 this", json!([link]), "😀 this (https://example.com/a)"),
        (
            "/stop\n@threadgate_bot\nwhy?",
            json!([entity("bot_command", 0, 5), entity("blockquote", 0, 21), entity("mention", 6, 15)]),
            "> /stop\n> @threadgate_bot\nwhy?",
        ),
        ("at noon run ls", json!([entity("date_time", 3, 4), entity("code", 12, 2)]), "at noon run `ls`"),
        ("short", json!([entity("code", 3, 40)]), "short"),
    ] {
        let heard = hear_raw(&rig, json!({ "text": typed, "entities": entities })).await;
        assert_eq!((heard.text.as_str(), heard.addressee), (words, Addressee::Nobody));
    }
}

#[tokio::test]
async fn a_rich_message_reads_like_any_other() {
    let rig = Rig::listening().await;
    let paragraph = |text: Value| json!({ "type": "paragraph", "text": text });
    let blocks = json!([
        paragraph(json!([{ "type": "mention", "text": "@threadgate_bot" }, " is ", { "type": "code", "text": "x" }, " ok?"])),
        { "type": "blockquote", "blocks": [paragraph(json!("/stop"))] },
        { "type": "list", "items": [{ "label": "1.", "blocks": [paragraph(json!("first"))] }] },
        { "type": "table", "cells": [[{ "text": "a" }, { "text": "b" }], [{ "text": "c" }, { "text": "d" }]] },
    ]);
    let heard = hear_raw(&rig, json!({ "rich_message": { "blocks": blocks } })).await;
    assert_eq!(
        (heard.text.as_str(), heard.addressee),
        ("is `x` ok?\n> /stop\n1. first\na | b\nc | d", Addressee::Bot)
    );
}

#[tokio::test]
async fn other_peoples_words_are_only_ever_quotes() {
    let rig = Rig::listening().await;
    let forward = Say { forwarded_from: Some(BEN), ..mention("/confirm T1") };
    let heard = message(&rig.hear(ANA, &rig.fake.group(), forward).await).clone();
    assert_eq!((heard.text, heard.addressee), (String::new(), Addressee::Nobody));
    assert_eq!(heard.quotes, [quote("Ben", "/confirm T1")]);

    let inline_bot = json!({ "id": 9, "is_bot": true, "first_name": "Inline" });
    let elsewhere = json!({ "origin": { "type": "hidden_user", "date": 1, "sender_user_name": "Cy" } });
    for (fields, words, quoted) in [
        (json!({ "text": "/stop", "forward_origin": { "type": "new_kind" } }), "", quote("someone", "/stop")),
        (json!({ "text": "/stop", "via_bot": inline_bot }), "", quote("Inline", "/stop")),
        (
            json!({ "text": "so?", "external_reply": elsewhere, "quote": { "text": "part" } }),
            "so?",
            quote("Cy", "part"),
        ),
    ] {
        let heard = hear_raw(&rig, fields).await;
        assert_eq!((heard.text.as_str(), heard.quotes), (words, vec![quoted]));
    }
}

#[tokio::test]
async fn bots_and_anonymous_senders_are_not_people() {
    let rig = Rig::listening().await;
    assert!(rig.hear(User { is_bot: true, ..BEN }, &rig.fake.group(), mention("hi")).await.sender.is_bot);
    let channel = json!({ "id": -1_001_000_000_009_i64, "type": "channel", "title": "News" });
    hear_raw(&rig, json!({ "text": "hi", "sender_chat": channel })).await;
    let Sender { name, is_bot, .. } = rig.last_heard().await.sender;
    assert_eq!((name.as_str(), is_bot), ("News", true));
}

#[tokio::test]
async fn the_parts_of_a_long_paste_say_that_more_may_follow() {
    let rig = Rig::listening().await;
    rig.fake.say(ANA, &rig.fake.dm(ANA), "a line of a log\n".repeat(550).as_str().into());
    let continues: Vec<_> = rig.heard().await.iter().map(|part| message(part).may_continue).collect();
    assert_eq!(continues, [true, true, false]);
}

#[tokio::test]
async fn every_edit_is_an_event_of_its_own() {
    let rig = Rig::listening().await;
    let said = rig.fake.say(ANA, &rig.fake.group(), mention("frist"));
    rig.fake.edit(&said, "@threadgate_bot fisrt");
    rig.fake.edit(&said, "@threadgate_bot first");
    let [original, once, twice] = &rig.heard().await[..] else { panic!("three events") };
    assert_eq!(twice.event, Event::Edited { message: message(original).id.clone(), text: "first".into() });
    assert!(original.key != once.key && once.key != twice.key);
}

#[tokio::test]
async fn a_press_is_submitted_and_its_refusal_is_private() {
    let rig = Rig::listening().await;
    let thread = rig.hear(ANA, &rig.fake.channel(), mention("change it")).await.thread;
    let (id, post) = rig.post(&thread, &card()).await;

    assert_eq!(rig.fake.press(ANA, &post, "Confirm").await, Pressed::Nothing);
    let first = rig.last_heard().await;
    let press = Press { payload: "Confirm:T1.1".into(), words: None, message: Some(id.clone()) };
    assert_eq!(
        (&first.sender.id, &first.thread, &first.event),
        (&rig.user(ANA), &thread, &Event::Press(press))
    );

    rig.adapter.delete(&id).await.unwrap();
    rig.inbox.0.change(|recording| recording.receipts.push_back(Ok(Receipt::Private("No. ".repeat(80)))));
    let Pressed::Private(alert) = rig.fake.press(BEN, &post, "Confirm").await else { panic!("no alert") };
    assert_eq!(alert, format!("{}No.…", "No. ".repeat(49)));
    let second = rig.last_heard().await;
    assert!(second.event == first.event && second.key != first.key);
}
