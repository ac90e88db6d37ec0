//! Files that people sent, images and artifacts.

use std::assert_matches;

use serde_json::json;
use threadgate::agent::{TurnEnd, takes_images};
use threadgate::domain::transcript::{Entry, SentFile, Utterance};
use threadgate_adapter::{Attachment, Platform};
use threadgate_fakes::model::{PROVIDERS, Script};

use super::rig::{Rig, assert_holds, replied, said};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0";

fn send(rig: &Rig, name: &str, content: &[u8]) -> Entry {
    std::fs::create_dir_all(&rig.files).unwrap();
    std::fs::write(rig.files.join(name), content).unwrap();
    let source = Attachment { locator: String::new(), name: name.to_owned(), media_type: None, size: None };
    let file = SentFile { name: name.to_owned(), platform: Platform::new("telegram"), source };
    Entry::Said(Utterance { author: "Requester".to_owned(), files: vec![file], ..Utterance::default() })
}

fn artifacts(rig: &Rig) -> Vec<String> {
    rig.journal.0.read(|notes| notes.steps.iter().flat_map(|step| step.artifacts.clone()).collect())
}

#[tokio::test]
async fn a_sent_file_is_announced_listed_read_and_searched() {
    let rig = Rig::any().await;
    assert_holds(&rig.result_of("list_files", json!({"path": "files:"})).await, "no files");
    let sent = send(&rig, "app.log", b"started\r\npanic: no cart\r\n");
    assert_holds(&rig.answer(vec![sent]).await.unwrap(), "sent the file \"files:app.log\"");

    let cases = [
        ("list_files", json!({"path": "files:"}), "files:app.log (25 bytes)"),
        ("read_file", json!({"path": "files:app.log", "offset": 2}), "2\tpanic: no cart\n"),
        ("search", json!({"pattern": "pan", "path": "files:app.log"}), "2\tpanic"),
        ("read_file", json!({"path": "files:other.log"}), "has no file"),
        ("read_file", json!({"path": "files:../../threadgate.toml"}), "has no file"),
    ];
    for (tool, arguments, expected) in cases {
        assert_holds(&rig.result_of(tool, arguments).await, expected);
    }
}

#[tokio::test]
async fn an_artifact_never_replaces_a_file_or_leaves_the_folder() {
    let rig = Rig::any().await;
    send(&rig, "report.md", b"theirs");
    let save = |name: &str| json!({"name": name, "content": "ours"});
    assert_holds(&rig.result_of("save_artifact", save("report.md")).await, "files:report-2.md");
    assert_holds(&rig.result_of("read_file", json!({"path": "files:report.md"})).await, "theirs");
    assert_holds(&rig.result_of("read_file", json!({"path": "files:report-2.md"})).await, "ours");
    for name in ["../report.md", "docs/report.md", ".text", ""] {
        assert_holds(&rig.result_of("save_artifact", save(name)).await, "plain file name");
    }
    assert_eq!(artifacts(&rig), ["report-2.md"]);
}

#[tokio::test]
async fn an_artifact_saved_beside_a_proposal_is_still_sent() {
    let rig = Rig::any().await;
    let save = Script::call("save_artifact", json!({"name": "notes.md", "content": "Notes"}));
    rig.model.will(save.then_call("propose", json!({"title": "Fix", "steps": ["Do"]})));
    assert_matches!(rig.turn(vec![said("Plan it.")]).await, Ok(TurnEnd::Proposal { .. }));
    assert_eq!(artifacts(&rig), ["notes.md"]);
}

#[tokio::test]
async fn an_image_is_shown_or_the_model_is_told_that_it_cannot_see() {
    for provider in PROVIDERS {
        let mut rig = Rig::new(provider).await;
        assert_eq!(takes_images(&rig.config.models[0]), !["openai-compatible", "ollama"].contains(&provider));
        for sees in [true, false] {
            rig.config.models[0].images = Some(sees);
            rig.answer(vec![send(&rig, "shot.jpg", PNG)]).await.unwrap();
            let request = rig.last_request();
            assert_eq!(request.messages[0].images.len(), usize::from(sees), "{provider}");
            assert_eq!(request.mentions("You cannot see \"files:shot.jpg\""), !sees, "{provider}");
        }
    }
}

#[tokio::test]
async fn only_the_newest_images_are_sent_again() {
    let rig = Rig::new("anthropic").await;
    let transcript = (0..12).flat_map(|n| [replied("Seen."), send(&rig, &format!("{n}.png"), PNG)]);
    rig.answer(transcript.collect()).await.unwrap();
    let request = rig.last_request();
    assert_eq!(
        request.messages.iter().flat_map(|message| &message.images).collect::<Vec<_>>(),
        ["image/png"; 10]
    );
    assert!(
        request.mentions("cannot see \"files:1.png\"") && !request.mentions("cannot see \"files:2.png\"")
    );
}
