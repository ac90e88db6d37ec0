//! A bare repository to push to, and what other people do to it.

use std::ops::Deref;
use std::sync::Arc;

use crate::TestRepo;

/// What a forge calls the remote. Its path ends in the same words.
pub(crate) const PROJECT: &str = "team/shop";

/// It is looked at like any [`TestRepo`]. Its clones are the same repository.
#[derive(Clone, Debug)]
pub struct TestRemote(Arc<TestRepo>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merge {
    Commit,
    Squash,
    Rebase,
}

impl TestRemote {
    pub fn empty() -> Self {
        let bare = TestRepo::bare(&format!("{PROJECT}.git"));
        bare.git(&["config", "receive.autoGc", "false"]);
        Self(Arc::new(bare))
    }

    /// Becomes the `origin` of `repo`, which pushes its `main` there and follows it.
    pub fn origin_of(repo: &TestRepo) -> Self {
        let remote = Self::empty();
        repo.git(&["remote", "add", "origin", &remote.url()]);
        repo.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
        remote
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path().display())
    }

    /// Someone else adds a commit with these files. A new branch starts from `main`. Gives the commit's id.
    pub fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        self.work_on(branch, |clone| drop(clone.commit("Work of someone else", files)))
    }

    /// Someone merges a branch into `main`, and leaves the branch. Gives the newest commit of `main`.
    pub fn merge(&self, branch: &str, how: Merge) -> String {
        let work = format!("origin/{branch}");
        self.work_on("main", |clone| {
            match how {
                Merge::Commit => clone.git(&["merge", "--no-ff", "--no-edit", &work]),
                Merge::Rebase => clone.git(&["cherry-pick", &format!("HEAD..{work}")]),
                Merge::Squash => {
                    clone.git(&["merge", "--squash", &work]);
                    clone.commit(&format!("Squash {branch}"), &[])
                }
            };
        })
    }

    pub fn delete(&self, branch: &str) {
        self.git(&["update-ref", "-d", &format!("refs/heads/{branch}")]);
    }

    fn work_on(&self, branch: &str, work: impl FnOnce(&TestRepo)) -> String {
        let clone = TestRepo::clone_of(self, &[]);
        if let Some(tip) = self.tip(branch) {
            clone.git(&["switch", "--quiet", "--detach", &tip]);
        }
        work(&clone);
        clone.git(&["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
        clone.commit_of("HEAD")
    }
}

impl Deref for TestRemote {
    type Target = TestRepo;

    fn deref(&self) -> &TestRepo {
        &self.0
    }
}
