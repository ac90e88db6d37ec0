//! The real adapter against the fake Bot API.

mod connection;
mod failures;
mod files;
mod hearing;
mod rendering;
mod rig;
mod sending;
mod webhook;
