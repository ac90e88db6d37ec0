//! Groups, and work that outlasts a change of approvers or places.

use threadgate_fakes::{Post, discord};

use crate::harness::{ADA, BEN, MIA, Platform, SAM, World, assert_holds, on_every_platform};

on_every_platform!(
    a_result_reaches_an_approver_who_was_added_later,
    override_in_a_dm_sends_the_card_to_an_admin,
    work_can_only_be_ended_in_a_place_that_is_no_longer_allowed,
);

async fn a_result_reaches_an_approver_who_was_added_later(mut world: World) {
    let chat = world.start().await;
    world.proposal(MIA, &chat.dm(MIA)).await;
    world.result(BEN, &chat.card(&chat.dm(BEN), "Confirm").await).await;
    chat.card(&chat.dm(MIA), "Accept").await;
    world
        .configure(&format!("access = {{ admins = [], approvers = [{:?}] }}", chat.entry(SAM)))
        .restart()
        .await;
    chat.sees(&chat.in_dm(SAM, &chat.typed("status")), "No task is open").await;
    chat.sees(&chat.in_dm(MIA, "yes"), "Sent to Sam for a decision").await;
    assert_holds(&world.accept(SAM, &chat.card(&chat.dm(SAM), "Accept").await).await, "400");
}

async fn override_in_a_dm_sends_the_card_to_an_admin(mut world: World) {
    let chat = world.configure(r#"repos.shop.checks = ["false"]"#).start().await;
    chat.sees(&chat.in_dm(ADA, &chat.typed("status")), "No task is open").await;
    let failed = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    chat.click(BEN, &failed, "Override").await;
    chat.becomes(&failed, "Sent to Ada for a decision").await;
    chat.refuses(BEN, &failed, "Override", "Only an admin").await;
    chat.fill_in(ADA, &chat.card(&chat.dm(ADA), "Override").await, "Override", "It fails on main too").await;
    assert_holds(&world.accept(BEN, &chat.card(&failed.place, "Accept").await).await, "400");
}

async fn work_can_only_be_ended_in_a_place_that_is_no_longer_allowed(mut world: World) {
    let only = |entry| format!("repos.shop.allowed_in = [{entry:?}]");
    let chat = world.configure(&only(world.chat().channel_entry())).start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.channel()).await).await;
    world.configure(&only(chat.entry(ADA))).restart().await;
    for label in ["Diff", "Steer", "Accept"] {
        chat.refuses(BEN, &result, label, "is open to you in this place").await;
    }
    chat.click(BEN, &result, "Discard").await;
}

#[tokio::test]
async fn a_former_approver_is_not_reminded() {
    let mut world = World::on(Platform::Telegram).await;
    let chat = world.configure("limits.remind_seconds = 1").start().await;
    let access = |words: &str| chat.in_dm(ADA, &format!("/access {words}"));
    chat.sees(&access(&format!("add {} approver", chat.entry(SAM))), "now has the role").await;
    world.proposal(MIA, &chat.dm(MIA)).await;
    chat.card(&chat.dm(SAM), "Confirm").await;
    chat.sees(&access(&format!("remove {}", chat.entry(SAM))), "is removed").await;
    let is_reminder = |it: &Post| it.text.contains("Reminder") && it.text.contains("Sent to");
    chat.finds("a reminder without Sam", |it| is_reminder(it) && !it.text.contains(&chat.entry(SAM))).await;
}

#[tokio::test]
async fn a_discord_guild_admits_people_only_inside_it() {
    let mut world = World::on(Platform::Discord).await;
    let guild = format!("access.members = [\"discord:guild:{}\"]", discord::GUILD);
    let chat = world.configure(&guild).start().await;
    let proposal = world.proposal(SAM, &chat.channel()).await;
    chat.refuses(SAM, &proposal, "Confirm", "Only an approver").await;
    chat.sees(&chat.in_dm(SAM, "Hello"), "You are not admitted").await;
}
