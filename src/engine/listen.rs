//! Keeps each platform's listener alive. Each has its own task, so one failing takes down no other.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::{Request, Response};
use futures::FutureExt;
use threadgate_adapter::{Backoff, ListenError, Platform};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::apply::Rules;
use super::inbox::PlatformInbox;
use super::platforms::Link;
use crate::store::Store;

/// A connection that lasted this long was healthy, so its loss starts the back-off afresh.
const HEALTHY: Duration = Duration::from_secs(30);
/// Some mistakes are mended on the platform's side, with no restart here.
const AFTER_MISCONFIGURATION: Duration = Duration::from_secs(120);

/// One platform's way in.
#[derive(Clone)]
pub struct Endpoint {
    link: Arc<Link>,
    inbox: Arc<PlatformInbox>,
}

impl Endpoint {
    pub(super) fn new(link: Arc<Link>, store: Store, rules: Arc<Rules>) -> Self {
        Self { inbox: Arc::new(PlatformInbox { link: link.clone(), store, rules }), link }
    }

    pub fn platform(&self) -> &Platform {
        self.link.platform()
    }

    pub fn is_connected(&self) -> bool {
        self.link.is_connected()
    }

    /// `None` unless the platform is in webhook mode.
    pub async fn webhook(&self, request: Request<Bytes>) -> Option<Response<Bytes>> {
        self.link.adapter.webhook(self.inbox.clone(), request).await
    }

    async fn keep_listening(self, complaints: mpsc::UnboundedSender<(Platform, Option<String>)>) {
        let platform = self.platform();
        let mut backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(30));
        loop {
            let began = Instant::now();
            let ended = AssertUnwindSafe(self.link.adapter.listen(self.inbox.clone())).catch_unwind().await;
            self.link.set_connected(false);
            if began.elapsed() > HEALTHY {
                backoff.reset();
            }
            match ended.unwrap_or_else(|_| ListenError::Disconnected("the listener panicked".to_owned())) {
                ListenError::Disconnected(cause) => {
                    let wait = backoff.next_wait();
                    tracing::warn!(%platform, %cause, ?wait, "reconnecting");
                    tokio::time::sleep(wait).await;
                }
                ListenError::Misconfigured(fix) => {
                    tracing::error!(%platform, "{fix}");
                    let _ = complaints.send((platform.clone(), Some(fix)));
                    tokio::time::sleep(AFTER_MISCONFIGURATION).await;
                    let _ = complaints.send((platform.clone(), None));
                }
            }
        }
    }
}

pub(super) async fn listen_to_all(endpoints: &[Endpoint]) -> anyhow::Error {
    let (complain, mut complaints) = mpsc::unbounded_channel();
    let _listeners: JoinSet<()> =
        endpoints.iter().map(|it| it.clone().keep_listening(complain.clone())).collect();
    let mut standing = BTreeMap::new();
    while standing.len() < endpoints.len()
        && let Some((platform, fix)) = complaints.recv().await
    {
        match fix {
            Some(fix) => standing.insert(platform, fix),
            None => standing.remove(&platform),
        };
    }
    anyhow::anyhow!("no platform can be used.\n{}", standing.into_values().collect::<Vec<_>>().join("\n"))
}
