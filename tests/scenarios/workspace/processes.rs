//! Commands end with whatever started them, and the daemon's own surroundings shape the sandbox.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs};

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::io::{FdFlags, fcntl_setfd};
use threadgate::domain::outcome::Verdict;
use threadgate::workspace::Workspaces;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::Command;

use super::site::{Site, TITLE, Task, WHOLE, assert_refused, config};

/// A named pipe that a command and its children hold open, so that it ends when the last of them does.
struct Pulse(pipe::Receiver);

impl Pulse {
    fn new(site: &mut Site) -> Self {
        mkfifoat(CWD, site.outside("pulse"), Mode::RWXU).unwrap();
        site.settings().mounts = vec![site.outside("pulse")];
        Self(pipe::OpenOptions::new().open_receiver(site.outside("pulse")).unwrap())
    }

    /// Starts children that ignore polite signals and leave the process group, and goes on to `rest`.
    fn command(pipe: &Path, rest: &str) -> String {
        let pipe = pipe.display();
        format!("exec 4>{pipe}; trap '' TERM HUP; sleep 1000 & setsid sleep 1000 & echo >&4; {rest}")
    }

    async fn started(&mut self) {
        tokio::time::timeout(Duration::from_secs(60), self.0.read_u8()).await.expect("no start").unwrap();
    }

    async fn ended(mut self) {
        let mut rest = Vec::new();
        let end = tokio::time::timeout(Duration::from_secs(60), self.0.read_to_end(&mut rest));
        end.await.expect("a process lives on").unwrap();
    }
}

/// Runs the current test again in a process of its own, where `as_daemon` gives something.
fn daemon(site: &Site) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap()])
        .kill_on_drop(true)
        .stdout(Stdio::null());
    command.env("SITE_REPO", site.repo.path()).env("SITE_OUTSIDE", site.outside(""));
    command
}

async fn as_daemon(mount: &str) -> Option<(Task, PathBuf)> {
    let outside = PathBuf::from(env::var_os("SITE_OUTSIDE")?);
    let mut config = config(Path::new(&env::var_os("SITE_REPO")?), &outside);
    config.repos[0].mounts = vec![outside.join(mount)];
    Some((Task::start(Workspaces::open(&config).await.unwrap(), TITLE).await, outside.join(mount)))
}

async fn assert_passes(daemon: &mut Command) {
    let output = daemon.stdout(Stdio::piped()).output().await.unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn write_program(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[tokio::test]
async fn dropping_a_command_ends_it_and_all_its_children() {
    let mut site = Site::new();
    let mut pulse = Pulse::new(&mut site);
    let task = site.start().await;
    let command = Pulse::command(&site.outside("pulse"), "wait");
    tokio::select! {
        ran = task.copy.run_command(&command) => panic!("it ended by itself: {ran:?}"),
        () = pulse.started() => {}
    }
    pulse.ended().await;
    assert_eq!(task.run("echo next").await, "next\n");
}

#[tokio::test]
async fn a_command_dropped_as_it_starts_leaves_no_process() {
    if let Some((task, pipe)) = as_daemon("pulse").await {
        task.run("true").await;
        let inherited = fs::File::create(pipe).unwrap();
        fcntl_setfd(&inherited, FdFlags::empty()).unwrap();
        for moment in 0..100 {
            let moment = Duration::from_micros(moment * 200);
            assert!(tokio::time::timeout(moment, task.copy.run_command("sleep 1000")).await.is_err());
        }
        return;
    }
    let mut site = Site::new();
    let pulse = Pulse::new(&mut site);
    assert_passes(&mut daemon(&site)).await;
    pulse.ended().await;
}

#[tokio::test]
async fn children_do_not_outlive_a_command_that_ends() {
    let mut site = Site::new();
    let pulse = Pulse::new(&mut site);
    site.start().await.run(&Pulse::command(&site.outside("pulse"), "true")).await;
    pulse.ended().await;
}

#[tokio::test]
async fn the_daemons_death_ends_its_commands_and_loses_no_work() {
    if let Some((task, pipe)) = as_daemon("pulse").await {
        task.run(&format!("echo half >half; {}", Pulse::command(&pipe, "wait"))).await;
        unreachable!("the command never ends by itself");
    }
    let mut site = Site::new();
    let mut pulse = Pulse::new(&mut site);
    let mut daemon = daemon(&site).spawn().unwrap();
    pulse.started().await;
    daemon.kill().await.unwrap();
    pulse.ended().await;

    fs::write(site.config.state_dir.join("copies/T12/git/index.lock"), "").unwrap();
    let task = site.start().await;
    assert_eq!(task.copy.reader().read_file("half", None, WHOLE).await.unwrap(), "1\thalf\n");
}

#[tokio::test]
async fn a_toolchain_in_the_home_folder_needs_only_a_mount() {
    if let Some((task, _)) = as_daemon("home/.tool").await {
        assert_eq!(task.run("tool").await, "1.0\n");
        return;
    }
    let site = Site::new();
    write_program(&site.outside("home/.tool/bin/tool"), "cat ~/.tool/version");
    fs::write(site.outside("home/.tool/version"), "1.0\n").unwrap();
    let search_path = format!("{}:{}", site.outside("home/.tool/bin").display(), env::var("PATH").unwrap());
    assert_passes(daemon(&site).env("HOME", site.outside("home")).env("PATH", search_path)).await;
}

#[tokio::test]
async fn without_a_working_sandbox_files_can_be_changed_but_nothing_runs() {
    if let Some((task, _)) = as_daemon("bin").await {
        let fix = env::var("EXPECTED_FIX").unwrap();
        assert!(task.workspaces.sandbox_problem().await.unwrap().contains(&fix));
        assert_refused(task.copy.run_command("true").await, &fix);
        let verdict = task.copy.run_check("true").await.verdict;
        assert!(matches!(verdict, Verdict::CouldNotRun { cause } if cause.contains(&fix)));
        task.copy.write_file("new", "").await.unwrap();
        assert_eq!(task.seal().await.files, 1);
        return;
    }
    let git =
        env::split_paths(&env::var_os("PATH").unwrap()).map(|bin| bin.join("git")).find(|git| git.exists());
    for (bwrap, fix) in [
        (None, "apt install bubblewrap"),
        (Some("echo 'bwrap: No permissions to create new namespace' >&2; exit 1"), "user namespaces"),
        (
            Some("cd \"$OUTSIDE/tree\"; while [ \"$1\" != -- ]; do shift; done; exec /bin/sh -c \"$6\""),
            "did not confine",
        ),
    ] {
        let site = Site::new();
        fs::create_dir(site.outside("bin")).unwrap();
        symlink(git.as_ref().unwrap(), site.outside("bin/git")).unwrap();
        if let Some(script) = bwrap {
            write_program(&site.outside("bin/bwrap"), script);
        }
        assert_passes(daemon(&site).env("PATH", site.outside("bin")).env("EXPECTED_FIX", fix)).await;
    }
}
