//! `[models.NAME]` and `[transcription]`.

use std::path::Path;

use secrecy::SecretString;

use super::environment::Environment;
use super::keys::same_word;
use super::table::Table;
use super::values::{dollars, flag, one_of, text};
use super::{ModelConfig, Price, Provider, TranscriptionConfig};

const DEFAULT_NAME: &str = "default";

const PROVIDERS: [Provider; 5] =
    [Provider::Anthropic, Provider::Openai, Provider::OpenaiCompatible, Provider::Gemini, Provider::Ollama];

/// A provider whose key is all that it takes to start.
struct Hosted {
    provider: Provider,
    key_variable: &'static str,
    model_id: &'static str,
}

/// In order of preference.
const HOSTED: [Hosted; 3] = [
    Hosted {
        provider: Provider::Anthropic,
        key_variable: "ANTHROPIC_API_KEY",
        model_id: "claude-sonnet-5-6",
    },
    Hosted { provider: Provider::Openai, key_variable: "OPENAI_API_KEY", model_id: "gpt-6.2-sol" },
    Hosted { provider: Provider::Gemini, key_variable: "GEMINI_API_KEY", model_id: "gemini-3.1-pro-preview" },
];

/// The one named `default` comes first, and the rest in the order of the file.
pub(super) fn read(root: &Table, env: &Environment, file: &Path) -> Vec<ModelConfig> {
    let mut tables = root.named_tables("models");
    if tables.is_empty() {
        return from_provider_key(root, env, file).into_iter().collect();
    }
    tables.sort_by_key(|(name, _)| !same_word(name, DEFAULT_NAME));
    tables.iter().filter_map(|(name, table)| model(name, table, env)).collect()
}

fn from_provider_key(root: &Table, env: &Environment, file: &Path) -> Option<ModelConfig> {
    let Some(hosted) = HOSTED.iter().find(|hosted| env.has(hosted.key_variable)) else {
        let variables = HOSTED.map(|hosted| hosted.key_variable).join(", ");
        let (location, file) = (env.location(), file.display());
        let advice =
            format!("no model is set. Set one of {variables} {location}, or add [models.default] to {file}");
        root.report.error(None, advice);
        return None;
    };
    Some(ModelConfig {
        name: DEFAULT_NAME.to_owned(),
        provider: hosted.provider,
        id: hosted.model_id.to_owned(),
        base_url: None,
        api_key: Some(root.report.check(None, env.secret(hosted.key_variable))?),
        price: None,
        images: None,
        extra_body: None,
    })
}

fn model(name: &str, table: &Table, env: &Environment) -> Option<ModelConfig> {
    let provider = table.require("provider", |value| one_of(value, &PROVIDERS.map(|it| (it.name(), it))));
    let hosted = HOSTED.iter().find(|hosted| Some(hosted.provider) == provider);
    let id = match hosted {
        Some(hosted) => table.get("id", text).or_else(|| Some(hosted.model_id.to_owned())),
        None => table.require("id", text),
    };
    let base_url = if provider == Some(Provider::OpenaiCompatible) {
        table.require("base_url", |value| env.web_url(value))
    } else {
        table.get("base_url", |value| env.web_url(value))
    };
    let api_key = api_key(table, env, hosted);
    let price = price(table);
    let images = table.get("images", flag);
    let extra_body = table.verbatim("extra_body").map(serde_json::Value::Object);
    let name = name.to_owned();
    Some(ModelConfig { name, provider: provider?, id: id?, base_url, api_key, price, images, extra_body })
}

/// The provider's usual variable stands in for `api_key_env`. A gateway at `base_url` may need no key.
fn api_key(table: &Table, env: &Environment, hosted: Option<&Hosted>) -> Option<SecretString> {
    if table.has("api_key_env") {
        return table.get("api_key_env", |name| env.named_secret(name));
    }
    let variable = hosted?.key_variable;
    if table.has("base_url") && !env.has(variable) {
        return None;
    }
    env.secret(variable).map_err(|message| table.error("provider", message)).ok()
}

fn price(model: &Table) -> Option<Price> {
    let table = model.has("price").then(|| model.table("price"))?;
    let (input, output) = (table.require("input", dollars), table.require("output", dollars));
    Some(Price { input: input?, output: output? })
}

pub(super) fn read_transcription(root: &Table, env: &Environment) -> Option<TranscriptionConfig> {
    let table = Some(root.table("transcription")).filter(|table| !table.is_empty())?;
    let url = table.require("url", |value| env.web_url(value));
    let model = table.require("model", text);
    let api_key = table.get("api_key_env", |name| env.named_secret(name));
    Some(TranscriptionConfig { url: url?, model: model?, api_key })
}
