//! A review sees all of a diff, changes nothing, and passes nothing that it did not report on.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use threadgate::domain::outcome::{Finding, Scrutiny};
use threadgate::domain::plan::Cap;
use threadgate_fakes::model::{Focus, PROVIDERS, Request, Script};

use super::rig::{Rig, assert_holds};

const DIFF: &str = "diff --git a/cart.py b/cart.py\n@@ -2 +2 @@\n-    return sum(items)\n+    return 0\n";

fn finding(source: Scrutiny, text: &str, blocking: bool) -> Finding {
    Finding { source, text: text.to_owned(), blocking }
}

fn new_file(name: &str, lines: usize) -> String {
    let body: String = (1..=lines).map(|number| format!("+{name} line {number}.\n")).collect();
    format!("diff --git a/{name} b/{name}\n@@ -0,0 +1,{lines} @@\n{body}")
}

async fn findings(rig: &Rig, diff: &str) -> Result<Vec<Finding>, String> {
    rig.review(Scrutiny::Correctness, diff, &[]).await.map(|(findings, _)| findings)
}

fn requests(rig: &Rig) -> Vec<Request> {
    rig.model.reviews(Focus::Correctness)
}

#[tokio::test]
async fn each_focus_reads_and_reports_by_itself() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model.will_review(Focus::Security, Script::call("read_file", json!({"path": "cart.py"})));
        rig.model
            .will_review(Focus::Security, Script::findings(&[(" All is free. ", true), ("No log.", false)]));
        assert_eq!(findings(&rig, DIFF).await, Ok(Vec::new()));
        let steers = ["Round down.".to_owned()];
        let (found, usage) = rig.review(Scrutiny::Security, DIFF, &steers).await.unwrap();
        assert_eq!(
            found,
            [
                finding(Scrutiny::Security, "All is free.", true),
                finding(Scrutiny::Security, "No log.", false)
            ]
        );
        assert_eq!(usage.tokens, 30);

        let [first, second] = &rig.model.reviews(Focus::Security)[..] else {
            panic!("expected two requests")
        };
        assert_eq!(
            first.tools.join(" "),
            "read_file list_files search git_log git_diff git_blame report_review"
        );
        assert_holds(&first.system, "Round totals\n\n1. Edit cart.py");
        assert_eq!(first.messages.len(), 1);
        assert!(first.mentions("> Round down.") && first.mentions("\n> +    return 0"));
        assert_holds(second.tool_results()[0], "def total");
        assert!(rig.model.requests().is_empty());
    }
}

#[tokio::test]
async fn a_review_can_only_read_the_repository() {
    let rig = Rig::any().await;
    let calls = Script::call("write_file", json!({"path": "cart.py", "content": ""}))
        .then_call("run_command", json!({"command": "true"}))
        .then_call("save_artifact", json!({"name": "a.md", "content": "a"}))
        .then_call("ask_user", json!({"question": "Well?"}))
        .then_call("list_files", json!({"path": "files:"}));
    rig.model.will_review(Focus::Correctness, calls);
    findings(&rig, DIFF).await.unwrap();

    let request = requests(&rig).remove(1);
    assert_eq!(request.tool_results().iter().filter(|result| result.starts_with("Error:")).count(), 5);
    assert!(!rig.files.exists());
    assert_holds(&rig.review(Scrutiny::Secrets, DIFF, &[]).await.unwrap_err(), "does not scan");
}

#[tokio::test]
async fn a_model_that_does_not_report_is_asked_again_and_then_fails() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model.will_review(Focus::Correctness, Script::text("It is wrong."));
        rig.model.will_review(Focus::Correctness, Script::findings(&[("Wrong.", true)]));
        assert_eq!(findings(&rig, DIFF).await, Ok(vec![finding(Scrutiny::Correctness, "Wrong.", true)]));
        assert_holds(requests(&rig)[1].last_user_text(), "Only a call of report_review counts");

        for script in [Script::text("No findings."), Script::empty(), Script::text("Looks good.")] {
            rig.model.will_review(Focus::Correctness, script);
        }
        assert_holds(&findings(&rig, DIFF).await.unwrap_err(), "not reviewed");
    }
}

#[tokio::test]
async fn a_malformed_report_is_never_an_empty_one() {
    let mut rig = Rig::any().await;
    let scripts = [
        Script::call("report_review", json!({})),
        Script::call("report_review", json!({"findings": [{"text": "Wrong."}]})),
        Script::findings(&[(" ", true)]),
        Script::malformed_call("report_review", "{\"findings\": [{\"te"),
        Script::findings(&[]).then_call("report_review", json!({"findings": "Wrong."})),
    ];
    rig.config.policy.limits.turn_steps = scripts.len() as u32;
    for script in scripts {
        rig.model.will_review(Focus::Correctness, script);
    }
    assert_holds(&findings(&rig, DIFF).await.unwrap_err(), "not reviewed");
    let warned: Vec<_> = requests(&rig).iter().map(|request| request.mentions("last step")).collect();
    assert_eq!(warned, [false, false, false, false, true]);
}

#[tokio::test]
async fn each_page_needs_its_own_report() {
    let mut rig = Rig::any().await;
    rig.config.policy.limits.tool_result_bytes = 1000;
    let diff = new_file("a", 60) + &new_file("b", 100);
    for report in [&[("Same.", false)][..], &[], &[("Same.", false), ("Late.", true)]] {
        rig.model.will_review(Focus::Correctness, Script::findings(report));
    }
    let found =
        [finding(Scrutiny::Correctness, "Same.", false), finding(Scrutiny::Correctness, "Late.", true)];
    assert_eq!(findings(&rig, &diff).await.unwrap(), found);

    let [a, b, rest] = &requests(&rig)[..] else { panic!("expected three pages") };
    assert!(a.mentions("a line 60.") && !a.mentions("b line") && b.mentions("Page 2 of 3"));
    assert!(rest.mentions("b/b\n> [Continued") && rest.mentions("b line 100."));

    rig.cap = Cap::Tokens(30);
    let [stopped] = &findings(&rig, &diff).await.unwrap()[..] else { panic!("expected one finding") };
    assert!(stopped.blocking && stopped.text.contains("at page 3 of 3"), "{stopped:?}");
}

#[tokio::test]
async fn the_pages_hold_every_character_once() {
    let pieces = select(&["\ndiff --git a/x b/x\n", "\n@@ ", "\n", "\r\n", "+é", "🙂🙂🙂🙂🙂"][..]);
    let (cases, mut runner) =
        ((prop::collection::vec(pieces, 0..12), 1..60_usize), TestRunner::deterministic());
    let mut rig = Rig::any().await;
    let marks = |text: &str| text.matches(['é', '🙂', '@', '+']).collect::<String>();
    for _ in 0..20 {
        let (pieces, page_bytes) = cases.new_tree(&mut runner).unwrap().current();
        rig.config.policy.limits.tool_result_bytes = page_bytes;
        let earlier = requests(&rig).len();
        findings(&rig, &pieces.concat()).await.unwrap();
        let shown: String = requests(&rig)[earlier..].iter().map(Request::last_user_text).collect();
        assert_eq!(marks(&shown), marks(&pieces.concat()), "pages of {page_bytes}");
    }
}

#[tokio::test]
async fn a_page_that_the_model_cannot_take_fails_and_is_not_cut() {
    let rig = Rig::any().await;
    for _ in 0..10 {
        rig.model.will_review(Focus::Correctness, Script::error(400).with_message("prompt is too long"));
    }
    findings(&rig, &new_file("a", 3000)).await.unwrap_err();
    assert!(
        requests(&rig).len() > 1 && requests(&rig).iter().all(|request| request.mentions("a line 1500."))
    );
}

#[tokio::test]
async fn a_huge_diff_blocks_unread_but_binary_content_does_not_count() {
    let rig = Rig::any().await;
    let bulk = format!("z{}\n", "Q".repeat(65)).repeat(40_000);
    let [refusal] = &findings(&rig, &format!("{DIFF}{bulk}")).await.unwrap()[..] else {
        panic!("expected one finding")
    };
    assert!(refusal.blocking && refusal.text.contains("larger than the limit"), "{refusal:?}");
    assert!(requests(&rig).is_empty());

    let binary = format!("diff --git a/logo.png b/logo.png\nGIT binary patch\n{bulk}{DIFF}");
    assert_eq!(findings(&rig, &binary).await, Ok(Vec::new()));
    let [request] = &requests(&rig)[..] else { panic!("expected one page") };
    assert!(request.mentions("logo.png") && request.mentions("return 0") && !request.mentions("QQQ"));
}
