//! threadgate joins chat threads to one conversation engine. `docs/architecture.md` is the map.

pub mod agent;
pub mod attachments;
pub mod cli;
pub mod config;
pub mod console;
pub mod domain;
pub mod engine;
pub mod logging;
pub mod platforms;
pub mod store;
pub mod workspace;
