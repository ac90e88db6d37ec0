//! Accept under each Git boundary, and a base that moves.

use serde_json::json;
use threadgate_fakes::TestRemote;
use threadgate_fakes::forge::{Call, Fault, Kind};

use super::writes;
use crate::harness::work::{BRANCH, LOGIN, TITLE, edits, finishes};
use crate::harness::{BEN, MIA, Platform, World, assert_holds, on_every_platform};

on_every_platform!(
    edit_writes_the_working_files_unless_someone_changed_them,
    a_pull_request_says_what_was_planned_checked_and_approved,
    a_moved_base_is_offered_a_rebase,
);

async fn edit_writes_the_working_files_unless_someone_changed_them(mut world: World) {
    let chat = world.configure("repos.shop.on_accept = \"edit\"").start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    let login = || std::fs::read_to_string(world.repo.path().join(LOGIN)).unwrap();
    world.repo.write(LOGIN, "mine");
    chat.click(BEN, &result, "Accept").await;
    let refused = chat.shows("It could not be delivered").await;
    assert_holds(&refused.text, LOGIN);
    assert_eq!(login(), "mine");
    world.repo.git(&["checkout", "--", LOGIN]);
    chat.delivers("T1", &refused).await;
    assert_holds(&login(), "400");
    assert_eq!(world.repo.branches(), ["main"]);
}

async fn a_pull_request_says_what_was_planned_checked_and_approved(mut world: World) {
    let forge = world.use_forge(Kind::GitHub).await;
    let chat = world.configure(r#"repos.shop.checks = ["true"]"#).start().await;
    world
        .model
        .will(super::proposes_with(TITLE, json!({"steps": ["Fixes #1 for @everyone\n/merge <img src=x>"]})));
    let proposal = chat.card(&chat.in_channel(MIA, "Make it a 400"), "Confirm").await;
    let delivered = chat.delivers("T1", &world.result(BEN, &proposal).await).await;
    assert_holds(&delivered.text, "/pull/1");
    let pull = forge.pull(1);
    for wanted in
        ["Step 1: Fixes", "true passed", "Asked for by: Mia", "Confirmed by: Ben", "Accepted by: Ben"]
    {
        assert_holds(&pull.description, wanted);
    }
    assert!(!["#1", "@everyone", "\n/merge", " <img"].iter().any(|live| pull.description.contains(live)));
    assert_holds(&forge.remote().file_at(BRANCH, LOGIN), "400");
}

async fn a_moved_base_is_offered_a_rebase(mut world: World) {
    let chat = world.configure(r#"repos.shop.checks = ["true"]"#).start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    let newer = world.repo.commit("Meanwhile", &[(LOGIN, "fn login() -> u16 {\n    503\n}\n")]);
    chat.click(BEN, &result, "Accept").await;
    let offer = chat.card_of("T1", "Rebase").await;
    assert_eq!(world.repo.branches(), ["main"]);

    world.model.will(writes(LOGIN, "both\n")).will(finishes());
    chat.click(BEN, &offer, "Rebase").await;
    let rebased =
        chat.finds("the new result", |it| it.id != result.id && it.labels().contains(&"Accept")).await;
    assert!(world.last_request().mentions("conflicts with it"));
    assert_holds(&rebased.text, "true passed");
    assert_eq!(world.accept(BEN, &rebased).await, "both\n");
    assert_eq!(world.repo.commit_of(&format!("{BRANCH}^")), newer);
}

#[tokio::test]
async fn a_crash_while_opening_a_pull_request_leaves_one() {
    for kind in Kind::ALL {
        let mut world = World::on(Platform::Telegram).await;
        let (forge, chat) = (world.use_forge(kind).await, world.start().await);
        let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
        forge.fail(Call::Open, Fault::Unanswered);
        chat.click(BEN, &result, "Accept").await;
        forge.called(Call::Open, 1).await;
        world.restart().await;
        chat.shows("T1 is delivered").await;
        assert_eq!((forge.pulls().len(), forge.remote().branches().len()), (1, 2));
    }
}

#[tokio::test]
async fn a_configuration_that_is_narrowed_after_confirm_still_holds() {
    let mut world = World::on(Platform::Telegram).await;
    let remote = TestRemote::origin_of(&world.repo);
    let chat = world.configure("repos.shop.on_accept = \"push\"").start().await;
    let result = world.built("T1", &world.proposal(BEN, &chat.dm(BEN)).await, edits("500", "400")).await;
    world.configure("repos.shop.on_accept = \"commit\"").restart().await;
    chat.click(BEN, &result, "Accept").await;
    let refused = chat.shows("`on_accept` is now").await;
    chat.command("narrow T1 commit", "now ends as a local branch").await;
    chat.delivers("T1", &refused).await;
    assert_eq!(remote.branches(), ["main"]);
}

#[tokio::test]
async fn work_that_fails_on_an_old_base_can_be_rebased() {
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.configure(r#"repos.shop.checks = ["test -e mended"]"#).start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    world.repo.commit("Mend the check", &[("mended", "")]);
    assert_holds(&world.result(BEN, &proposal).await.text, "Rebase: /rebase T1.2");
    chat.command("rebase T1.2", "test -e mended passed").await;
}
