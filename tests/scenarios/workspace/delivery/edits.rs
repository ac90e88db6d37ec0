//! The `edit` boundary.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use threadgate::domain::delivery::Destination;
use threadgate::domain::plan::Boundary;

use super::rig::{Rig, Work};
use crate::workspace::site::{CART, assert_refused};

async fn three_changes(rig: &Rig) -> Work {
    let task = rig.start(12, None).await;
    task.run("echo '# Store' >README.md; rm src/cart.py; mkdir docs; echo new >docs/new.md").await;
    rig.accept(task).await
}

fn read(rig: &Rig, path: &str) -> String {
    fs::read_to_string(rig.site.repo.path().join(path)).unwrap()
}

#[tokio::test]
async fn only_the_changed_files_are_written_and_nothing_of_gits() {
    let rig = Rig::new(Boundary::Edit);
    let (repo, work) = (&rig.site.repo, three_changes(&rig).await);
    repo.write(".gitignore", "staged\n");
    repo.git(&["add", ".gitignore"]);
    repo.write("docs/notes.md", "untracked");
    fs::set_permissions(repo.path().join("README.md"), fs::Permissions::from_mode(0o600)).unwrap();
    let mut expected = repo.contents();

    assert_eq!(work.deliver().await.unwrap().destination, Destination::WorkingFiles);
    expected.extend([("README.md".into(), "# Store\n".into()), ("docs/new.md".into(), "new\n".into())]);
    expected.retain(|path, _| !path.starts_with("src"));
    assert!(repo.contents() == expected);
    assert!(!repo.path().join("src").exists());
    assert_eq!(repo.path().join("README.md").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn files_that_someone_changed_are_named_and_nothing_is_written() {
    let rig = Rig::new(Boundary::Edit);
    let (repo, work) = (&rig.site.repo, three_changes(&rig).await);
    let refuses = async |names: &str| {
        let before = repo.contents();
        let message = work.deliver().await.unwrap_err().to_string();
        assert!(
            message.starts_with("nothing was written") && message.ends_with(&format!(": {names}")),
            "{message}"
        );
        assert!(repo.contents() == before);
        repo.git(&["reset", "--hard", "origin/main"]);
        repo.git(&["clean", "--force", "-d"]);
    };
    repo.write("README.md", "# Shoq\n");
    repo.write("src/cart.py", "mine");
    repo.write("docs/new.md", "mine");
    refuses("README.md, docs/new.md, src/cart.py").await;
    repo.commit("Committed since", &[("README.md", "# Mine\n")]);
    refuses("README.md").await;
    fs::remove_file(repo.path().join("README.md")).unwrap();
    refuses("README.md").await;
    repo.write("docs", "a file where the folder goes");
    refuses("docs/new.md").await;
    repo.write("docs/new.md/inside", "a folder where the file goes");
    refuses("docs/new.md").await;
    fs::create_dir(rig.site.outside("elsewhere")).unwrap();
    symlink(rig.site.outside("elsewhere"), repo.path().join("docs")).unwrap();
    refuses("docs/new.md").await;

    work.deliver().await.unwrap();
    assert_eq!(read(&rig, "README.md"), "# Store\n");
}

#[tokio::test]
async fn the_users_line_ends_are_no_change_and_are_kept() {
    let rig = Rig::new(Boundary::Edit);
    rig.site.repo.git(&["config", "core.autocrlf", "true"]);
    rig.site.repo.write("README.md", "# Shop\r\n");
    rig.site.repo.write("src/cart.py", CART.replace('\n', "\r\n"));
    three_changes(&rig).await.deliver().await.unwrap();
    assert_eq!([read(&rig, "README.md"), read(&rig, "docs/new.md")], ["# Store\r\n", "new\r\n"]);
}

#[tokio::test]
async fn a_file_that_is_saved_while_the_new_ones_are_made_is_not_overwritten() {
    let rig = Rig::new(Boundary::Edit);
    let work = three_changes(&rig).await;
    rig.site.repo.write(".git/info/attributes", "new.md filter=slow\n");
    rig.site.repo.git(&["config", "filter.slow.smudge", "echo saved >README.md; cat"]);
    assert_refused(work.deliver().await, ": README.md");
    assert_eq!(read(&rig, "README.md"), "saved\n");
}

#[tokio::test]
async fn an_edit_that_a_crash_left_half_done_is_finished() {
    let rig = Rig::new(Boundary::Edit);
    let (repo, work) = (&rig.site.repo, three_changes(&rig).await);
    fs::remove_dir_all(repo.path().join("src")).unwrap();
    repo.write("README.md", "# Store\n");
    repo.write(&format!(".threadgate-{}/new/docs/new.md", &work.commit()[..7]), "ne");

    work.deliver().await.unwrap();
    assert_eq!(repo.git(&["status", "--short"]), " M README.md\n D src/cart.py\n?? docs/");
    assert_eq!(read(&rig, "docs/new.md"), "new\n");
}

#[tokio::test]
async fn a_finished_edit_is_not_made_again_over_what_the_user_did_next() {
    let rig = Rig::new(Boundary::Edit);
    let work = rig.work().await;
    let delivery = work.deliver().await.unwrap();
    rig.site.repo.git(&["restore", "README.md"]);
    assert_eq!(rig.deliver_again(&work).await.unwrap(), delivery);
    assert_eq!(read(&rig, "README.md"), "# Shop\n");
}

#[tokio::test]
async fn a_repository_without_working_files_says_so() {
    let rig = Rig::new(Boundary::Edit).by_url();
    assert_refused(rig.work().await.deliver().await, "has no working files");
}
