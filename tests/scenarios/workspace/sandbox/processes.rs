//! Commands end with whatever started them, and at their caps.

use std::fs;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};
use threadgate::config::Backend;
use tokio::process::Command;

use super::daemon::{as_daemon, assert_passes, daemon};
use super::site::{Site, Task, WHOLE};
use super::site_on;
use crate::harness::{Pulse, on_every_backend};

on_every_backend!(
    dropping_a_command_ends_it_and_all_its_children,
    a_command_dropped_as_it_starts_leaves_no_process,
    children_do_not_outlive_a_command_that_ends,
    the_daemons_death_ends_its_commands_and_loses_no_work,
    a_command_can_end_neither_its_supervisor_nor_a_stranger,
    a_command_ends_at_the_time_limit,
    a_command_ends_when_its_processes_together_pass_a_cap,
);

async fn start_with_pulse(site: &Site) -> (Task, Pulse) {
    (site.start().await, Pulse::in_copy(&site.config.state_dir.join("copies/T12")))
}

async fn dropping_a_command_ends_it_and_all_its_children(backend: Backend) {
    let site = site_on(backend);
    let (task, mut pulse) = start_with_pulse(&site).await;
    let command = Pulse::command("wait");
    tokio::select! {
        ran = task.copy.run_command(&command) => panic!("it ended by itself: {ran:?}"),
        () = pulse.started() => {}
    }
    pulse.ended().await;
    assert_eq!(task.run("echo next").await, "next\n");
}

async fn a_command_dropped_as_it_starts_leaves_no_process(backend: Backend) {
    if let Some((task, outside)) = as_daemon().await {
        task.run("true").await;
        let inherited = fs::File::create(outside.join("state/copies/T12/home/pulse")).unwrap();
        fcntl_setfd(&inherited, FdFlags::empty()).unwrap();
        for moment in 0..100 {
            let moment = Duration::from_micros(moment * 200);
            assert!(tokio::time::timeout(moment, task.copy.run_command("sleep 1000")).await.is_err());
        }
        return;
    }
    let site = site_on(backend);
    let (_, pulse) = start_with_pulse(&site).await;
    assert_passes(&mut daemon(&site)).await;
    pulse.ended().await;
}

async fn children_do_not_outlive_a_command_that_ends(backend: Backend) {
    let site = site_on(backend);
    let (task, pulse) = start_with_pulse(&site).await;
    task.run(&Pulse::command("true")).await;
    pulse.ended().await;
}

async fn the_daemons_death_ends_its_commands_and_loses_no_work(backend: Backend) {
    if let Some((task, _)) = as_daemon().await {
        task.run(&format!("echo half >half; {}", Pulse::command("wait"))).await;
        unreachable!("the command never ends by itself");
    }
    let site = site_on(backend);
    let (_, mut pulse) = start_with_pulse(&site).await;
    let mut daemon = daemon(&site).spawn().unwrap();
    pulse.started().await;
    daemon.kill().await.unwrap();
    pulse.ended().await;

    fs::write(site.config.state_dir.join("copies/T12/git/index.lock"), "").unwrap();
    let task = site.start().await;
    assert_eq!(task.copy.reader().read_file("half", None, WHOLE).await.unwrap(), "1\thalf\n");
}

async fn a_command_can_end_neither_its_supervisor_nor_a_stranger(backend: Backend) {
    let site = site_on(backend);
    let (task, pulse) = start_with_pulse(&site).await;
    let mut stranger = Command::new("sleep").arg("1000").kill_on_drop(true).spawn().unwrap();
    let id = stranger.id().unwrap();
    let attempts = format!("kill -STOP $PPID; kill -9 $PPID {id}; prlimit --pid {id} --nofile=0; exit 5");
    assert_eq!(task.copy.run_command(&Pulse::command(&attempts)).await.unwrap().exit_code, Some(5));
    pulse.ended().await;
    assert_eq!(stranger.try_wait().unwrap(), None);
    let limits = |process: &str| fs::read_to_string(format!("/proc/{process}/limits")).unwrap();
    assert_eq!(limits(&id.to_string()), limits("self"));
}

async fn a_command_ends_at_the_time_limit(backend: Backend) {
    let mut site = site_on(backend);
    site.config.policy.limits.command_time = Duration::from_millis(200);
    assert_eq!(site.start().await.copy.run_command("sleep 1000").await.unwrap().exit_code, None);
}

async fn a_command_ends_when_its_processes_together_pass_a_cap(backend: Backend) {
    let mut site = site_on(backend);
    (site.config.sandbox.processes, site.config.sandbox.memory_bytes) = (30, 100_000_000);
    let hog = "python3 -c 'import time; held = b\"x\" * 60_000_000; time.sleep(1000)'";
    for (excess, words) in [
        ("for _ in $(seq 40); do (setsid sleep 1000 &); done; wait".to_owned(), "more than 30 processes"),
        (format!("{hog} & {hog}"), "more than 100000000 bytes of memory"),
    ] {
        let (task, pulse) = start_with_pulse(&site).await;
        let ran = task.copy.run_command(&Pulse::command(&excess)).await.unwrap();
        assert!(ran.exit_code == Some(137) && ran.output.contains(words), "{ran:?}");
        pulse.ended().await;
        task.run("rm ~/pulse").await;
    }
}
