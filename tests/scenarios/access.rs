//! Who is let in, and where.

use std::assert_matches;

use threadgate_fakes::{Pressed, TestRepo, discord};

use crate::harness::work::finishes;
use crate::harness::{ADA, BEN, MIA, Platform, SAM, World, assert_holds, on_every_platform};

on_every_platform!(
    with_no_access_list_nobody_can_ask_or_press,
    a_stranger_gets_one_notice,
    the_pairing_code_makes_one_admin,
    an_admin_admits_and_removes_people,
    a_steer_is_checked_when_its_words_arrive,
    a_channels_entry_admits_people_only_there,
    a_repository_narrows_who_may_use_it,
    a_repository_narrows_where_it_is_used,
    status_in_a_shared_place_lists_only_its_tasks,
);

const NOBODY: &str = "access = { admins = [], approvers = [], members = [] }";

async fn with_no_access_list_nobody_can_ask_or_press(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(ADA, &chat.dm(ADA)).await;
    world.configure(NOBODY).restart().await;
    chat.refuses(ADA, &proposal, "Confirm", "You are not admitted").await;
    chat.sees(&chat.in_dm(ADA, "Hello"), "You are not admitted").await;
    assert_eq!(world.model.requests().len(), 1);
}

async fn a_stranger_gets_one_notice(mut world: World) {
    let chat = world.start().await;
    let dm = chat.in_dm(SAM, "Hello");
    chat.sees(&dm, &chat.entry(SAM)).await;
    world.restart().await;
    for words in ["Hello?", &chat.typed("help"), &chat.typed("pair 12345")] {
        chat.in_dm(SAM, words);
    }
    // Order is kept only within a place.
    chat.acknowledged().await;
    chat.sees(&chat.in_dm(ADA, &chat.typed(&format!("access add {}", chat.entry(SAM)))), "member").await;
    chat.sees(&chat.in_dm(SAM, "At last"), "At last").await;
    assert_eq!((chat.posts(&dm).len(), world.model.requests().len()), (2, 1));
    assert!(!world.last_request().mentions("Hello"));
}

async fn the_pairing_code_makes_one_admin(mut world: World) {
    let chat = world.configure(NOBODY).start().await;
    let printed = world.logged("/pair ").await;
    let pair =
        chat.typed(&format!("pair {}", printed.split("/pair ").nth(1).unwrap().split(' ').next().unwrap()));
    chat.sees(&chat.in_dm(SAM, &chat.typed("pair AAAAA-AAAAA")), "That is not the code").await;
    chat.sees(&chat.in_dm(ADA, &pair.to_lowercase()), "You are now the admin").await;
    chat.sees(&chat.in_dm(SAM, &pair), "You are not admitted").await;

    world.restart().await;
    assert_eq!(world.log.read(|log| log.matching("/pair").count()), 0);
    let resign = chat.typed(&format!("access remove {}", chat.entry(ADA)));
    chat.sees(&chat.in_dm(ADA, &resign), "is the last admin").await;
}

async fn an_admin_admits_and_removes_people(mut world: World) {
    let chat = world.start().await;
    let access = |user, words: String| chat.in_dm(user, &chat.typed(&format!("access {words}")));
    let sam = chat.entry(SAM);
    chat.sees(&access(BEN, format!("add {sam}")), "Only an admin").await;
    chat.sees(&access(ADA, format!("add {sam} approver")), "now has the role approver").await;
    assert_holds(
        &chat.sees(&access(ADA, "list".into()), "Who is admitted").await.text,
        &format!("{sam} approver"),
    );
    let result = world.result(SAM, &world.proposal(SAM, &chat.dm(SAM)).await).await;

    chat.sees(&access(ADA, format!("remove {sam}")), "is removed").await;
    chat.refuses(SAM, &result, "Accept", "You are not admitted").await;
    chat.sees(&access(ADA, format!("remove {}", chat.entry(BEN))), "only a change to the file").await;
}

async fn a_steer_is_checked_when_its_words_arrive(mut world: World) {
    let chat = world.start().await;
    let access = |words| chat.in_dm(ADA, &chat.typed(&format!("access {words} {}", chat.entry(SAM))));
    chat.sees(&access("add"), "member").await;
    let proposal = world.proposal(SAM, &chat.dm(SAM)).await;
    let pressed = chat.press(SAM, &proposal, "Steer").await;
    chat.sees(&access("remove"), "is removed").await;
    if let Pressed::Form(form) = pressed {
        let told = chat.submit_form(SAM, &form, "Make it 422").await;
        assert_matches!(&told, Pressed::Private(why) if why.contains("not admitted"));
    } else {
        chat.reply(SAM, &chat.finds("a prompt for words", |post| post.asks_reply).await, "Make it 422");
        chat.sees(&proposal.place, "not admitted").await;
    }
    assert_eq!(world.model.requests().len(), 1);
}

async fn a_channels_entry_admits_people_only_there(mut world: World) {
    let chat = world.chat();
    world.configure(&format!("access.members = [{:?}]", chat.channel_entry())).start().await;
    chat.sees(&chat.in_channel(SAM, "Hello"), "Hello").await;
    chat.sees(&chat.in_dm(SAM, "Hello"), "You are not admitted").await;
}

async fn a_repository_narrows_who_may_use_it(mut world: World) {
    let chat = world.chat();
    let (ada, ben) = (chat.entry(ADA), chat.entry(BEN));
    world.configure(&format!("repos.shop = {{ members = [{ben:?}], approvers = [{ada:?}] }}")).start().await;
    chat.sees(&chat.in_dm(MIA, "Hello"), "No repository is open to you").await;
    let proposal = world.proposal(BEN, &chat.channel()).await;
    assert_eq!(proposal.pinged, [chat.user_id(ADA)]);
    chat.refuses(BEN, &proposal, "Confirm", "Only an approver of shop").await;
    chat.refuses(MIA, &proposal, "Stop", "There is no task T1 here").await;
    world.running(ADA, &proposal, finishes()).await;
}

async fn a_repository_narrows_where_it_is_used(mut world: World) {
    let (chat, wiki) = (world.chat(), TestRepo::new(&[("index.md", "Wiki")]));
    let channel = chat.channel_entry();
    world.configure(&format!("repos.shop = {{ allowed_in = [{channel:?}], default_in = [{channel:?}] }}"));
    world.configure(&format!("repos.wiki.path = {:?}", wiki.path())).start().await;
    assert_holds(&world.proposal(BEN, &chat.channel()).await.text, "shop @ main");
    assert_holds(&world.proposal(BEN, &chat.dm(BEN)).await.text, "wiki @ main");
    chat.sees(&chat.in_dm(BEN, &chat.typed("new shop")), "No repository called shop is open").await;
}

async fn status_in_a_shared_place_lists_only_its_tasks(mut world: World) {
    let chat = world.start().await;
    world.proposal_of("A private matter", BEN, &chat.dm(BEN)).await;
    let thread = world.proposal_of("A public matter", BEN, &chat.channel()).await.place;
    chat.mention(BEN, &thread, &chat.typed("status"));
    assert!(!chat.sees(&thread, "T2 is waiting for Confirm").await.text.contains("private"));
    let own = chat.sees(&chat.in_dm(BEN, &chat.typed("status")), "T1 is waiting for Confirm").await;
    assert_holds(&own.text, "A public matter");
    chat.sees(&chat.in_dm(ADA, &chat.typed("status")), "No task is open").await;
}

#[tokio::test]
async fn a_slack_channel_shared_with_outsiders_is_refused_unless_listed() {
    let mut world = World::on(Platform::Slack).await;
    let (chat, shared) = (world.start().await, world.slack.shared_channel());
    chat.mention(BEN, &shared, "Hello");
    assert_eq!(chat.shows("shared with another organisation").await.only_for, Some(chat.user_id(BEN)));
    assert!(world.model.requests().is_empty());
    world.configure(&format!(r#"repos.shop.default_in = ["slack:channel:{}"]"#, shared.0)).restart().await;
    chat.sees(&chat.mention(BEN, &shared, "Listed now").thread, "Listed now").await;
}

#[tokio::test]
async fn a_slack_workspace_entry_admits_no_guest() {
    let mut world = World::on(Platform::Slack).await;
    world.slack.make_guest(SAM);
    let chat = world.configure(r#"access.members = ["slack:workspace:T0HOME"]"#).start().await;
    chat.sees(&chat.in_dm(MIA, "Hello"), "Hello").await;
    chat.sees(&chat.in_dm(SAM, "Hello"), "You are not admitted").await;
}

#[tokio::test]
async fn a_discord_role_makes_an_approver() {
    let mut world = World::on(Platform::Discord).await;
    let role = discord::GUILD + 100;
    world.discord.give_role(SAM, role);
    let chat = world.configure(&format!(r#"access.approvers = ["discord:role:{role}"]"#)).start().await;
    let proposal = world.proposal(MIA, &chat.channel()).await;
    chat.refuses(BEN, &proposal, "Confirm", "You are not admitted").await;
    world.running(SAM, &proposal, finishes()).await;
}
