//! What a build may have to ask before it does.

use serde::{Deserialize, Serialize};

/// One call, exactly as it would happen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    Command(String),
    Write { path: String, diff: String },
}
