//! The long-poll loop. Asking for a later offset is what confirms updates, so it moves only past a
//! batch that is stored. It is not kept across calls: Telegram remembers what was confirmed.

use std::convert::Infallible;

use futures::future::try_join;
use teloxide::payloads::GetUpdates;
use threadgate_adapter::ListenError;

use super::Listener;
use super::update::Update;
use crate::failure::Failure;
use crate::payloads::{SUBSCRIPTION, With};

/// Short enough for proxies that drop a quiet connection after half a minute.
const WAIT_SECONDS: u32 = 25;

impl Listener<'_> {
    pub async fn poll(&self) -> Result<Infallible, ListenError> {
        // The first poll does not wait, so its answer shows at once whether polling works.
        let (mut updates, me) = try_join(self.updates(None, 0), self.me()).await?;
        self.announce(me);
        loop {
            // Ids restart at random after a quiet week, so an old offset could skip updates.
            let offset = updates.last().map(|update| update.update_id.saturating_add(1));
            self.deliver(me, updates).await.map_err(|error| ListenError::Disconnected(error.to_string()))?;
            updates = self.updates(offset, WAIT_SECONDS).await?;
        }
    }

    async fn updates(&self, offset: Option<i32>, wait: u32) -> Result<Vec<Update>, Failure> {
        let payload = GetUpdates { offset, timeout: Some(wait), ..GetUpdates::new() };
        let request = With { payload, more: SUBSCRIPTION };
        loop {
            match self.api.call(&request).await {
                Err(Failure::RetryAfter(pause)) => tokio::time::sleep(pause).await,
                outcome => return outcome,
            }
        }
    }
}
