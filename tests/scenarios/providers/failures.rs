//! Each provider failing, and what a person is then told.

use std::time::{Duration, SystemTime};

use threadgate_fakes::model::{Hold, PROVIDERS, Script};

use super::rig::{KEY, Rig, assert_holds, replied, said};

#[tokio::test]
async fn a_passing_failure_is_retried_and_its_preview_is_withdrawn() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model
            .will(Script::error(503))
            .will(Script::text("Cut").cut())
            .will(Script::text("Broke").then_fail());
        rig.model.will(Script::text("Whole."));
        assert_eq!(rig.ask("Hello.").await.unwrap(), "Whole.", "{provider}");
        assert_eq!(rig.journal.0.read(|notes| notes.preview.clone()), "Whole.");
    }
}

#[tokio::test]
async fn an_outage_ends_after_four_attempts_in_the_providers_words_without_the_key() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model.responds(|_| Script::error(500).with_message(&format!("no route\nfor {KEY}")));
        let error = rig.ask("Hello.").await.unwrap_err();
        assert_holds(&error, "is unavailable (HTTP 500 no route for [key]). Try again");
        assert_eq!(rig.model.requests().len(), 4);
    }
}

#[tokio::test]
async fn retry_after_replaces_the_back_off_unless_it_is_too_long_to_wait() {
    for provider in PROVIDERS {
        let mut rig = Rig::new(provider).await;
        // Longer than the client ever waits, so only `Retry-After` can lead to another attempt.
        rig.patience.first_wait = Duration::from_secs(3600);
        let past = httpdate::fmt_http_date(SystemTime::UNIX_EPOCH);
        rig.model.will(Script::error(429).retry_after(0)).will(Script::error(503).retry_after(past));
        rig.model.will(Script::error(429).retry_after(600));
        assert_holds(&rig.ask("Hello.").await.unwrap_err(), "Try again in 10 minutes.");
        assert_eq!(rig.model.requests().len(), 3);
    }
}

#[tokio::test]
async fn a_lasting_failure_is_tried_once_and_names_the_fix() {
    let cases = [
        (401, "Incorrect key: sk-s3cr3t***", "rejected the API key. Set a valid one for [models.default]"),
        (400, "API key not valid.", "rejected the API key"),
        (402, "Payment required", "Add credit"),
        (404, "no such model", "Check id and base_url in [models.default]"),
        (400, "unknown field top_k", "refused the request (HTTP 400 unknown field top_k)"),
        (400, "prompt is too long", "use a model with a larger context"),
    ];
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        for (status, message, fix) in cases {
            rig.model.will(Script::error(status).with_message(message));
            let error = rig.ask("Hello.").await.unwrap_err();
            assert_holds(&error, fix);
            assert!(!error.contains("s3cr3t"), "{error}");
        }
        assert_eq!(rig.model.requests().len(), cases.len());
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_reported_without_its_url() {
    let mut rig = Rig::any().await;
    // Bound, so that nobody else gets the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1?token=s3cr3t", socket.local_addr().unwrap());
    rig.config.models[0].base_url = Some(url.parse().unwrap());
    let error = rig.ask("Hello.").await.unwrap_err();
    assert_holds(&error, "cannot be reached (Connection refused");
    assert!(!error.contains("s3cr3t"), "{error}");
}

#[tokio::test]
async fn silence_before_or_during_the_stream_is_given_up_on() {
    for provider in PROVIDERS {
        let mut rig = Rig::new(provider).await;
        rig.patience.silence = Duration::from_millis(50);
        let never = Hold::default();
        rig.model.will(Script::empty().held(&never));
        rig.model.responds(move |_| Script::text("Half").then_wait(&never));
        assert_holds(&rig.ask("Hello.").await.unwrap_err(), "stopped responding");
    }
}

#[tokio::test]
async fn an_empty_answer_is_a_failure_and_not_a_blank_message() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        for script in [Script::empty(), Script::text(" \n")] {
            rig.model.will(script);
            assert_holds(&rig.ask("Hello.").await.unwrap_err(), "empty answer");
        }
    }
}

#[tokio::test]
async fn a_model_with_a_small_context_gets_a_shorter_history() {
    let rig = Rig::any().await;
    rig.model.responds(|request| match request.bytes {
        ..30_000 => Script::echo(request),
        _ => Script::error(400).with_message("This model's maximum context length is 8192 tokens."),
    });
    let earlier = (0..50).flat_map(|_| [said("And?"), replied(&"word ".repeat(400))]);
    assert_holds(&rig.answer(earlier.chain([said("The newest.")]).collect()).await.unwrap(), "The newest.");
}
