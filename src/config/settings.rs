//! The resolved settings.

use std::net::SocketAddr;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use secrecy::SecretString;
use url::Url;

use crate::domain::policy::Policy;

#[derive(Debug)]
pub struct Config {
    /// Absolute.
    pub state_dir: PathBuf,
    /// The configuration file and its `.env`, which no tool or command may read.
    pub private_files: Vec<PathBuf>,
    /// `None` selects SQLite in `state_dir`.
    pub database_url: Option<SecretString>,
    pub timezone: TimeZone,
    pub policy: Policy,
    /// Never empty. The first is the default.
    pub models: Vec<ModelConfig>,
    /// The same repositories as `policy.repos`.
    pub repos: Vec<RepoConfig>,
    pub listen: SocketAddr,
}

#[derive(Clone, Debug)]
pub struct ModelConfig {
    /// The name of its `[models]` table.
    pub name: String,
    pub provider: Provider,
    pub id: String,
    /// `None` is the provider's own.
    pub base_url: Option<Url>,
    pub api_key: Option<SecretString>,
    /// Overrides the built-in price table.
    pub price: Option<Price>,
    /// Whether it takes images. `None` leaves that to the provider's default.
    pub images: Option<bool>,
    /// Merged into each request's body.
    pub extra_body: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    Anthropic,
    Openai,
    OpenaiCompatible,
    Gemini,
    Ollama,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

#[derive(Clone, Debug)]
pub struct RepoConfig {
    pub name: String,
    /// Absolute.
    pub path: PathBuf,
    /// `None` is the repository's own default branch.
    pub base: Option<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// The variables that commands get, with their values.
    pub env: Vec<(String, String)>,
    pub mounts: Vec<PathBuf>,
    pub git_author: GitAuthor,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitAuthor {
    pub name: String,
    pub email: String,
}
