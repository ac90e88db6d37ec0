//! Keeps one finished copy's files for each repository, so that the next task checks out only what differs.
//!
//! Nothing of the finished task may reach the next. So a file or folder is kept only if the checkout made it
//! and its change time is older than the checkout's end. The kernel sets that time on any write, rename, link
//! or change of mode or attributes, and no command can set it back.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::files::path_of;
use super::folder::{CopyFolder, Note, blocking, remove_all};
use super::tree::Tree;
use crate::config::RepoConfig;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, failed_to};
use crate::workspace::git::{self, Git};

impl Tree {
    pub(super) fn spare_name(&self) -> String {
        RepoConfig::folder_name(&self.repo.config.name)
    }

    /// Attributes such as `eol` decide how a file is checked out, and Git would not redo the unchanged ones.
    pub(super) async fn ensure_same_attributes(&self, base: &CommitId) -> Result<()> {
        let compare = self.git("diff-index").args(["--cached", "--quiet", &base.0]);
        compare.args(["--", ":(glob)**/.gitattributes"]).run().await.map(drop)
    }
}

impl CopyFolder {
    /// Removes the copy. Its untouched files become the repository's spare, if that has none.
    pub async fn retire(&self) -> Result<()> {
        let was_whole = self.is_whole();
        self.forget()?;
        if was_whole && let Err(error) = self.become_spare().await {
            tracing::debug!(%error, "a finished copy cannot be used again");
        }
        self.remove().await
    }

    /// The folder must not exist yet. False if there is no spare.
    pub(super) fn take_spare(&self, name: &str) -> bool {
        fs::rename(self.spares().join(name), &self.root).is_ok()
    }

    fn spares(&self) -> PathBuf {
        self.root.parent().unwrap_or(&self.root).with_file_name("spares")
    }

    async fn become_spare(&self) -> Result<()> {
        let spare = self.read_note(Note::Spare)?.map(|name| self.spares().join(path_of(&name)));
        let Some(spare) = spare.filter(|spare| !spare.exists()) else { return Ok(()) };
        let list = Git::new(&self.git_dir(), "ls-files").env("GIT_INDEX_FILE", self.note(Note::Checkout));
        let listing = list.arg("-z").run().await?;
        let folder = self.clone();
        let keep = move || {
            let (tree, checkout) = (folder.tree(), folder.note(Note::Checkout));
            Sweep::new(&folder, &listing)?.folder(Path::new(""), true)?;
            for entry in fs::read_dir(&folder.root)? {
                let path = entry?.path();
                if path != tree && path != checkout {
                    remove_all(&path)?;
                }
            }
            fs::create_dir_all(folder.spares())?;
            fs::rename(&folder.root, spare)
        };
        blocking(keep).await.map_err(failed_to("keep the copy's files"))
    }
}

struct Sweep<'a> {
    tree: PathBuf,
    bin: PathBuf,
    files: HashSet<&'a Path>,
    folders: HashSet<&'a Path>,
    checked_out: (i64, i64),
}

impl<'a> Sweep<'a> {
    fn new(copy: &CopyFolder, listing: &'a [u8]) -> io::Result<Self> {
        let files: HashSet<_> = git::items(listing).map(path_of).collect();
        let parents: HashSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        Ok(Self {
            tree: copy.tree(),
            bin: copy.root.join("bin"),
            folders: parents.into_iter().flat_map(Path::ancestors).collect(),
            files,
            checked_out: changed(&copy.note(Note::Checkout).metadata()?),
        })
    }

    fn folder(&self, name: &Path, is_touched: bool) -> io::Result<()> {
        let path: PathBuf = self.tree.join(name).components().collect();
        if is_touched {
            // The folder itself may carry a mode or attributes, so a new one takes its place.
            fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
            fs::rename(&path, &self.bin)?;
            fs::create_dir(&path)?;
        }
        let mut inner = Vec::new();
        for entry in fs::read_dir(if is_touched { &self.bin } else { &path })? {
            let entry = entry?;
            let (found, name) = (entry.metadata()?, name.join(entry.file_name()));
            let is_untouched = changed(&found) < self.checked_out;
            if found.is_dir() && self.folders.contains(name.as_path()) {
                inner.push((entry.path(), name, !is_untouched));
            } else if found.is_dir() || !is_untouched || !self.files.contains(name.as_path()) {
                remove_all(&entry.path())?;
            }
        }
        if is_touched {
            for (old, name, is_touched) in &inner {
                if *is_touched {
                    fs::set_permissions(old, fs::Permissions::from_mode(0o700))?;
                }
                fs::rename(old, self.tree.join(name))?;
            }
            remove_all(&self.bin)?;
        }
        inner.iter().try_for_each(|(_, name, is_touched)| self.folder(name, *is_touched))?;
        // Git would not remove a folder that is already empty. This fails for all others.
        if path != self.tree {
            let _ = fs::remove_dir(path);
        }
        Ok(())
    }
}

fn changed(found: &Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}
