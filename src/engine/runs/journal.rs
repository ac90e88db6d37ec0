//! A run's reports, each applied to its subject under the run's lease.

use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use threadgate_adapter::Upload;

use super::Runs;
use crate::agent::{Journal, RunError, Step};
use crate::domain::export::Export;
use crate::domain::ids::{ConversationId, RunId, TaskId};
use crate::domain::plan::Usage;
use crate::domain::run::{Progress, Report};
use crate::domain::transcript::Entry;
use crate::domain::{conversation, task};
use crate::engine::apply::{Applier, Rules, unless_refused};
use crate::engine::delivery::Feed;
use crate::store::{self, Lease, Tx};

pub const INTERNAL_ERROR: &str = "Something went wrong on my side. The daemon's log has the details.";

/// The steers that a run should hear.
type Heard = store::Result<Vec<Entry>>;

/// What a run works for.
pub trait Subject: Clone + Send + Sync + 'static {
    type End: Clone + Send + Sync + 'static;

    fn hear(
        self,
        tx: &mut Tx,
        rules: &Rules,
        run: RunId,
        report: Report<Self::End>,
    ) -> impl Future<Output = Heard> + Send;
}

impl Subject for ConversationId {
    type End = conversation::End;

    async fn hear(self, tx: &mut Tx, rules: &Rules, run: RunId, report: Report<Self::End>) -> Heard {
        let (conversation, input) =
            (tx.existing_conversation(self).await?, conversation::Input::Run(run, report));
        unless_refused(Applier::new(tx, rules).step_conversation(conversation, input).await)?;
        Ok(Vec::new())
    }
}

impl Subject for TaskId {
    type End = task::End;

    async fn hear(self, tx: &mut Tx, rules: &Rules, run: RunId, report: Report<Self::End>) -> Heard {
        let (task, input) = (tx.existing_task(self).await?, task::Input::Run(run, report));
        Ok(match unless_refused(Applier::new(tx, rules).step_task(task, input).await)? {
            Some(task::Reply::Steers(steers)) => steers,
            Some(task::Reply::Done | task::Reply::NeedsWords(_)) | None => Vec::new(),
        })
    }
}

impl Subject for Export {
    type End = Upload;

    async fn hear(self, tx: &mut Tx, _: &Rules, _: RunId, report: Report<Upload>) -> Heard {
        if let Some(letter) = self.letter(tx.ids.next(tx.now), report) {
            tx.enqueue(letter).await?;
        }
        Ok(Vec::new())
    }
}

pub struct Reporter<'r, S> {
    runs: &'r Runs,
    lease: Lease,
    subject: S,
    feed: Option<Feed>,
}

impl<'r, S: Subject> Reporter<'r, S> {
    pub fn new(runs: &'r Runs, lease: Lease, subject: S, feed: Option<Feed>) -> Self {
        Self { runs, lease, subject, feed }
    }

    /// `files` is where the agent saves its artifacts.
    pub fn journal<'j>(&'j self, files: &'j Path) -> impl Journal + 'j {
        Recorder { reporter: self, files }
    }

    pub async fn announce(&self, activity: String) -> Result<(), RunError> {
        self.step(Progress { activity: Some(activity), ..Progress::default() }).await.map(drop)
    }

    pub async fn spend(&self, usage: Usage) -> Result<(), RunError> {
        self.step(Progress { usage, ..Progress::default() }).await.map(drop)
    }

    /// Whether the run may have been begun before.
    pub fn is_repeat(&self) -> bool {
        self.lease.is_inherited()
    }

    pub async fn end(&self, report: Report<S::End>) {
        self.feed.iter().for_each(Feed::silence);
        let Err(error) = self.report(report).await else { return };
        tracing::error!(run = self.lease.run.0, %error, "a run's end could not be applied");
        if self.report(Report::Failed(INTERNAL_ERROR.to_owned())).await.is_err() {
            let lease = self.lease;
            let _ = self.runs.store.write((), move |tx, ()| tx.end_run(lease).boxed()).await;
        }
    }

    async fn step(&self, progress: Progress) -> Result<Vec<Entry>, RunError> {
        self.report(Report::Step(progress)).await.map_err(super::internal)?.ok_or(RunError::LeaseLost)
    }

    /// `None` if the lease is lost.
    async fn report(&self, report: Report<S::End>) -> store::Result<Option<Vec<Entry>>> {
        let (lease, data) = (self.lease, Arc::new((self.runs.rules.clone(), self.subject.clone(), report)));
        let attempt = || {
            self.runs.store.write(data.clone(), move |tx, data| {
                Box::pin(async move {
                    let (rules, subject, report) = &**data;
                    let is_held = match report {
                        Report::Step(_) => tx.vouch_for(lease).await?,
                        Report::Ended(_) | Report::Cancelled | Report::Failed(_) => tx.end_run(lease).await?,
                    };
                    if is_held {
                        subject.clone().hear(tx, rules, lease.run, report.clone()).await.map(Some)
                    } else {
                        Ok(None)
                    }
                })
            })
        };
        store::outlasting_outages(attempt).await
    }
}

struct Recorder<'j, S> {
    reporter: &'j Reporter<'j, S>,
    files: &'j Path,
}

#[async_trait::async_trait]
impl<S: Subject> Journal for Recorder<'_, S> {
    async fn record(&self, step: Step) -> Result<Vec<Entry>, RunError> {
        let Step { entries, usage, activity, artifacts } = step;
        let artifacts =
            artifacts.into_iter().map(|name| Upload { path: self.files.join(&name), name }).collect();
        self.reporter.step(Progress { entries, usage, activity, artifacts }).await
    }

    fn preview(&self, delta: &str) {
        self.reporter.feed.iter().for_each(|feed| feed.write(delta));
    }

    fn clear_preview(&self) {
        self.reporter.feed.iter().for_each(Feed::clear);
    }

    fn show_activity(&self, activity: &str) {
        self.reporter.feed.iter().for_each(|feed| feed.set_activity(activity));
    }
}
