//! Runs a test again in a process of its own, for what depends on the daemon's life or its variables.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use threadgate::config::Config;
use threadgate::workspace::Workspaces;
use tokio::process::Command;

use super::site::{Site, TITLE, Task, config};

/// The current test, in which [`as_daemon`] gives something.
pub fn daemon(site: &Site) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args(["--exact", std::thread::current().name().unwrap()])
        .kill_on_drop(true)
        .stdout(Stdio::null());
    command.env("SITE_REPO", site.repo.path()).env("SITE_OUTSIDE", site.outside(""));
    command.env(
        "SITE",
        serde_json::json!([site.config.sandbox.backends, site.config.repos[0].mounts]).to_string(),
    );
    command
}

/// A task on the site's backends and mounts, and the site's outside folder.
pub async fn as_daemon() -> Option<(Task, PathBuf)> {
    let outside = PathBuf::from(env::var_os("SITE_OUTSIDE")?);
    let mut config: Config = config(Path::new(&env::var_os("SITE_REPO")?), &outside);
    (config.sandbox.backends, config.repos[0].mounts) =
        serde_json::from_str(&env::var("SITE").ok()?).unwrap();
    Some((Task::start(Workspaces::open(&config).await.unwrap(), TITLE).await, outside))
}

pub async fn assert_passes(daemon: &mut Command) {
    let output = daemon.stdout(Stdio::piped()).output().await.unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

pub fn write_file(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn write_program(path: &Path, script: &str) {
    write_file(path, &format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
