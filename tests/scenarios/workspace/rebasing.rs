//! Moving work to a newer base, and running a check on the base.

use threadgate::domain::approval::ConfirmedPlan;
use threadgate::domain::outcome::Verdict;
use threadgate_fakes::TestRepo;

use super::site::{CART, Site, TASK, TITLE, Task, WHOLE, assert_refused, confirm, shop};

/// The same task, on the newest base.
async fn moved_on(task: &Task) -> ConfirmedPlan {
    let plan = confirm(&task.workspaces, TITLE).await;
    let newer = task.workspaces.newer_base(task.plan.terms()).await.unwrap();
    assert_eq!(newer.as_ref(), Some(&plan.terms().base));
    plan
}

#[tokio::test]
async fn a_rebase_keeps_the_work_and_follows_what_the_base_renamed() {
    let mut site = Site::new();
    site.settings().setup = vec!["echo dep >deps".to_owned()];
    let task = site.start().await;
    task.copy.edit_file("src/cart.py", "sum", "max").await.unwrap();
    task.copy.write_file("new", "new\n").await.unwrap();
    let sealed = task.seal().await.commit;
    task.copy.run_check("echo built >artifact").await;

    site.repo.git(&["mv", "src/cart.py", "src/basket.py"]);
    let newer = site.repo.commit("Rename the cart", &[("README.md", "# Store\n")]);
    let plan = moved_on(&task).await;
    assert_refused(task.workspaces.open_copy(&plan, None).await, "yet to be moved to its new base");
    assert_eq!(task.workspaces.rebase(&plan, &sealed).await.unwrap(), [""; 0]);

    let task = Task::resume(site.open().await, plan).await;
    assert_eq!(
        task.run("cat README.md deps; git status --short").await,
        "# Store\ndep\n M src/basket.py\n?? new\n"
    );
    let branch = task.finish().await;
    assert_eq!(site.repo.commit_of(&format!("{branch}^")), newer);
    assert_eq!(site.repo.changes_in(&branch), ["A new", "M src/basket.py"]);
}

#[tokio::test]
async fn a_rebase_names_its_conflicts_each_time_and_loses_neither_side() {
    let site = Site::new();
    site.repo.commit("Add a logo", &[("lö go.png", "\0old")]);
    let task = site.start().await;
    task.run(r"sed -i s/sum/max/ src/cart.py; printf '\0task' >'lö go.png'; echo more >>README.md").await;
    let sealed = task.seal().await.commit;

    site.repo.git(&["rm", "--quiet", "README.md"]);
    site.repo.commit("Round", &[("src/cart.py", &CART.replace("sum", "round")), ("lö go.png", "\0base")]);
    let plan = moved_on(&task).await;
    for _ in 0..2 {
        let conflicts = site.open().await.rebase(&plan, &sealed).await.unwrap();
        assert_eq!(conflicts, ["README.md", "lö go.png", "src/cart.py"]);
    }

    let task = Task::resume(site.open().await, plan).await;
    let marked = "<<<<<<< task\n    return max(items)\n=======\n    return round(items)\n>>>>>>> base\n";
    let files = task.run("tail -n +2 src/cart.py; cat README.md; tail -c 4 *.png").await;
    assert_eq!(files, format!("{marked}# Shop\nmore\ntask"));

    task.copy.write_file("src/cart.py", "resolved\n").await.unwrap();
    assert_eq!(site.repo.file_at(&task.finish().await, "src/cart.py"), "resolved\n");
}

#[tokio::test]
async fn a_rebase_reaches_a_base_that_only_the_upstream_has() {
    let upstream = shop();
    let site = Site::of(TestRepo::clone_of(&upstream, &[]));
    let task = site.start().await;
    task.copy.write_file("new", "").await.unwrap();
    let sealed = task.seal().await.commit;

    let newer = upstream.commit("Add news", &[("NEWS", "news\n")]);
    let plan = moved_on(&task).await;
    task.workspaces.rebase(&plan, &sealed).await.unwrap();

    let branch = Task::resume(task.workspaces, plan).await.finish().await;
    assert_eq!(site.repo.commit_of(&format!("{branch}^")), newer);
    assert_eq!(site.repo.changes_in(&branch), ["A new"]);
}

#[tokio::test]
async fn work_that_the_base_has_gained_leaves_no_change_and_a_lost_copy_says_so() {
    let site = Site::new();
    let task = site.start().await;
    task.copy.write_file("new", "same\n").await.unwrap();
    let sealed = task.seal().await.commit;
    site.repo.commit("Do the same", &[("new", "same\n")]);
    let plan = moved_on(&task).await;
    assert_eq!(task.workspaces.rebase(&plan, &sealed).await.unwrap(), [""; 0]);

    let task = Task::resume(task.workspaces, plan).await;
    assert_eq!(task.copy.seal(TITLE).await.unwrap(), None);
    assert!(task.workspaces.has_copy(TASK).await);
    task.workspaces.remove_copy(TASK).await.unwrap();
    assert!(!task.workspaces.has_copy(TASK).await);
    assert_refused(task.workspaces.rebase(&task.plan, &sealed).await, "copy is gone");
}

#[tokio::test]
async fn a_check_on_the_base_sees_none_of_the_work_and_gives_it_all_back() {
    let site = Site::new();
    let task = site.start().await;
    task.run("sed -i s/sum/max/ src/cart.py; rm README.md; echo new >new").await;
    let sealed = task.seal().await;

    let is_base = "grep -q sum src/cart.py && [ -e README.md ] && [ ! -e new ] && [ ! -e artifact ]";
    assert_eq!(
        task.copy.run_check(&format!("touch artifact; {is_base}")).await.verdict,
        Verdict::Failed { exit_code: 1 }
    );
    assert_eq!(task.copy.check_base(is_base).await, Verdict::Passed);
    let messy = task.copy.check_base("echo mine >new; touch stray; exit 3").await;
    assert_eq!(messy, Verdict::Failed { exit_code: 3 });

    assert_eq!(task.copy.run_check("ls; cat new").await.output, "new\nsrc\nnew\n");
    let again = task.seal().await;
    assert_eq!((again.files, again.added, again.removed), (sealed.files, sealed.added, sealed.removed));
}

#[tokio::test]
async fn work_survives_a_check_on_the_base_that_is_cut_short() {
    let site = Site::new();
    let task = site.start().await;
    task.copy.write_file("new", "kept\n").await.unwrap();
    site.cut_short(&task, "touch stray", async |command| task.copy.check_base(command).await).await;
    assert_eq!(task.copy.reader().read_file("new", None, WHOLE).await.unwrap(), "1\tkept\n");

    let task = Task::resume(site.open().await, task.plan).await;
    assert_eq!(site.repo.changes_in(&task.finish().await), ["A new"]);
}
