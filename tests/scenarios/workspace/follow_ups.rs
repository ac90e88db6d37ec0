//! Copies that start with another task's change, or without one.

use threadgate::domain::delivery::Delivery;
use threadgate::domain::ids::TaskId;
use threadgate::domain::plan::Workplace;

use super::site::{CART, Site, TASK, Task, WHOLE, assert_refused, branch_of};

const NEXT: TaskId = TaskId(13);

async fn first_task(site: &Site) -> Task {
    let task = site.start().await;
    task.run("sed -i s/sum/max/ src/cart.py; echo first >first; mv README.md README").await;
    task
}

async fn with_its_change(task: &Task) -> Workplace {
    Workplace::CopyWith { task: TASK, commit: task.seal().await.commit }
}

/// Its copy is gone, as after any delivery.
async fn delivered(site: &Site) -> Delivery {
    let task = first_task(site).await;
    let delivery = task.workspaces.deliver(&task.accept(&task.seal().await), "").await.unwrap();
    task.workspaces.remove_copy(TASK).await.unwrap();
    delivery
}

#[tokio::test]
async fn a_follow_up_holds_both_changes_on_the_newest_base_and_outlives_the_first_copy() {
    let mut site = Site::new();
    site.settings().setup = vec!["ls >~/seen-by-setup".to_owned()];
    let first = first_task(&site).await;
    let workplace = with_its_change(&first).await;
    let newer = site.repo.commit("Add news", &[("NEWS", "news\n")]);

    let next = site.start_in(NEXT, workplace).await.unwrap();
    first.workspaces.remove_copy(TASK).await.unwrap();
    assert_eq!(next.copy.reader().read_file("first", None, WHOLE).await.unwrap(), "1\tfirst\n");
    assert_eq!(next.run("cat ~/seen-by-setup; echo next >next").await, "NEWS\nREADME.md\nsrc\n");

    let branch = Task::resume(site.open().await, next.plan).await.finish().await;
    assert_eq!(site.repo.commit_of(&format!("{branch}^")), newer);
    assert_eq!(
        site.repo.changes_in(&branch),
        ["A README", "D README.md", "A first", "A next", "M src/cart.py"]
    );
}

#[tokio::test]
async fn a_follow_up_that_cannot_have_the_first_change_says_why() {
    let site = Site::new();
    let first = first_task(&site).await;
    let workplace = with_its_change(&first).await;

    site.repo.commit("Round", &[("src/cart.py", &CART.replace("sum", "round"))]);
    assert_refused(
        site.start_in(NEXT, workplace.clone()).await,
        "T12 conflicts with the base in src/cart.py",
    );
    assert!(!first.workspaces.has_copy(NEXT).await);

    first.workspaces.remove_copy(TASK).await.unwrap();
    assert_refused(site.start_in(NEXT, workplace).await, "the change of T12 is gone");
}

#[tokio::test]
async fn a_revert_undoes_one_task_even_if_it_was_squashed_and_its_branch_is_gone() {
    let site = Site::new();
    let delivery = delivered(&site).await;
    site.repo.git(&["merge", "--quiet", "--squash", &branch_of(&delivery)]);
    site.repo.commit("Squash it with more", &[("NEWS", "news\n")]);
    site.repo.git(&["branch", "--quiet", "-D", &branch_of(&delivery)]);
    site.repo.git(&["gc", "--quiet", "--prune=now"]);

    let branch = site.start_in(NEXT, Workplace::CopyWithout(delivery)).await.unwrap().finish().await;
    assert_eq!(site.repo.commit_of(&format!("{branch}^")), site.repo.commit_of("main"));
    assert_eq!(site.repo.git(&["diff", "--name-status", "main~1", &branch]), "A\tNEWS");
}

#[tokio::test]
async fn a_revert_that_cannot_be_made_says_why() {
    let site = Site::new();
    let delivery = delivered(&site).await;
    let revert = || site.start_in(NEXT, Workplace::CopyWithout(delivery.clone()));
    assert_refused(revert().await, "does not hold the change of T12, so there is nothing to undo");

    site.repo.git(&["merge", "--quiet", &branch_of(&delivery)]);
    site.repo.commit("Build on it", &[("first", "first\nsecond\n")]);
    assert_refused(revert().await, "later changes conflict with it in first");
}
