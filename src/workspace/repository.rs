//! A user's repository: where its records are, and which of its paths are ours.

use std::path::{Path, PathBuf};

use secrecy::SecretString;
use tokio::fs;

use super::base::Upstream;
use super::error::{PathProblem, Result, WorkspaceError, failed_to};
use super::git::{self, Git};
use super::path::{PrivatePaths, RepoPath};
use super::reader::GuidanceCache;
use crate::config::{Config, RepoConfig};
use crate::domain::policy::Limits;

#[derive(Debug)]
pub struct Repository {
    pub config: RepoConfig,
    pub limits: Limits,
    /// The daemon's own, which no change may add.
    pub secrets: Vec<SecretString>,
    pub guidance: GuidanceCache,
    pub upstream: Upstream,
    pub root: PathBuf,
    /// Shared by all of its working trees.
    pub git_dir: PathBuf,
    object_format: String,
    /// Our own files that lie inside it, whether committed or not.
    hidden: Vec<RepoPath>,
}

impl Repository {
    pub async fn open(repo: &RepoConfig, config: &Config, private: &PrivatePaths) -> Result<Self> {
        let unusable = |cause: String| WorkspaceError::UnusableRepo {
            repo: repo.name.clone(),
            path: repo.path.clone(),
            cause,
        };
        let facts = Git::as_operator(&repo.path, &[], "rev-parse")
            .args(["--show-object-format", "--path-format=absolute", "--git-common-dir", "--show-cdup"])
            .text()
            .await
            .map_err(|error| unusable(error.to_string()))?;
        let mut facts = facts.lines();
        let [object_format, git_dir, way_up] = std::array::from_fn(|_| facts.next().unwrap_or_default());
        let root = repo.path.join(way_up).canonicalize().map_err(|error| unusable(error.to_string()))?;
        let hidden: Vec<_> =
            private.inside(&root).filter_map(|path| RepoPath::parse(&path.to_string_lossy()).ok()).collect();
        if hidden.iter().any(RepoPath::is_root) {
            return Err(unusable("it is also `state_dir`, which needs a folder of its own".to_owned()));
        }
        let folder_name: String = url::form_urlencoded::byte_serialize(repo.name.as_bytes()).collect();
        Ok(Self {
            config: repo.clone(),
            limits: config.policy.limits.clone(),
            secrets: config.secrets.clone(),
            guidance: GuidanceCache::default(),
            upstream: Upstream::new(config.state_dir.join("upstreams").join(format!("{folder_name}.git"))),
            root,
            git_dir: git_dir.into(),
            object_format: object_format.to_owned(),
            hidden,
        })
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
        let format = format!("--object-format={}", self.object_format);
        Git::new(git_dir, "init").args(["--quiet", "--bare", "--template=", &format]).run().await.map(drop)
    }

    /// Makes a repository of our own that reads this one's objects in place, and `also` those of another store.
    pub async fn init_borrower(&self, git_dir: &Path, also: Option<PathBuf>) -> Result<()> {
        self.init(git_dir).await?;
        let stores: Vec<_> = also.into_iter().chain([self.git_dir.join("objects")]).collect();
        let alternates = git::quote_existing(&stores).join("\n");
        let written = fs::write(git_dir.join("objects/info/alternates"), alternates).await;
        written.map_err(failed_to("share the repository's objects"))?;
        for name in ["shallow", "info/exclude"] {
            if self.git_dir.join(name).is_file() {
                let copied = fs::copy(self.git_dir.join(name), git_dir.join(name)).await;
                copied.map_err(failed_to(format!("copy the repository's {name} file")))?;
            }
        }
        Ok(())
    }
}
