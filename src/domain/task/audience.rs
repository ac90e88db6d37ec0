//! Who is asked to decide, and where.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use threadgate_adapter::ThreadKind;

use super::Task;
use crate::domain::access::{Account, Principal, Role, Roster};
use crate::domain::context::Context;
use crate::domain::ids::TaskId;
use crate::domain::letter::Address;
use crate::domain::policy::RepoPolicy;

/// No more approvers than this are mentioned or sent a copy.
const MOST_ASKED: usize = 10;

/// What a task's step knows of others, as they stand now.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    /// The approvers and admins, from the file and from grants.
    pub roster: Roster,
    /// The task that is working in the repository's own files, if this one wants them.
    pub occupant: Option<TaskId>,
    /// Known for those who have spoken to the bot.
    pub names: BTreeMap<Account, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Audience {
    /// Notified in the task's own thread.
    pub mentioned: Vec<Named>,
    /// Sent a copy in their DM.
    pub sent_to: Vec<Named>,
    /// It needs someone whom we have no way to reach.
    pub stranded: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Named {
    pub account: Account,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    /// As many approvals as the repository asks for, under its rule on self-approval.
    Votes,
    OneOf(Role),
}

impl Named {
    /// Their DM.
    pub fn address(&self) -> Address {
        self.account.direct_thread().into()
    }
}

impl Directory {
    pub(super) fn role_of(&self, principals: &[Principal], repo: &RepoPolicy) -> Option<Role> {
        repo.narrow(self.roster.role_of(principals)?, principals)
    }
}

impl Task {
    /// Whom its card waits for, if anyone.
    pub(super) fn needs(&self) -> Option<Needs> {
        self.is_waiting().then(|| self.pause().map_or(Needs::Votes, |why| Needs::OneOf(why.needs())))
    }

    /// The card's audience, without those who have lost their role since they were asked.
    pub(super) fn still_asked(&self, directory: &Directory, context: &Context) -> Audience {
        let (mut audience, repo) = (self.card.audience.clone(), context.policy.repo(&self.terms.repo));
        let role = |named: &Named| directory.role_of(&[named.account.principal()], repo?);
        audience.sent_to.retain(|named| role(named) >= Some(Role::Approver));
        audience
    }

    /// Also remembers them, so that they can decide from their DM.
    pub(super) fn find_audience(
        &mut self,
        needs: Needs,
        directory: &Directory,
        context: &Context,
    ) -> Audience {
        let Some(repo) = context.policy.repo(&self.terms.repo) else { return Audience::default() };
        let (thread, requester) = (&self.address.thread, &self.requester.person);
        let (least, may_be_own, approvals) = match needs {
            Needs::Votes => (Role::Approver, repo.self_approval, repo.approvals.get()),
            Needs::OneOf(role) => (role, true, 1),
        };
        let may_decide = may_be_own && directory.role_of(&self.requester.principals, repo) >= Some(least);
        let mut audience = Audience::default();
        let is_shared = thread.kind != ThreadKind::Direct;
        if may_decide && is_shared {
            audience
                .mentioned
                .push(Named { account: requester.account.clone(), name: requester.name.clone() });
        }
        if may_decide && approvals == 1 {
            return audience;
        }

        let own = requester.account.principal();
        let qualifies = |(entry, role): &(&Principal, Role)| {
            **entry != own && repo.narrow(*role, std::slice::from_ref(entry)) >= Some(least)
        };
        let others: Vec<_> = directory.roster.entries().filter(qualifies).map(|(entry, _)| entry).collect();
        let is_here = |entry: &Principal| entry.platform() == thread.platform.as_str();
        let may_be_present = is_shared && others.iter().any(|entry| is_here(entry));
        let reachable = others.iter().filter(|entry| !may_be_present || is_here(entry));
        let asked: Vec<_> = reachable
            .filter_map(|entry| entry.account())
            .filter(|account| context.surfaces.capabilities(&account.platform).is_some())
            .take(MOST_ASKED)
            .map(|account| {
                let name = directory.names.get(&account).cloned().unwrap_or_else(|| account.to_string());
                Named { account, name }
            })
            .collect();

        for Named { account, .. } in &asked {
            if !self.deciders.contains(account) {
                self.deciders.push(account.clone());
            }
        }
        if may_be_present {
            audience.mentioned.extend(asked);
        } else {
            audience.stranded = asked.is_empty();
            audience.sent_to = asked;
        }
        audience
    }
}
