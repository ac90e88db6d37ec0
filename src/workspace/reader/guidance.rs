//! A repository's own instructions for agents. Every turn asks for them, so they are remembered, and
//! the files that hold Git's refs tell whether the base has moved without a process being started.

use std::collections::VecDeque;
use std::fmt::Write;
use std::path::PathBuf;

use tokio::sync::Mutex;

use super::Reader;
use super::revision::Source;
use super::stamp::{Stamp, stamp};
use crate::domain::plan::CommitId;
use crate::workspace::base::Freshness;
use crate::workspace::copy::Place;
use crate::workspace::error::Result;
use crate::workspace::path::RepoPath;

const NAMES: [&str; 6] =
    ["AGENTS.md", "AGENT.md", "CLAUDE.md", "GEMINI.md", ".cursorrules", ".windsurfrules"];
const MOST_BYTES: usize = 32 << 10;
const REMEMBERED: usize = 16;

#[derive(Debug, Default)]
pub struct GuidanceCache {
    tip: Mutex<Option<Tip>>,
    texts: Mutex<VecDeque<(Version, Option<String>)>>,
}

/// Where the base stood, if anywhere, while these files were as stamped.
#[derive(Debug)]
struct Tip {
    refs: Vec<PathBuf>,
    stamps: Vec<Stamp>,
    commit: Option<CommitId>,
}

#[derive(Debug, PartialEq)]
enum Version {
    Commit(CommitId),
    WorkingFiles(Vec<Stamp>),
}

impl Reader {
    /// AGENTS.md and its kin from the root, each under its name. A copy has those of its base, so a task
    /// cannot rewrite its own instructions.
    pub async fn guidance(&self) -> Option<String> {
        let version = match &self.source {
            Source::Base(_) => Version::Commit(self.tip().await?),
            Source::Task { tree, base } if tree.place == Place::Copy => Version::Commit(base.clone()),
            Source::Task { .. } | Source::WorkingFiles(_) => self.working_version()?,
        };
        let mut texts = self.repo.guidance.texts.lock().await;
        if let Some((_, text)) = texts.iter().find(|(known, _)| *known == version) {
            return text.clone();
        }
        let text = match &version {
            Version::Commit(commit) => self.guidance_at(&commit.0).await.ok()?,
            Version::WorkingFiles(stamps) if stamps.is_empty() => None,
            Version::WorkingFiles(_) => {
                let now = Self::of_working_files(self.repo.clone());
                now.guidance_at(&now.commit(None).await.ok()?).await.ok()?
            }
        };
        texts.truncate(REMEMBERED - 1);
        texts.push_front((version, text.clone()));
        text
    }

    fn working_version(&self) -> Option<Version> {
        let entries = self.repo.root.read_dir().ok()?.flatten();
        let ours =
            entries.filter(|entry| NAMES.iter().any(|name| entry.file_name().eq_ignore_ascii_case(name)));
        let mut files: Vec<_> = ours.map(|entry| entry.path()).collect();
        if !files.is_empty() {
            files.extend([self.repo.root.join(".gitignore"), self.repo.git_dir.join("info/exclude")]);
        }
        Some(Version::WorkingFiles(stamps(&files)))
    }

    async fn tip(&self) -> Option<CommitId> {
        let mut tip = self.repo.guidance.tip.lock().await;
        if tip.as_ref().is_none_or(|tip| stamps(&tip.refs) != tip.stamps) {
            let base = || self.repo.base(Freshness::Recent);
            let branch = base().await.ok().map(|base| base.branch).or_else(|| self.repo.config.base.clone());
            let refs = self.ref_files(&branch.unwrap_or_default());
            // Asked again after the stamps are taken, so that a move in between is not missed.
            let stamps = stamps(&refs);
            *tip = Some(Tip { refs, stamps, commit: base().await.ok().map(|base| base.commit) });
        }
        tip.as_ref()?.commit.clone()
    }

    fn ref_files(&self, branch: &str) -> Vec<PathBuf> {
        let (local, tracking) = (format!("refs/heads/{branch}"), format!("refs/remotes/origin/{branch}"));
        let theirs =
            ["HEAD", "packed-refs", "reftable/tables.list", "refs/remotes/origin/HEAD", &local, &tracking];
        let fetched = self.repo.upstream.objects().with_file_name("refs");
        theirs.iter().map(|name| self.repo.git_dir.join(name)).chain([fetched]).collect()
    }

    async fn guidance_at(&self, commit: &str) -> Result<Option<String>> {
        let names = self.root_names(commit).await?;
        let mut files: Vec<(RepoPath, String)> = Vec::new();
        let found =
            NAMES.iter().flat_map(|usual| names.iter().filter(|name| name.eq_ignore_ascii_case(usual)));
        for name in Vec::from_iter(found) {
            // One that is a link, or is no text, guides nobody.
            if let Ok(path) = self.repo.visible_path(name)
                && let Ok(file) = self.text_file(&path, commit).await
            {
                let text = file.text().replace("\r\n", "\n").trim().to_owned();
                if !text.is_empty() && files.iter().all(|(_, earlier)| *earlier != text) {
                    files.push((path, text));
                }
            }
        }
        let mut guidance = String::new();
        for (path, text) in &files {
            let kept = &text[..text.floor_char_boundary(MOST_BYTES / files.len())];
            let note = if kept.len() < text.len() { "\n[Cut here. Read the file for the rest.]" } else { "" };
            let _ = write!(guidance, "# {path}\n\n{kept}{note}\n\n");
        }
        Ok((!files.is_empty()).then(|| guidance.trim_end().to_owned()))
    }
}

fn stamps(files: &[PathBuf]) -> Vec<Stamp> {
    files.iter().map(|file| stamp(file)).collect()
}
