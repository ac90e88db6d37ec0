//! The configuration, as the rest of the daemon sees it: checked, with defaults and secrets filled in.

mod settings;

pub use settings::{Config, GitAuthor, ModelConfig, Price, Provider, RepoConfig};
