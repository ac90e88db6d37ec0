//! Wherever the daemon dies, nothing is lost and nothing is done twice.

use threadgate_fakes::model::{Hold, Script};
use threadgate_fakes::{CallKind, Fault, Pressed};

use crate::harness::work::{BRANCH, LOGIN, endless, finishes, reads, runs};
use crate::harness::{ADA, BEN, MIA, World, assert_holds, on_every_platform};

on_every_platform!(
    acknowledged_messages_are_answered_once,
    a_finished_answer_is_sent_with_no_second_model_call,
    old_buttons_work,
    an_old_button_says_why_it_cannot_work,
    a_task_goes_on_from_its_last_step,
    an_interrupted_command_is_not_run_again,
    sigterm_puts_work_down_and_the_next_start_takes_it_up,
    an_input_that_cannot_be_applied_is_parked,
    work_that_keeps_ending_the_daemon_is_given_up,
    a_steer_that_was_being_typed_still_arrives,
    a_stopped_task_is_not_revived,
    an_acknowledged_accept_is_delivered_once,
    an_interrupted_check_is_run_again_with_no_model_call,
    sigterm_ends_a_command_with_its_children,
    all_copies_of_a_members_card_outlive_restarts,
);

const A_MONTH_PASSES: &str = "UPDATE conversations SET updated_at = updated_at - 2600000000;
    UPDATE messages SET created_at = created_at - 2600000000;
    UPDATE inputs SET created_at = created_at - 2600000000";

async fn acknowledged_messages_are_answered_once(mut world: World) {
    let chat = world.configure("limits.concurrent_turns = 1").start().await;
    let answered = chat.say(ADA, &chat.dm(ADA), "First".into());
    chat.sees(&answered.thread, "First").await;
    let hold = world.model.will_hold(Script::text("Never sent"));
    let during_its_call = chat.in_dm(ADA, "Second");
    hold.reached().await;
    let before_its_call = chat.in_dm(BEN, "Third");
    chat.acknowledged().await;

    world.restart().await;
    chat.redeliver(&answered);
    chat.sees(&during_its_call, "Second").await;
    chat.sees(&before_its_call, "Third").await;
    chat.sees(&chat.in_dm(ADA, "Last"), "Last").await;
    assert_eq!((chat.posts(&answered.thread).len(), chat.posts(&before_its_call).len()), (3, 1));
}

async fn a_finished_answer_is_sent_with_no_second_model_call(mut world: World) {
    let chat = world.start().await;
    let outage = [(CallKind::Post, Fault::BadGateway), (CallKind::Stream, Fault::BadGateway)];
    chat.stage().change(|scene| scene.faults.extend(outage.repeat(100)));
    let dm = chat.in_dm(BEN, "Hello");
    world.logged("sending again").await;
    world.kill().await;
    chat.stage().change(|scene| scene.faults.clear());
    world.start().await;
    chat.sees(&dm, "Hello").await;
    assert_eq!((chat.posts(&dm).len(), world.model.requests().len()), (1, 1));
}

async fn old_buttons_work(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.channel()).await;
    world.kill().await;
    world.tamper(A_MONTH_PASSES).await;
    world.start().await;
    let result = world.result(BEN, &proposal).await;
    world.restart().await;
    assert_holds(&world.accept(BEN, &result).await, "400");
    chat.sees(&proposal.place, "is delivered").await;
    assert_eq!((chat.posts(&proposal.place).len(), world.build_steps()), (3, 2));
}

async fn an_old_button_says_why_it_cannot_work(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    world.configure(r#"repos = "gone""#);
    world.configure(&format!("repos.store.path = {:?}", world.repo.path())).restart().await;
    chat.refuses(BEN, &proposal, "Confirm", "No repository called shop").await;
    chat.click(BEN, &proposal, "Stop").await;
    chat.becomes(&proposal, "Dropped by Ben").await;
}

async fn a_task_goes_on_from_its_last_step(mut world: World) {
    let chat = world.start().await;
    let (running, _) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    chat.reply(BEN, &running, "Keep the name");
    chat.becomes(&running, "Ben steered").await;
    world.model.will(reads(LOGIN)).will(finishes());
    world.restart().await;
    let result = chat.card(&running.place, "Accept").await;
    assert!(world.last_request().mentions("Edited src/login.rs"));
    assert_holds(world.last_request().last_user_text(), "Keep the name");
    assert_holds(&world.accept(BEN, &result).await, "400");
}

async fn an_interrupted_command_is_not_run_again(mut world: World) {
    let chat = world.start().await;
    let command = runs(&format!("echo ran >>{LOGIN}; {}", endless()));
    let (running, pulse) = world.pulsing(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, command).await;
    world.restart().await;
    pulse.ended().await;
    let paused = chat.sees(&running.place, "T1 was interrupted").await;
    assert_holds(&paused.text, "echo ran");

    world.model.will(finishes());
    chat.click(BEN, &paused, "Resume").await;
    let login = world.accept(BEN, &chat.card(&running.place, "Accept").await).await;
    assert_eq!(login.matches("ran").count(), 1);
}

async fn sigterm_puts_work_down_and_the_next_start_takes_it_up(mut world: World) {
    let chat = world.start().await;
    let (running, _) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    let hold = world.model.will_hold(Script::text("Never sent"));
    let dm = chat.in_dm(ADA, "Hello");
    hold.reached().await;
    world.terminate().await;
    world.start().await;
    chat.sees(&dm, "Hello").await;
    assert_holds(&chat.card(&running.place, "Accept").await.text, "1 file");
    assert_eq!((chat.posts(&dm).len(), chat.posts(&running.place).len()), (1, 2));
}

async fn an_input_that_cannot_be_applied_is_parked(mut world: World) {
    let chat = world.start().await;
    let dm = world.proposal(BEN, &chat.dm(BEN)).await.place;
    world.kill().await;
    world.tamper("UPDATE tasks SET state = 'damaged'").await;
    world.start().await;
    let said = chat.say(BEN, &dm, chat.typed("confirm T1.1").as_str().into());
    chat.sees(&dm, "It is kept for the operator").await;

    world.restart().await;
    chat.redeliver(&said);
    chat.sees(&chat.in_dm(BEN, "Still there?"), "Still there?").await;
    assert_eq!(chat.count(&dm, "It is kept for the operator"), 1);
}

async fn work_that_keeps_ending_the_daemon_is_given_up(mut world: World) {
    let (chat, hold) = (world.start().await, Hold::default());
    let held = hold.clone();
    world.model.responds(move |request| Script::echo(request).held(&held));
    let dm = chat.in_dm(BEN, "Hello");
    for attempt in 1..=6 {
        hold.reached_by(attempt).await;
        world.restart().await;
    }
    let failure = chat.sees(&dm, "I was restarted 5 times").await;
    hold.release();
    chat.click(BEN, &failure, "Retry").await;
    chat.sees(&dm, "Hello").await;
}

async fn a_steer_that_was_being_typed_still_arrives(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    if let Pressed::Form(form) = chat.press(BEN, &proposal, "Steer").await {
        world.restart().await;
        assert_eq!(chat.submit_form(BEN, &form, "Make it 422").await, Pressed::Nothing);
    } else {
        let prompt = chat.finds("a prompt for words", |post| post.asks_reply).await;
        world.restart().await;
        chat.reply(BEN, &prompt, "Make it 422");
    }
    chat.becomes(&proposal, "Ben steered").await;
    world.model.request_mentioning("Make it 422").await;
}

async fn a_stopped_task_is_not_revived(mut world: World) {
    let chat = world.start().await;
    let (running, _) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    chat.click(BEN, &running, "Stop").await;
    world.restart().await;
    chat.card(&running.place, "Resume").await;
    assert_eq!(world.build_steps(), 2);
}

async fn an_acknowledged_accept_is_delivered_once(mut world: World) {
    let chat = world.start().await;
    let result = world.result(BEN, &world.proposal(BEN, &chat.dm(BEN)).await).await;
    chat.click(BEN, &result, "Accept").await;
    world.restart().await;
    chat.sees(&result.place, "T1 is delivered").await;
    assert_eq!(world.repo.branches(), ["main", BRANCH]);
}

async fn an_interrupted_check_is_run_again_with_no_model_call(mut world: World) {
    let check = format!("test -e ~/again && exit 0; touch ~/again; {}", endless());
    let chat = world.configure(&format!("repos.shop.checks = [{check:?}]")).start().await;
    let (running, pulse) = world.pulsing(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    world.kill().await;
    pulse.ended().await;
    world.start().await;
    assert_holds(&chat.card(&running.place, "Accept").await.text, "passed");
    assert_eq!(world.build_steps(), 2);
}

async fn sigterm_ends_a_command_with_its_children(mut world: World) {
    let chat = world.start().await;
    let (running, pulse) =
        world.pulsing(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, runs(&endless())).await;
    world.terminate().await;
    pulse.ended().await;
    world.start().await;
    chat.sees(&running.place, "T1 was interrupted").await;
}

async fn all_copies_of_a_members_card_outlive_restarts(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(MIA, &chat.dm(MIA)).await;
    let (bens, adas) = (chat.card(&chat.dm(BEN), "Confirm").await, chat.card(&chat.dm(ADA), "Confirm").await);
    world.restart().await;
    let result = world.result(BEN, &bens).await;
    chat.refuses(ADA, &adas, "Confirm", "Nothing changed").await;
    world.restart().await;
    assert_holds(&world.accept(BEN, &result).await, "400");
    chat.sees(&proposal.place, BRANCH).await;
    assert_eq!(world.build_steps(), 2);
}
