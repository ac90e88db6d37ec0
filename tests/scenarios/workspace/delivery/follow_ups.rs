//! Where work that follows a delivery starts, and where it goes.

use threadgate::domain::plan::Boundary;
use threadgate_fakes::Merge;
use threadgate_fakes::forge::{Call, Kind};

use super::rig::{DESCRIPTION, Rig, number_of};
use crate::workspace::site::{BRANCH, assert_refused, branch_of};

#[tokio::test]
async fn it_adds_a_commit_to_the_open_pull_request_after_other_peoples() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        let first = rig.delivered().await;
        let theirs = rig.remote.push(BRANCH, &[("theirs", "")]);
        rig.remote.push("main", &[("NEWS", "")]);
        let work = rig.follow_up(&first).await;
        assert_eq!(work.newer_base().await, None);

        assert_eq!(work.deliver().await.unwrap().destination, first.destination);
        assert_eq!(rig.remote.commit_of(&format!("{BRANCH}^")), theirs);
        assert_eq!(rig.remote.changes_in(BRANCH), ["A register"]);
        let pulls = rig.forge().pulls();
        assert_eq!((pulls.len(), rig.remote.branches().len()), (1, 2));
        assert!(pulls[0].comments[0].text.ends_with(DESCRIPTION));
    }
}

#[tokio::test]
async fn a_branch_that_moves_is_never_overwritten_and_takes_the_work_once_rebased() {
    let rig = Rig::on(Kind::GitHub).await.by_url();
    let work = rig.follow_up(&rig.delivered().await).await;
    let remote = rig.remote.clone();
    rig.forge().before(Call::Push, move || drop(remote.push(BRANCH, &[("theirs", "")])));
    for _during_the_push_and_then_before_it in 0..2 {
        assert_refused(work.deliver().await, &format!("{BRANCH} has moved"));
        assert_eq!(rig.remote.changes_in(BRANCH), ["A theirs"]);
    }

    let theirs = rig.remote.commit_of(BRANCH);
    assert_eq!(number_of(&work.rebased(&rig).await.deliver().await.unwrap()), 1);
    assert_eq!(rig.remote.commit_of(&format!("{BRANCH}^")), theirs);
}

#[tokio::test]
async fn a_commit_that_someone_took_off_the_branch_is_not_brought_back() {
    let rig = Rig::on(Kind::GitLab).await;
    let first = rig.delivered().await;
    rig.remote.push(BRANCH, &[("regretted", "")]);
    let work = rig.follow_up(&first).await;
    rig.remote.git(&["branch", "--force", BRANCH, &first.commit.0]);
    assert_refused(work.deliver().await, "has moved");
    assert_eq!(rig.remote.commit_of(BRANCH), first.commit.0);
}

#[tokio::test]
async fn after_the_pull_request_ends_it_starts_from_the_base_and_opens_another() {
    for kind in Kind::ALL {
        for is_merged in [true, false] {
            let rig = Rig::on(kind).await;
            let first = rig.delivered().await;
            if is_merged {
                drop(rig.forge().merge(1, Merge::Squash))
            } else {
                rig.forge().close(1)
            }
            assert_eq!(rig.starting_point(&first).await, (rig.remote.commit_of("main"), false));
            assert_eq!(number_of(&rig.follow_up(&first).await.deliver().await.unwrap()), 2);
            assert_eq!(rig.remote.commit_of(BRANCH), first.commit.0);
        }
    }
}

#[tokio::test]
async fn if_the_pull_request_ends_meanwhile_its_commits_are_not_proposed_again() {
    for (kind, is_merged) in [(Kind::GitHub, true), (Kind::GitLab, false)] {
        let rig = Rig::on(kind).await;
        let work = rig.follow_up(&rig.delivered().await).await;
        if is_merged {
            drop(rig.forge().merge(1, Merge::Squash))
        } else {
            rig.forge().close(1)
        }
        assert_refused(work.deliver().await, if is_merged { "is merged: http" } else { "is closed without" });
        assert_eq!(rig.remote.branches().len(), 2);

        let second = work.rebased(&rig).await.deliver().await.unwrap();
        assert_eq!(number_of(&second), 2);
        let proposed = rig.remote.git(&["diff", "--name-only", &format!("main...{}", branch_of(&second))]);
        assert_eq!(proposed, "register");
    }
}

#[tokio::test]
async fn a_merge_that_keeps_the_commits_needs_no_rebase() {
    let rig = Rig::on(Kind::GitHub).await;
    let work = rig.follow_up(&rig.delivered().await).await;
    rig.forge().merge(1, Merge::Commit);
    assert_eq!(number_of(&work.deliver().await.unwrap()), 2);
}

#[tokio::test]
async fn a_push_that_comes_just_after_the_pull_request_ends_is_no_delivery() {
    let rig = Rig::on(Kind::GitLab).await.by_url();
    let work = rig.follow_up(&rig.delivered().await).await;
    let forge = rig.forge().clone();
    rig.forge().before(Call::Push, move || drop(forge.merge(1, Merge::Squash)));
    assert_refused(work.deliver().await, "is merged");
}

#[tokio::test]
async fn it_continues_a_pushed_branch_until_that_is_merged_in_any_way_or_deleted() {
    for how in [Some(Merge::Commit), Some(Merge::Squash), Some(Merge::Rebase), None] {
        let rig = Rig::new(Boundary::Push);
        let first = rig.delivered().await;
        let theirs = rig.remote.push(BRANCH, &[("theirs", "")]);
        rig.remote.push("main", &[("NEWS", "")]);
        assert_eq!(rig.starting_point(&first).await, (theirs, true));

        how.map_or_else(|| rig.remote.delete(BRANCH), |how| drop(rig.remote.merge(BRANCH, how)));
        assert_eq!(rig.starting_point(&first).await, (rig.remote.commit_of("main"), false), "{how:?}");
        let changed_again = rig.remote.push("main", &[("README.md", "# Mall\n")]);
        assert_eq!(rig.starting_point(&first).await, (changed_again, false), "{how:?}");
    }
}

#[tokio::test]
async fn without_a_pull_request_it_gets_a_branch_of_its_own_on_the_earlier_one() {
    for boundary in [Boundary::Commit, Boundary::Push] {
        let rig = Rig::new(boundary);
        let first = rig.delivered().await;
        let second = rig.follow_up(&first).await.deliver().await.unwrap();
        let repo = if boundary == Boundary::Commit { &rig.site.repo } else { &*rig.remote };
        assert_eq!(repo.commit_of(&format!("{}^", branch_of(&second))), first.commit.0);
        assert_eq!(repo.commit_of(BRANCH), first.commit.0);
    }
}

#[tokio::test]
async fn narrowed_to_a_local_branch_it_leaves_the_pull_request_alone() {
    let mut rig = Rig::on(Kind::GitHub).await;
    let first = rig.delivered().await;
    rig.site.settings().boundary = Boundary::Commit;
    let second = rig.follow_up(&first).await.deliver().await.unwrap();
    assert_eq!(rig.site.repo.changes_in(&branch_of(&second)), ["A register"]);
    assert_eq!((rig.forge().pull(1).head, rig.remote.branches().len()), (first.commit.0, 2));
}

#[tokio::test]
async fn it_continues_edited_files_until_they_are_committed_or_thrown_away() {
    let rig = Rig::new(Boundary::Edit);
    let (repo, first) = (&rig.site.repo, rig.delivered().await);
    let task = rig.start(13, Some(&first)).await;
    task.copy.edit_file("README.md", "Store", "Mall").await.unwrap();
    let second = rig.accept(task).await.deliver().await.unwrap();
    assert_eq!(rig.starting_point(&second).await, (second.commit.0.clone(), true));

    repo.git(&["stash", "--quiet"]);
    assert_eq!(rig.starting_point(&second).await, (repo.commit_of("main"), false));
    repo.git(&["stash", "pop", "--quiet"]);
    let committed = repo.commit("Keep it", &[]);
    assert_eq!(repo.file_at("main", "README.md"), "# Mall\n");
    assert_eq!(rig.starting_point(&second).await, (committed.clone(), false));
    std::fs::remove_dir_all(&rig.site.config.state_dir).unwrap();
    assert_eq!(rig.starting_point(&second).await, (committed, false));
}
