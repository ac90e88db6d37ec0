//! Repositories, the isolated copies that tasks work in, and the sandbox that confines their commands.
//!
//! Only [`Workspaces::deliver`] and a task in the working files write to a user's repository, and only a
//! [`WritableCopy`] runs commands.

mod base;
mod clone;
mod copy;
mod delivery;
mod error;
mod forge;
mod git;
mod inspection;
mod path;
mod program;
mod reader;
mod remote;
mod repository;
mod sandbox;
mod text;
mod upstream;

use std::path::Path;
use std::sync::Arc;

use futures::future::try_join_all;

use self::base::Freshness;
pub use self::copy::WritableCopy;
use self::copy::{Copies, Place, Tree};
use self::error::Result;
pub use self::error::{PathProblem, Paths, WorkspaceError};
pub use self::forge::PullRequest;
use self::path::PrivatePaths;
pub use self::reader::{Page, Reader, Search};
use self::repository::Repository;
pub use self::sandbox::CommandOutput;
use self::sandbox::Sandbox;
pub use self::sandbox::helper::Role as SandboxRole;
use crate::config::Config;
use crate::domain::approval::{AcceptedChange, ConfirmedPlan, UnconfinedLeave};
use crate::domain::delivery::{Delivery, Destination};
use crate::domain::ids::TaskId;
use crate::domain::plan::{Base, Boundary, CommitId, Terms};

#[derive(Debug)]
pub struct Workspaces {
    repos: Vec<Arc<Repository>>,
    copies: Copies,
    sandbox: Arc<Sandbox>,
}

impl Workspaces {
    /// Checks that each configured path is a Git repository. It writes nothing, and clones nothing yet.
    pub async fn open(config: &Config) -> Result<Self> {
        let private = PrivatePaths::of(config);
        let repos = try_join_all(config.repos.iter().map(|repo| Repository::open(repo, config, &private)));
        Ok(Self {
            repos: repos.await?.into_iter().map(Arc::new).collect(),
            copies: Copies::new(config.state_dir.join("copies")),
            sandbox: Arc::new(Sandbox::new(private, config)),
        })
    }

    /// Why commands and checks are refused on this machine, and the fix.
    pub async fn sandbox_problem(&self) -> Option<String> {
        self.sandbox.backend().await.err().map(|problem| problem.to_string())
    }

    /// Reads the newest commit of the base branch, as it is when the reader is first used.
    pub fn reader(&self, repo: &str) -> Result<Reader> {
        Ok(Reader::of_base(self.repo(repo)?.clone()))
    }

    /// Reads the repository's own files, as they are when the reader is first used.
    pub fn working_reader(&self, repo: &str) -> Result<Reader> {
        Ok(Reader::of_working_files(self.repo(repo)?.clone()))
    }

    /// Reads a task's work as of its last finished step, or what it would start from while it has no copy.
    pub fn copy_reader(&self, task: TaskId, terms: &Terms) -> Result<Reader> {
        let tree = self.tree(task, terms)?;
        if tree.place == Place::WorkingFiles && !tree.folder.is_whole() {
            return self.working_reader(&terms.repo);
        }
        Ok(Reader::of_task(tree, terms.base.commit.clone()))
    }

    /// What a proposal made now would start from.
    pub async fn base(&self, repo: &str) -> Result<Base> {
        self.repo(repo)?.base(Freshness::Now).await
    }

    /// The configured checks, or with none the usual ones for what the base holds.
    pub async fn checks_for(&self, repo: &str, base: &Base) -> Result<Vec<String>> {
        match &self.repo(repo)?.config.checks[..] {
            [] => inspection::usual_checks(&self.reader(repo)?, &base.commit).await,
            configured => Ok(configured.to_vec()),
        }
    }

    /// What a proposal that follows a delivery starts from, and that delivery if the proposal continues it.
    pub async fn starting_point(
        &self,
        repo: &str,
        follows: Option<&Delivery>,
    ) -> Result<(Base, Option<Delivery>)> {
        self.repo(repo)?.starting_point(follows).await
    }

    /// What the work should be rebased onto, if its base or the branch that it continues has moved.
    pub async fn newer_base(&self, terms: &Terms) -> Result<Option<Base>> {
        let (newest, _) = self.starting_point(&terms.repo, terms.continues.as_ref()).await?;
        Ok(Some(newest)
            .filter(|newest| newest.branch == terms.base.branch && newest.commit != terms.base.commit))
    }

    /// `None` if the delivery opened none, or the repository no longer has a token for its forge.
    pub fn pull_request(&self, repo: &str, delivery: &Delivery) -> Option<PullRequest> {
        let Destination::PullRequest { number, .. } = delivery.destination else { return None };
        let repo = self.repo(repo).ok().filter(|repo| repo.config.forge.is_some())?.clone();
        Some(PullRequest { repo, target: delivery.base.branch.clone(), number })
    }

    /// Makes the task's copy and runs `setup` in it, or opens the copy that it has already.
    /// The leave matters only on a machine with no sandbox, where it names all the commands that may run.
    pub async fn open_copy(
        &self,
        plan: &ConfirmedPlan,
        leave: Option<&UnconfinedLeave>,
    ) -> Result<WritableCopy> {
        let repo = self.repo(&plan.terms().repo)?.clone();
        WritableCopy::open(plan, repo, &self.copies, self.sandbox.shell(plan, leave)).await
    }

    /// Moves the work onto the base that `plan` names, and gives the files left in conflict. It is safe to repeat.
    pub async fn rebase(&self, plan: &ConfirmedPlan, sealed: &CommitId) -> Result<Vec<String>> {
        self.tree(plan.task(), plan.terms())?.rebase(&plan.terms().base.commit, sealed).await
    }

    /// The `setup` commands that [`Self::open_copy`] would run now.
    pub async fn pending_setup(&self, plan: &ConfirmedPlan) -> Vec<String> {
        match self.tree(plan.task(), plan.terms()) {
            Ok(tree) if tree.place == Place::Copy && !tree.folder.is_whole() => {
                tree.repo.config.setup.clone()
            }
            _ => Vec::new(),
        }
    }

    /// Writes a sealed change as a patch that `git apply` takes.
    pub async fn write_diff(&self, task: TaskId, terms: &Terms, commit: &CommitId, to: &Path) -> Result<()> {
        let repo = self.repo(&terms.repo)?;
        delivery::write_diff(repo, &self.copies.folder(task), commit, to).await
    }

    /// Takes the accepted commit as far as its terms say. `description` is the Markdown for a pull request.
    /// After a failure or a crash, calling it again finishes the same delivery.
    pub async fn deliver(&self, change: &AcceptedChange, description: &str) -> Result<Delivery> {
        let terms = change.plan().terms();
        // Its commit stands on the user's uncommitted files, which a branch would publish with it.
        if Place::of(&terms.workplace) == Place::WorkingFiles && terms.boundary != Boundary::Edit {
            return Err(WorkspaceError::NeedsCopy);
        }
        let repo = self.repo(&terms.repo)?;
        let folder = self.copies.folder(change.plan().task());
        let _held = folder.hold().await;
        delivery::deliver(repo, &folder, change, description).await
    }

    /// False before the task's copy is made, and once it is removed or lost.
    pub async fn has_copy(&self, task: TaskId) -> bool {
        self.copies.folder(task).is_whole()
    }

    pub async fn remove_copy(&self, task: TaskId) -> Result<()> {
        let folder = self.copies.folder(task);
        let _held = folder.hold().await;
        folder.retire().await
    }

    fn tree(&self, task: TaskId, terms: &Terms) -> Result<Tree> {
        let (repo, place) = (self.repo(&terms.repo)?.clone(), Place::of(&terms.workplace));
        Ok(Tree { repo, folder: self.copies.folder(task), place })
    }

    fn repo(&self, name: &str) -> Result<&Arc<Repository>> {
        let found = self.repos.iter().find(|repo| repo.config.name == name);
        found.ok_or_else(|| WorkspaceError::UnknownRepo(name.to_owned()))
    }
}
