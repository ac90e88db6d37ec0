//! Reads and replaces one file of the tree. This runs outside the sandbox, so it follows no link.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, OpenOptions};

use super::folder::unless_missing;
use crate::workspace::error::{PathProblem, Result, failed_to};
use crate::workspace::path::RepoPath;

/// What a file is called until it is written in full. It never joins the work.
pub const DRAFT: &str = ".threadgate-draft";

/// A place in the tree that holds a regular file, or nothing yet.
pub struct Slot {
    tree: Dir,
    path: RepoPath,
    existing: Option<Metadata>,
}

impl Slot {
    pub fn open(tree: &Path, path: RepoPath) -> Result<Self> {
        let failed = || failed_to(format!("open \"{path}\""));
        let tree = Dir::open_ambient_dir(tree, ambient_authority()).map_err(failed())?;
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

    /// A submodule's folder is empty until it is a repository, or a command writes there.
    pub fn may_be_in_submodule(&self) -> bool {
        let is_empty = |folder| self.tree.read_dir(folder).is_ok_and(|mut entries| entries.next().is_none());
        let is_repository = |folder| self.tree.exists(format!("{folder}/.git"));
        self.tree.exists(".gitmodules")
            || self.path.folders().any(|folder| is_repository(folder) || is_empty(folder))
    }

    /// All at once, so that a crash leaves the old content or the new.
    pub fn replace(&self, content: &[u8]) -> Result<()> {
        let place = Path::new(self.path.as_str());
        let draft = place.with_file_name(DRAFT);
        let replace = || {
            self.tree.create_dir_all(place.parent().unwrap_or(place))?;
            unless_missing(self.tree.remove_file(&draft))?;
            let mut file = self.tree.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
            if let Some(existing) = &self.existing {
                file.set_permissions(existing.permissions())?;
            }
            file.write_all(content)?;
            self.tree.rename(&draft, &self.tree, place)
        };
        let replaced = replace().inspect_err(|_| drop(self.tree.remove_file(&draft)));
        replaced.map_err(failed_to(format!("write \"{}\"", self.path)))
    }
}

/// A name as Git lists it, which need not be UTF-8.
pub fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}
