//! Read-only questions about a repository or a copy. Answers come from commits, which working files are
//! made into first, so an ignored file does not exist here and a link leads nowhere.

mod guidance;
mod mirror;
mod page;
mod revision;
mod stamp;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use self::guidance::GuidanceCache;
pub use self::mirror::Mirror;
pub use self::page::Page;
use self::revision::Source;
use super::copy::Tree;
use super::error::{PathProblem, Result, WorkspaceError};
use super::git::{self, Git};
use super::path::RepoPath;
use super::repository::Repository;
use super::text::TextFile;
use crate::domain::plan::CommitId;

const PATIENCE: Duration = Duration::from_secs(60);
const DEFAULT_COMMITS: usize = 30;
/// So that one minified file cannot fill a search or a diff.
const LINE_BYTES: usize = 1000;

/// In each method `at` is a branch, tag or commit, and `under` is a file, a folder or a glob.
/// Each gives text for a model, no longer than one tool result may be.
#[derive(Debug)]
pub struct Reader {
    repo: Arc<Repository>,
    source: Source,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Search<'a> {
    /// A Perl-style regular expression, matched against each line.
    pub pattern: &'a str,
    pub under: Option<&'a str>,
    pub ignore_case: bool,
}

impl Reader {
    pub(super) fn of_base(repo: Arc<Repository>) -> Self {
        Self { repo, source: Source::Base(Default::default()) }
    }

    pub(super) fn of_working_files(repo: Arc<Repository>) -> Self {
        Self { repo, source: Source::WorkingFiles(Default::default()) }
    }

    pub(super) fn of_task(tree: Tree, base: CommitId) -> Self {
        Self { repo: tree.repo.clone(), source: Source::Task { tree, base } }
    }

    pub fn repo_name(&self) -> &str {
        &self.repo.config.name
    }

    /// Each line comes after its number and a tab.
    pub async fn read_file(&self, path: &str, at: Option<&str>, page: Page) -> Result<String> {
        let path = self.repo.visible_path(path)?;
        let at_hand = match &self.source {
            Source::Task { tree, .. } if at.is_none() => tree.peek(&path).await,
            Source::Task { .. } | Source::Base(_) | Source::WorkingFiles(_) => None,
        };
        let file = match at_hand {
            Some(file) => file,
            None => self.text_file(&path, &self.commit(at).await?).await?,
        };
        if file.is_lfs_pointer() {
            return Err(PathProblem::Lfs.at(path));
        }
        let lines = (1..).zip(file.text().lines()).map(|(number, line)| format!("{number}\t{line}"));
        Ok(page
            .show(lines, self.repo.limits.tool_result_bytes)
            .unwrap_or_else(|| "[The file is empty.]\n".into()))
    }

    pub async fn list_files(&self, under: Option<&str>, at: Option<&str>, page: Page) -> Result<String> {
        let pathspecs = self.pathspecs(under)?;
        let (nothing, commit) = tokio::try_join!(self.empty_tree(), self.commit(at))?;
        // Unlike ls-tree, a diff takes globs and exclusions.
        let list = self.git("diff-tree").args(["-r", "--name-only", &nothing, &commit]).args(pathspecs);
        self.show(list, "", page, "No files match.").await
    }

    /// Each match is `path:line:text`.
    pub async fn search(&self, search: Search<'_>, at: Option<&str>, page: Page) -> Result<String> {
        if search.pattern.contains(['\n', '\0']) {
            return Err(WorkspaceError::BadPattern("it must be one line of text".to_owned()));
        }
        let pathspecs = self.pathspecs(search.under)?;
        let commit = self.commit(at).await?;
        // The prefix lets `$` match before a carriage return.
        let pattern = format!("(*ANYCRLF){}", search.pattern);
        // Moving the mirror to an old ref and back could cost more than it saves.
        let mirror = if revision::is_default(at) { self.mirror_at(&commit).await } else { None };
        let (grep, revision) = match mirror {
            Some(_) => (self.repo.mirror.git("grep").within(PATIENCE), None),
            None => (self.git("grep"), Some(&commit)),
        };
        let grep = grep
            .args([
                "--perl-regexp",
                "--line-number",
                "-I",
                "--no-column",
                "--no-color",
                "--no-recurse-submodules",
            ])
            .args(search.ignore_case.then_some("--ignore-case"))
            .args(["-e", &pattern])
            .args(revision)
            .args(pathspecs);
        match self.show(grep, &format!("{commit}:"), page, "No matches.").await {
            Err(WorkspaceError::Git { cause, .. }) if cause.contains(&pattern) => {
                Err(WorkspaceError::BadPattern(cause.rsplit("': ").next().unwrap_or_default().to_owned()))
            }
            shown => shown,
        }
    }

    /// One commit a line, newest first.
    pub async fn log(&self, under: Option<&str>, at: Option<&str>, page: Page) -> Result<String> {
        let under = self.repo.visible_path(under.unwrap_or_default())?;
        let page = Page { limit: page.limit.or(Some(DEFAULT_COMMITS)), ..page };
        let log = self
            .git("log")
            .args(["--format=%h %as %an: %s", "--no-show-signature"])
            .arg(format!("--max-count={}", page.last().saturating_add(1).min(i32::MAX as usize)))
            .args([&self.commit(at).await?, "--"])
            .args((!under.is_root()).then(|| under.pathspec()));
        self.show(log, "", page, "No commits.").await
    }

    /// What `at` changed since `against`. By default that is a copy's whole work, or one commit's change.
    pub async fn diff(
        &self,
        under: Option<&str>,
        at: Option<&str>,
        against: Option<&str>,
        page: Page,
    ) -> Result<String> {
        let pathspecs = self.pathspecs(under)?;
        let new = self.commit(at).await?;
        let old = match against.filter(|against| !against.trim().is_empty()) {
            Some(against) => self.commit(Some(against)).await?,
            None => self.before(&new).await?,
        };
        let diff = self.git("diff-tree").args(["--patch", "--find-renames", &old, &new]).args(pathspecs);
        self.show(diff, "", page, "No differences.").await
    }

    pub async fn blame(&self, path: &str, at: Option<&str>, page: Page) -> Result<String> {
        let path = self.repo.visible_path(path)?;
        let commit = self.commit(at).await?;
        self.text_file(&path, &commit).await?;
        let blame =
            self.git("blame").args(["--date=short", "--no-textconv", "--no-ignore-revs-file", "--root"]);
        self.show(blame.args([&commit, "--", path.as_str()]), "", page, "The file is empty.").await
    }

    fn git(&self, name: &'static str) -> Git {
        self.repo.git(name, self.work_objects()).within(PATIENCE)
    }

    fn work_objects(&self) -> Option<PathBuf> {
        match &self.source {
            Source::Base(_) => None,
            Source::WorkingFiles(glimpse) => glimpse.get().map(|glimpse| glimpse.objects.clone()),
            Source::Task { tree, .. } => Some(tree.folder.objects()),
        }
    }

    fn pathspecs(&self, under: Option<&str>) -> Result<Vec<String>> {
        Ok(self.repo.visible_pathspecs(Some(&self.repo.visible_path(under.unwrap_or_default())?)))
    }

    pub(super) async fn root_names(&self, commit: &str) -> Result<Vec<String>> {
        let names = self.git("ls-tree").args(["-z", "--name-only", commit]).run().await?;
        Ok(git::items(&names).map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    pub(super) async fn has_file(&self, commit: &str, globs: &[&str]) -> Result<bool> {
        let compare = self.git("diff-tree").args(["-r", "--quiet", &self.empty_tree().await?, commit, "--"]);
        Ok(!compare.args(globs.iter().map(|glob| format!(":(top,glob){glob}"))).holds().await?)
    }

    pub(super) async fn text_file(&self, path: &RepoPath, commit: &str) -> Result<TextFile> {
        if path.is_root() {
            return Err(PathProblem::Folder.at(path));
        }
        let list = self.git("ls-tree").env("GIT_LITERAL_PATHSPECS", "1").args([commit, "--", path.as_str()]);
        let entry = list.text().await?;
        let (mode, object) = match entry.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "tree", ..] => return Err(PathProblem::Folder.at(path)),
            [_, "commit", ..] => return Err(PathProblem::Submodule.at(path)),
            [mode, _, object, ..] => (mode, object),
            _ => {
                path.ensure_outside_submodules(self.git("ls-tree"), commit).await?;
                return Err(PathProblem::Missing.at(path));
            }
        };
        let most = self.repo.limits.stored_result_bytes;
        let content = self.git("cat-file").args(["blob", object]).read(most).await?;
        let file = match mode {
            _ if !content.is_whole => Err(PathProblem::TooLarge(most)),
            "120000" => Err(PathProblem::Link(String::from_utf8_lossy(&content.bytes).into_owned())),
            _ => TextFile::decode(&content.bytes),
        };
        file.map_err(|problem| problem.at(path))
    }

    /// Pages what Git prints, less the `prefix` of each line.
    async fn show(&self, git: Git, prefix: &str, page: Page, if_none: &str) -> Result<String> {
        let printed = git.read(self.repo.limits.stored_result_bytes).await?;
        let text = String::from_utf8_lossy(&printed.bytes).replace('\u{feff}', "");
        let lines = text.lines().map(|line| line.strip_prefix(prefix).unwrap_or(line));
        let cut = (!printed.is_whole).then_some("[The rest is past the size limit. Ask for less.]");
        let shown = page.show(
            lines.chain(cut).map(|line| page::shorten(line, LINE_BYTES)),
            self.repo.limits.tool_result_bytes,
        );
        Ok(shown.unwrap_or_else(|| format!("[{if_none}]\n")))
    }
}
