//! `threadgate sandbox`: the parts of the sandbox that run in processes of their own.
//!
//! A process can confine only itself, and doing so between `fork` and `exec` would need `unsafe`.

mod escape;
mod family;
#[cfg(target_os = "linux")]
mod landlock;
mod relay;
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;
mod supervisor;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

pub(super) use self::escape::{ALL_REFUSED, Bait};
use super::profile::Reach;
use crate::config::Backend;

#[derive(clap::Subcommand)]
pub enum Role {
    /// Run a command, and end all that it started when it ends, passes a cap, or standard input closes
    Supervise { orders: String, script: String },
    /// Enter Landlock, and become the command
    #[cfg(target_os = "linux")]
    Landlock { cell: String, script: String },
    /// Try to reach what the probe set out
    Escape { bait: String },
}

impl Role {
    pub fn play(self) -> ExitCode {
        self.outcome().unwrap_or_else(|error| {
            eprintln!("{error:#}");
            ExitCode::from(126)
        })
    }

    fn outcome(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Supervise { orders, script } => supervisor::run(serde_json::from_str(&orders)?, &script),
            #[cfg(target_os = "linux")]
            Self::Landlock { cell, script } => landlock::enter(&serde_json::from_str(&cell)?, &script),
            Self::Escape { bait } => Ok(escape::attempt(&serde_json::from_str(&bait)?)),
        }
    }
}

/// What the daemon tells a supervisor.
#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub backend: Option<Backend>,
    pub reach: Reach,
    pub route: Route<PathBuf>,
    pub memory_bytes: u64,
    pub processes: u32,
}

/// A command's way to the network. The proxy is a socket to the supervisor, and a port to the command.
#[derive(Serialize, Deserialize)]
pub(super) enum Route<Address> {
    Closed,
    Proxy(Address),
    Open,
}

/// What Landlock or Seatbelt is to enforce.
#[derive(Serialize, Deserialize)]
struct Cell {
    reach: Reach,
    /// Stands in for `/tmp`, which others use too.
    scratch: PathBuf,
    route: Route<u16>,
}

impl Orders {
    /// The arguments that make our binary a supervisor.
    pub fn to_supervise(&self, script: &str) -> io::Result<[String; 5]> {
        arguments("supervise", self, script)
    }
}

fn arguments(role: &str, orders: &impl Serialize, script: &str) -> io::Result<[String; 5]> {
    Ok(["sandbox", role, "--", &serde_json::to_string(orders)?, script].map(str::to_owned))
}

fn shell(script: &str) -> std::process::Command {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", "--", script]);
    shell
}
