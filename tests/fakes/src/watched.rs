//! State that a test can wait on, so that no test sleeps.

use std::fmt::Debug;
use std::time::Duration;

use tokio::sync::watch;

/// Long enough for a loaded machine. Only a failing test ever waits it out.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub struct Watched<T>(watch::Sender<T>);

impl<T> Clone for Watched<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Watched<T> {
    pub fn new(value: T) -> Self {
        Self(watch::Sender::new(value))
    }

    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.0.borrow())
    }

    pub fn change<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut result = None;
        self.0.send_modify(|value| result = Some(change(value)));
        result.expect("send_modify calls its closure")
    }

    /// Waits, without limit, until `find` gives something.
    pub async fn until<R>(&self, mut find: impl FnMut(&T) -> Option<R>) -> R {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(found) = find(&changes.borrow_and_update()) {
                return found;
            }
            changes.changed().await.expect("self holds the sender");
        }
    }

    /// Waits until `find` gives something, or fails the test and shows the state.
    pub async fn expect<R>(&self, what: &str, find: impl FnMut(&T) -> Option<R>) -> R
    where
        T: Debug,
    {
        match tokio::time::timeout(PATIENCE, self.until(find)).await {
            Ok(found) => found,
            Err(_) => panic!("gave up waiting for {what}\n{}", self.read(|state| format!("{state:#?}"))),
        }
    }
}
