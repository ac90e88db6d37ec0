//! Our own identifiers, and where new ones come from.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

macro_rules! numeric_id {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl From<i64> for $name {
            fn from(id: i64) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    )*};
}

numeric_id! {
    PersonId "",
    ConversationId "",
    /// One entry of a transcript.
    EntryId "",
    RunId "",
    /// One message of ours in one thread.
    PostId "",
    /// Counted from 1, since people type it.
    TaskId "T",
}

/// Hands out increasing ids without asking the store: the time, then a counter that starts at a
/// seed, so that two nodes are unlikely to meet.
#[derive(Debug)]
pub struct IdSource {
    last: i64,
    seed: i64,
}

impl IdSource {
    const COUNTER_BITS: u32 = 20;

    /// Every id will be above `floor`, even if the clock has gone back.
    pub fn new(floor: i64, seed: u32) -> Self {
        Self { last: floor, seed: i64::from(seed) % (1 << Self::COUNTER_BITS) }
    }

    pub fn next<Id: From<i64>>(&mut self, now: Timestamp) -> Id {
        self.last = ((now.as_millisecond() << Self::COUNTER_BITS) | self.seed).max(self.last + 1);
        self.last.into()
    }
}
