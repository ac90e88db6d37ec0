//! The built-in agent and its model client, against the fake of each provider and a real repository.

mod builds;
mod failures;
mod files;
mod histories;
mod leave;
mod prompts;
mod reviews;
mod rig;
mod turns;
mod wire;
