//! Where work starts that follows an earlier delivery: on that work while it waits, and on the base once it is over.

use std::collections::HashSet;

use super::changes::{self, FileChange};
use super::working_files::Versions;
use crate::domain::delivery::{Delivery, Destination};
use crate::domain::plan::{Base, CommitId};
use crate::workspace::base::Freshness;
use crate::workspace::error::Result;
use crate::workspace::forge::State;
use crate::workspace::repository::Repository;

impl Repository {
    pub async fn starting_point(&self, follows: Option<&Delivery>) -> Result<(Base, Option<Delivery>)> {
        let newest = self.base(Freshness::Now).await?;
        if let Some(earlier) = follows
            && let Some(commit) = self.waiting_tip(earlier, &newest.commit).await?
        {
            return Ok((Base { branch: earlier.base.branch.clone(), commit }, Some(earlier.clone())));
        }
        Ok((newest, None))
    }

    /// The newest commit of delivered work, unless it has been merged, closed or deleted.
    async fn waiting_tip(&self, earlier: &Delivery, base: &CommitId) -> Result<Option<CommitId>> {
        self.prepare_upstream().await?;
        let tip = match &earlier.destination {
            Destination::WorkingFiles => {
                self.is_uncommitted(&earlier.commit, base).await?.then(|| earlier.commit.clone())
            }
            Destination::Branch(branch) => self.branch_tip(branch).await?,
            Destination::Pushed(branch) | Destination::PullRequest { branch, .. } => {
                let remote = self.remote_of(&earlier.base.branch).await?;
                let Some(tip) = remote.tip(branch).await? else { return Ok(None) };
                self.note_pushed(branch, &tip).await;
                if let Destination::PullRequest { number, .. } = earlier.destination
                    && self.config.forge.is_some()
                {
                    let state = self.forge(&remote).await?.get(number).await?.state;
                    return Ok((state == State::Open).then_some(tip));
                }
                Some(tip)
            }
        };
        match tip {
            Some(tip) if !self.is_merged(&tip, base).await? => Ok(Some(tip)),
            _ => Ok(None),
        }
    }

    /// Whether the files that the work touched still differ from the base's, as they do not once they are committed
    /// or thrown away.
    async fn is_uncommitted(&self, work: &CommitId, base: &CommitId) -> Result<bool> {
        let Some(fork) = self.fork_point(work, base).await? else { return Ok(false) };
        let touched = changes::between(self, &fork, work).await?;
        let touched: HashSet<_> = touched.iter().map(|change| &change.path).collect();
        let mut to_base: Vec<FileChange> = changes::between(self, work, base).await?;
        to_base.retain(|change| touched.contains(&change.path));
        Ok(Versions::after(self, &to_base).await?.are_present().await?.contains(&false))
    }

    async fn is_merged(&self, work: &CommitId, base: &CommitId) -> Result<bool> {
        let Some(fork) = self.fork_point(work, base).await? else { return Ok(false) };
        if fork == *work || fork == *base {
            return Ok(fork == *work);
        }
        // Squashed or rebased, it has other ids. Then merging it again, as Git 2.38 can, changes nothing,
        let git = |name| self.upstream.git(name);
        let merge = git("merge-tree").args(["--write-tree", "--no-messages", &base.0, &work.0]);
        let base_tree = git("rev-parse").arg(format!("{}^{{tree}}", base.0)).run().await?;
        if merge.run().await.is_ok_and(|merged| merged == base_tree) {
            return Ok(true);
        }
        // or, if its lines have changed since, the base has commits with its patches.
        let squash =
            git("commit-tree").args(["-m", "Squashed", "-p", &fork.0, &format!("{}^{{tree}}", work.0)]);
        let squashed = squash.author(&self.config.git_author).text().await?;
        for commits in [&squashed, &work.0] {
            let marks = git("cherry").args([&base.0, commits]).text().await?;
            if marks.lines().all(|line| line.starts_with('-')) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `None` also if the work is lost, as it is with the state folder.
    async fn fork_point(&self, work: &CommitId, base: &CommitId) -> Result<Option<CommitId>> {
        if !self.has_commit(work).await? {
            return Ok(None);
        }
        self.git("merge-base", None).args([&work.0, &base.0]).printed_commit().await
    }
}
