//! One start of the daemon's binary.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process};
use threadgate_fakes::{Stage, Watched};

use super::log::Log;

pub struct Process {
    child: Child,
    log: Watched<Log>,
    reader: Option<JoinHandle<()>>,
}

impl Process {
    /// Each line wakes whoever waits on the `stages`, since they may be waiting on the log as well.
    pub fn spawn(mut command: Command, log: &Watched<Log>, stages: Vec<Stage>) -> Self {
        let (output, input) = std::io::pipe().unwrap();
        let child = command.stdin(Stdio::null()).stdout(input.try_clone().unwrap()).stderr(input).spawn();
        log.change(|log| (log.start, log.has_ended) = (log.lines.len(), false));
        let written = log.clone();
        let reader = std::thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                written.change(|log| log.lines.push(line));
                stages.iter().for_each(|stage| stage.change(|_| ()));
            }
            written.change(|log| log.has_ended = true);
        });
        Self { child: child.unwrap(), log: log.clone(), reader: Some(reader) }
    }

    /// The most memory that it has held so far, in KiB.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse().unwrap()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub async fn exited(mut self) -> ExitStatus {
        self.log.expect("the daemon to exit", |log| log.has_ended.then_some(())).await;
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.reader.take().map(JoinHandle::join);
    }
}
