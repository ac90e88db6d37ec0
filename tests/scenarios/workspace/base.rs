//! Which repository and which commit.

use threadgate::workspace::Workspaces;
use threadgate_fakes::TestRepo;

use super::site::{REPO, Site, WHOLE, assert_refused, shop};

#[tokio::test]
async fn a_path_that_is_no_repository_is_named() {
    let mut site = Site::new();
    site.settings().path = site.outside("missing");
    assert_refused(Workspaces::open(&site.config).await, "missing as the repository \"shop\"");
    std::fs::create_dir(site.outside("missing")).unwrap();
    assert_refused(Workspaces::open(&site.config).await, "not a git repository");
}

#[tokio::test]
async fn an_unknown_repository_or_base_is_named() {
    let mut site = Site::new();
    site.settings().base = Some("release".to_owned());
    assert_refused(site.open().await.reader("blog"), "no repository named \"blog\"");
    assert_refused(site.open().await.base(REPO).await, "no branch \"release\"");
    assert_refused(Site::of(TestRepo::empty()).open().await.base(REPO).await, "Make a first commit");
}

#[tokio::test]
async fn the_default_base_is_the_default_branch_whatever_is_checked_out() {
    let upstream = shop();
    upstream.git(&["branch", "--move", "trunk"]);
    let clone = TestRepo::clone_of(&upstream, &[]);
    clone.git(&["switch", "--create", "main"]);
    let local = shop();
    local.git(&["switch", "--create", "feature"]);

    for (repo, branch) in [(clone, "trunk"), (local, "main"), (upstream, "trunk")] {
        let site = Site::of(repo);
        assert_eq!(site.open().await.base(REPO).await.unwrap().branch, branch);
    }
}

#[tokio::test]
async fn the_base_follows_upstream_without_touching_the_repository() {
    let upstream = shop();
    let site = Site::of(TestRepo::clone_of(&upstream, &[]));
    let (workspaces, before) = (site.open().await, site.repo.contents());

    for news in ["first", "second"] {
        let newest = upstream.commit("Add news", &[("NEWS", news)]);
        assert_eq!(workspaces.base(REPO).await.unwrap().commit.0, newest);
        let read = workspaces.reader(REPO).unwrap().read_file("NEWS", Some("main"), WHOLE).await.unwrap();
        assert_eq!(read, format!("1\t{news}\n"));
    }
    assert!(site.repo.contents() == before);

    let newest = upstream.commit_of("main");
    drop(upstream);
    assert_eq!(
        site.open().await.base(REPO).await.unwrap().commit.0,
        newest,
        "an outage keeps the last fetch"
    );
}

#[tokio::test]
async fn commits_that_upstream_lacks_keep_the_local_branch_as_the_base() {
    let upstream = shop();
    let site = Site::of(TestRepo::clone_of(&upstream, &[]));
    upstream.commit("Theirs", &[("theirs", "")]);
    let ours = site.repo.commit("Ours", &[("ours", "")]);
    assert_eq!(site.open().await.base(REPO).await.unwrap().commit.0, ours);
}

#[tokio::test]
async fn every_kind_of_repository_is_read_changed_and_delivered_to() {
    let upstream = shop();
    upstream.git(&["config", "uploadpack.allowFilter", "true"]);
    upstream.commit("Second", &[("src/cart.py", "")]);
    let plain = || TestRepo::clone_of(&upstream, &[]);
    let sha256 = TestRepo::empty();
    std::fs::remove_dir_all(sha256.path().join(".git")).unwrap();
    sha256.git(&["init", "--object-format=sha256"]);
    sha256.commit("Start", &[("README.md", "# Shop\n")]);

    let clones =
        ["--bare", "--depth=1", "--filter=blob:none"].map(|kind| TestRepo::clone_of(&upstream, &[kind]));
    let mut sites: Vec<_> = clones.into_iter().chain([sha256]).map(Site::of).collect();
    let mut subfolder = Site::of(plain());
    subfolder.settings().path.push("src");
    let mut linked = Site::of(plain());
    linked.settings().path = linked.outside("a linked: tree");
    linked.config.state_dir = linked.outside("st\"até: one");
    linked.repo.git(&["worktree", "add", "--detach", linked.config.repos[0].path.to_str().unwrap()]);
    sites.extend([subfolder, linked]);
    upstream.commit("Only upstream has this", &[("NEWS", "news")]);

    for site in sites {
        let task = site.start().await;
        task.copy.edit_file("README.md", "Shop", "Store").await.unwrap();
        assert!(task.copy.reader().log(None, None, WHOLE).await.unwrap().contains("Tester"));
        let branch = task.finish().await;
        std::fs::remove_dir_all(&site.config.state_dir).unwrap();
        assert_eq!(site.repo.file_at(&branch, "README.md"), "# Store\n");
        site.repo.git(&["fsck", "--strict"]);
    }
}
