//! Pull requests on GitHub, and merge requests on GitLab, which go by the first name here.

mod address;
mod api;
mod feedback;
mod github;
mod gitlab;

use std::sync::Arc;

use self::address::Address;
use self::api::Api;
use super::error::{Result, WorkspaceError};
use super::remote::Remote;
use super::repository::Repository;
use crate::config::ForgeKind;
use crate::domain::plan::CommitId;

/// Both forges refuse a longer title, and GitHub a description of more than 65,536 characters.
const TITLE_CHARS: usize = 250;
const DESCRIPTION_BYTES: usize = 60_000;
/// Starts the mark on what we write. It is not displayed.
const SIGNATURE: &str = "<!-- threadgate";

/// A pull request that a task opened or added to.
#[derive(Clone, Debug)]
pub struct PullRequest {
    pub(super) repo: Arc<Repository>,
    pub(super) target: String,
    pub(super) number: u64,
}

impl PullRequest {
    /// Its state, failed CI, reviews and comments, no longer than one tool result may be. Other people wrote it.
    pub async fn feedback(&self) -> Result<String> {
        let forge = self.repo.forge(&self.repo.remote_of(&self.target).await?).await?;
        let pull = forge.get(self.number).await?;
        let (checks, reviews, comments) = tokio::join!(
            forge.checks(&pull),
            forge.provider.reviews(&forge.api, self.number),
            forge.comments(self.number)
        );
        Ok(feedback::write(&pull, checks, reviews, comments, self.repo.limits.tool_result_bytes))
    }
}

#[derive(Debug)]
pub struct Pull {
    pub number: u64,
    pub url: String,
    pub state: State,
    pub head: CommitId,
    description: String,
    /// GitLab's project and pipeline for the head.
    pipeline: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Open,
    Merged,
    Closed,
}

impl Pull {
    /// Holds whatever has become of its branch.
    pub fn was_opened_for(&self, commit: &CommitId) -> bool {
        self.description.contains(&mark(commit))
    }
}

impl State {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Merged => "merged",
            Self::Closed => "closed without being merged",
        }
    }
}

pub struct Draft<'a> {
    pub branch: &'a str,
    pub target: &'a str,
    pub title: &'a str,
    pub description: &'a str,
}

#[derive(Debug)]
struct Remark {
    author: String,
    /// A review's verdict, or the file and line of a comment.
    about: Option<String>,
    text: String,
}

#[derive(Debug, Default)]
struct Checks {
    passed: usize,
    unfinished: usize,
    failed: Vec<FailedCheck>,
}

#[derive(Debug)]
struct FailedCheck {
    name: String,
    summary: String,
    log: Option<Log>,
}

#[derive(Debug)]
enum Log {
    At(url::Url),
    Tail(Result<String>),
}

#[async_trait::async_trait]
trait Provider: Send + Sync {
    async fn get(&self, api: &Api, number: u64) -> Result<Pull>;
    /// In every state, the newest first. None is from a fork, where anyone can use the same name.
    async fn of_branch(&self, api: &Api, branch: &str) -> Result<Vec<Pull>>;
    async fn create(&self, api: &Api, draft: &Draft<'_>) -> Result<Pull>;
    async fn comment(&self, api: &Api, number: u64, text: &str) -> Result<()>;
    async fn reviews(&self, api: &Api, number: u64) -> Result<Vec<Remark>>;
    /// The oldest first.
    async fn comments(&self, api: &Api, number: u64) -> Result<Vec<Remark>>;
    async fn checks(&self, api: &Api, pull: &Pull) -> Result<Checks>;
}

pub struct Forge {
    api: Api,
    provider: Box<dyn Provider>,
}

impl Repository {
    pub async fn forge(&self, remote: &Remote<'_>) -> Result<Forge> {
        let unknown = |advice| WorkspaceError::UnknownForge { repo: self.config.name.clone(), advice };
        let config = self.config.forge.as_ref().ok_or_else(|| unknown("Set `forge_token_env`"))?;
        let Address { kind, api, project } = Address::of(remote.address(), config).map_err(unknown)?;
        let provider: Box<dyn Provider> = match kind {
            ForgeKind::GitHub => Box::new(github::GitHub::new(&project)),
            ForgeKind::GitLab => Box::new(gitlab::GitLab::new(&project)),
        };
        Ok(Forge { api: Api::new(kind, api, config.token.clone()).await?, provider })
    }
}

impl Forge {
    pub async fn get(&self, number: u64) -> Result<Pull> {
        self.provider.get(&self.api, number).await
    }

    pub async fn of_branch(&self, branch: &str) -> Result<Vec<Pull>> {
        self.provider.of_branch(&self.api, branch).await
    }

    pub async fn open(&self, draft: Draft<'_>, commit: &CommitId) -> Result<Pull> {
        let title: String = one_line(draft.title).chars().take(TITLE_CHARS).collect();
        let title = if title.is_empty() { draft.branch } else { &title };
        let description = format!("{}\n\n{}", fit(draft.description), mark(commit));
        let draft = Draft { title, description: &description, ..draft };
        match self.provider.create(&self.api, &draft).await {
            Ok(pull) => Ok(pull),
            // It may have been made though the answer was lost.
            Err(error) => {
                let pulls = self.of_branch(draft.branch).await.unwrap_or_default();
                pulls.into_iter().find(|pull| pull.state == State::Open).ok_or(error)
            }
        }
    }

    /// Describes a commit that was added to a pull request, unless that has been done.
    pub async fn announce(&self, number: u64, commit: &CommitId, description: &str) -> Result<()> {
        let mark = mark(commit);
        if self.provider.comments(&self.api, number).await?.iter().any(|said| said.text.starts_with(&mark)) {
            return Ok(());
        }
        let text = format!("{mark}\nAdded {}.\n\n{}", commit.0, fit(description));
        self.provider.comment(&self.api, number, &text).await
    }

    /// Without our own.
    async fn comments(&self, number: u64) -> Result<Vec<Remark>> {
        let mut comments = self.provider.comments(&self.api, number).await?;
        comments.retain(|comment| !comment.text.starts_with(SIGNATURE));
        Ok(comments)
    }

    async fn checks(&self, pull: &Pull) -> Result<Checks> {
        let mut checks = self.provider.checks(&self.api, pull).await?;
        for log in checks.failed.iter_mut().filter_map(|check| check.log.as_mut()).take(feedback::MOST_LOGS) {
            if let Log::At(url) = log {
                *log = Log::Tail(self.api.tail(url.clone(), feedback::RAW_LOG_BYTES).await);
            }
        }
        Ok(checks)
    }
}

fn mark(commit: &CommitId) -> String {
    format!("{SIGNATURE} {} -->", commit.0)
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

fn fit(description: &str) -> String {
    match description.split_at(description.floor_char_boundary(DESCRIPTION_BYTES)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}\n\n(The rest is too long for a pull request.)"),
    }
}
