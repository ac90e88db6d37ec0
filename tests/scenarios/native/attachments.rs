//! Files, in and out.

use std::time::Duration;

use axum::Router;
use axum::routing::post;
use serde_json::json;
use threadgate_fakes::model::Script;
use threadgate_fakes::{CallKind, Fault, File, Place, Say, Server};

use super::{heard, inject, parrot};
use crate::decoding::files::{docx, pdf, xlsx};
use crate::decoding::{OGG, PNG, TOTAL};
use crate::harness::{BEN, Chat, MIA, Platform, World, on_every_platform};

on_every_platform!(
    text_in_any_encoding_and_documents_are_read_through_the_tools,
    an_album_is_one_request_though_a_download_is_slow,
    a_question_about_someone_elses_file_can_read_it,
    a_voice_note_is_transcribed,
    what_cannot_be_read_is_named_with_its_cause,
    an_artifact_goes_to_the_thread_as_a_file,
);

fn file(name: &str, media_type: &str, bytes: impl Into<Vec<u8>>) -> File {
    File { name: name.to_owned(), media_type: media_type.to_owned(), bytes: bytes.into().into() }
}

fn send(chat: &Chat, text: &str, files: Vec<File>) -> Place {
    chat.say(MIA, &chat.dm(MIA), Say { files, ..text.into() }).thread
}

async fn text_in_any_encoding_and_documents_are_read_through_the_tools(mut world: World) {
    let chat = world.start().await;
    let utf16: Vec<u8> = "\u{feff}größe\r\n42\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = vec![
        file("clean.txt", "text/plain", "größe\n42\n"),
        file("windows.txt", "text/plain", utf16),
        file("bill.pdf", "application/pdf", pdf(&[TOTAL], None)),
        file("memo.docx", "application/octet-stream", docx("<w:p><w:t>Ship on Friday</w:t></w:p>")),
        file("sums.xlsx", "application/octet-stream", xlsx(r#"<row r="2"><c r="B2"><v>7</v></c></row>"#)),
    ];
    let reads = files.iter().zip(1..).fold(Script::empty(), |script, (file, number)| {
        script.then_call("read_file", json!({ "path": format!("files:{number}-{}", file.name) }))
    });
    world.model.will(reads).will(Script::text("Read them."));
    chat.sees(&send(&chat, "Read these", files), "Read them.").await;

    let request = world.model.request(1).await;
    let [clean, windows, bill, memo, sums] = request.tool_results().try_into().unwrap();
    assert!(clean.contains("1\tgröße\n2\t42"), "{clean}");
    assert_eq!(windows.replace("2-windows", "1-clean"), clean);
    assert!(bill.contains("Total 42") && memo.contains("Ship on Friday"), "{bill}\n{memo}");
    assert!(sums.contains("row 2: ,7"), "{sums}");
}

async fn an_album_is_one_request_though_a_download_is_slow(mut world: World) {
    let chat = world.configure("models.default.images = true").start().await;
    parrot(&world);
    inject(&chat, CallKind::Download, Fault::BadGateway);
    inject(&chat, CallKind::Download, Fault::RateLimited(Duration::from_secs(2)));
    let dm = send(&chat, "Compare", vec![file("shot.jpg", "image/jpeg", PNG); 3]);
    chat.sees(&dm, &heard("Compare")).await;
    let [request] = world.model.requests().try_into().unwrap();
    assert_eq!(request.messages.iter().flat_map(|message| &message.images).count(), 3);
}

async fn a_question_about_someone_elses_file_can_read_it(mut world: World) {
    let chat = world.start().await;
    let files = vec![file("build.log", "text/plain", "error E0308\n")];
    let shared = chat.say(BEN, &chat.channel(), Say { files, ..Say::default() });
    // On Slack, a reply is a message in its thread.
    let name = if world.platform == Platform::Slack { "files:earlier-1" } else { "files:1-build.log" };
    world.model.will(Script::call("read_file", json!({ "path": name }))).will(Script::text("A type error."));
    let place = if world.platform == Platform::Discord { chat.channel() } else { shared.thread };
    let asked = chat.say(MIA, &place, Say { mentions_bot: true, reply_to: Some(shared.id), .."Why?".into() });
    chat.sees(&asked.thread, "A type error.").await;
    assert!(world.model.request(0).await.mentions(name));
    assert!(world.model.request(1).await.tool_results()[0].contains("error E0308"));
}

#[tokio::test]
async fn a_first_mention_in_a_thread_brings_its_files_and_complains_of_none() {
    for platform in [Platform::Slack, Platform::Discord] {
        let mut world = World::on(platform).await;
        let chat = world.configure("models.default.images = true").start().await;
        parrot(&world);
        let files = vec![file("shot.png", "image/png", PNG), file("core.bin", "", [0, 1, 2, 0])];
        let thread = chat.say(BEN, &chat.channel(), Say { files, .."It broke".into() }).thread;
        chat.mention(MIA, &thread, "why?");
        let answer = chat.sees(&thread, &heard("why?")).await;
        let request = world.model.request(0).await;
        assert_eq!(request.messages.iter().flat_map(|message| &message.images).count(), 1);
        assert!(request.mentions("> [core.bin cannot be read: binary data"), "{request:#?}");
        assert_eq!(chat.posts(&thread), [answer]);
    }
}

async fn a_voice_note_is_transcribed(mut world: World) {
    let transcribe = post(async |_form: axum::body::Bytes| r#"{"text": "Ship it"}"#);
    let endpoint = Server::start(|_| Router::new().route("/audio/transcriptions", transcribe)).await;
    let chat = world
        .configure(&format!("transcription = {{ url = {:?}, model = \"whisper\" }}", endpoint.url))
        .start()
        .await;
    parrot(&world);
    chat.sees(&send(&chat, "", vec![file("voice.ogg", "audio/ogg", OGG)]), &heard("(voice note) Ship it"))
        .await;
}

async fn what_cannot_be_read_is_named_with_its_cause(mut world: World) {
    let chat = world.configure("limits.attachment_bytes = 4096").start().await;
    parrot(&world);
    let cases = [
        (file("shot.png", "image/png", PNG), "the model scripted cannot see images"),
        (file("voice.ogg", "audio/ogg", OGG), "no transcription endpoint is configured"),
        (file("locked.pdf", "application/pdf", pdf(&[""], Some("secret"))), "locked.pdf: it is encrypted"),
        (file("core.bin", "application/octet-stream", [0, 1, 2, 0]), "core.bin: binary data"),
        (file("huge.log", "text/plain", [b'x'; 5000]), "huge.log: it is larger than the limit of 4 KiB"),
    ];
    let dm = send(&chat, "", cases.iter().map(|(file, _)| file.clone()).collect());
    for (_, cause) in &cases {
        chat.sees(&dm, cause).await;
    }
    assert!(world.model.requests().is_empty());

    send(&chat, "What is this?", vec![cases[0].0.clone()]);
    chat.sees(&dm, &heard("What is this?")).await;
    let request = world.model.request(0).await;
    assert!(request.mentions("Do not guess") && request.messages.iter().all(|it| it.images.is_empty()));
}

async fn an_artifact_goes_to_the_thread_as_a_file(mut world: World) {
    let chat = world.start().await;
    world.model.will(Script::call("save_artifact", json!({ "name": "codes.csv", "content": "login,500\n" })));
    world.model.will(Script::text("Here it is."));
    let thread = chat.in_channel(MIA, "Make a table");
    chat.sees(&thread, "Here it is.").await;
    let sent = chat.finds("the file", |post| post.file.is_some()).await;
    let file = sent.file.unwrap();
    assert_eq!((sent.place, file.name.as_str(), &file.bytes[..]), (thread, "codes.csv", &b"login,500\n"[..]));
}

/// Slack is the one platform that passes on a file of this size.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_huge_attachment_is_not_held_in_memory() {
    let mut world = World::on(Platform::Slack).await;
    let chat = world.start().await;
    parrot(&world);
    let line = "2024-03-01 12:00:00 GET /login 500 in 3 ms, and on\n";
    chat.sees(&send(&chat, "small", vec![file("small.log", "text/plain", line)]), &heard("small")).await;
    let before = world.peak_memory();
    let huge = file("huge.log", "text/plain", line.repeat(200_000_000 / line.len()));
    chat.sees(&send(&chat, "huge", vec![huge]), &heard("huge")).await;
    assert!(world.model.request(1).await.mentions("sent the file \"files:2-huge.log"));
    let added = world.peak_memory().saturating_sub(before);
    assert!(added < 20 << 10, "{added} KiB more");
}
