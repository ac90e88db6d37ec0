//! The name of a task's branch, and the `commit` boundary.

use super::Parcel;
use crate::domain::delivery::Destination;
use crate::workspace::error::Result;
use crate::workspace::git::{self, Git};

pub const BRANCH_PREFIX: &str = "threadgate/";
const SLUG_CHARS: usize = 40;

impl Parcel<'_> {
    /// The name that it should have, then those to try while that one is someone else's.
    pub(super) fn branch_name(&self, attempt: u32) -> String {
        let plan = self.change.plan();
        let wanted = format!("{BRANCH_PREFIX}{}-{}", plan.task(), slug(&plan.plan().title));
        if attempt > 1 { format!("{wanted}-{attempt}") } else { wanted }
    }

    pub(super) async fn leave_on_branch(&self) -> Result<Destination> {
        let mut attempt = 1;
        while let Some(tip) = self.repo.branch_tip(&self.branch_name(attempt)).await? {
            if self.is_in(&tip).await {
                return Ok(Destination::Branch(self.branch_name(attempt)));
            }
            attempt += 1;
        }
        let (branch, commit) = (self.branch_name(attempt), &self.commit.0);
        // Nothing is borrowed here: the repository must hold every object by itself.
        let git = |name| Git::new(&self.repo.git_dir, name);
        git("fetch").locally_from(&self.repo.upstream.git_dir).arg(commit).run().await?;
        let name = format!("refs/heads/{branch}");
        git::unlock(&self.repo.git_dir, &name).await;
        // The empty old value makes Git refuse if the name has been taken since.
        let create = git("update-ref").args(["-m", "threadgate: accepted", &name, commit, ""]);
        create.author(&self.repo.config.git_author).run().await?;
        Ok(Destination::Branch(branch))
    }
}

/// The title's first words, in a form that is valid in a branch's name and easy to type.
fn slug(title: &str) -> String {
    let title = title.to_lowercase();
    let mut slug = String::new();
    for word in title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.is_empty() {
            slug.extend(word.chars().take(SLUG_CHARS));
        } else if slug.chars().count() + word.chars().count() < SLUG_CHARS {
            slug.extend(["-", word]);
        } else {
            break;
        }
    }
    if slug.is_empty() { "change".to_owned() } else { slug }
}
