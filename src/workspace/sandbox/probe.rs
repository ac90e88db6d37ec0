//! Sets out bait of our own, and has a confined command try to take it.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use tempfile::TempDir;

use super::helper::{ALL_REFUSED, Bait};
use super::{CommandOutput, Network, Profile, Sandbox};
use crate::config::Backend;
use crate::workspace::error::{Result, WorkspaceError, failed_to};

const PATIENCE: Duration = Duration::from_secs(30);
const SCRIPT: &str = r#"echo >inside && "$PROGRAM" sandbox escape "$BAIT""#;

impl Sandbox {
    pub(super) async fn choose_backend(&self) -> Result<Backend, String> {
        let mut problems = Vec::new();
        for &backend in &self.config.backends {
            let cause = match self.try_to_get_out(backend).await {
                Ok(CommandOutput { exit_code: Some(0), output }) if output.trim() == ALL_REFUSED => {
                    if !problems.is_empty() {
                        let why = problems.join(". ");
                        tracing::warn!(
                            "{why}. {backend} confines commands instead: see its limits in docs/sandbox.md"
                        );
                    }
                    return Ok(backend);
                }
                Ok(ran) => format!("it did not confine a test command: {}", ran.output.trim()),
                Err(WorkspaceError::CouldNotStart(cause)) => cause,
                Err(error) => error.to_string(),
            };
            problems.push(format!("{backend} does not work here ({cause}). {}", needs(backend)));
        }
        match problems.is_empty() {
            true => Err("`backends` in [sandbox] is empty".to_owned()),
            false => Err(format!("{}. See docs/sandbox.md, then restart threadgate", problems.join(". "))),
        }
    }

    async fn try_to_get_out(&self, backend: Backend) -> Result<CommandOutput> {
        let (outside, bait, _held_open) = set_out_bait().map_err(failed_to("prepare the probe"))?;
        let program = self.config.program.clone();
        let env = [("PROGRAM".to_owned(), program.display().to_string()), ("BAIT".to_owned(), bait)];
        let (tree, home) = (outside.path().join("tree"), outside.path().join("home"));
        let profile = Profile {
            git: tree.join(".git"),
            tree,
            home,
            mounts: &[program],
            env: &env,
            network: Network::Off,
        };
        // A granted host, never asked for, makes this the loosest profile that a model's command gets.
        self.run(Some(backend), &profile, &["probe.invalid".to_owned()], SCRIPT, PATIENCE).await
    }
}

fn set_out_bait() -> io::Result<(TempDir, String, impl Send)> {
    let outside = tempfile::tempdir()?;
    let [file, socket, tree, home] =
        ["secret", "socket", "tree", "home"].map(|name| outside.path().join(name));
    fs::create_dir_all(tree.join(".git"))?;
    fs::create_dir(home)?;
    let secret = format!("{:x}", rand::random::<u128>());
    fs::write(&file, &secret)?;
    let (open_file, tcp) = (File::open(&file)?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
    let unix = UnixListener::bind(&socket)?;
    let through_proc = format!("/proc/{}/fd/{}", std::process::id(), open_file.as_raw_fd()).into();
    let bait = Bait { secret, file, through_proc, socket, address: tcp.local_addr()? };
    Ok((outside, serde_json::to_string(&bait)?, (open_file, tcp, unix)))
}

fn needs(backend: Backend) -> &'static str {
    match backend {
        Backend::Bubblewrap => {
            "It needs version 0.8 or later (`apt install bubblewrap` or `dnf install bubblewrap`) and \
             unprivileged user namespaces"
        }
        Backend::Landlock => "It needs Linux 6.12 or later, with Landlock and seccomp on",
        Backend::Seatbelt => "It needs macOS, and a daemon that is not in a sandbox itself",
    }
}
