//! The platforms' published specifications, read from the folder that `THREADGATE_SPECS` names.

use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::Value;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folder = std::env::var_os("THREADGATE_SPECS").filter(|folder| !folder.is_empty());
    if folder.is_none() {
        // Not `eprintln!`, which the test harness would swallow.
        let _ = writeln!(std::io::stderr(), "THREADGATE_SPECS is not set, so the spec check is off.");
    }
    folder.map(PathBuf::from)
});

/// One file of the specifications, or `None` when the check is off.
pub fn load(path: &str) -> Option<Value> {
    let path = FOLDER.as_ref()?.join(path);
    let json = std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    Some(serde_json::from_slice(&json).unwrap_or_else(|error| panic!("{}: {error}", path.display())))
}
