//! The rules, as pure functions: no I/O, no clock and no runtime.

pub mod access;
pub mod approval;
pub mod ids;
pub mod outcome;
pub mod plan;
pub mod policy;
pub mod transcript;
