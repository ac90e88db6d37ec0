use std::assert_matches;
use std::time::Duration;

use threadgate_adapter::{Adapter, Event, SendError, Stream, Thread};
use threadgate_fakes::{CallKind, FakePlatform, Fault};

use crate::rig::{ANA, BEN, Rig, key, markdown, mention};

const ANSWER: &str = "One **two** three four.";

fn new_stream(rig: &Rig) -> Stream {
    Stream { key: key(1), requester: rig.id(ANA), message: None, sent: 0 }
}

async fn started(rig: &Rig) -> (Thread, Stream) {
    let (thread, mut stream) = (rig.thread().await.1, new_stream(rig));
    rig.slack.stream(&thread, &mut stream, "One").await.unwrap();
    (thread, stream)
}

async fn assert_finishes(rig: &Rig, stream: &Stream) {
    rig.slack.edit(stream.message.as_ref().unwrap(), &markdown(ANSWER)).await.unwrap();
    let post = rig.only_post();
    assert_eq!((post.text.as_str(), post.streaming), ("One two three four.", false));
}

#[tokio::test]
async fn a_stream_grows_and_becomes_the_answer() {
    let (rig, _listening) = Rig::listening().await;
    let (thread, mut stream) = started(&rig).await;
    for so_far in ["One", "One ", "One **two**"] {
        rig.slack.stream(&thread, &mut stream, so_far).await.unwrap();
    }
    let post = rig.only_post();
    assert_eq!((post.text.as_str(), post.bold, post.streaming), ("One two", vec!["two".to_owned()], true));
    assert_finishes(&rig, &stream).await;
    assert_eq!(
        ["chat.appendStream", "chat.stopStream", "chat.update"].map(|method| rig.calls(method)),
        [1; 3]
    );
}

#[tokio::test]
async fn a_stream_names_an_outsiders_own_team() {
    let (rig, _listening) = Rig::listening().await;
    rig.fake.make_outsider(ANA);
    let (said, inbound) = rig.hear(ANA, &rig.fake.shared_channel(), mention("hello")).await;
    rig.slack.stream(&inbound.thread, &mut new_stream(&rig), "One").await.unwrap();
    assert_eq!(rig.only_post().place, said.thread);
}

#[tokio::test]
async fn a_stream_pings_nobody_and_forges_no_link_wherever_it_is_cut() {
    let (rig, _listening) = Rig::listening().await;
    let (thread, mut stream) = (rig.thread().await.1, new_stream(&rig));
    let hostile = "<!here> <@U1> &lt;!here&gt; [a.com](http://b.com) [c]\n\n[c]: http://d.com";
    for end in 1..=hostile.len() {
        rig.slack.stream(&thread, &mut stream, &hostile[..end]).await.unwrap();
    }
    let post = rig.only_post();
    assert_eq!((post.pinged, post.links), (vec![], vec![]));
    assert_eq!(post.text.replace('\u{200b}', ""), hostile.replace("\n\n", "\n"));
}

#[tokio::test]
async fn any_fault_at_any_call_leaves_exactly_one_whole_answer() {
    let faults = [Fault::RateLimited(Duration::from_secs(1)), Fault::BadGateway, Fault::LostResponse];
    for (fault, step) in faults.into_iter().flat_map(|fault| (0..4).map(move |step| (fault, step))) {
        let (rig, _listening) = Rig::listening().await;
        let (thread, mut stream) = (rig.thread().await.1, new_stream(&rig));
        'previews: for (at, so_far) in ["One", "One **two**"].into_iter().enumerate() {
            if at == step {
                rig.fail(CallKind::Stream, fault);
            }
            while let Err(error) = rig.slack.stream(&thread, &mut stream, so_far).await {
                if error == SendError::Unsupported {
                    break 'previews;
                }
            }
            assert_eq!(rig.only_post().text, so_far.replace('*', ""));
        }
        if let Some(kind) = [None, None, Some(CallKind::Stream), Some(CallKind::Edit)][step] {
            rig.fail(kind, fault);
            rig.slack.edit(stream.message.as_ref().unwrap(), &markdown(ANSWER)).await.unwrap_err();
        }
        assert_finishes(&rig, &stream).await;
    }
}

#[tokio::test]
async fn a_lost_start_never_adopts_an_earlier_answer() {
    let (rig, _listening) = Rig::listening().await;
    let (thread, earlier) = started(&rig).await;
    assert_finishes(&rig, &earlier).await;
    let mut stream = new_stream(&rig);
    rig.fail(CallKind::Stream, Fault::BadGateway);
    assert_matches!(rig.slack.stream(&thread, &mut stream, "Next").await, Err(SendError::Transient(_)));
    assert_eq!(stream.message, None);
}

#[tokio::test]
async fn the_answer_arrives_after_slack_has_closed_the_stream() {
    let (rig, _listening) = Rig::listening().await;
    let (thread, mut stream) = started(&rig).await;
    rig.fake.expire_streams();
    assert_eq!(rig.slack.stream(&thread, &mut stream, "One two").await, Err(SendError::Unsupported));
    assert_finishes(&rig, &stream).await;
}

#[tokio::test]
async fn an_open_stream_can_be_finished_after_a_restart_or_deleted() {
    let (mut rig, _listening) = Rig::listening().await;
    let (_, stream) = started(&rig).await;
    rig.slack.delete(&stream.message.unwrap()).await.unwrap();
    assert_eq!((rig.posts(), rig.calls("chat.stopStream")), (vec![], 1));

    let (_, stream) = started(&rig).await;
    rig.restart();
    assert_finishes(&rig, &stream).await;
}

#[tokio::test]
async fn edits_take_over_where_there_are_no_streams() {
    let (rig, _listening) = Rig::listening().await;
    rig.fail(CallKind::Stream, Fault::Refused);
    for thread in [rig.thread().await.1, rig.dm(ANA)] {
        assert_eq!(
            rig.slack.stream(&thread, &mut new_stream(&rig), "One").await,
            Err(SendError::Unsupported)
        );
    }
    assert_eq!(rig.posts(), []);
}

#[tokio::test]
async fn the_status_follows_the_work_and_is_taken_down() {
    let (rig, _listening) = Rig::listening().await;
    let (place, thread) = rig.thread().await;
    let activity = || rig.fake.stage().read(|scene| scene.activity.clone());
    for line in ["reading a.rs", "searching for <T>"] {
        rig.slack.show_activity(&thread, Some(line)).await.unwrap();
        assert_eq!(activity(), [(place.clone(), line.to_owned())]);
    }
    assert_eq!(rig.calls("agents.sessions.setStatus"), 1);
    rig.slack.show_activity(&thread, None).await.unwrap();
    assert_eq!(activity(), []);
}

#[tokio::test]
async fn a_status_comes_down_though_slack_throttles_that() {
    let (rig, _listening) = Rig::listening().await;
    let thread = rig.thread().await.1;
    rig.slack.show_activity(&thread, Some("")).await.unwrap();
    rig.fake.fail_method("agents.sessions.setStatus", Fault::RateLimited(Duration::from_secs(1)));
    rig.slack.show_activity(&thread, None).await.unwrap();
    rig.fake.stage().expect("the status to clear", |scene| scene.activity.is_empty().then_some(())).await;
}

#[tokio::test]
async fn no_more_streams_start_than_slack_lets_answers_stop() {
    let (rig, _listening) = Rig::listening().await;
    let thread = rig.thread().await.1;
    let refusal = loop {
        if let Err(refusal) = rig.slack.stream(&thread, &mut new_stream(&rig), "One").await {
            break refusal;
        }
    };
    assert_eq!(refusal, SendError::Unsupported);
    assert!((10..=20).contains(&rig.posts().len()));
}

#[tokio::test]
async fn the_stop_button_is_the_stop_command() {
    let (rig, _listening) = Rig::listening().await;
    let (place, thread) = rig.thread().await;
    rig.slack.show_activity(&thread, Some("")).await.unwrap();
    rig.fake.press_stop(BEN, &place).await;
    let [stop] = rig.heard().await.try_into().unwrap();
    assert_eq!(
        (stop.thread, stop.sender.id, stop.event),
        (thread, rig.id(BEN), Event::Command("/stop".to_owned()))
    );
    rig.fake.stage().expect("the status to clear", |scene| scene.activity.is_empty().then_some(())).await;
}
