//! Commands that read: the status, the tasks and the audit log. A shared place is shown only its own.

use threadgate_adapter::{Document, ThreadKind};

use super::{Applied, Applier};
use crate::domain::access::{Caller, Role};
use crate::domain::audit;
use crate::domain::command::AuditQuery;
use crate::domain::conversation::Conversation;
use crate::domain::export::{Export, Records};
use crate::domain::ids::TaskId;
use crate::domain::letter::Address;
use crate::domain::refusal::Refusal;
use crate::domain::run::Job;
use crate::domain::status;
use crate::domain::task::Task;
use crate::store::Listed;

const NEWEST_EVENTS: i64 = 20;
const MOST_EVENTS_OF_A_TASK: i64 = 200;

impl Applier<'_> {
    pub(super) async fn status(&mut self, caller: &Caller, conversation: Option<&Conversation>) -> Applied {
        let tasks = self.tasks_seen_from(caller, Listed::Open).await?;
        self.tell(&caller.address, status::status(&caller.actor, conversation, &tasks)).await
    }

    pub(super) async fn list_tasks(&mut self, caller: &Caller) -> Applied {
        let open = self.tasks_seen_from(caller, Listed::Open).await?;
        let over = self.tasks_seen_from(caller, Listed::Over).await?;
        self.tell(&caller.address, status::tasks(&open, &over)).await
    }

    pub(super) async fn read_audit(&mut self, caller: &Caller, query: AuditQuery) -> Applied {
        let task = if let AuditQuery::Of(id) = query { Some(id) } else { None };
        if let Some(id) = task {
            let found = self.tx.task(id).await?.ok_or(Refusal::NoSuchTask(id))?;
            match found.role_of(caller, &self.rules.policy) {
                Ok(_) => return self.send_audit(&caller.address, task, MOST_EVENTS_OF_A_TASK).await,
                Err(refusal) if caller.actor.role < Role::Admin => return Err(refusal.into()),
                Err(_) => {}
            }
        } else if caller.actor.role < Role::Admin {
            return Err(Refusal::NeedsRole(Role::Admin).into());
        }
        let to = self.private_address(caller).await?;
        match query {
            AuditQuery::Newest => self.send_audit(&to, None, NEWEST_EVENTS).await,
            AuditQuery::Of(_) => self.send_audit(&to, task, MOST_EVENTS_OF_A_TASK).await,
            AuditQuery::Json => {
                let run = self.context().id();
                Ok(self.tx.start_run(run, Job::Export(Export { of: Records::Audit, to })).await?)
            }
        }
    }

    /// The caller's DM. If they asked elsewhere, they are told to look there.
    pub(super) async fn private_address(&mut self, caller: &Caller) -> Applied<Address> {
        if caller.address.thread.kind == ThreadKind::Direct {
            return Ok(caller.address.clone());
        }
        self.tell(&caller.address, Document::text("I sent you the list in a DM.")).await?;
        Ok(caller.actor.person.account.direct_thread().into())
    }

    /// In a DM, all of a person's tasks. In a shared place, only that place's.
    pub(super) async fn tasks_seen_from(&mut self, caller: &Caller, listed: Listed) -> Applied<Vec<Task>> {
        let mut tasks = match caller.address.thread.kind {
            ThreadKind::Direct => self.tx.tasks_of(&caller.actor.person.account, listed).await?,
            ThreadKind::Shared | ThreadKind::Flat => self.tx.tasks_in(&caller.address.thread, listed).await?,
        };
        tasks.retain(|task| task.is_open_to(&caller.actor, &self.rules.policy));
        Ok(tasks)
    }

    async fn send_audit(&mut self, to: &Address, task: Option<TaskId>, most: i64) -> Applied {
        let records = self.tx.newest_audit(task, most).await?;
        let listing = audit::listing(&records, &self.context());
        self.tell(to, listing).await
    }
}
