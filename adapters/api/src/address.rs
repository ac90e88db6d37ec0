//! Names for people, places and messages. Only the adapter that made an id may look inside it.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! opaque_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(id: impl Into<String>) -> Self {
                Self(id.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

opaque_id!(
    /// The lower-case name that starts an access entry, such as `slack`.
    Platform
);
opaque_id!(
    /// The platform's own id for a user, as it is written in an access entry.
    UserId
);
opaque_id!(
    /// Unique on its platform, and enough to post there after a restart.
    ThreadId
);
opaque_id!(
    /// Unique on its platform, and enough to edit that message after a restart.
    MessageId
);

/// A place on a platform.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Thread {
    pub platform: Platform,
    pub id: ThreadId,
    pub kind: ThreadKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ThreadKind {
    /// One person and the bot: a DM, or a thread or topic inside one.
    Direct,
    /// A thread or topic that others can read and join. It holds one conversation at a time.
    Shared,
    /// A chat with no threads, where conversations interleave and replies tell them apart.
    Flat,
}

impl Thread {
    /// A user's DM. Its id is the user's on every platform, so the engine can write to someone first.
    pub fn direct(platform: Platform, user: &UserId) -> Self {
        Self { platform, id: ThreadId::new(user.as_str()), kind: ThreadKind::Direct }
    }
}
