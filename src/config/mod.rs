//! The configuration, as the rest of the daemon sees it: checked, with defaults and secrets filled in.

mod access;
mod settings;

pub use access::check_principal;
pub use settings::{
    Config, DiscordConfig, GitAuthor, ModelConfig, Price, Provider, RepoConfig, SlackConfig, SlackTransport,
    TelegramConfig, TelegramWebhook, TranscriptionConfig,
};
