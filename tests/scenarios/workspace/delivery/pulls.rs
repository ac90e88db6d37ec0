//! The `pr` boundary, on both forges.

use std::time::Duration;

use threadgate::domain::delivery::Destination;
use threadgate_fakes::forge::{Call, Fault, Kind, State};

use super::rig::{DESCRIPTION, Rig, number_of};
use crate::workspace::site::{BRANCH, TITLE, assert_refused};

#[tokio::test]
async fn a_pull_request_has_the_title_and_description_and_its_link_is_given() {
    for (kind, page) in [(Kind::GitHub, "pull/1"), (Kind::GitLab, "-/merge_requests/1")] {
        let rig = Rig::on(kind).await;
        let (delivery, pull) = (rig.delivered().await, rig.forge().pull(1));
        assert_eq!([&pull.branch, &pull.target, &pull.title], [BRANCH, "main", TITLE]);
        assert_eq!((pull.state, pull.head), (State::Open, delivery.commit.0));
        assert!(pull.description.starts_with(DESCRIPTION));
        let url = rig.forge().git_url().replace(".git", &format!("/{page}"));
        assert_eq!(
            delivery.destination,
            Destination::PullRequest { branch: BRANCH.to_owned(), number: 1, url }
        );
    }
}

#[tokio::test]
async fn any_title_and_description_fit_and_run_no_command() {
    let description = format!(" /close\r\n/MERGE\n/usr/bin is a path\n/assign @me\n{}", "é".repeat(70_000));
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        for (id, title) in [(1, "Two\nlines\0 ".repeat(100)), (2, "\n".to_owned())] {
            let task = rig.start_titled(id, &title, None).await;
            task.copy.write_file("new", "").await.unwrap();
            let work = rig.accept(task).await;
            work.task.workspaces.deliver(&work.accepted, &description).await.unwrap();
        }
        let pulls = rig.forge().pulls();
        assert!(pulls[0].title.starts_with("Two lines Two lines"));
        assert_eq!(pulls[1].title, "threadgate/T2-change");
        assert!(pulls[0].description.contains("\n/usr/bin is a path\n"));
        assert!(pulls[0].description.contains("The rest is too long"));
    }
}

#[tokio::test]
async fn brief_faults_and_a_lost_answer_need_no_second_accept() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        rig.forge().fail(Call::Find, Fault::BadGateway);
        rig.forge().fail(Call::Open, Fault::RateLimited(Duration::ZERO));
        rig.forge().fail(Call::Open, Fault::LostResponse);
        rig.assert_delivered_once(&rig.delivered().await);
        assert_eq!(rig.forge().count(Call::Open), 2);
    }
}

#[tokio::test]
async fn a_refusal_says_what_is_pushed_and_why_and_the_next_attempt_finishes() {
    for (kind, lack) in
        [(Kind::GitHub, "Resource not accessible"), (Kind::GitLab, "requires higher privileges")]
    {
        let rig = Rig::on(kind).await;
        let work = rig.work().await;
        let hour = Fault::RateLimited(Duration::from_secs(3600));
        for (fault, cause) in [(Fault::Refused, lack), (Fault::BadGateway, "502"), (hour, "in 60 min")] {
            rig.forge().fail(Call::Open, fault);
            let message = work.deliver().await.unwrap_err().to_string();
            assert!(
                message.starts_with(&format!("{BRANCH} is pushed")) && message.contains(cause),
                "{message}"
            );
        }
        rig.remote.delete(BRANCH);
        rig.assert_delivered_once(&work.deliver().await.unwrap());
    }
}

#[tokio::test]
async fn nothing_is_pushed_with_a_bad_token() {
    for kind in Kind::ALL {
        let mut rig = Rig::on(kind).await;
        rig.site.settings().forge.as_mut().unwrap().token = "expired".into();
        assert_refused(rig.work().await.deliver().await, "Renew the token that `forge_token_env` names");
        assert_eq!(rig.remote.branches(), ["main"]);
    }
}

#[tokio::test]
async fn other_peoples_pull_requests_of_that_name_are_not_taken_for_ours() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        rig.remote.push(BRANCH, &[("theirs", "")]);
        rig.forge().close(rig.forge().open(BRANCH));
        rig.remote.delete(BRANCH);
        rig.forge().open_from_fork(BRANCH);

        let work = rig.work().await;
        rig.forge().fail(Call::Open, Fault::BadGateway);
        assert_refused(work.deliver().await, "could not be opened");
        assert_eq!(number_of(&work.deliver().await.unwrap()), 3);
    }
}

#[tokio::test]
async fn one_that_a_person_opened_from_the_pushed_branch_is_adopted() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        let work = rig.work().await;
        rig.forge().fail(Call::Open, Fault::Refused);
        assert_refused(work.deliver().await, "could not be opened");
        rig.forge().open(BRANCH);
        rig.remote.push(BRANCH, &[("theirs", "")]);
        assert_eq!((number_of(&work.deliver().await.unwrap()), rig.forge().pulls().len()), (1, 1));
    }
}
