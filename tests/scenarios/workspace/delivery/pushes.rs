//! The `push` boundary.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use threadgate::domain::delivery::Destination;
use threadgate::domain::plan::Boundary;
use threadgate_fakes::TestRemote;
use threadgate_fakes::forge::{Call, Fault, Kind};

use super::rig::Rig;
use crate::workspace::site::{BRANCH, REPO, assert_refused, branch_of};

async fn over_http() -> Rig {
    let mut rig = Rig::on(Kind::GitHub).await.by_url();
    rig.site.settings().boundary = Boundary::Push;
    rig
}

#[tokio::test]
async fn one_branch_is_pushed_whatever_the_users_settings_and_their_repository_is_untouched() {
    let rig = Rig::new(Boundary::Push);
    let repo = &rig.site.repo;
    repo.git(&["tag", "--annotate", "--message=Private", "private"]);
    repo.git(&["remote", "rename", "origin", "company"]);
    for key in ["push.followTags", "remote.company.mirror"] {
        repo.git(&["config", key, "true"]);
    }
    let before = repo.contents();

    let delivery = rig.delivered().await;
    assert_eq!(delivery.destination, Destination::Pushed(BRANCH.to_owned()));
    rig.assert_delivered_once(&delivery);
    assert_eq!(rig.remote.git(&["tag"]), "");
    assert!(repo.contents() == before);
}

#[tokio::test]
async fn someone_elses_branch_is_left_alone_even_if_it_appears_during_the_push() {
    let rig = over_http().await;
    let (work, remote) = (rig.work().await, rig.remote.clone());
    // At the base, so that even a push without force would move it.
    rig.forge().before(Call::Push, move || drop(remote.git(&["branch", BRANCH, "main"])));
    assert_refused(work.deliver().await, "git push failed");

    for _ in 0..2 {
        assert_eq!(branch_of(&work.deliver().await.unwrap()), format!("{BRANCH}-2"));
        rig.lose_receipts();
    }
    assert_eq!(rig.remote.tip(BRANCH), rig.remote.tip("main"));
    assert_eq!(rig.remote.branches().len(), 3);
}

#[tokio::test]
async fn a_push_whose_answer_is_lost_is_found() {
    let rig = over_http().await;
    rig.forge().fail(Call::Push, Fault::LostResponse);
    rig.assert_delivered_once(&rig.delivered().await);
}

#[tokio::test]
async fn the_users_unpushed_commits_are_not_published() {
    let rig = Rig::new(Boundary::Push);
    rig.site.repo.commit("Private", &[("diary", "")]);
    let work = rig.work().await;
    assert_refused(work.deliver().await, "also publish 1 commit(s) of main");
    assert_eq!(rig.remote.branches(), ["main"]);

    rig.site.repo.git(&["push", "--quiet"]);
    rig.assert_delivered_once(&work.deliver().await.unwrap());
}

#[tokio::test]
async fn an_empty_remote_or_none_is_refused() {
    let (rig, empty) = (Rig::new(Boundary::Push), TestRemote::empty());
    let work = rig.work().await;
    rig.site.repo.git(&["remote", "set-url", "origin", &empty.url()]);
    assert_refused(work.deliver().await, "Push main first");
    assert!(empty.branches().is_empty());

    rig.site.repo.git(&["remote", "remove", "origin"]);
    assert_refused(work.deliver().await, "has no remote to push to");
}

#[tokio::test]
async fn the_remotes_reason_for_refusing_is_passed_on() {
    let rig = Rig::new(Boundary::Push);
    let (work, hook) = (rig.work().await, rig.remote.path().join("hooks/pre-receive"));
    rig.remote.write("hooks/pre-receive", "#!/bin/sh\necho Commits must be signed\nexit 1\n");
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o755)).unwrap();
    assert_refused(work.deliver().await, "Commits must be signed");

    fs::remove_file(hook).unwrap();
    rig.assert_delivered_once(&work.deliver().await.unwrap());
}

#[tokio::test]
async fn fetching_goes_on_after_the_user_prunes_a_commit_that_it_had_seen() {
    let rig = Rig::new(Boundary::Push);
    let (repo, delivery) = (&rig.site.repo, rig.delivered().await);
    let theirs = rig.remote.push(BRANCH, &[("theirs", "")]);
    repo.git(&["fetch", "--quiet"]);
    assert_eq!(rig.starting_point(&delivery).await, (theirs, true));
    rig.remote.delete(BRANCH);
    repo.git(&["fetch", "--quiet", "--prune"]);
    repo.git(&["gc", "--quiet", "--prune=now"]);

    let newest = rig.remote.push("main", &[("NEWS", "")]);
    assert_eq!(rig.site.open().await.base(REPO).await.unwrap().commit.0, newest);
    let next = rig.follow_up(&delivery).await.deliver().await.unwrap();
    assert_eq!(rig.remote.changes_in(&branch_of(&next)), ["A register"]);
}
