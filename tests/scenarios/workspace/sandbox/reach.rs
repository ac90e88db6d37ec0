//! The files and variables that a confined command can and cannot reach.

use std::fs;
use std::os::unix::fs::symlink;

use threadgate::config::Backend;
use threadgate::domain::plan::Workplace;
use tokio::process::Command;

use super::site::{WHOLE, assert_refused};
use super::{site_on, start_with};
use crate::harness::on_every_backend;

on_every_backend!(
    a_command_gives_its_exit_code_and_both_streams_in_order,
    long_output_keeps_its_start_and_its_end,
    our_files_cannot_be_read_even_inside_a_mount,
    a_command_writes_nothing_outside_its_copy,
    in_the_working_files_the_users_git_records_and_our_files_stay_closed,
    git_reads_the_copy_even_if_the_repository_needs_extensions,
    nothing_that_a_command_leaves_is_run_by_our_git,
    a_command_gets_only_the_variables_that_are_configured,
    another_process_shows_nothing_through_proc,
    a_planted_link_leads_our_file_tools_nowhere,
);

async fn a_command_gives_its_exit_code_and_both_streams_in_order(backend: Backend) {
    let site = site_on(backend);
    let task = site.start().await;
    assert_eq!(task.workspaces.sandbox_problem().await, None);
    let ran =
        task.copy.run_command("cat; echo one; echo two >&2; printf 'three\\0\\377'; exit 7").await.unwrap();
    assert_eq!((ran.exit_code, ran.output.as_str()), (Some(7), "one\ntwo\nthree\u{fffd}\u{fffd}"));
    assert_refused(task.copy.run_command(&"#".repeat(200_000)).await, "longer than 131071 bytes");
    assert_refused(task.copy.run_command("echo \0").await, "nul byte");
}

async fn long_output_keeps_its_start_and_its_end(backend: Backend) {
    let mut site = site_on(backend);
    site.config.policy.limits.stored_result_bytes = 12;
    let output = site.start().await.run("echo start; head -c 5000000 /dev/zero; echo ended").await;
    assert_eq!(output, "start\n\n[5000000 bytes left out]\nended\n");
}

async fn our_files_cannot_be_read_even_inside_a_mount(backend: Backend) {
    let mut site = site_on(backend);
    fs::create_dir(&site.config.state_dir).unwrap();
    let ours = ["threadgate.toml", ".env", "state/threadgate.db"].map(|name| site.outside(name));
    for path in &ours {
        fs::write(path, "hunter2").unwrap();
    }
    fs::write(site.outside("tool"), "mounted").unwrap();
    symlink(&ours[1], site.outside("link")).unwrap();
    site.repo.git(&["config", "remote.private.url", "https://hunter2@example.com/shop"]);

    for mounts in [vec![], vec![site.outside("")]] {
        site.settings().mounts = mounts.clone();
        let task = site.start().await;
        assert_eq!(task.fails(&format!("cat {}", site.outside("tool").display())).await, mounts.is_empty());
        for path in ours.iter().chain([&site.outside("link"), &site.repo.path().join(".git/config")]) {
            assert!(task.fails(&format!("grep hunter2 {}", path.display())).await, "{path:?}");
        }
        assert!(!task.run("git config --list").await.contains("hunter2"));
    }

    site.settings().mounts = vec![site.config.state_dir.clone()];
    assert_refused(site.start().await.copy.run_command("true").await, "in `mounts` is threadgate's own");
    site.settings().mounts = vec![site.outside("missing")];
    assert_refused(site.start().await.copy.run_command("true").await, "missing in `mounts` cannot be opened");
}

async fn a_command_writes_nothing_outside_its_copy(backend: Backend) {
    let mut site = site_on(backend);
    fs::create_dir(site.outside("tools")).unwrap();
    site.settings().mounts = vec![site.outside("tools")];
    let task = site.start().await;

    for target in [site.outside("tools/new"), site.outside("state/new"), site.repo.path().join("new")] {
        assert!(task.fails(&format!("touch {}", target.display())).await, "{target:?}");
        assert!(!target.exists());
    }
    assert!(task.fails("touch ../new").await);
    let scratch = task.run("touch ~/cache new && mktemp").await;
    task.run(&format!("[ ! -e {} ] && [ -e ~/cache ]", scratch.trim())).await;
    // The command's own entry stands for all of `/proc`, where root could otherwise change the kernel's settings.
    assert!(task.fails("echo renamed >/proc/self/comm").await);
    assert!(task.fails("unshare --user true").await);
}

async fn in_the_working_files_the_users_git_records_and_our_files_stay_closed(backend: Backend) {
    let mut site = site_on(backend);
    site.repo.git(&["config", "remote.private.url", "https://hunter2@example.com/shop"]);
    site.repo.write(".env", "hunter2\n");
    site.config.private_files = vec![site.repo.path().join(".env")];
    let task =
        start_with(&site, 1, |terms| terms.workplace = Workplace::WorkingFiles { asks_first: false }).await;

    let before = site.repo.contents();
    assert!(task.fails("{ cat .env .git/config; git config --list; } | grep hunter2").await);
    task.run(
        "for file in .env .git/config .git/new; do echo mine | tee $file; done; mv .git elsewhere; true",
    )
    .await;
    assert_eq!(site.repo.contents(), before);

    assert_eq!(task.run("echo more >>README.md; echo >src/new; git diff --name-only").await, "README.md\n");
    assert!(site.repo.path().join("src/new").exists());
    // Landlock cannot open a folder to new files without opening all that it holds.
    assert_eq!(task.fails("touch new").await, backend == Backend::Landlock);
}

async fn git_reads_the_copy_even_if_the_repository_needs_extensions(backend: Backend) {
    let site = site_on(backend);
    fs::remove_dir_all(site.repo.path().join(".git")).unwrap();
    site.repo.git(&["init", "--object-format=sha256"]);
    site.repo.commit("Start", &[("README.md", "# Shop\n")]);
    let task = site.start().await;
    assert_eq!(task.run("echo more >>README.md; git status --short").await, " M README.md\n");
    assert!(task.run("git diff").await.ends_with("\n+more\n"));
    assert_eq!(task.run("git log --format=%H").await.trim().len(), 64);
}

async fn nothing_that_a_command_leaves_is_run_by_our_git(backend: Backend) {
    let site = site_on(backend);
    let mark = site.outside("ran");
    let touch = format!("touch {}", mark.display());
    site.repo.git(&["config", "core.hooksPath", "hooks"]);
    site.repo.git(&["config", "filter.mark.clean", &touch]);
    let task = site.start().await;

    for change in ["git config core.fsmonitor true", "mkdir .git/hooks", "mv .git elsewhere"] {
        // Landlock cannot protect a part of the copy, so there it matters that we never read that part.
        assert_eq!(task.fails(change).await, backend == Backend::Bubblewrap, "{change}");
    }
    if backend == Backend::Landlock {
        task.run(&format!("mv elsewhere .git && git config core.fsmonitor '{touch}'")).await;
        task.run(&format!("git config filter.mark.clean '{touch}' && git config core.hooksPath hooks")).await;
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

async fn a_command_gets_only_the_variables_that_are_configured(backend: Backend) {
    let mut site = site_on(backend);
    site.config.sandbox.toolchains = false;
    site.settings().env = vec![("NODE_OPTIONS".to_owned(), "--a 'b'".to_owned())];
    // Under bubblewrap the parent is the first process, which keeps the variables that it was started with.
    let seen = site.start().await.run("env; cat /proc/$PPID/environ 2>/dev/null | tr '\\0' '\\n'").await;
    assert!(seen.contains("NODE_OPTIONS=--a 'b'\n"));
    let ours = "HOME LANG PATH TMPDIR GIT_CONFIG_NOSYSTEM NPM_CONFIG_UPDATE_NOTIFIER PIP_DISABLE_PIP_VERSION_CHECK \
                HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";
    let allowed: Vec<_> = ours.split(' ').chain(["NODE_OPTIONS", "PWD", "OLDPWD", "SHLVL", "_"]).collect();
    let mut names = seen.lines().filter_map(|line| Some(line.split_once('=')?.0));
    assert_eq!(names.find(|name| !allowed.contains(name)), None);
}

async fn another_process_shows_nothing_through_proc(backend: Backend) {
    let site = site_on(backend);
    fs::write(site.outside(".env"), "hunter2").unwrap();
    let mut holder = Command::new("sleep");
    holder.arg0("hunter2").arg("1000").env("TOKEN", "hunter2").current_dir(site.outside(""));
    let holder =
        holder.stdin(fs::File::open(site.outside(".env")).unwrap()).kill_on_drop(true).spawn().unwrap();
    let task = site.start().await;
    for way in ["environ", "cmdline", "fd/0", "cwd/.env", &format!("root{}", site.outside(".env").display())]
    {
        let path = format!("/proc/{}/{way}", holder.id().unwrap());
        assert!(String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("hunter2"), "{way}");
        assert!(task.fails(&format!("grep 'hunter[2]' {path}")).await, "{way}");
    }
}

async fn a_planted_link_leads_our_file_tools_nowhere(backend: Backend) {
    let site = site_on(backend);
    fs::write(site.outside(".env"), "hunter2").unwrap();
    let task = site.start().await;
    task.run(&format!("ln -s {0}/.env secret && ln -s {0} folder", site.outside("").display())).await;
    assert_refused(task.copy.reader().read_file("secret", None, WHOLE).await, "symbolic link");
    assert_refused(task.copy.edit_file("secret", "hunter2", "x").await, "symbolic link");
    assert_refused(task.copy.write_file("folder/.env", "x").await, "symbolic link");
    assert_refused(task.copy.write_file(".git/config", "x").await, "Git's own records");
    assert_eq!(fs::read_to_string(site.outside(".env")).unwrap(), "hunter2");
}
