//! Writing, sealing, checking and resuming in a task's copy.

use std::fs;
use std::time::Duration;

use threadgate::domain::outcome::Verdict;

use super::site::{Site, TASK, TITLE, Task, WHOLE, assert_refused, confirm};

#[tokio::test]
async fn tools_commands_and_readers_see_one_anothers_work() {
    let site = Site::new();
    let task = site.start().await;
    assert_eq!(task.copy.seal(TITLE).await.unwrap(), None);

    task.copy.write_file("tests/unit/test_cart.py", "assert True\n").await.unwrap();
    task.copy.edit_file("/threadgate/repo/src/cart.py", "sum", "max").await.unwrap();
    let status = task.run("rm README.md; echo noise >debug.log; git status --short").await;
    assert_eq!(status, " D README.md\n M src/cart.py\n?? tests/\n");

    let reader = site.open().await.copy_reader(TASK, task.plan.terms()).unwrap();
    let files = reader.list_files(None, None, WHOLE).await.unwrap();
    assert_eq!(files, ".gitignore\nsrc/cart.py\ntests/unit/test_cart.py\n");
    let diff = reader.diff(None, None, None, WHOLE).await.unwrap();
    assert!(["-# Shop", "+    return max", "+assert True"].iter().all(|line| diff.contains(line)), "{diff}");
    assert!(reader.read_file("src/cart.py", Some("main"), WHOLE).await.unwrap().contains("sum"));

    let change = task.seal().await;
    assert_eq!((change.files, change.added, change.removed), (3, 2, 2));
}

#[tokio::test]
async fn a_task_with_no_copy_reads_as_its_base() {
    let site = Site::new();
    let task = site.start().await;
    task.copy.write_file("new", "").await.unwrap();
    task.run("mkdir -p ~/cache/module && chmod -R a-w ~/cache").await;
    for _ in 0..2 {
        task.workspaces.remove_copy(TASK).await.unwrap();
    }
    assert_eq!(fs::read_dir(site.config.state_dir.join("copies")).unwrap().count(), 0);
    assert_eq!(task.copy.reader().diff(None, None, None, WHOLE).await.unwrap(), "[No differences.]\n");
    assert_refused(task.copy.write_file("new", "").await, "copy is gone");
}

#[tokio::test]
async fn a_refused_write_or_edit_names_the_cause_and_changes_nothing() {
    let site = Site::new();
    fs::write(site.outside("notes"), "outside").unwrap();
    let task = site.start().await;
    let outside = site.outside("").display().to_string();
    task.run(&format!("ln -s {outside} door; ln -s {outside}/notes link; mkfifo pipe.log; echo aaa >a"))
        .await;
    let before = task.copy.reader().diff(None, None, None, WHOLE).await.unwrap();

    for (path, cause) in [
        ("link", "links are not followed"),
        ("door/notes", "links are not followed"),
        ("../git/config", "not inside the repository"),
        (".git/hooks/pre-commit", "Git's own records"),
        ("src/.git/config", "Git's own records"),
        ("debug.log", "ignored by Git"),
        ("pipe.log", "not a text file"),
        ("src", "is a folder"),
        ("README.md/inner", "Not a directory"),
    ] {
        assert_refused(task.copy.write_file(path, "written").await, cause);
        assert_refused(task.copy.edit_file(path, "outside", "written").await, cause);
    }
    for (path, old, cause) in [
        ("missing", "a", "does not exist"),
        ("a", "b", "does not hold"),
        ("a", "aa", "more than once"),
        ("a", "", "empty `old`"),
    ] {
        assert_refused(task.copy.edit_file(path, old, "written").await, cause);
    }
    assert_eq!(task.copy.reader().diff(None, None, None, WHOLE).await.unwrap(), before);
    assert_eq!(fs::read_to_string(site.outside("notes")).unwrap(), "outside");
}

#[tokio::test]
async fn a_change_keeps_a_files_encoding_line_ends_and_mode() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>();
    let files: [(&str, Vec<u8>, Vec<u8>); 4] = [
        ("marked", "\u{feff}0\r\none\r\ntwo\r\n".into(), "\u{feff}0\r\né\r\n2\r\n".into()),
        ("mixed", "0\r\n\n\none\r\ntwo\r\n\n".into(), "0\r\n\n\né\n2\r\n\n".into()),
        ("latin", b"\xa3\none\ntwo".into(), b"\xa3\n\xe9\n2".into()),
        ("utf16", utf16("\u{feff}one\ntwo"), utf16("\u{feff}é\n2")),
    ];
    let site = Site::new();
    for (name, before, _) in &files {
        site.repo.write(name, before);
    }
    site.repo.commit("Add files", &[("run", "old\r\n")]);
    let task = site.start().await;

    for (name, ..) in &files {
        task.copy.edit_file(name, "one\ntwo", "é\n2").await.unwrap();
    }
    assert_refused(task.copy.edit_file("latin", "2", "二").await, "cannot hold");
    task.run("chmod +x run").await;
    task.copy.write_file("run", "new\n").await.unwrap();

    let branch = task.finish().await;
    for (name, _, after) in files {
        assert_eq!(site.repo.bytes_at(&branch, name), after, "{name}");
    }
    assert_eq!(site.repo.file_at(&branch, "run"), "new\r\n");
    assert!(site.repo.git(&["ls-tree", &branch, "run"]).starts_with("100755"));
}

#[tokio::test]
async fn files_folders_links_and_nested_repositories_may_take_one_anothers_place() {
    let site = Site::new();
    let module = format!("160000,{},module", site.repo.commit_of("main"));
    fs::create_dir(site.repo.path().join("module")).unwrap();
    site.repo.git(&["update-index", "--add", "--cacheinfo", &module]);
    site.repo.commit("Add more", &[("docs/a", "a"), ("tool", "tool")]);
    let task = site.start().await;

    task.run(
        "mv src lib && ln -s lib src && rm -r docs README.md tool && echo >docs && mkdir README.md &&
         echo >'README.md/é \"1\"' && git init -q tool && git init -q tool/inner && echo >tool/inner/file &&
         git -C tool -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m empty",
    )
    .await;
    let branch = task.finish().await;
    let files = site.repo.git(&["ls-tree", "-r", "-z", "--name-only", &branch]).replace('\0', "|");
    assert_eq!(files, ".gitignore|README.md/é \"1\"|docs|lib/cart.py|module|src|tool/inner/file|");
}

#[tokio::test]
async fn setup_runs_once_and_what_it_makes_is_not_the_tasks_work() {
    let mut site = Site::new();
    site.settings().setup =
        vec!["echo ran >>~/runs; mkdir 'deps [1]'; echo dep >'deps [1]/a'; echo lock >>README.md".to_owned()];
    let task = site.start().await;
    task.copy.write_file("new", "kept\n").await.unwrap();

    let task = Task::resume(site.open().await, task.plan).await;
    assert_eq!(task.run("cat ~/runs deps*/a new").await, "ran\ndep\nkept\n");
    assert_eq!(site.repo.changes_in(&task.finish().await), ["A new"]);
}

#[tokio::test]
async fn a_copy_whose_setup_failed_is_made_again_from_nothing() {
    let mut site = Site::new();
    site.settings().setup = vec!["touch half; echo no registry >&2; exit 3".to_owned()];
    let workspaces = site.open().await;
    let plan = confirm(&workspaces, TITLE).await;
    assert_refused(workspaces.open_copy(&plan, None).await, "failed with exit code 3\nno registry");

    site.settings().setup = vec!["[ ! -e half ] && touch whole".to_owned()];
    assert_eq!(Task::resume(site.open().await, plan).await.run("ls").await, "README.md\nsrc\nwhole\n");
}

#[tokio::test]
async fn opening_a_copy_twice_at_once_makes_one() {
    let mut site = Site::new();
    site.settings().setup = vec!["echo ran >>~/runs".to_owned()];
    let workspaces = site.open().await;
    let plan = confirm(&workspaces, TITLE).await;
    let (first, second) =
        tokio::try_join!(workspaces.open_copy(&plan, None), workspaces.open_copy(&plan, None)).unwrap();
    first.write_file("new", "shared\n").await.unwrap();
    assert_eq!(second.run_command("cat ~/runs new").await.unwrap().output, "ran\nshared\n");
}

#[tokio::test]
async fn checks_report_their_true_outcome() {
    let mut site = Site::new();
    site.settings().checks = vec!["grep -q max src/cart.py".to_owned()];
    let plan = site.start().await.plan;
    site.settings().checks = vec!["echo never confirmed".to_owned()];
    let task = Task::resume(site.open().await, plan).await;
    let check = &task.copy.checks()[0];
    assert_eq!(task.copy.run_check(check).await.verdict, Verdict::Failed { exit_code: 1 });
    task.copy.edit_file("src/cart.py", "sum", "max").await.unwrap();
    assert_eq!(task.copy.run_check(check).await.verdict, Verdict::Passed);

    let loud = task.copy.run_check("seq 100000; echo 1 failed >&2; kill -9 $$").await;
    assert_eq!(loud.verdict, Verdict::Failed { exit_code: 137 });
    assert!(loud.output.len() <= 4096 && loud.output.ends_with("100000\n1 failed\n"));

    site.config.policy.limits.command_time = Duration::from_millis(50);
    let task = Task::resume(site.open().await, task.plan).await;
    assert_eq!(task.copy.run_check("sleep 1000").await.verdict, Verdict::TimedOut);
}

#[tokio::test]
async fn what_checks_write_neither_sways_later_checks_nor_joins_the_change() {
    let site = Site::new();
    let task = site.start().await;
    task.copy.write_file("first", "").await.unwrap();
    task.seal().await;

    task.copy.run_check("echo built >artifact; echo formatted >README.md; rm first").await;
    assert_eq!(task.copy.run_check("cat artifact README.md first").await.output, "built\n# Shop\n");

    let task = Task::resume(site.open().await, task.plan).await;
    task.copy.write_file("second", "").await.unwrap();
    assert_eq!(site.repo.changes_in(&task.finish().await), ["A first", "A second"]);
}
