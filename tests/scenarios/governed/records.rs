//! `/tasks`, `/task`, the audit log and reminders.

use serde_json::{Value, json};
use threadgate_fakes::model::Script;

use crate::harness::work::{BRANCH, runs};
use crate::harness::{ADA, BEN, MIA, World, assert_holds, on_every_platform};

on_every_platform!(
    a_task_can_be_looked_into_after_it_is_over,
    the_audit_log_says_who_did_what,
    a_decision_that_waits_is_shown_again
);

async fn a_task_can_be_looked_into_after_it_is_over(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    world
        .model
        .will(runs("echo $((6 * 7))"))
        .will(Script::call("save_artifact", json!({"name": "notes.md", "content": "Hi"})));
    world.accept(BEN, &world.result(BEN, &proposal).await).await;
    chat.command("tasks", &format!("T1 was accepted by Ben, and is on the branch {BRANCH}")).await;
    let overview = chat.command("task T1", "Artifacts: notes.md").await;
    assert_holds(&overview.text, "4 steps");
    assert_holds(&overview.text, "✓ Review  ✓ Accept");
    let steps = chat.file_named("T1-steps.txt").await;
    assert_holds(&steps, "command: echo $((6 * 7))");
    assert_holds(&steps, "    42\n");

    chat.sees(&chat.in_dm(MIA, &chat.typed("task T1")), "There is no task T1 here").await;
    let elsewhere = chat.sees(&chat.in_channel(BEN, &chat.typed("tasks")), "No task is open").await;
    assert!(!elsewhere.text.contains("T1"));
}

async fn the_audit_log_says_who_did_what(mut world: World) {
    let chat = world.start().await;
    let result = world.result(BEN, &world.proposal(MIA, &chat.channel()).await).await;
    chat.click(MIA, &result, "Diff").await;
    chat.refuses(MIA, &result, "Accept", "Only an approver").await;
    world.accept(ADA, &result).await;
    chat.command("audit", "Only an admin").await;
    chat.sees(&chat.in_dm(MIA, &chat.typed("audit T1")), "accept T1.2").await;

    chat.in_channel(ADA, &chat.typed("audit json"));
    let lines = chat.file_named("audit.jsonl").await;
    assert!(chat.posts(&chat.dm(ADA)).iter().any(|post| post.file.is_some()));
    let records: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let events: Vec<_> = records
        .iter()
        .map(|it| format!("{} {}", it["event"].as_str().unwrap(), it["name"].as_str().unwrap_or("-")))
        .collect();
    assert_eq!(
        events,
        ["asked Mia", "shown -", "decided Ben", "shown -", "viewed Mia", "decided Ada", "delivered -"]
    );
    assert_eq!((&records[5]["account"], &records[5]["task"]), (&json!(chat.entry(ADA)), &json!("T1")));
    assert_holds(records[6]["detail"].as_str().unwrap(), &world.repo.commit_of(BRANCH));
}

async fn a_decision_that_waits_is_shown_again(mut world: World) {
    let chat = world.start().await;
    world.proposal(MIA, &chat.dm(MIA)).await;
    world.configure("limits.remind_seconds = 1").restart().await;
    world.proposal_of("Soon", MIA, &chat.dm(MIA)).await;
    let reminder = chat.sees(&chat.dm(BEN), "Reminder").await;
    assert_holds(&reminder.text, "T2: Soon");
    chat.click(BEN, &reminder, "Stop").await;
    chat.sees(&chat.dm(MIA), "T2 was dropped by Ben").await;
}
