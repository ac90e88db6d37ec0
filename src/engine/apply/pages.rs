//! What a platform's own surfaces show to one person: a home page, and a command's completions.

use threadgate_adapter::{Document, Platform, Sender, View};

use super::{Applied, Applier, Halt, unless_refused};
use crate::domain::command::Verb;
use crate::domain::context::Surfaces;
use crate::domain::help::help;
use crate::domain::task::Task;
use crate::store::{self, Listed};

impl Applier<'_> {
    pub async fn home(mut self, platform: &Platform, sender: &Sender) -> store::Result<Vec<View>> {
        let prefix = self.rules.platforms.command_prefix(platform);
        let tasks = match self.own_tasks(platform, sender).await {
            Ok(tasks) => tasks,
            Err(Halt::Refused(refusal)) => return Ok(vec![Document::text(refusal.words(prefix)).into()]),
            Err(Halt::Store(error)) => return Err(error),
        };
        let dm = super::access::account_of(platform, sender).direct_thread().into();
        let context = self.context();
        let cards: Vec<_> =
            tasks.iter().rev().filter(|task| task.is_waiting()).map(|it| it.preview(&dm, &context)).collect();
        Ok(if cards.is_empty() {
            vec![Document::text("Nothing waits for you.").into(), help(prefix).into()]
        } else {
            cards
        })
    }

    /// Labels and values, the newest task first.
    pub async fn completions(
        mut self,
        platform: &Platform,
        sender: &Sender,
        command: &str,
    ) -> store::Result<Vec<(String, String)>> {
        if !Verb::ALL.iter().any(|verb| verb.name() == command) {
            return Ok(Vec::new());
        }
        let tasks = unless_refused(self.own_tasks(platform, sender).await)?.unwrap_or_default();
        let choice = |task: &Task| (format!("{} {}", task.target(), task.title()), task.target().to_string());
        Ok(tasks.iter().rev().map(choice).collect())
    }

    async fn own_tasks(&mut self, platform: &Platform, sender: &Sender) -> Applied<Vec<Task>> {
        let actor = self.admit(platform, sender, &[]).await?;
        let mut tasks = self.tx.tasks_of(&actor.person.account, Listed::Open).await?;
        tasks.retain(|task| task.is_open_to(&actor, &self.rules.policy));
        Ok(tasks)
    }
}
