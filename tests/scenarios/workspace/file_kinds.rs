//! Every kind of file that a repository can hold either works or is refused with the cause.

use std::fs;
use std::os::unix::fs::symlink;

use threadgate::domain::plan::Workplace;
use threadgate::workspace::Search;
use threadgate_fakes::TestRepo;

use super::site::{REPO, Site, TASK, TITLE, WHOLE, assert_refused, shop};

const WORKPLACES: [Workplace; 2] = [Workplace::Copy, Workplace::WorkingFiles { asks_first: false }];
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
                       oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n";

#[tokio::test]
async fn binary_files_renames_links_and_modes_arrive_as_the_patch_shows_them() {
    let site = Site::new();
    symlink("README.md", site.repo.path().join("link")).unwrap();
    site.repo.commit("Add more", &[("logo.png", "\0old"), ("run", "true\n")]);
    let task = site.start().await;
    task.run(r"printf '\0\377' >logo.png; mv src/cart.py 'src/pa nier é.py'; ln -sf run link; chmod +x run")
        .await;
    assert_refused(task.copy.edit_file("logo.png", "a", "b").await, "not a text file");

    let change = task.seal().await;
    assert_eq!((change.files, change.added, change.removed), (4, 1, 1));
    let paths = task.copy.changed_paths(&change).await.unwrap();
    assert_eq!(paths, ["link", "logo.png", "run", "src/cart.py", "src/pa nier é.py"]);
    let diff = task.copy.reader().diff(None, None, None, WHOLE).await.unwrap();
    let facts = ["Binary files", "rename to src/pa nier é.py", "new mode 100755", "+run"];
    assert!(facts.iter().all(|fact| diff.contains(fact)), "{diff}");

    let patch = site.outside("patch");
    task.workspaces.write_diff(TASK, task.plan.terms(), &change.commit, &patch).await.unwrap();
    let branch = task.finish().await;
    site.repo.git(&["apply", "--index", patch.to_str().unwrap()]);
    assert_eq!(site.repo.git(&["write-tree"]), site.repo.commit_of(&format!("{branch}^{{tree}}")));
    assert_eq!(site.repo.bytes_at(&branch, "logo.png"), b"\0\xff");
}

#[tokio::test]
async fn any_name_can_be_written_read_searched_and_sealed() {
    let names =
        [" lead and trail ", "-rf", ":(top)magic", "[id]*.tsx", "a b/c d.txt", "it's $(x)", "日本語/é 🛒.md"];
    for workplace in WORKPLACES {
        let site = Site::new();
        let task = site.start_in(TASK, workplace).await.unwrap();
        let reader = task.copy.reader();
        for name in names {
            task.copy.write_file(name, "old\n").await.unwrap();
            task.copy.edit_file(name, "old", "needle").await.unwrap();
            assert_eq!(reader.read_file(name, Some("HEAD"), WHOLE).await.unwrap(), "1\tneedle\n", "{name}");
            let search = Search { pattern: "needle", under: Some(name), ignore_case: false };
            assert_eq!(reader.search(search, None, WHOLE).await.unwrap(), format!("{name}:1:needle\n"));
            assert_eq!(reader.list_files(Some(name), None, WHOLE).await.unwrap(), format!("{name}\n"));
            assert!(reader.blame(name, None, WHOLE).await.unwrap().ends_with("needle\n"), "{name}");
        }
        assert_eq!(task.copy.changed_paths(&task.seal().await).await.unwrap(), names);
    }
}

#[tokio::test]
async fn a_name_that_is_not_text_is_delivered_as_it_is() {
    let site = Site::new();
    let task = site.start().await;
    task.run(r#"echo >"$(printf 'caf\351')"; echo >"$(printf 'two\nlines')""#).await;
    let branch = task.finish().await;
    let names = site.repo.git(&["-c", "core.quotePath=true", "diff", "--name-only", "main", &branch]);
    assert_eq!(names, "\"caf\\351\"\n\"two\\nlines\"");
}

#[tokio::test]
async fn a_submodule_is_named_as_one_and_stays_as_it_is() {
    for workplace in WORKPLACES {
        let (site, library) = (Site::new(), shop());
        let url = library.path().to_str().unwrap();
        site.repo.git(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", url, "lib/shop"]);
        site.repo.commit("Add a library", &[]);
        let task = site.start_in(TASK, workplace).await.unwrap();

        for path in ["lib/shop/README.md", "lib/shop/src/cart.py"] {
            let cause = "\"lib/shop\" is a submodule";
            assert_refused(task.copy.reader().read_file(path, None, WHOLE).await, cause);
            assert_refused(task.copy.write_file(path, "").await, cause);
        }
        assert_refused(task.copy.reader().read_file("lib/shop", None, WHOLE).await, "is a submodule");
        task.run("echo >lib/shop/stray; echo >new").await;
        assert_refused(task.copy.write_file("lib/shop/README.md", "").await, "is a submodule");
        assert_eq!(task.copy.changed_paths(&task.seal().await).await.unwrap(), ["new"]);
    }
}

#[tokio::test]
async fn a_large_files_pointer_can_move_but_is_neither_read_nor_replaced() {
    let site = Site::new();
    let attributes = "*.psd filter=lfs diff=lfs merge=lfs -text\n";
    site.repo.commit("Add art", &[(".gitattributes", attributes), ("art.psd", POINTER)]);
    let task = site.start().await;
    assert_refused(task.copy.reader().read_file("art.psd", None, WHOLE).await, "kept in Git LFS");
    assert_refused(task.copy.write_file("art.psd", "").await, "kept in Git LFS");

    task.run("mv art.psd logo.psd; echo content >new.psd").await;
    let delivered = task.workspaces.deliver(&task.accept(&task.seal().await), "").await;
    assert_refused(delivered, "Take them out of the change: new.psd");
    task.run("rm new.psd").await;
    assert_eq!(site.repo.file_at(&task.finish().await, "logo.psd"), POINTER);
}

#[tokio::test]
async fn an_empty_repository_asks_for_a_first_commit_and_works_with_an_empty_one() {
    let site = Site::of(TestRepo::empty());
    site.repo.write("draft", "");
    let workspaces = site.open().await;
    assert_refused(workspaces.base(REPO).await, "Make a first commit");
    assert_refused(site.reader().await.list_files(None, None, WHOLE).await, "Make a first commit");
    assert_eq!(
        workspaces.working_reader(REPO).unwrap().list_files(None, None, WHOLE).await.unwrap(),
        "draft\n"
    );

    fs::remove_file(site.repo.path().join("draft")).unwrap();
    site.repo.commit("Start", &[]);
    assert_eq!(site.reader().await.list_files(None, None, WHOLE).await.unwrap(), "[No files match.]\n");
    for _fresh_then_reused in 0..2 {
        let task = site.start().await;
        assert_eq!(task.copy.seal(TITLE).await.unwrap(), None);
        task.run("git status && echo >first").await;
        assert_eq!(site.repo.changes_in(&task.finish().await), ["A first"]);
        task.workspaces.remove_copy(TASK).await.unwrap();
    }
}
