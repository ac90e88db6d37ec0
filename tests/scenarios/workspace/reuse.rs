//! A finished copy's files serve the next task, which must not be able to tell.

use std::fs;
use std::os::unix::fs::MetadataExt;

use threadgate::domain::ids::TaskId;
use threadgate::domain::plan::Workplace;

use super::site::{Site, TASK, TITLE, Task};

const NEXT: TaskId = TaskId(13);
const FRESH: TaskId = TaskId(14);

/// Every name, kind, mode, link and content in the tree and the home folder, and every Git object.
const SURVEY: &str = r"for top in . ~; do cd $top; find . -name .git -prune -o -printf '%p %y %m %n %l\n' -type f -exec cksum {} + | sort; done
    cd - >/dev/null; git cat-file --batch-all-objects --batch-check | grep -v commit; git status --short --ignored";

fn site() -> Site {
    let site = Site::new();
    let files = ["kept/file", "docs/a", "docs/deep/b", "lib/c", "tools/d", "forged", "linked", "mode"];
    // A file is kept only if the clock ticked between its checkout and the last one's.
    (0..500).for_each(|number| site.repo.write(&format!("vendor/{number}"), ""));
    site.repo.commit("Add more", &files.map(|name| (name, "old\n")));
    site
}

/// Changes if the file is checked out again.
fn identity(site: &Site, task: TaskId) -> (u64, i64, i64) {
    let file = fs::metadata(site.config.state_dir.join(format!("copies/{task}/tree/kept/file"))).unwrap();
    (file.ino(), file.ctime(), file.ctime_nsec())
}

async fn next_after(site: &Site, first: Task) -> Task {
    first.workspaces.remove_copy(TASK).await.unwrap();
    let next = site.start_in(NEXT, Workplace::Copy).await.unwrap();
    let fresh = site.start_in(FRESH, Workplace::Copy).await.unwrap();
    assert_eq!(next.run(SURVEY).await, fresh.run(SURVEY).await);
    assert_eq!(next.copy.seal(TITLE).await.unwrap(), None);
    next
}

#[tokio::test]
async fn a_reused_copy_holds_nothing_of_the_task_before() {
    let site = site();
    let first = site.start().await;
    first.copy.write_file("README.md", "secret\n").await.unwrap();
    first
        .run(
            "echo secret | tee new debug.log docs/deep/new.log ~/history && mkdir empty && mkfifo pipe.log &&
             cp -p forged ~/times && echo new >forged && touch -r ~/times forged && ln linked link &&
             chmod 600 mode && git init -q lib && mv tools ~/tools && ln -s docs tools && rm -r src &&
             chmod 500 docs/deep && chmod 700 docs .",
        )
        .await;
    first.seal().await;
    first.copy.run_check("touch artifact").await;
    let kept = identity(&site, TASK);

    next_after(&site, first).await;
    assert_eq!(identity(&site, NEXT), kept);
}

#[tokio::test]
async fn a_reused_copy_moves_to_the_new_base_and_is_set_up_again() {
    let mut site = site();
    site.settings().setup = vec!["echo ran >>runs".to_owned()];
    let first = site.start().await;
    let kept = identity(&site, TASK);
    site.repo.git(&["rm", "-r", "--quiet", "docs", "mode"]);
    site.repo.commit("Move on", &[("docs", "a file\n"), ("mode/inner", "in a folder\n"), ("lib/c", "new\n")]);

    let next = next_after(&site, first).await;
    assert_eq!(next.run("cat runs docs lib/c").await, "ran\na file\nnew\n");
    assert_eq!(identity(&site, NEXT), kept);
}

#[tokio::test]
async fn a_reused_copy_follows_the_new_bases_attributes() {
    let site = site();
    let first = site.start().await;
    site.repo.commit("Use Windows line ends", &[(".gitattributes", "kept/* text eol=crlf\n")]);
    assert_eq!(next_after(&site, first).await.run("cat kept/file").await, "old\r\n");
}

#[tokio::test]
async fn a_damaged_spare_gives_way_to_a_fresh_copy() {
    let site = site();
    site.start().await.workspaces.remove_copy(TASK).await.unwrap();
    let spare = fs::read_dir(site.config.state_dir.join("spares")).unwrap().next().unwrap().unwrap().path();
    fs::write(spare.join("checkout"), "damaged").unwrap();

    let next = site.start_in(NEXT, Workplace::Copy).await.unwrap();
    assert_eq!(next.run("cat kept/file; git status --short").await, "old\n");
}
