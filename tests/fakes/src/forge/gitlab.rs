//! GitLab's REST API: <https://docs.gitlab.com/api/rest/>.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Call;
use super::http::{Action, Api, Request, reply, route};
use super::project::{Comment, Job, Outcome, Project, Pull, State, Verdict, time_of};
use crate::remote::PROJECT;

const PAGE: usize = 20;
const TITLE_CHARS: usize = 255;
const PROJECT_ID: u64 = 7;
/// Some of the lines that GitLab runs as commands.
const QUICK_ACTIONS: [&str; 5] = ["/merge", "/approve", "/close", "/assign", "/target_branch"];

pub struct GitLab;

impl Api for GitLab {
    fn route<'a>(&self, request: &'a Request, path: &[&'a str]) -> Option<(Call, Action<'a>)> {
        let ["projects", project, path @ ..] = path else { return None };
        if *project != PROJECT.replace('/', "%2F") && *project != PROJECT_ID.to_string() {
            return None;
        }
        let list = |it: &Project, items| Some(request.page(&it.site, PAGE, items, |page| json!(page)));
        match (request.method.as_str(), path) {
            ("GET", ["merge_requests"]) => route(Call::Find, move |it| list(it, find(it, request))),
            ("POST", ["merge_requests"]) => route(Call::Open, move |it| Some(open(it, request))),
            ("GET", &["merge_requests", number]) => {
                route(Call::Find, move |it| Some(reply(StatusCode::OK, in_full(it, it.pull(number)?))))
            }
            ("GET", &["merge_requests", number, "approvals"]) => route(Call::ReadReviews, move |it| {
                let approvals =
                    it.pull(number)?.reviews.iter().filter(|(_, said)| *said == Verdict::Approved);
                let people: Vec<_> =
                    approvals.map(|(author, _)| json!({ "user": { "username": author } })).collect();
                Some(reply(StatusCode::OK, json!({ "approved_by": people })))
            }),
            ("GET", &["merge_requests", number, "reviewers"]) => route(Call::ReadReviews, move |it| {
                list(it, it.pull(number)?.reviews.iter().map(reviewer).collect())
            }),
            ("GET", &["merge_requests", number, "discussions"]) => {
                route(Call::ReadComments, move |it| list(it, discussions(it.pull(number)?)))
            }
            ("POST", &["merge_requests", number, "notes"]) => route(Call::Comment, move |it| {
                let text = request.field("body");
                note_quick_actions(it, &text);
                let (id, said) = it.comment(number, &text)?;
                Some(reply(StatusCode::CREATED, note((id, &said))))
            }),
            ("GET", &["pipelines", pipeline, kind @ ("jobs" | "bridges")]) => {
                route(Call::ReadJobs, move |it| {
                    let commit = &it.jobs.get(pipeline.parse::<usize>().ok()?)?.commit;
                    list(it, it.jobs_of(commit, kind == "bridges").into_iter().rev().map(job).collect())
                })
            }
            ("GET", &["jobs", job, "trace"]) => {
                route(Call::ReadLog, move |it| Some(it.log(job)?.into_response()))
            }
            _ => None,
        }
    }

    fn error(&self, status: StatusCode) -> Response {
        let body = match status {
            StatusCode::FORBIDDEN => json!({
                "error": "insufficient_scope",
                "error_description": "The request requires higher privileges than provided by the access token.",
                "scope": "api",
            }),
            _ => json!({ "message": status.to_string() }),
        };
        reply(status, body)
    }

    fn rate_limited(&self, wait: Duration) -> Response {
        (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, wait.as_secs().to_string())], "Retry later\n")
            .into_response()
    }
}

/// The newest first, and those from forks too.
fn find(project: &Project, request: &Request) -> Vec<Value> {
    let filters = ["state", "source_branch"].map(|name| (name, request.query(name).filter(|it| it != "all")));
    let passes = |found: &Value| {
        filters.iter().all(|(name, wanted)| wanted.as_ref().is_none_or(|wanted| found[name] == *wanted))
    };
    project.pulls.iter().rev().map(|pull| in_brief(project, pull)).filter(passes).collect()
}

fn open(project: &mut Project, request: &Request) -> Response {
    let [source, target, title, description] =
        ["source_branch", "target_branch", "title", "description"].map(|name| request.field(name));
    let wrong = |field: &str, problem: &str| {
        reply(StatusCode::BAD_REQUEST, json!({ "message": { field: [problem] } }))
    };
    if title.trim().is_empty() {
        return wrong("title", "can't be blank");
    }
    if title.chars().count() > TITLE_CHARS {
        return wrong("title", "is too long (maximum is 255 characters)");
    }
    for (field, branch) in [("source_branch", &source), ("target_branch", &target)] {
        if project.remote.tip(branch).is_none() {
            return wrong(field, "does not exist");
        }
    }
    if let Some(Pull { number, .. }) = project.rival(&source, &target) {
        let message = format!("Another open merge request already exists for this source branch: !{number}");
        return reply(StatusCode::CONFLICT, json!({ "message": [message] }));
    }
    note_quick_actions(project, &description);
    let opened = project.open(&source, &target, &title, &description);
    reply(StatusCode::CREATED, in_full(project, &opened))
}

fn note_quick_actions(project: &mut Project, text: &str) {
    for line in text.replace('\r', "").trim_start().lines().map(str::to_lowercase) {
        if line.trim_end().split(' ').next().is_some_and(|word| QUICK_ACTIONS.contains(&word)) {
            project.violations.push(format!("the quick action {line} ran with the token's rights"));
        }
    }
}

fn in_brief(project: &Project, pull: &Pull) -> Value {
    let state = match pull.state {
        State::Open => "opened",
        State::Merged => "merged",
        State::Closed => "closed",
    };
    json!({
        "id": 9000 + pull.number,
        "iid": pull.number,
        "web_url": format!("{}/{PROJECT}/-/merge_requests/{}", project.site, pull.number),
        "state": state,
        "title": pull.title,
        "description": Some(&pull.description).filter(|text| !text.is_empty()),
        "source_branch": pull.branch,
        "target_branch": pull.target,
        "source_project_id": PROJECT_ID + u64::from(pull.is_from_fork),
        "target_project_id": PROJECT_ID,
        "sha": pull.head,
    })
}

/// A pipeline has the id of its first job.
fn in_full(project: &Project, pull: &Pull) -> Value {
    let pipeline = project.jobs.iter().position(|job| job.commit == pull.head);
    let mut full = in_brief(project, pull);
    full["head_pipeline"] = json!(pipeline.map(|id| json!({ "id": id, "project_id": PROJECT_ID })));
    full
}

fn reviewer((author, verdict): &(String, Verdict)) -> Value {
    let state = match verdict {
        Verdict::Approved => "approved",
        Verdict::ChangesRequested => "requested_changes",
    };
    json!({ "user": { "username": author }, "state": state })
}

/// GitLab's own notes are among them.
fn discussions(pull: &Pull) -> Vec<Value> {
    let event = json!({ "author": { "username": super::BOT }, "body": "added 1 commit", "system": true });
    let notes = [event].into_iter().chain(pull.comments.iter().enumerate().map(note));
    notes.map(|note| json!({ "individual_note": note["position"].is_null(), "notes": [note] })).collect()
}

fn note((id, said): (usize, &Comment)) -> Value {
    let author = json!({ "username": said.author });
    let mut note =
        json!({ "id": id, "author": author, "body": said.text, "system": false, "created_at": time_of(id) });
    if let Some((path, line)) = &said.on {
        note["position"] = json!({ "old_path": path, "new_path": path, "old_line": null, "new_line": line });
        note["resolved"] = json!(false);
    }
    note
}

fn job((id, job): (usize, &Job)) -> Value {
    let (status, reason) = match job.outcome {
        Outcome::Running => ("running", None),
        Outcome::Passed => ("success", None),
        Outcome::Failed(_) => ("failed", Some("script_failure")),
        Outcome::FailedElsewhere => ("failed", None),
    };
    json!({ "id": id, "name": job.name, "status": status, "allow_failure": false, "failure_reason": reason })
}
