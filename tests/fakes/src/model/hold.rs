//! A point at which a reply waits for the test.

use crate::Watched;

/// Any number of replies may wait at one hold. Once released, it stays open.
#[derive(Clone, Debug, Default)]
pub struct Hold(Watched<Progress>);

#[derive(Debug, Default)]
struct Progress {
    arrivals: usize,
    released: bool,
    hung_up: bool,
}

impl Hold {
    pub fn release(&self) {
        self.0.change(|progress| progress.released = true);
    }

    /// Waits until a reply has come to this hold.
    pub async fn reached(&self) {
        self.reached_by(1).await;
    }

    pub async fn reached_by(&self, replies: usize) {
        self.0.expect("replies to reach their hold", |now| (now.arrivals >= replies).then_some(())).await;
    }

    /// Waits until a client has closed its connection while its reply was held.
    pub async fn hung_up(&self) {
        self.0.expect("the client to hang up", |now| now.hung_up.then_some(())).await;
    }

    pub(super) async fn wait(&self) {
        self.0.change(|progress| progress.arrivals += 1);
        let _waiting = Waiting(self);
        self.0.until(|progress| progress.released.then_some(())).await;
    }
}

/// The server drops a reply whose client has gone, and this with it.
struct Waiting<'a>(&'a Hold);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.0.change(|progress| progress.hung_up |= !progress.released);
    }
}
