//! The one way out. Each thread has a lane, so order holds within it and one slow chat delays no other.

mod compose;
mod courier;
mod lane;
mod pacer;
mod preview;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use threadgate_adapter::Thread;

pub use preview::Feed;

use self::lane::Lane;
use self::pacer::Pacer;
use self::preview::Preview;
use super::platforms::Platforms;
use crate::domain::ids::PostId;
use crate::store::Store;

pub struct Delivery {
    store: Store,
    platforms: Arc<Platforms>,
    pacer: Pacer,
    /// Holds long answers while they are sent as files.
    spool: PathBuf,
    /// Only threads with something to send have one.
    lanes: Mutex<HashMap<Thread, Lane>>,
    previews: Mutex<HashMap<PostId, Preview>>,
}

impl Delivery {
    pub fn new(store: Store, platforms: Arc<Platforms>, spool: PathBuf) -> Arc<Self> {
        let (lanes, previews) = Default::default();
        Arc::new(Self { store, platforms, pacer: Pacer::default(), spool, lanes, previews })
    }

    /// Resolves when all that is waiting now has been sent.
    pub async fn emptied(&self) {
        let lanes: Vec<_> = locked(&self.lanes).values().map(Lane::emptied).collect();
        futures::future::join_all(lanes).await;
    }

    pub fn forget_idle(&self) {
        self.pacer.forget_idle();
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
