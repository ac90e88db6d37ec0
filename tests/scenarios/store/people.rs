//! Accounts, grants, the audit log, and the tasks that people can find.

use threadgate::domain::access::{Account, Person, Principal, Role, Roster};
use threadgate::domain::audit::Audit;
use threadgate::domain::command::Verb;
use threadgate::domain::ids::TaskId;
use threadgate::domain::plan::Plan;
use threadgate::domain::task::Task;
use threadgate::store::Listed;

use super::site::{ODD_TEXT, Site};
use crate::rules::cast::{Cast, decision};

on_both!(an_account_stays_one_person, the_highest_grant_counts, open_tasks_are_found_by_thread_and_by_person);

fn account(entry: &str) -> Account {
    entry.parse::<Principal>().unwrap().account().unwrap()
}

async fn enrol(site: &Site, entry: &'static str, name: &'static str, role: Role) -> Person {
    commit!(site, [entry, name, role], |tx| {
        let known = tx.look_up(&account(entry), &[]).await?;
        tx.enrol(known, &account(entry), name, *role).await
    })
}

async fn an_account_stays_one_person(site: &mut Site) {
    let first = enrol(site, "slack:U1", "old name", Role::Member).await;
    assert_ne!(enrol(site, "discord:U1", "old name", Role::Member).await.id, first.id);
    site.reopen().await;
    let by = enrol(site, "slack:U1", ODD_TEXT, Role::Approver).await;
    assert_eq!((by.id, &by.name), (first.id, &ODD_TEXT.replace('\0', "")));
    assert_eq!(commit!(site, [], |tx| tx.approver_names().await), [(first.account, by.name.clone())].into());
    enrol(site, "slack:U1", ODD_TEXT, Role::Member).await;
    assert!(commit!(site, [], |tx| tx.approver_names().await).is_empty());

    commit!(site, [by], |tx| tx.audit(&Audit::setting(by, ODD_TEXT.into())).await);
    assert_eq!(site.sql("SELECT detail FROM audit WHERE account = 'slack:U1'").await, [by.name]);
    for change in ["UPDATE audit SET detail = ''", "DELETE FROM audit"] {
        assert!(site.try_sql(change).await.unwrap_err().to_string().contains("append-only"));
    }
}

async fn the_highest_grant_counts(site: &mut Site) {
    let [user, group] = ["discord:1", "discord:role:2"].map(|entry| entry.parse::<Principal>().unwrap());
    for (entry, role, expected) in [
        (user.clone(), None, None),
        (user.clone(), Some(Role::Admin), Some(Role::Admin)),
        (group.clone(), Some(Role::Approver), Some(Role::Admin)),
        (user.clone(), None, Some(Role::Approver)),
        (user.clone(), Some(Role::Admin), Some(Role::Admin)),
        (user.clone(), Some(Role::Member), Some(Role::Approver)),
    ] {
        commit!(site, [entry, role], |tx| tx.grant(entry, *role).await);
        let known =
            commit!(site, [group], |tx| tx.look_up(&account("discord:1"), std::slice::from_ref(group)).await);
        assert_eq!(known.granted, expected);
    }
    let all = Roster::from_iter([(user, Role::Member), (group, Role::Approver)]);
    assert_eq!(commit!(site, [], |tx| tx.deciding_grants().await), all.deciders());
    assert_eq!(commit!(site, [], |tx| tx.grants().await), all);
}

async fn open_tasks_are_found_by_thread_and_by_person(site: &mut Site) {
    let (mut cast, mut tasks) = (Cast::plain(), Vec::new());
    let (member, directory) = (cast.caller(0, false), cast.directory());
    for number in 1..=52 {
        let id = commit!(site, [], |tx| tx.next_task_id().await);
        assert_eq!(id, TaskId(number));
        let proposal = Cast::proposal(&member, Plan { title: ODD_TEXT.into(), ..Plan::default() });
        let task = Task::propose(id, proposal, &directory, &mut cast.context());
        commit!(site, [task], |tx| tx.save_task(task, 0).await);
        tasks.push(task);
    }
    let mut dropped = tasks.pop().unwrap();
    dropped.step(decision(member.clone(), Verb::Stop, None, None), &directory, &mut cast.context()).unwrap();
    commit!(site, [dropped], |tx| tx.save_task(dropped, dropped.people().count()).await);
    assert_eq!(commit!(site, [], |tx| tx.existing_task(TaskId(52)).await), dropped);
    assert_eq!(commit!(site, [], |tx| tx.task(TaskId(53)).await), None);

    let newest = &tasks[1..];
    assert_eq!(commit!(site, [member], |tx| tx.tasks_in(&member.address.thread, Listed::Open).await), newest);
    let people: Vec<_> = dropped.people().cloned().collect();
    assert!(people.len() > 1, "approvers were asked");
    for account in people {
        assert_eq!(commit!(site, [account], |tx| tx.tasks_of(account, Listed::Open).await), newest);
        assert!(
            commit!(site, [account], |tx| tx.tasks_in(&account.direct_thread(), Listed::Open).await)
                .is_empty()
        );
    }
    assert!(commit!(site, [], |tx| tx.tasks_of(&account("slack:OTHER"), Listed::Open).await).is_empty());
}
