//! Work that builds on, or undoes, earlier work.

use serde_json::json;
use threadgate_fakes::forge::{Kind, Outcome};
use threadgate_fakes::model::Script;

use super::writes;
use crate::harness::work::{BRANCH, LOGIN, edits};
use crate::harness::{BEN, Platform, World, assert_holds, on_every_platform};

on_every_platform!(a_follow_up_starts_from_the_earlier_work, a_delivery_can_be_reverted);

async fn a_follow_up_starts_from_the_earlier_work(mut world: World) {
    let (chat, follows) = (world.start().await, |task| json!({ "follows": task }));
    let dm = chat.dm(BEN);
    chat.delivers("T1", &world.result(BEN, &world.proposal(BEN, &dm).await).await).await;
    let second = world.plan(&dm, "Register", follows("T1")).await;
    assert!(
        world.last_request().mentions(&world.repo.commit_of(BRANCH)) && world.last_request().mentions(LOGIN)
    );
    assert_holds(&second.text, "on top of T1");
    world.built("T2", &second, writes("register", "400")).await;

    let third = world.plan(&dm, "Logout", follows("T2")).await;
    assert_holds(&third.text, "includes the unaccepted change of T2");
    chat.delivers("T3", &world.built("T3", &third, writes("logout", "400")).await).await;
    let branch = world
        .repo
        .branches()
        .into_iter()
        .find(|it| world.repo.changes_in(it).contains(&"A logout".to_owned()));
    for path in [LOGIN, "register", "logout"] {
        assert_holds(&world.repo.file_at(branch.as_ref().unwrap(), path), "400");
    }
}

#[tokio::test]
async fn a_follow_up_reads_its_pull_request_and_adds_to_it() {
    for kind in Kind::ALL {
        let mut world = World::on(Platform::Telegram).await;
        let (forge, chat) = (world.use_forge(kind).await, world.start().await);
        chat.delivers("T1", &world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await).await;
        let first = forge.pull(1).head;
        forge.comment(1, "reviewer", Some((LOGIN, 2)), "Use 422 here");
        forge.run_job(1, "lint", Outcome::Failed("expected 422".into()));

        world.model.will(Script::call("pr_feedback", json!({})));
        let proposal = world.plan(&chat.dm(BEN), "Use 422", json!({"follows": "T1"})).await;
        assert!(
            world.last_request().mentions("Use 422 here") && world.last_request().mentions("expected 422")
        );
        chat.delivers("T2", &world.built("T2", &proposal, edits("400", "422")).await).await;
        assert!(world.last_request().offers("pr_feedback"));
        assert_eq!((forge.pulls().len(), forge.remote().commit_of(&format!("{BRANCH}^"))), (1, first));
        assert_holds(&forge.remote().file_at(BRANCH, LOGIN), "422");
    }
}

async fn a_delivery_can_be_reverted(mut world: World) {
    let chat = world.start().await;
    chat.command("revert", "Only an accepted task").await;
    chat.delivers("T1", &world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await).await;
    world.repo.git(&["merge", "--quiet", "--ff-only", BRANCH]);
    let requests = world.model.requests().len();
    let proposal = chat.command("revert T1", "Proposal T2: Revert T1").await;
    assert_eq!(proposal.labels(), ["Confirm", "Stop"]);
    chat.click(BEN, &proposal, "Confirm").await;
    chat.delivers("T2", &chat.card_of("T2", "Accept").await).await;
    let branch = world.repo.branches().into_iter().find(|it| it.contains("T2")).unwrap();
    assert_holds(&world.repo.file_at(&branch, LOGIN), "500");
    assert_eq!(world.model.requests().len(), requests);
}

#[tokio::test]
async fn a_copy_that_was_lost_is_not_quietly_replaced() {
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    std::fs::remove_dir_all(world.home.path().join("state/copies/T1")).unwrap();
    chat.reply(BEN, &result, "Add a test too");
    let lost = chat.card_of("T1", "Start over").await;
    assert_holds(&lost.text, "the work in it is lost");
    world.model.will(edits("500", "401"));
    chat.click(BEN, &lost, "Start over").await;
    let again = chat.finds("a new result", |it| it.id != result.id && it.labels().contains(&"Accept")).await;
    assert_holds(&world.accept(BEN, &again).await, "401");
}
