//! GitLab's REST API.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use url::Url;

use super::api::Api;
use super::{Checks, Draft, FailedCheck, Log, Provider, Pull, Remark, State};
use crate::domain::plan::CommitId;
use crate::workspace::error::Result;

pub struct GitLab {
    root: [String; 2],
}

impl GitLab {
    pub fn new(project: &[String]) -> Self {
        Self { root: ["projects".to_owned(), project.join("/")] }
    }

    fn part_of(&self, api: &Api, number: u64, part: &str) -> Url {
        api.url(&self.root, &format!("merge_requests/{number}/{part}"))
    }
}

#[async_trait::async_trait]
impl Provider for GitLab {
    async fn get(&self, api: &Api, number: u64) -> Result<Pull> {
        api.get::<MergeRequest>(api.url(&self.root, &format!("merge_requests/{number}")))
            .await
            .map(Pull::from)
    }

    async fn of_branch(&self, api: &Api, branch: &str) -> Result<Vec<Pull>> {
        let query = [("source_branch", branch), ("state", "all")];
        let requests = api.list::<MergeRequest>(api.url(&self.root, "merge_requests"), &query).await?;
        let ours =
            requests.into_iter().filter(|request| request.source_project_id == request.target_project_id);
        Ok(ours.map(Pull::from).collect())
    }

    async fn create(&self, api: &Api, draft: &Draft<'_>) -> Result<Pull> {
        let body = json!({
            "source_branch": draft.branch,
            "target_branch": draft.target,
            "title": draft.title,
            "description": without_quick_actions(draft.description),
        });
        api.post::<MergeRequest>(api.url(&self.root, "merge_requests"), body).await.map(Pull::from)
    }

    async fn comment(&self, api: &Api, number: u64, text: &str) -> Result<()> {
        let body = json!({ "body": without_quick_actions(text) });
        api.post::<IgnoredAny>(self.part_of(api, number, "notes"), body).await.map(drop)
    }

    async fn reviews(&self, api: &Api, number: u64) -> Result<Vec<Remark>> {
        let approvals: Approvals = api.get(self.part_of(api, number, "approvals")).await?;
        let reviewers: Vec<Reviewer> = api.list(self.part_of(api, number, "reviewers"), &[]).await?;
        let objectors = reviewers.into_iter().filter(|by| by.state.as_deref() == Some("requested_changes"));
        let verdicts = approvals.approved_by.into_iter().map(|by| (by, "approved"));
        let remark = |(by, verdict): (Reviewer, &str)| Remark {
            author: by.user.username,
            about: Some(verdict.to_owned()),
            text: String::new(),
        };
        Ok(verdicts.chain(objectors.map(|by| (by, "requested changes"))).map(remark).collect())
    }

    async fn comments(&self, api: &Api, number: u64) -> Result<Vec<Remark>> {
        let discussions: Vec<Discussion> = api.list(self.part_of(api, number, "discussions"), &[]).await?;
        let notes =
            discussions.into_iter().flat_map(|discussion| discussion.notes).filter(|note| !note.system);
        let remark = |note: Note| {
            let resolved = (note.resolved == Some(true)).then(|| "resolved".to_owned());
            let about = note.position.and_then(Position::describe).into_iter().chain(resolved);
            Remark {
                author: note.author.username,
                about: about.reduce(|a, b| format!("{a}, {b}")),
                text: note.body,
            }
        };
        Ok(notes.map(remark).collect())
    }

    async fn checks(&self, api: &Api, pull: &Pull) -> Result<Checks> {
        let mut checks = Checks::default();
        let Some((project, pipeline)) = pull.pipeline else { return Ok(checks) };
        let url = |path: String| api.url(&[], &format!("projects/{project}/{path}"));
        let list = |kind: &str| api.list::<Job>(url(format!("pipelines/{pipeline}/{kind}")), &[]);
        // A bridge is a job that runs another pipeline, and has no log of its own.
        let (jobs, bridges) = (list("jobs").await?, list("bridges").await?);
        let jobs = jobs.into_iter().map(|job| (Some(Log::At(url(format!("jobs/{}/trace", job.id)))), job));
        for (log, job) in jobs.chain(bridges.into_iter().map(|bridge| (None, bridge))) {
            match &*job.status {
                "success" => checks.passed += 1,
                "skipped" | "manual" => {}
                "failed" | "canceled" => {
                    let reason = job.failure_reason.unwrap_or(job.status);
                    let summary =
                        if job.allow_failure { format!("{reason}, which is allowed") } else { reason };
                    checks.failed.push(FailedCheck { name: job.name, summary, log });
                }
                _ => checks.unfinished += 1,
            }
        }
        Ok(checks)
    }
}

/// GitLab would run a line such as `/merge` with our token's rights. Escaped, it is only shown.
fn without_quick_actions(text: &str) -> String {
    let escape = |line: &str| {
        let command = line.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
        let is_action = command.is_some_and(|word| word.chars().all(|c| c.is_alphanumeric() || c == '_'));
        if is_action { format!("\\{line}") } else { line.to_owned() }
    };
    // GitLab drops carriage returns before it looks.
    text.replace('\r', "").trim_start().split_inclusive('\n').map(escape).collect()
}

impl From<MergeRequest> for Pull {
    fn from(request: MergeRequest) -> Self {
        let state = match &*request.state {
            "opened" => State::Open,
            // It is locked while it is being merged.
            "merged" | "locked" => State::Merged,
            _ => State::Closed,
        };
        Self {
            number: request.iid,
            url: request.web_url,
            state,
            head: CommitId(request.sha.unwrap_or_default()),
            description: request.description.unwrap_or_default(),
            pipeline: request.head_pipeline.map(|pipeline| (pipeline.project_id, pipeline.id)),
        }
    }
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    state: String,
    sha: Option<String>,
    description: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Deserialize)]
struct Approvals {
    approved_by: Vec<Reviewer>,
}

#[derive(Deserialize)]
struct Reviewer {
    user: User,
    state: Option<String>,
}

#[derive(Deserialize)]
struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    author: User,
    body: String,
    system: bool,
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    old_path: Option<String>,
    new_line: Option<u64>,
    old_line: Option<u64>,
}

impl Position {
    fn describe(self) -> Option<String> {
        Some(match (self.new_line, self.old_line) {
            (Some(line), _) => format!("on {}:{line}", self.new_path?),
            (None, Some(line)) => format!("on the removed line {}:{line}", self.old_path?),
            (None, None) => format!("on {}", self.new_path?),
        })
    }
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
    allow_failure: bool,
    failure_reason: Option<String>,
}
