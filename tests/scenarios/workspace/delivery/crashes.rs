//! A delivery that is cut short anywhere ends as one delivery.

use std::fs;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use threadgate::domain::delivery::{Delivery, Destination};
use threadgate::domain::plan::Boundary;
use threadgate_fakes::Merge;
use threadgate_fakes::forge::{Call, Fault, Kind};

use super::rig::{Rig, Work, number_of};
use crate::workspace::site::{BRANCH, TASK};

/// Drops the delivery, which kills its Git, at the first point where it waits, then at the second, and so on.
async fn deliver_through_crashes(work: &Work) -> Delivery {
    let mut allowed = 0;
    loop {
        allowed += 1;
        let (mut attempt, mut waits) = (pin!(work.deliver()), 0);
        let cut_short = poll_fn(|context| {
            waits += 1;
            match attempt.as_mut().poll(context) {
                Poll::Pending if waits == allowed => Poll::Ready(None),
                progress => progress.map(Some),
            }
        });
        if let Some(delivered) = cut_short.await {
            assert!(allowed > 1, "it never crashed");
            return delivered.unwrap();
        }
    }
}

/// Drops the delivery once the call has had its effect, and before it is answered.
async fn crash_after(rig: &Rig, work: &Work, call: Call) {
    let times = rig.forge().count(call) + 1;
    rig.forge().fail(call, Fault::Unanswered);
    tokio::select! {
        ended = work.deliver() => panic!("it did not wait for its answer: {ended:?}"),
        () = rig.forge().called(call, times) => {}
    }
}

#[tokio::test]
async fn every_boundary_survives_a_crash_at_each_wait() {
    for rig in Rig::of_every_boundary().await {
        let delivery = deliver_through_crashes(&rig.work().await).await;
        rig.assert_delivered_once(&delivery);
        let is_edit = delivery.destination == Destination::WorkingFiles;
        assert_eq!(rig.site.repo.git(&["status", "--short"]), if is_edit { " M README.md" } else { "" });
    }
}

#[tokio::test]
async fn every_boundary_finds_what_it_did_without_its_record_or_its_copy() {
    for rig in Rig::of_every_boundary().await {
        let work = rig.work().await;
        let delivery = work.deliver().await.unwrap();
        work.task.workspaces.remove_copy(TASK).await.unwrap();
        rig.lose_receipts();
        assert_eq!(rig.deliver_again(&work).await.unwrap(), delivery);
        rig.assert_delivered_once(&delivery);
    }
}

#[tokio::test]
async fn the_locks_of_a_killed_git_block_nothing() {
    let rig = Rig::new(Boundary::Commit);
    let work = rig.work().await;
    for name in ["config".to_owned(), "HEAD".to_owned(), format!("refs/accepted/{}", work.commit())] {
        let lock = rig.upstream_path().join(name + ".lock");
        fs::create_dir_all(lock.parent().unwrap()).unwrap();
        fs::write(lock, "").unwrap();
    }
    rig.site.repo.write(&format!(".git/refs/heads/{BRANCH}.lock"), "");
    rig.assert_delivered_once(&work.deliver().await.unwrap());
}

#[tokio::test]
async fn what_people_add_to_the_branch_during_the_outage_is_kept() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await.by_url();
        let work = rig.work().await;
        crash_after(&rig, &work, Call::Push).await;
        rig.remote.push(BRANCH, &[("first", "")]);
        crash_after(&rig, &work, Call::Open).await;
        let theirs = rig.remote.push(BRANCH, &[("second", "")]);

        assert_eq!(number_of(&rig.deliver_again(&work).await.unwrap()), 1);
        assert_eq!((rig.remote.branches().len(), rig.remote.commit_of(BRANCH)), (2, theirs));
        assert_eq!([Call::Push, Call::Open].map(|call| rig.forge().count(call)), [1, 1]);
    }
}

#[tokio::test]
async fn a_pull_request_that_is_merged_during_the_outage_is_not_opened_again() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        let work = rig.work().await;
        crash_after(&rig, &work, Call::Open).await;
        rig.remote.push(BRANCH, &[("theirs", "")]);
        rig.forge().merge(1, Merge::Squash);
        rig.remote.delete(BRANCH);

        assert_eq!(number_of(&rig.deliver_again(&work).await.unwrap()), 1);
        assert_eq!((rig.remote.branches().len(), rig.forge().pulls().len()), (1, 1));
    }
}

#[tokio::test]
async fn a_follow_up_is_pushed_and_described_once() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await.by_url();
        let work = rig.follow_up(&rig.delivered().await).await;
        crash_after(&rig, &work, Call::Push).await;
        crash_after(&rig, &work, Call::Comment).await;

        assert_eq!(number_of(&rig.deliver_again(&work).await.unwrap()), 1);
        let pull = rig.forge().pull(1);
        assert_eq!((&*pull.head, pull.comments.len()), (work.commit(), 1));
    }
}
