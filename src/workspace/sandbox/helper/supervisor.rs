//! Stands between the daemon and one command, out of the command's reach, and outlives all that it starts.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use std::{env, thread};

use anyhow::Context;
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, setsid, wait};

use super::family::Family;
use super::{Cell, Orders, Route, arguments, relay, seatbelt, shell};
use crate::config::Backend;

/// Resource limits cannot count a whole family, and few daemons are given a cgroup to divide. So it is measured.
const MEASURE_EVERY: Duration = Duration::from_millis(100);
const KILLED: u8 = 128 + 9;
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

pub fn run(orders: Orders, script: &str) -> anyhow::Result<ExitCode> {
    // This leaves the daemon's terminal. Under bubblewrap that is done already.
    let _ = setsid();
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{DumpableBehavior, getpid, set_child_subreaper, set_dumpable_behavior};
        set_child_subreaper(Some(getpid()))?;
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    }
    let scratch = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
    let route = match orders.route {
        Route::Closed => Route::Closed,
        Route::Proxy(socket) => Route::Proxy(relay::start(socket).context("cannot relay to the proxy")?),
        Route::Open => Route::Open,
    };
    let cell = Cell { reach: orders.reach, scratch: scratch.path().canonicalize()?, route };
    let child = command(orders.backend, &cell, script)?.spawn()?;
    let family = Family::of(Pid::from_child(&child));

    let (ended, ending) = mpsc::channel();
    let (leader, hung_up) = (family.leader, ended.clone());
    let reaper = thread::spawn(move || reap(leader, &ended));
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        hung_up.send(KILLED)
    });
    let outcome = loop {
        if let Ok(exit_code) = ending.recv_timeout(MEASURE_EVERY) {
            break Ok(exit_code);
        }
        let members = family.members();
        if members.len() > orders.processes as usize {
            break Err(format!("ran more than {} processes at once (`command_processes`)", orders.processes));
        }
        if members.iter().map(|member| member.memory_bytes).sum::<u64>() > orders.memory_bytes {
            break Err(format!(
                "used more than {} bytes of memory (`command_memory_bytes`)",
                orders.memory_bytes
            ));
        }
    };
    family.kill();
    // Whatever was born during one round dies in the next.
    while !reaper.is_finished() {
        thread::sleep(Duration::from_millis(1));
        family.kill();
    }
    Ok(ExitCode::from(outcome.unwrap_or_else(|excess| {
        let _ = writeln!(io::stdout(), "\n[threadgate ended the command, which {excess}]");
        KILLED
    })))
}

fn command(backend: Option<Backend>, cell: &Cell, script: &str) -> io::Result<Command> {
    let mut command = match backend {
        Some(Backend::Bubblewrap) | None => shell(script),
        Some(Backend::Seatbelt) => seatbelt::around(cell, &shell(script)),
        Some(Backend::Landlock) => {
            let mut ourselves = Command::new(env::current_exe()?);
            ourselves.args(arguments("landlock", cell, script)?);
            ourselves
        }
    };
    // Until it is confined, our binary stays out of the tree, where a relative library path could lead it.
    if backend != Some(Backend::Landlock) {
        command.current_dir(&cell.reach.tree);
    }
    if backend.is_some() && cell.reach.is_users_tree() {
        command.env("GIT_DIR", &cell.reach.git).env("GIT_WORK_TREE", &cell.reach.tree);
    }
    if let Route::Proxy(port) = cell.route {
        command.envs(PROXY_VARIABLES.map(|name| (name, format!("http://127.0.0.1:{port}"))));
    }
    command.env("TMPDIR", &cell.scratch).process_group(0);
    command.stdin(Stdio::null()).stderr(io::stdout());
    Ok(command)
}

/// Reports how the leader ended, and returns once no child is left.
fn reap(leader: Pid, ended: &Sender<u8>) {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((child, status))) if child == leader => {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                let _ = ended.send(code.and_then(|code| code.try_into().ok()).unwrap_or(KILLED));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}
