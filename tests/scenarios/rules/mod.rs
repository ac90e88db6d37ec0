//! Properties of the pure rules. None depends on how a card is worded.

mod access;
pub mod cast;
mod commands;
mod dice;
mod excerpts;
mod walks;
mod world;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7420),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    }
}
