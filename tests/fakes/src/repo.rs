//! A small real Git repository in a temporary folder, and ways to look at what became of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

#[derive(Debug)]
pub struct TestRepo {
    path: PathBuf,
    _folder: TempDir,
}

impl TestRepo {
    /// One commit on `main` that holds these files, each a path and its content.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let repo = Self::empty();
        repo.commit("Start", files);
        repo
    }

    pub fn empty() -> Self {
        let repo = Self::unborn();
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo
    }

    /// Its branch follows that of `upstream`. The `options` are those of `git clone`.
    pub fn clone_of(upstream: &Self, options: &[&str]) -> Self {
        let repo = Self::unborn();
        let url = format!("file://{}", upstream.path().display());
        repo.git(&[&["clone", "--quiet"], options, &[&url, "."]].concat());
        repo
    }

    /// Empty, and at a path that ends in `place`.
    pub(crate) fn bare(place: &str) -> Self {
        let mut repo = Self::unborn();
        repo.git(&["init", "--quiet", "--bare", "--initial-branch=main", place]);
        repo.path.push(place);
        repo
    }

    fn unborn() -> Self {
        let folder = TempDir::with_prefix("repo").expect("a temporary folder");
        Self { path: folder.path().to_owned(), _folder: folder }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a working file, and commits nothing.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().expect("a path inside the repository")).expect("a folder");
        fs::write(path, content).expect("a written file");
    }

    /// Writes these files, commits them with every other change, and gives the commit's id.
    pub fn commit(&self, subject: &str, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", subject]);
        self.commit_of("HEAD")
    }

    pub fn commit_of(&self, revision: &str) -> String {
        self.git(&["rev-parse", "--verify", revision])
    }

    /// `None` if there is no such branch.
    pub fn tip(&self, branch: &str) -> Option<String> {
        let tip = self.git(&["branch", "--format=%(objectname)", "--list", branch]);
        Some(tip).filter(|tip| !tip.is_empty())
    }

    /// In alphabetical order.
    pub fn branches(&self) -> Vec<String> {
        self.git(&["branch", "--format=%(refname:short)"]).lines().map(str::to_owned).collect()
    }

    /// A file's exact content in a branch or commit.
    pub fn bytes_at(&self, revision: &str, path: &str) -> Vec<u8> {
        self.run(&["cat-file", "blob", &format!("{revision}:{path}")])
    }

    pub fn file_at(&self, revision: &str, path: &str) -> String {
        String::from_utf8(self.bytes_at(revision, path)).expect("a UTF-8 file")
    }

    /// What a commit changed, as lines such as `A src/new.rs`.
    pub fn changes_in(&self, revision: &str) -> Vec<String> {
        let changes = self.git(&["diff-tree", "-r", "--name-status", "--no-commit-id", revision]);
        changes.lines().map(|line| line.replace('\t', " ")).collect()
    }

    /// Every file with its content, those in `.git` too. Two are equal only if nothing was written between.
    pub fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut folders = vec![self.path().to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).expect("a readable folder") {
                let path = entry.expect("a readable entry").path();
                let name = path.strip_prefix(self.path()).expect("a path inside").to_owned();
                if let Ok(target) = path.read_link() {
                    files.insert(name, target.into_os_string().into_encoded_bytes());
                } else if path.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(name, fs::read(path).expect("a readable file"));
                }
            }
        }
        files
    }

    /// Runs Git there, whatever the machine's own settings, and gives what it printed.
    pub fn git(&self, args: &[&str]) -> String {
        String::from_utf8_lossy(&self.run(args)).trim_end().to_owned()
    }

    fn run(&self, args: &[&str]) -> Vec<u8> {
        let output = self.command().args(args).output().expect("git is installed");
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    pub(crate) fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(self.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=Tester", "-c", "user.email=tester@example.com"])
            .args(["-c", "maintenance.auto=false", "-c", "core.quotePath=false"]);
        git
    }
}
