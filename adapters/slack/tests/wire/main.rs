//! The real adapter against the fake workspace, with a recording inbox in the engine's place.

mod connection;
mod downtime;
mod files;
mod messages;
mod presses;
mod rendering;
mod rig;
mod sending;
mod streaming;
mod webhook;
