//! Whatever a transcript holds, the provider gets a history that it accepts, of bounded size.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use threadgate::domain::transcript::{Entry, Reply, ToolCall};
use threadgate_adapter::Quote;
use threadgate_fakes::model::{PROVIDERS, Script};

use super::rig::{Rig, called, replied, result, said};

const MOST_REQUEST_BYTES: usize = 440 << 10;

fn entry() -> impl Strategy<Value = Entry> {
    let text = || select(&["", " ", "words", "日本語\n> 🙂"][..]);
    let id = || select(&["", "call_0", "call_1", "call#search#0", "functions.search:0"][..]);
    let arguments = select(vec![json!({}), json!({"path": "a"}), json!(null), json!("{\"pa"), json!([1])]);
    let call = (id(), select(&["search", "", "a.b"][..]), arguments)
        .prop_map(|(id, name, arguments)| ToolCall { id: id.into(), name: name.into(), arguments });
    let state = select(vec![None, Some(json!("from another agent"))]);
    prop_oneof![
        text().prop_map(said),
        text().prop_map(|text| Entry::Note(text.into())),
        text().prop_map(|text| Entry::Overheard(vec![Quote { author: text.into(), text: text.into() }])),
        (text(), prop::collection::vec(call, 0..3), state).prop_map(|(text, calls, provider_state)| {
            Entry::Reply(Reply { text: text.into(), calls, provider_state })
        }),
        (id(), text()).prop_map(|(id, text)| result(id, text)),
    ]
}

#[tokio::test]
async fn any_transcript_is_repaired_into_one_that_the_provider_accepts() {
    let (transcripts, mut runner) = (prop::collection::vec(entry(), 0..12), TestRunner::deterministic());
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model.responds(|_| Script::text("Accepted."));
        for _ in 0..60 {
            let transcript = transcripts.new_tree(&mut runner).unwrap().current();
            let answer = rig.answer(transcript.clone()).await;
            assert_eq!(answer.as_deref(), Ok("Accepted."), "{provider}: {transcript:#?}");
        }
    }
}

#[tokio::test]
async fn a_long_build_loses_old_results_before_its_steers() {
    let rig = Rig::new("anthropic").await;
    let step = |n: usize| {
        let write = json!({"path": "a", "content": "c".repeat(5_000)});
        [called([("a", "write_file", write)]), result("a", &format!("result {n} {}", "r".repeat(20_000)))]
    };
    let transcript = [said("Keep the old names.")].into_iter().chain((0..100).flat_map(step));
    rig.build(transcript.chain([said("Finish.")]).collect()).await;

    let request = rig.last_request();
    assert!(request.bytes < MOST_REQUEST_BYTES, "{} bytes", request.bytes);
    assert!(
        request.mentions("Keep the old names.")
            && request.mentions("Finish.")
            && request.mentions("left out")
    );
    assert!(request.mentions("result 99 ") && !request.mentions("result 0 "));
    assert!(request.mentions("result 98 "), "the model must not lose what it has just read");
}

#[tokio::test]
async fn a_long_conversation_keeps_its_newest_part() {
    let rig = Rig::any().await;
    let earlier = (0..100).flat_map(|n| [said(&format!("Question {n}?")), replied(&"a".repeat(10_000))]);
    rig.answer(earlier.chain([said("The newest.")]).collect()).await.unwrap();

    let request = rig.last_request();
    assert!(request.bytes < MOST_REQUEST_BYTES, "{} bytes", request.bytes);
    assert!(
        request.mentions("The newest.")
            && request.mentions("Question 99?")
            && !request.mentions("Question 0?")
    );
}

#[tokio::test]
async fn one_step_that_is_too_large_is_clipped_and_the_request_stays_whole() {
    let rig = Rig::any().await;
    let ids = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
    let step = [said("Read them all."), called(ids.map(|id| (id, "read_file", json!({"path": id}))))];
    let results = ids.map(|id| result(id, &"é".repeat(40_000)));
    rig.answer(step.into_iter().chain(results).collect()).await.unwrap();

    let request = rig.last_request();
    assert!(request.bytes < MOST_REQUEST_BYTES, "{} bytes", request.bytes);
    assert!(
        request.mentions("Read them all.") && request.tool_results().iter().all(|text| text.ends_with('é'))
    );
}
