//! The `pr` boundary, and follow-ups that add to a pull request.

use super::Parcel;
use crate::domain::delivery::Destination;
use crate::workspace::base::Freshness;
use crate::workspace::error::{Result, WorkspaceError};
use crate::workspace::forge::{Draft, Forge, Pull, State};
use crate::workspace::remote::{Branches, Remote};

impl Parcel<'_> {
    pub(super) async fn open_pull(
        &self,
        remote: &Remote<'_>,
        branches: &Branches,
        branch: String,
    ) -> Result<Destination> {
        let forge = self.repo.forge(remote).await?;
        // Asked before the push: that tries the token, and an earlier attempt's branch may be merged and gone.
        for pull in forge.of_branch(&branch).await? {
            if pull.was_opened_for(self.commit) || self.is_in(&pull.head).await {
                return Ok(destination(branch, pull));
            }
        }
        self.push_unless_there(remote, branches, &branch).await?;
        self.write_receipt(&Destination::Pushed(branch.clone())).await?;
        let draft = Draft {
            branch: &branch,
            target: &self.base.branch,
            title: &self.change.plan().plan().title,
            description: self.description,
        };
        match forge.open(draft, self.commit).await {
            Ok(pull) => Ok(destination(branch, pull)),
            Err(error) => Err(WorkspaceError::PushedOnly { branch, cause: error.to_string() }),
        }
    }

    /// `None` if the work continues no pull request, or was rebased after that had ended.
    pub(super) async fn add_to_earlier_pull(&self, remote: &Remote<'_>) -> Result<Option<Destination>> {
        let earlier =
            self.change.plan().terms().continues.as_ref().filter(|_| self.repo.config.forge.is_some());
        let Some(Destination::PullRequest { branch, number, .. }) =
            earlier.map(|earlier| &earlier.destination)
        else {
            return Ok(None);
        };
        let forge = self.repo.forge(remote).await?;
        let tip = remote.tip(branch).await?;
        let mut pull = forge.get(*number).await?;
        if let Some(tip) = tip.filter(|_| pull.state == State::Open) {
            if !self.is_in(&tip).await {
                self.push(remote, branch, Some(&self.base.commit)).await?;
                // A merged branch takes commits too, and nobody would see them.
                pull = forge.get(*number).await.unwrap_or(pull);
            }
            if pull.state == State::Open {
                self.announce(&forge, *number).await;
                return Ok(Some(destination(branch.clone(), pull)));
            }
        }
        let newest = self.repo.base(Freshness::Now).await?.commit;
        if self.is_in(&pull.head).await || self.is_in(&newest).await {
            Ok(Some(destination(branch.clone(), pull)))
        } else if self.repo.is_ancestor(&self.base.commit.0, &newest.0).await {
            Ok(None)
        } else {
            // A new pull request would propose the old one's commits again.
            Err(WorkspaceError::PullEnded { url: pull.url, ending: pull.state.describe() })
        }
    }

    /// The commit is there by now, so a failure here is not the delivery's.
    async fn announce(&self, forge: &Forge, number: u64) {
        if let Err(error) = forge.announce(number, self.commit, self.description).await {
            tracing::warn!(repo = self.repo.config.name, %error, "could not describe a commit on its pull request");
        }
    }
}

fn destination(branch: String, pull: Pull) -> Destination {
    Destination::PullRequest { branch, number: pull.number, url: pull.url }
}
