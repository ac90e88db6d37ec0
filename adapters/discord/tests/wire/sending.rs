//! Posts, edits and files, and what their failures are called.

use std::assert_matches;
use std::time::Duration;

use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Upload, UserId};

use super::*;

#[tokio::test]
async fn the_first_post_opens_the_thread_and_typing_or_a_notice_does_not() {
    let (rig, _listening) = Rig::connected().await;
    let request = "why does /login return 500 when the password that was sent is empty?";
    let (said, heard) = rig.hear(ANA, &rig.fake.channel(), mention(request)).await;

    rig.adapter.show_activity(&heard.thread, Some("Reading")).await.unwrap();
    assert_eq!(rig.fake.stage().read(|scene| scene.activity[0].0.clone()), rig.fake.channel());
    let notice = View { only_for: Some(heard.sender.id.clone()), ..text("You are not admitted.") };
    let (_, notice) = rig.post(&heard.thread, &notice).await;
    assert_eq!((notice.place, notice.reply_to), (rig.fake.channel(), Some(said.id)));
    assert!(rig.fake.thread_names().is_empty());

    let answer = View { reply_to: Some(message(&heard).id.clone()), ..text("Because.") };
    assert_eq!(rig.post(&heard.thread, &answer).await.1.place, said.thread);
    assert_eq!(rig.post(&heard.thread, &answer).await.1.place, said.thread);
    assert_eq!(rig.fake.thread_names(), ["why does /login return 500 when the password…"]);
}

#[tokio::test]
async fn an_answer_needs_no_look_up() {
    let (rig, _listening) = Rig::connected().await;
    rig.fake.stage().change(|scene| scene.calls.clear());
    for place in [rig.fake.dm(ANA), rig.fake.channel()] {
        let (_, heard) = rig.hear(ANA, &place, mention("hello")).await;
        rig.post(&heard.thread, &text("Hello.")).await;
    }
    let calls: Vec<_> =
        rig.fake.stage().read(|scene| scene.calls.iter().map(|it| it.method.clone()).collect());
    let post = "POST /channels/{channel_id}/messages";
    assert_eq!(calls, [post, "POST /channels/{channel_id}/messages/{message_id}/threads", post]);
}

#[tokio::test]
async fn a_thread_is_opened_once_across_restarts_and_lost_responses() {
    let (mut rig, listening) = Rig::connected().await;
    let (first, before_restart) = rig.hear(ANA, &rig.fake.channel(), mention("one")).await;
    let (second, lost) = rig.hear(ANA, &rig.fake.channel(), mention("two")).await;
    let knew_of_both = rig.adapter.clone();
    rig.restart(listening).await;

    assert_eq!(rig.post(&before_restart.thread, &text("1")).await.1.place, first.thread);
    rig.adapter = knew_of_both;
    rig.inject(CallKind::Other, Fault::LostResponse);
    assert_matches!(rig.try_post(&lost.thread, &text("2")).await, Err(SendError::MayHaveLanded(_)));
    assert_eq!(rig.post(&lost.thread, &text("2")).await.1.place, second.thread);
    assert_eq!(rig.fake.thread_names(), ["one", "two"]);
}

#[tokio::test]
async fn no_thread_opens_from_a_deleted_mention() {
    let (rig, _listening) = Rig::connected().await;
    let (said, heard) = rig.hear(ANA, &rig.fake.channel(), mention("one")).await;
    rig.fake.delete(&said);
    assert_matches!(rig.try_post(&heard.thread, &text("1")).await, Err(SendError::Rejected(_)));
}

#[tokio::test]
async fn a_card_is_posted_edited_and_deleted_without_listening() {
    let rig = Rig::new().await;
    let (id, post) = rig.post(&rig.dm(ANA), &card(&["Confirm", "Steer", "Stop"])).await;
    assert_eq!((&post.place, post.labels()), (&rig.fake.dm(ANA), vec!["Confirm", "Steer", "Stop"]));
    assert_eq!(post.edits, 0);

    rig.adapter.edit(&id, &text("Confirmed by Ana")).await.unwrap();
    assert_eq!(rig.posts(), [Post { text: "Confirmed by Ana".into(), buttons: vec![], edits: 1, ..post }]);

    rig.adapter.delete(&id).await.unwrap();
    rig.adapter.delete(&id).await.unwrap();
    assert_eq!(rig.posts(), []);
    assert_eq!(rig.adapter.edit(&id, &text("more")).await, Err(SendError::MessageGone));
}

#[tokio::test]
async fn an_edit_wakes_an_archived_thread() {
    let (rig, _listening) = Rig::connected().await;
    let (said, heard) = rig.hear(ANA, &rig.fake.channel(), mention("do it")).await;
    let (id, _) = rig.post(&heard.thread, &card(&["Confirm"])).await;
    rig.fake.archive(&said.thread);

    rig.adapter.edit(&id, &text("Confirmed")).await.unwrap();
    assert_eq!(rig.posts()[0].text, "Confirmed");
}

#[tokio::test]
async fn only_a_mention_by_the_engine_notifies_on_a_post_or_an_edit() {
    let (rig, _listening) = Rig::connected().await;
    let (_, heard) = rig.hear(BEN, &rig.fake.dm(BEN), "hello").await;
    let (ana, ben) = (rig.fake.user_id(ANA), rig.fake.user_id(BEN));
    let forged = format!(" @everyone <@{ben}> <@&987>");
    let spans = [Span::mention(UserId::new(&ana), "Ana"), Span::plain(&forged), Span::code(&forged)];
    let body = Document { blocks: vec![Block::paragraph(spans.clone()), Block::paragraph(spans)] };
    let view = View { reply_to: Some(message(&heard).id.clone()), ..body.into() };

    let (id, _) = rig.post(&heard.thread, &view).await;
    rig.adapter.edit(&id, &view).await.unwrap();
    assert_eq!(rig.posts()[0].pinged, [ana]);
}

#[tokio::test]
async fn a_reply_to_a_deleted_message_is_posted_plainly() {
    let (rig, _listening) = Rig::connected().await;
    let (said, heard) = rig.hear(ANA, &rig.fake.dm(ANA), "hello").await;
    let reply = View { reply_to: Some(message(&heard).id.clone()), ..text("Hello.") };

    assert_eq!(rig.post(&heard.thread, &reply).await.1.reply_to, Some(said.id.clone()));
    rig.fake.delete(&said);
    assert_eq!(rig.post(&heard.thread, &reply).await.1.reply_to, None);
}

#[tokio::test]
async fn repeating_a_post_whose_response_was_lost_leaves_one_message_with_the_latest_view() {
    let rig = Rig::new().await;
    let (thread, again) = (rig.dm(ANA), DeliveryKey { in_doubt: true, ..key(i64::MAX) });
    rig.inject(CallKind::Post, Fault::LostResponse);
    let lost = rig.adapter.post(&thread, &card(&["Confirm"]), key(i64::MAX)).await;
    assert_matches!(lost, Err(SendError::MayHaveLanded(_)));

    let id = rig.adapter.post(&thread, &card(&["Stop"]), again).await.unwrap();
    assert_eq!(rig.posts().iter().map(Post::labels).collect::<Vec<_>>(), [["Stop"]]);

    rig.adapter.delete(&id).await.unwrap();
    rig.adapter.post(&thread, &card(&["Stop"]), again).await.unwrap();
    assert_eq!(rig.posts().len(), 1);
}

#[tokio::test]
async fn each_failure_is_named_for_the_next_move() {
    let rig = Rig::new().await;
    let fail = async |fault| {
        rig.inject(CallKind::Post, fault);
        rig.try_post(&rig.dm(ANA), &text("hello")).await.unwrap_err()
    };
    let wait = Duration::from_millis(1500);

    assert_eq!(fail(Fault::RateLimited(wait)).await, SendError::Throttled(wait));
    assert_eq!(
        fail(Fault::BadGateway).await,
        SendError::Transient("Discord answered 502 Bad Gateway".into())
    );
    assert_matches!(fail(Fault::BadMarkup).await, SendError::BadMarkup(_));
    assert_matches!(fail(Fault::Refused).await, SendError::Rejected(why) if why.contains("Send Messages"));
    assert_matches!(fail(Fault::Hang).await, SendError::MayHaveLanded(_));
    assert_eq!(rig.posts(), []);
}

#[tokio::test]
async fn a_spent_bucket_is_not_called_again_and_holds_up_no_other_channel() {
    let rig = Rig::new().await;
    while rig.try_post(&rig.dm(ANA), &text("hello")).await.is_ok() {}
    let calls =
        rig.fake.stage().read(|scene| scene.calls.iter().filter(|it| it.kind == CallKind::Post).count());

    assert_eq!(calls, rig.posts().len());
    rig.post(&rig.dm(BEN), &text("hello")).await;
}

#[tokio::test]
async fn a_file_is_uploaded_under_its_own_name_unless_it_is_too_large() {
    let rig = Rig::new().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "+added\n").unwrap();
    let name = "T1 \"größe\".diff";
    let view =
        View { upload: Some(Upload { name: name.into(), path: file.path().into() }), ..text("The diff") };

    let (_, post) = rig.post(&rig.dm(ANA), &view).await;
    let sent = post.file.unwrap();
    assert_eq!(
        (post.text.as_str(), sent.name.as_str(), &sent.bytes[..]),
        ("The diff", name, &b"+added\n"[..])
    );

    file.as_file().set_len(rig.adapter.capabilities().largest_upload).unwrap();
    rig.post(&rig.dm(ANA), &view).await;
    file.as_file().set_len(rig.adapter.capabilities().largest_upload + 1).unwrap();
    let refusal = SendError::Rejected(format!("{name} is over Discord's limit of 10 MiB"));
    assert_eq!(rig.try_post(&rig.dm(ANA), &view).await, Err(refusal));
}

#[tokio::test]
async fn an_access_entry_that_is_no_discord_id_is_named() {
    let rig = Rig::new().await;
    let thread = Thread::direct(rig.dm(ANA).platform, &UserId::new("ana"));
    let refusal = SendError::Rejected("\"ana\" is not a Discord id".into());
    assert_eq!(rig.try_post(&thread, &text("hello")).await, Err(refusal));
}
