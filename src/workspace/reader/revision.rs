//! Which commit a reader looks at.

use tokio::sync::OnceCell;

use super::Reader;
use crate::domain::plan::{Base, CommitId};
use crate::workspace::base::Freshness;
use crate::workspace::copy::{Glimpse, Tree};
use crate::workspace::error::{Result, WorkspaceError};

#[derive(Debug)]
pub enum Source {
    /// Fixed at the first read, so that one turn sees one commit.
    Base(OnceCell<Base>),
    /// Likewise.
    WorkingFiles(OnceCell<Glimpse>),
    Task {
        tree: Tree,
        base: CommitId,
    },
}

pub fn is_default(given: Option<&str>) -> bool {
    matches!(given.unwrap_or_default().trim(), "" | "HEAD")
}

impl Reader {
    /// The commit that a model's `ref` names. `HEAD` is what the reader sees by default.
    pub(super) async fn commit(&self, given: Option<&str>) -> Result<String> {
        let given = given.map(str::trim).filter(|given| !given.is_empty()).unwrap_or("HEAD");
        let (name, steps) = given.split_at(given.find(['~', '^']).unwrap_or(given.len()));
        let unknown = || WorkspaceError::UnknownRef(given.escape_debug().to_string());
        // The stash and the reflog hold what the user never meant to publish, and a colon names a blob.
        let is_plain = !matches!(name, "" | "stash" | "refs/stash")
            && !name.contains("@{")
            && !name.contains(|c: char| c == ':' || c.is_control())
            && steps.chars().all(|c| matches!(c, '~' | '^' | '0'..='9'));
        if !is_plain {
            return Err(unknown());
        }

        let is_head = matches!(name, "HEAD" | "@");
        let own = match &self.source {
            Source::Base(base) => {
                let base = base.get_or_try_init(|| self.repo.base(Freshness::Recent)).await?;
                (is_head || name == base.branch).then(|| base.commit.clone())
            }
            Source::WorkingFiles(glimpse) if is_head => {
                Some(glimpse.get_or_try_init(|| Glimpse::of(self.repo.clone())).await?.commit.clone())
            }
            Source::Task { tree, base } if is_head => {
                Some(tree.current().await?.map_or_else(|| base.clone(), |record| record.work))
            }
            Source::WorkingFiles(_) | Source::Task { .. } => None,
        };
        let own = match own {
            None => self.repo.pushed_tip(name.trim_start_matches("origin/")).await,
            own => own,
        };
        match own {
            Some(commit) if steps.is_empty() => Ok(commit.0),
            Some(commit) => self.look_up(&format!("{}{steps}", commit.0)).await?.ok_or_else(unknown),
            None => self.look_up(given).await?.ok_or_else(unknown),
        }
    }

    /// What a diff of `commit` is against when the model does not say.
    pub(super) async fn before(&self, commit: &str) -> Result<String> {
        if let Source::Task { tree, base } = &self.source {
            let record = tree.folder.record()?;
            let (start, work) = record.as_ref().map_or((base, base), |record| (&record.start, &record.work));
            if commit == work.0 {
                return Ok(start.0.clone());
            }
        }
        match self.look_up(&format!("{commit}^")).await? {
            Some(parent) => Ok(parent),
            None => self.empty_tree().await,
        }
    }

    pub(super) async fn empty_tree(&self) -> Result<String> {
        self.git("hash-object").args(["-t", "tree", "--stdin"]).text().await
    }

    async fn look_up(&self, revision: &str) -> Result<Option<String>> {
        match self.git("rev-parse").commit(revision).await {
            Err(WorkspaceError::Git { .. }) => Ok(None),
            commit => Ok(commit?.map(|commit| commit.0)),
        }
    }
}
