//! People, their accounts, and the roles granted in chat.

use std::collections::BTreeMap;

use sqlx::{query, query_as, query_scalar};

use super::{Result, Tx, without_nul};
use crate::domain::access::{Account, Person, Principal, Role, Roster};
use crate::domain::ids::PersonId;

/// What the store knows of an account.
#[derive(Debug)]
pub struct Known {
    /// The person, their name and whether they could approve, as last seen.
    seen: Option<(PersonId, String, bool)>,
    pub granted: Option<Role>,
}

impl Tx {
    /// `groups` are the other entries that the account acts under.
    pub async fn look_up(&mut self, account: &Account, groups: &[Principal]) -> Result<Known> {
        let (person, name, approves, role): (Option<i64>, Option<String>, Option<i64>, Option<String>) =
            query_as(
                "SELECT accounts.person, accounts.name, accounts.approves, grants.role
             FROM (SELECT CAST($1 AS TEXT) AS account) AS asked
             LEFT JOIN accounts ON accounts.account = asked.account
             LEFT JOIN grants ON grants.principal = asked.account",
            )
            .bind(account.to_string())
            .fetch_one(&mut self.connection)
            .await?;
        let mut granted = role.as_deref().and_then(Role::named);
        for group in groups {
            let role: Option<String> = query_scalar("SELECT role FROM grants WHERE principal = $1")
                .bind(group.as_str())
                .fetch_optional(&mut self.connection)
                .await?;
            granted = granted.max(role.as_deref().and_then(Role::named));
        }
        let seen = person.zip(name).map(|(person, name)| (PersonId(person), name, approves == Some(1)));
        Ok(Known { seen, granted })
    }

    /// The person behind an admitted account, who is recorded when first seen.
    pub async fn enrol(&mut self, known: Known, account: &Account, name: &str, role: Role) -> Result<Person> {
        let (name, approves) = (without_nul(name), role >= Role::Approver);
        let id = match &known.seen {
            Some((id, ..)) => *id,
            None => {
                let id = self.fresh_id();
                let insert = query("INSERT INTO people (id, created_at) VALUES ($1, $2)");
                insert.bind(id).bind(self.millis()).execute(&mut self.connection).await?;
                PersonId(id)
            }
        };
        if known.seen.is_none_or(|(_, old_name, approved)| old_name != name || approved != approves) {
            query(
                "INSERT INTO accounts (account, person, name, approves) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (account) DO UPDATE SET name = $3, approves = $4",
            )
            .bind(account.to_string())
            .bind(id.0)
            .bind(&name)
            .bind(i64::from(approves))
            .execute(&mut self.connection)
            .await?;
        }
        Ok(Person { id, account: account.clone(), name })
    }

    pub async fn grants(&mut self) -> Result<Roster> {
        Ok(roster(query_as("SELECT principal, role FROM grants").fetch_all(&mut self.connection).await?))
    }

    /// The grants of approvers and admins.
    pub async fn deciding_grants(&mut self) -> Result<Roster> {
        let deciding = query_as("SELECT principal, role FROM grants WHERE role <> 'member'");
        Ok(roster(deciding.fetch_all(&mut self.connection).await?))
    }

    pub async fn approver_names(&mut self) -> Result<BTreeMap<Account, String>> {
        let rows: Vec<(String, String)> = query_as("SELECT account, name FROM accounts WHERE approves = 1")
            .fetch_all(&mut self.connection)
            .await?;
        let named =
            |(account, name): (String, String)| Some((account.parse::<Principal>().ok()?.account()?, name));
        Ok(rows.into_iter().filter_map(named).collect())
    }

    /// `None` removes the grant.
    pub async fn grant(&mut self, principal: &Principal, role: Option<Role>) -> Result<()> {
        let change = match role {
            Some(role) => query(
                "INSERT INTO grants (role, principal) VALUES ($1, $2) ON CONFLICT (principal) DO UPDATE SET role = $1",
            )
            .bind(role.name()),
            None => query("DELETE FROM grants WHERE principal = $1"),
        };
        change.bind(principal.as_str()).execute(&mut self.connection).await?;
        Ok(())
    }
}

fn roster(rows: Vec<(String, String)>) -> Roster {
    rows.into_iter()
        .filter_map(|(principal, role)| Some((principal.parse().ok()?, Role::named(&role)?)))
        .collect()
}
