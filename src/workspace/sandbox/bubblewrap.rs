//! Confinement by namespaces: a command finds nothing but what it may reach.

use std::collections::BTreeSet;
use std::mem;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::helper::{Orders, Route};
use super::profile::Reach;
use crate::workspace::error::{Result, WorkspaceError};
use crate::workspace::program;

/// Where commands find the copy.
pub const TREE: &str = "/threadgate/repo";
const HOME: &str = "/threadgate/home";
const SUPERVISOR: &str = "/threadgate/supervisor";
const PROXY: &str = "/threadgate/proxy";

/// Starts the supervisor inside, and rewrites its orders with the paths that it will find there.
pub fn around(supervisor: &Path, orders: &mut Orders) -> Result<Command> {
    let missing = || WorkspaceError::CouldNotStart("bwrap is not installed".to_owned());
    let mut command = Command::new(program::find("bwrap").ok_or_else(missing)?);
    // A Ctrl-C at the daemon's terminal is for the daemon.
    command.process_group(0);
    command.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
    // Nothing inside can kill the first process, and all else ends with it.
    command.args(["--as-pid-1", "--die-with-parent", "--new-session"]);
    command.args(["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]);
    for in_memory in ["/tmp", "/dev/shm"] {
        command.args(["--size", &orders.memory_bytes.to_string(), "--tmpfs", in_memory]);
    }
    command.args(["--remount-ro", "/dev"]);

    let git = Path::new(TREE).join(".git");
    let inside = Reach { tree: TREE.into(), git: git.clone(), home: HOME.into(), ..Reach::default() };
    let reach = mem::replace(&mut orders.reach, inside);
    for mount in &reach.readable {
        command.arg("--ro-bind").args([&mount.real, &mount.name]);
    }
    command.arg("--bind").arg(&reach.home).arg(HOME);
    command.arg("--bind").arg(&reach.tree).arg(TREE);
    mask(&mut command, &reach);
    // A linked worktree's `.git` is a file, which stays masked. Nor is a link followed that a command left.
    if reach.tree.join(".git").symlink_metadata().is_ok_and(|found| found.is_dir()) {
        command.arg("--ro-bind").args([&reach.git, &git]);
    }

    match &mut orders.route {
        Route::Open => command.arg("--share-net"),
        Route::Proxy(socket) => command.arg("--ro-bind").arg(mem::replace(socket, PROXY.into())).arg(PROXY),
        Route::Closed => &mut command,
    };
    command.arg("--ro-bind").arg(supervisor).arg(SUPERVISOR);
    command.args(["--remount-ro", "/", "--", SUPERVISOR]);
    Ok(command)
}

fn mask(command: &mut Command, reach: &Reach) {
    // Moving a folder would take what it holds from under the next command's mask. A mount cannot be moved.
    let in_tree = reach.hidden.iter().filter_map(|hidden| hidden.strip_prefix(&reach.tree).ok());
    let folders: BTreeSet<_> = in_tree.flat_map(|hidden| hidden.ancestors().skip(1)).collect();
    for folder in folders.into_iter().filter(|folder| !folder.is_empty()) {
        command.arg("--bind").args([reach.tree.join(folder), Path::new(TREE).join(folder)]);
    }
    let mounts = reach.readable.iter().map(|mount| (&*mount.real, &*mount.name));
    for (real, name) in mounts.chain([(&*reach.tree, Path::new(TREE))]) {
        for hidden in &reach.hidden {
            let Ok(inner) = hidden.strip_prefix(real) else { continue };
            let place: PathBuf = name.iter().chain(inner).collect();
            if hidden.is_dir() {
                command.arg("--tmpfs").arg(&place).arg("--remount-ro").arg(&place);
            } else {
                // As a device it reads as empty, which Git and npm take better than a refusal.
                command.args(["--dev-bind", "/dev/null"]).arg(&place);
            }
        }
    }
}
