//! Finds the newest commit of a repository's base branch. What is new upstream is fetched into a
//! repository of our own, so the user's is never written to.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

use super::error::{Result, WorkspaceError};
use super::git::Git;
use super::repository::Repository;
use crate::domain::plan::{Base, CommitId};

const RECENT: Duration = Duration::from_secs(30);
/// Longer, so that an upstream that hangs does not slow every turn.
const RETRY_AFTER: Duration = Duration::from_secs(5 * 60);
const FETCH_PATIENCE: Duration = Duration::from_secs(20);
const FETCHED: &str = "refs/fetched";

#[derive(Clone, Copy, Debug)]
pub enum Freshness {
    Now,
    Recent,
}

#[derive(Debug)]
pub struct Upstream {
    git_dir: PathBuf,
    last_fetch: Mutex<Option<Fetch>>,
}

#[derive(Debug)]
struct Fetch {
    ended: Instant,
    good_for: Duration,
    commit: Option<String>,
}

impl Upstream {
    pub fn new(git_dir: PathBuf) -> Self {
        Self { git_dir, last_fetch: Mutex::default() }
    }

    pub fn objects(&self) -> PathBuf {
        self.git_dir.join("objects")
    }
}

/// One line of `for-each-ref`. The fields that do not apply are empty.
#[derive(Clone, Copy)]
struct Branch<'a> {
    name: &'a str,
    commit: &'a str,
    points_to: &'a str,
    is_checked_out: bool,
    remote: &'a str,
    remote_ref: &'a str,
}

impl<'a> Branch<'a> {
    const FORMAT: &'static str = "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)\
                                  %00%(upstream:remotename)%00%(upstream:remoteref)";

    fn parse(line: &'a str) -> Self {
        let mut fields = line.split('\0');
        let [name, commit, points_to, head, remote, remote_ref] =
            std::array::from_fn(|_| fields.next().unwrap_or_default());
        Self { name, commit, points_to, is_checked_out: head == "*", remote, remote_ref }
    }
}

impl Repository {
    pub async fn base(&self, freshness: Freshness) -> Result<Base> {
        let list = self.git("for-each-ref", None).args([Branch::FORMAT, "refs/heads", "refs/remotes/origin"]);
        let listing = list.text().await?;
        let branches: Vec<_> = listing.lines().map(Branch::parse).collect();
        let repo = || self.config.name.clone();
        let name = self.config.base.as_deref().or_else(|| default_branch(&branches));
        let name = name.ok_or_else(|| WorkspaceError::NoDefaultBranch(repo()))?;

        let (local, tracking) = (format!("refs/heads/{name}"), format!("refs/remotes/origin/{name}"));
        let branch = find(&branches, &local)
            .or_else(|| Some(Branch { remote: "origin", remote_ref: &local, ..find(&branches, &tracking)? }))
            .ok_or_else(|| WorkspaceError::NoSuchBase { repo: repo(), branch: name.to_owned() })?;

        // Commits that exist only here are the user's newest work, so upstream wins only when it has them all.
        let commit = match self.upstream_commit(branch, freshness).await {
            Some(upstream) if self.is_ancestor(branch.commit, &upstream).await => upstream,
            _ => branch.commit.to_owned(),
        };
        Ok(Base { branch: name.to_owned(), commit: CommitId(commit) })
    }

    async fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        let asked = self.git("merge-base", None).args(["--is-ancestor", older, newer]);
        older == newer || asked.holds().await.unwrap_or(false)
    }

    /// An upstream that cannot be reached leaves what was last fetched from it.
    async fn upstream_commit(&self, branch: Branch<'_>, freshness: Freshness) -> Option<String> {
        if matches!(branch.remote, "" | ".") {
            return None;
        }
        let asked = Instant::now();
        let is_stale = |fetch: &Fetch| match freshness {
            Freshness::Now => fetch.ended < asked,
            Freshness::Recent => fetch.ended + fetch.good_for < asked,
        };
        let mut last = self.upstream.last_fetch.lock().await;
        if last.as_ref().is_none_or(is_stale) {
            let mut good_for = RECENT;
            if self.fetch(branch).await.is_err() {
                good_for = RETRY_AFTER;
                // Git's complaint is left out, since it can quote a URL that holds a token.
                tracing::warn!(
                    repo = self.config.name,
                    "could not fetch the base branch; `git fetch` shows why"
                );
            }
            let fetched = Git::new(&self.upstream.git_dir, "rev-parse").args(["--verify", FETCHED]);
            *last = Some(Fetch { commit: fetched.text().await.ok(), ended: Instant::now(), good_for });
        }
        last.as_ref()?.commit.clone()
    }

    async fn fetch(&self, branch: Branch<'_>) -> Result<()> {
        let git_dir = &self.upstream.git_dir;
        self.init_borrower(git_dir, None).await?;
        // Fetches take turns, so a lock can only be left from one that was killed.
        let _ = tokio::fs::remove_file(git_dir.join(format!("{FETCHED}.lock"))).await;
        let settings = [
            // The user's remotes and credential helpers.
            format!("include.path={}", self.git_dir.join("config").display()),
            // A task may still stand on a commit that upstream has since dropped.
            "gc.pruneExpire=never".to_owned(),
        ];
        let fetch = Git::as_operator(&self.root, &settings, "fetch")
            .env("GIT_DIR", git_dir)
            .args([
                "--quiet",
                "--no-tags",
                "--no-prune",
                "--no-filter",
                "--no-recurse-submodules",
                "--refmap=",
                "--",
            ])
            .args([branch.remote, &format!("+{}:{FETCHED}", branch.remote_ref)]);
        fetch.within(FETCH_PATIENCE).run().await.map(drop)
    }
}

fn find<'a>(branches: &[Branch<'a>], name: &str) -> Option<Branch<'a>> {
    branches.iter().find(|branch| branch.name == name).copied()
}

fn default_branch<'a>(branches: &[Branch<'a>]) -> Option<&'a str> {
    let of_origin = find(branches, "refs/remotes/origin/HEAD");
    of_origin.and_then(|head| head.points_to.strip_prefix("refs/remotes/origin/")).or_else(|| {
        let usual = find(branches, "refs/heads/main").or_else(|| find(branches, "refs/heads/master"));
        let branch = usual.or_else(|| branches.iter().find(|branch| branch.is_checked_out).copied())?;
        branch.name.strip_prefix("refs/heads/")
    })
}
