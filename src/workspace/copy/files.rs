//! Reads and replaces one file of the tree. This runs outside the sandbox, so it follows no link.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt};

use super::folder::{CopyFolder, unless_missing};
use crate::workspace::error::{PathProblem, Result, failed_to};
use crate::workspace::path::RepoPath;

/// A place in the tree that holds a regular file, or nothing yet.
pub struct Slot {
    tree: Dir,
    path: RepoPath,
    existing: Option<Metadata>,
}

impl Slot {
    pub fn open(folder: &CopyFolder, path: RepoPath) -> Result<Self> {
        let failed = || failed_to(format!("open \"{path}\""));
        let tree = Dir::open_ambient_dir(folder.tree(), ambient_authority()).map_err(failed())?;
        let steps: Vec<_> = Path::new(path.as_str()).ancestors().collect();
        let mut existing = None;
        for step in steps.into_iter().rev().skip(1) {
            existing = unless_missing(tree.symlink_metadata(step)).map_err(failed())?;
            if existing.as_ref().is_some_and(Metadata::is_symlink) {
                let target = tree.read_link_contents(step).map_err(failed())?;
                return Err(PathProblem::Link(target.display().to_string()).at(step.display()));
            }
        }
        if path.is_root() || existing.as_ref().is_some_and(Metadata::is_dir) {
            Err(PathProblem::Folder.at(path))
        } else if existing.as_ref().is_some_and(|found| !found.is_file()) {
            Err(PathProblem::NotText.at(path))
        } else {
            Ok(Self { tree, path, existing })
        }
    }

    pub fn path(&self) -> &RepoPath {
        &self.path
    }

    pub fn is_empty(&self) -> bool {
        self.existing.is_none()
    }

    pub fn read(&self, most_bytes: usize) -> Result<Vec<u8>> {
        match &self.existing {
            None => Err(PathProblem::Missing.at(&self.path)),
            Some(file) if file.len() > most_bytes as u64 => {
                Err(PathProblem::TooLarge(most_bytes).at(&self.path))
            }
            Some(_) => {
                self.tree.read(self.path.as_str()).map_err(failed_to(format!("read \"{}\"", self.path)))
            }
        }
    }

    /// All at once, by way of `draft`, so that a crash leaves the old content or the new.
    pub fn replace(&self, content: &[u8], draft: &Path) -> Result<()> {
        let replace = || {
            let place = Path::new(self.path.as_str());
            self.tree.create_dir_all(place.parent().unwrap_or(place))?;
            unless_missing(fs::remove_file(draft))?;
            fs::write(draft, content)?;
            if let Some(existing) = &self.existing {
                fs::set_permissions(draft, fs::Permissions::from_mode(existing.mode() & 0o777))?;
            }
            Ok(rustix::fs::renameat(rustix::fs::CWD, draft, &self.tree, place)?)
        };
        replace().map_err(failed_to(format!("write \"{}\"", self.path)))
    }
}
