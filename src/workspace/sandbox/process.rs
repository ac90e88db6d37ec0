//! Starts a supervisor and collects what its command prints.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use super::CommandOutput;
use super::output::HeadAndTail;
use crate::workspace::error::{Result, WorkspaceError};

const TIME_TO_END: Duration = Duration::from_secs(10);

/// The supervisor ends everything when its standard input closes. So dropping this future and the daemon's
/// death work alike, and neither kills the one process that knows what else to kill.
pub async fn run(mut supervisor: Command, patience: Duration, output_bytes: usize) -> Result<CommandOutput> {
    let could_not_start = |error: io::Error| WorkspaceError::CouldNotStart(error.to_string());
    supervisor.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = supervisor.spawn().map_err(could_not_start)?;
    let lifeline = child.stdin.take();
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");

    let (mut output, mut complaint) = (HeadAndTail::new(output_bytes), HeadAndTail::new(2048));
    let ending = async { tokio::join!(child.wait(), output.fill(stdout), complaint.fill(stderr)).0 };
    let exit_code = match timeout(patience, ending).await {
        Ok(status) => {
            let status = status.map_err(could_not_start)?;
            status.code().or(status.signal().map(|signal| 128 + signal))
        }
        Err(_) => {
            drop(lifeline);
            if timeout(TIME_TO_END, child.wait()).await.is_err() {
                child.start_kill().map_err(could_not_start)?;
            }
            None
        }
    };
    // Both of the command's streams arrive on standard output, so these are the sandbox's own words.
    match complaint.into_text().trim() {
        complaint if complaint.is_empty() || exit_code == Some(0) => {
            Ok(CommandOutput { exit_code, output: output.into_text() })
        }
        complaint => Err(WorkspaceError::CouldNotStart(complaint.to_owned())),
    }
}
