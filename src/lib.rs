//! threadgate joins chat threads to one conversation engine. `docs/architecture.md` is the map.

pub mod agent;
pub mod attachments;
pub mod config;
pub mod domain;
pub mod workspace;
