//! Ask, direct and auto.

use serde_json::json;
use threadgate_fakes::Post;
use threadgate_fakes::model::Script;

use super::{proposes_with, writes};
use crate::harness::work::{LOGIN, TITLE, edits, finishes, proposes, reads, runs};
use crate::harness::{ADA, BEN, Chat, MIA, World, assert_holds, on_every_platform};

on_every_platform!(
    ask_mode_only_offers,
    modes_are_limited_by_the_repository_and_the_role,
    direct_work_waits_for_each_allow,
    auto_work_asks_nothing_and_takes_one_task_at_a_time,
    all_of_a_long_call_is_shown,
    a_steer_that_outlives_its_proposal_starts_nothing,
    a_bolder_mode_does_not_apply_to_what_was_already_asked,
    work_in_place_ends_with_its_mode,
    an_admin_frees_the_working_files,
);

async fn with_all_modes(world: &mut World) -> Chat {
    world.configure(r#"repos.shop.modes = ["governed", "ask", "direct", "auto"]"#).start().await
}

fn working_file(world: &World, path: &str) -> Option<String> {
    std::fs::read_to_string(world.repo.path().join(path)).ok()
}

async fn ask_mode_only_offers(mut world: World) {
    let chat = world.start().await;
    chat.command("mode Ask", "The mode is ask").await;
    world.model.will(proposes(TITLE));
    let offer = chat.card(&chat.in_dm(BEN, "Make it a 400"), "Plan it").await;
    assert_eq!(offer.labels(), ["Plan it"]);
    chat.command("tasks", "No task is open").await;

    world.model.will(proposes(TITLE));
    chat.click(BEN, &offer, "Plan it").await;
    let proposal = chat.card(&offer.place, "Confirm").await;
    chat.refuses(BEN, &offer, "Plan it", "no longer open").await;
    world.model.will(proposes("Steered"));
    chat.reply(BEN, &proposal, "Differently");
    chat.shows("revision 2: Steered").await;
    world.model.will(proposes("Another"));
    chat.command("plan another thing", "Proposal T2: Another").await;
    chat.command("mode", "The mode is ask").await;
}

async fn modes_are_limited_by_the_repository_and_the_role(mut world: World) {
    let chat = world.configure(r#"repos.shop.modes = ["governed", "direct"]"#).start().await;
    chat.command("mode auto", "shop allows only these modes: governed, direct").await;
    for command in ["mode direct", "do remove the tests"] {
        let said = chat.in_dm(MIA, &chat.typed(command));
        chat.sees(&said, "Only an approver").await;
    }

    let thread = chat.in_channel(BEN, &chat.typed("mode direct"));
    chat.sees(&thread, "The mode is direct").await;
    let proposal = world.proposal(MIA, &thread).await;
    assert_holds(&proposal.text, "in the working files, asking each time");
    chat.refuses(MIA, &proposal, "Confirm", "Only an approver").await;
    assert_eq!((world.model.requests().len(), world.build_steps()), (1, 0));
}

async fn direct_work_waits_for_each_allow(mut world: World) {
    let chat = with_all_modes(&mut world).await;
    world.repo.write("notes", "not committed");
    world.model.will(reads("notes")).will(proposes(TITLE)).will(edits("500", "400"));
    let thread = chat.in_channel(BEN, &chat.typed("do make it a 400"));
    let write = chat.card(&thread, "Allow").await;
    assert!(world.last_request().mentions("not committed"));
    assert_holds(&write.text, "-    500\n+    400");
    chat.refuses(MIA, &write, "Allow", "Only an approver").await;
    assert_holds(&working_file(&world, LOGIN).unwrap(), "500");

    world.restart().await;
    world.model.will(runs("touch denied"));
    chat.click(BEN, &write, "Allow").await;
    let command = chat.card_of("T1 wants to run", "Deny").await;
    assert_holds(&working_file(&world, LOGIN).unwrap(), "400");
    chat.becomes(&write, "Allowed by Ben").await;
    chat.refuses(BEN, &write, "Allow", "already been decided").await;

    world.model.will(runs("touch allowed")).will(writes("later", "too")).will(finishes());
    chat.click(BEN, &command, "Deny").await;
    let next = chat
        .finds("the next call", |it| {
            it.text.contains("touch allowed") && !it.buttons.is_empty() && it.id != command.id
        })
        .await;
    chat.click(BEN, &next, "Allow for this task").await;
    chat.sees(&thread, "T1 is done: 3 files").await;
    assert!(!chat.file_named("T1.diff").await.contains("notes"));
    assert_eq!(
        ["denied", "allowed", "later"].map(|path| working_file(&world, path).is_some()),
        [false, true, true]
    );
    assert_eq!(world.repo.branches(), ["main"]);
}

async fn auto_work_asks_nothing_and_takes_one_task_at_a_time(mut world: World) {
    let chat = with_all_modes(&mut world).await;
    chat.command("mode auto", "The mode is auto").await;
    let outside = world.home.path().join("escaped");
    world.model.will(proposes(TITLE)).will(runs(&format!("touch made {}", outside.display())));
    let hold = world.model.will_hold(finishes());
    chat.in_dm(BEN, "Make it");
    hold.reached().await;

    let second = world.plan(&chat.dm(BEN), "Second", json!({})).await;
    chat.refuses(BEN, &second, "Confirm", "T1 is working in this repository's own files").await;
    hold.release();
    chat.shows("T1 is done").await;
    assert!(working_file(&world, "made").is_some() && !outside.exists());
    world.model.will(Script::text("Nothing to do."));
    chat.click(BEN, &second, "Confirm").await;
    chat.shows("T2 is done: no files changed").await;
    chat.command("audit T1", "confirm T1.1, by asking for it").await;
}

async fn all_of_a_long_call_is_shown(mut world: World) {
    let chat = with_all_modes(&mut world).await;
    let command = format!("{}rm\u{202e} -r src", "echo harmless;\n".repeat(150));
    world.model.will(proposes_with(TITLE, json!({}))).will(runs(&command));
    let dm = chat.in_dm(BEN, &chat.typed("do it"));
    chat.card(&dm, "Allow").await;
    chat.sees(&dm, "rm\\u{202e} -r src").await;
    chat.in_dm(BEN, "stop");
    chat.click(BEN, &chat.card(&dm, "End here").await, "End here").await;
    chat.shows("What it wrote stays").await;
}

async fn a_steer_that_outlives_its_proposal_starts_nothing(mut world: World) {
    let chat = world.configure(r#"repos.shop.modes = ["auto"]"#).start().await;
    let proposal = world.proposal(MIA, &chat.channel()).await;
    let hold = world.model.will_hold(proposes("Late"));
    chat.reply(BEN, &proposal, "Differently");
    hold.reached().await;
    chat.click(BEN, &proposal, "Stop").await;
    hold.release();
    chat.card_of("Proposal T2", "Confirm").await;
    assert_eq!(world.build_steps(), 0);
}

async fn a_bolder_mode_does_not_apply_to_what_was_already_asked(mut world: World) {
    let chat = with_all_modes(&mut world).await;
    let hold = world.model.will_hold(Script::text("First."));
    world.model.will(proposes(TITLE));
    let dm = chat.in_dm(BEN, "A question");
    hold.reached().await;
    chat.card(&chat.in_dm(BEN, "Make it a 400"), "Remove").await;
    chat.command("mode auto", "The mode is auto").await;
    hold.release();
    assert_holds(&chat.card(&dm, "Confirm").await.text, "ends as a local branch");
}

/// Ben's task in his DM waits for its first Allow.
async fn asking_to_write(world: &mut World) -> (Chat, Post) {
    let chat = with_all_modes(world).await;
    world.model.will(proposes(TITLE)).will(edits("500", "400"));
    let card = chat.card(&chat.in_dm(BEN, &chat.typed("do it")), "Allow").await;
    (chat, card)
}

async fn work_in_place_ends_with_its_mode(mut world: World) {
    let (chat, card) = asking_to_write(&mut world).await;
    world.configure(r#"repos.shop.modes = ["governed"]"#).restart().await;
    chat.click(BEN, &card, "Allow").await;
    assert_holds(&chat.card_of("T1", "End here").await.text, "no longer allows the direct mode");
    assert_holds(&working_file(&world, LOGIN).unwrap(), "500");
}

async fn an_admin_frees_the_working_files(mut world: World) {
    let (chat, card) = asking_to_write(&mut world).await;
    for (command, answer) in [
        ("task T1", "There is no task T1"),
        ("stop T1", "T1 was stopped by Ada"),
        ("discard T1", "T1 was ended by Ada"),
    ] {
        chat.sees(&chat.in_dm(ADA, &chat.typed(command)), answer).await;
    }
    chat.sees(&card.place, "T1 was ended by Ada").await;
}
