//! A token reaches its forge, and nothing else.

use std::process::Command;

use threadgate::config::Login;
use threadgate::domain::plan::Boundary;
use threadgate_fakes::forge::{Kind, TOKEN};

use super::rig::Rig;
use crate::workspace::site::REPO;

const WRONG: &str = "s3cr3t-but-wrong";

/// The forge's token, a password in the `url`, and a token in the place of its user.
async fn every_kind_of_login(secret: &str) -> Vec<Rig> {
    let login = |user: &str, password: &str| Some(Login { user: user.into(), password: password.into() });
    let mut rigs = Vec::new();
    for login in [None, login("me", secret), login(secret, "")] {
        let mut rig = Rig::on(Kind::GitHub).await.by_url();
        let settings = rig.site.settings();
        settings.forge.as_mut().unwrap().token = secret.into();
        if login.is_some() {
            (settings.forge, settings.boundary) = (None, Boundary::Push);
        }
        settings.origin.as_mut().unwrap().login = login;
        rigs.push(rig);
    }
    rigs
}

#[tokio::test]
async fn no_file_holds_a_login() {
    for rig in every_kind_of_login(TOKEN).await {
        rig.assert_delivered_once(&rig.delivered().await);
        let search =
            Command::new("grep").args(["-rl", TOKEN]).arg(&rig.site.config.state_dir).output().unwrap();
        assert_eq!(search.status.code(), Some(1), "{search:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_process_has_a_login_in_its_arguments() {
    use std::fs;

    use threadgate_fakes::forge::Call;

    fn command_lines_under(process: &str) -> Vec<String> {
        let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        let children = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
        let children = children.collect::<Vec<_>>().join(" ");
        let own = fs::read_to_string(format!("/proc/{process}/cmdline"));
        children.split_whitespace().flat_map(command_lines_under).chain(own).collect()
    }

    for rig in every_kind_of_login(TOKEN).await {
        let (seen, looks) = std::sync::mpsc::channel();
        for (call, seen) in [(Call::Fetch, seen.clone()), (Call::Push, seen)] {
            rig.forge().before(call, move || seen.send(command_lines_under("self")).unwrap());
        }
        rig.delivered().await;
        let url = rig.forge().git_url();
        let ours: Vec<_> =
            looks.try_iter().flatten().filter(|line| line.contains(&url["http://".len()..])).collect();
        for program in ["\0clone\0", "\0push\0", "git-remote-http"] {
            assert!(ours.iter().any(|line| line.contains(program)), "no {program:?} in {ours:?}");
        }
        assert!(ours.iter().all(|line| !line.contains(TOKEN)), "{ours:?}");
    }
}

#[tokio::test]
async fn no_error_holds_a_login_though_the_server_repeats_it() {
    for rig in every_kind_of_login(WRONG).await {
        let error = rig.site.open().await.base(REPO).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(shown.contains("Access denied") && !shown.contains(WRONG), "{shown}");
    }
}

#[tokio::test]
async fn no_error_holds_the_login_in_the_address_of_the_users_own_remote() {
    let rig = Rig::on(Kind::GitHub).await;
    let (repo, work) = (&rig.site.repo, rig.work().await);
    // The empty value keeps the machine's own helpers out of it.
    repo.git(&["config", "credential.helper", ""]);
    for login in [format!("me:{WRONG}"), WRONG.to_owned()] {
        repo.git(&[
            "remote",
            "set-url",
            "origin",
            &rig.forge().git_url().replace("://", &format!("://{login}@")),
        ]);
        let message = work.deliver().await.unwrap_err().to_string();
        assert!(message.contains("/team/shop") || message.contains("Password for"), "{message}");
        assert!(!message.contains(WRONG), "{message}");
    }
}
