//! The daemon user's own compilers and runtimes work in the sandbox, and their tokens stay outside.

use std::env;
use std::os::unix::fs::symlink;

use threadgate::config::Backend;

use super::daemon::{as_daemon, assert_passes, daemon, write_file, write_program};
use super::site_on;
use crate::harness::on_every_backend;

const NODE: &str = ".nvm/versions/node/v22";
const SECRETS: [&str; 8] = [
    ".cargo/credentials.toml",
    ".local/share/keyrings/login",
    ".npmrc",
    ".nvm/versions/node/v22/etc/npmrc",
    ".pyenv/pip.conf",
    "lib/notes",
    "scripts/deploy",
    "venv/pip.conf",
];

on_every_backend!(
    toolchains_on_the_path_work_without_their_credentials,
    any_other_tool_in_the_home_folder_needs_only_a_mount,
    the_rust_that_runs_these_tests_builds_and_runs_a_program,
);

async fn toolchains_on_the_path_work_without_their_credentials(backend: Backend) {
    if let Some((task, outside)) = as_daemon().await {
        let versions = task.run("cargo; node; npm; pytest; python; uv; deno").await;
        assert_eq!(versions, "rust\nnode\nnpm\npyenv\nuv python\nuv\ndeno\n");
        for secret in SECRETS.map(|name| outside.join("home").join(name)) {
            assert!(task.fails(&format!("grep hunter2 {}", secret.display())).await, "{secret:?}");
        }
        assert!(task.fails("touch $RUSTUP_HOME/new").await);
        return;
    }
    let site = site_on(backend);
    let at = |path: &str| site.outside("home").join(path);
    for secret in SECRETS {
        write_file(&at(secret), "hunter2");
    }
    for (program, script) in [
        (".cargo/bin/cargo", "cat $RUSTUP_HOME/toolchains/stable"),
        (&format!("{NODE}/bin/node"), "echo node"),
        (&format!("{NODE}/lib/node_modules/npm/bin/cli"), "echo npm"),
        (".pyenv/shims/pytest", "cat $PYENV_ROOT/versions/3"),
        (".local/share/uv/python/3/bin/python3", "echo uv python"),
        (".local/bin/uv", "echo uv"),
        ("bin/deno", "echo deno"),
    ] {
        write_program(&at(program), script);
    }
    write_file(&at(".rustup/toolchains/stable"), "rust\n");
    write_file(&at(".pyenv/versions/3"), "pyenv\n");
    write_file(&at("venv/bin/activate"), "");
    symlink("../lib/node_modules/npm/bin/cli", at(&format!("{NODE}/bin/npm"))).unwrap();
    symlink(at(".local/share/uv/python/3/bin/python3"), at("venv/bin/python")).unwrap();

    let folders =
        ["venv/bin", ".cargo/bin", &format!("{NODE}/bin"), ".pyenv/shims", ".local/bin", "bin", "scripts"];
    let usual = env::var_os("PATH").unwrap();
    let search_path = env::join_paths(folders.map(at).into_iter().chain(env::split_paths(&usual))).unwrap();
    let mut daemon = daemon(&site);
    daemon.env("HOME", at("")).env("PATH", search_path).env_remove("RUSTUP_HOME").env_remove("PYENV_ROOT");
    assert_passes(&mut daemon).await;
}

async fn any_other_tool_in_the_home_folder_needs_only_a_mount(backend: Backend) {
    if let Some((task, _)) = as_daemon().await {
        assert_eq!(task.run("tool").await, "1.0\n");
        return;
    }
    let mut site = site_on(backend);
    site.settings().mounts = vec![site.outside("home/.tool")];
    write_program(&site.outside("home/.tool/bin/tool"), "cat ~/.tool/version");
    write_file(&site.outside("home/.tool/version"), "1.0\n");
    let search_path = format!("{}:{}", site.outside("home/.tool/bin").display(), env::var("PATH").unwrap());
    assert_passes(daemon(&site).env("HOME", site.outside("home")).env("PATH", search_path)).await;
}

async fn the_rust_that_runs_these_tests_builds_and_runs_a_program(backend: Backend) {
    let site = site_on(backend);
    let task = site.start().await;
    let output = task.run("cargo new -q --vcs none hello && cd hello && cargo run -q").await;
    assert_eq!(output, "Hello, world!\n");
}
