//! Presses: which count, and what the others are told.

use threadgate_fakes::Pressed;

use crate::harness::work::{BRANCH, finishes, proposes};
use crate::harness::{ADA, BEN, MIA, SAM, World, assert_holds, on_every_platform, person};

on_every_platform!(
    two_confirms_at_once_start_one_task,
    members_and_strangers_cannot_decide,
    each_of_two_cards_is_decided_by_its_own_press,
    two_approvals_are_two_people,
    a_new_revision_clears_the_votes,
    without_self_approval_another_approver_decides,
    two_accepts_at_once_leave_one_branch,
    a_delivery_that_fails_keeps_the_result,
);

async fn two_confirms_at_once_start_one_task(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.channel()).await;
    let hold = world.model.will_hold(finishes());
    let presses = [BEN, BEN, ADA].map(|user| chat.press(user, &proposal, "Confirm"));
    let mut seen = futures::future::join_all(presses).await;
    seen.retain(
        |pressed| !matches!(pressed, Pressed::Private(why) if why.contains("T1 is running, confirmed by")),
    );
    assert_eq!(seen, [Pressed::Nothing]);
    hold.release();
    chat.sees(&proposal.place, "T1 has finished").await;
    assert_eq!(world.build_steps(), 1);
}

async fn members_and_strangers_cannot_decide(mut world: World) {
    let (chat, max) = (world.chat(), person(5, "Max"));
    world.configure(&format!("access.members = {:?}", [chat.entry(MIA), chat.entry(max)])).start().await;
    let proposal = world.proposal(MIA, &chat.channel()).await;
    assert_eq!(proposal.pinged, [chat.user_id(ADA), chat.user_id(BEN)]);
    chat.refuses(MIA, &proposal, "Confirm", "Only an approver").await;
    chat.refuses(SAM, &proposal, "Confirm", &chat.entry(SAM)).await;
    chat.refuses(max, &proposal, "Steer", "Only the person who asked").await;
    chat.refuses(max, &proposal, "Stop", "Only the person who asked").await;

    chat.click(MIA, &proposal, "Stop").await;
    assert!(chat.becomes(&proposal, "Dropped by Mia").await.buttons.is_empty());
    chat.refuses(BEN, &proposal, "Confirm", "T1 was dropped by Mia").await;
    assert_eq!((world.build_steps(), chat.posts(&proposal.place).len()), (0, 1));
}

async fn each_of_two_cards_is_decided_by_its_own_press(mut world: World) {
    let chat = world.start().await;
    let dm = chat.dm(BEN);
    let (first, second) = (world.proposal(BEN, &dm).await, world.proposal_of("Brew tea", BEN, &dm).await);
    chat.sees(&chat.in_dm(BEN, "stop"), "Say which one").await;
    assert_holds(&world.result(BEN, &first).await.text, "T1 is ready");
    assert_holds(&world.last_request().system, "Reject empty passwords");
    chat.click(BEN, &second, "Stop").await;
    chat.becomes(&second, "Dropped by Ben").await;
    assert!(world.has_copy("T1") && !world.has_copy("T2"));
}

async fn two_approvals_are_two_people(mut world: World) {
    let chat = world.configure("repos.shop.approvals = 2").start().await;
    let proposal = world.proposal(BEN, &chat.channel()).await;
    assert_holds(&proposal.text, "Needs 2 approvals");
    chat.click(BEN, &proposal, "Confirm").await;
    chat.refuses(BEN, &proposal, "Confirm", "It needs another person's").await;
    let half = chat.becomes(&proposal, "Approved by Ben: 1 of 2").await;
    let awaited = half.text.lines().find(|line| line.starts_with("Waiting for")).unwrap();
    assert!(!awaited.contains("Ben") && !awaited.contains(&chat.user_id(BEN)), "{awaited}");
    assert_eq!(world.build_steps(), 0);

    let result = world.result(ADA, &proposal).await;
    chat.click(ADA, &result, "Accept").await;
    chat.becomes(&result, "Approved by Ada: 1 of 2").await;
    assert_eq!(world.repo.branches(), ["main"]);
    world.accept(BEN, &result).await;
    chat.becomes(&result, "Accepted by Ada and Ben").await;
}

async fn a_new_revision_clears_the_votes(mut world: World) {
    let chat = world.configure("repos.shop.approvals = 2").start().await;
    let first = world.proposal(BEN, &chat.channel()).await;
    chat.click(ADA, &first, "Confirm").await;
    world.model.will(proposes("Use 422"));
    chat.reply(BEN, &first, "Make it 422");
    let second = chat.sees(&first.place, "revision 2").await;
    chat.click(BEN, &second, "Confirm").await;
    chat.becomes(&second, "Approved by Ben: 1 of 2").await;
    assert_eq!(world.build_steps(), 0);
}

async fn without_self_approval_another_approver_decides(mut world: World) {
    let chat = world.configure("repos.shop.self_approval = false").start().await;
    let proposal = world.proposal(BEN, &chat.channel()).await;
    assert_eq!(proposal.pinged, [chat.user_id(ADA)]);
    chat.refuses(BEN, &proposal, "Confirm", "another approver has to decide").await;
    let result = world.result(ADA, &proposal).await;
    chat.refuses(BEN, &result, "Accept", "another approver has to decide").await;
    assert_holds(&world.accept(ADA, &result).await, "400");
}

async fn two_accepts_at_once_leave_one_branch(mut world: World) {
    let chat = world.start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.channel()).await).await;
    let mut seen =
        futures::future::join_all([BEN, ADA].map(|user| chat.press(user, &result, "Accept"))).await;
    seen.retain(|pressed| !matches!(pressed, Pressed::Private(why) if why.contains("was accepted by")));
    assert_eq!(seen, [Pressed::Nothing]);
    chat.sees(&result.place, "T1 is delivered").await;
    assert_eq!(world.repo.branches(), ["main", BRANCH]);
}

async fn a_delivery_that_fails_keeps_the_result(mut world: World) {
    let chat = world.start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    // Git keeps no branch under the name of another.
    world.repo.git(&["branch", "threadgate"]);
    chat.click(BEN, &result, "Accept").await;
    let again = chat.sees(&result.place, "could not be delivered").await;
    world.repo.git(&["branch", "--delete", "threadgate"]);
    assert_holds(&world.accept(BEN, &again).await, "400");
}
