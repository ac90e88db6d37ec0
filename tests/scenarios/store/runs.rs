//! Leases, and the writes that they guard.

use std::assert_matches;

use jiff::SignedDuration;
use threadgate::domain::ids::{RunId, TaskId};
use threadgate::domain::run::Job;
use threadgate::domain::task;
use threadgate::store::{Claim, Handoff};

use super::site::{Site, pass};

on_both!(a_lapsed_lease_changes_hands_and_fences_its_holder, a_restart_takes_up_every_run_as_it_was_left);

pub fn job() -> Job {
    Job::Task(TaskId(1), Box::new(task::Job::RemoveCopy))
}

async fn start(site: &mut Site, run: i64) -> Claim {
    commit!(site, [run], |tx| tx.start_run(RunId(*run), job()).await);
    site.claims().pop().unwrap()
}

async fn a_lapsed_lease_changes_hands_and_fences_its_holder(site: &mut Site) {
    let (lapsed, renewed) = (start(site, 1).await.lease, start(site, 2).await.lease);
    assert!(!lapsed.is_inherited());
    pass(SignedDuration::from_secs(40));
    assert_eq!(commit!(site, [], |tx| tx.claim_runs(false).await), 0);
    assert!(commit!(site, [renewed], |tx| tx.renew(*renewed).await));
    pass(SignedDuration::from_secs(40));
    assert_eq!(commit!(site, [], |tx| tx.claim_runs(false).await), 1);
    let taken = site.claims().pop().unwrap().lease;
    assert_eq!((taken.run, taken.is_inherited()), (RunId(1), true));

    for (lease, holds) in [(lapsed, false), (taken, true), (taken, false)] {
        let writes = commit!(site, [lease], |tx| {
            Ok([tx.renew(*lease).await?, tx.vouch_for(*lease).await?, tx.end_run(*lease).await?])
        });
        assert_eq!(writes, [holds; 3]);
    }
}

async fn a_restart_takes_up_every_run_as_it_was_left(site: &mut Site) {
    for run in [3, 1, 2] {
        start(site, run).await;
    }
    site.sql("UPDATE runs SET job = '{' WHERE id = 2").await;
    commit!(site, [], |tx| tx.cancel_run(RunId(3)).await);
    assert_matches!(site.handoffs()[..], [Handoff::Cancel(RunId(3))]);

    for restarts in 1..=2 {
        site.reopen().await;
        commit!(site, [], |tx| tx.claim_runs(true).await);
        let claims = site.claims();
        let states: Vec<_> = claims.iter().map(|it| (it.lease.run.0, it.restarts, it.is_cancelled)).collect();
        assert_eq!(states, [(1, 1, false), (3, restarts, true)]);
        assert_eq!(claims[0].job, job());
        let progressing = claims[0].lease;
        assert!(commit!(site, [progressing], |tx| tx.vouch_for(*progressing).await));
    }
}
