//! Calls that wait for a person, and what one answer covers.

use std::assert_matches;

use serde_json::{Value, json};
use threadgate::agent::{BuildEnd, Leave, RunError};
use threadgate::domain::permission::Ask;
use threadgate::domain::plan::Usage;
use threadgate::domain::transcript::Entry;
use threadgate_fakes::model::{PROVIDERS, Script};

use super::rig::{Rig, assert_holds, said};

const ASKING: Leave = Leave { ask_before_writes: true, ask_before_commands: true, answer: None };

fn command(text: &str) -> Value {
    json!({"command": text})
}

fn asks_to_run(text: &str) -> BuildEnd {
    BuildEnd::NeedsLeave(Ask::Command(text.to_owned()))
}

/// Builds on from what the journal holds, and then these entries.
async fn go_on(rig: &mut Rig, answer: Option<bool>, then: &[Entry]) -> BuildEnd {
    rig.leave = Leave { answer, ..ASKING };
    rig.build([&rig.journal.entries(), then].concat()).await
}

#[tokio::test]
async fn an_allow_runs_one_call_and_even_its_twin_asks_again() {
    let mut rig = Rig::any().await;
    let tally = "echo ran >> tally";
    rig.model.will(Script::call("run_command", command(tally)).then_call("run_command", command(tally)));
    rig.model.will(Script::call("run_command", command(tally))).will(Script::text("Done."));
    for runs in 0..3 {
        assert_eq!(go_on(&mut rig, (runs > 0).then_some(true), &[]).await, asks_to_run(tally));
        assert_eq!(rig.diff().await.matches("+ran").count(), runs);
    }
    assert_matches!(go_on(&mut rig, Some(true), &[]).await, BuildEnd::Done { .. });
    assert_eq!(rig.diff().await.matches("+ran").count(), 3);
    assert_eq!(rig.model.requests().len(), 3);
}

#[tokio::test]
async fn a_write_shows_its_diff_and_is_made_only_once_allowed() {
    let mut rig = Rig::any().await;
    let edit = json!({"path": "cart.py", "old": "sum", "new": "max"});
    let write = json!({"path": "new.txt", "content": "new\n"});
    rig.model.will(
        Script::call("list_files", json!({})).then_call("edit_file", edit).then_call("write_file", write),
    );
    for (answer, file, line) in [(None, "cart.py", "+    return max(items)"), (Some(true), "new.txt", "+new")]
    {
        let end = go_on(&mut rig, answer, &[]).await;
        let BuildEnd::NeedsLeave(Ask::Write { path, diff }) = end else { panic!("ended with {end:?}") };
        assert_eq!(path, file);
        assert_holds(&diff, line);
        assert!(!rig.diff().await.contains(line));
    }
    go_on(&mut rig, Some(false), &[]).await;
    let diff = rig.diff().await;
    assert!(diff.contains("max(items)") && !diff.contains("new.txt"), "{diff}");
}

#[tokio::test]
async fn a_denial_reaches_the_model_with_the_words_that_follow_it() {
    for provider in PROVIDERS {
        let mut rig = Rig::new(provider).await;
        rig.model.will(Script::call("run_command", command("touch mark")));
        go_on(&mut rig, None, &[]).await;
        go_on(&mut rig, Some(false), &[said("Leave the marks alone.")]).await;

        let request = rig.last_request();
        assert_eq!(request.refused, None);
        assert_holds(request.tool_results()[0], "denied this call");
        assert_holds(request.tool_results()[0], "do not work around");
        assert_holds(request.last_user_text(), "Leave the marks alone.");
        assert_holds(&rig.diff().await, "No differences");
    }
}

#[tokio::test]
async fn a_write_that_would_fail_or_change_nothing_asks_nobody() {
    let mut rig = Rig::any().await;
    let same = json!({"path": "cart.py", "content": "def total(items):\n    return sum(items)\n"});
    let missing = json!({"path": "cart.py", "old": "absent", "new": "max"});
    let sent = json!({"path": "files:notes.txt", "content": "x"});
    rig.model
        .will(Script::call("write_file", same).then_call("edit_file", missing).then_call("write_file", sent));
    assert_matches!(go_on(&mut rig, None, &[]).await, BuildEnd::Done { .. });

    let request = rig.last_request();
    let [same, missing, sent] = request.tool_results()[..] else { panic!("{request:?}") };
    assert_holds(same, "nothing was written");
    assert_holds(missing, "Error:");
    assert_holds(sent, "cannot be changed");
}

#[tokio::test]
async fn writes_and_commands_are_asked_about_separately() {
    let mut rig = Rig::any().await;
    let write = |path| json!({"path": path, "content": "new\n"});
    rig.leave = Leave { ask_before_writes: false, ..ASKING };
    rig.model.will(Script::call("write_file", write("a")).then_call("run_command", command("true")));
    assert_eq!(rig.build(Vec::new()).await, asks_to_run("true"));

    rig.leave = Leave { ask_before_commands: false, ..ASKING };
    rig.model.will(Script::call("run_command", command("true")).then_call("write_file", write("b")));
    assert_matches!(rig.build(Vec::new()).await, BuildEnd::NeedsLeave(Ask::Write { path, .. }) if path == "b");
}

#[tokio::test]
async fn an_allow_is_used_up_before_its_command_runs() {
    let mut rig = Rig::any().await;
    rig.model.will(Script::call("run_command", command("touch mark")));
    go_on(&mut rig, None, &[]).await;

    rig.leave.answer = Some(true);
    rig.journal.will_answer(Err(RunError::LeaseLost));
    let end = rig.build_plan(&rig.plan().await, Usage::default(), rig.journal.entries()).await;
    assert_matches!(end, Err(RunError::LeaseLost));
    assert_eq!(go_on(&mut rig, None, &[]).await, BuildEnd::Interrupted { command: "touch mark".to_owned() });
    assert_holds(&rig.diff().await, "No differences");
}

#[tokio::test]
async fn an_answer_with_no_open_call_allows_nothing() {
    let mut rig = Rig::any().await;
    rig.model.will(Script::call("run_command", command("touch mark")));
    assert_eq!(go_on(&mut rig, Some(true), &[]).await, asks_to_run("touch mark"));
}

#[tokio::test]
async fn a_steer_that_came_while_the_model_wrote_does_not_void_the_allow() {
    let mut rig = Rig::any().await;
    rig.model.will(Script::call("run_command", command("echo ran")));
    go_on(&mut rig, None, &[]).await;
    go_on(&mut rig, Some(true), &[said("Be quick.")]).await;
    assert_eq!(rig.last_request().tool_results(), ["[Exit code 0.]\nran\n"]);
}
