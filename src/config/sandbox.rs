//! `[sandbox]`, the sandbox's caps in `[limits]`, and a repository's `hosts`.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use super::table::{Parsed, Table};
use super::values::{count, flag, one_of};

const BACKENDS: [(&str, Backend); 3] =
    [("bubblewrap", Backend::Bubblewrap), ("landlock", Backend::Landlock), ("seatbelt", Backend::Seatbelt)];

#[derive(Clone, Debug)]
pub struct SandboxConfig {
    /// The daemon's own binary, which watches over each command.
    pub program: PathBuf,
    /// Those to try, in order. With none, a command runs only by an admin's leave.
    pub backends: Vec<Backend>,
    /// Whether commands get the toolchains that the daemon's `PATH` leads to.
    pub toolchains: bool,
    /// Whether a task gets its hosts under Landlock, which cannot keep it to them.
    pub hosts_under_landlock: bool,
    /// For one command and all that it starts.
    pub memory_bytes: u64,
    pub processes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backend {
    Bubblewrap,
    Landlock,
    Seatbelt,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "Seatbelt",
        })
    }
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            program: std::env::current_exe().unwrap_or_default(),
            backends: match cfg!(target_os = "macos") {
                true => vec![Backend::Seatbelt],
                false => vec![Backend::Bubblewrap, Backend::Landlock],
            },
            toolchains: true,
            hosts_under_landlock: false,
            memory_bytes: 8_000_000_000,
            processes: 1024,
        }
    }
}

pub(super) fn read(table: &Table, limits: &Table) -> SandboxConfig {
    let default = SandboxConfig::default();
    SandboxConfig {
        program: default.program,
        backends: table.list("backends", |value| one_of(value, &BACKENDS)).unwrap_or(default.backends),
        toolchains: table.get("toolchains", flag).unwrap_or(default.toolchains),
        hosts_under_landlock: table.get("hosts_under_landlock", flag).unwrap_or(default.hosts_under_landlock),
        memory_bytes: limits.get("command_memory_bytes", count).unwrap_or(default.memory_bytes),
        processes: limits.get("command_processes", count).unwrap_or(default.processes),
    }
}

/// A name or address with an optional port, as a client would spell it to the proxy.
pub(super) fn host(value: &str) -> Parsed<String> {
    // The value is not repeated, since a pasted URL may hold a password.
    let advice = "expected a host and an optional port, such as packages.example.com or 10.0.0.5:8443, with no \
                  https://, path or *";
    if value.contains(['/', '\\', '@', '?', '#', '*']) {
        return Err(advice.to_owned());
    }
    // No port is this scheme's default, so none is dropped.
    let url = Url::parse(&format!("host://{value}")).map_err(|_| advice)?;
    let name = Host::parse(url.host_str().unwrap_or_default().trim_end_matches('.')).map_err(|_| advice)?;
    Ok(url.port().map_or_else(|| name.to_string(), |port| format!("{name}:{port}")))
}
