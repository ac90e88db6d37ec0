//! Who someone is, and what they may do. Nobody is admitted by default.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Platform, Thread, UserId};

use super::ids::PersonId;
use super::letter::Address;

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Member,
    Approver,
    Admin,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Member, Self::Approver, Self::Admin];

    pub fn name(self) -> &'static str {
        match self {
            Self::Member => "member",
            Self::Approver => "approver",
            Self::Admin => "admin",
        }
    }

    /// Accepts the plural too, as the configuration spells it.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim_end_matches(['s', 'S']);
        Self::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name))
    }
}

/// One user on one platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Account {
    pub platform: Platform,
    pub user: UserId,
}

impl Account {
    pub fn direct_thread(&self) -> Thread {
        Thread::direct(self.platform.clone(), &self.user)
    }

    pub fn principal(&self) -> Principal {
        Principal(self.to_string())
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.platform, self.user)
    }
}

/// An access entry: an account (`slack:U0123`) or a group (`discord:role:987`).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Principal(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "\"{0}\" is not an access entry. Write platform:id, as in telegram:4242, or platform:group:id, as in \
     slack:channel:C0456. Names and @handles cannot be used, since people can change them"
)]
pub struct BadPrincipal(String);

impl Principal {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn platform(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// The kind of group, such as `role`, or `None` for an account.
    pub fn group_kind(&self) -> Option<&str> {
        self.0.split_once(':').and_then(|(_, rest)| rest.split_once(':')).map(|(kind, _)| kind)
    }

    pub fn account(&self) -> Option<Account> {
        let (platform, user) = self.0.split_once(':').filter(|_| self.group_kind().is_none())?;
        Some(Account { platform: Platform::new(platform), user: UserId::new(user) })
    }
}

impl FromStr for Principal {
    type Err = BadPrincipal;

    /// Letter case is forgiven: words are lower case, and ids upper case, on every platform.
    fn from_str(text: &str) -> Result<Self, BadPrincipal> {
        let parts: Vec<&str> = text.split(':').map(str::trim).collect();
        let is_word = |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphabetic());
        let is_id = |id: &str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        match parts.split_last() {
            Some((id, words)) if (1..=2).contains(&words.len()) && words.iter().all(is_word) && is_id(id) => {
                Ok(Self(format!("{}:{}", words.join(":").to_ascii_lowercase(), id.to_ascii_uppercase())))
            }
            _ => Err(BadPrincipal(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Principal {
    type Error = BadPrincipal;

    fn try_from(text: String) -> Result<Self, BadPrincipal> {
        text.parse()
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Entries and their roles. An entry listed twice has the higher one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roster(BTreeMap<Principal, Role>);

impl Roster {
    pub fn role_of(&self, principals: &[Principal]) -> Option<Role> {
        principals.iter().filter_map(|principal| self.0.get(principal)).max().copied()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Principal, Role)> {
        self.0.iter().map(|(principal, role)| (principal, *role))
    }

    /// Only the approvers and admins.
    pub fn deciders(&self) -> Self {
        self.entries()
            .filter(|(_, role)| *role >= Role::Approver)
            .map(|(entry, role)| (entry.clone(), role))
            .collect()
    }

    pub fn joined(&self, other: &Self) -> Self {
        self.entries().chain(other.entries()).map(|(entry, role)| (entry.clone(), role)).collect()
    }

    pub fn has_admin(&self) -> bool {
        self.0.values().any(|role| *role == Role::Admin)
    }
}

impl FromIterator<(Principal, Role)> for Roster {
    fn from_iter<I: IntoIterator<Item = (Principal, Role)>>(entries: I) -> Self {
        let mut roles = BTreeMap::new();
        for (principal, role) in entries {
            roles.entry(principal).and_modify(|held: &mut Role| *held = role.max(*held)).or_insert(role);
        }
        Self(roles)
    }
}

/// Someone who did something, as our records name them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Person {
    pub id: PersonId,
    pub account: Account,
    pub name: String,
}

/// An admitted person at the moment of an action. It is never stored, so a role cannot go stale.
#[derive(Clone, Debug, PartialEq)]
pub struct Actor {
    pub person: Person,
    pub role: Role,
    /// Their account, their groups and the place where they act.
    pub principals: Vec<Principal>,
}

/// An actor, and where they are acting.
#[derive(Clone, Debug, PartialEq)]
pub struct Caller {
    pub actor: Actor,
    /// Where an answer belongs.
    pub address: Address,
    /// The entries that name this place. A DM is named by its person's account.
    pub places: Vec<Principal>,
}

/// Who asked for something. Their role is looked up again whenever it matters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requester {
    pub person: Person,
    pub principals: Vec<Principal>,
}

impl From<&Actor> for Requester {
    fn from(actor: &Actor) -> Self {
        Self { person: actor.person.clone(), principals: actor.principals.clone() }
    }
}
