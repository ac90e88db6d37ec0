//! Repairs, the base's own verdict, reviews and the scan for secrets.

use serde_json::json;
use threadgate_fakes::model::{Focus, Script};

use super::writes;
use crate::harness::work::{LOGIN, TITLE, edits, finishes};
use crate::harness::{ADA, BEN, World, assert_holds, on_every_platform};

on_every_platform!(
    a_failed_check_goes_back_to_the_agent,
    repairs_are_bounded_and_the_base_is_checked_too,
    a_blocking_finding_takes_accept_away,
    a_secret_and_a_file_outside_the_plan_are_called_out,
    a_review_that_fails_is_retried_without_building_again,
);

async fn a_failed_check_goes_back_to_the_agent(mut world: World) {
    let chat = world
        .configure(r#"repos.shop.checks = ["grep -q 422 src/login.rs || ! echo wanted $((422))"]"#)
        .start()
        .await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    world.model.will(edits("500", "400")).will(finishes());
    let result = world.built("T1", &proposal, edits("400", "422")).await;
    assert_holds(&result.text, "passed · review: no findings");
    assert_holds(&result.text, "✓ Checks  ✓ Review  ◇ Accept");
    assert!(world.last_request().mentions("wanted 422"));
    assert_eq!(world.model.reviews(Focus::Correctness).len(), 1);
}

async fn repairs_are_bounded_and_the_base_is_checked_too(mut world: World) {
    let chat = world.configure(r#"repos.shop.checks = ["grep -q 500 src/login.rs", "false"]"#).start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    assert_holds(&result.text, "login.rs failed with exit code 1 (it passes on the base)");
    assert_holds(&result.text, "false failed with exit code 1 (it also fails on the base)");
    assert_holds(&result.text, "✗ Checks");
    assert_eq!(world.build_steps(), 2 + 2);
    chat.click(BEN, &result, "Diff").await;
    assert_holds(&chat.file_named("T1.diff").await, "+    400");
}

async fn a_blocking_finding_takes_accept_away(mut world: World) {
    let chat = world.start().await;
    world.model.will_review(Focus::Security, Script::findings(&[("It tells who has an account", true)]));
    world.model.will_review(Focus::Correctness, Script::findings(&[("There is no test", false)]));
    let blocked = world.result(BEN, &world.proposal(BEN, &chat.channel()).await).await;
    for wanted in [
        "T1 was blocked by its review",
        "Security, blocking: It tells who",
        "Correctness: There is no test",
        "✗ Review",
    ] {
        assert_holds(&blocked.text, wanted);
    }
    assert_eq!(blocked.labels(), ["Run again", "Steer", "Diff", "Discard", "Override"]);
    let review = &world.model.reviews(Focus::Security)[0];
    assert!(
        review.mentions("+    400") && !review.offers("write_file") && !review.mentions("It returns 400 now")
    );

    world.model.will(edits("400", "401")).will(finishes());
    world.model.will_review(Focus::Security, Script::findings(&[("It still does", true)]));
    chat.click(BEN, &blocked, "Run again").await;
    let again = chat.shows("It still does").await;
    assert!(world.last_request().mentions("It tells who has an account"));
    chat.fill_in(ADA, &again, "Override", "Accounts are public").await;
    assert_holds(&world.accept(BEN, &chat.card(&again.place, "Accept").await).await, "401");
    chat.mention(BEN, &again.place, &chat.typed("audit T1"));
    chat.shows("override T1.4 Accounts are public").await;
}

async fn a_secret_and_a_file_outside_the_plan_are_called_out(mut world: World) {
    let chat = world.start().await;
    let proposal = world.plan(&chat.dm(BEN), TITLE, json!({"files": [LOGIN]})).await;
    let key = format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hL3oR5");
    world.model.will(edits("500", "400"));
    let result = world.built("T1", &proposal, writes("ci/token", &format!("token = \"{key}\"\n"))).await;
    assert_holds(&result.text, "Outside the plan: ci/token\n");
    assert_holds(&result.text, "Secrets, blocking:");
    assert!(!result.text.contains(&key) && !result.labels().contains(&"Accept"));
}

async fn a_review_that_fails_is_retried_without_building_again(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    world.model.will(edits("500", "400")).will(finishes()).will_review(Focus::Security, Script::error(400));
    chat.click(BEN, &proposal, "Confirm").await;
    let failed = chat.card_of("T1", "Retry").await;
    assert_holds(&failed.text, "✓ Build  ✗ Review");
    world.restart().await;
    chat.click(BEN, &failed, "Retry").await;
    chat.card_of("T1", "Accept").await;
    assert_eq!(world.build_steps(), 2);
}
