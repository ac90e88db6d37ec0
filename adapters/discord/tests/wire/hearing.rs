//! What people say, as the engine hears it.

use std::assert_matches;

use futures::TryStreamExt;
use threadgate_adapter::{Addressee, Quote, Sender, ThreadKind, UserId};
use threadgate_fakes::File;
use threadgate_fakes::discord::{BOT_ROLE, FORUM, GUILD};

use super::*;

fn quote(author: &str, text: &str) -> Quote {
    Quote { author: author.to_owned(), text: text.to_owned() }
}

fn log_file() -> File {
    File { name: "build.log".into(), media_type: "text/plain".into(), bytes: vec![b'x'; 300_000].into() }
}

#[tokio::test]
async fn a_dm_is_heard_in_the_thread_that_has_the_users_id() {
    let (rig, _listening) = Rig::connected().await;
    let place = rig.fake.dm(ANA);
    let (said, heard) = rig.hear(ANA, &place, "> /confirm\nwhat is `this`?").await;

    let id = format!("{}/{}", place.0, said.id);
    let expected = Inbound {
        key: id.clone(),
        sender: Sender {
            id: UserId::new(rig.fake.user_id(ANA)),
            name: "Ana".into(),
            groups: vec![],
            is_bot: false,
        },
        thread: rig.dm(ANA),
        places: vec![],
        external: false,
        event: Event::Message(Message {
            id: MessageId::new(id),
            text: "> /confirm\nwhat is `this`?".into(),
            addressee: Addressee::Nobody,
            reply_to: None,
            quotes: vec![],
            attachments: vec![],
            may_continue: false,
            has_history: false,
        }),
    };
    assert_eq!(heard, expected);

    rig.fake.redeliver(&said);
    assert_eq!(rig.inbox.nth(1).await, expected);
}

#[tokio::test]
async fn a_mention_and_what_follows_in_its_thread_share_a_thread_and_their_channels_entries() {
    let (rig, _listening) = Rig::connected().await;
    rig.fake.give_role(ANA, 987);
    let talk = rig.fake.say(BEN, &rig.fake.channel(), "talk that is not for the bot".into());
    rig.fake.edit(&talk, "nor is this");
    let (said, first) = rig.hear(ANA, &rig.fake.channel(), mention("why 500?")).await;

    assert_eq!((message(&first).text.as_str(), message(&first).addressee), ("why 500?", Addressee::Bot));
    assert_eq!(first.thread.kind, ThreadKind::Shared);
    assert_eq!(first.places, [rig.fake.channel_entry(), format!("discord:guild:{GUILD}")]);
    assert_eq!(first.sender.groups, ["discord:role:987".to_owned(), format!("discord:guild:{GUILD}")]);

    rig.post(&first.thread, &text("Because.")).await;
    let (_, second) = rig.hear(ANA, &said.thread, "and then?").await;
    assert_eq!((&second.thread, &second.places), (&first.thread, &first.places));
    assert_eq!((message(&second).addressee, &message(&second).reply_to), (Addressee::Nobody, &None));
    assert_eq!(rig.submitted_texts(), ["why 500?", "and then?"]);
}

#[tokio::test]
async fn mentioning_the_bots_role_is_mentioning_the_bot() {
    let (rig, _listening) = Rig::connected().await;
    rig.fake.say(ANA, &rig.fake.channel(), "<@&55> lunch?".into());
    let (_, heard) = rig.hear(ANA, &rig.fake.channel(), format!("<@&{BOT_ROLE}> hello").as_str()).await;
    assert_eq!((message(&heard).text.as_str(), message(&heard).addressee), ("hello", Addressee::Bot));
}

#[tokio::test]
async fn replies_and_mentions_say_whom_a_message_is_for() {
    let (rig, _listening) = Rig::connected().await;
    let (said, first) = rig.hear(ANA, &rig.fake.channel(), mention("hello")).await;
    let (posted, post) = rig.post(&first.thread, &text("Hello.")).await;

    let (bens, heard) = rig.hear(BEN, &said.thread, Say { mentions: Some(ANA), .."look".into() }).await;
    assert_eq!(
        (message(&heard).text.as_str(), message(&heard).addressee),
        ("@Ana look", Addressee::SomeoneElse)
    );

    let (_, heard) = rig.hear(ANA, &said.thread, Say { reply_to: Some(bens.id), .."thanks".into() }).await;
    assert_eq!(message(&heard).addressee, Addressee::SomeoneElse);
    assert_eq!(message(&heard).quotes, [quote("Ben", "@Ana look")]);

    let (_, heard) = rig.hear(OTHER_BOT, &said.thread, Say { reply_to: Some(post.id), .."Hi!".into() }).await;
    assert_eq!((message(&heard).addressee, &message(&heard).reply_to), (Addressee::Bot, &Some(posted)));
    assert!(heard.sender.is_bot);
}

#[tokio::test]
async fn a_leading_mention_takes_its_comma_or_colon_along() {
    let (rig, _listening) = Rig::connected().await;
    for mark in [",", ":"] {
        let typed = format!("<@{}>{mark} /status", threadgate_fakes::discord::BOT);
        let (_, heard) = rig.hear(ANA, &rig.fake.channel(), typed.as_str()).await;
        assert_eq!(message(&heard).text, "/status");
    }
}

#[tokio::test]
async fn a_forward_is_a_quote_and_never_the_senders_words() {
    let (rig, _listening) = Rig::connected().await;
    let forward = Say { forwarded_from: Some(BEN), files: vec![log_file()], .."/confirm T1.1".into() };
    let (_, heard) = rig.hear(ANA, &rig.fake.dm(ANA), forward).await;

    let heard = message(&heard);
    assert_eq!((heard.text.as_str(), &heard.reply_to), ("", &None));
    assert_eq!(heard.quotes, [quote("a forwarded message", "/confirm T1.1")]);
    assert!(rig.adapter.download(&heard.attachments[0]).await.is_ok());
}

#[tokio::test]
async fn a_forum_post_is_answered_in_its_own_thread() {
    let (rig, _listening) = Rig::connected().await;
    let said = rig.fake.forum_post(ANA, mention("how do I build it?"));
    let heard = rig.inbox.nth(0).await;

    assert_eq!(heard.places[0], format!("discord:channel:{FORUM}"));
    assert!(!message(&heard).has_history);
    assert_eq!(rig.post(&heard.thread, &text("With cargo.")).await.1.place, said.thread);
}

#[tokio::test]
async fn edits_and_deletions_are_heard_but_a_link_preview_is_not() {
    let (rig, _listening) = Rig::connected().await;
    for (place, position) in [(rig.fake.channel(), 0), (rig.fake.dm(ANA), 3)] {
        let (said, first) = rig.hear(ANA, &place, mention("see https://example.com/")).await;
        rig.fake.preview_link(&said);
        rig.fake.edit(&said, "never mind");
        rig.fake.delete(&said);

        let id = message(&first).id.clone();
        let (edited, deleted) = (rig.inbox.nth(position + 1).await, rig.inbox.nth(position + 2).await);
        assert_eq!(edited.event, Event::Edited { message: id.clone(), text: "never mind".into() });
        assert_eq!(deleted.event, Event::Deleted { message: id });
        assert_eq!((&edited.thread, &deleted.thread), (&first.thread, &first.thread));
        assert!(edited.key != first.key && deleted.key != first.key && edited.key != deleted.key);
    }
}

#[tokio::test]
async fn history_reads_a_thread_back_to_the_message_that_it_started_from() {
    let (rig, _listening) = Rig::connected().await;
    let root = rig.fake.say(BEN, &rig.fake.channel(), "the build is red".into());
    for number in 0..120 {
        rig.fake.say(BEN, &root.thread, format!("note {number}").as_str().into());
    }
    rig.fake.say(ANA, &root.thread, mention("why?"));
    let heard = rig.inbox.nth(120).await;
    let history = async |limit| {
        let found = rig.adapter.history(&heard.thread, &message(&heard).id, limit).await.unwrap();
        found.into_iter().map(|earlier| earlier.quote).collect::<Vec<_>>()
    };

    assert!(message(&heard).has_history);
    assert_eq!(history(2).await, [quote("Ben", "note 118"), quote("Ben", "note 119")]);
    let all = history(500).await;
    assert_eq!(
        (all.len(), &all[..2]),
        (121, &[quote("Ben", "the build is red"), quote("Ben", "note 0")][..])
    );
}

#[tokio::test]
async fn an_attachment_can_be_downloaded_after_a_restart_until_it_is_deleted() {
    let (mut rig, listening) = Rig::connected().await;
    let (said, heard) =
        rig.hear(ANA, &rig.fake.dm(ANA), Say { files: vec![log_file()], ..Say::default() }).await;
    let attachment = &message(&heard).attachments[0];
    assert_eq!((attachment.name.as_str(), attachment.size), ("build.log", Some(300_000)));
    rig.restart(listening).await;
    let download = async || rig.adapter.download(attachment).await?.map_ok(Vec::from).try_concat().await;

    assert!(download().await.unwrap() == log_file().bytes);
    for fault in [Fault::BadGateway, Fault::LostResponse] {
        rig.inject(CallKind::Download, fault);
        let failure = download().await.unwrap_err();
        assert_matches!(&failure, SendError::Transient(cause) if !cause.contains("signature"));
    }
    rig.fake.delete(&said);
    assert_eq!(download().await, Err(SendError::Rejected("The file is no longer on Discord".into())));
}
