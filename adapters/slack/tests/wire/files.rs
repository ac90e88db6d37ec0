use std::assert_matches;
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use threadgate_adapter::{Adapter, Attachment, SendError, Upload, View};
use threadgate_fakes::slack::FakeSlack;
use threadgate_fakes::{CallKind, FakePlatform, Fault, File, Say};

use crate::rig::{ANA, Rig, in_doubt, key, markdown, message};

fn contents() -> Bytes {
    (0..3_000_000u32).map(|number| (number % 251) as u8).collect()
}

async fn attach(rig: &Rig) -> Attachment {
    let file = File { name: "build.log".to_owned(), media_type: "text/plain".to_owned(), bytes: contents() };
    let (_, inbound) = rig.hear(ANA, &rig.fake.dm(ANA), Say { files: vec![file], .."why?".into() }).await;
    message(&inbound).attachments[0].clone()
}

async fn download(rig: &Rig, attachment: &Attachment) -> Result<Vec<Bytes>, SendError> {
    rig.slack.download(attachment).await?.try_collect().await
}

#[tokio::test]
async fn an_attachment_is_described_and_downloads_in_pieces() {
    let (rig, _listening) = Rig::listening().await;
    let attachment = attach(&rig).await;
    assert_eq!((attachment.name.as_str(), attachment.size), ("build.log", Some(3_000_000)));
    let pieces = download(&rig, &attachment).await.unwrap();
    assert!(pieces.len() > 1 && pieces.concat() == contents());
}

#[tokio::test]
async fn a_failed_download_is_never_taken_for_the_file() {
    let (rig, _listening) = Rig::listening().await;
    let attachment = attach(&rig).await;
    let wait = Duration::from_secs(3);
    rig.fail(CallKind::Download, Fault::RateLimited(wait));
    assert_eq!(download(&rig, &attachment).await, Err(SendError::Throttled(wait)));
    rig.fail(CallKind::Download, Fault::LostResponse);
    assert!(download(&rig, &attachment).await.is_err());
    rig.fake.withhold_files();
    assert!(download(&rig, &attachment).await.unwrap_err().to_string().contains("files:read"));
}

#[tokio::test]
async fn a_file_kept_elsewhere_is_not_fetched_with_the_token() {
    let (rig, _listening) = Rig::listening().await;
    let (attachment, elsewhere) = (attach(&rig).await, FakeSlack::start().await);
    rig.fake.link_files_to(&elsewhere.api_url().replace("/api", "/files/F1"));
    assert_matches!(download(&rig, &attachment).await, Err(SendError::Rejected(_)));
    assert!(elsewhere.stage().read(|scene| scene.calls.is_empty()));
}

#[tokio::test]
async fn an_upload_lands_once_in_its_thread_even_if_the_response_is_lost() {
    let (rig, _listening) = Rig::listening().await;
    let (place, thread) = rig.thread().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let upload = Some(Upload { name: "T1 & more.diff".to_owned(), path: file.path().to_owned() });
    let view = View { upload, ..markdown("The **diff** for <!here>") };
    assert!(rig.slack.post(&thread, &view, key(1)).await.unwrap_err().to_string().contains("empty"));

    std::fs::write(&file, contents()).unwrap();
    rig.fail(CallKind::Post, Fault::LostResponse);
    assert_matches!(rig.slack.post(&thread, &view, key(1)).await, Err(SendError::MayHaveLanded(_)));
    rig.slack.post(&thread, &view, in_doubt(1)).await.unwrap();
    let post = rig.only_post();
    assert_eq!((post.place, post.text.as_str(), post.pinged), (place, "The diff for <!here>", vec![]));
    assert!(post.file.is_some_and(|file| file.name == "T1 & more.diff" && file.bytes == contents()));
}
