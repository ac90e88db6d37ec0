//! What a proposal shows, and what the model can and cannot make of its terms.

use serde_json::json;
use threadgate_fakes::TestRemote;
use threadgate_fakes::model::Script;

use super::proposes_with;
use crate::harness::work::{TITLE, edits, finishes, runs};
use crate::harness::{BEN, MIA, Platform, World, assert_holds, on_every_platform};

on_every_platform!(
    the_card_is_short_and_the_whole_plan_is_one_press_away,
    wishes_only_narrow_the_terms_and_a_revision_says_what_changed,
    a_confirmed_task_can_still_be_narrowed,
    a_question_with_choices_has_buttons,
);

async fn the_card_is_short_and_the_whole_plan_is_one_press_away(mut world: World) {
    world.repo.commit("Rust", &[("Cargo.toml", "[package]\nname = \"shop\"\n")]);
    let chat = world.start().await;
    let steps: Vec<_> =
        (1..=40).map(|number| format!("Take step number {number} with all due care")).collect();
    let plan = json!({
        "steps": steps, "files": [{"path": "src/login.rs", "change": "validate"}], "expected": "A 400",
        "risks": "Old clients", "security": "None", "tests": "A new one", "rollback": "Delete the branch",
    });
    let card = world.plan(&chat.dm(BEN), TITLE, plan).await;
    assert!(card.text.chars().count() < 1800, "{}", card.text);
    for wanted in
        ["Goal: A 400", "Risk: Old clients", "Checks: cargo test", "◇ Confirm  ○ Build  ○ Checks  ○ Review"]
    {
        assert_holds(&card.text, wanted);
    }
    assert!(!card.text.contains("number 40"));
    chat.click(BEN, &card, "Details").await;
    chat.shows("Take step number 40").await;
    chat.shows("src/login.rs (validate)").await;
}

async fn wishes_only_narrow_the_terms_and_a_revision_says_what_changed(mut world: World) {
    let remote = TestRemote::origin_of(&world.repo);
    let chat = world
        .configure("[repos.shop]\non_accept = \"push\"\nhosts = [\"a.example\", \"b.example\"]")
        .start()
        .await;
    let wishes = json!({"boundary": "pr", "hosts": ["a.example", "elsewhere.example"]});
    let first = world.plan(&chat.dm(BEN), TITLE, wishes).await;
    assert_holds(&first.text, "reaches a.example · ");
    assert_holds(&first.text, "ends as a pushed branch");

    world.model.will(proposes_with(TITLE, json!({"boundary": "commit", "steps": ["Do it", "Test it"]})));
    chat.fill_in(BEN, &first, "Steer", "Do not push").await;
    let second = chat.shows("revision 2").await;
    assert_holds(&second.text, "Changed: 1 step added, network, where it ends");

    world.model.will(proposes_with("Forgetful", json!({})));
    chat.fill_in(BEN, &second, "Steer", "Rename it").await;
    let third = chat.shows("revision 3").await;
    assert_holds(&third.text, "ends as a local branch");
    chat.delivers("T1", &world.built("T1", &third, edits("500", "400")).await).await;
    assert_eq!((world.repo.branches().len(), remote.branches()), (2, vec!["main".to_owned()]));
}

async fn a_confirmed_task_can_still_be_narrowed(mut world: World) {
    let remote = TestRemote::origin_of(&world.repo);
    let chat = world.configure("repos.shop.on_accept = \"push\"").start().await;
    let result = world.result(BEN, &world.proposal(MIA, &chat.channel()).await).await;
    assert_holds(&result.text, "Accepted, it ends as a pushed branch");
    chat.mention(MIA, &result.place, &chat.typed("narrow T1 pr"));
    chat.shows("only to stop short").await;
    chat.mention(MIA, &result.place, &chat.typed("narrow T1 commit"));
    chat.shows("T1 now ends as a local branch").await;
    assert_holds(&world.accept(BEN, &result).await, "400");
    assert_eq!(remote.branches(), ["main"]);
}

async fn a_question_with_choices_has_buttons(mut world: World) {
    let chat = world.start().await;
    let asks = |choices| Script::call("ask_user", json!({"question": "Which status?", "choices": choices}));
    world.model.will(asks(["400", "422"])).will(proposes_with(TITLE, json!({})));
    let question = chat.card(&chat.in_dm(BEN, "Mend the login"), "422").await;
    world.restart().await;
    chat.click(BEN, &question, "422").await;
    let proposal = chat.card(&question.place, "Confirm").await;
    assert_holds(world.last_request().last_user_text(), "422");
    chat.becomes(&question, "Ben chose: 422").await;
    chat.refuses(BEN, &question, "400", "no longer open").await;

    world.model.will(asks(["With a body", "Without"])).will(finishes());
    chat.click(BEN, &proposal, "Confirm").await;
    let question = chat.card_of("T1", "Without").await;
    assert_eq!(question.labels(), ["With a body", "Without", "Answer", "Discard"]);
    chat.click(BEN, &question, "Without").await;
    chat.shows("T1 has finished").await;
    assert_holds(world.last_request().last_user_text(), "Without");
}

#[tokio::test]
async fn a_command_reaches_only_the_hosts_on_its_card() {
    let mut hosts = Vec::new();
    for _ in 0..2 {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        hosts.push(listener.local_addr().unwrap().to_string());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async || "a package")).into_future());
    }
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.configure(&format!("repos.shop.hosts = {hosts:?}")).start().await;
    let proposal = world.plan(&chat.dm(BEN), TITLE, json!({ "hosts": [hosts[0]] })).await;
    for host in &hosts {
        world.model.will(runs(&format!(
            "python3 -c \"import urllib.request as r; print(r.urlopen('http://{host}').read())\""
        )));
    }
    world.result(BEN, &proposal).await;
    let request = world.last_request();
    let fetched: Vec<_> = request.tool_results().iter().map(|output| output.contains("a package")).collect();
    assert_eq!(fetched, [false, true, false, false], "{:#?}", request.tool_results());
}

#[tokio::test]
async fn a_revision_that_comes_too_late_keeps_the_narrower_boundary() {
    let mut world = World::on(Platform::Telegram).await;
    let _remote = TestRemote::origin_of(&world.repo);
    let chat = world.configure("repos.shop.on_accept = \"push\"").start().await;
    let first = world.plan(&chat.dm(BEN), TITLE, json!({"boundary": "commit"})).await;
    let hold = world.model.will_hold(proposes_with("Forgetful", json!({})));
    chat.reply(BEN, &first, "Rename it");
    hold.reached().await;
    chat.click(BEN, &first, "Stop").await;
    hold.release();
    assert_holds(&chat.card_of("Proposal T2", "Confirm").await.text, "ends as a local branch");
}
