//! All searches of a repository share one checkout, and each must still find exactly its own files.

use std::fs;
use std::os::unix::fs::symlink;

use futures::future::join_all;
use threadgate::workspace::{Reader, Search};

use super::site::{REPO, Site, WHOLE};

async fn needles(reader: &Reader, at: Option<&str>) -> String {
    reader.search(Search { pattern: "needle", ..Search::default() }, at, WHOLE).await.unwrap()
}

#[tokio::test]
async fn the_base_a_copy_and_the_working_files_are_searched_in_turn_and_at_once() {
    let site = Site::new();
    site.repo.commit("Add a place", &[("place", "needle in the base\n")]);
    let task = site.start().await;
    task.run("rm place; mkdir place; echo needle in the copy >place/inner").await;
    site.repo.write("place", "needle in the tree\n");
    let (base, working) =
        (task.workspaces.reader(REPO).unwrap(), task.workspaces.working_reader(REPO).unwrap());

    let expected = [
        (&base, "place:1:needle in the base\n"),
        (task.copy.reader(), "place/inner:1:needle in the copy\n"),
        (&working, "place:1:needle in the tree\n"),
    ];
    let check = async |(reader, found): (&Reader, &str)| assert_eq!(needles(reader, None).await, found);
    for search in expected.repeat(2) {
        check(search).await;
    }
    join_all(expected.repeat(4).into_iter().map(check)).await;
    task.workspaces.remove_copy(task.plan.task()).await.unwrap();
    check(expected[0]).await;
}

#[tokio::test]
async fn no_link_or_attribute_changes_what_a_search_finds() {
    let site = Site::new();
    fs::write(site.outside("notes"), "needle outside\n").unwrap();
    symlink(site.outside("notes"), site.repo.path().join("needle-link")).unwrap();
    symlink("needle-link", site.repo.path().join("second-link")).unwrap();
    site.repo
        .commit("Add files", &[("binary", "\0needle"), ("hidden", "needle\n"), ("wide", "needle $Id$\n")]);
    site.repo.write(".gitattributes", "hidden binary\nwide ident working-tree-encoding=UTF-16LE\n");
    site.repo.git(&["add", ".gitattributes"]);
    site.repo.git(&["commit", "--quiet", "--message", "Add attributes"]);

    let reader = site.reader().await;
    for at in [None, Some("main")] {
        assert_eq!(needles(&reader, at).await, "hidden:1:needle\nwide:1:needle $Id$\n", "{at:?}");
    }
}

#[tokio::test]
async fn a_search_is_right_though_its_checkout_is_damaged_removed_or_impossible() {
    let site = Site::new();
    site.repo.commit("Add a place", &[("place", "needle\n")]);
    let (mirrors, found) = (site.config.state_dir.join("mirrors"), "place:1:needle\n");
    assert_eq!(needles(&site.reader().await, None).await, found);

    fs::write(mirrors.join("shop.git/tree/place"), "").unwrap();
    fs::write(mirrors.join("shop.git/git/index.lock"), "").unwrap();
    let restarted = site.reader().await;
    assert_eq!(needles(&restarted, None).await, found);
    assert_eq!(fs::read_to_string(mirrors.join("shop.git/tree/place")).unwrap(), "needle\n");

    fs::remove_dir_all(&mirrors).unwrap();
    assert_eq!(needles(&restarted, None).await, found);

    fs::remove_dir_all(&mirrors).unwrap();
    fs::write(&mirrors, "in the way").unwrap();
    assert_eq!(needles(&restarted, None).await, found);
}
