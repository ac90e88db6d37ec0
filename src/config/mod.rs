//! The configuration, as the rest of the daemon sees it: checked, with defaults and secrets filled in.
//!
//! Each section has a file that asks a [`table::Table`] for its keys. A reader notes what is wrong and
//! goes on, so one run names every mistake, and a key that no reader asked for is an unknown key.

mod access;
mod environment;
mod keys;
mod limits;
mod load;
mod models;
mod platforms;
mod remote;
mod report;
mod repos;
mod sandbox;
mod settings;
mod table;
mod values;

pub use access::check_principal;
pub use load::Sources;
pub use report::ConfigError;
pub use repos::BOUNDARIES;
pub use sandbox::{Backend, SandboxConfig};
pub use settings::{
    Config, ForgeConfig, ForgeKind, GitAuthor, Login, ModelConfig, Origin, Price, Provider, RepoConfig,
    TranscriptionConfig,
};
