//! Confinement without namespaces: a command sees the machine's own paths, and is refused nearly all of them.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use caps::CapSet;
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};

use super::{Cell, Route, seccomp, shell};

/// The first that keeps a command from killing its supervisor, or the daemon.
const VERSION: ABI = ABI::V6;
const DEVICES: [&str; 5] = ["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];
/// The rest of `/proc` shows every process's arguments, and Git's can hold a token.
const MACHINE_FACTS: [&str; 8] = [
    "/proc/cpuinfo",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/sys/vm",
    "/proc/uptime",
    "/proc/version",
    "/sys/devices/system/cpu",
];

type Grant = (PathBuf, BitFlags<AccessFs>);

/// Returns only if it fails.
pub fn enter(cell: &Cell, script: &str) -> anyhow::Result<ExitCode> {
    restrict(cell).context("cannot enter Landlock")?;
    // Root keeps none. Landlock has set no-new-privileges, so `exec` brings none back.
    for set in [CapSet::Effective, CapSet::Inheritable, CapSet::Permitted] {
        caps::clear(None, set).context("cannot give up capabilities")?;
    }
    seccomp::apply(&cell.route).context("cannot apply the seccomp filter")?;
    Err(shell(script).current_dir(&cell.reach.tree).exec().into())
}

fn restrict(cell: &Cell) -> anyhow::Result<()> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(AccessFs::from_all(VERSION))?.scope(Scope::from_all(VERSION))?;
    let mut ruleset = match cell.route {
        Route::Open => ruleset.create()?,
        Route::Closed => ruleset.handle_access(AccessNet::from_all(VERSION))?.create()?,
        Route::Proxy(port) => {
            let closed = ruleset.handle_access(AccessNet::from_all(VERSION))?.create()?;
            closed.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?
        }
    };
    for (path, access) in grants(cell) {
        ruleset = ruleset.add_rules(path_beneath_rules([path], access))?;
    }
    ruleset.restrict_self()?;
    Ok(())
}

fn grants(Cell { reach, scratch, .. }: &Cell) -> Vec<Grant> {
    let (read, all) = (AccessFs::from_read(VERSION), AccessFs::from_all(VERSION));
    let mut grants = vec![(reach.home.clone(), all), (scratch.clone(), all)];
    grants.extend(DEVICES.map(|device| (device.into(), AccessFs::ReadFile | AccessFs::WriteFile)));
    grants.extend(MACHINE_FACTS.map(|path| (path.into(), read)));
    for mount in &reach.readable {
        grant_except(&mut grants, &mount.real, read, &reach.hidden);
    }
    grant_except(&mut grants, &reach.tree, all, &reach.hidden);
    grants.extend(reach.is_users_tree().then(|| (reach.git.clone(), read)));
    grants
}

/// A rule covers all beneath it and cannot be narrowed, so a folder that holds an exception is granted piecemeal.
fn grant_except(grants: &mut Vec<Grant>, path: &Path, access: BitFlags<AccessFs>, exceptions: &[PathBuf]) {
    let inside: Vec<_> = exceptions.iter().filter(|exception| exception.starts_with(path)).collect();
    if inside.is_empty() {
        grants.push((path.to_owned(), access));
    } else if !inside.iter().any(|exception| *exception == path) {
        grants.push((path.to_owned(), AccessFs::ReadDir.into()));
        // A rule on a link would grant whatever it leads to.
        let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        for entry in entries.filter(|entry| !entry.is_symlink()) {
            grant_except(grants, &entry, access, exceptions);
        }
    }
}
