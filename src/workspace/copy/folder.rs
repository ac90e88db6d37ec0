//! Where a task's copy lives. Commands can write only to `tree` and `home`.
//!
//! ```text
//! copies/T12/
//!   git/       our records of the work, which no command ever sees
//!   tree/      the files; a task in the repository's own files has none
//!   stand-in/  what such a task's commands get for a `.git`
//!   home/      the commands' home folder
//!   work       the record; a copy without it is unfinished
//! ```
//!
//! Each [`Note`] is one more file there.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, Weak};
use std::{fs, io};

use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, MutexGuard};

use crate::domain::ids::TaskId;
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, failed_to};

#[derive(Debug)]
pub struct Copies {
    root: PathBuf,
    in_use: std::sync::Mutex<HashMap<TaskId, Weak<Turnstiles>>>,
}

#[derive(Clone, Debug)]
pub struct CopyFolder {
    pub(super) root: PathBuf,
    turnstiles: Arc<Turnstiles>,
}

#[derive(Debug, Default)]
struct Turnstiles {
    tree: Mutex<()>,
    index: Mutex<()>,
}

#[derive(Clone, Debug)]
pub struct Record {
    /// The one in the task's terms.
    pub base: CommitId,
    /// What the work is measured against: the base, or the working files without the task's changes.
    pub start: CommitId,
    pub work: CommitId,
}

#[derive(Clone, Copy)]
pub(super) enum Note {
    /// The files that tools wrote since the record was made.
    Written,
    /// Present while the tree may differ from the record by what is not the task's work.
    Disturbed,
    /// Present from the start of a command in the working files until what it changed is recorded.
    Commanded,
    /// The commit that the commands' own repository was made from.
    Shown,
    /// The last rebase's commit and conflicts.
    Rebased,
    /// The index as the checkout left it. Whatever changed later has been touched by the task.
    Checkout,
    /// Where the tree goes to be used again.
    Spare,
}

impl Copies {
    pub fn new(root: PathBuf) -> Self {
        Self { root, in_use: Default::default() }
    }

    pub fn folder(&self, task: TaskId) -> CopyFolder {
        let mut in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|_, turnstiles| turnstiles.strong_count() > 0);
        let turnstiles = in_use.get(&task).and_then(Weak::upgrade).unwrap_or_default();
        in_use.insert(task, Arc::downgrade(&turnstiles));
        CopyFolder { root: self.root.join(task.to_string()), turnstiles }
    }
}

impl Record {
    pub(super) fn with_work(self, work: CommitId) -> Self {
        Self { work, ..self }
    }

    pub(super) fn of_copy(base: &CommitId, work: CommitId) -> Self {
        Self { base: base.clone(), start: base.clone(), work }
    }
}

impl CopyFolder {
    /// Records that belong to no task.
    pub(super) fn at(root: PathBuf) -> Self {
        Self { root, turnstiles: Arc::default() }
    }

    /// Held by whatever touches the tree, so that no command can swap a file for a link while we look at it.
    pub async fn hold(&self) -> MutexGuard<'_, ()> {
        self.turnstiles.tree.lock().await
    }

    /// For readers, which never wait for a command.
    pub(super) fn hold_if_idle(&self) -> Option<MutexGuard<'_, ()>> {
        self.turnstiles.tree.try_lock().ok()
    }

    /// Held by whatever changes the index or [`Note::Written`], and never while a command runs.
    pub(super) async fn hold_index(&self) -> Result<MutexGuard<'_, ()>> {
        let held = self.turnstiles.index.lock().await;
        // Git's own lock can only be left from one that was killed.
        let unlocked = unless_missing(fs::remove_file(self.git_dir().join("index.lock")));
        unlocked.map(|_| held).map_err(failed_to("unlock the copy"))
    }

    pub fn git_dir(&self) -> PathBuf {
        self.root.join("git")
    }

    pub fn objects(&self) -> PathBuf {
        self.git_dir().join("objects")
    }

    pub(super) fn index(&self) -> PathBuf {
        self.git_dir().join("index")
    }

    pub(super) fn tree(&self) -> PathBuf {
        self.root.join("tree")
    }

    pub(super) fn stand_in(&self) -> PathBuf {
        self.root.join("stand-in")
    }

    pub(super) fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub(super) fn note(&self, note: Note) -> PathBuf {
        self.root.join(match note {
            Note::Written => "written",
            Note::Disturbed => "disturbed",
            Note::Commanded => "commanded",
            Note::Shown => "shown",
            Note::Rebased => "rebased",
            Note::Checkout => "checkout",
            Note::Spare => "spare",
        })
    }

    pub(super) fn read_note(&self, note: Note) -> Result<Option<Vec<u8>>> {
        unless_missing(fs::read(self.note(note))).map_err(failed_to("read the copy's notes"))
    }

    pub(super) fn write_note(&self, note: Note, content: impl AsRef<[u8]>) -> Result<()> {
        fs::write(self.note(note), content).map_err(failed_to("write the copy's notes"))
    }

    pub(super) fn drop_note(&self, note: Note) -> Result<()> {
        unless_missing(fs::remove_file(self.note(note)))
            .map(drop)
            .map_err(failed_to("clear the copy's notes"))
    }

    pub fn is_whole(&self) -> bool {
        let has_files = !self.note(Note::Checkout).exists() || self.tree().is_dir();
        self.root.join("work").is_file() && self.objects().is_dir() && has_files
    }

    pub fn record(&self) -> Result<Option<Record>> {
        let text = unless_missing(fs::read_to_string(self.root.join("work")));
        let text = text.map_err(failed_to("read the copy's record"))?.unwrap_or_default();
        let commits: Vec<_> = text.split(' ').map(|id| CommitId(id.to_owned())).collect();
        Ok(<[_; 3]>::try_from(commits).ok().map(|[base, start, work]| Record { base, start, work }))
    }

    pub(super) async fn save(&self, Record { base, start, work }: &Record) -> Result<()> {
        let save = async {
            let draft = self.root.join("work.new");
            let mut file = tokio::fs::File::create(&draft).await?;
            file.write_all(format!("{} {} {}", base.0, start.0, work.0).as_bytes()).await?;
            file.flush().await?;
            file.sync_data().await?;
            tokio::fs::rename(draft, self.root.join("work")).await
        };
        save.await.map_err(failed_to("record the copy's work"))
    }

    /// Comes before any removal, so that half a copy is never taken for a whole one.
    pub(super) fn forget(&self) -> Result<()> {
        let removed = unless_missing(fs::remove_file(self.root.join("work")));
        removed.map(drop).map_err(failed_to("remove the copy's record"))
    }

    pub(super) async fn remove(&self) -> Result<()> {
        self.forget()?;
        let root = self.root.clone();
        blocking(move || remove_all(&root)).await.map_err(failed_to("remove the task's copy"))
    }
}

/// Removes a file, a link or a folder, if it is there.
pub(super) fn remove_all(path: &Path) -> io::Result<()> {
    match unless_missing(path.symlink_metadata())? {
        None => Ok(()),
        Some(found) if !found.is_dir() => fs::remove_file(path),
        Some(_) => {
            fs::remove_dir_all(path).or_else(|_| unlock_folders(path).and_then(|()| fs::remove_dir_all(path)))
        }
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

/// Keeps the time of writing, by which Git knows which files may have changed in that same second.
pub(super) fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut original = fs::File::open(from)?;
    let mut copy = fs::File::create(to)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_modified(original.metadata()?.modified()?)
}

pub(super) async fn blocking(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other).flatten()
}

pub(super) fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
