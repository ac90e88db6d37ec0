//! The loops around the rules. `apply` turns inputs into commits; a commit hands its work to `runs` and
//! `delivery`; and what runs report goes back through `apply`.

mod apply;
mod delivery;
mod inbox;
mod listen;
mod platforms;
mod runs;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::FutureExt;
use threadgate_adapter::Adapter;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub use listen::Endpoint;
pub use runs::Tools;

use self::apply::Rules;
use self::delivery::Delivery;
use self::platforms::Platforms;
use self::runs::Runs;
use crate::config::Config;
use crate::domain::admission::PairingCode;
use crate::store::{Handoff, Store};

/// How long a shutdown waits for messages that are on their way. The rest are sent after the next start.
const LAST_DELIVERIES: Duration = Duration::from_secs(3);

/// The running loops, held only to end them.
pub struct Loops {
    pub endpoints: Vec<Endpoint>,
    /// Set while there is no admin.
    pub pairing_code: Option<PairingCode>,
    store: Store,
    runs: Arc<Runs>,
    delivery: Arc<Delivery>,
    background: JoinSet<()>,
}

/// Takes up what an earlier daemon left. Nothing new comes in until [`Loops::listen`].
pub async fn start(
    config: &Config,
    (store, handoffs): (Store, mpsc::UnboundedReceiver<Handoff>),
    adapters: Vec<Arc<dyn Adapter>>,
    tools: Tools,
) -> anyhow::Result<Loops> {
    let recovery = store.write((), |tx, ()| {
        async { Ok((tx.claim_outbox().await?, tx.claim_runs(true).await?, tx.deciding_grants().await?)) }
            .boxed()
    });
    let (letters, interrupted, grants) = recovery.await.context("cannot read the database")?;
    if letters + interrupted > 0 {
        tracing::info!(letters, runs = interrupted, "taking up unfinished work");
    }
    let has_admin = config.policy.roster.has_admin() || grants.has_admin();
    let pairing_code = (!has_admin).then(|| PairingCode::new(rand::random()));

    let platforms = Arc::new(Platforms::new(adapters));
    let rules = Arc::new(Rules::new(config, platforms.clone(), pairing_code.clone()));
    let delivery = Delivery::new(store.clone(), platforms.clone(), config.state_dir.join("spool"));
    let runs = Runs::new(config, store.clone(), rules.clone(), tools);
    let endpoints =
        platforms.links().map(|link| Endpoint::new(link.clone(), store.clone(), rules.clone())).collect();

    let mut background = JoinSet::new();
    background.spawn(dispatch(handoffs, runs.clone(), delivery.clone()));
    background.spawn(upkeep::remind(store.clone(), rules.clone()));
    background.spawn(upkeep::keep(store.clone(), rules, runs.clone(), delivery.clone()));
    Ok(Loops { endpoints, pairing_code, store, runs, delivery, background })
}

impl Loops {
    /// Hears all platforms. It ends only if every one of them is misconfigured, with the reasons.
    pub async fn listen(&self) -> anyhow::Error {
        listen::listen_to_all(&self.endpoints).await
    }

    /// Puts down the runs, which go on after the next start.
    pub async fn shut_down(mut self) {
        self.runs.put_down().await;
        let _ = tokio::time::timeout(LAST_DELIVERIES, self.delivery.emptied()).await;
        self.background.shutdown().await;
        self.store.close().await;
    }
}

async fn dispatch(mut handoffs: mpsc::UnboundedReceiver<Handoff>, runs: Arc<Runs>, delivery: Arc<Delivery>) {
    while let Some(handoff) = handoffs.recv().await {
        match handoff {
            Handoff::Run(claim) => {
                // Opened here, in commit order, so that the letter that ends it always finds it.
                let feed = delivery.open_preview(&claim);
                runs.start(claim, feed);
            }
            Handoff::Cancel(run) => runs.cancel(run),
            Handoff::Deliver(parcel) => delivery.accept(*parcel),
        }
    }
}
