//! The rules, as pure functions: no I/O, no clock and no runtime.

pub mod access;
pub mod admission;
pub mod approval;
pub mod audit;
pub mod command;
pub mod context;
pub mod conversation;
pub mod delivery;
pub mod excerpt;
pub mod export;
pub mod hearing;
pub mod help;
pub mod ids;
pub mod letter;
pub mod outcome;
pub mod permission;
pub mod plan;
pub mod policy;
pub mod refusal;
pub mod run;
pub mod status;
pub mod task;
pub mod transcript;
