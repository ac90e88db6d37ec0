//! Loopback stand-ins for the chat platforms, the model providers and the forges. They speak the true
//! wire protocols, enforce the platforms' limits, and can be told to fail.

pub mod discord;
pub mod forge;
mod inbox;
pub mod markdown;
pub mod model;
mod platform;
mod remote;
mod repo;
mod server;
pub mod slack;
pub mod specs;
mod stage;
pub mod telegram;
mod watched;

pub use inbox::RecordingInbox;
pub use platform::{FakePlatform, File, Place, Pressed, Said, Say, User};
pub use remote::{Merge, TestRemote};
pub use repo::TestRepo;
pub use server::Server;
pub use stage::{CallKind, CallRecord, Fault, Post, Scene, Stage};
pub use watched::Watched;
