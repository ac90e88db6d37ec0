//! The `push` and `pr` boundaries.

use std::collections::BTreeMap;

use super::Parcel;
use crate::domain::delivery::Destination;
use crate::domain::plan::{Boundary, CommitId};
use crate::workspace::error::{Result, WorkspaceError};
use crate::workspace::forge::{Draft, Forge, Pull, State};
use crate::workspace::remote::Remote;

type Branches = BTreeMap<String, CommitId>;

impl Parcel<'_> {
    pub(super) async fn publish(
        &self,
        so_far: Option<Destination>,
        description: &str,
    ) -> Result<Destination> {
        let plan = self.change.plan();
        let remote = self.repo.remote_of(&self.base.branch).await?;
        let earlier = plan.terms().continues.as_ref().map(|earlier| &earlier.destination);
        if let (None, Some(Destination::PullRequest { branch, number, .. })) = (&so_far, earlier)
            && let Some(added) = self.add_to(&remote, branch, *number, description).await?
        {
            return Ok(added);
        }
        if plan.terms().boundary != Boundary::PullRequest {
            return Ok(Destination::Pushed(self.push_new_branch(&remote, None).await?));
        }

        let forge = self.repo.forge(&remote).await?;
        let branch = match so_far {
            Some(Destination::Pushed(branch)) => branch,
            _ => self.push_new_branch(&remote, Some(&forge)).await?,
        };
        self.write_receipt(&Destination::Pushed(branch.clone())).await?;
        let draft =
            Draft { branch: &branch, target: &self.base.branch, title: &plan.plan().title, description };
        let open = async {
            match self.pull_from(&forge, &branch).await? {
                Some(pull) => Ok(pull),
                None => forge.open(draft).await,
            }
        };
        match open.await {
            Ok(Pull { number, url, .. }) => Ok(Destination::PullRequest { branch, number, url }),
            Err(error) => Err(WorkspaceError::PushedOnly { branch, cause: error.to_string() }),
        }
    }

    /// `None` if the pull request can take no more commits.
    async fn add_to(
        &self,
        remote: &Remote<'_>,
        branch: &str,
        number: u64,
        description: &str,
    ) -> Result<Option<Destination>> {
        let forge = self.repo.forge(remote).await?;
        let tip = remote.tip(branch).await?;
        let pull = forge.get(number).await?;
        match tip.filter(|_| pull.state == State::Open) {
            Some(tip) if tip == self.base.commit => {
                remote.push(branch, Some(&tip), self.commit).await?;
                self.repo.note_pushed(branch, self.commit).await;
            }
            Some(tip) if self.is_in(&tip).await => self.repo.note_pushed(branch, &tip).await,
            Some(_) => return Err(WorkspaceError::BranchMoved(branch.to_owned())),
            None if self.is_in(&pull.head).await => {}
            None => return Ok(None),
        }
        // The commit is there, so the delivery has not failed.
        if let Err(error) = forge.announce(number, self.commit, description).await {
            tracing::warn!(repo = self.repo.config.name, %error, "could not describe a commit on its pull request");
        }
        Ok(Some(Destination::PullRequest { branch: branch.to_owned(), number, url: pull.url }))
    }

    async fn push_new_branch(&self, remote: &Remote<'_>, forge: Option<&Forge>) -> Result<String> {
        let branches = remote.branches().await?;
        let mut attempt = 1;
        while let Some((branch, tip)) = branches.get_key_value(&self.branch_name(attempt)) {
            remote.download(branch, tip).await?;
            if self.is_in(tip).await {
                self.repo.note_pushed(branch, tip).await;
                return Ok(branch.clone());
            }
            attempt += 1;
        }
        let branch = self.branch_name(attempt);
        // An earlier attempt's may have been merged and its branch deleted. Asking also tries the token first.
        if let Some(forge) = forge
            && self.pull_from(forge, &branch).await?.is_some()
        {
            return Ok(branch);
        }
        if forge.is_some() || !branches.is_empty() {
            self.check_base_is_public(remote, &branches).await?;
        }
        remote.push(&branch, None, self.commit).await?;
        self.repo.note_pushed(&branch, self.commit).await;
        Ok(branch)
    }

    /// A push takes a commit's history along, and nobody accepted the user's own unpushed commits.
    async fn check_base_is_public(&self, remote: &Remote<'_>, branches: &Branches) -> Result<()> {
        if let Some(tip) = branches.get(&self.base.branch) {
            if *tip == self.base.commit {
                return Ok(());
            }
            remote.download(&self.base.branch, tip).await?;
        }
        let public: String = branches.values().map(|tip| format!("^{}\n", tip.0)).collect();
        let list = self.repo.git("rev-list", None).args(["--ignore-missing", "--stdin", &self.base.commit.0]);
        let (private, accepted) = (list.input(public).text().await?, self.repo.accepted_commits().await?);
        match private.lines().filter(|commit| !accepted.contains(*commit)).count() {
            0 => Ok(()),
            commits => Err(WorkspaceError::BaseNotPushed { branch: self.base.branch.clone(), commits }),
        }
    }

    /// The pull request that this commit has, if any. One that ended without it is from other work.
    async fn pull_from(&self, forge: &Forge, branch: &str) -> Result<Option<Pull>> {
        for pull in forge.of_branch(branch).await? {
            if pull.state == State::Open || self.is_in(&pull.head).await {
                return Ok(Some(pull));
            }
        }
        Ok(None)
    }

    async fn is_in(&self, tip: &CommitId) -> bool {
        self.repo.is_ancestor(&self.commit.0, &tip.0).await
    }
}
