//! A checkout of whatever was last searched, since Git searches files about five times as fast as it
//! searches a commit. No command ever sees it, and without it a search is only slower.

use std::fs;
use std::path::PathBuf;

use tokio::sync::{RwLock, RwLockReadGuard};

use super::Reader;
use super::stamp::{Stamp, stamp};
use crate::workspace::error::{Result, failed_to};
use crate::workspace::git::{self, Git};

/// Keeps each file as it is in the commit, and lets none be passed off as binary.
const ATTRIBUTES: &str = "* -text -ident -filter !working-tree-encoding !diff\n";
const SETTINGS: [(&str, &str); 3] =
    [("core.symlinks", "false"), ("checkout.workers", "0"), ("index.skipHash", "true")];

#[derive(Debug)]
pub struct Mirror {
    root: PathBuf,
    state: RwLock<Option<State>>,
}

#[derive(Debug, PartialEq)]
pub struct State {
    tree: String,
    /// Tells if someone has removed the mirror.
    index: Stamp,
}

impl Mirror {
    pub fn new(root: PathBuf) -> Self {
        Self { root, state: RwLock::default() }
    }

    pub(super) fn git(&self, name: &'static str) -> Git {
        let files = self.root.join("tree");
        Git::in_tree(&self.git_dir(), &files, name).env("GIT_WORK_TREE", files).settings(&SETTINGS)
    }

    fn git_dir(&self) -> PathBuf {
        self.root.join("git")
    }

    fn index(&self) -> Stamp {
        stamp(&self.git_dir().join("index"))
    }
}

impl Reader {
    /// The mirror stays at `commit` while the guard lives. `None` if it is busy with another, or broken.
    pub(super) async fn mirror_at(&self, commit: &str) -> Option<RwLockReadGuard<'_, Option<State>>> {
        let mirror = &self.repo.mirror;
        let tree = self.git("rev-parse").arg(format!("{commit}^{{tree}}")).text().await.ok()?;
        let wanted = State { tree, index: mirror.index() };
        if let Some(held) = mirror.state.try_read().ok().filter(|held| held.as_ref() == Some(&wanted)) {
            return Some(held);
        }
        let mut held = mirror.state.try_write().ok()?;
        let is_intact = held.take().is_some_and(|state| state.index == mirror.index());
        let moved = self.move_mirror(&wanted.tree, is_intact).await;
        moved.inspect_err(|error| tracing::warn!(%error, "could not check out files to search")).ok()?;
        *held = Some(State { index: mirror.index(), ..wanted });
        Some(held.downgrade())
    }

    async fn move_mirror(&self, tree: &str, is_intact: bool) -> Result<()> {
        let (mirror, git_dir) = (&self.repo.mirror, self.repo.mirror.git_dir());
        if !is_intact {
            self.repo.init_borrower(&git_dir, None).await?;
            git::unlock(&git_dir, "index").await;
            fs::write(git_dir.join("info/attributes"), ATTRIBUTES)
                .and_then(|()| fs::create_dir_all(mirror.root.join("tree")))
                .map_err(failed_to("prepare the files to search"))?;
        }
        let stores: Vec<_> = self.work_objects().into_iter().chain([self.repo.upstream.objects()]).collect();
        // A reset looks at every file, and a merge only at those that differ.
        let how = if is_intact { "-m" } else { "--reset" };
        mirror.git("read-tree").borrowing(&stores).args([how, "-u", tree]).run().await.map(drop)
    }
}
