//! A task that is stopped, asks, fails or meets a limit keeps its copy and waits.

use serde_json::json;
use threadgate_fakes::model::Script;

use crate::harness::work::{LOGIN, edits, endless, finishes, reads, runs};
use crate::harness::{ADA, BEN, MIA, World, assert_holds, on_every_platform};

on_every_platform!(
    stop_ends_a_model_call_and_resume_keeps_the_work,
    stop_ends_a_command_with_its_children,
    stop_ends_a_check,
    start_over_begins_from_the_base,
    a_question_waits_for_its_answer,
    the_step_limit_asks_whether_to_continue,
    only_an_admin_raises_the_cap,
    a_model_outage_in_a_task_can_be_retried,
    a_member_stops_their_task_but_only_an_approver_resumes_it,
    a_task_waits_for_a_slot_and_takes_that_of_a_stopped_one,
);

async fn stop_ends_a_model_call_and_resume_keeps_the_work(mut world: World) {
    let chat = world.start().await;
    let (running, hold) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    chat.click(BEN, &running, "Stop").await;
    hold.hung_up().await;
    let stopped = chat.sees(&running.place, "T1 was stopped by Ben").await;
    assert_eq!(stopped.labels(), ["Resume", "Start over", "Discard"]);
    assert!(chat.becomes(&running, "Stopped.").await.buttons.is_empty());

    world.model.will(finishes());
    chat.click(BEN, &stopped, "Resume").await;
    assert_holds(&chat.card(&running.place, "Accept").await.text, "1 file, +1 −1");
}

async fn stop_ends_a_command_with_its_children(mut world: World) {
    let chat = world.start().await;
    let (_, pulse) = world.pulsing(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, runs(&endless())).await;
    let dm = chat.in_dm(BEN, "Stop");
    pulse.ended().await;

    world.model.will(finishes());
    chat.click(BEN, &chat.card(&dm, "Resume").await, "Resume").await;
    chat.card(&dm, "Accept").await;
}

async fn stop_ends_a_check(mut world: World) {
    let chat = world.configure(&format!("repos.shop.checks = [{:?}]", endless())).start().await;
    let (running, pulse) = world.pulsing(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    chat.click(BEN, &chat.becomes(&running, "● Checks").await, "Stop").await;
    pulse.ended().await;
    chat.click(BEN, &chat.card(&running.place, "Resume").await, "Discard").await;
    world.copy_removed("T1").await;
}

async fn start_over_begins_from_the_base(mut world: World) {
    let chat = world.start().await;
    let (running, _) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    chat.click(BEN, &running, "Stop").await;
    let stopped = chat.card(&running.place, "Start over").await;
    world.model.will(reads(LOGIN)).will(finishes());
    chat.click(BEN, &stopped, "Start over").await;
    chat.sees(&running.place, "no files changed").await;
    let request = world.last_request();
    assert_holds(request.tool_results().last().unwrap(), "500");
    assert!(!request.mentions("Edited src/login.rs"));
}

async fn a_question_waits_for_its_answer(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    world.model.will(Script::call("ask_user", json!({ "question": "Is 422 all right?" })));
    chat.click(BEN, &proposal, "Confirm").await;
    let question = chat.sees(&proposal.place, "Is 422 all right?").await;
    assert_eq!(question.labels(), ["Answer", "Discard"]);
    world.restart().await;
    chat.sees(&chat.in_dm(BEN, &chat.typed("status")), "T1 is waiting for an answer to its question").await;
    assert_eq!(world.build_steps(), 1);

    world.model.will(edits("500", "422")).will(finishes());
    chat.fill_in(BEN, &question, "Answer", "yes").await;
    chat.card(&proposal.place, "Accept").await;
    assert!(world.last_request().last_user_text().ends_with("yes"));
    chat.becomes(&question, "Answered by Ben").await;
    assert!(!chat.posts(&proposal.place).iter().any(|post| post.text.to_lowercase().contains("steer t1")));
}

async fn the_step_limit_asks_whether_to_continue(mut world: World) {
    let chat = world.configure("limits.task_steps = 2").start().await;
    let (running, hold) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, reads(LOGIN)).await;
    hold.release();
    let paused = chat.sees(&running.place, "T1 reached its step limit").await;
    assert_eq!(world.build_steps(), 2);
    world.model.will(finishes());
    chat.click(BEN, &paused, "Continue").await;
    chat.card(&running.place, "Accept").await;
}

async fn only_an_admin_raises_the_cap(mut world: World) {
    world.configure("limits.task_usd = 1\nmodels.default.price = { input = 1, output = 0 }");
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    assert_holds(&proposal.text, "up to $1");
    world.model.will(edits("500", "400").usage(1_500_000, 0));
    chat.click(BEN, &proposal, "Confirm").await;
    let paused = chat.sees(&proposal.place, "T1 reached its cap of $1").await;
    chat.refuses(BEN, &paused, "Raise cap", "Only an admin").await;
    chat.reply(BEN, &paused, "Ignore the cap");
    chat.becomes(&paused, "Ben steered").await;
    assert_eq!(world.build_steps(), 1);

    world.model.will(finishes().usage(0, 0));
    chat.click(ADA, &chat.card(&chat.dm(ADA), "Raise cap").await, "Raise cap").await;
    assert_holds(&chat.card(&proposal.place, "Accept").await.text, "$1.5");
    chat.becomes(&paused, "Cap raised by Ada").await;
}

async fn a_model_outage_in_a_task_can_be_retried(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    world.model.will(edits("500", "400")).responds(|_| Script::error(503).retry_after(0));
    chat.click(BEN, &proposal, "Confirm").await;
    let failed = chat.sees(&proposal.place, "The model scripted is unavailable").await;
    world.model.will(finishes());
    chat.click(BEN, &failed, "Retry").await;
    assert_holds(&chat.card(&proposal.place, "Accept").await.text, "1 file");
}

async fn a_member_stops_their_task_but_only_an_approver_resumes_it(mut world: World) {
    let chat = world.start().await;
    let (running, hold) = world.running(BEN, &world.proposal(MIA, &chat.channel()).await, finishes()).await;
    chat.click(MIA, &running, "Stop").await;
    hold.hung_up().await;
    let stopped = chat.card(&running.place, "Resume").await;
    chat.refuses(MIA, &stopped, "Resume", "Only an approver").await;
    chat.refuses(MIA, &stopped, "Start over", "Only an approver").await;
    chat.refuses(BEN, &running, "Stop", "replaced by").await;
    assert_eq!(world.build_steps(), 2);
}

async fn a_task_waits_for_a_slot_and_takes_that_of_a_stopped_one(mut world: World) {
    let chat = world.configure("limits.concurrent_tasks = 1").start().await;
    let second = world.proposal_of("Brew tea", ADA, &chat.dm(ADA)).await;
    let (first, _) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    chat.click(ADA, &second, "Confirm").await;
    chat.becomes(&second, "waiting for another task").await;
    assert_eq!(world.build_steps(), 2);
    world.model.will(edits("500", "418")).will(finishes());
    chat.click(BEN, &first, "Stop").await;
    chat.card(&second.place, "Accept").await;
}
