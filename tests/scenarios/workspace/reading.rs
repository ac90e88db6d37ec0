//! What a reader shows, and what it never does.

use std::os::unix::fs::symlink;

use threadgate::workspace::{Page, Search};

use super::site::{CART, Site, WHOLE, assert_refused};

fn search(pattern: &str) -> Search<'_> {
    Search { pattern, ..Search::default() }
}

#[tokio::test]
async fn a_reader_answers_from_the_base_commit_and_not_from_working_files() {
    let site = Site::new();
    site.repo.write("src/cart.py", "uncommitted");
    site.repo.write("debug.log", "def ignored");
    let reader = site.reader().await;

    let cart = reader.read_file("./src//cart.py", None, WHOLE).await.unwrap();
    assert_eq!(cart, "1\tdef total(items):\n2\t    return sum(items)\n");
    assert_eq!(reader.list_files(None, None, WHOLE).await.unwrap(), ".gitignore\nREADME.md\nsrc/cart.py\n");
    for under in ["src", "src/", "*.py", "**/*.py"] {
        assert_eq!(reader.list_files(Some(under), None, WHOLE).await.unwrap(), "src/cart.py\n");
    }
    let found = reader.search(search(r"def \w+"), None, WHOLE).await.unwrap();
    assert_eq!(found, "src/cart.py:1:def total(items):\n");
    let any_case = Search { ignore_case: true, under: Some("*.md"), ..search("SHOP|TOTAL") };
    assert_eq!(reader.search(any_case, None, WHOLE).await.unwrap(), "README.md:1:# Shop\n");
    assert_eq!(reader.search(search("uncommitted"), None, WHOLE).await.unwrap(), "[No matches.]\n");
    assert_refused(reader.read_file("debug.log", None, WHOLE).await, "does not exist");
}

#[tokio::test]
async fn history_is_read_by_ref() {
    let site = Site::new();
    site.repo.git(&["tag", "v1"]);
    let second = site.repo.commit("Round the total", &[("src/cart.py", &CART.replace("sum", "round"))]);
    site.repo.git(&["switch", "--create", "feature"]);
    site.repo.commit("Try something", &[("idea", "idea\n")]);
    let reader = site.reader().await;

    for old in ["v1", "HEAD~1", "main^", "feature~2"] {
        assert!(reader.read_file("src/cart.py", Some(old), WHOLE).await.unwrap().contains("sum"), "{old}");
    }
    let log = reader.log(None, None, WHOLE).await.unwrap();
    let subjects: Vec<_> = log.lines().map(|line| line.split_once(": ").unwrap().1).collect();
    assert_eq!(subjects, ["Round the total", "Start"]);
    assert_eq!(reader.log(Some("README.md"), None, WHOLE).await.unwrap().lines().count(), 1);

    let last = reader.diff(None, None, None, WHOLE).await.unwrap();
    assert!(last.contains("-    return sum(items)\n+    return round(items)"), "{last}");
    let since = reader.diff(None, Some("feature"), Some("v1"), WHOLE).await.unwrap();
    assert!(since.contains("+idea") && since.contains("round"), "{since}");
    assert!(reader.diff(None, Some("v1"), None, WHOLE).await.unwrap().contains("+# Shop"));

    let second_line = Page { offset: Some(2), limit: None };
    assert!(reader.blame("src/cart.py", None, second_line).await.unwrap().starts_with(&second[..7]));
}

#[tokio::test]
async fn following_the_notes_pages_through_a_whole_file() {
    let mut site = Site::new();
    site.config.policy.limits.tool_result_bytes = 1000;
    let lines: Vec<_> = (1..=200).map(|number| format!("línea {number}")).collect();
    site.repo.commit("Add lines", &[("lines", &lines.join("\n")), ("wide", &"é".repeat(5000))]);
    let reader = site.reader().await;

    let (mut read, mut offset) = (Vec::new(), Some(1));
    while offset.is_some() {
        let page = reader.read_file("lines", None, Page { offset, limit: None }).await.unwrap();
        assert!(page.len() <= 1000);
        read.extend(page.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())));
        offset = page.split_once("offset ").map(|(_, note)| note.trim_end_matches(".]\n").parse().unwrap());
    }
    assert_eq!(read, lines);

    let far = Page { offset: Some(usize::MAX), limit: Some(usize::MAX) };
    assert!(reader.read_file("lines", None, far).await.unwrap().contains("the last line is 200"));
    assert!(reader.log(None, None, far).await.unwrap().contains("the last line is 2"));
    let wide = reader.read_file("wide", None, WHOLE).await.unwrap();
    assert!(wide.len() <= 1000 && wide.ends_with("more bytes]\n"), "{wide}");
}

#[tokio::test]
async fn what_is_past_the_size_limit_is_refused_or_cut() {
    let mut site = Site::new();
    site.config.policy.limits.stored_result_bytes = 1000;
    site.repo.commit("Add data", &[("data", &"row\n".repeat(100_000))]);
    let reader = site.reader().await;
    assert_refused(reader.read_file("data", None, WHOLE).await, "limit of 1000 bytes");
    assert!(reader.search(search("row"), None, WHOLE).await.unwrap().ends_with("Ask for less.]\n"));
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let site = Site::new();
    let utf16: Vec<u8> = "\u{feff}café\r\nau lait\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    site.repo.write("utf16", utf16);
    site.repo.write("latin", b"caf\xe9\nau lait");
    site.repo.commit("Add menus", &[("marked", "\u{feff}café\r\nau lait\r\n")]);
    let reader = site.reader().await;

    for name in ["utf16", "latin", "marked"] {
        assert_eq!(reader.read_file(name, None, WHOLE).await.unwrap(), "1\tcafé\n2\tau lait\n", "{name}");
    }
    let at_line_end = Search { under: Some("marked"), ..search("café$") };
    assert_eq!(reader.search(at_line_end, None, WHOLE).await.unwrap(), "marked:1:café\n");
}

#[tokio::test]
async fn what_cannot_be_read_is_refused_with_the_cause() {
    let site = Site::new();
    std::fs::write(site.outside("notes"), "outside").unwrap();
    symlink(site.outside("notes"), site.repo.path().join("link")).unwrap();
    symlink(site.outside(""), site.repo.path().join("door")).unwrap();
    site.repo.commit("Add oddities", &[("logo.png", "\0PNG")]);
    let reader = site.reader().await;

    for (path, cause) in [
        ("link", "links are not followed"),
        ("door/notes", "does not exist"),
        ("../notes", "not inside the repository"),
        (site.outside("notes").to_str().unwrap(), "not inside the repository"),
        (".GIT/config", "Git's own records"),
        ("src", "is a folder"),
        ("", "is a folder"),
        ("logo.png", "not a text file"),
        ("a\0b", "control character"),
    ] {
        assert_refused(reader.read_file(path, None, WHOLE).await, cause);
        assert_refused(reader.blame(path, None, WHOLE).await, cause);
    }
    assert_eq!(reader.search(search("^outside"), None, WHOLE).await.unwrap(), "[No matches.]\n");
    assert_refused(reader.search(search("total("), None, WHOLE).await, "expression: missing closing paren");
}

#[tokio::test]
async fn paths_refs_and_patterns_are_never_options() {
    let site = Site::new();
    site.repo.commit("Add dashes", &[("--all", "--count\n"), (":(icase)x", "colon\n")]);
    site.repo.write("README.md", "stashed");
    site.repo.git(&["stash"]);
    let reader = site.reader().await;

    assert_eq!(reader.read_file("--all", None, WHOLE).await.unwrap(), "1\t--count\n");
    assert_eq!(reader.read_file(":(icase)x", None, WHOLE).await.unwrap(), "1\tcolon\n");
    assert_eq!(reader.list_files(Some(":!src"), None, WHOLE).await.unwrap(), "[No files match.]\n");
    assert_eq!(reader.search(search("--count"), None, WHOLE).await.unwrap(), "--all:1:--count\n");
    assert_eq!(reader.log(Some("--all"), None, WHOLE).await.unwrap().lines().count(), 1);

    let output = format!("--output={}", site.outside("written").display());
    for bad in
        [&output, "--all", "nope", "main:README.md", "main~9", "v1..main", "^main", "stash", "stash@{0}"]
    {
        assert_refused(reader.log(None, Some(bad), WHOLE).await, "is not a branch, tag or commit");
        assert_refused(reader.diff(None, None, Some(bad), WHOLE).await, "is not a branch, tag or commit");
    }
    assert!(!site.outside("written").exists());
}

#[tokio::test]
async fn our_own_files_are_hidden_even_when_they_are_committed() {
    let mut site = Site::new();
    let ours = ["ops/threadgate.toml", "ops/.env", "state/threadgate.db"];
    site.repo.commit("Commit too much", &ours.map(|path| (path, "hunter2\n")));
    symlink(site.repo.path(), site.outside("alias")).unwrap();
    site.config.private_files = vec![site.repo.path().join(ours[0]), site.outside("alias").join(ours[1])];
    site.config.state_dir = site.repo.path().join("state");
    let task = site.start().await;

    for reader in [&site.reader().await, task.copy.reader()] {
        assert_eq!(
            reader.list_files(None, None, WHOLE).await.unwrap(),
            ".gitignore\nREADME.md\nsrc/cart.py\n"
        );
        assert_eq!(reader.list_files(Some("ops/*"), None, WHOLE).await.unwrap(), "[No files match.]\n");
        assert_eq!(reader.search(search("hunter2"), None, WHOLE).await.unwrap(), "[No matches.]\n");
        assert_eq!(
            reader.diff(None, Some("main"), Some("main~1"), WHOLE).await.unwrap(),
            "[No differences.]\n"
        );
        for path in ours {
            assert_refused(reader.read_file(path, None, WHOLE).await, "threadgate's own");
            assert_refused(reader.blame(path, None, WHOLE).await, "threadgate's own");
            assert_refused(task.copy.write_file(path, "").await, "threadgate's own");
        }
    }
    let visible = task.run("grep -r hunter2 .; git cat-file --batch-all-objects --batch").await;
    assert!(visible.contains("# Shop") && !visible.contains("hunter2"));

    task.run("echo >ops").await;
    assert_refused(task.copy.seal("Replace ops").await, "would remove threadgate's own");
}

#[tokio::test]
async fn a_change_leaves_our_committed_files_as_they_are() {
    let mut site = Site::new();
    site.repo.commit("Commit the configuration", &[("threadgate.toml", "hunter2\n")]);
    site.config.private_files = ["threadgate.toml", ".env"].map(|name| site.repo.path().join(name)).into();
    site.settings().setup = vec!["true".to_owned()];
    let task = site.start().await;

    task.copy.run_check("true").await;
    task.run("[ ! -e threadgate.toml ] && echo mine | tee threadgate.toml .env new").await;
    task.copy.run_check("true").await;
    assert!(!task.run("cat threadgate.toml; true").await.contains("hunter2"));
    assert_eq!(site.repo.changes_in(&task.finish().await), ["A new"]);
}
