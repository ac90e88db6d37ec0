//! What Accept leaves, and that nothing is left before it.

mod clones;
mod crashes;
mod edits;
mod feedback;
mod follow_ups;
mod logins;
mod pulls;
mod pushes;
mod rig;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use threadgate::domain::plan::Boundary;
use threadgate_fakes::TestRepo;
use threadgate_fakes::forge::Kind;

use self::rig::Rig;
use super::site::{BRANCH, Site, TASK, TITLE, Task, assert_refused, branch_of};

async fn changed(site: &Site) -> Task {
    let task = site.start().await;
    task.copy.edit_file("README.md", "Shop", "Store").await.unwrap();
    task
}

#[tokio::test]
async fn nothing_is_written_before_accept_and_only_a_branch_by_it() {
    let site = Site::new();
    site.repo.write("README.md", "unsaved thoughts");
    let hook = site.repo.path().join(".git/hooks/reference-transaction");
    site.repo.write(".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n");
    fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
    let before = site.repo.contents();

    let task = changed(&site).await;
    task.run("echo made >made").await;
    let change = task.seal().await;
    task.copy.run_check("true").await;
    task.workspaces
        .write_diff(TASK, task.plan.terms(), &change.commit, &site.outside("T12.diff"))
        .await
        .unwrap();
    assert!(site.repo.contents() == before);

    assert_eq!(branch_of(&task.workspaces.deliver(&task.accept(&change), "").await.unwrap()), BRANCH);
    let mut after = site.repo.contents();
    after.retain(|path, _| {
        before.contains_key(path) || !(path.starts_with(".git/objects") || path.ends_with(BRANCH))
    });
    assert!(after == before);
    let commit = site.repo.git(&["log", "-1", "--format=%H %P %an <%ae> %s", BRANCH]);
    let base = site.repo.commit_of("main");
    assert_eq!(commit, format!("{} {base} Bot <bot@example.com> {TITLE}", change.commit.0));
}

#[tokio::test]
async fn exactly_the_accepted_commit_is_delivered_though_the_copy_and_the_base_move_on() {
    let site = Site::new();
    let task = changed(&site).await;
    let seen = task.seal().await;
    task.copy.write_file("later", "").await.unwrap();
    task.seal().await;
    site.repo.commit("Meanwhile", &[("other", "")]);

    task.workspaces.deliver(&task.accept(&seen), "").await.unwrap();
    assert_eq!(site.repo.commit_of(BRANCH), seen.commit.0);
    assert_eq!(site.repo.changes_in(BRANCH), ["M README.md"]);
}

#[tokio::test]
async fn delivering_again_finds_the_branch_even_when_the_copy_is_gone() {
    let site = Site::new();
    let task = changed(&site).await;
    let accepted = task.accept(&task.seal().await);
    task.workspaces.deliver(&accepted, "").await.unwrap();
    task.workspaces.remove_copy(TASK).await.unwrap();
    site.repo.git(&["switch", BRANCH]);
    let theirs = site.repo.commit("Carry on", &[]);

    assert_eq!(branch_of(&site.open().await.deliver(&accepted, "").await.unwrap()), BRANCH);
    assert_eq!(site.repo.branches(), ["main", BRANCH]);
    assert_eq!(site.repo.commit_of(BRANCH), theirs);
}

#[tokio::test]
async fn someone_elses_branch_of_that_name_is_left_alone() {
    let site = Site::new();
    site.repo.git(&["branch", BRANCH]);
    let task = changed(&site).await;
    let accepted = task.accept(&task.seal().await);
    for _ in 0..2 {
        assert_eq!(branch_of(&task.workspaces.deliver(&accepted, "").await.unwrap()), format!("{BRANCH}-2"));
    }
    assert_eq!(site.repo.commit_of(BRANCH), site.repo.commit_of("main"));
}

#[tokio::test]
async fn a_change_whose_copy_is_gone_is_refused() {
    let site = Site::new();
    let task = changed(&site).await;
    let change = task.seal().await;
    task.workspaces.remove_copy(TASK).await.unwrap();
    assert_refused(task.workspaces.deliver(&task.accept(&change), "").await, "copy is gone");
    let to = site.outside("T12.diff");
    assert_refused(
        task.workspaces.write_diff(TASK, task.plan.terms(), &change.commit, &to).await,
        "copy is gone",
    );
    assert_eq!(site.repo.branches(), ["main"]);
}

#[tokio::test]
async fn any_title_makes_a_valid_branch() {
    let long = "word ".repeat(100);
    for (title, slug) in [
        ("--force: fix ../a.lock @{now}\0\n$(x)", "force-fix-a-lock-now-x"),
        ("Größe 修正", "größe-修正"),
        ("🎉", "change"),
        (&long, "word-word-word-word-word-word-word-word"),
    ] {
        let site = Site::new();
        let task = Task::start(site.open().await, title).await;
        task.copy.write_file("new", "").await.unwrap();
        assert_eq!(task.finish().await, format!("threadgate/T12-{slug}"));
    }
}

#[tokio::test]
async fn the_diff_applies_and_no_attribute_hides_a_line_from_it() {
    let site = Site::new();
    let task = changed(&site).await;
    task.run("echo '* -diff' >.gitattributes; printf '\\0\\1' >logo.png; mv src lib").await;
    let (change, to) = (task.seal().await, site.outside("files/T12.diff"));
    assert_eq!((change.files, change.added, change.removed), (4, 2, 1));
    task.workspaces.write_diff(TASK, task.plan.terms(), &change.commit, &to).await.unwrap();
    assert!(fs::read_to_string(&to).unwrap().contains("-# Shop\n+# Store\n"));

    site.repo.git(&["apply", "--index", to.to_str().unwrap()]);
    let applied = site.repo.git(&["write-tree"]);
    assert_eq!(applied, site.repo.commit_of(&format!("{}^{{tree}}", task.finish().await)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_whole_task_can_move_between_threads() {
    let whole = tokio::spawn(async {
        let site = Site::new();
        let task = changed(&site).await;
        task.run("true").await;
        task.copy.run_check("true").await;
        task.finish().await
    });
    assert_eq!(whole.await.unwrap(), BRANCH);
}

#[tokio::test]
async fn every_boundary_delivers_exactly_the_diff_that_was_shown() {
    let every_kind_of_change = "
        echo more >>README.md; chmod +x README.md; printf '\\0\\377' >logo.png; ln -s README.md link
        mv src 'größe und maß'; echo was a folder >src; rm .gitignore; mkdir .gitignore; : >.gitignore/-empty";
    for rig in Rig::of_every_boundary().await {
        let task = rig.start(12, None).await;
        task.run(every_kind_of_change).await;
        let work = rig.accept(task).await;
        let (commit, diff) = (work.accepted.commit(), rig.site.outside("T12.diff"));
        work.task.workspaces.write_diff(TASK, work.terms(), commit, &diff).await.unwrap();
        let expected = TestRepo::clone_of(&rig.remote, &[]);
        expected.git(&["apply", "--index", diff.to_str().unwrap()]);

        work.task.copy.write_file("unseen", "").await.unwrap();
        let delivery = work.deliver().await.unwrap();
        assert_eq!(rig.tree_of(&delivery), expected.git(&["write-tree"]), "{delivery:?}");
        assert_eq!((&delivery.base, &delivery.commit), (&work.terms().base, commit));
        rig.assert_delivered_once(&delivery);
    }
}

#[tokio::test]
async fn a_moved_base_is_noticed() {
    for rig in [Rig::new(Boundary::Commit), Rig::on(Kind::GitHub).await.by_url()] {
        let work = rig.work().await;
        assert_eq!(work.newer_base().await, None);
        let newest = rig.remote.push("main", &[("NEWS", "news")]);
        assert_eq!(work.newer_base().await, Some(newest));
    }
    let rig = Rig::new(Boundary::Edit);
    let work = rig.work().await;
    let newest = rig.site.repo.commit("Not pushed", &[]);
    assert_eq!(work.newer_base().await, Some(newest));
}

#[tokio::test]
async fn content_that_belongs_in_lfs_is_refused_and_a_pointer_is_not() {
    let rig = Rig::new(Boundary::Push);
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    rig.remote.push("main", &[("art/.gitattributes", "*.psd filter=lfs\n"), ("art/old.psd", pointer)]);
    let task = rig.start(12, None).await;
    task.run("cd art; mv old.psd moved.psd; echo pixels >new.psd").await;
    let work = rig.accept(task).await;
    assert_refused(work.deliver().await, "Take them out of the change: art/new.psd");
    assert_eq!(rig.remote.branches(), ["main"]);

    work.task.run("rm art/new.psd").await;
    rig.accept(work.task).await.deliver().await.unwrap();
    assert_eq!(rig.remote.changes_in(BRANCH), ["A art/moved.psd", "D art/old.psd"]);
}
