//! One thread's letters, in order. A letter leaves its lane only once it is shown, or refused for good.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use threadgate_adapter::{Backoff, Call, SendError, Thread};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::courier::Courier;
use super::{Delivery, locked};
use crate::domain::letter::Content;
use crate::engine::platforms::Link;
use crate::store::Parcel;

#[derive(Default)]
pub struct Lane {
    queue: VecDeque<Waiting>,
    arrival: Arc<Notify>,
    /// Fires, and is replaced, whenever all that is left can wait.
    caught_up: CancellationToken,
    emptied: CancellationToken,
}

#[derive(Clone)]
struct Waiting {
    parcel: Arc<Parcel>,
    /// It only shows progress, so it waits for spare budget and lets others pass.
    can_wait: bool,
}

impl Lane {
    pub fn emptied(&self) -> impl Future<Output = ()> + use<> {
        self.emptied.clone().cancelled_owned()
    }
}

impl Delivery {
    pub fn accept(self: &Arc<Self>, mut parcel: Parcel) {
        let thread = parcel.letter.to.thread.clone();
        let Some(link) = self.platforms.link(&thread.platform) else {
            return tracing::warn!(platform = %thread.platform, "a message waits for a platform that is switched off");
        };
        let can_wait = matches!(parcel.letter.content, Content::Progress(_)) && !parcel.is_inherited;
        let mut lanes = locked(&self.lanes);
        let lane = lanes.entry(thread).or_insert_with_key(|thread| {
            tokio::spawn(self.clone().drain(link.clone(), thread.clone()));
            Lane::default()
        });
        match lane.queue.iter_mut().find(|waiting| waiting.parcel.letter.id == parcel.letter.id) {
            Some(older) => {
                parcel.is_inherited |= older.parcel.is_inherited;
                *older = Waiting { parcel: Arc::new(parcel), can_wait: can_wait && older.can_wait };
            }
            None => lane.queue.push_back(Waiting { parcel: Arc::new(parcel), can_wait }),
        }
        lane.arrival.notify_one();
    }

    /// Resolves when the thread has no decision or answer left to send.
    pub(super) async fn caught_up(&self, thread: &Thread) {
        let is_behind = |lane: &&Lane| lane.queue.iter().any(|waiting| !waiting.can_wait);
        let signal = locked(&self.lanes).get(thread).filter(is_behind).map(|lane| lane.caught_up.clone());
        if let Some(signal) = signal {
            signal.cancelled().await;
        }
    }

    async fn drain(self: Arc<Self>, link: Arc<Link>, thread: Thread) {
        let mut couriers = HashMap::new();
        let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));
        let mut has_spare = false;
        while let Some((Waiting { parcel, can_wait }, arrival)) = self.next_in(&thread) {
            if can_wait && !std::mem::take(&mut has_spare) {
                tokio::select! {
                    () = self.pacer.spare(link.adapter.budgets(&thread, Call::Edit)) => has_spare = true,
                    () = arrival.notified() => {}
                }
                continue;
            }
            let post = parcel.letter.id;
            let courier = couriers.entry(post).or_insert_with(|| Courier::new(&self, &*link.adapter));
            match courier.deliver(&parcel).await {
                Ok(()) => {}
                Err(SendError::Throttled(wait)) => {
                    tokio::time::sleep(wait).await;
                    continue;
                }
                // While the platform is not even connected, the fault is not the letter's.
                Err(error @ (SendError::Rejected(_) | SendError::BadMarkup(_) | SendError::Unsupported))
                    if link.is_connected() =>
                {
                    tracing::error!(platform = %thread.platform, thread = %thread.id, %error, "a message was refused");
                    courier.give_up(&parcel, &error).await;
                }
                Err(error) => {
                    let wait = backoff.next_wait();
                    tracing::warn!(platform = %thread.platform, thread = %thread.id, %error, ?wait, "sending again");
                    tokio::time::sleep(wait).await;
                    continue;
                }
            }
            backoff.reset();
            if self.remove(&thread, &parcel) {
                couriers.remove(&post);
            }
        }
    }

    /// Closes the lane if it is empty.
    fn next_in(&self, thread: &Thread) -> Option<(Waiting, Arc<Notify>)> {
        let mut lanes = locked(&self.lanes);
        let lane = lanes.get_mut(thread)?;
        let urgent = lane.queue.iter().find(|waiting| !waiting.can_wait);
        if urgent.is_none() {
            std::mem::take(&mut lane.caught_up).cancel();
        }
        if let Some(next) = urgent.or(lane.queue.front()) {
            return Some((next.clone(), lane.arrival.clone()));
        }
        lane.emptied.cancel();
        lanes.remove(thread);
        None
    }

    /// False if a newer version has taken its place.
    fn remove(&self, thread: &Thread, parcel: &Parcel) -> bool {
        let mut lanes = locked(&self.lanes);
        let Some(lane) = lanes.get_mut(thread) else { return true };
        let Some(position) = lane.queue.iter().position(|it| it.parcel.letter.id == parcel.letter.id) else {
            return true;
        };
        let newest = &mut lane.queue[position];
        if newest.parcel.version == parcel.version {
            return lane.queue.remove(position).is_some();
        }
        newest.can_wait = matches!(newest.parcel.letter.content, Content::Progress(_));
        false
    }
}
