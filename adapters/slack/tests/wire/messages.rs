use std::time::Duration;

use serde_json::json;
use threadgate_adapter::{Adapter, Addressee, Event, MessageId, Quote, ThreadKind};
use threadgate_fakes::slack::{BOT_USER, TEAM};
use threadgate_fakes::{CallKind, FakePlatform, Fault, Say, User};
use threadgate_slack::{Settings, Slack};

use crate::rig::{ANA, BEN, Rig, card, markdown, mention, message};

fn quote(author: &str, text: &str) -> Quote {
    Quote { author: author.to_owned(), text: text.to_owned() }
}

#[tokio::test]
async fn a_mention_opens_a_thread_and_both_its_events_are_the_same_submission() {
    let (rig, _listening) = Rig::listening().await;
    let said =
        rig.fake.say(ANA, &rig.fake.channel(), mention("is a < b && c > d in https://example.com/?a=1&b=2"));
    let [first, second] = rig.heard().await.try_into().unwrap();
    assert_eq!(first, second);
    assert_eq!(first.key, said.id);
    assert_eq!((first.thread.id.as_str(), first.thread.kind), (said.thread.0.as_str(), ThreadKind::Shared));
    assert_eq!((&first.sender.id, first.sender.name.as_str()), (&rig.id(ANA), "Ana"));
    assert_eq!((&first.places, first.external), (&vec![rig.fake.channel_entry()], false));
    let words = message(&first);
    assert_eq!(words.text, "is a < b && c > d in https://example.com/?a=1&b=2");
    assert_eq!((words.addressee, words.has_history, &words.reply_to), (Addressee::Bot, false, &None));
    assert_eq!((rig.calls("users.info"), rig.calls("conversations.info")), (1, 0));
}

#[tokio::test]
async fn slacks_markup_is_read_as_what_was_typed() {
    let (rig, _listening) = Rig::listening().await;
    let (ana, ben) = (rig.id(ANA), rig.id(BEN));
    for (wire, typed) in [
        (format!("<@{BOT_USER}>: ask <@{ben}> in <#C1|general>"), "ask @Ben in #general"),
        (format!("so <@{BOT_USER}> read <http://main.rs|main.rs>"), "so read main.rs"),
        (
            "<!here> <https://example.com/|the docs> &amp;lt;".to_owned(),
            "@here the docs (https://example.com/) &lt;",
        ),
        ("&gt; !stop\n`!stop`".to_owned(), "> !stop\n`!stop`"),
        ("<> a > b <é".to_owned(), "a > b <é"),
    ] {
        rig.fake.send_event(
            json!({ "type": "message", "channel": "D1", "user": ana, "ts": "1.1", "text": wire }),
        );
        assert_eq!(message(&rig.heard().await[0]).text, typed);
    }
}

#[tokio::test]
async fn a_dm_is_the_users_thread_and_a_thread_inside_it_is_its_own() {
    let (rig, _listening) = Rig::listening().await;
    let (own, top) = rig.hear(ANA, &rig.fake.dm(ANA), "hello".into()).await;
    assert_eq!((&top.thread, &top.places), (&rig.dm(ANA), &vec![]));
    let proposal = rig.post(&top.thread, &card("Proposal")).await;
    assert_eq!(rig.calls("conversations.open"), 0);

    let reply = |to: &str| Say { reply_to: Some(to.to_owned()), .."smaller".into() };
    let (said, steer) = rig.hear(ANA, &rig.fake.dm(ANA), reply(&proposal.id)).await;
    assert_eq!((steer.thread.id.as_str(), steer.thread.kind), (proposal.id.as_str(), ThreadKind::Direct));
    assert_eq!(message(&steer).reply_to, Some(MessageId::new(&proposal.id)));
    assert_eq!(rig.post(&steer.thread, &markdown("Noted")).await.place, said.thread);
    assert_eq!(message(&rig.hear(ANA, &rig.fake.dm(ANA), reply(&own.id)).await.1).reply_to, None);
}

#[tokio::test]
async fn a_message_in_a_thread_says_whom_it_is_for() {
    let (rig, _listening) = Rig::listening().await;
    let (place, thread) = rig.thread().await;
    let proposal = rig.post(&thread, &card("Proposal")).await;
    for (say, addressee, reply_to) in [
        ("and then?".into(), Addressee::Nobody, None),
        (Say { mentions: Some(BEN), .."you?".into() }, Addressee::SomeoneElse, None),
        (Say { mentions: Some(BEN), ..mention("both") }, Addressee::Bot, None),
        (Say { reply_to: Some(proposal.id.clone()), .."smaller".into() }, Addressee::Bot, Some(&proposal.id)),
    ] {
        let (_, inbound) = rig.hear(ANA, &place, say).await;
        let words = message(&inbound);
        assert_eq!((&inbound.thread, words.addressee, words.has_history), (&thread, addressee, true));
        assert_eq!(words.reply_to, reply_to.map(MessageId::new));
    }
}

#[tokio::test]
async fn chatter_notices_echoes_previews_and_unreadable_events_are_only_acknowledged() {
    let (rig, _listening) = Rig::listening().await;
    let (said, inbound) = rig.hear(ANA, &rig.fake.channel(), mention("see https://example.com/")).await;
    rig.fake.unfurl(&said);
    rig.fake.say(BEN, &rig.fake.channel(), "lunch?".into());
    let answer = rig.post(&inbound.thread, &markdown("An answer")).await;
    rig.slack.edit(&MessageId::new(&answer.id), &markdown("A better one")).await.unwrap();
    rig.slack.delete(&MessageId::new(&answer.id)).await.unwrap();
    rig.fake.send_event(
        json!({ "type": "message", "subtype": "channel_topic", "channel": "D1", "user": "U1", "ts": "1.1" }),
    );
    rig.fake.send_event(json!({ "type": "message", "channel": 7 }));
    rig.fake.send_event(json!({ "type": "something_new" }));
    assert_eq!(rig.heard().await, []);
    assert_eq!(message(&rig.hear(BEN, &rig.fake.channel(), "!help".into()).await.1).text, "!help");
}

#[tokio::test]
async fn an_edit_and_a_deletion_name_their_message_and_are_no_new_request() {
    let (rig, _listening) = Rig::listening().await;
    for place in [rig.fake.channel(), rig.fake.dm(ANA)] {
        let (said, original) = rig.hear(ANA, &place, mention("one")).await;
        rig.fake.edit(&said, "two");
        rig.fake.delete(&said);
        let [edited, deleted] = rig.heard().await.try_into().unwrap();
        let message = MessageId::new(&said.id);
        assert_eq!(edited.event, Event::Edited { message: message.clone(), text: "two".to_owned() });
        assert_eq!((deleted.event, deleted.sender.id.as_str()), (Event::Deleted { message }, ""));
        assert_eq!([&edited.thread, &deleted.thread], [&original.thread; 2]);
        assert!(edited.key != original.key && deleted.key != original.key && edited.key != deleted.key);
    }
}

#[tokio::test]
async fn forwarded_words_are_a_quote_and_other_bots_are_marked() {
    let (rig, _listening) = Rig::listening().await;
    let (_, forward) =
        rig.hear(ANA, &rig.fake.dm(ANA), Say { forwarded_from: Some(BEN), .."!stop".into() }).await;
    assert_eq!(
        (message(&forward).text.as_str(), &message(&forward).quotes),
        ("", &vec![quote("Ben", "!stop")])
    );

    let robot = User { number: 9, name: "Deploys", is_bot: true };
    let (_, inbound) = rig.hear(robot, &rig.fake.channel(), mention("done")).await;
    assert_eq!((inbound.sender.is_bot, inbound.sender.name.as_str()), (true, "Deploys"));
    assert!(inbound.sender.groups.is_empty());
}

#[tokio::test]
async fn words_outside_the_text_are_read_as_in_an_alert_or_a_pasted_table() {
    let (rig, _listening) = Rig::listening().await;
    let words = |kind: &str, text: &str| json!({ "type": kind, "text": text });
    let styled = json!({ "type": "rich_text", "elements": [{
        "type": "rich_text_section",
        "elements": [words("text", "<Path> "), { "type": "link", "url": "https://example.com/" }],
    }] });
    let rows =
        json!([[styled, words("raw_text", "Code")], [words("raw_text", "/login"), words("raw_text", "500")]]);
    rig.fake.send_event(json!({
        "type": "message", "channel": rig.fake.dm(ANA).0, "ts": "1700000000.000001", "bot_id": "B9", "text": "Firing",
        "blocks": [
            { "type": "header", "text": words("plain_text", "Firing") },
            { "type": "section", "text": words("mrkdwn", "p99 &gt; 2 s"), "fields": [words("mrkdwn", "eu-1")] },
            { "type": "actions", "elements": [{ "type": "button", "text": words("plain_text", "Mute") }] },
        ],
        "attachments": [
            { "title": "Login", "fields": [{ "title": "Since", "value": "Friday" }], "fallback": "An alert" },
            { "blocks": [{ "type": "table", "rows": rows }], "fallback": "[no preview available]" },
        ],
    }));
    let [alert] = rig.heard().await.try_into().unwrap();
    assert_eq!(message(&alert).text, "Firing\np99 > 2 s\neu-1");
    let quoted = ["Login\nSince: Friday", "<Path> https://example.com/ | Code\n/login | 500"];
    assert_eq!(message(&alert).quotes, quoted.map(|text| quote("attachment", text)));
}

#[tokio::test]
async fn only_full_members_belong_to_the_workspace_and_shared_channels_are_marked() {
    let (rig, _listening) = Rig::listening().await;
    let outsider = User { number: 3, name: "Cy", is_bot: false };
    rig.fake.make_guest(BEN);
    rig.fake.make_outsider(outsider);
    for (user, groups) in [(ANA, vec![format!("slack:workspace:{TEAM}")]), (BEN, vec![]), (outsider, vec![])]
    {
        let (_, inbound) = rig.hear(user, &rig.fake.shared_channel(), mention("hello")).await;
        assert_eq!((inbound.sender.groups, inbound.external), (groups, true));
    }
}

#[tokio::test]
async fn a_failed_lookup_delays_a_message_only_where_membership_matters() {
    let lenient = Rig::with(|settings| Slack::new(Settings { verify_membership: false, ..settings })).await;
    let _listening = lenient.listen().await;
    lenient.fail(CallKind::Other, Fault::RateLimited(Duration::from_secs(30)));
    let (_, inbound) = lenient.hear(ANA, &lenient.fake.dm(ANA), "hello".into()).await;
    assert_eq!(inbound.sender.name, lenient.id(ANA).as_str());

    let (strict, listening) = Rig::listening().await;
    strict.fail(CallKind::Other, Fault::BadGateway);
    strict.fake.say(ANA, &strict.fake.dm(ANA), "hello".into());
    listening.await.unwrap();
    let _listening = strict.listen().await;
    let [inbound] = strict.heard().await.try_into().unwrap();
    assert_eq!(inbound.sender.groups.len(), 1);
}

#[tokio::test]
async fn history_is_the_last_messages_before_one_oldest_first() {
    let (rig, _listening) = Rig::listening().await;
    for place in [rig.thread().await.0, rig.fake.dm(ANA)] {
        for number in 0..60 {
            rig.fake.say(ANA, &place, format!("note {number}").as_str().into());
        }
        let thread = rig.heard().await.pop().unwrap().thread;
        rig.post(&thread, &markdown("**a** < b")).await;
        let (said, _) = rig.hear(ANA, &place, mention("so?")).await;
        rig.fake.say(ANA, &place, "later".into());
        let history = rig.slack.history(&thread, &MessageId::new(said.id), 3).await.unwrap();
        let history: Vec<_> = history.into_iter().map(|earlier| earlier.quote).collect();
        assert_eq!(history, [quote("Ana", "note 58"), quote("Ana", "note 59"), quote("threadgate", "a < b")]);
    }
}
