//! What a confined command can and cannot reach. Every target is a file or a listener of the test's own.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;

use super::site::{Site, assert_refused};

#[tokio::test]
async fn a_command_gives_its_exit_code_and_both_streams_in_order() {
    let site = Site::new();
    let task = site.start().await;
    assert_eq!(task.workspaces.sandbox_problem().await, None);
    let ran =
        task.copy.run_command("cat; echo one; echo two >&2; printf 'three\\0\\377'; exit 7").await.unwrap();
    assert_eq!((ran.exit_code, ran.output.as_str()), (Some(7), "one\ntwo\nthree\u{fffd}\u{fffd}"));
    assert_refused(task.copy.run_command(&"#".repeat(200_000)).await, "longer than 131071 bytes");
    assert_refused(task.copy.run_command("echo \0").await, "nul byte");
}

#[tokio::test]
async fn long_output_keeps_its_start_and_its_end() {
    let mut site = Site::new();
    site.config.policy.limits.stored_result_bytes = 12;
    let output = site.start().await.run("echo start; head -c 5000000 /dev/zero; echo ended").await;
    assert_eq!(output, "start\n\n[5000000 bytes left out]\nended\n");
}

#[tokio::test]
async fn our_files_cannot_be_read_even_inside_a_mount() {
    let mut site = Site::new();
    fs::create_dir(&site.config.state_dir).unwrap();
    let ours = ["threadgate.toml", ".env", "state/threadgate.db"].map(|name| site.outside(name));
    for path in &ours {
        fs::write(path, "hunter2").unwrap();
    }
    fs::write(site.outside("tool"), "mounted").unwrap();
    site.repo.git(&["config", "remote.private.url", "https://hunter2@example.com/shop"]);

    for mounts in [vec![], vec![site.outside("")]] {
        site.settings().mounts = mounts.clone();
        let task = site.start().await;
        assert_eq!(task.fails(&format!("cat {}", site.outside("tool").display())).await, mounts.is_empty());
        for path in ours.iter().chain([&site.repo.path().join(".git/config")]) {
            assert!(task.fails(&format!("grep hunter2 {}", path.display())).await, "{path:?}");
        }
        assert!(!task.run("git config --list").await.contains("hunter2"));
    }

    site.settings().mounts = vec![site.config.state_dir.clone()];
    assert_refused(site.start().await.copy.run_command("true").await, "in `mounts` is threadgate's own");
    site.settings().mounts = vec![site.outside("missing")];
    assert_refused(site.start().await.copy.run_command("true").await, "missing in `mounts` cannot be opened");
}

#[tokio::test]
async fn a_command_gets_only_the_variables_that_are_configured() {
    let mut site = Site::new();
    site.settings().env = vec![("NODE_OPTIONS".to_owned(), "--a 'b'".to_owned())];
    let task = site.start().await;
    let seen = task.run("cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n'").await;
    assert!(seen.contains("NODE_OPTIONS=--a 'b'\n"));
    let allowed = ["HOME", "LANG", "NODE_OPTIONS", "PATH", "PWD", "OLDPWD", "SHLVL", "_"];
    let mut names = seen.lines().filter_map(|line| Some(line.split_once('=')?.0));
    assert_eq!(names.find(|name| !allowed.contains(name)), None);
}

#[tokio::test]
async fn a_command_writes_nothing_outside_its_copy() {
    let mut site = Site::new();
    fs::create_dir(site.outside("tools")).unwrap();
    site.settings().mounts = vec![site.outside("tools")];
    let task = site.start().await;

    for target in [site.outside("tools/new"), site.outside("state/new"), site.repo.path().join("new")] {
        assert!(task.fails(&format!("touch {}", target.display())).await, "{target:?}");
        assert!(!target.exists());
    }
    assert!(task.fails("touch ../new").await);
    task.run("touch /tmp/scratch ~/cache new").await;
    task.run("[ ! -e /tmp/scratch ] && [ -e ~/cache ]").await;
}

#[tokio::test]
async fn only_setup_reaches_the_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let connect = format!("bash -c ': >/dev/tcp/127.0.0.1/{}'", listener.local_addr().unwrap().port());
    let mut site = Site::new();
    site.settings().setup = vec![connect.clone()];

    let task = site.start().await;
    assert!(listener.accept().is_ok());
    assert!(task.fails(&connect).await);
    assert!(task.copy.run_check(&connect).await.output.contains("refused"));
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn nothing_that_a_command_leaves_is_run_by_our_git() {
    let site = Site::new();
    let mark = site.outside("ran");
    let touch = format!("touch {}", mark.display());
    site.repo.git(&["config", "core.hooksPath", "hooks"]);
    site.repo.git(&["config", "filter.mark.clean", &touch]);
    let task = site.start().await;

    for change in ["git config core.fsmonitor true", "mkdir .git/hooks", "mv .git elsewhere"] {
        assert!(task.fails(change).await, "{change}");
    }
    task.run(&format!(
        "mkdir hooks && for hook in pre-commit post-index-change reference-transaction; do
           printf '#!/bin/sh\\n{touch}\\n' >hooks/$hook && chmod +x hooks/$hook
         done && echo '* filter=mark' >.gitattributes &&
         git init -q nested && cd nested && cp ../.gitattributes . && git add . &&
         git -c user.name=a -c user.email=a@example.com commit -qm start &&
         git config core.fsmonitor '{touch}' && git config filter.mark.clean '{touch}'"
    ))
    .await;
    task.run("touch nested/.gitattributes").await;
    task.copy.run_check("true").await;
    assert!(site.repo.changes_in(&task.finish().await).contains(&"A nested/.gitattributes".to_owned()));
    assert!(!mark.exists());
}

#[tokio::test]
async fn a_mounted_rust_toolchain_builds_and_runs_a_program() {
    let mut site = Site::new();
    let toolchain = PathBuf::from(env!("CARGO")).ancestors().nth(2).unwrap().to_owned();
    let search_path = format!("{}/bin:/usr/bin:/bin", toolchain.display());
    site.settings().env = vec![("PATH".to_owned(), search_path)];
    site.settings().mounts = vec![toolchain];
    let output = site.start().await.run("cargo new -q hello && cd hello && cargo run -q").await;
    assert_eq!(output, "Hello, world!\n");
}
