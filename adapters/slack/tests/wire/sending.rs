use std::assert_matches;
use std::time::Duration;

use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Adapter, Document, SendError, View};
use threadgate_fakes::{CallKind, FakePlatform, Fault};
use threadgate_slack::{Settings, Slack};

use crate::rig::{ANA, BEN, Rig, card, in_doubt, key, markdown, mention};

#[tokio::test]
async fn a_dm_is_posted_edited_and_deleted_without_listening() {
    let rig = Rig::new().await;
    let id = rig.slack.post(&rig.dm(ANA), &card("Proposal"), key(1)).await.unwrap();
    let post = rig.only_post();
    assert_eq!((&post.place, post.labels()), (&rig.fake.dm(ANA), vec!["Confirm", "Steer"]));

    for _ in 0..2 {
        rig.slack.edit(&id, &markdown("Decided")).await.unwrap();
    }
    assert_eq!((rig.only_post().text, rig.only_post().buttons), ("Decided".to_owned(), vec![]));
    for _ in 0..2 {
        rig.slack.delete(&id).await.unwrap();
    }
    assert_eq!(rig.posts(), []);
    assert_eq!(rig.slack.edit(&id, &markdown("Again")).await, Err(SendError::MessageGone));
}

#[tokio::test]
async fn only_the_engines_mentions_notify_on_a_post_or_an_edit() {
    let (rig, _listening) = Rig::listening().await;
    let (place, thread) = rig.thread().await;
    let hostile = format!("<!channel> @here <@{}> &lt;!everyone&gt;", rig.id(BEN));
    let body = Document {
        blocks: vec![Block::paragraph([Span::mention(rig.id(ANA), "Ana"), Span::plain(&hostile)])],
    };
    let id = rig.slack.post(&thread, &body.into(), key(1)).await.unwrap();
    assert_eq!(rig.only_post().text, format!("@Ana{hostile}"));
    rig.slack.edit(&id, &markdown(&hostile)).await.unwrap();
    assert_eq!((rig.only_post().place, rig.only_post().pinged), (place, vec![rig.fake.user_id(ANA)]));
}

#[tokio::test]
async fn a_long_plan_keeps_its_buttons_and_all_its_text() {
    let rig = Rig::new().await;
    let plan = "Change <one> thing & test it. ".repeat(350);
    let view = View { body: Document::text(&plan), ..card("") };
    assert!(rig.slack.markup().fits(&view.body.blocks));
    let id = rig.slack.post(&rig.dm(ANA), &view, key(1)).await.unwrap();
    rig.slack.edit(&id, &view).await.unwrap();
    let post = rig.only_post();
    assert_eq!((post.text.as_str(), post.labels()), (plan.trim_end(), vec!["Confirm", "Steer"]));
}

#[tokio::test]
async fn a_post_in_doubt_is_found_if_it_landed_and_sent_if_not() {
    let (mut rig, _listening) = Rig::listening().await;
    for thread in [rig.thread().await.1, rig.dm(ANA)] {
        for (number, fault) in [(1, Fault::LostResponse), (2, Fault::BadGateway)] {
            let (before, view) = (rig.posts().len(), markdown("The same words"));
            rig.fail(CallKind::Post, fault);
            assert_matches!(
                rig.slack.post(&thread, &view, key(number)).await,
                Err(SendError::MayHaveLanded(_))
            );
            rig.restart();
            let id = rig.slack.post(&thread, &view, in_doubt(number)).await.unwrap();
            let landed: Vec<_> = rig.posts().into_iter().skip(before).map(|post| post.id).collect();
            assert_eq!(landed, [id.as_str()]);
        }
    }
}

#[tokio::test]
async fn failures_are_classified_by_what_to_do_next() {
    let rig = Rig::new().await;
    let post = async |fault| {
        rig.fail(CallKind::Post, fault);
        rig.slack.post(&rig.dm(ANA), &markdown("Hello"), key(1)).await.unwrap_err()
    };
    let wait = Duration::from_secs(7);
    assert_eq!(post(Fault::RateLimited(wait)).await, SendError::Throttled(wait));
    assert_matches!(post(Fault::BadMarkup).await, SendError::BadMarkup(_));
    assert_eq!(
        post(Fault::Refused).await,
        SendError::Rejected("Slack refused: restricted_action".to_owned())
    );
    assert_matches!(post(Fault::Hang).await, SendError::MayHaveLanded(_));
    assert_eq!(rig.posts(), []);
}

#[tokio::test]
async fn a_call_that_cannot_connect_is_known_not_to_have_landed() {
    // Bound but not listening, so the port is ours and refuses.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let api_url = format!("http://{}/api", closed.local_addr().unwrap()).parse().unwrap();
    let rig = Rig::with(|settings| Slack::new(Settings { api_url, ..settings })).await;
    assert_matches!(
        rig.slack.post(&rig.dm(ANA), &markdown("Hello"), key(1)).await,
        Err(SendError::Transient(_))
    );
}

#[tokio::test]
async fn a_private_notice_opens_no_thread_but_joins_one_that_exists() {
    let (rig, _listening) = Rig::listening().await;
    let (said, inbound) = rig.hear(BEN, &rig.fake.channel(), mention("hello")).await;
    let notice = View { only_for: Some(rig.id(BEN)), ..markdown("Ask an admin.") };
    let post = rig.post(&inbound.thread, &notice).await;
    assert_eq!((post.place, post.only_for), (rig.fake.channel(), Some(rig.fake.user_id(BEN))));
    rig.fake.say(ANA, &said.thread, "welcome".into());
    assert_eq!(rig.post(&inbound.thread, &notice).await.place, said.thread);
}
