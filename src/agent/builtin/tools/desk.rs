//! The tools that change no repository: reading it, its pull request and the conversation's files, and
//! saving artifacts.

use std::path::Path;

use anyhow::Context;
use serde::Deserialize;

use super::files::{self, FILES_PREFIX};
use super::{activity, output_of};
use crate::attachments;
use crate::domain::policy::Limits;
use crate::workspace::{Page, PullRequest, Reader, Search};

pub struct Desk<'a> {
    pub reader: &'a Reader,
    pub pull_request: Option<&'a PullRequest>,
    /// A review has none.
    pub files: Option<&'a Path>,
    pub limits: &'a Limits,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum DeskCall {
    ReadFile { path: String, r#ref: Option<String>, offset: Option<usize>, limit: Option<usize> },
    ListFiles { path: Option<String>, r#ref: Option<String>, offset: Option<usize> },
    Search { pattern: String, path: Option<String>, r#ref: Option<String>, offset: Option<usize> },
    GitLog { path: Option<String>, r#ref: Option<String>, offset: Option<usize> },
    GitDiff { path: Option<String>, r#ref: Option<String>, against: Option<String>, offset: Option<usize> },
    GitBlame { path: String, r#ref: Option<String>, offset: Option<usize>, limit: Option<usize> },
    PrFeedback {},
    SaveArtifact { name: String, content: String },
}

impl DeskCall {
    pub fn activity(&self) -> String {
        match self {
            Self::ReadFile { path, .. } => activity("reading", path),
            Self::ListFiles { .. } => "listing files".to_owned(),
            Self::Search { pattern, .. } => activity("searching for", pattern),
            Self::GitLog { .. } => "reading the log".to_owned(),
            Self::GitDiff { .. } => "reading a diff".to_owned(),
            Self::GitBlame { path, .. } => activity("reading the history of", path),
            Self::PrFeedback {} => "reading the pull request".to_owned(),
            Self::SaveArtifact { name, .. } => activity("saving", name),
        }
    }
}

impl Desk<'_> {
    /// Adds the name of a file that it saved to `artifacts`.
    pub async fn run(&self, call: DeskCall, artifacts: &mut Vec<String>) -> String {
        output_of(self.try_run(call, artifacts).await)
    }

    async fn try_run(&self, call: DeskCall, artifacts: &mut Vec<String>) -> anyhow::Result<String> {
        let (reader, room) = (self.reader, self.limits.tool_result_bytes);
        let folder = || self.files.context("only the repository can be read here");
        let from = |offset| Page { offset, limit: None };
        Ok(match call {
            DeskCall::ReadFile { path, r#ref, offset, limit } => match sent_file(Some(&path)) {
                Some(name) => {
                    let (file, first_line) =
                        (files::find(folder()?, name).await?, offset.unwrap_or(1) as u64);
                    attachments::read_lines(&file, first_line, room).await?.to_string()
                }
                None => reader.read_file(&path, r#ref.as_deref(), Page { offset, limit }).await?,
            },
            DeskCall::ListFiles { path, r#ref, offset } => match sent_file(path.as_deref()) {
                Some(_) => files::list(folder()?).await?,
                None => reader.list_files(path.as_deref(), r#ref.as_deref(), from(offset)).await?,
            },
            DeskCall::Search { pattern, path, r#ref, offset } => match sent_file(path.as_deref()) {
                Some(name) => {
                    attachments::search(&files::find(folder()?, name).await?, &pattern, room).await?
                }
                None => {
                    let search = Search { pattern: &pattern, under: path.as_deref(), ignore_case: false };
                    reader.search(search, r#ref.as_deref(), from(offset)).await?
                }
            },
            DeskCall::GitLog { path, r#ref, offset } => {
                reader.log(path.as_deref(), r#ref.as_deref(), from(offset)).await?
            }
            DeskCall::GitDiff { path, r#ref, against, offset } => {
                reader.diff(path.as_deref(), r#ref.as_deref(), against.as_deref(), from(offset)).await?
            }
            DeskCall::GitBlame { path, r#ref, offset, limit } => {
                reader.blame(&path, r#ref.as_deref(), Page { offset, limit }).await?
            }
            DeskCall::PrFeedback {} => {
                self.pull_request.context("there is no pull request")?.feedback().await?
            }
            DeskCall::SaveArtifact { name, content } => {
                let name = files::save(folder()?, &name, content).await?;
                let output = format!("Saved as {FILES_PREFIX}{name}, and sent to the thread.");
                artifacts.push(name);
                output
            }
        })
    }
}

fn sent_file(path: Option<&str>) -> Option<&str> {
    path?.strip_prefix(FILES_PREFIX)
}
