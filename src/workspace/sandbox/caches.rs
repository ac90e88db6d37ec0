//! Keeps what `setup` downloaded, for the next task in the same repository.
//!
//! No command ever reaches the kept files. A task gets a copy of them, and they are taken from a task only
//! between the end of `setup` and the model's first command, so one task cannot poison another's.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::fs;
use tokio::process::Command;
use tokio::sync::RwLock;

use super::Shell;
use crate::domain::plan::CommitId;
use crate::workspace::error::Result;

/// Where package managers keep downloads, from the home folder.
const FOLDERS: [&str; 13] = [
    ".bun/install/cache",
    ".cache",
    ".cargo/git",
    ".cargo/registry",
    ".gradle/caches",
    ".gradle/wrapper",
    ".local/share/pnpm/store",
    ".m2/repository",
    ".npm/_cacache",
    ".nuget/packages",
    ".yarn/berry/cache",
    "Library/Caches",
    "go/pkg/mod",
];
/// Names the base whose `setup` filled a cache. It is written last, so a cache without it is unfinished.
const STAMP: &str = "base";

#[derive(Debug)]
pub struct Caches {
    root: PathBuf,
    in_use: RwLock<()>,
}

impl Shell {
    /// Runs `setup` with the repository's cache in `home`, which no command has touched yet.
    pub async fn with_cache(
        &self,
        repo: &str,
        base: &CommitId,
        home: &Path,
        setup: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let caches = &self.sandbox.caches;
        let cache = caches
            .root
            .join(url::form_urlencoded::byte_serialize(repo.as_bytes()).collect::<String>() + ".home");
        // A cache only saves time, so trouble with it fails no task.
        let complain = |error| tracing::warn!(repo, "could not use the cache of `setup`: {error}");
        let filled_on = caches.lend(&cache, home).await.map_err(complain).unwrap_or_default();
        let outcome = setup.await;
        let kept = match outcome {
            // The cache may be the cause, and would then fail every task.
            Err(_) => caches.replace(&cache, None).await,
            Ok(()) if self.base_is_a_models || filled_on.as_ref() == Some(&base.0) => Ok(()),
            Ok(()) => caches.replace(&cache, Some((home, base))).await,
        };
        kept.unwrap_or_else(complain);
        outcome
    }
}

impl Caches {
    pub fn new(root: PathBuf) -> Self {
        Self { root, in_use: RwLock::default() }
    }

    /// Gives the base that the cache was filled on, if there is a cache.
    async fn lend(&self, cache: &Path, home: &Path) -> io::Result<Option<String>> {
        let _reading = self.in_use.read().await;
        let Ok(base) = fs::read_to_string(cache.join(STAMP)).await else { return Ok(None) };
        copy_folders(cache, home).await?;
        Ok(Some(base))
    }

    async fn replace(&self, cache: &Path, source: Option<(&Path, &CommitId)>) -> io::Result<()> {
        let _writing = self.in_use.write().await;
        if cache.exists() {
            let _ = fs::remove_file(cache.join(STAMP)).await;
            // Go leaves folders that even their owner may not empty.
            run(Command::new("chmod").args(["-R", "u+rwX"]).arg(cache)).await?;
            fs::remove_dir_all(cache).await?;
        }
        let Some((home, base)) = source else { return Ok(()) };
        fs::create_dir_all(cache).await?;
        copy_folders(home, cache).await?;
        fs::write(cache.join(STAMP), &base.0).await
    }
}

/// Follows no link on either side, since one may lead to a mount, or anywhere that `setup` chose.
async fn copy_folders(from: &Path, to: &Path) -> io::Result<()> {
    let is_linked = |root: &Path, folder: &str| {
        let mut steps = Path::new(folder).ancestors().filter(|step| step.file_name().is_some());
        steps.any(|step| root.join(step).is_symlink())
    };
    for folder in FOLDERS {
        let (source, target) = (from.join(folder), to.join(folder));
        if source.is_dir() && !is_linked(from, folder) && !is_linked(to, folder) && !target.exists() {
            fs::create_dir_all(target.parent().unwrap_or(to)).await?;
            run(Command::new("cp").arg("-RPp").args([source, target])).await?;
        }
    }
    Ok(())
}

async fn run(command: &mut Command) -> io::Result<()> {
    let ran = command.stdin(Stdio::null()).kill_on_drop(true).output().await?;
    match ran.status.success() {
        true => Ok(()),
        false => Err(io::Error::other(String::from_utf8_lossy(&ran.stderr).trim())),
    }
}
