//! GitHub's REST API: <https://docs.github.com/en/rest>.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{LOCATION, RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Call;
use super::http::{Action, Api, Request, reply, route};
use super::project::{Comment, Job, Outcome, Project, Pull, State, Verdict, time_of};
use crate::remote::PROJECT;

const PAGE: usize = 30;
const TITLE_CHARS: usize = 256;
const BODY_CHARS: usize = 65_536;

pub struct GitHub;

impl Api for GitHub {
    fn route<'a>(&self, request: &'a Request, path: &[&'a str]) -> Option<(Call, Action<'a>)> {
        let ["repos", owner, name, path @ ..] = path else { return None };
        if !format!("{owner}/{name}").eq_ignore_ascii_case(PROJECT) {
            return None;
        }
        let list = |it: &Project, items| Some(request.page(&it.site, PAGE, items, |page| json!(page)));
        match (request.method.as_str(), path) {
            ("GET", ["pulls"]) => route(Call::Find, move |it| list(it, find(it, request))),
            ("POST", ["pulls"]) => route(Call::Open, move |it| Some(open(it, request))),
            ("GET", &["pulls", number]) => {
                route(Call::Find, move |it| Some(reply(StatusCode::OK, pull(it, it.pull(number)?))))
            }
            ("GET", &["pulls", number, "reviews"]) => route(Call::ReadReviews, move |it| {
                list(it, it.pull(number)?.reviews.iter().map(review).collect())
            }),
            ("GET", &[kind @ ("pulls" | "issues"), number, "comments"]) => {
                route(Call::ReadComments, move |it| {
                    let all = it.pull(number)?.comments.iter().enumerate();
                    list(
                        it,
                        all.filter(|(_, said)| said.on.is_some() == (kind == "pulls")).map(comment).collect(),
                    )
                })
            }
            ("POST", &["issues", number, "comments"]) => route(Call::Comment, move |it| {
                let text = request.field("body");
                if let Some(refusal) = too_long("body", &text, BODY_CHARS) {
                    return Some(refusal);
                }
                let (id, said) = it.comment(number, &text)?;
                Some(reply(StatusCode::CREATED, comment((id, &said))))
            }),
            ("GET", &["commits", commit, "check-runs"]) => route(Call::ReadJobs, move |it| {
                let runs: Vec<_> = it.jobs_of(commit, false).into_iter().map(check_run).collect();
                let total = runs.len();
                Some(request.page(
                    &it.site,
                    PAGE,
                    runs,
                    |page| json!({ "total_count": total, "check_runs": page }),
                ))
            }),
            ("GET", &["commits", commit, "status"]) => route(Call::ReadJobs, move |it| {
                let statuses: Vec<_> = it.jobs_of(commit, true).into_iter().map(status).collect();
                let state = if statuses.is_empty() { "pending" } else { "failure" };
                Some(request.page(
                    &it.site,
                    PAGE,
                    statuses,
                    |page| json!({ "state": state, "statuses": page }),
                ))
            }),
            ("GET", &["actions", "jobs", job, "logs"]) => route(Call::ReadLog, move |it| {
                let link = format!("{}/{job}?signature=signed", it.log_store);
                it.log(job).map(|_| (StatusCode::FOUND, [(LOCATION, link)]).into_response())
            }),
            _ => None,
        }
    }

    fn error(&self, status: StatusCode) -> Response {
        let message = match status {
            StatusCode::UNAUTHORIZED => "Bad credentials",
            StatusCode::FORBIDDEN => "Resource not accessible by personal access token",
            _ => "Not Found",
        };
        reply(status, json!({ "message": message, "status": status.as_str() }))
    }

    fn rate_limited(&self, wait: Duration) -> Response {
        let refusal =
            reply(StatusCode::FORBIDDEN, json!({ "message": "You have exceeded a secondary rate limit." }));
        ([(RETRY_AFTER, wait.as_secs().to_string())], refusal).into_response()
    }
}

/// The newest first. A `head` that is not `OWNER:BRANCH` filters nothing.
fn find(project: &Project, request: &Request) -> Vec<Value> {
    let state = request.query("state").unwrap_or_else(|| "open".to_owned());
    let head = request.query("head").filter(|head| head.contains(':'));
    let all = project.pulls.iter().rev().map(|found| pull(project, found));
    all.filter(|found| state == "all" || found["state"] == state)
        .filter(|found| head.as_ref().is_none_or(|head| found["head"]["label"] == *head))
        .collect()
}

fn open(project: &mut Project, request: &Request) -> Response {
    let [head, base, title, body] = ["head", "base", "title", "body"].map(|name| request.field(name));
    let wrong = |field, code| invalid(json!({ "resource": "PullRequest", "field": field, "code": code }));
    if title.trim().is_empty() {
        return wrong("title", "missing_field");
    }
    for (field, branch) in [("base", &base), ("head", &head)] {
        if project.remote.tip(branch).is_none() {
            return wrong(field, "invalid");
        }
    }
    if project.remote.git(&["rev-list", &format!("{base}..{head}")]).is_empty() {
        return refused(format!("No commits between {base} and {head}"));
    }
    if project.rival(&head, &base).is_some() {
        return refused(format!("A pull request already exists for team:{head}."));
    }
    too_long("title", &title, TITLE_CHARS).or_else(|| too_long("body", &body, BODY_CHARS)).unwrap_or_else(
        || {
            let opened = project.open(&head, &base, &title, &body);
            reply(StatusCode::CREATED, pull(project, &opened))
        },
    )
}

fn too_long(field: &str, text: &str, most: usize) -> Option<Response> {
    (text.chars().count() > most)
        .then(|| refused(format!("{field} is too long (maximum is {most} characters)")))
}

fn refused(message: String) -> Response {
    invalid(json!({ "resource": "PullRequest", "code": "custom", "message": message }))
}

fn invalid(error: Value) -> Response {
    reply(StatusCode::UNPROCESSABLE_ENTITY, json!({ "message": "Validation Failed", "errors": [error] }))
}

fn pull(project: &Project, pull: &Pull) -> Value {
    let (owner, repo) = if pull.is_from_fork { ("outsider", 2) } else { ("team", 1) };
    let label = format!("{owner}:{}", pull.branch);
    json!({
        "id": 9000 + pull.number,
        "number": pull.number,
        "html_url": format!("{}/{PROJECT}/pull/{}", project.site, pull.number),
        "state": if pull.state == State::Open { "open" } else { "closed" },
        "merged_at": (pull.state == State::Merged).then(|| time_of(0)),
        "title": pull.title,
        "body": Some(&pull.description).filter(|text| !text.is_empty()),
        "head": { "label": label, "ref": pull.branch, "sha": pull.head, "repo": { "id": repo } },
        "base": { "ref": pull.target, "repo": { "id": 1 } },
    })
}

fn review((author, verdict): &(String, Verdict)) -> Value {
    let state = match verdict {
        Verdict::Approved => "APPROVED",
        Verdict::ChangesRequested => "CHANGES_REQUESTED",
    };
    json!({ "user": { "login": author }, "state": state, "body": "" })
}

fn comment((id, said): (usize, &Comment)) -> Value {
    let mut comment =
        json!({ "id": id, "user": { "login": said.author }, "body": said.text, "created_at": time_of(id) });
    if let Some((path, line)) = &said.on {
        comment["path"] = json!(path);
        comment["line"] = json!(line);
        comment["original_line"] = json!(line);
    }
    comment
}

fn check_run((id, job): (usize, &Job)) -> Value {
    let (status, conclusion) = match job.outcome {
        Outcome::Running => ("in_progress", None),
        Outcome::Passed => ("completed", Some("success")),
        Outcome::Failed(_) | Outcome::FailedElsewhere => ("completed", Some("failure")),
    };
    json!({
        "id": id,
        "name": job.name,
        "head_sha": job.commit,
        "status": status,
        "conclusion": conclusion,
        "output": { "title": null, "summary": null },
        "app": { "slug": "github-actions" },
    })
}

fn status((id, job): (usize, &Job)) -> Value {
    json!({ "id": id, "context": job.name, "state": "failure", "description": null })
}
