//! GitHub's REST API.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::Api;
use super::{Checks, Draft, FailedCheck, Log, Provider, Pull, Remark, State};
use crate::domain::plan::CommitId;
use crate::workspace::error::Result;

pub struct GitHub {
    /// `repos`, the owner and the name.
    root: Vec<String>,
}

impl GitHub {
    pub fn new(project: &[String]) -> Self {
        Self { root: [&["repos".to_owned()], project].concat() }
    }
}

#[async_trait::async_trait]
impl Provider for GitHub {
    async fn get(&self, api: &Api, number: u64) -> Result<Pull> {
        api.get::<WirePull>(api.url(&self.root, &format!("pulls/{number}"))).await.map(Pull::from)
    }

    async fn of_branch(&self, api: &Api, branch: &str) -> Result<Vec<Pull>> {
        let head = format!("{}:{branch}", self.root[1]);
        let pulls =
            api.list::<WirePull>(api.url(&self.root, "pulls"), &[("head", &head), ("state", "all")]).await?;
        // A filter that GitHub cannot read, as after the owner was renamed, is ignored.
        let ours =
            pulls.into_iter().filter(|pull| pull.head.r#ref == branch && pull.head.repo == pull.base.repo);
        Ok(ours.map(Pull::from).collect())
    }

    async fn create(&self, api: &Api, draft: &Draft<'_>) -> Result<Pull> {
        let body = json!({
            "head": draft.branch,
            "base": draft.target,
            "title": draft.title,
            "body": draft.description,
        });
        api.post::<WirePull>(api.url(&self.root, "pulls"), body).await.map(Pull::from)
    }

    async fn comment(&self, api: &Api, number: u64, text: &str) -> Result<()> {
        let url = api.url(&self.root, &format!("issues/{number}/comments"));
        api.post::<IgnoredAny>(url, json!({ "body": text })).await.map(drop)
    }

    async fn reviews(&self, api: &Api, number: u64) -> Result<Vec<Remark>> {
        let reviews =
            api.list::<Review>(api.url(&self.root, &format!("pulls/{number}/reviews")), &[]).await?;
        let remark = |review: Review| {
            let text = review.body.unwrap_or_default();
            let verdict = match &*review.state {
                "APPROVED" => "approved",
                "CHANGES_REQUESTED" => "requested changes",
                "COMMENTED" if !text.is_empty() => "commented",
                _ => return None,
            };
            Some(Remark { author: login(review.user), about: Some(verdict.to_owned()), text })
        };
        Ok(reviews.into_iter().filter_map(remark).collect())
    }

    async fn comments(&self, api: &Api, number: u64) -> Result<Vec<Remark>> {
        let mut comments: Vec<Comment> = Vec::new();
        for kind in ["pulls", "issues"] {
            comments.extend(api.list(api.url(&self.root, &format!("{kind}/{number}/comments")), &[]).await?);
        }
        comments.sort_by(|a, b| a.created_at.cmp(&b.created_at));
        let remark = |comment: Comment| Remark {
            author: login(comment.user),
            about: comment.path.map(|path| match (comment.line, comment.original_line) {
                (Some(line), _) => format!("on {path}:{line}"),
                (None, Some(line)) => format!("on {path}:{line} of an earlier commit"),
                (None, None) => format!("on {path}"),
            }),
            text: comment.body.unwrap_or_default(),
        };
        Ok(comments.into_iter().map(remark).collect())
    }

    async fn checks(&self, api: &Api, pull: &Pull) -> Result<Checks> {
        let of_head = |what| api.url(&self.root, &format!("commits/{}/{what}", pull.head.0));
        let mut checks = Checks::default();
        let runs = api.pages::<CheckRuns>(of_head("check-runs"), &[]).await?;
        for run in runs.into_iter().flat_map(|page| page.check_runs) {
            match run.conclusion.as_deref() {
                None => checks.unfinished += 1,
                Some("success") => checks.passed += 1,
                Some("neutral" | "skipped") => {}
                Some(conclusion) => {
                    // A job of Actions has its check run's id.
                    let is_job = run.app.is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
                    let log = is_job
                        .then(|| Log::At(api.url(&self.root, &format!("actions/jobs/{}/logs", run.id))));
                    let words = [Some(conclusion.to_owned()), run.output.title, run.output.summary];
                    let summary = words.into_iter().flatten().collect::<Vec<_>>().join(". ");
                    checks.failed.push(FailedCheck { name: run.name, summary, log });
                }
            }
        }
        let statuses = api.pages::<Statuses>(of_head("status"), &[]).await?;
        for status in statuses.into_iter().flat_map(|page| page.statuses) {
            match &*status.state {
                "pending" => checks.unfinished += 1,
                "success" => checks.passed += 1,
                _ => checks.failed.push(FailedCheck {
                    name: status.context,
                    summary: status.description.unwrap_or(status.state),
                    log: None,
                }),
            }
        }
        Ok(checks)
    }
}

/// A deleted account is null.
fn login(user: Option<User>) -> String {
    user.map_or_else(|| "someone".to_owned(), |user| user.login)
}

impl From<WirePull> for Pull {
    fn from(pull: WirePull) -> Self {
        let state = match (&*pull.state, pull.merged_at) {
            ("open", _) => State::Open,
            (_, Some(_)) => State::Merged,
            (_, None) => State::Closed,
        };
        Self {
            number: pull.number,
            url: pull.html_url,
            state,
            head: CommitId(pull.head.sha),
            description: pull.body.unwrap_or_default(),
            pipeline: None,
        }
    }
}

#[derive(Deserialize)]
struct WirePull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<String>,
    body: Option<String>,
    head: Head,
    base: Target,
}

#[derive(Deserialize)]
struct Head {
    r#ref: String,
    sha: String,
    /// A deleted fork is null.
    repo: Option<Repo>,
}

#[derive(Deserialize)]
struct Target {
    repo: Option<Repo>,
}

#[derive(Deserialize, PartialEq)]
struct Repo {
    id: u64,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Review {
    user: Option<User>,
    state: String,
    body: Option<String>,
}

#[derive(Deserialize)]
struct Comment {
    user: Option<User>,
    body: Option<String>,
    created_at: String,
    path: Option<String>,
    line: Option<u64>,
    original_line: Option<u64>,
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    output: Output,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    state: String,
    context: String,
    description: Option<String>,
}
