//! Words for a proposal, for running work and for a result.

use serde_json::json;
use threadgate_fakes::model::Script;
use threadgate_fakes::{Post, Pressed};

use crate::harness::work::{LOGIN, edits, finishes, proposes, reads};
use crate::harness::{BEN, Chat, World, assert_holds, on_every_platform};

on_every_platform!(
    the_button_steers_each_phase,
    a_reply_steers_each_phase,
    a_steer_during_the_last_step_is_still_heard,
    a_steer_with_no_words_changes_nothing,
    a_message_during_a_task_is_answered_and_can_be_sent_on,
    a_confirm_that_overtakes_a_steer_starts_what_was_shown,
    a_proposal_that_names_the_one_it_revises_replaces_it,
);

async fn the_button_steers_each_phase(world: World) {
    steer_each_phase(world, async |chat, card, words| chat.fill_in(BEN, card, "Steer", words).await).await;
}

async fn a_reply_steers_each_phase(world: World) {
    steer_each_phase(world, async |chat, card, words| drop(chat.reply(BEN, card, words))).await;
}

async fn steer_each_phase(mut world: World, steer: impl AsyncFn(&Chat, &Post, &str)) {
    let chat = world.start().await;
    let dm = chat.dm(BEN);
    let first = world.proposal_of("Return 400", BEN, &dm).await;
    world.model.will(proposes("Reject empty passwords"));
    steer(&chat, &first, "Only for empty ones").await;
    let second = chat.shows("Proposal T1, revision 2: Reject empty passwords").await;
    assert_holds(world.last_request().last_user_text(), "Only for empty ones");
    assert!(chat.becomes(&first, "Replaced by T1.2").await.buttons.is_empty());

    let (running, hold) = world.running(BEN, &second, reads(LOGIN)).await;
    steer(&chat, &running, "Keep the name").await;
    chat.becomes(&running, "Ben steered: Keep the name").await;
    world.model.will(finishes());
    hold.release();
    let result = chat.card(&second.place, "Accept").await;
    assert_holds(world.last_request().last_user_text(), "Keep the name");

    world.model.will(edits("400", "422")).will(Script::text("It returns 422 now."));
    steer(&chat, &result, "Make it 422").await;
    let newer = chat.shows("It returns 422 now.").await;
    assert_holds(world.last_request().last_user_text(), "Make it 422");
    chat.refuses(BEN, &result, "Accept", "replaced by").await;
    assert_holds(&world.accept(BEN, &newer).await, "422");
}

async fn a_steer_during_the_last_step_is_still_heard(mut world: World) {
    let chat = world.start().await;
    let (running, hold) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    chat.in_dm(BEN, &chat.typed("steer make it 422"));
    chat.becomes(&running, "Ben steered").await;
    world.model.will(edits("400", "422")).will(finishes());
    hold.release();
    assert_holds(&world.accept(BEN, &chat.card(&running.place, "Accept").await).await, "422");
}

async fn a_steer_with_no_words_changes_nothing(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    if let Pressed::Form(form) = chat.press(BEN, &proposal, "Steer").await {
        let told = chat.submit_form(BEN, &form, "  ").await;
        assert_eq!(told, Pressed::Private("There were no words in that, so nothing changed.".to_owned()));
        chat.sees(&chat.in_dm(BEN, &chat.typed("steer T1")), "Add your words after it").await;
    } else {
        assert!(chat.sees(&proposal.place, "Steer T1.").await.asks_reply);
    }
    assert_eq!(world.model.requests().len(), 1);
}

async fn a_message_during_a_task_is_answered_and_can_be_sent_on(mut world: World) {
    let chat = world.start().await;
    let (running, hold) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, reads(LOGIN)).await;
    world.model.will(Script::text("A good idea."));
    let answer = chat.card(&chat.in_dm(BEN, "Should it log too"), "Send to T1").await;
    assert_eq!(answer.text, "A good idea.");
    chat.click(BEN, &answer, "Send to T1").await;
    chat.refuses(BEN, &answer, "Send to T1", "already sent to T1").await;
    world.model.will(finishes());
    hold.release();
    chat.card(&running.place, "Accept").await;
    assert_holds(world.last_request().last_user_text(), "Should it log too");
}

async fn a_confirm_that_overtakes_a_steer_starts_what_was_shown(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    let revising = world.model.will_hold(proposes("Brew tea"));
    chat.reply(BEN, &proposal, "Make it a teapot");
    revising.reached().await;
    let (_, hold) = world.running(BEN, &proposal, finishes()).await;
    revising.release();
    assert_holds(&chat.sees(&proposal.place, "Brew tea").await.text, "Proposal T2");
    hold.release();
    assert_holds(&world.accept(BEN, &chat.card(&proposal.place, "Accept").await).await, "400");
    assert!(!world.last_request().mentions("teapot"));
}

async fn a_proposal_that_names_the_one_it_revises_replaces_it(mut world: World) {
    let chat = world.start().await;
    let first = world.proposal(BEN, &chat.dm(BEN)).await;
    let revision = json!({ "title": "Use 422", "steps": ["Return 422"], "revises": "T1" });
    world.model.will(Script::call("propose", revision));
    assert_holds(&chat.sees(&chat.in_dm(BEN, "Or rather 422"), "Use 422").await.text, "T1, revision 2");
    chat.refuses(BEN, &first, "Confirm", "replaced by T1.2").await;
}
