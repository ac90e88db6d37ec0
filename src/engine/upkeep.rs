//! The safety net: renews leases, takes over runs that were lost, sends reminders, and forgets what is old.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;

use super::apply::{Applier, Rules};
use super::delivery::Delivery;
use super::runs::Runs;
use crate::store::{Result, Store};

const INTERVAL: Duration = Duration::from_secs(15);
/// Forgetting reads whole tables, so it is done a few minutes after a start and then daily.
const TICKS_A_DAY: u64 = 24 * 60 * 60 / INTERVAL.as_secs();
const FORGETTING_TICK: u64 = 20;

pub async fn remind(store: Store, rules: Arc<Rules>) {
    let interval = rules.policy.limits.remind_after.clamp(Duration::from_secs(1), Duration::from_secs(60));
    loop {
        tokio::time::sleep(interval).await;
        let work = store.write(rules.clone(), |tx, rules| {
            async { Applier::new(tx, rules).remind_of_decisions().await }.boxed()
        });
        if let Err(error) = work.await {
            tracing::error!(%error, "reminders could not be sent");
        }
    }
}

pub async fn keep(store: Store, rules: Arc<Rules>, runs: Arc<Runs>, delivery: Arc<Delivery>) {
    for count in (0..TICKS_A_DAY).cycle() {
        tokio::time::sleep(INTERVAL).await;
        rules.forget_idle();
        delivery.forget_idle();
        if let Err(error) = tick(&store, &runs, count == FORGETTING_TICK).await {
            tracing::error!(%error, "upkeep failed");
        }
    }
}

async fn tick(store: &Store, runs: &Runs, forget: bool) -> Result<()> {
    let work = store.write(runs.leases(), move |tx, leases| {
        async move {
            for lease in leases {
                tx.renew(*lease).await?;
            }
            tx.claim_runs(false).await?;
            if forget { tx.forget_old_events().await } else { Ok(()) }
        }
        .boxed()
    });
    work.await
}
