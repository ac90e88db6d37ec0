//! The files that differ between two commits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::domain::plan::CommitId;
use crate::workspace::error::Result;
use crate::workspace::git;
use crate::workspace::repository::Repository;

/// A rename is two of these.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub mode: String,
    pub object: String,
}

impl Version {
    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }
}

impl FileChange {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), old: self.new.clone(), new: self.old.clone() }
    }

    pub fn path_bytes(&self) -> &[u8] {
        self.path.as_os_str().as_bytes()
    }
}

pub async fn between(repo: &Repository, old: &CommitId, new: &CommitId) -> Result<Vec<FileChange>> {
    let compare = repo.git("diff-tree", None).args(["-r", "-z", "--no-renames", "--ignore-submodules=none"]);
    let listing = compare.args([&old.0, &new.0]).run().await?;
    let (mut items, mut changes) = (git::items(&listing), Vec::new());
    while let (Some(facts), Some(path)) = (items.next(), items.next()) {
        let facts = String::from_utf8_lossy(facts);
        let mut facts = facts.trim_start_matches(':').split(' ').map(str::to_owned);
        let [old_mode, new_mode, old, new] = std::array::from_fn(|_| facts.next().unwrap_or_default());
        let version = |mode: String, object| (mode != "000000").then_some(Version { mode, object });
        let path = OsStr::from_bytes(path).into();
        changes.push(FileChange { path, old: version(old_mode, old), new: version(new_mode, new) });
    }
    Ok(changes)
}
