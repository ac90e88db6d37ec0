//! What an adapter may ask of the engine.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;
use threadgate_adapter::{CommandInfo, Inbound, Inbox, Receipt, ResumePoint, Sender, Unavailable, View};

use super::apply::{Applier, Arrival, Rules};
use super::platforms::Link;
use crate::domain::help;
use crate::store::{Store, StoreError};

/// A catch-up reads the history of this many threads, the most recently active.
const MOST_THREADS_CAUGHT_UP: i64 = 500;
const MOST_COMPLETIONS: usize = 25;

pub struct PlatformInbox {
    pub link: Arc<Link>,
    pub store: Store,
    pub rules: Arc<Rules>,
}

#[async_trait::async_trait]
impl Inbox for PlatformInbox {
    fn submit(&self, inbound: Inbound) -> BoxFuture<'static, Result<Receipt, Unavailable>> {
        let work = Arc::new((self.rules.clone(), Arrival { inbound, within_rate: OnceLock::new() }));
        let applied =
            self.store.write(work.clone(), |tx, work| Applier::new(tx, &work.0).arrive(&work.1).boxed());
        let store = self.store.clone();
        async move {
            match applied.await {
                Ok(receipt) => Ok(receipt),
                Err(error) if error.is_outage() => Err(unavailable(error)),
                // It would fail again at every redelivery, and hold up all behind it.
                Err(error) => {
                    tracing::error!(%error, event = work.1.inbound.key, "an event could not be applied, and is parked");
                    let parked = store.write((work, error.to_string()), |tx, (work, cause)| {
                        Applier::new(tx, &work.0).park(&work.1.inbound, cause).boxed()
                    });
                    parked.await.map_err(unavailable)
                }
            }
        }
        .boxed()
    }

    fn set_connected(&self, connected: bool) {
        self.link.set_connected(connected);
    }

    async fn resume_point(&self) -> Result<Option<ResumePoint>, Unavailable> {
        let found =
            self.store.read((self.link.platform().clone(), self.rules.clone()), |tx, (platform, rules)| {
                async move {
                    let Some(since) = tx.checkpoint(platform).await? else { return Ok(None) };
                    let threads = tx.active_threads(platform, MOST_THREADS_CAUGHT_UP).await?;
                    let roster = rules.policy.roster.joined(&tx.grants().await?);
                    let accounts = roster.entries().filter_map(|(entry, _)| entry.account());
                    let users =
                        accounts.filter(|account| account.platform == *platform).map(|account| account.user);
                    Ok(Some(ResumePoint { since, threads, users: users.collect() }))
                }
                .boxed()
            });
        found.await.map_err(unavailable)
    }

    async fn checkpoint(&self, through: Timestamp) -> Result<(), Unavailable> {
        let platform = self.link.platform().clone();
        let saved =
            self.store.write(platform, move |tx, platform| tx.set_checkpoint(platform, through).boxed());
        saved.await.map_err(unavailable)
    }

    fn commands(&self) -> &[CommandInfo] {
        &help::COMMANDS
    }

    fn suggested_prompts(&self) -> &[&'static str] {
        &help::SUGGESTED_PROMPTS
    }

    async fn complete(&self, sender: &Sender, command: &str, typed: &str) -> Vec<(String, String)> {
        let asked = (self.rules.clone(), self.link.platform().clone(), sender.clone(), command.to_owned());
        let choices = self.store.write(asked, |tx, (rules, platform, sender, command)| {
            Applier::new(tx, rules).completions(platform, sender, command).boxed()
        });
        let typed = typed.to_lowercase();
        let choices = choices.await.map_err(unavailable).unwrap_or_default().into_iter();
        choices.filter(|(label, _)| label.to_lowercase().contains(&typed)).take(MOST_COMPLETIONS).collect()
    }

    async fn home(&self, sender: &Sender) -> Result<Vec<View>, Unavailable> {
        let asked = (self.rules.clone(), self.link.platform().clone(), sender.clone());
        let page = self.store.write(asked, |tx, (rules, platform, sender)| {
            Applier::new(tx, rules).home(platform, sender).boxed()
        });
        page.await.map_err(unavailable)
    }
}

fn unavailable(error: StoreError) -> Unavailable {
    tracing::error!(%error, "the store is unavailable");
    Unavailable
}
