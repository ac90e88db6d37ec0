//! Who answers turns and builds tasks.

mod builtin;
mod model;
mod runtime;

pub use builtin::BuiltinAgent;
pub use model::{Patience, price_of, takes_images};
pub use runtime::{Brief, BuildEnd, Journal, Leave, RunError, Runtime, Step, TurnEnd};
