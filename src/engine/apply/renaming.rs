//! A chat whose id has changed goes on under the old one, so its conversations, cards and access entry hold.

use threadgate_adapter::{Inbound, Receipt, ThreadId, ThreadKind};

use super::{Applied, Applier, Arrival};
use crate::store;

impl Applier<'_> {
    pub(super) async fn rename(
        &mut self,
        inbound: &Inbound,
        former_place: &str,
        former_thread: &ThreadId,
    ) -> Applied<Receipt> {
        if let Some(place) = inbound.places.first() {
            tracing::info!(
                former_place,
                place,
                "a chat has a new id, and entries with either one apply to it"
            );
            self.tx.rename_chat(place, former_place, former_thread).await?;
        }
        Ok(Receipt::Taken)
    }

    /// `None` unless it happened in a chat that was renamed.
    pub(super) async fn under_former_names(&mut self, arrival: &Arrival) -> store::Result<Option<Arrival>> {
        let is_shared = arrival.inbound.thread.kind != ThreadKind::Direct;
        let Some(place) = arrival.inbound.places.first().filter(|_| is_shared) else { return Ok(None) };
        let Some((former_place, former_thread)) = self.tx.former_names(place).await? else { return Ok(None) };
        let mut inbound = arrival.inbound.clone();
        inbound.places.push(former_place);
        // A topic is newer than the change, so it never had another id.
        if inbound.thread.kind == ThreadKind::Flat {
            inbound.thread.id = former_thread;
        }
        Ok(Some(Arrival { inbound, within_rate: arrival.within_rate.clone() }))
    }
}
