//! Where a task's copy lives. Commands can write only to `tree` and `home`.
//!
//! ```text
//! copies/T12/
//!   git/      our records of the work, which no command ever sees
//!   tree/     the files, with a read-only `.git` of one commit for commands to use
//!   home/     the commands' home folder
//!   work      the base and the commit of the last finished step; a copy without it is unfinished
//!   checked   present while the tree may hold what checks left behind
//! ```

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::{fs, io};

use tokio::io::AsyncWriteExt;

use crate::domain::ids::TaskId;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, failed_to};

type Turnstile = tokio::sync::Mutex<()>;

#[derive(Debug)]
pub struct Copies {
    root: PathBuf,
    in_use: Mutex<HashMap<TaskId, Weak<Turnstile>>>,
}

impl Copies {
    pub fn new(root: PathBuf) -> Self {
        Self { root, in_use: Mutex::default() }
    }

    pub fn folder(&self, task: TaskId) -> CopyFolder {
        let mut in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|_, turnstile| turnstile.strong_count() > 0);
        let turnstile = in_use.get(&task).and_then(Weak::upgrade).unwrap_or_default();
        in_use.insert(task, Arc::downgrade(&turnstile));
        CopyFolder { root: self.root.join(task.to_string()), turnstile }
    }
}

#[derive(Clone, Debug)]
pub struct CopyFolder {
    root: PathBuf,
    turnstile: Arc<Turnstile>,
}

impl CopyFolder {
    /// Held by whatever touches the tree, so that no command can swap a file for a link while we look at it.
    pub async fn hold(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.turnstile.lock().await
    }

    pub fn git_dir(&self) -> PathBuf {
        self.root.join("git")
    }

    pub fn objects(&self) -> PathBuf {
        self.git_dir().join("objects")
    }

    pub(super) fn tree(&self) -> PathBuf {
        self.root.join("tree")
    }

    pub(super) fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub(super) fn checked_mark(&self) -> PathBuf {
        self.root.join("checked")
    }

    /// Where a file is written before it is moved into place.
    pub(super) fn draft(&self) -> PathBuf {
        self.root.join("draft")
    }

    pub async fn is_whole(&self) -> bool {
        tokio::fs::try_exists(self.root.join("work")).await.unwrap_or(false) && self.objects().is_dir()
    }

    /// The work so far, if there is a finished copy of this base.
    pub async fn work_on(&self, base: &CommitId) -> Result<Option<CommitId>> {
        let record = tokio::fs::read_to_string(self.root.join("work")).await;
        let record = unless_missing(record).map_err(failed_to("read the copy's record"))?.unwrap_or_default();
        Ok(record.split_once(' ').filter(|(on, _)| *on == base.0).map(|(_, work)| CommitId(work.to_owned())))
    }

    pub(super) async fn record_work(&self, base: &CommitId, work: &CommitId) -> Result<()> {
        let record = async {
            let draft = self.root.join("work.new");
            let mut file = tokio::fs::File::create(&draft).await?;
            file.write_all(format!("{} {}", base.0, work.0).as_bytes()).await?;
            file.flush().await?;
            file.sync_data().await?;
            tokio::fs::rename(draft, self.root.join("work")).await
        };
        record.await.map_err(failed_to("record the copy's work"))
    }

    pub async fn remove(&self) -> Result<()> {
        let root = self.root.clone();
        let removal = tokio::task::spawn_blocking(move || {
            // The record goes first, so that half a copy is never taken for a whole one.
            unless_missing(fs::remove_file(root.join("work")))?;
            unless_missing(unlock_folders(&root).and_then(|()| fs::remove_dir_all(&root))).map(drop)
        });
        removal.await.map_err(io::Error::other).flatten().map_err(failed_to("remove the task's copy"))
    }
}

/// Some tools, such as Go, leave folders that even their owner may not empty.
fn unlock_folders(root: &Path) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(())
}

pub(super) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
