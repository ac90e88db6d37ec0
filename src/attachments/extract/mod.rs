//! Takes the text out of PDF, DOCX and XLSX files.
//!
//! A bad file can make a decoder panic, loop or exhaust memory, so decoders only run in a child process
//! with limits and no environment. It writes the text to a file, and its verdict as JSON to standard output.

mod docx;
mod office;
mod pdf;
mod xlsx;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::{Format, Unreadable};

pub const MOST_TIME: Duration = Duration::from_secs(60);
pub const MOST_MEMORY: u64 = 1 << 30;
/// Holds for an archive's contents and for the extracted text.
pub const MOST_UNPACKED: u64 = 1 << 30;

/// Bounds the memory that many documents at once can take.
static CHILDREN: Semaphore = Semaphore::const_new(2);

type Verdict = Result<(), Unreadable>;

pub(super) async fn in_child(program: &Path, document: &Path, text: &Path) -> Verdict {
    let _turn = CHILDREN.acquire().await.map_err(io::Error::other)?;
    let child = Command::new(program)
        .args(["extract-text", "--"])
        .args([document, text])
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| Unreadable::System(format!("the decoder did not start ({})", error.kind())))?;
    let output = tokio::time::timeout(MOST_TIME, child.wait_with_output())
        .await
        .map_err(|_| Unreadable::TooSlow)??;
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| Err(cause_of_death(output.status)))
}

fn cause_of_death(status: ExitStatus) -> Unreadable {
    match status.signal().and_then(Signal::from_named_raw) {
        // Rust aborts when an allocation fails or the stack overflows.
        Some(Signal::ABORT) => Unreadable::TooMuchMemory,
        Some(Signal::XFSZ) => Unreadable::TooLargeUnpacked,
        _ => Unreadable::System(format!("the decoder ended with {status}")),
    }
}

/// The whole of the `extract-text DOCUMENT TEXT` subcommand. It lowers the limits of the calling process
/// for good, so the daemon itself must never call it.
pub fn extract_text(document: &Path, text: &Path) -> io::Result<()> {
    lower_limit(Resource::Core, 0)?;
    lower_limit(Resource::Fsize, MOST_UNPACKED)?;
    // The daemon's own clock is the real limit. This one ends a child that has outlived the daemon.
    lower_limit(Resource::Cpu, 2 * MOST_TIME.as_secs())?;
    if cfg!(target_os = "linux") {
        lower_limit(Resource::Data, MOST_MEMORY)?;
    }
    let verdict = std::panic::catch_unwind(|| decode(document, text)).unwrap_or(Err(Unreadable::Damaged));
    writeln!(io::stdout(), "{}", serde_json::to_string(&verdict)?)
}

fn lower_limit(resource: Resource, most: u64) -> io::Result<()> {
    let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
    Ok(setrlimit(resource, Rlimit { current: most, maximum: most })?)
}

fn decode(document: &Path, text: &Path) -> Verdict {
    let mut text = BufWriter::new(File::create(text)?);
    if let Format::Pdf = Format::of(document)? {
        pdf::write_text(document, &mut text)?;
    } else {
        office::write_text(document, &mut text)?;
    }
    Ok(text.flush()?)
}

fn damaged(_: impl std::error::Error) -> Unreadable {
    Unreadable::Damaged
}
