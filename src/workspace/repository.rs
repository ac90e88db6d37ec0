//! A user's repository: where its records are, and which of its paths are ours.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use secrecy::SecretString;
use tokio::fs;
use tokio::sync::{Mutex, OnceCell};

use super::error::{PathProblem, Result, WorkspaceError, failed_to};
use super::git::{self, Git};
use super::path::{PrivatePaths, RepoPath};
use super::reader::{GuidanceCache, Mirror};
use super::upstream::Upstream;
use crate::config::{Config, RepoConfig};
use crate::domain::plan::CommitId;
use crate::domain::policy::Limits;

#[derive(Debug)]
pub struct Repository {
    pub config: RepoConfig,
    pub limits: Limits,
    /// The daemon's own, which no change may add.
    pub secrets: Vec<SecretString>,
    pub guidance: GuidanceCache,
    pub mirror: Mirror,
    pub upstream: Upstream,
    pub root: PathBuf,
    /// Shared by all of its working trees.
    pub git_dir: PathBuf,
    pub is_bare: bool,
    /// Held by a delivery, so that two never choose one name or write one file.
    pub delivering: Arc<Mutex<()>>,
    /// A clone's is not known before it is made.
    object_format: OnceCell<String>,
    /// Our own files that lie inside it, whether committed or not.
    hidden: Vec<RepoPath>,
}

impl Repository {
    pub async fn open(repo: &RepoConfig, config: &Config, private: &PrivatePaths) -> Result<Self> {
        let folder_name = RepoConfig::folder_name(&repo.name);
        let as_clone = Self {
            config: repo.clone(),
            limits: config.policy.limits.clone(),
            secrets: config.secrets.clone(),
            guidance: GuidanceCache::default(),
            mirror: Mirror::new(config.state_dir.join("mirrors").join(&folder_name)),
            upstream: Upstream::new(config.state_dir.join("upstreams").join(folder_name)),
            root: repo.path.clone(),
            git_dir: repo.path.clone(),
            is_bare: true,
            delivering: Arc::default(),
            object_format: OnceCell::new(),
            hidden: Vec::new(),
        };
        if repo.origin.is_some() {
            return Ok(as_clone);
        }
        let unusable = |cause: String| WorkspaceError::UnusableRepo {
            repo: repo.name.clone(),
            path: repo.path.clone(),
            cause,
        };
        let facts = Git::as_operator(&repo.path, &[], "rev-parse")
            .args(["--is-bare-repository", "--show-object-format"])
            .args(["--path-format=absolute", "--git-common-dir", "--show-cdup"])
            .text()
            .await
            .map_err(|error| unusable(error.to_string()))?;
        let mut facts = facts.lines();
        let [is_bare, object_format, git_dir, way_up] =
            std::array::from_fn(|_| facts.next().unwrap_or_default());
        let root = repo.path.join(way_up).canonicalize().map_err(|error| unusable(error.to_string()))?;
        let hidden: Vec<_> =
            private.inside(&root).filter_map(|path| RepoPath::parse(&path.to_string_lossy()).ok()).collect();
        if hidden.iter().any(RepoPath::is_root) {
            return Err(unusable("it is also `state_dir`, which needs a folder of its own".to_owned()));
        }
        let object_format = object_format.to_owned().into();
        Ok(Self {
            root,
            git_dir: git_dir.into(),
            is_bare: is_bare == "true",
            object_format,
            hidden,
            ..as_clone
        })
    }

    pub async fn branch_tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.git("rev-parse", None).commit(&format!("refs/heads/{branch}")).await
    }

    pub async fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        self.git("cat-file", None).args(["-e", &commit.0]).holds().await
    }

    /// For reading: it also sees what was fetched from upstream, and the objects of one more store.
    pub fn git(&self, name: &'static str, also: Option<PathBuf>) -> Git {
        let stores: Vec<_> = also.into_iter().chain([self.upstream.objects()]).collect();
        Git::new(&self.git_dir, name).borrowing(&stores)
    }

    pub fn visible_path(&self, given: &str) -> Result<RepoPath> {
        let path = RepoPath::parse(given)?;
        if self.hidden.iter().any(|hidden| path.is_within(hidden)) {
            return Err(PathProblem::Private.at(path));
        }
        Ok(path)
    }

    pub fn hidden_pathspecs(&self) -> Vec<String> {
        self.hidden.iter().map(|path| format!(":(top,literal,icase){path}")).collect()
    }

    /// The closing arguments of a command that lists or shows files.
    pub fn visible_pathspecs(&self, under: Option<&RepoPath>) -> Vec<String> {
        let wanted = under.filter(|path| !path.is_root()).map(RepoPath::pathspec);
        let unwanted = self.hidden.iter().map(|path| format!(":(top,literal,icase,exclude){path}"));
        ["--".to_owned()].into_iter().chain(wanted).chain(unwanted).collect()
    }

    /// Makes an empty repository of the same kind as this one.
    pub async fn init(&self, git_dir: &Path) -> Result<()> {
        let folders = fs::DirBuilder::new().recursive(true).mode(0o700).create(git_dir.join("info")).await;
        folders.map_err(failed_to(format!("create {}", git_dir.display())))?;
        let ask = || self.git("rev-parse", None).arg("--show-object-format").text();
        let format = format!("--object-format={}", self.object_format.get_or_try_init(ask).await?);
        Git::new(git_dir, "init").args(["--quiet", "--bare", "--template=", &format]).run().await.map(drop)
    }

    /// Makes a repository of our own that reads this one's objects in place, and `also` those of another store.
    pub async fn init_borrower(&self, git_dir: &Path, also: Option<PathBuf>) -> Result<()> {
        self.init(git_dir).await?;
        let stores: Vec<_> = also.into_iter().chain([self.git_dir.join("objects")]).collect();
        let alternates = git::quote_existing(&stores).join("\n");
        let written = replace(&git_dir.join("objects/info/alternates"), alternates.as_bytes()).await;
        written.map_err(failed_to("share the repository's objects"))?;
        for name in ["shallow", "info/exclude"] {
            if self.git_dir.join(name).is_file() {
                let copied =
                    async { replace(&git_dir.join(name), &fs::read(self.git_dir.join(name)).await?).await };
                copied.await.map_err(failed_to(format!("copy the repository's {name} file")))?;
            }
        }
        Ok(())
    }
}

/// In one step, since another Git may be reading it.
async fn replace(file: &Path, content: &[u8]) -> std::io::Result<()> {
    let draft = file.with_extension("new");
    fs::write(&draft, content).await?;
    fs::rename(draft, file).await
}
