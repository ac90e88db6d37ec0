//! From a question to a branch.

mod approvers;
mod checks;
mod confinement;
mod deciding;
mod gate;
mod pauses;
mod steering;
mod typed;

use threadgate_fakes::model::Script;

use crate::harness::work::{BRANCH, LOGIN, edits, finishes, reads};
use crate::harness::{ADA, BEN, World, assert_holds, on_every_platform};

on_every_platform!(
    a_question_is_answered_from_the_repository,
    a_confirmed_proposal_ends_as_a_branch,
    a_confirmed_proposal_ends_as_a_branch_on_postgres,
    confirm_builds_on_the_commit_that_the_card_named,
    turns_read_the_copy_until_it_is_discarded,
    overlapping_dms_see_nothing_of_each_other,
);

async fn a_question_is_answered_from_the_repository(mut world: World) {
    let chat = world.start().await;
    world.repo.write(LOGIN, "not committed");
    world.model.will(reads(LOGIN)).will(Script::text("It returns 500, in src/login.rs:2."));
    let thread = chat.in_channel(BEN, "What does login return?");
    chat.sees(&thread, "It returns 500, in src/login.rs:2.").await;
    assert_holds(world.last_request().tool_results()[0], "2\t    500");
    assert_eq!(chat.posts(&thread).len(), 1);
}

async fn a_confirmed_proposal_ends_as_a_branch(mut world: World) {
    let chat = world.configure(r#"repos.shop.checks = ["grep -q 400 src/login.rs"]"#).start().await;
    world.repo.write("README.md", "Work that is not committed");
    let untouched = world.repo.contents();
    let proposal = world.proposal(BEN, &chat.channel()).await;
    let thread = &proposal.place;
    assert_holds(&proposal.text, &format!("coder · shop @ main ({})", &world.repo.commit_of("main")[..7]));
    assert_eq!(proposal.labels(), ["Confirm", "Steer", "Stop"]);
    assert_eq!(proposal.pinged, [chat.user_id(BEN)]);

    let (_, hold) = world.running(BEN, &proposal, finishes()).await;
    assert_eq!(chat.becomes(&proposal, "editing src/login.rs").await.labels(), ["Steer", "Stop"]);
    hold.release();
    let result = chat.card(thread, "Accept").await;
    assert_holds(&result.text, "T1 is ready: 1 file, +1 −1 · grep -q 400 src/login.rs passed");
    assert_eq!(result.labels(), ["Accept", "Steer", "Diff", "Discard"]);
    chat.click(BEN, &result, "Diff").await;
    let diff =
        chat.finds("the diff", |post| post.place == *thread && post.file.is_some()).await.file.unwrap();
    assert_holds(&String::from_utf8_lossy(&diff.bytes), "-    500\n+    400\n");
    assert!(world.repo.contents() == untouched, "something was written before Accept");

    assert_holds(&world.accept(ADA, &result).await, "400");
    assert_eq!(chat.sees(thread, "T1 is delivered").await.pinged, [chat.user_id(BEN)]);
    assert_eq!(world.repo.changes_in(BRANCH), ["M src/login.rs"]);
    assert_eq!(world.repo.git(&["status", "--short", "--branch"]), "## main\n M README.md");
    for (card, decision) in [(&proposal, "Confirmed by Ben, "), (&result, "Accepted by Ada, ")] {
        let decided = chat.becomes(card, decision).await;
        assert_holds(&decided.text, "Reject empty passwords");
        assert!(decided.buttons.is_empty() && !decided.text.contains('●'), "{decided:#?}");
    }
    world.copy_removed("T1").await;
}

async fn a_confirmed_proposal_ends_as_a_branch_on_postgres(mut world: World) {
    world.use_postgres().await;
    a_confirmed_proposal_ends_as_a_branch(world).await;
}

async fn confirm_builds_on_the_commit_that_the_card_named(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    let named = world.repo.commit_of("main");
    world.repo.commit("Move on", &[(LOGIN, "rewritten")]);
    chat.click(BEN, &world.result(BEN, &proposal).await, "Accept as it is").await;
    chat.shows("T1 is delivered").await;
    assert_eq!(world.repo.commit_of(&format!("{BRANCH}^")), named);
}

async fn turns_read_the_copy_until_it_is_discarded(mut world: World) {
    let chat = world.start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    let reading = async |answer| {
        world.model.will(reads(LOGIN)).will(Script::text(answer));
        chat.sees(&chat.in_dm(BEN, "What does it return?"), answer).await;
        world.last_request().tool_results().last().unwrap().to_string()
    };
    assert_holds(&reading("First look.").await, "400");
    chat.click(BEN, &result, "Discard").await;
    assert!(chat.becomes(&result, "Discarded by Ben").await.buttons.is_empty());
    world.copy_removed("T1").await;
    assert_holds(&reading("Second look.").await, "500");
    chat.refuses(BEN, &result, "Accept", "T1 was discarded by Ben").await;
    assert_eq!(world.repo.branches(), ["main"]);
}

async fn overlapping_dms_see_nothing_of_each_other(mut world: World) {
    let chat = world.start().await;
    let bens = world.proposal(BEN, &chat.dm(BEN)).await;
    let adas = world.proposal_of("Brew tea", ADA, &chat.dm(ADA)).await;
    let (_, hold) = world.running(BEN, &bens, reads(LOGIN)).await;
    world.model.will(edits("500", "418")).will(Script::text("It is a teapot."));
    chat.click(ADA, &adas, "Confirm").await;
    chat.card(&adas.place, "Accept").await;
    world.model.will(finishes());
    hold.release();
    let result = chat.card(&bens.place, "Accept").await;

    assert_holds(world.last_request().tool_results().last().unwrap(), "400");
    for request in world.model.requests() {
        let names = |words: [&str; 3]| words.iter().any(|word| request.body.to_string().contains(word));
        assert_ne!(names(["Ben", "T1 is", "Reject empty"]), names(["Ada", "T2", "Brew tea"]), "{request:#?}");
    }
    chat.sees(&chat.in_dm(ADA, &chat.typed("diff T1")), "There is no task T1 here").await;
    assert_holds(&world.accept(BEN, &result).await, "400");
}
