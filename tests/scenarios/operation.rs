//! Running the daemon: starts, stops, health and failures.

use serde_json::{Value, json};
use threadgate_fakes::model::Script;

use crate::harness::work::finishes;
use crate::harness::{ADA, BEN, Platform, World, assert_holds, on_every_platform};

on_every_platform!(
    health_checks_answer_and_sigterm_ends_it_cleanly,
    a_second_daemon_on_the_same_database_is_refused,
    a_rejected_token_names_the_platform_and_the_fix,
    one_platform_failing_takes_down_no_other,
    a_model_outage_ends_in_a_retry_button,
    help_prints_the_commands_as_they_work_here,
    new_forgets_the_conversation,
    a_second_daemon_on_the_same_postgres_is_refused,
    with_no_tokens_or_key_it_names_the_variables,
    an_unknown_key_is_named_and_what_was_said_meanwhile_is_kept,
    a_rejected_model_key_is_reported_and_never_repeated,
    status_follows_a_task_to_its_end,
);

async fn health_checks_answer_and_sigterm_ends_it_cleanly(mut world: World) {
    let chat = world.start().await;
    assert_eq!(get(&world, "/healthz").await, (200, "ok\n".to_owned()));
    let ready = json!({ "ready": true, "store": true, "platforms": { chat.name(): true } });
    assert_eq!(readiness(&world).await, (200, ready));
    let thread = chat.in_channel(BEN, "first");
    let answer = chat.sees(&thread, "first").await;

    world.terminate().await;
    world.start().await;
    chat.reply(BEN, &answer, "second");
    chat.sees(&thread, "second").await;
    assert_eq!(chat.posts(&thread).len(), 2);
}

async fn a_second_daemon_on_the_same_database_is_refused(mut world: World) {
    let chat = world.start().await;
    let second = tokio::process::Command::from(world.command()).kill_on_drop(true).output().await.unwrap();
    let complaint = String::from_utf8_lossy(&second.stderr);
    assert!(!second.status.success() && complaint.contains("another"), "{complaint}");
    chat.sees(&chat.in_dm(ADA, &chat.typed("status")), "No task is open").await;
}

async fn a_rejected_token_names_the_platform_and_the_fix(mut world: World) {
    let chat = world.chat();
    let source = match world.platform {
        Platform::Slack => "the app's",
        Platform::Telegram => "@BotFather",
        Platform::Discord => "Developer Portal",
    };
    for (variable, token) in chat.env() {
        world.set_secret(variable, &format!("{token}x")).launch();
        assert_eq!(world.exited().await.code(), Some(1));
        world.logged("no platform can be used").await;
        let complaint = world.logged(variable).await;
        assert_holds(&complaint.replace(variable, "").to_lowercase(), chat.name());
        assert_holds(&complaint, source);
        world.set_secret(variable, &token);
    }
}

async fn one_platform_failing_takes_down_no_other(mut world: World) {
    let (chat, broken) = (world.chat(), world.switch_on(world.platform.next()));
    let (variable, token) = broken.env().remove(0);
    world.set_secret(variable, &format!("{token}x")).launch();
    world.logged(variable).await;
    world.logged(&format!(" connected platform={}", chat.name())).await;
    chat.sees(&chat.in_dm(BEN, "Anyone there?"), "Anyone there?").await;
    let platforms = json!({ chat.name(): true, broken.name(): false });
    assert_eq!(
        readiness(&world).await,
        (503, json!({ "ready": false, "store": true, "platforms": platforms }))
    );
    assert_eq!(get(&world, "/healthz").await.0, 200);
}

async fn a_model_outage_ends_in_a_retry_button(mut world: World) {
    let chat = world.start().await;
    world.model.responds(|_| Script::error(503).retry_after(0));
    let failure = chat.card(&chat.in_dm(BEN, "What is this?"), "Retry").await;
    assert_holds(&failure.text, "The model scripted is unavailable");
    world.restart().await;
    world.model.will(Script::text("A shop."));
    chat.click(BEN, &failure, "Retry").await;
    chat.sees(&failure.place, "A shop.").await;
    assert_eq!(world.last_request().messages.len(), 1);
    assert_holds(world.last_request().last_user_text(), "What is this?");
    chat.refuses(BEN, &failure, "Retry", "no longer waiting").await;
}

async fn help_prints_the_commands_as_they_work_here(mut world: World) {
    let chat = world.start().await;
    let dm = chat.in_dm(BEN, "!help");
    chat.sees(&dm, &chat.typed("confirm T")).await;
    chat.in_dm(BEN, "/stauts");
    chat.sees(&dm, &format!("Did you mean {}?", chat.typed("status"))).await;
    assert!(world.model.requests().is_empty());
}

async fn new_forgets_the_conversation(mut world: World) {
    let chat = world.start().await;
    let proposal = world.proposal(BEN, &chat.dm(BEN)).await;
    chat.sees(&chat.in_dm(BEN, &chat.typed("new")), "This is a new conversation, about shop").await;
    chat.sees(&chat.in_dm(BEN, "Afresh"), "Afresh").await;
    assert_eq!(world.last_request().messages.len(), 1);
    assert_holds(&world.result(BEN, &proposal).await.text, "T1 is ready");
}

async fn a_second_daemon_on_the_same_postgres_is_refused(mut world: World) {
    world.use_postgres().await;
    a_second_daemon_on_the_same_database_is_refused(world).await;
}

async fn with_no_tokens_or_key_it_names_the_variables(mut world: World) {
    let tokens = world.chat().env().into_iter().map(|(variable, _)| variable);
    let variables: Vec<_> = tokens.chain(["MODEL_KEY"]).collect();
    for variable in &variables {
        world.unset_secret(variable);
    }
    world.launch();
    assert!(!world.exited().await.success());
    for variable in variables {
        world.logged(variable).await;
    }
}

async fn an_unknown_key_is_named_and_what_was_said_meanwhile_is_kept(mut world: World) {
    let chat = world.start().await;
    chat.sees(&chat.in_dm(BEN, "Before"), "Before").await;
    world.terminate().await;
    let dm = chat.in_dm(BEN, "Meanwhile");
    let mut daemon = tokio::process::Command::from(world.command());
    let sound = std::fs::read_to_string(world.config_file()).unwrap();
    std::fs::write(world.config_file(), format!("\nasistant = \"builtin\"\n{sound}")).unwrap();
    let refused = daemon.kill_on_drop(true).output().await.unwrap();
    assert!(!refused.status.success());
    assert_holds(&String::from_utf8_lossy(&refused.stderr), "threadgate.toml:2: asistant");
    assert_holds(&String::from_utf8_lossy(&refused.stderr), "`assistant`");
    world.start().await;
    chat.sees(&dm, "Meanwhile").await;
}

async fn a_rejected_model_key_is_reported_and_never_repeated(mut world: World) {
    let chat = world.start().await;
    world.model.will(Script::error(401).with_message("Incorrect API key: fake-model-key"));
    assert_holds(&chat.card(&chat.in_dm(BEN, "Hello"), "Retry").await.text, "key");
    assert_eq!(world.model.requests().len(), 1);
}

async fn status_follows_a_task_to_its_end(mut world: World) {
    let chat = world.start().await;
    let status = async |text| chat.sees(&chat.in_dm(BEN, &chat.typed("status")), text).await;
    let (running, hold) = world.running(BEN, &world.proposal(BEN, &chat.dm(BEN)).await, finishes()).await;
    status("T1 is running").await;
    hold.release();
    let result = chat.card(&running.place, "Accept").await;
    status("T1 is waiting for Accept").await;
    world.accept(BEN, &result).await;
    status("No task is open").await;
}

async fn get(world: &World, path: &str) -> (u16, String) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let response = client.get(world.url(path).await).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

async fn readiness(world: &World) -> (u16, Value) {
    let (status, body) = get(world, "/readyz").await;
    (status, serde_json::from_str(&body).unwrap())
}
