//! Finds a program on the daemon's own `PATH`, which is not the one that the program is given.

use std::path::PathBuf;

/// A relative entry would lead into whatever folder the program is started in.
pub fn find(name: &str) -> Option<PathBuf> {
    which::which_all_global(name).ok()?.find(|path| path.is_absolute())
}
