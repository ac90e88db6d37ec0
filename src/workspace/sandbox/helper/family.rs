//! The processes that descend from the supervisor.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};

pub struct Family {
    /// The command's shell, which leads a process group.
    pub leader: Pid,
}

pub struct Member {
    id: Pid,
    pub memory_bytes: u64,
}

impl Family {
    pub fn of(leader: Pid) -> Self {
        Self { leader }
    }

    pub fn members(&self) -> Vec<Member> {
        let mut children: HashMap<Pid, Vec<Member>> = HashMap::new();
        for (parent, member) in if cfg!(target_os = "linux") { from_proc() } else { from_ps() } {
            children.entry(parent).or_default().push(member);
        }
        let (mut members, mut parents) = (Vec::new(), vec![getpid()]);
        while let Some(parent) = parents.pop() {
            for member in children.remove(&parent).unwrap_or_default() {
                parents.push(member.id);
                members.push(member);
            }
        }
        members
    }

    pub fn kill(&self) {
        let members = self.members();
        // A group dies at one stroke, however fast it forks, and on macOS it is all that ties orphans to us.
        let _ = kill_process_group(self.leader, Signal::KILL);
        for member in members {
            let _ = kill_process(member.id, Signal::KILL);
        }
    }
}

/// Every process, with its parent. Mapped files are not counted, since the kernel can always take those back.
fn from_proc() -> Vec<(Pid, Member)> {
    let read = |entry: fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        // A process names itself, and not always in UTF-8.
        let status = fs::read(entry.path().join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let number = |field: &str| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<u64>().ok())
        };
        let kibibytes: u64 = ["RssAnon:", "RssShmem:", "VmSwap:"].into_iter().filter_map(number).sum();
        Some((
            Pid::from_raw(number("PPid:")?.try_into().ok()?)?,
            Member { id, memory_bytes: kibibytes << 10 },
        ))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

fn from_ps() -> Vec<(Pid, Member)> {
    let listing = Command::new("/bin/ps")
        .args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="])
        .stdout(std::process::Stdio::piped())
        .spawn();
    // The supervisor's own thread reaps it.
    let Some((ps, stdout)) = listing.ok().and_then(|ps| Some((Pid::from_child(&ps), ps.stdout?))) else {
        return Vec::new();
    };
    let read = |line: &str| {
        let mut numbers = line.split_whitespace().map_while(|number| number.parse::<i32>().ok());
        let (id, parent) = (Pid::from_raw(numbers.next()?)?, Pid::from_raw(numbers.next()?)?);
        let memory_bytes = u64::try_from(numbers.next()?).ok()? << 10;
        (id != ps).then_some((parent, Member { id, memory_bytes }))
    };
    std::io::read_to_string(stdout).unwrap_or_default().lines().filter_map(read).collect()
}
