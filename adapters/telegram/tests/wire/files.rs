//! Attachments, in and out.

use std::assert_matches;

use futures::TryStreamExt;
use threadgate_adapter::{Adapter, Attachment, SendError, Upload, View};
use threadgate_fakes::{CallKind, FakePlatform, Fault, File, Say};

use crate::rig::{ANA, BEN, Rig, mention, message, text};

pub fn file(name: &str, media_type: &str, size: usize) -> File {
    let bytes = name.repeat(size.div_ceil(name.len())).into_bytes();
    File { name: name.into(), media_type: media_type.into(), bytes: bytes::Bytes::from(bytes).slice(..size) }
}

pub fn sharing(caption: &str, files: impl Into<Vec<File>>) -> Say {
    Say { files: files.into(), ..caption.into() }
}

async fn download(rig: &Rig, attachment: &Attachment) -> Result<Vec<u8>, SendError> {
    Ok(rig.adapter.download(attachment).await?.try_collect::<Vec<_>>().await?.concat())
}

#[tokio::test]
async fn an_album_arrives_as_parts_that_can_each_be_downloaded() {
    let rig = Rig::listening().await;
    let photos = ["one", "two", "three"].map(|name| file(name, "image/jpeg", 300_000));
    rig.fake.say(ANA, &rig.fake.dm(ANA), sharing("compare these", photos.clone()));
    let heard = rig.heard().await;
    let parts: Vec<_> =
        heard.iter().map(|part| (message(part).text.as_str(), message(part).may_continue)).collect();
    assert_eq!(parts, [("compare these", true), ("", true), ("", true)]);
    for (part, photo) in heard.iter().zip(photos) {
        let [attachment] = &message(part).attachments[..] else { panic!("one size of each photo") };
        assert_eq!((attachment.media_type.as_deref(), attachment.size), (Some("image/jpeg"), Some(300_000)));
        assert!(download(&rig, attachment).await.unwrap() == photo.bytes);
    }
}

#[tokio::test]
async fn a_question_in_reply_to_a_file_brings_the_file() {
    let rig = Rig::listening().await;
    for (shared, name) in
        [(file("build.log", "text/plain", 9), "build.log"), (file("-", "audio/ogg", 9), "voice-3.ogg")]
    {
        let said = rig.fake.say(BEN, &rig.fake.group(), sharing("", [shared]));
        let heard = rig
            .hear(ANA, &rig.fake.group(), Say { reply_to: Some(said.id), ..mention("what is this?") })
            .await;
        assert_eq!(message(&heard).attachments.iter().map(|file| &file.name).collect::<Vec<_>>(), [name]);
    }
}

#[tokio::test]
async fn a_download_that_fails_says_whether_to_try_again() {
    let rig = Rig::listening().await;
    let files = [file("small.txt", "text/plain", 9), file("large.txt", "text/plain", (20 << 20) + 1)];
    rig.fake.say(ANA, &rig.fake.dm(ANA), sharing("", files));
    let [small, large] = &rig.heard().await[..] else { panic!("two files") };
    for fault in [Fault::BadGateway, Fault::LostResponse] {
        rig.inject(CallKind::Download, fault);
        assert_matches!(download(&rig, &message(small).attachments[0]).await, Err(SendError::Transient(_)));
    }
    let too_big = SendError::Rejected("Telegram lets bots download files of up to 20 MB".into());
    assert_eq!(download(&rig, &message(large).attachments[0]).await, Err(too_big));
}

#[tokio::test]
async fn an_upload_goes_to_its_topic_with_its_name_and_caption() {
    let rig = Rig::listening().await;
    let topic = rig.fake.channel();
    let said = rig.fake.say(ANA, &topic, "the diff, please".into());
    let heard = rig.last_heard().await;
    let diff = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&diff, "+ added\n".repeat(50_000)).unwrap();
    let view = View {
        upload: Some(Upload { name: "größe \"1\"\r\n.diff".into(), path: diff.path().into() }),
        reply_to: Some(message(&heard).id.clone()),
        ..text("for @everyone")
    };
    let (_, post) = rig.post(&heard.thread, &view).await;
    assert_eq!((post.place, post.reply_to, post.text.as_str()), (topic, Some(said.id), "for @everyone"));
    assert_eq!(post.pinged, Vec::<String>::new());
    let sent = post.file.unwrap();
    assert_eq!(sent.name, "größe _1___.diff");
    assert!(sent.bytes == std::fs::read(&diff).unwrap());
}

#[tokio::test]
async fn a_file_that_telegram_would_refuse_is_not_sent() {
    let rig = Rig::idle().await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let view = View { upload: Some(Upload { name: "a.bin".into(), path: file.path().into() }), ..text("") };
    for (size, cause) in [(0, "no empty files"), ((50 << 20) + 1, "up to 50 MB")] {
        file.as_file().set_len(size).unwrap();
        assert_matches!(rig.try_post(&view).await, Err(SendError::Rejected(why)) if why.contains(cause));
    }
    file.close().unwrap();
    assert_matches!(rig.try_post(&view).await, Err(SendError::Rejected(why)) if why.contains("a.bin"));
    assert!(rig.fake.stage().read(|scene| scene.calls.is_empty()));
}
