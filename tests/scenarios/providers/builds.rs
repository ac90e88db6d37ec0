//! A confirmed task: its steps, its steers, its limits, and going on after a break.

use std::assert_matches;

use serde_json::{Value, json};
use threadgate::agent::{BuildEnd, RunError};
use threadgate::config::ModelConfig;
use threadgate::domain::plan::{Cap, Usage};
use threadgate::domain::transcript::Entry;
use threadgate_fakes::model::{PROVIDERS, Role, Script};

use super::rig::{Rig, assert_holds, called, replied, result, said};

fn done(summary: &str) -> BuildEnd {
    BuildEnd::Done { summary: summary.to_owned() }
}

fn rounding() -> Value {
    json!({"path": "cart.py", "old": "sum(items)", "new": "round(sum(items))"})
}

fn marking() -> Value {
    json!({"command": "echo ran > mark"})
}

#[tokio::test]
async fn a_build_writes_edits_and_runs_and_stores_each_step_by_itself() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        let write = json!({"path": "docs/cart.md", "content": "Rounded.\n"});
        rig.model.will(Script::call("edit_file", rounding()).then_call("write_file", write));
        rig.model.will(Script::call("run_command", json!({"command": "cat docs/cart.md\nexit 3"})));
        rig.model.will(Script::text("Totals are rounded."));
        assert_eq!(rig.build(Vec::new()).await, done("Totals are rounded."));

        let request = rig.last_request();
        assert_holds(&request.system, "Round totals\n\n1. Edit cart.py");
        assert!(request.offers("run_command") && !request.offers("propose"));
        assert_eq!(
            request.tool_results(),
            ["Edited cart.py.", "Wrote docs/cart.md.", "[Exit code 3.]\nRounded.\n"]
        );
        assert_holds(&rig.diff().await, "+    return round(sum(items))");
        rig.journal.0.read(|notes| {
            let is_reply = notes.steps.iter().map(|step| matches!(step.entries[..], [Entry::Reply(_)]));
            assert_eq!(is_reply.collect::<Vec<_>>(), [true, false, false, true, false, true]);
            assert_eq!(
                notes.activities,
                ["editing cart.py", "writing docs/cart.md", "running cat docs/cart.md exit 3"]
            );
        });
    }
}

#[tokio::test]
async fn a_reply_that_cannot_be_stored_runs_nothing() {
    let rig = Rig::any().await;
    rig.model.will(Script::call("run_command", marking()));
    rig.journal.will_answer(Err(RunError::LeaseLost));
    let end = rig.build_plan(&rig.plan().await, Usage::default(), Vec::new()).await;
    assert_matches!(end, Err(RunError::LeaseLost));
    assert_holds(&rig.diff().await, "No differences");
}

#[tokio::test]
async fn steers_reach_the_next_request_even_when_the_model_had_finished() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model
            .will(Script::call("list_files", json!({})))
            .will(Script::text("Done."))
            .will(Script::text("Too."));
        for steers in [vec![said("Round down.")], vec![], vec![said("Add a test.")]] {
            rig.journal.will_answer(Ok(steers));
        }
        assert_eq!(rig.build(vec![said("Round totals.")]).await, done("Too."));

        let steered = rig.model.request(1).await;
        let roles: Vec<_> = steered.messages.iter().map(|message| message.role).collect();
        assert_eq!(roles, [Role::User, Role::Assistant, Role::Tool, Role::User]);
        assert_holds(steered.last_user_text(), "Round down.");
        assert_holds(rig.last_request().last_user_text(), "Add a test.");
    }
}

#[tokio::test]
async fn a_command_with_no_result_is_never_run_again_unasked() {
    let rig = Rig::any().await;
    let broken = vec![called([("a", "run_command", marking()), ("b", "edit_file", rounding())])];
    assert_eq!(
        rig.build(broken.clone()).await,
        BuildEnd::Interrupted { command: "echo ran > mark".to_owned() }
    );
    assert_eq!(rig.model.requests().len(), 0);

    for word in [Entry::Note("The task was resumed.".to_owned()), said("Go on.")] {
        rig.build([broken.clone(), vec![word]].concat()).await;
        assert_holds(rig.last_request().tool_results()[0], "interrupted, and its effect is unknown");
        assert_holds(rig.last_request().tool_results()[1], "was not run");
    }
    assert_holds(&rig.diff().await, "No differences");
}

#[tokio::test]
async fn a_steer_from_before_a_command_began_does_not_excuse_it() {
    let rig = Rig::any().await;
    let calls = called([("a", "list_files", json!({})), ("b", "run_command", marking())]);
    let end = rig.build(vec![calls, said("Be quick."), result("a", "cart.py")]).await;
    assert_matches!(end, BuildEnd::Interrupted { .. });
}

#[tokio::test]
async fn a_broken_step_goes_on_but_no_edit_is_made_twice() {
    let rig = Rig::any().await;
    let write = json!({"path": "new.txt", "content": "new\n"});
    rig.build(vec![called([
        ("a", "edit_file", rounding()),
        ("b", "write_file", write),
        ("c", "run_command", marking()),
    ])])
    .await;
    assert_holds(rig.last_request().tool_results()[0], "may or may not be applied");
    let diff = rig.diff().await;
    assert!(diff.contains("+new") && diff.contains("+ran") && !diff.contains("round"), "{diff}");
}

#[tokio::test]
async fn an_end_that_was_lost_is_found_again_without_the_model() {
    let rig = Rig::any().await;
    rig.model.will(Script::call("ask_user", json!({"question": "Up or down?", "choices": ["Up", "Down"]})));
    let question =
        BuildEnd::Question { question: "Up or down?".to_owned(), choices: vec!["Up".into(), "Down".into()] };
    assert_eq!(rig.build(Vec::new()).await, question);
    assert_eq!(rig.build(rig.journal.entries()).await, question);
    assert_eq!(rig.build(vec![replied("Finished.")]).await, done("Finished."));
    assert_eq!(rig.model.requests().len(), 1);

    rig.model.will(Script::empty());
    let answered = [rig.journal.entries(), vec![said("Down.")]].concat();
    assert_eq!(rig.build(answered).await, done("The agent finished without a summary."));
}

#[tokio::test]
async fn two_questions_at_once_get_no_buttons() {
    let rig = Rig::any().await;
    let question = |text| json!({"question": text, "choices": ["Yes", "No"]});
    rig.model.will(Script::call("ask_user", question("Up?")).then_call("ask_user", question("Cents?")));
    let both = BuildEnd::Question { question: "Up?\n\nCents?".to_owned(), choices: Vec::new() };
    assert_eq!(rig.build(Vec::new()).await, both);
}

#[tokio::test]
async fn the_cap_and_the_step_limit_end_a_build() {
    let mut rig = Rig::any().await;
    rig.model.responds(|_| Script::call("list_files", json!({})).usage(90, 10));
    rig.config.policy.limits.task_steps = 3;
    assert_eq!(rig.build(Vec::new()).await, BuildEnd::StepLimit);
    assert_eq!(rig.model.requests().len(), 3);

    rig.cap = Cap::Tokens(450);
    let spent = Usage { tokens: 300, ..Usage::default() };
    assert_eq!(
        rig.build_plan(&rig.plan().await, spent, rig.journal.entries()).await.unwrap(),
        BuildEnd::CapReached
    );
    assert_eq!(rig.model.requests().len(), 5);
}

#[tokio::test]
async fn the_model_sees_the_head_and_tail_of_a_long_result_that_is_stored_whole() {
    let mut rig = Rig::any().await;
    rig.config.policy.limits.tool_result_bytes = 1000;
    rig.model.will(Script::call("run_command", json!({"command": "seq 5000"})));
    rig.build(Vec::new()).await;

    let shown = rig.last_request().tool_results().concat();
    assert!(
        shown.len() <= 1000 && shown.starts_with("[Exit code 0.]\n1\n2\n") && shown.ends_with("4999\n5000\n")
    );
    assert_holds(&shown, "bytes are left out");
    assert_matches!(&rig.journal.entries()[1], Entry::ToolResult { output, .. } if output.contains("\n2500\n"));
}

#[tokio::test]
async fn a_turn_uses_the_first_model_and_a_build_only_the_confirmed_one() {
    let mut rig = Rig::any().await;
    let second =
        ModelConfig { name: "big".to_owned(), id: "big-1".to_owned(), ..rig.config.models[0].clone() };
    rig.config.models.push(second);
    rig.ask("Hello.").await.unwrap();
    rig.build(Vec::new()).await;
    assert_eq!(
        Vec::from_iter(rig.model.requests().into_iter().map(|request| request.model)),
        ["small-1", "big-1"]
    );

    let plan = rig.plan().await;
    rig.config.models[1].id = "big-2".to_owned();
    let error = rig.build_plan(&plan, Usage::default(), Vec::new()).await.unwrap_err();
    assert_holds(&error.to_string(), "confirmed for big-1");
}
