//! Runs commands under bubblewrap, which is trusted only after a probe has seen it confine one.

mod output;
mod profile;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;

use self::output::HeadAndTail;
pub use self::profile::{Network, Profile, TREE};
use super::error::{Result, WorkspaceError, failed_to};
use super::path::PrivatePaths;
use crate::domain::approval::UnconfinedLeave;
use crate::domain::policy::Limits;

/// Linux takes no longer argument.
const COMMAND_BYTES: usize = (128 << 10) - 1;
const PROBE_PATIENCE: Duration = Duration::from_secs(30);

/// Runs `$1`, and ends it when our end of its standard input closes. That covers the moment at the
/// start before `--die-with-parent` takes hold. Standard error is left to bubblewrap's own complaints.
const LAUNCHER: &str = r#"exec 3<&0 </dev/null 2>&1
( (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & )
exec /bin/sh -c -- "$1" 3<&-"#;

const PROBE: &str = r#"echo >inside && [ ! -e "$OUTSIDE" ] && [ ! -w /usr ] && [ ! -w .git ] &&
[ "$(readlink /proc/self/ns/net)" != "$OUR_NETWORK" ]"#;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandOutput {
    /// `None` if it was ended at the time limit.
    pub exit_code: Option<i32>,
    /// Standard output and error as they came. Past the stored limit, the middle is left out.
    pub output: String,
}

#[derive(Debug)]
pub struct Sandbox {
    private: PrivatePaths,
    command_time: Duration,
    output_bytes: usize,
    probed: OnceCell<Result<PathBuf, String>>,
}

/// Runs one task's commands.
#[derive(Clone, Debug)]
pub struct Shell {
    sandbox: Arc<Sandbox>,
    leave: Option<UnconfinedLeave>,
}

impl Shell {
    /// Dropping the future ends the command and all that it started.
    pub async fn run(&self, profile: &Profile<'_>, script: &str) -> Result<CommandOutput> {
        if script.len() > COMMAND_BYTES {
            let cause = format!("it is longer than {COMMAND_BYTES} bytes. Write it to a file and run that");
            return Err(WorkspaceError::CouldNotStart(cause));
        }
        let command = match self.sandbox.program().await {
            Ok(bwrap) => profile.command(bwrap, &self.sandbox.private)?,
            Err(_) if self.leave.as_ref().is_some_and(|leave| leave.covers(script)) => profile.unconfined(),
            Err(problem) => return Err(problem),
        };
        self.sandbox.run_under(command, script, self.sandbox.command_time).await
    }
}

impl Sandbox {
    pub fn new(private: PrivatePaths, limits: &Limits) -> Self {
        let (command_time, output_bytes) = (limits.command_time, limits.stored_result_bytes);
        Self { private, command_time, output_bytes, probed: OnceCell::new() }
    }

    /// The bubblewrap that passed the probe.
    pub async fn program(&self) -> Result<&Path> {
        let probed = self.probed.get_or_init(|| self.probe()).await;
        probed.as_deref().map_err(|problem| WorkspaceError::NoSandbox(problem.clone()))
    }

    pub fn shell(self: &Arc<Self>, leave: Option<&UnconfinedLeave>) -> Shell {
        Shell { sandbox: self.clone(), leave: leave.cloned() }
    }

    async fn run_under(
        &self,
        mut command: Command,
        script: &str,
        patience: Duration,
    ) -> Result<CommandOutput> {
        let could_not_start = |error: io::Error| WorkspaceError::CouldNotStart(error.to_string());
        command.args(["/bin/sh", "-c", LAUNCHER, "sh", script]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group(command.spawn().map_err(could_not_start)?);
        let child = &mut group.0;
        let _lifeline = child.stdin.take();
        let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");

        let (mut output, mut complaint) = (HeadAndTail::new(self.output_bytes), HeadAndTail::new(2048));
        let ending = async { tokio::join!(child.wait(), output.fill(stdout), complaint.fill(stderr)).0 };
        let exit_code = match tokio::time::timeout(patience, ending).await {
            Ok(status) => {
                let status = status.map_err(could_not_start)?;
                status.code().or(status.signal().map(|signal| 128 + signal))
            }
            Err(_) => {
                group.kill();
                group.0.wait().await.map_err(could_not_start)?;
                None
            }
        };
        match complaint.into_text().trim() {
            complaint if complaint.is_empty() || exit_code == Some(0) => {
                Ok(CommandOutput { exit_code, output: output.into_text() })
            }
            complaint => Err(WorkspaceError::CouldNotStart(complaint.to_owned())),
        }
    }

    async fn probe(&self) -> Result<PathBuf, String> {
        let search_path = env::var_os("PATH").unwrap_or_default();
        let mut candidates = env::split_paths(&search_path).map(|folder| folder.join("bwrap"));
        let bwrap = candidates.find(|path| path.is_absolute() && path.is_file()).ok_or(
            "bubblewrap is not installed. Install it on Linux (`apt install bubblewrap` or \
             `dnf install bubblewrap`) and restart threadgate",
        )?;
        match self.try_to_get_out(&bwrap).await {
            Ok(CommandOutput { exit_code: Some(0), .. }) => Ok(bwrap),
            Ok(_) => {
                Err("bubblewrap did not confine a test command. Reinstall it and restart threadgate".into())
            }
            Err(error) => Err(format!(
                "bubblewrap does not work here ({error}). It needs version 0.8 or later and unprivileged user \
                 namespaces: docs/sandbox.md says how to allow them. Then restart threadgate"
            )),
        }
    }

    async fn try_to_get_out(&self, bwrap: &Path) -> Result<CommandOutput> {
        let prepare = || {
            let outside = tempfile::tempdir()?;
            fs::create_dir_all(outside.path().join("tree/.git"))?;
            Ok((outside, fs::read_link("/proc/self/ns/net")?))
        };
        let (outside, network) = prepare().map_err(failed_to("prepare the probe"))?;
        let env = [("OUTSIDE", outside.path()), ("OUR_NETWORK", &network)]
            .map(|(name, path)| (name.to_owned(), path.display().to_string()));
        let tree = outside.path().join("tree");
        let profile = Profile { home: tree.clone(), tree, mounts: &[], env: &env, network: Network::Off };
        self.run_under(profile.command(bwrap, &self.private)?, PROBE, PROBE_PATIENCE).await
    }
}

/// Bubblewrap's process group. Killing only the leader as it starts would leave its helper waiting for ever.
struct Group(Child);

impl Group {
    fn kill(&self) {
        // A child has no id once it is reaped, so this never names someone else's group.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
