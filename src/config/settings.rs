//! The resolved settings.

use std::net::SocketAddr;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use secrecy::SecretString;
use url::Url;

use super::sandbox::SandboxConfig;
use crate::domain::plan::Boundary;
use crate::domain::policy::Policy;

#[derive(Debug)]
pub struct Config {
    /// The file that was read, if there is one.
    pub file: Option<PathBuf>,
    /// Absolute.
    pub state_dir: PathBuf,
    /// The configuration file and its `.env`, which no tool or command may read. They may not exist.
    pub private_files: Vec<PathBuf>,
    /// `None` selects SQLite in `state_dir`.
    pub database_url: Option<SecretString>,
    pub timezone: TimeZone,
    pub policy: Policy,
    /// Never empty. The first is the default.
    pub models: Vec<ModelConfig>,
    /// The same repositories as `policy.repos`.
    pub repos: Vec<RepoConfig>,
    pub sandbox: SandboxConfig,
    pub listen: SocketAddr,
    /// At least one platform is on.
    pub slack: Option<threadgate_slack::Settings>,
    pub telegram: Option<threadgate_telegram::Settings>,
    pub discord: Option<threadgate_discord::Settings>,
    pub transcription: Option<TranscriptionConfig>,
    /// Every token, key and password above, so that output can be masked.
    pub secrets: Vec<SecretString>,
    /// What is set but has no effect, each with its place in the file.
    pub warnings: Vec<String>,
}

/// An OpenAI-compatible endpoint for voice notes.
#[derive(Clone, Debug)]
pub struct TranscriptionConfig {
    /// The API's base, such as `https://api.openai.com/v1`.
    pub url: Url,
    pub model: String,
    pub api_key: Option<SecretString>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Anthropic,
    Openai,
    OpenaiCompatible,
    Gemini,
    Ollama,
}

impl Provider {
    /// As the file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Openai => "openai",
            Self::OpenaiCompatible => "openai-compatible",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub input: f64,
    pub output: f64,
}

#[derive(Clone, Debug)]
pub struct RepoConfig {
    pub name: String,
    /// Absolute. With an `origin`, it is where our clone goes.
    pub path: PathBuf,
    pub origin: Option<Origin>,
    /// The furthest that an accepted change may go.
    pub boundary: Boundary,
    pub forge: Option<ForgeConfig>,
    /// `None` is the repository's own default branch.
    pub base: Option<String>,
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    /// The variables that commands get, with their values.
    pub env: Vec<(String, String)>,
    pub mounts: Vec<PathBuf>,
    /// What a proposal may ask to reach: names or addresses in lower case, each with an optional port.
    pub hosts: Vec<String>,
    pub git_author: GitAuthor,
}

impl RepoConfig {
    /// What a repository of ours that belongs to this name is called in `state_dir`.
    pub fn folder_name(name: &str) -> String {
        url::form_urlencoded::byte_serialize(name.as_bytes()).chain([".git"]).collect()
    }

    /// A clone of ours and a bare repository have none.
    pub fn has_working_files(&self) -> bool {
        self.path.join(".git").exists()
    }
}

/// A repository's `url`.
#[derive(Clone, Debug)]
pub struct Origin {
    /// Without the login, so it may be shown.
    pub url: String,
    pub login: Option<Login>,
}

#[derive(Clone, Debug)]
pub struct Login {
    pub user: SecretString,
    pub password: SecretString,
}

/// What is not given is worked out from the remote.
#[derive(Clone, Debug)]
pub struct ForgeConfig {
    pub kind: Option<ForgeKind>,
    pub api: Option<Url>,
    pub token: SecretString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeKind {
    GitHub,
    GitLab,
}

impl ForgeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitAuthor {
    pub name: String,
    pub email: String,
}
