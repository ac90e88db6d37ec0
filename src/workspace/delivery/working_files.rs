//! Compares and makes working files as the user's own Git would, with their line ends and filters, but through an
//! index of ours that lists only the files in question.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::changes::FileChange;
use crate::workspace::error::{Result, failed_to};
use crate::workspace::git::{self, Git};
use crate::workspace::repository::Repository;

/// The new side of some changes.
pub struct Versions<'a> {
    repo: &'a Repository,
    changes: &'a [FileChange],
    folder: TempDir,
}

impl<'a> Versions<'a> {
    pub async fn after(repo: &'a Repository, changes: &'a [FileChange]) -> Result<Self> {
        let folder = repo.upstream.scratch_folder()?;
        let entry = |change: &FileChange| {
            let new = change.new.as_ref()?;
            Some([format!("{} {}\t", new.mode, new.object).as_bytes(), change.path_bytes(), b"\0"].concat())
        };
        let entries: Vec<u8> = changes.iter().filter_map(entry).flatten().collect();
        let versions = Self { repo, changes, folder };
        versions.git("update-index").args(["-z", "--index-info"]).input(entries).run().await?;
        Ok(versions)
    }

    /// For each change, whether the working files have it.
    pub async fn are_present(&self) -> Result<Vec<bool>> {
        self.git("update-index").args(["-q", "--ignore-submodules", "--refresh"]).holds().await?;
        let listing =
            self.git("diff-files").args(["-z", "--name-only", "--ignore-submodules=all"]).run().await?;
        let differing: HashSet<_> =
            git::items(&listing).map(|path| Path::new(OsStr::from_bytes(path))).collect();
        let is_present = |change: &FileChange| match change.new {
            Some(_) => Ok(!differing.contains(&*change.path)),
            None => obstacle(&self.repo.root, &change.path)
                .map(|found| found.is_none_or(|(path, facts)| path != change.path || facts.is_dir())),
        };
        self.changes
            .iter()
            .map(is_present)
            .collect::<io::Result<_>>()
            .map_err(failed_to("look at the working files"))
    }

    pub async fn write_under(&self, folder: &Path) -> Result<()> {
        self.git("checkout-index")
            .args(["--all", "--force", "--prefix"])
            .arg(folder.join(""))
            .run()
            .await
            .map(drop)
    }

    fn git(&self, name: &'static str) -> Git {
        let settings =
            ["core.splitIndex", "core.sparseCheckout", "core.ignoreStat"].map(|key| format!("{key}=false"));
        Git::as_operator(&self.repo.root, &settings, name)
            .borrowing(&[self.repo.upstream.objects()])
            .env("GIT_INDEX_FILE", self.folder.path().join("index"))
    }
}

/// What is at `path`, or stands where one of its folders should. No link is followed.
fn obstacle(root: &Path, path: &Path) -> io::Result<Option<(PathBuf, fs::Metadata)>> {
    let mut reached = PathBuf::new();
    for part in path {
        reached.push(part);
        match root.join(&reached).symlink_metadata() {
            Ok(facts) if facts.is_dir() && reached != path => {}
            Ok(facts) => return Ok(Some((reached, facts))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

/// Whether `path` is free once the files with these inodes are gone. Inodes see through a change of letter case.
pub fn is_free(root: &Path, path: &Path, leaving: &HashSet<u64>) -> io::Result<bool> {
    match obstacle(root, path)? {
        None => Ok(true),
        Some((_, facts)) if !facts.is_dir() => Ok(leaving.contains(&facts.ino())),
        Some(_) => fs::read_dir(root.join(path))?.try_fold(true, |free, entry| {
            Ok(free && is_free(root, &path.join(entry?.file_name()), leaving)?)
        }),
    }
}
