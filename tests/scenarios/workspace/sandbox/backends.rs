//! Which backend the probe settles on, and what happens with none.

use std::assert_matches;
use std::os::unix::fs::symlink;
use std::{env, fs};

use threadgate::config::Backend;
use threadgate::domain::access::{Actor, Role};
use threadgate::domain::approval::{ConfirmedPlan, UnconfinedLeave};
use threadgate::domain::outcome::Verdict;

use super::daemon::{as_daemon, assert_passes, daemon, write_program};
use super::site::{Site, assert_refused};
use super::{plan_with, site_on};

const FORBIDDEN: &str = "echo 'bwrap: No permissions to create new namespace' >&2; exit 1";
/// Runs the probe's command as it is.
const CONFINES_NOTHING: &str = r#"for last; do :; done; cd "${0%/*}"; exec /bin/sh -c "$last""#;

/// Runs the test again with nothing on its `PATH` but Git and this `bwrap`.
async fn assert_passes_with(site: &Site, bwrap: Option<&str>, expected: &str) {
    let search_path = env::var_os("PATH").unwrap();
    let git = env::split_paths(&search_path).map(|bin| bin.join("git")).find(|git| git.exists());
    fs::create_dir(site.outside("bin")).unwrap();
    symlink(git.unwrap(), site.outside("bin/git")).unwrap();
    if let Some(script) = bwrap {
        write_program(&site.outside("bin/bwrap"), script);
    }
    assert_passes(daemon(site).env("PATH", site.outside("bin")).env("EXPECTED", expected)).await;
}

fn leave(plan: &ConfirmedPlan, commands: &[&str]) -> UnconfinedLeave {
    let admin = Actor { person: plan.approval().by()[0].clone(), role: Role::Admin, principals: Vec::new() };
    UnconfinedLeave::given_by(&admin, commands.iter().map(|it| it.to_string()).collect()).unwrap()
}

#[tokio::test]
async fn without_a_working_sandbox_files_can_be_changed_but_nothing_runs() {
    if let Some((task, _)) = as_daemon().await {
        let cause = env::var("EXPECTED").unwrap();
        let problem = task.workspaces.sandbox_problem().await.unwrap();
        assert!(problem.contains(&cause) && problem.contains("apt install bubblewrap"), "{problem}");
        assert_refused(task.copy.run_command("true").await, &cause);
        let verdict = task.copy.run_check("true").await.verdict;
        assert_matches!(verdict, Verdict::CouldNotRun { cause: given } if given.contains(&cause));
        task.copy.write_file("new", "").await.unwrap();
        assert_eq!(task.seal().await.files, 1);
        return;
    }
    let escapes = "it read an outside file, read the daemon's files through /proc, wrote an outside file, \
                   reached a Unix socket, reached the network";
    for (bwrap, cause) in [
        (None, "bwrap is not installed"),
        (Some(FORBIDDEN), "No permissions"),
        (Some("exit 0"), "did not confine"),
        (Some(CONFINES_NOTHING), escapes),
    ] {
        assert_passes_with(&site_on(Backend::Bubblewrap), bwrap, cause).await;
    }
}

#[tokio::test]
async fn landlock_takes_over_where_bubblewrap_cannot_run() {
    if let Some((task, outside)) = as_daemon().await {
        assert_eq!(task.workspaces.sandbox_problem().await, None);
        let ran = task.copy.run_command(&format!("cat {}/bin/bwrap", outside.display())).await.unwrap();
        assert!(ran.output.contains(&env::var("EXPECTED").unwrap()), "{ran:?}");
        return;
    }
    assert_passes_with(&Site::new(), Some(FORBIDDEN), "Permission denied").await;
}

#[tokio::test]
async fn seatbelt_is_not_trusted_where_it_does_not_exist() {
    let problem = site_on(Backend::Seatbelt).open().await.sandbox_problem().await.unwrap();
    assert!(problem.contains("Seatbelt does not work here") && problem.contains("macOS"), "{problem}");
}

#[tokio::test]
async fn with_no_sandbox_only_what_an_admin_allowed_runs() {
    let mut site = Site::new();
    site.config.sandbox.backends.clear();
    site.settings().setup = vec!["echo ready >~/state".to_owned()];
    let (workspaces, plan) = (site.open().await, plan_with(&site, 1, |_| ()).await);
    assert!(workspaces.sandbox_problem().await.unwrap().contains("`backends` in [sandbox] is empty"));
    let pending = workspaces.pending_setup(&plan).await;
    assert_eq!(pending, site.config.repos[0].setup);
    assert_refused(workspaces.open_copy(&plan, None).await, "cannot run");
    assert_refused(workspaces.open_copy(&plan, Some(&leave(&plan, &["true"]))).await, "cannot run");

    let allowed = leave(&plan, &[&pending[0], "cat ~/state README.md", "env"]);
    let copy = workspaces.open_copy(&plan, Some(&allowed)).await.unwrap();
    assert_eq!(workspaces.pending_setup(&plan).await, [""; 0]);
    assert_eq!(copy.run_command("cat ~/state README.md").await.unwrap().output, "ready\n# Shop\n");
    assert_eq!(copy.run_check("cat ~/state README.md").await.verdict, Verdict::Passed);
    assert!(!copy.run_command("env").await.unwrap().output.contains("CARGO_MANIFEST_DIR"));
    assert_refused(copy.run_command("env; true").await, "cannot run");
    assert_matches!(copy.run_check("env ").await.verdict, Verdict::CouldNotRun { .. });
}

#[tokio::test]
async fn a_leave_loosens_nothing_where_there_is_a_sandbox() {
    let site = Site::new();
    let command = format!("cat {}/README.md", site.repo.path().display());
    let plan = plan_with(&site, 1, |_| ()).await;
    let copy = site.open().await.open_copy(&plan, Some(&leave(&plan, &[&command]))).await.unwrap();
    assert_eq!(copy.run_command(&command).await.unwrap().exit_code, Some(1));
}
