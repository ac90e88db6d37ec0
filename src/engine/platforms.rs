//! The platforms that are switched on, by name.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use threadgate_adapter::document::Block;
use threadgate_adapter::{Adapter, Backoff, Capabilities, Platform, SendError};

use crate::domain::context::Surfaces;

const ATTEMPTS: u32 = 4;
const LONGEST_THROTTLE: Duration = Duration::from_secs(60);

pub struct Platforms(Vec<Arc<Link>>);

pub struct Link {
    pub adapter: Arc<dyn Adapter>,
    connected: AtomicBool,
}

impl Platforms {
    pub fn new(adapters: Vec<Arc<dyn Adapter>>) -> Self {
        Self(
            adapters.into_iter().map(|adapter| Arc::new(Link { adapter, connected: false.into() })).collect(),
        )
    }

    pub fn links(&self) -> impl Iterator<Item = &Arc<Link>> {
        self.0.iter()
    }

    pub fn link(&self, platform: &Platform) -> Option<&Arc<Link>> {
        self.links().find(|link| link.platform() == platform)
    }
}

impl Link {
    pub fn platform(&self) -> &Platform {
        &self.adapter.capabilities().platform
    }

    pub fn is_connected(&self) -> bool {
        self.connected.load(Ordering::Relaxed)
    }

    pub fn set_connected(&self, connected: bool) {
        if self.connected.swap(connected, Ordering::Relaxed) != connected {
            tracing::info!(platform = %self.platform(), "{}", if connected { "connected" } else { "disconnected" });
        }
    }
}

impl Surfaces for Platforms {
    fn capabilities(&self, platform: &Platform) -> Option<&Capabilities> {
        self.link(platform).map(|link| link.adapter.capabilities())
    }

    fn fits(&self, platform: &Platform, blocks: &[Block]) -> bool {
        self.link(platform).is_none_or(|link| link.adapter.markup().fits(blocks))
    }
}

/// Tries a call that is safe to repeat a few times, while its failures look temporary.
pub async fn persistently<T, F: Future<Output = Result<T, SendError>>>(
    attempt: impl Fn() -> F,
) -> Result<T, SendError> {
    let mut backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(2));
    loop {
        let (outcome, pause) = (attempt().await, backoff.next_wait());
        let wait = match &outcome {
            _ if backoff.failures() == ATTEMPTS => return outcome,
            Err(SendError::Throttled(wait)) if *wait <= LONGEST_THROTTLE => *wait,
            Err(SendError::Transient(_) | SendError::MayHaveLanded(_)) => pause,
            _ => return outcome,
        };
        tokio::time::sleep(wait).await;
    }
}
