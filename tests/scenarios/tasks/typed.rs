//! Every button has a typed twin, and bare agreement is none of them.

use threadgate_fakes::Post;

use crate::harness::work::{BRANCH, edits, finishes, proposes};
use crate::harness::{ADA, BEN, MIA, World, assert_holds, on_every_platform};

on_every_platform!(
    confirm_and_accept_can_be_typed,
    a_typed_confirm_must_name_the_revision,
    a_plain_yes_shows_the_card_again,
    stop_resume_diff_and_discard_can_be_typed,
    an_override_can_be_typed_with_its_reason,
    typing_gives_a_member_no_more_than_pressing,
    a_yes_in_reply_to_a_result_accepts_nothing,
);

async fn confirm_and_accept_can_be_typed(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    assert_holds(&proposal.text, &chat.typed("confirm T1.1"));
    world.model.will(edits("500", "400")).will(finishes());
    // Either prefix is understood anywhere.
    let result = chat.card(&chat.in_dm(BEN, "!Confirm t1.1"), "Accept").await;
    chat.reply(BEN, &result, "/accept");
    chat.sees(&result.place, BRANCH).await;
}

async fn a_typed_confirm_must_name_the_revision(mut world: World) {
    let chat = world.start().await;
    let first = world.proposal(BEN, &chat.dm(BEN)).await;
    world.model.will(proposes("Use 422"));
    chat.sees(&chat.in_dm(BEN, &chat.typed("steer T1 make it 422")), "revision 2").await;
    for (typed, reason) in [
        ("confirm T1.1", "replaced by T1.2"),
        ("confirm T1", "Name the card that you saw"),
        ("confirm T1.2 but skip the tests", "takes no further words"),
    ] {
        chat.sees(&chat.in_dm(BEN, &chat.typed(typed)), reason).await;
    }
    chat.refuses(BEN, &first, "Confirm", "replaced by T1.2").await;
    assert_eq!(world.build_steps(), 0);
}

async fn a_plain_yes_shows_the_card_again(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    chat.in_dm(BEN, "Yes!");
    let is_copy = |post: &Post| post.id != proposal.id && post.buttons == proposal.buttons;
    let copy = chat.finds("the card again", is_copy).await;
    assert_eq!(world.model.requests().len(), 1);
    world.running(BEN, &copy, finishes()).await;
    chat.becomes(&proposal, "Confirmed by Ben").await;
    chat.refuses(BEN, &proposal, "Confirm", "T1 is running").await;
}

async fn stop_resume_diff_and_discard_can_be_typed(mut world: World) {
    let chat = world.start().await;
    let (_, hold) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    let dm = chat.in_dm(BEN, &chat.typed("stop"));
    hold.hung_up().await;
    chat.card(&dm, "Resume").await;
    world.model.will(finishes());
    let result = chat.card(&chat.in_dm(BEN, &chat.typed("resume T1")), "Accept").await;
    chat.in_dm(BEN, &chat.typed("diff"));
    chat.finds("the diff", |post| post.place == dm && post.file.is_some()).await;
    chat.reply(BEN, &result, &chat.typed("discard"));
    chat.becomes(&result, "Discarded by Ben").await;
    world.copy_removed("T1").await;
}

async fn an_override_can_be_typed_with_its_reason(mut world: World) {
    let chat = world.configure(r#"repos.shop.checks = ["false"]"#).start().await;
    let failed = world.result(ADA, &world.proposal(ADA, &chat.dm(ADA)).await).await;
    chat.reply(ADA, &failed, &chat.typed("override It always fails"));
    let overridden = chat.becomes(&failed, "It always fails").await;
    assert_holds(&world.accept(ADA, &overridden).await, "400");
}

async fn typing_gives_a_member_no_more_than_pressing(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(MIA, &chat.channel()).await;
    chat.mention(MIA, &proposal.place, &chat.typed("confirm T1.1"));
    chat.sees(&proposal.place, "Only an approver").await;
    assert_eq!(world.build_steps(), 0);
}

async fn a_yes_in_reply_to_a_result_accepts_nothing(mut world: World) {
    let chat = world.start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    chat.reply(BEN, &result, "LGTM");
    chat.finds("the card again", |post| post.id != result.id && post.buttons == result.buttons).await;
    assert_eq!((world.repo.branches(), world.build_steps()), (vec!["main".to_owned()], 2));
}
