//! Finds the newest commit of a repository's base branch. What is new upstream is fetched into a
//! repository of our own, so the user's is never written to.

use std::time::Duration;

use super::error::{Result, WorkspaceError};
use super::repository::Repository;
use crate::domain::plan::{Base, CommitId};

const FETCHED: &str = "refs/fetched";

#[derive(Clone, Copy, Debug)]
pub enum Freshness {
    Now,
    Recent,
}

impl Freshness {
    /// A question waits less long for the network than a proposal does.
    pub fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Now => 60,
            Self::Recent => 20,
        })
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
        self.refresh_clone(freshness).await?;
        let list = self.git("for-each-ref", None).args([Branch::FORMAT, "refs/heads", "refs/remotes/origin"]);
        let listing = list.text().await?;
        let branches: Vec<_> = listing.lines().map(Branch::parse).collect();
        let repo = || self.config.name.clone();
        if branches.is_empty() {
            return Err(WorkspaceError::EmptyRepo(repo()));
        }
        // A clone's own `HEAD` is its remote's default branch.
        let of_clone = self.config.origin.as_ref().and_then(|_| checked_out(&branches));
        let name = self.config.base.as_deref().or(of_clone).or_else(|| default_branch(&branches));
        let name = name.ok_or_else(|| WorkspaceError::NoDefaultBranch(repo()))?;

        let (local, tracking) = (format!("refs/heads/{name}"), format!("refs/remotes/origin/{name}"));
        let branch = find(&branches, &local)
            .or_else(|| Some(Branch { remote: "origin", remote_ref: &local, ..find(&branches, &tracking)? }))
            .ok_or_else(|| WorkspaceError::NoSuchBase { repo: repo(), branch: name.to_owned() })?;

        // Commits that exist only here are the user's newest work, so upstream wins only when it has them all.
        let commit = match self.upstream_commit(branch, freshness).await {
            Some(upstream) if self.is_ancestor(branch.commit, &upstream.0).await => upstream,
            _ => CommitId(branch.commit.to_owned()),
        };
        Ok(Base { branch: name.to_owned(), commit })
    }

    pub async fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        let asked = self.git("merge-base", None).args(["--is-ancestor", "--end-of-options", older, newer]);
        older == newer || asked.holds().await.unwrap_or(false)
    }

    /// An upstream that cannot be reached leaves what was last fetched from it.
    async fn upstream_commit(&self, branch: Branch<'_>, freshness: Freshness) -> Option<CommitId> {
        if matches!(branch.remote, "" | ".") {
            return None;
        }
        let mut turn = self.upstream.turn_to_fetch(freshness).await;
        if turn.is_due {
            let fetched = self.fetch(branch, freshness).await;
            let commit = self.upstream.git("rev-parse").commit(FETCHED).await.ok().flatten();
            turn.record(&self.config.name, fetched, commit);
        }
        turn.last_commit()
    }

    async fn fetch(&self, branch: Branch<'_>, freshness: Freshness) -> Result<()> {
        let remote = self.remote(branch.remote.to_owned()).await?;
        self.upstream.unlock(FETCHED).await;
        let fetch = remote.fetch(&format!("+{}:{FETCHED}", branch.remote_ref));
        fetch.within(freshness.patience()).run().await.map(drop)
    }
}

fn find<'a>(branches: &[Branch<'a>], name: &str) -> Option<Branch<'a>> {
    branches.iter().find(|branch| branch.name == name).copied()
}

fn default_branch<'a>(branches: &[Branch<'a>]) -> Option<&'a str> {
    let of_origin = find(branches, "refs/remotes/origin/HEAD");
    of_origin.and_then(|head| head.points_to.strip_prefix("refs/remotes/origin/")).or_else(|| {
        let usual = find(branches, "refs/heads/main").or_else(|| find(branches, "refs/heads/master"));
        usual.map_or_else(|| checked_out(branches), |branch| branch.name.strip_prefix("refs/heads/"))
    })
}

fn checked_out<'a>(branches: &[Branch<'a>]) -> Option<&'a str> {
    branches.iter().find(|branch| branch.is_checked_out)?.name.strip_prefix("refs/heads/")
}
