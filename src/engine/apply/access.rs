//! The one access check, made when an action happens, and the commands that change its outcome.

use threadgate_adapter::{Document, Inbound, Platform, Sender, ThreadKind};

use super::arrival::address_of;
use super::{Applied, Applier};
use crate::config::check_principal;
use crate::domain::access::{Account, Actor, Caller, Person, Principal, Role};
use crate::domain::admission::{self, AccessRequest};
use crate::domain::audit::Audit;
use crate::domain::context::Surfaces;
use crate::domain::excerpt::excerpt;
use crate::domain::refusal::Refusal;

const LONGEST_NAME: usize = 48;

impl Applier<'_> {
    /// Who sent this, if they are admitted here.
    pub(super) async fn identify(&mut self, inbound: &Inbound) -> Applied<Caller> {
        let mut places = principals(&inbound.places);
        let actor = self.admit(&inbound.thread.platform, &inbound.sender, &places).await?;
        if inbound.external && !self.rules.policy.lists_any(&places) {
            return Err(Refusal::ExternalPlace(places.into_iter().next()).into());
        }
        if inbound.thread.kind == ThreadKind::Direct {
            places.push(actor.person.account.principal());
        }
        Ok(Caller { actor, address: address_of(inbound), places })
    }

    pub(super) async fn admit(
        &mut self,
        platform: &Platform,
        sender: &Sender,
        places: &[Principal],
    ) -> Applied<Actor> {
        let account = account_of(platform, sender);
        let mut held = principals(&sender.groups);
        held.extend_from_slice(places);
        let known = self.tx.look_up(&account, &held).await?;
        held.push(account.principal());
        let role = self.rules.policy.roster.role_of(&held).max(known.granted).filter(|_| !sender.is_bot);
        let role = role.ok_or_else(|| Refusal::Stranger(account.clone()))?;
        let person = self.tx.enrol(known, &account, &name_of(sender), role).await?;
        Ok(Actor { person, role, principals: held })
    }

    pub(super) async fn pair(&mut self, inbound: &Inbound, typed: &str) -> Applied {
        let refuse = |sentence: &str| Err(Refusal::Admission(sentence.to_owned()).into());
        let has_admin = self.tx.deciding_grants().await?.has_admin();
        let Some(code) = self.rules.pairing_code.as_ref().filter(|_| !has_admin) else {
            self.identify(inbound).await?;
            return refuse("There is an admin already, who can admit people.");
        };
        if inbound.thread.kind != ThreadKind::Direct || inbound.external {
            return refuse("Send the code to me in a DM.");
        }
        if !code.matches(typed) {
            return refuse("That is not the code. The daemon prints a new one each time it starts.");
        }
        let principal = account_of(&inbound.thread.platform, &inbound.sender).principal();
        self.tx.grant(&principal, Some(Role::Admin)).await?;
        let caller = self.identify(inbound).await?;
        self.audit(&caller.actor.person, "pair".to_owned()).await?;
        let p = self.rules.platforms.command_prefix(&inbound.thread.platform);
        let text =
            format!("You are now the admin. Ask me something, or admit others with {p}access add ID ROLE.");
        self.tell(&caller.address, Document::text(text)).await
    }

    pub(super) async fn access(&mut self, caller: &Caller, text: &str) -> Applied {
        if caller.actor.role < Role::Admin {
            return Err(Refusal::NeedsRole(Role::Admin).into());
        }
        let thread = &caller.address.thread;
        let request = AccessRequest::parse(text, self.rules.platforms.command_prefix(&thread.platform))?;
        let (file, grants) = (&self.rules.policy.roster, self.tx.grants().await?);
        match request {
            AccessRequest::List => {
                let to = self.private_address(caller).await?;
                self.tell(&to, admission::listing(file, &grants)).await
            }
            AccessRequest::Set(entry, role) => {
                check_principal(&entry).map_err(Refusal::Admission)?;
                let report = admission::change(&entry, role, file, &grants)?;
                self.tx.grant(&entry, role).await?;
                self.audit(
                    &caller.actor.person,
                    format!("access {entry} {}", role.map_or("none", Role::name)),
                )
                .await?;
                self.tell(&caller.address, Document::text(report)).await
            }
        }
    }

    async fn audit(&mut self, by: &Person, action: String) -> Applied {
        Ok(self.tx.audit(&Audit::setting(by, action)).await?)
    }
}

pub(super) fn account_of(platform: &Platform, sender: &Sender) -> Account {
    Account { platform: platform.clone(), user: sender.id.clone() }
}

/// People choose their names, so a name is kept to one short line.
pub(super) fn name_of(sender: &Sender) -> String {
    Some(excerpt(&sender.name, LONGEST_NAME))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| sender.id.to_string())
}

fn principals(entries: &[String]) -> Vec<Principal> {
    entries.iter().filter_map(|entry| entry.parse().ok()).collect()
}
