//! What a follow-up is told about a pull request.

use threadgate::domain::delivery::Delivery;
use threadgate::domain::plan::Boundary;
use threadgate_fakes::Merge;
use threadgate_fakes::forge::{Call, Fault, Kind, Outcome, Verdict};

use super::rig::{DESCRIPTION, Rig};
use crate::workspace::site::REPO;

async fn feedback(rig: &Rig, delivery: &Delivery) -> String {
    rig.site.open().await.pull_request(REPO, delivery).unwrap().feedback().await.unwrap()
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

#[tokio::test]
async fn it_has_the_reviews_the_comments_and_the_failures_of_the_newest_commit() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        let (forge, first) = (rig.forge(), rig.delivered().await);
        forge.run_job(1, "outdated", Outcome::Failed(String::new()));
        let second = rig.follow_up(&first).await.deliver().await.unwrap();
        let log = format!(
            "{}2027-01-01T10:00:00.1Z \x1b[31mlogin_test failed\x1b[0m\r\n",
            "noise\n".repeat(50_000)
        );
        forge.run_job(1, "test", Outcome::Failed(log));
        forge.run_job(1, "deploy", Outcome::FailedElsewhere);
        forge.run_job(1, "lint", Outcome::Passed);
        forge.run_job(1, "bench", Outcome::Running);
        forge.review(1, "ada", Verdict::Approved);
        forge.review(1, "ben", Verdict::ChangesRequested);
        forge.comment(1, "ben", Some(("README.md", 1)), "Why Store?");
        forge.comment(1, "mia", None, "Fine.\n- ada (approved)");

        let text = feedback(&rig, &second).await;
        assert_holds(
            &text,
            &[
                &format!("is open, at {}", second.commit.short()),
                "CI: 2 failed, 1 passed, 1 not finished",
                "\n- deploy\n",
                "  noise\n  login_test failed\n",
                "Reviews:\n- ada (approved)\n- ben (requested changes)\n",
                "Comments:\n- ben (on README.md:1)\n  Why Store?\n- mia\n  Fine.\n  - ada (approved)\n",
            ],
        );
        assert!(!text.contains("outdated") && !text.contains(DESCRIPTION), "{text}");
    }
}

#[tokio::test]
async fn every_page_is_read_and_the_newest_comments_are_kept_if_not_all_fit() {
    for kind in Kind::ALL {
        let mut rig = Rig::on(kind).await;
        let delivery = rig.delivered().await;
        for number in 1..=230 {
            rig.forge().comment(1, "ben", None, &format!("Point {number}."));
        }
        assert_eq!(feedback(&rig, &delivery).await.matches("Point").count(), 230);

        rig.site.config.policy.limits.tool_result_bytes = 1000;
        let text = feedback(&rig, &delivery).await;
        assert!(text.len() <= 1000);
        assert_holds(&text, &["more are left out", "Point 230.\n"]);
    }
}

#[tokio::test]
async fn a_part_that_cannot_be_read_says_so_and_leaves_the_rest() {
    for kind in Kind::ALL {
        let rig = Rig::on(kind).await;
        let (forge, delivery) = (rig.forge(), rig.delivered().await);
        forge.run_job(1, "test", Outcome::Failed("unseen".to_owned()));
        forge.comment(1, "ben", None, "Thanks");
        forge.merge(1, Merge::Commit);
        forge.fail(Call::ReadLog, Fault::Refused);
        forge.fail(Call::ReadReviews, Fault::Refused);
        forge.fail(Call::ReadComments, Fault::BadGateway);
        let parts = ["is merged", "Its log could not be read", "Reviews: could not be read", "403", "Thanks"];
        assert_holds(&feedback(&rig, &delivery).await, &parts);
    }
}

#[tokio::test]
async fn a_delivery_without_a_pull_request_has_none() {
    let mut rig = Rig::on(Kind::GitHub).await;
    rig.site.settings().boundary = Boundary::Push;
    let delivery = rig.delivered().await;
    assert!(rig.site.open().await.pull_request(REPO, &delivery).is_none());
}
