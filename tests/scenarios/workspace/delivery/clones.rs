//! `url` repositories.

use std::fs::File;
use std::time::SystemTime;

use threadgate::domain::plan::Boundary;
use threadgate::workspace::Workspaces;
use threadgate_fakes::forge::{Call, Fault, Kind};
use threadgate_fakes::{TestRemote, TestRepo};

use super::rig::Rig;
use crate::workspace::site::{BRANCH, REPO, Site, WHOLE, assert_refused, shop};

async fn base(workspaces: &Workspaces) -> (String, String) {
    let base = workspaces.base(REPO).await.unwrap();
    (base.branch, base.commit.0)
}

#[tokio::test]
async fn it_is_cloned_once_at_its_first_use_and_questions_share_a_recent_fetch() {
    let rig = Rig::on(Kind::GitHub).await.by_url();
    let workspaces = rig.site.open().await;
    assert_eq!(rig.forge().count(Call::Fetch), 0);
    let ask = async || workspaces.reader(REPO).unwrap().read_file("README.md", None, WHOLE).await.unwrap();
    assert_eq!(<[_; 2]>::from(tokio::join!(ask(), ask())), ["1\t# Shop\n"; 2]);
    assert_eq!(rig.forge().count(Call::Fetch), 1);
}

#[tokio::test]
async fn it_follows_new_commits_a_rewritten_history_and_a_new_default_branch() {
    let rig = Rig::new(Boundary::Push).by_url();
    let workspaces = rig.site.open().await;
    let first = base(&workspaces).await;
    let newest = rig.remote.push("main", &[("NEWS", "")]);
    assert_eq!(base(&workspaces).await.1, newest);
    rig.remote.git(&["update-ref", "refs/heads/main", &first.1]);
    assert_eq!(base(&workspaces).await, first);

    let on_trunk = rig.remote.push("trunk", &[("NEWS", "")]);
    rig.remote.git(&["symbolic-ref", "HEAD", "refs/heads/trunk"]);
    assert_eq!(base(&workspaces).await, ("trunk".to_owned(), on_trunk));
}

#[tokio::test]
async fn an_outage_is_named_before_the_clone_and_leaves_the_last_fetch_after_it() {
    let rig = Rig::on(Kind::GitLab).await.by_url();
    let workspaces = rig.site.open().await;
    rig.forge().fail(Call::Fetch, Fault::BadGateway);
    assert_refused(workspaces.base(REPO).await, "\"shop\" could not be cloned");
    let before = base(&workspaces).await;

    rig.remote.push("main", &[("NEWS", "")]);
    rig.remote.write("HEAD", "no longer a repository");
    assert_eq!(base(&workspaces).await, before);
}

#[tokio::test]
async fn a_clone_or_a_fetch_that_was_killed_does_not_block_the_next() {
    let rig = Rig::on(Kind::GitHub).await.by_url();
    let workspaces = rig.site.open().await;
    rig.forge().fail(Call::Fetch, Fault::Unanswered);
    tokio::select! {
        ended = workspaces.base(REPO) => panic!("it did not wait for its answer: {ended:?}"),
        () = rig.forge().called(Call::Fetch, 1) => {}
    }
    base(&workspaces).await;

    let lock = File::create(rig.clone_path().join("refs/heads/main.lock")).unwrap();
    lock.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let newest = rig.remote.push("main", &[("NEWS", "")]);
    assert_eq!(base(&workspaces).await.1, newest);
}

#[tokio::test]
async fn a_branch_that_was_not_pushed_outlives_fetches() {
    let rig = Rig::new(Boundary::Commit).by_url();
    let delivery = rig.delivered().await;
    rig.remote.push("main", &[("NEWS", "")]);
    assert_eq!(rig.starting_point(&delivery).await, (delivery.commit.0.clone(), true));
    assert_eq!(rig.remote.branches(), ["main"]);
}

#[tokio::test]
async fn a_pushed_branch_can_be_read_by_its_name() {
    let rig = Rig::new(Boundary::Push).by_url();
    rig.delivered().await;
    assert_eq!(
        rig.site.reader().await.read_file("README.md", Some(BRANCH), WHOLE).await.unwrap(),
        "1\t# Store\n"
    );
}

#[tokio::test]
async fn an_empty_repository_says_so_and_works_after_its_first_commit() {
    let mut local = Site::of(TestRepo::empty());
    local.settings().base = Some("main".to_owned());
    assert_refused(local.open().await.base(REPO).await, "\"shop\" is empty");

    let mut rig = Rig::new(Boundary::Push);
    rig.remote = TestRemote::empty();
    let rig = rig.by_url();
    assert_refused(rig.site.open().await.base(REPO).await, "\"shop\" is empty");
    assert_refused(rig.site.reader().await.read_file("README.md", None, WHOLE).await, "\"shop\" is empty");

    shop().git(&["push", "--quiet", &rig.remote.url(), "main:trunk"]);
    rig.remote.git(&["symbolic-ref", "HEAD", "refs/heads/trunk"]);
    assert_eq!(rig.delivered().await.base.branch, "trunk");
    assert_eq!(rig.remote.changes_in(BRANCH), ["M README.md"]);
}
