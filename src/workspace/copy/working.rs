//! Follows the repository's own files with records of ours, so that the user's index, HEAD and refs are
//! only ever read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io};

use tempfile::TempDir;

use super::folder::{CopyFolder, Record, copy_index, unless_missing};
use super::tree::{Place, Tree};
use crate::domain::plan::CommitId;
use crate::workspace::error::{Result, WorkspaceError, failed_to};
use crate::workspace::git::{self, Git};
use crate::workspace::repository::Repository;

/// The working files at one moment, as a commit that lasts as long as this value.
#[derive(Debug)]
pub struct Glimpse {
    pub commit: CommitId,
    pub objects: PathBuf,
    _records: TempDir,
}

impl Glimpse {
    pub async fn of(repo: Arc<Repository>) -> Result<Self> {
        let records = tempfile::tempdir().map_err(failed_to("make a temporary folder"))?;
        let folder = CopyFolder::at(records.path().to_owned());
        let tree = Tree { repo, folder, place: Place::WorkingFiles };
        Ok(Self {
            commit: tree.follow_working_files().await?,
            objects: tree.folder.objects(),
            _records: records,
        })
    }
}

impl Tree {
    /// Starts our records, and gives the files as they are now, as a commit on the user's HEAD.
    pub(super) async fn follow_working_files(&self) -> Result<CommitId> {
        let theirs = |name| Git::as_operator(&self.repo.root, &[], name);
        let layout = ["--is-inside-work-tree", "--path-format=absolute", "--git-path", "index"];
        let (layout, head, ignore_file) = tokio::try_join!(
            theirs("rev-parse").args(layout).text(),
            theirs("rev-parse").args(["--verify", "--quiet", "HEAD"]).read(usize::MAX),
            theirs("config").args(["--path", "--default=", "core.excludesFile"]).text(),
        )?;
        let index = layout.strip_prefix("true\n");
        let index = index.ok_or_else(|| WorkspaceError::NoWorkingFiles(self.repo.config.name.clone()))?;

        self.repo.init_borrower(&self.folder.git_dir(), Some(self.repo.upstream.objects())).await?;
        self.adopt_ignore_file(&ignore_file).map_err(failed_to("read Git's global ignore file"))?;
        self.adopt_index(Path::new(index)).await?;
        self.stage().await?;
        let tree = self.git("write-tree").text().await?;
        let head = head.found.then(|| CommitId(String::from_utf8_lossy(&head.bytes).trim().to_owned()));
        self.commit(&tree, head.as_ref(), "The working files").await
    }

    /// Moves the start along with the user, so that the change stays the task's own. A file that the task has
    /// changed is left as it was, and shows the changes of both.
    pub(super) async fn start_with_users_changes(&self, record: &Record, now: &str) -> Result<CommitId> {
        let (start, work) = (&record.start, &record.work.0);
        let compare = |old: &str, new: &str| self.records("diff-tree").args(["-r", "-z", old, new]);
        let (users, tasks) =
            tokio::try_join!(compare(work, now).run(), compare(&start.0, work).arg("--name-only").run())?;
        let tasks: HashSet<_> = git::items(&tasks).collect();
        let (mut items, mut entries) = (git::items(&users), Vec::new());
        while let (Some(facts), Some(path)) = (items.next(), items.next()) {
            if let [_, mode, _, object, _] = facts.split(|&byte| byte == b' ').collect::<Vec<_>>()[..]
                && !tasks.contains(path)
            {
                entries.extend([mode, b" ", object, b"\t", path, b"\0"].concat());
            }
        }
        if entries.is_empty() {
            return Ok(start.clone());
        }
        let scratch = tempfile::tempdir().map_err(failed_to("make a temporary folder"))?;
        let git = |name| self.git(name).env("GIT_INDEX_FILE", scratch.path().join("index"));
        git("read-tree").arg(&start.0).run().await?;
        git("update-index").args(["-z", "--index-info"]).input(entries).run().await?;
        self.commit(&git("write-tree").text().await?, Some(start), "The working files").await
    }

    /// People keep files such as `.env` out of all their repositories with it.
    fn adopt_ignore_file(&self, configured: &str) -> io::Result<()> {
        let settings = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
        let usual = || Some(settings.or_else(|| Some(dirs::home_dir()?.join(".config")))?.join("git/ignore"));
        let file = if configured.is_empty() { usual() } else { Some(self.repo.root.join(configured)) };
        let Some(global) = file.filter(|file| file.is_file()) else { return Ok(()) };
        let ours = self.folder.git_dir().join("info/exclude");
        let local = unless_missing(fs::read(&ours))?.unwrap_or_default();
        fs::write(ours, [fs::read(global)?, local].join(&b'\n'))
    }

    /// With the user's index only the files that they changed are read, and LFS files stay pointers.
    async fn adopt_index(&self, theirs: &Path) -> Result<()> {
        let copy = || {
            unless_missing(copy_index(theirs, &self.folder.index()))?;
            for entry in fs::read_dir(theirs.parent().unwrap_or(theirs))? {
                let entry = entry?;
                if entry.file_name().as_encoded_bytes().starts_with(b"sharedindex.") {
                    fs::copy(entry.path(), self.folder.git_dir().join(entry.file_name()))?;
                }
            }
            Ok(())
        };
        copy().map_err(failed_to("read the repository's index"))?;
        self.git("update-index").arg("--no-split-index").run().await?;

        let tagged = self.git("ls-files").args(["-z", "-v"]).run().await?;
        let assumed_unchanged = git::items(&tagged).filter_map(|item| item.strip_prefix(b"h "));
        let paths = assumed_unchanged.flat_map(|path| [path, b"\0"].concat()).collect();
        self.update_index(&["--no-assume-unchanged"], paths).await?;
        self.overlook_private_files().await.map(drop)
    }
}
