//! Where each provider is, and what genai must be told about it.

use std::time::Duration;

use anyhow::{Context, ensure};
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{Headers, ModelIden, ServiceTarget};
use secrecy::ExposeSecret;
use serde_json::json;
use url::Url;

use super::failure::Failure;
use crate::config::{ModelConfig, Provider};

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// Whether images are sent to this model. A self-hosted one gets them only if it is said to take them.
pub fn takes_images(model: &ModelConfig) -> bool {
    model.images.unwrap_or(match model.provider {
        Provider::Anthropic | Provider::Openai | Provider::Gemini => true,
        Provider::OpenaiCompatible | Provider::Ollama => false,
    })
}

pub(super) fn target(model: &ModelConfig) -> anyhow::Result<ServiceTarget> {
    let (adapter, own_url) = match model.provider {
        Provider::Anthropic => (AdapterKind::Anthropic, Some("https://api.anthropic.com/v1/")),
        Provider::Openai => (AdapterKind::OpenAIResp, Some("https://api.openai.com/v1/")),
        Provider::OpenaiCompatible => (AdapterKind::OpenAI, None),
        Provider::Gemini => (AdapterKind::Gemini, Some("https://generativelanguage.googleapis.com/v1beta/")),
        Provider::Ollama => (AdapterKind::Ollama, Some("http://localhost:11434/")),
    };
    let base = model.base_url.as_ref().map(Url::as_str).or(own_url);
    let base = Url::parse(base.with_context(|| format!("[models.{}] needs a base_url", model.name))?)?;
    let auth = match &model.api_key {
        Some(key) => AuthData::from_single(key.expose_secret()),
        // The only way to make genai send no `Authorization` header.
        None if model.provider == Provider::OpenaiCompatible => {
            AuthData::RequestOverride { url: below(&base, "chat/completions"), headers: Headers::default() }
        }
        None => AuthData::from_single(""),
    };
    let endpoint = Endpoint::from_owned(below(&base, ""));
    Ok(ServiceTarget { endpoint, auth, model: ModelIden::new(adapter, model.id.clone()) })
}

/// Keeps the base's last segment and its query, both of which `Url::join` would drop.
fn below(base: &Url, path: &str) -> String {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url.into()
}

pub(super) fn options(model: &ModelConfig, silence: Duration) -> anyhow::Result<ChatOptions> {
    let mut options = ChatOptions {
        capture_content: Some(true),
        capture_tool_calls: Some(true),
        capture_usage: Some(true),
        stream_header_timeout: Some(silence),
        stream_read_timeout: Some(silence),
        extra_body: model.extra_body.clone(),
        ..ChatOptions::default()
    };
    // Given no effort, genai cuts one off the end of an id such as `qwen3-max`. A budget is never sent.
    let no_effort = Some(ReasoningEffort::Budget(0));
    match model.provider {
        Provider::Anthropic => options.capture_reasoning_content = Some(true),
        Provider::Openai => {
            options.reasoning_effort = no_effort;
            // Without a key, genai turns off the provider's automatic caching.
            options.prompt_cache_key = Some("threadgate".to_owned());
            // The GPT-4 family does not reason, and refuses to be asked for its reasoning.
            if !model.id.starts_with("gpt-4") {
                options.capture_reasoning_content = Some(true);
                // Replaces genai's request for summaries, which nobody here reads.
                if let Some(body) = options.extra_body.get_or_insert(json!({})).as_object_mut() {
                    body.entry("reasoning").or_insert(json!({}));
                }
            }
        }
        Provider::OpenaiCompatible => {
            options.reasoning_effort = no_effort;
            options.capture_reasoning_content = Some(true);
        }
        Provider::Gemini => {}
        Provider::Ollama => {
            ensure!(
                model.extra_body.is_none(),
                "[models.{}] sets extra_body, which the ollama provider cannot send: \
                 put the setting in the model's Modelfile, or use provider = \"openai-compatible\"",
                model.name
            );
            let bearer = model.api_key.as_ref().map(|key| format!("Bearer {}", key.expose_secret()));
            options.extra_headers = bearer.map(|bearer| Headers::from(("Authorization".to_owned(), bearer)));
        }
    }
    Ok(options)
}

/// Reading the system's certificates takes longer than all of start-up, so it waits for the first
/// request, and a model reached over plain HTTP never pays for it.
pub(super) async fn connect(model: &ModelConfig) -> Result<genai::Client, Failure> {
    // An error only says that it was installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is the only provider built")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would carry the key to another host.
    let mut http = reqwest13::Client::builder()
        .connect_timeout(CONNECT_TIME)
        .redirect(reqwest13::redirect::Policy::none());
    if model.base_url.as_ref().map_or(model.provider == Provider::Ollama, |url| url.scheme() == "http") {
        http = http.tls_certs_only([]);
    }
    let built =
        tokio::task::spawn_blocking(|| http.build()).await.map_err(|error| Failure::unsendable(&error))?;
    let http = built.map_err(|error| Failure::unsendable(&error))?;
    Ok(genai::Client::builder().with_reqwest(http).build()?)
}
