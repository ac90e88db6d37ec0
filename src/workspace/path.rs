//! Paths that a model gives, and the paths that it must never reach.

use std::fmt;
use std::path::{Path, PathBuf};

use super::error::{PathProblem, Result};
use super::git::{self, Git};
use super::sandbox::TREE;
use crate::config::Config;

/// A path from a repository's root that stays inside it and out of `.git`. The root itself is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn parse(given: &str) -> Result<Self> {
        // Commands print paths as they see them, and models copy those.
        let path = Path::new(given).strip_prefix(TREE).ok().and_then(Path::to_str).unwrap_or(given);
        let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if path.contains(char::is_control) {
            Err(PathProblem::ControlCharacter.at(given.escape_debug()))
        } else if parts.contains(&"..") || (path.starts_with('/') && !parts.is_empty()) {
            Err(PathProblem::Outside.at(given))
        } else if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            Err(PathProblem::GitRecords.at(given))
        } else {
            Ok(Self(parts.join("/")))
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Matches this file, all in this folder, or this glob. The prefix keeps the rest from being magic.
    pub fn pathspec(&self) -> String {
        let magic = if self.0.contains("**") { "top,glob" } else { "top" };
        format!(":({magic}){}", self.0)
    }

    /// The folders that it lies in, without the root.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }

    pub async fn ensure_outside_submodules(&self, ls_tree: Git, commit: &str) -> Result<()> {
        let list = ls_tree.env("GIT_LITERAL_PATHSPECS", "1").args(["-z", "-d", commit, "--"]);
        let listing = list.args(self.folders()).run().await?;
        let mut names = git::items(&listing).filter_map(|entry| {
            Some(str::from_utf8(entry).ok()?.strip_prefix("160000 ")?.split_once('\t')?.1)
        });
        match names.find(|name| self.folders().any(|folder| folder == *name)) {
            Some(submodule) => Err(PathProblem::Submodule.at(submodule)),
            None => Ok(()),
        }
    }

    /// Ignores letter case, as some file systems do.
    pub fn is_within(&self, other: &Self) -> bool {
        Path::new(&self.0.to_ascii_lowercase()).starts_with(other.0.to_ascii_lowercase())
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

/// Where our configuration, secrets and state really are, with links resolved.
#[derive(Debug)]
pub struct PrivatePaths(Vec<PathBuf>);

impl PrivatePaths {
    pub fn of(config: &Config) -> Self {
        Self(config.private_files.iter().chain([&config.state_dir]).map(|path| resolve(path)).collect())
    }

    /// Those that lie in this resolved folder, as paths from it.
    pub fn inside<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.0.iter().filter_map(move |path| path.strip_prefix(folder).ok())
    }

    pub fn cover(&self, resolved: &Path) -> bool {
        self.0.iter().any(|path| resolved.starts_with(path))
    }
}

/// Resolves links in as much of the path as exists.
fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved_from = |start: &Path| {
        let rest = path.strip_prefix(start).ok()?;
        Some(start.canonicalize().ok()?.iter().chain(rest).collect())
    };
    path.ancestors().find_map(resolved_from).unwrap_or_else(|| path.clone())
}
