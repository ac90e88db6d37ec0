//! Stands in for the engine when an adapter is tested alone.

use std::collections::VecDeque;

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;
use threadgate_adapter::{
    CommandInfo, Document, Inbound, Inbox, Receipt, ResumePoint, Sender, Unavailable, View,
};

use crate::Watched;

#[derive(Clone, Default)]
pub struct RecordingInbox(pub Watched<Recording>);

#[derive(Debug, Default)]
pub struct Recording {
    /// Every submission, repeats and refused ones included.
    pub submitted: Vec<Inbound>,
    /// The results of the next submissions; after them, each is taken.
    pub receipts: VecDeque<Result<Receipt, Unavailable>>,
    /// While set, no submission gets its result, as when the store is slow.
    pub holds_receipts: bool,
    pub connected: bool,
    pub resume_point: Option<ResumePoint>,
    pub checkpoints: Vec<Timestamp>,
}

impl RecordingInbox {
    /// Waits for the submission at this position.
    pub async fn nth(&self, position: usize) -> Inbound {
        self.0.expect("a submission", |recording| recording.submitted.get(position).cloned()).await
    }

    pub async fn await_connected(&self, connected: bool) {
        self.0
            .expect("the connection state", |recording| (recording.connected == connected).then_some(()))
            .await;
    }
}

#[async_trait::async_trait]
impl Inbox for RecordingInbox {
    fn submit(&self, inbound: Inbound) -> BoxFuture<'static, Result<Receipt, Unavailable>> {
        let receipt = self.0.change(|recording| {
            recording.submitted.push(inbound);
            recording.receipts.pop_front().unwrap_or(Ok(Receipt::Taken))
        });
        let recording = self.0.clone();
        async move { recording.until(|recording| (!recording.holds_receipts).then(|| receipt.clone())).await }
            .boxed()
    }

    fn set_connected(&self, connected: bool) {
        self.0.change(|recording| recording.connected = connected);
    }

    async fn resume_point(&self) -> Result<Option<ResumePoint>, Unavailable> {
        Ok(self.0.read(|recording| recording.resume_point.clone()))
    }

    async fn checkpoint(&self, through: Timestamp) -> Result<(), Unavailable> {
        self.0.change(|recording| recording.checkpoints.push(through));
        Ok(())
    }

    fn commands(&self) -> &[CommandInfo] {
        &[
            CommandInfo { name: "status", description: "Show what is going on", argument: None },
            CommandInfo { name: "confirm", description: "Start a proposal", argument: Some("Which one") },
        ]
    }

    fn suggested_prompts(&self) -> &[&'static str] {
        &["What does this repository do?"]
    }

    async fn complete(&self, _: &Sender, command: &str, typed: &str) -> Vec<(String, String)> {
        vec![(format!("{command} {typed}1.1"), format!("{typed}1.1"))]
    }

    async fn home(&self, sender: &Sender) -> Result<Vec<View>, Unavailable> {
        Ok(vec![Document::text(format!("Nothing waits for {}.", sender.id)).into()])
    }
}
