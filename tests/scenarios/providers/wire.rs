//! What travels between the client and each provider when all goes well.

use serde_json::json;
use threadgate::agent::{BuiltinAgent, price_of};
use threadgate::config::Price;
use threadgate::domain::plan::{Money, Usage};
use threadgate_fakes::model::{Hold, PROVIDERS, Script};

use super::rig::{KEY, Rig, assert_holds, said};

#[tokio::test]
async fn a_plain_turn_is_one_small_request_and_stores_nothing() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model.will(Script::text("It adds ").then_text("the items."));
        assert_eq!(rig.ask("What does total do?").await.unwrap(), "It adds the items.");

        let [request] = &rig.model.requests()[..] else { panic!("{provider}: expected one request") };
        assert_eq!((&request.model, request.api_key.as_deref()), (&rig.config.models[0].id, Some(KEY)));
        assert_eq!(request.last_user_text(), "\"Requester\" says:\nWhat does total do?");
        assert_holds(&request.system, "Repository: shop");
        assert_eq!(
            request.tools.join(" "),
            "read_file list_files search git_log git_diff git_blame ask_user save_artifact propose"
        );
        assert!(request.bytes < 6300, "{provider}: {} bytes", request.bytes);
        assert!(rig.journal.0.read(|notes| notes.steps.is_empty()));
    }
}

#[tokio::test]
async fn text_is_previewed_as_it_comes_and_the_answer_waits_for_no_more_than_its_end() {
    for provider in PROVIDERS {
        let (rig, hold) = (Rig::new(provider).await, Hold::default());
        rig.model
            .will(Script::text("First, ").then_wait(&hold).then_text("second.").left_open(&Hold::default()));
        let watch = async {
            rig.journal.0.expect("a preview", |notes| (notes.preview == "First, ").then_some(())).await;
            hold.release();
        };
        assert_eq!(tokio::join!(rig.ask("Count."), watch).0.unwrap(), "First, second.");
    }
}

#[tokio::test]
async fn dropping_a_run_hangs_up_before_or_during_the_stream() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        let (before, during) = (Hold::default(), Hold::default());
        rig.model.will(Script::text("Never").held(&before)).will(Script::text("Half").then_wait(&during));
        for hold in [before, during] {
            tokio::select! {
                end = rig.ask("Think.") => panic!("{provider}: ended with {end:?}"),
                () = hold.reached() => {}
            }
            hold.hung_up().await;
        }
    }
}

#[tokio::test]
async fn parallel_calls_get_their_own_results() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        let line = |offset: u32| json!({"path": "cart.py", "offset": offset, "limit": 1});
        rig.model
            .will(Script::text("Reading.").then_call("read_file", line(1)).then_call("read_file", line(2)));
        rig.model.will(Script::text("Done."));
        assert_eq!(rig.ask("Read it.").await.unwrap(), "Done.");

        let request = rig.last_request();
        let [first, second] = request.tool_results()[..] else { panic!("{request:#?}") };
        assert_holds(first, "1\tdef total");
        assert_holds(second, "2\t    return");
        assert_eq!(rig.journal.0.read(|notes| notes.preview.clone()), "Done.");
    }
}

#[tokio::test]
async fn signatures_survive_storage_and_go_only_to_the_model_that_made_them() {
    for provider in ["anthropic", "openai", "gemini"] {
        let mut rig = Rig::new(provider).await;
        rig.model.will(Script::thinking("signed").then_text("Looking.").then_call("list_files", json!({})));
        rig.ask("Look.").await.unwrap();
        let stored = [vec![said("Look.")], rig.journal.entries()].concat();

        rig.answer(stored.clone()).await.unwrap();
        assert_eq!(rig.last_request().messages[1].signatures, ["signed"], "{provider}");
        rig.config.models[0].id = "another".to_owned();
        rig.answer(stored).await.unwrap();
        assert!(!rig.last_request().messages[1].signatures.contains(&"signed".to_owned()), "{provider}");
    }
}

#[tokio::test]
async fn an_answer_that_was_cut_off_says_so() {
    for provider in PROVIDERS {
        let rig = Rig::new(provider).await;
        rig.model.will(Script::text("It is").out_of_tokens());
        assert_holds(&rig.ask("Why?").await.unwrap(), "It is\n\n*The answer was cut off");
    }
    for provider in ["anthropic", "openai-compatible", "gemini"] {
        let rig = Rig::new(provider).await;
        rig.model.will(Script::empty().filtered());
        assert_holds(&rig.ask("Why?").await.unwrap(), "content filter");
    }
}

#[tokio::test]
async fn a_step_is_charged_at_the_models_price() {
    let cases = [
        ("anthropic", "claude-sonnet-5-6-20261101", None, 2240),
        ("openai", "gpt-6.2-sol", None, 2240),
        ("gemini", "gemini-3.1-pro-preview", None, 2480),
        ("openai-compatible", "gpt-6.2-sol", None, 0),
        ("ollama", "local", Some(Price { input: 1.0, output: 3.0 }), 1300),
    ];
    for (provider, id, price, cost) in cases {
        let mut rig = Rig::new(provider).await;
        (rig.config.models[0].id, rig.config.models[0].price) = (id.to_owned(), price);
        rig.model.will(Script::text("Done.").usage(1000, 100).cached(400));
        rig.build(Vec::new()).await;
        let usage = rig.journal.0.read(|notes| notes.steps[0].usage);
        assert_eq!(usage, Usage { tokens: 1100, cost: Money(cost) }, "{provider}");
        assert_eq!(price_of(&rig.config.models[0]).is_some(), cost > 0);
    }
}

#[tokio::test]
async fn a_server_that_counts_no_tokens_is_not_free() {
    let rig = Rig::any().await;
    rig.model.will(Script::text("Done.").usage(0, 0));
    rig.build(Vec::new()).await;
    assert!(rig.journal.0.read(|notes| notes.steps[0].usage.tokens) > 100);
}

#[tokio::test]
async fn extra_body_is_sent_or_refused_and_never_ignored() {
    for provider in PROVIDERS {
        let mut rig = Rig::new(provider).await;
        rig.config.models[0].extra_body = Some(json!({"top_k": 7}));
        if provider == "ollama" {
            let refusal = BuiltinAgent::new(&rig.config.models, &rig.config.policy.limits).err().unwrap();
            assert_holds(&refusal.to_string(), "[models.default] sets extra_body");
        } else {
            rig.ask("Hello.").await.unwrap();
            assert_eq!(rig.last_request().body["top_k"], 7, "{provider}");
        }
    }
}

#[tokio::test]
async fn a_local_server_needs_no_key_and_its_url_may_end_in_a_slash() {
    for provider in ["openai-compatible", "ollama"] {
        let mut rig = Rig::new(provider).await;
        rig.config.models[0].api_key = None;
        rig.config.models[0].base_url = Some(format!("{}/", rig.model.base_url(provider)).parse().unwrap());
        rig.ask("Hello.").await.unwrap();
        assert_eq!(rig.last_request().api_key, None);
    }
}

#[tokio::test]
async fn an_id_that_ends_like_an_effort_is_sent_whole() {
    for provider in ["openai", "openai-compatible"] {
        let mut rig = Rig::new(provider).await;
        rig.config.models[0].id = "qwen3-max".to_owned();
        rig.ask("Hello.").await.unwrap();
        let request = rig.last_request();
        assert_eq!(request.model, "qwen3-max");
        assert!(!request.body.to_string().contains("effort"), "{}", request.body);
    }
}
