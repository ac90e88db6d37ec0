//! A named pipe that a command and its children hold open, so that it ends when the last of them does.

use std::path::Path;
use std::time::Duration;

use rustix::fs::{CWD, Mode, mkfifoat};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Pulse(pipe::Receiver);

impl Pulse {
    /// It lies in the home folder of a task's commands, which every backend lets them write to.
    pub fn in_copy(copy: &Path) -> Self {
        let path = copy.join("home/pulse");
        mkfifoat(CWD, &path, Mode::RWXU).expect("a copy with no pulse yet");
        Self(pipe::OpenOptions::new().open_receiver(path).expect("the new pipe"))
    }

    /// Starts children that ignore polite signals and leave the process group, and goes on to `rest`.
    pub fn command(rest: &str) -> String {
        format!("exec 4>~/pulse; trap '' TERM HUP; sleep 1000 & (setsid sleep 1000 &); echo >&4; {rest}")
    }

    pub async fn started(&mut self) {
        timeout(PATIENCE, self.0.read_u8()).await.expect("no start").expect("the command's first byte");
    }

    pub async fn ended(mut self) {
        let mut rest = Vec::new();
        let end = timeout(PATIENCE, self.0.read_to_end(&mut rest));
        end.await.expect("a process lives on").expect("a readable pipe");
    }
}
