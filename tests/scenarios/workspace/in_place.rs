//! Reading and working in the repository's own files.

use std::assert_matches;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use threadgate::config::Backend;
use threadgate::domain::outcome::Verdict;
use threadgate::domain::plan::Workplace;
use threadgate::workspace::Search;
use threadgate_fakes::TestRepo;

use super::site::{REPO, Site, TASK, TITLE, Task, WHOLE, assert_refused, shop};

const IN_PLACE: Workplace = Workplace::WorkingFiles { asks_first: false };

/// With a staged change, an unstaged one, a new file and an ignored one.
fn busy_site() -> Site {
    let site = Site::new();
    site.repo.write("staged", "staged\n");
    site.repo.git(&["add", "staged"]);
    site.repo.write("README.md", "# Shop\nunstaged\n");
    site.repo.write("draft", "untracked\n");
    site.repo.write("debug.log", "ignored\n");
    site
}

fn git_records(repo: &TestRepo) -> BTreeMap<PathBuf, Vec<u8>> {
    repo.contents().into_iter().filter(|(path, _)| path.starts_with(".git")).collect()
}

/// The added and removed lines of the patch that people are shown.
async fn shown_lines(site: &Site, task: &Task) -> Vec<String> {
    let (commit, file) = (task.seal().await.commit, site.outside("patch"));
    task.workspaces.write_diff(TASK, task.plan.terms(), &commit, &file).await.unwrap();
    let is_change =
        |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
    fs::read_to_string(file).unwrap().lines().filter(is_change).map(str::to_owned).collect()
}

#[tokio::test]
async fn a_working_reader_sees_uncommitted_files_and_writes_nothing() {
    let mut site = busy_site();
    site.repo.write("threadgate.toml", "hunter2\n");
    site.config.private_files = vec![site.repo.path().join("threadgate.toml")];
    fs::remove_file(site.repo.path().join("src/cart.py")).unwrap();
    let before = site.repo.contents();
    let reader = site.open().await.working_reader(REPO).unwrap();

    assert_eq!(reader.list_files(None, None, WHOLE).await.unwrap(), ".gitignore\nREADME.md\ndraft\nstaged\n");
    let search = Search { pattern: "^un|ignored|hunter2", ..Search::default() };
    assert_eq!(
        reader.search(search, None, WHOLE).await.unwrap(),
        "README.md:2:unstaged\ndraft:1:untracked\n"
    );
    let diff = reader.diff(None, None, None, WHOLE).await.unwrap();
    assert!(
        ["+staged", "+unstaged", "+untracked", "-def total"].iter().all(|line| diff.contains(line)),
        "{diff}"
    );
    assert_eq!(reader.read_file("README.md", Some("main"), WHOLE).await.unwrap(), "1\t# Shop\n");
    assert_eq!(site.repo.contents(), before);
}

#[tokio::test]
async fn work_in_place_changes_the_users_files_and_none_of_gits_records() {
    let mut site = busy_site();
    site.settings().setup = vec!["touch set-up".to_owned()];
    let before = git_records(&site.repo);
    let task = site.start_in(TASK, IN_PLACE).await.unwrap();
    assert_eq!(task.copy.seal(TITLE).await.unwrap(), None);

    task.copy.edit_file("README.md", "# Shop", "# Store").await.unwrap();
    assert_eq!(task.run("cat draft; echo made >made").await, "untracked\n");
    assert_eq!(task.copy.run_check("grep -q Store README.md").await.verdict, Verdict::Passed);
    assert_eq!(shown_lines(&site, &task).await, ["-# Shop", "+# Store", "+made"]);

    task.workspaces.remove_copy(TASK).await.unwrap();
    assert_eq!(git_records(&site.repo), before);
    assert_eq!(site.repo.git(&["status", "--short"]), " M README.md\nA  staged\n?? draft\n?? made");
    assert_eq!(site.repo.contents()[&PathBuf::from("README.md")], b"# Store\nunstaged\n");
}

#[tokio::test]
async fn what_the_user_changes_between_steps_is_not_the_tasks_work() {
    let site = Site::new();
    let task = site.start_in(TASK, IN_PLACE).await.unwrap();
    task.copy.write_file("first", "first\n").await.unwrap();

    site.repo.write("README.md", "# Shop\nby the user\n");
    task.copy.edit_file("README.md", "# Shop", "# Store").await.unwrap();
    site.repo.write("notes", "by the user\n");
    task.run("echo second >second").await;
    fs::remove_dir_all(site.repo.path().join("src")).unwrap();
    site.repo.write("src", "by the user\n");
    task.copy.run_check("true").await;
    site.repo.commit("Commit it all", &[("later", "by the user\n")]);

    let task = Task::resume(site.open().await, task.plan).await;
    assert_eq!(task.copy.reader().read_file("later", None, WHOLE).await.unwrap(), "1\tby the user\n");
    assert_eq!(shown_lines(&site, &task).await, ["-# Shop", "+# Store", "+first", "+second"]);

    site.repo.write("first", "first\nby both\n");
    assert_eq!(shown_lines(&site, &task).await, ["-# Shop", "+# Store", "+first", "+by both", "+second"]);
}

#[tokio::test]
async fn what_a_command_wrote_before_it_was_cut_short_is_the_tasks_work() {
    let site = Site::new();
    let task = site.start_in(TASK, IN_PLACE).await.unwrap();
    site.cut_short(&task, "echo half >half", async |command| task.copy.run_command(command).await).await;

    let task = Task::resume(site.open().await, task.plan).await;
    site.repo.write("notes", "by the user\n");
    assert_eq!(shown_lines(&site, &task).await, ["+half"]);
}

#[tokio::test]
async fn commands_in_place_reach_neither_gits_records_nor_ours_nor_the_outside() {
    for backend in [Backend::Bubblewrap, Backend::Landlock] {
        let mut site = busy_site();
        site.config.sandbox.backends = vec![backend];
        site.repo.git(&["remote", "add", "origin", "https://bot:hunter2@example.invalid/shop"]);
        site.repo.commit("Commit the configuration", &[("threadgate.toml", "hunter2\n")]);
        site.repo.write("ops/bot/.env", "hunter2\n");
        site.config.private_files =
            ["threadgate.toml", "ops/bot/.env"].map(|name| site.repo.path().join(name)).into();
        site.config.state_dir = site.repo.path().join("state");
        fs::write(site.outside("notes"), "hunter2").unwrap();
        let before = git_records(&site.repo);
        let task = site.start_in(TASK, IN_PLACE).await.unwrap();

        assert!(task.fails("mv ops/bot moved || mv ops moved").await, "{backend:?}");
        let notes = site.outside("notes").display().to_string();
        let visible =
            task.run(&format!("grep -rs hunter . {notes}; git cat-file --batch-all-objects --batch")).await;
        assert!(visible.contains("# Shop") && !visible.contains("hunter2"), "{visible}");
        assert_eq!(task.run("echo more >>draft; git diff --name-only").await, "draft\n");
        task.run("for file in .git/config ops/bot/.env threadgate.toml state/new; do echo mine >$file; done; git add draft; true").await;

        assert_eq!(git_records(&site.repo), before);
        for file in &site.config.private_files {
            assert_eq!(fs::read_to_string(file).unwrap(), "hunter2\n");
        }
        assert!(!site.config.state_dir.join("new").exists());
        assert_refused(task.copy.write_file("ops/bot/.env", "").await, "threadgate's own");
        assert_eq!(shown_lines(&site, &task).await, ["+more"]);
    }
}

#[tokio::test]
async fn nothing_that_would_overwrite_or_publish_the_users_files_runs_in_place() {
    let site = busy_site();
    let task = site.start_in(TASK, IN_PLACE).await.unwrap();
    task.copy.write_file("new", "").await.unwrap();
    let (sealed, before) = (task.seal().await, site.repo.contents());

    let verdict = task.copy.check_base("true").await;
    assert_matches!(&verdict, Verdict::CouldNotRun { cause } if cause.contains("needs a copy"));
    assert_refused(task.workspaces.rebase(&task.plan, &sealed.commit).await, "needs a copy");
    assert_refused(task.workspaces.deliver(&task.accept(&sealed), "").await, "needs a copy");
    assert_eq!(site.repo.contents(), before);
}

#[tokio::test]
async fn any_state_of_the_users_index_is_followed() {
    let preparations: [&[&[&str]]; 6] = [
        &[&["update-index", "--split-index"]],
        &[&["update-index", "--assume-unchanged", "README.md"]],
        &[&["add", "--intent-to-add", "draft"]],
        &[&["sparse-checkout", "set", "--sparse-index", "docs"]],
        &[&["switch", "--quiet", "--orphan", "unborn"]],
        &[&["read-tree", "-m", "main~2", "main", "main~1"]],
    ];
    for preparation in preparations {
        let site = Site::new();
        site.repo.commit("One", &[("README.md", "one\n")]);
        site.repo.commit("Two", &[("README.md", "two\n")]);
        site.repo.write("draft", "untracked\n");
        preparation.iter().for_each(|args| drop(site.repo.git(args)));
        site.repo.write("README.md", "by the user\n");
        let before = git_records(&site.repo);

        let task = site.start_in(TASK, IN_PLACE).await.unwrap();
        task.run("echo readme >>README.md; echo draft >>draft").await;
        assert_eq!(shown_lines(&site, &task).await, ["+readme", "+draft"], "{preparation:?}");
        assert_eq!(git_records(&site.repo), before, "{preparation:?}");
    }
}

#[tokio::test]
async fn a_linked_working_tree_can_be_worked_in_and_a_bare_repository_cannot() {
    let mut site = Site::new();
    let linked = site.outside("linked");
    site.repo.git(&["worktree", "add", "--quiet", "--detach", linked.to_str().unwrap()]);
    site.settings().path = linked.clone();
    let before = site.repo.contents();
    let task = site.start_in(TASK, IN_PLACE).await.unwrap();
    task.run("echo made >made").await;
    assert_eq!(shown_lines(&site, &task).await, ["+made"]);
    assert!(linked.join("made").exists());
    assert_eq!(site.repo.contents(), before);

    let bare = Site::of(TestRepo::clone_of(&shop(), &["--bare"]));
    assert_refused(bare.start_in(TASK, IN_PLACE).await, "has no working files");
}
