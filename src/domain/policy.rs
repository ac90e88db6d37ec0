//! The part of the configuration that the rules read.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::access::{Actor, Principal, Role, Roster};
use super::plan::Money;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub roster: Roster,
    /// In the order of the file.
    pub repos: Vec<RepoPolicy>,
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub struct RepoPolicy {
    pub name: String,
    /// Each of these three narrows, if it is given. None of them widens.
    pub members: Option<Vec<Principal>>,
    pub approvers: Option<Vec<Principal>>,
    pub allowed_in: Option<Vec<Principal>>,
    pub default_in: Vec<Principal>,
    pub approvals: NonZeroUsize,
    pub self_approval: bool,
    /// Never empty. The first is the default.
    pub modes: Vec<Mode>,
}

/// How a conversation turns a request into a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// Proposal, Confirm, an isolated copy, Accept.
    Governed,
    /// Never.
    Ask,
    /// In the repository's own files, with each write and command waiting for Allow.
    Direct,
    /// Direct, with everything allowed.
    Auto,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Governed, Self::Ask, Self::Direct, Self::Auto];

    pub fn name(self) -> &'static str {
        match self {
            Self::Governed => "governed",
            Self::Ask => "ask",
            Self::Direct => "direct",
            Self::Auto => "auto",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(name))
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Governed => "a change needs Confirm, is made in a copy, and needs Accept",
            Self::Ask => "I answer, and change nothing",
            Self::Direct => {
                "I work in the repository's own files, and each write and command waits for Allow"
            }
            Self::Auto => "I work in the repository's own files, without asking",
        }
    }

    pub fn works_in_place(self) -> bool {
        matches!(self, Self::Direct | Self::Auto)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    pub queue: usize,
    pub concurrent_turns: usize,
    pub concurrent_tasks: usize,
    pub task_usd: Money,
    pub task_tokens: u64,
    pub request_bytes: usize,
    pub attachment_bytes: u64,
    pub messages_per_minute: u32,
    /// How much of one tool result the model is shown.
    pub tool_result_bytes: usize,
    /// How much of one tool result is stored.
    pub stored_result_bytes: usize,
    pub command_time: Duration,
    pub task_steps: u32,
    pub turn_steps: u32,
    /// How often a failed check goes back to the agent before people see it.
    pub repairs: u32,
    /// How long a decision waits before its people are reminded.
    pub remind_after: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            queue: 10,
            concurrent_turns: 256,
            concurrent_tasks: 4,
            task_usd: Money(5_000_000),
            task_tokens: 5_000_000,
            request_bytes: 256 << 10,
            attachment_bytes: 500_000_000,
            messages_per_minute: 60,
            tool_result_bytes: 64 << 10,
            stored_result_bytes: 16 << 20,
            command_time: Duration::from_secs(15 * 60),
            task_steps: 200,
            turn_steps: 40,
            repairs: 2,
            remind_after: Duration::from_secs(4 * 60 * 60),
        }
    }
}

impl Policy {
    pub fn repo(&self, name: &str) -> Option<&RepoPolicy> {
        self.repos.iter().find(|repo| repo.name == name)
    }

    /// Whether the file names any of these places.
    pub fn lists_any(&self, places: &[Principal]) -> bool {
        let names = |repo: &RepoPolicy| {
            repo.is_default_in(places) || repo.allowed_in.is_some() && repo.is_allowed_in(places)
        };
        self.roster.role_of(places).is_some() || self.repos.iter().any(names)
    }
}

impl RepoPolicy {
    /// A repository that narrows nothing.
    pub fn open(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            members: None,
            approvers: None,
            allowed_in: None,
            default_in: Vec::new(),
            approvals: NonZeroUsize::MIN,
            self_approval: true,
            modes: vec![Mode::Governed, Mode::Ask],
        }
    }

    /// The wish, if the repository allows it, and else its default.
    pub fn mode(&self, wish: Option<Mode>) -> Mode {
        wish.filter(|mode| self.modes.contains(mode)).or(self.modes.first().copied()).unwrap_or(Mode::Ask)
    }

    /// The actor's role in this repository.
    pub fn role_of(&self, actor: &Actor) -> Option<Role> {
        self.narrow(actor.role, &actor.principals)
    }

    /// What remains here of a role that these principals hold elsewhere.
    pub fn narrow(&self, role: Role, principals: &[Principal]) -> Option<Role> {
        let listed = |list: &Option<Vec<Principal>>| list.as_ref().map(|list| any_shared(list, principals));
        match (listed(&self.members), listed(&self.approvers)) {
            (_, Some(true)) | (None | Some(true), None) => Some(role),
            (None | Some(true), Some(false)) => Some(Role::Member),
            (Some(false), None | Some(false)) => None,
        }
    }

    /// A DM is named by its person's account.
    pub fn is_allowed_in(&self, places: &[Principal]) -> bool {
        self.allowed_in.as_ref().is_none_or(|allowed| any_shared(allowed, places))
    }

    pub fn is_default_in(&self, places: &[Principal]) -> bool {
        any_shared(&self.default_in, places)
    }
}

fn any_shared(list: &[Principal], principals: &[Principal]) -> bool {
    principals.iter().any(|principal| list.contains(principal))
}
