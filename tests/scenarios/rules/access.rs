//! `/access`, `/pair`, and what a repository makes of a role.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::{collection, option, sample};
use threadgate::domain::access::{Principal, Role, Roster};
use threadgate::domain::admission::{AccessRequest, PairingCode, change};
use threadgate::domain::ids::IdSource;
use threadgate::domain::policy::RepoPolicy;

fn role() -> impl Strategy<Value = Role> {
    sample::select(&Role::ALL[..])
}

fn one_of_few() -> impl Strategy<Value = Principal> {
    (0..3).prop_map(|number| format!("telegram:{number}").parse().unwrap())
}

proptest! {
    #![proptest_config(super::seeded(300))]

    #[test]
    fn a_grant_is_read_however_it_is_written(
        entry in "slack:U[0-9A-Z]{4}|telegram:chat:-[0-9]{5}|discord:role:[0-9]{18}",
        role in role(), quote in "`?", end in "\\.?", capitals: bool,
    ) {
        let (principal, name): (Principal, _) = (entry.parse().unwrap(), role.name());
        prop_assert_eq!(principal.as_str(), &entry);
        for (text, role) in [
            (format!("Add {quote}{entry}{quote} {name}{end}"), Some(role)),
            (format!("add  {name}s {quote}{entry}{quote}{end}"), Some(role)),
            (format!("add {entry}{end}"), Some(Role::Member)),
            (format!("remove {entry}{end}"), None),
        ] {
            let text = if capitals { text.to_uppercase() } else { text.to_lowercase() };
            prop_assert_eq!(AccessRequest::parse(&text, '/'), Ok(AccessRequest::Set(principal.clone(), role)));
        }
        prop_assert_eq!(AccessRequest::parse(&format!("List{end}"), '/'), Ok(AccessRequest::List));
    }

    #[test]
    fn anything_else_grants_nothing_and_is_refused_briefly(text in "(?s)(add|remove) (@.{0,900}|slack:U1 (slack:U2|owner|admin member))") {
        prop_assert!(AccessRequest::parse(&text, '/').unwrap_err().words('/').chars().count() < 400);
    }

    #[test]
    fn no_changes_leave_the_daemon_without_an_admin(
        file in collection::vec((one_of_few(), role()), 0..3),
        first in one_of_few(),
        changes in collection::vec((one_of_few(), option::of(role())), 1..20),
    ) {
        let (file, mut grants) = (Roster::from_iter(file), BTreeMap::from([(first, Role::Admin)]));
        for (entry, role) in changes {
            if change(&entry, role, &file, &grants.clone().into_iter().collect()).is_ok() {
                grants.remove(&entry);
                grants.extend(role.map(|role| (entry, role)));
            }
            prop_assert!(file.joined(&grants.clone().into_iter().collect()).has_admin());
        }
    }

    #[test]
    fn a_repository_never_widens_a_role(
        role in role(),
        entry in one_of_few(),
        members in option::of(collection::vec(one_of_few(), 0..3)),
        approvers in option::of(collection::vec(one_of_few(), 0..3)),
    ) {
        let is_left_out = approvers.as_ref().is_some_and(|listed| !listed.contains(&entry));
        let narrowed = RepoPolicy { members, approvers, ..RepoPolicy::open("shop") }.narrow(role, &[entry]);
        let most = if is_left_out { Role::Member } else { role };
        prop_assert!(narrowed <= Some(most));
    }

    #[test]
    fn only_the_pairing_code_matches_however_it_is_typed(random: u64, bit in 0..50_u32) {
        let (code, other) = (PairingCode::new(random), PairingCode::new(random ^ (1_u64 << bit)));
        let sloppy = format!("`{}`.", code.to_string().to_lowercase().replace('-', " "));
        prop_assert!(code.matches(&sloppy));
        prop_assert!(!code.matches(&other.to_string()) && !code.matches("") && !code.matches(&sloppy[..6]));
    }

    #[test]
    fn ids_rise_whatever_the_clock_does(floor in 0..1_i64 << 62, seed: u32, times in collection::vec(0..1_i64 << 42, 1..20)) {
        let (mut ids, mut last) = (IdSource::new(floor, seed), floor);
        for millis in times {
            let id: i64 = ids.next(jiff::Timestamp::from_millisecond(millis).unwrap());
            prop_assert!(std::mem::replace(&mut last, id) < id);
        }
    }
}
