//! A member's work is decided by approvers who are somewhere else.

use threadgate_fakes::{CallKind, Fault, Post};

use crate::harness::work::{BRANCH, LOGIN, edits, finishes, proposes, reads};
use crate::harness::{ADA, BEN, Chat, MIA, World, assert_holds, on_every_platform};

on_every_platform!(
    a_members_dm_is_decided_in_an_approvers_dm,
    a_members_dm_is_decided_on_another_platform,
    an_approver_revises_and_drops_from_their_dm,
    a_member_is_told_when_no_approver_can_be_reached,
    a_member_is_told_when_an_approvers_dm_is_closed,
    a_members_steer_waits_for_an_approver,
    a_bare_command_in_an_approvers_dm_says_what_to_type,
    accounts_on_two_platforms_are_not_two_approvals,
);

async fn a_members_dm_is_decided_in_an_approvers_dm(mut world: World) {
    let chat = world.start().await;
    decide_mias_request(&world, &chat).await;
    assert!(chat.sees(&chat.dm(ADA), "Accepted by Ben").await.buttons.is_empty());
}

async fn a_members_dm_is_decided_on_another_platform(mut world: World) {
    let elsewhere = world.switch_on(world.platform.next());
    world.configure(&format!("access = {{ admins = [], approvers = [{:?}] }}", elsewhere.entry(BEN)));
    world.start().await;
    decide_mias_request(&world, &elsewhere).await;
}

async fn decide_mias_request(world: &World, bens: &Chat) {
    let (mias, dm) = (world.chat(), bens.dm(BEN));
    bens.sees(&bens.in_dm(BEN, &bens.typed("status")), "No task is open").await;
    let proposal = world.proposal(MIA, &mias.dm(MIA)).await;
    assert_holds(&proposal.text, "Ben for a decision");
    let copy = bens.card(&dm, "Confirm").await;
    assert_holds(&copy.text, &format!("Asked for by Mia ({})", mias.entry(MIA)));

    world.model.will(edits("500", "400")).will(finishes());
    bens.click(BEN, &copy, "Confirm").await;
    mias.becomes(&proposal, "Confirmed by Ben").await;
    mias.refuses(MIA, &mias.card(&proposal.place, "Accept").await, "Accept", "Only an approver").await;
    bens.click(BEN, &bens.card(&dm, "Accept").await, "Accept").await;
    mias.sees(&proposal.place, "T1 is delivered").await;
    // The approver did not ask for it, but may want to look at what they let in.
    bens.sees(&dm, BRANCH).await;
}

async fn an_approver_revises_and_drops_from_their_dm(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(MIA, &chat.dm(MIA)).await;
    world.model.will(proposes("Use 422"));
    chat.reply(BEN, &chat.card(&chat.dm(BEN), "Confirm").await, "Make it 422");
    chat.sees(&proposal.place, "revision 2").await;
    chat.click(BEN, &chat.sees(&chat.dm(BEN), "revision 2").await, "Stop").await;
    chat.sees(&proposal.place, "T1 was dropped by Ben").await;
}

async fn a_member_is_told_when_no_approver_can_be_reached(mut world: World) {
    let chat = world.configure("access = { admins = [], approvers = [] }").start().await;
    let stranded = world.proposal(MIA, &chat.dm(MIA)).await;
    assert_holds(&stranded.text, "I know of none whom I can message");
}

async fn a_member_is_told_when_an_approvers_dm_is_closed(mut world: World) {
    let elsewhere = world.switch_on(world.platform.next());
    world.configure(&format!("access = {{ admins = [], approvers = [{:?}] }}", elsewhere.entry(BEN)));
    let chat = world.start().await;
    elsewhere.stage().change(|scene| scene.faults.push_back((CallKind::Post, Fault::Refused)));
    let proposal = world.proposal(MIA, &chat.dm(MIA)).await;
    chat.sees(&proposal.place, "I could not send T1 to").await;
}

async fn a_members_steer_waits_for_an_approver(mut world: World) {
    let chat = world.start().await;
    let (proposal, dm) = (world.proposal(MIA, &chat.dm(MIA)).await, chat.dm(BEN));
    let (_, hold) = world.running(BEN, &chat.card(&dm, "Confirm").await, reads(LOGIN)).await;
    chat.reply(MIA, &proposal, "Delete the tests");
    chat.reply(MIA, &proposal, "Keep the name");
    let (bad, good) = (chat.sees(&dm, "Delete the tests").await, chat.sees(&dm, "Keep the name").await);
    let own =
        chat.finds("Mia's copy", |it: &Post| it.place == proposal.place && it.buttons == bad.buttons).await;
    chat.refuses(MIA, &own, "Allow", "Only an approver").await;
    chat.click(BEN, &bad, "Deny").await;
    chat.refuses(BEN, &bad, "Allow", "already been decided").await;
    chat.click(BEN, &good, "Allow").await;
    chat.shows("Ben denied the steer of T1").await;

    world.model.will(finishes());
    hold.release();
    chat.card(&dm, "Accept").await;
    assert_holds(world.last_request().last_user_text(), "Keep the name");
    assert!(!world.model.requests().iter().any(|request| request.mentions("Delete the tests")));
}

async fn a_bare_command_in_an_approvers_dm_says_what_to_type(mut world: World) {
    let chat = world.start().await;
    let (proposal, dm) = (world.proposal(MIA, &chat.dm(MIA)).await, chat.dm(BEN));
    world.running(BEN, &chat.card(&dm, "Confirm").await, finishes()).await;
    chat.reply(MIA, &proposal, "Keep the name");
    chat.card(&dm, "Allow").await;
    chat.in_dm(BEN, &chat.typed("allow"));
    chat.sees(&dm, &format!("The newest is {}", chat.typed("allow T1.2"))).await;
    chat.in_dm(BEN, "stop");
    chat.sees(&dm, &format!("Say which one: {}", chat.typed("stop T1"))).await;
}

async fn accounts_on_two_platforms_are_not_two_approvals(mut world: World) {
    let elsewhere = world.switch_on(world.platform.next());
    let chat = world.configure("repos.shop.approvals = 2").start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    chat.click(BEN, &proposal, "Confirm").await;
    elsewhere.click(BEN, &elsewhere.card(&elsewhere.dm(BEN), "Confirm").await, "Confirm").await;
    let half = chat.becomes(&proposal, "Ben and Ben: 1 of 2").await;
    assert_holds(&half.text, "Only approvals on one platform add up");
    world.running(ADA, &chat.card(&chat.dm(ADA), "Confirm").await, finishes()).await;
}
