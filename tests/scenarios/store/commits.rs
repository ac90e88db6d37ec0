//! Shared commits, what they hand over, and how they fail.

use std::assert_matches;
use std::sync::Arc;

use futures::future::join_all;
use jiff::SignedDuration;
use threadgate::domain::ids::TaskId;
use threadgate::store::{StoreError, outlasting_outages};
use tokio::sync::Notify;

use super::site::{Site, letter, pass};
use crate::harness::Postgres;

on_both!(
    work_queued_together_shares_a_commit,
    a_piece_that_fails_or_panics_harms_no_other,
    handoffs_wait_for_the_commit,
    handoffs_keep_the_order_of_the_commits,
    closing_finishes_what_is_queued,
    damaged_values_are_no_outage,
);

async fn work_queued_together_shares_a_commit(site: &mut Site) {
    // The clock is read once for each commit.
    let times = (0..3).map(|_| {
        queue!(site, [], |tx| {
            pass(SignedDuration::from_secs(1));
            Ok(tx.now)
        })
    });
    let times: Vec<_> = join_all(times).await.into_iter().map(Result::unwrap).collect();
    assert_eq!(times, [times[0]; 3]);
    assert!(commit!(site, [], |tx| Ok(tx.now)) > times[0]);
}

async fn a_piece_that_fails_or_panics_harms_no_other(site: &mut Site) {
    let pieces = (1..=7_i64).map(|post| {
        queue!(site, [post], |tx| {
            tx.enqueue(letter(*post, "hello")).await?;
            match post {
                2 => tx.existing_task(TaskId(9)).await.map(drop),
                4 => panic!("a bug in one piece"),
                6 => {
                    tx.start_run(1.into(), super::runs::job()).await?;
                    tx.start_run(1.into(), super::runs::job()).await
                }
                _ => Ok(()),
            }
        })
    });
    let outcomes = join_all(pieces).await;
    use StoreError::{Database, Missing, Panicked};
    assert_matches!(
        outcomes[..],
        [Ok(()), Err(Missing(_)), Ok(()), Err(Panicked), Ok(()), Err(Database(_)), Ok(())]
    );
    assert!(!outcomes.iter().any(|outcome| outcome.as_ref().is_err_and(StoreError::is_outage)));
    assert_eq!(site.posts(), [1, 3, 5, 7]);

    site.reopen().await;
    assert_eq!(commit!(site, [], |tx| Ok((tx.claim_outbox().await?, tx.claim_runs(true).await?))), (4, 0));
    assert_eq!(site.posts(), [1, 3, 5, 7]);
}

async fn handoffs_wait_for_the_commit(site: &mut Site) {
    let (reached, released) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let first = queue!(site, [], |tx| tx.enqueue(letter(1, "hello")).await);
    let held = queue!(site, [reached, released], |_tx| {
        reached.notify_one();
        released.notified().await;
        Ok(())
    });
    reached.notified().await;
    assert!(site.handoffs().is_empty());
    assert!(site.sql("SELECT letter FROM outbox").await.is_empty());

    released.notify_one();
    tokio::try_join!(first, held).unwrap();
    assert_eq!(site.posts(), [1]);
    assert_eq!(site.sql("SELECT letter FROM outbox").await.len(), 1);
}

async fn handoffs_keep_the_order_of_the_commits(site: &mut Site) {
    let posts: Vec<i64> = (1..=150).rev().collect();
    let writes = posts.iter().map(|&post| queue!(site, [post], |tx| tx.enqueue(letter(*post, "hi")).await));
    assert!(join_all(writes).await.iter().all(Result::is_ok));
    assert_eq!(site.posts(), posts);
}

async fn closing_finishes_what_is_queued(site: &mut Site) {
    drop(queue!(site, [], |tx| tx.enqueue(letter(1, "never awaited")).await));
    site.store.close().await;
    assert_matches!(queue!(site, [], |tx| tx.claim_outbox().await).await, Err(StoreError::Closed));
    site.reopen().await;
    assert_eq!(commit!(site, [], |tx| tx.claim_outbox().await), 1);
}

async fn damaged_values_are_no_outage(site: &mut Site) {
    site.sql("INSERT INTO tasks VALUES (1, 1, 'slack', 'U1', 1, NULL, NULL, '{')").await;
    let read = || site.store.read((), |tx, ()| Box::pin(tx.task(TaskId(1))));
    assert_matches!(outlasting_outages(read).await, Err(StoreError::Damaged(_)));
}

#[tokio::test]
async fn a_write_outlives_a_terminated_connection() {
    let server = Postgres::create().await;
    let mut site = Site::postgres(&server).await;
    server.end_connections().await;
    commit!(site, [], |tx| tx.enqueue(letter(1, "hello")).await);
    assert_eq!(site.posts(), [1]);
    assert_matches!(site.refusal_to_open().await, StoreError::InUse(_), "the lock is taken again");
}

#[tokio::test]
async fn a_server_that_is_away_is_an_outage_until_it_is_back() {
    let server = Postgres::create().await;
    let mut site = Site::postgres(&server).await;
    let store = site.store.clone();
    let read = || store.read((), |tx, ()| Box::pin(tx.next_task_id()));
    let write = || store.write((), |tx, ()| Box::pin(tx.enqueue(letter(1, "hello"))));
    server.allow_connections(false).await;
    server.end_connections().await;
    assert!(read().await.unwrap_err().is_outage());
    assert!(write().await.unwrap_err().is_outage());
    assert!(site.handoffs().is_empty());

    let (written, ()) = tokio::join!(outlasting_outages(write), async {
        assert!(read().await.unwrap_err().is_outage());
        server.allow_connections(true).await;
    });
    written.unwrap();
    assert_eq!(read().await.unwrap(), TaskId(1));
    assert_eq!(site.posts().last(), Some(&1));
}

#[tokio::test]
async fn data_that_postgres_refuses_is_no_outage() {
    let server = Postgres::create().await;
    let site = Site::postgres(&server).await;
    let too_long_to_index: String = (0..2000).map(|_| format!("{:x}", rand::random::<u32>())).collect();
    let begin = |name: String| queue!(site, [name], |tx| tx.begin_cooldown(name, SignedDuration::ZERO).await);
    assert!(!begin(too_long_to_index).await.unwrap_err().is_outage());
    assert!(begin("a\0b".to_owned()).await.unwrap());
}
