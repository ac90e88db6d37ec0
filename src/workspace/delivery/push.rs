//! The `push` boundary. A push makes a branch or adds one commit to it, and never replaces what is there.

use super::Parcel;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, WorkspaceError};
use crate::workspace::remote::{Branches, Remote};

impl Parcel<'_> {
    /// The remote's branch that has the commit already, else the first of our names that is free there.
    pub(super) async fn choose_branch(&self, remote: &Remote<'_>, branches: &Branches) -> Result<String> {
        let mut attempt = 1;
        while let Some((branch, tip)) = branches.get_key_value(&self.branch_name(attempt)) {
            remote.download(branch, tip).await?;
            if self.is_in(tip).await {
                self.repo.note_pushed(branch, tip).await;
                break;
            }
            attempt += 1;
        }
        Ok(self.branch_name(attempt))
    }

    pub(super) async fn push_unless_there(
        &self,
        remote: &Remote<'_>,
        branches: &Branches,
        branch: &str,
    ) -> Result<()> {
        if branches.contains_key(branch) {
            return Ok(());
        }
        self.check_base_is_public(remote, branches).await?;
        self.push(remote, branch, None).await
    }

    /// `parent` is where the branch must be, and `None` if it must not exist.
    pub(super) async fn push(
        &self,
        remote: &Remote<'_>,
        branch: &str,
        parent: Option<&CommitId>,
    ) -> Result<()> {
        if let Err(error) = remote.push(branch, parent, self.commit).await {
            match remote.tip(branch).await {
                // Only the answer was lost.
                Ok(Some(tip)) if self.is_in(&tip).await => {}
                Ok(tip) if parent.is_some() && tip.as_ref() != parent => {
                    return Err(WorkspaceError::BranchMoved(branch.to_owned()));
                }
                _ => return Err(error),
            }
        }
        self.repo.note_pushed(branch, self.commit).await;
        Ok(())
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
}
