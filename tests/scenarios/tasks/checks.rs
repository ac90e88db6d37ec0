//! A result shows the true outcome of the repository's checks.

use threadgate_fakes::Post;
use threadgate_fakes::model::Script;

use crate::harness::work::{edits, finishes};
use crate::harness::{ADA, BEN, World, assert_holds, on_every_platform};

on_every_platform!(
    a_failed_check_blocks_accept_until_it_passes,
    only_an_admin_overrides_a_failed_check,
    work_that_changes_nothing_cannot_be_accepted,
);

async fn failed_result(world: &mut World) -> Post {
    world.repo.commit("Check", &[("check", "grep -q 422 src/login.rs || { echo wanted 422; exit 3; }")]);
    let chat = world.configure(r#"repos.shop.checks = ["sh check"]"#).start().await;
    world.result(BEN, &world.proposal(BEN, &chat.channel()).await).await
}

async fn a_failed_check_blocks_accept_until_it_passes(mut world: World) {
    let (failed, chat) = (failed_result(&mut world).await, world.chat());
    assert_holds(&failed.text, "T1 failed its checks: 1 file, +1 −1 · sh check failed with exit code 3");
    assert_holds(&failed.text, "wanted 422");
    assert_eq!(failed.labels(), ["Run again", "Steer", "Diff", "Discard", "Override"]);
    chat.mention(BEN, &failed.place, &chat.typed("accept T1.2"));
    chat.shows("T1 failed its checks, so it cannot be accepted").await;

    world.model.will(edits("400", "422")).will(finishes());
    chat.click(BEN, &failed, "Run again").await;
    let passed = chat.card(&failed.place, "Accept").await;
    assert_holds(&passed.text, "sh check passed");
    assert!(world.last_request().mentions("wanted 422"));
    chat.becomes(&failed, "Run again by Ben").await;
    chat.refuses(ADA, &failed, "Override", "replaced by T1.4").await;
}

async fn only_an_admin_overrides_a_failed_check(mut world: World) {
    let (failed, chat) = (failed_result(&mut world).await, world.chat());
    chat.refuses(BEN, &failed, "Override", "Only an admin").await;
    chat.fill_in(ADA, &failed, "Override", "The check is out of date").await;
    let overridden = chat.becomes(&failed, "Ada overrode that: The check is out of date").await;
    assert_holds(&world.accept(BEN, &overridden).await, "400");
}

async fn work_that_changes_nothing_cannot_be_accepted(mut world: World) {
    let chat = world.configure("repos.shop.approvals = 2").start().await;
    let proposal = world.proposal(BEN, &chat.channel()).await;
    world.model.will(Script::text("It was right already."));
    chat.click(BEN, &proposal, "Confirm").await;
    chat.click(ADA, &proposal, "Confirm").await;
    let result = chat.sees(&proposal.place, "T1 has finished: no files changed").await;
    assert_eq!(result.labels(), ["Steer", "Discard"]);
    assert!(!result.text.contains("approvals"), "{}", result.text);
}
