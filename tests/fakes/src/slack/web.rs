//! The HTTP side: tokens, rate limits, injected faults and file transfers.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::extract::{DefaultBodyLimit, Path, Query, State, WebSocketUpgrade};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::{Value, json};

use super::methods::Refusal;
use super::workspace::{Workspace, merge, text};
use super::{APP_TOKEN, BOT_TOKEN, TICKET, delivery, spec};
use crate::{CallKind, Fault, Watched};

const MINUTE: Duration = Duration::from_secs(60);

type Arguments = Query<HashMap<String, String>>;

pub fn routes(workspace: Watched<Workspace>) -> Router {
    Router::new()
        .route("/api/{method}", any(call))
        .route("/link", get(link))
        .route("/files/{id}", get(download))
        .route(&format!("/upload/{TICKET}/{{id}}"), post(upload))
        .layer(DefaultBodyLimit::disable())
        .with_state(workspace)
}

async fn call(
    State(workspace): State<Watched<Workspace>>,
    Path(method): Path<String>,
    Query(query): Arguments,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let is_json = !body.is_empty();
    let arguments = if is_json { serde_json::from_slice(&body).unwrap_or_default() } else { json!(query) };
    let kind = match method.as_str() {
        "chat.postMessage" | "chat.postEphemeral" | "files.completeUploadExternal" => CallKind::Post,
        "chat.update" => CallKind::Edit,
        "chat.startStream" | "chat.appendStream" | "chat.stopStream" => CallKind::Stream,
        _ => CallKind::Other,
    };
    let stage = workspace.read(|workspace| workspace.stage.clone());
    let fault = stage.change(|scene| {
        scene.violations.extend(spec::check(&method, &arguments, is_json));
        scene.begin_call(kind, &method, &arguments)
    });
    let fault = fault.or_else(|| workspace.change(|workspace| workspace.method_faults.remove(&method)));
    let (expected, other) =
        if method == "apps.connections.open" { (APP_TOKEN, BOT_TOKEN) } else { (BOT_TOKEN, APP_TOKEN) };
    if !bears(&headers, expected) {
        return refusal(if bears(&headers, other) { "not_allowed_token_type" } else { "invalid_auth" });
    }
    suffer(fault, kind, || {
        workspace.change(|workspace| {
            if let Some(wait) = workspace.throttle(&method, &arguments) {
                return rate_limited(wait);
            }
            match workspace.call(&method, &arguments) {
                Ok(mut response) => {
                    merge(&mut response, json!({ "ok": true }));
                    Json(response).into_response()
                }
                Err(Refusal::Ordinary(code)) => refusal(code),
                Err(Refusal::Breach(code, why)) => {
                    stage.change(|scene| scene.violations.push(format!("{method}: {code}: {why}")));
                    refusal(code)
                }
            }
        })
    })
    .await
}

async fn suffer(fault: Option<Fault>, kind: CallKind, respond: impl FnOnce() -> Response) -> Response {
    match fault {
        None => respond(),
        Some(Fault::RateLimited(wait)) => rate_limited(wait),
        Some(Fault::BadGateway) => (StatusCode::BAD_GATEWAY, Html("<h1>Bad Gateway</h1>")).into_response(),
        Some(Fault::LostResponse) => {
            respond();
            Fault::broken_response()
        }
        Some(Fault::Hang) => std::future::pending().await,
        Some(Fault::BadMarkup) => refusal("invalid_blocks"),
        Some(Fault::Refused) => match kind {
            CallKind::Post => refusal("restricted_action"),
            CallKind::Edit => refusal("posting_to_channel_denied"),
            CallKind::Stream => refusal("channel_type_not_supported"),
            CallKind::Download => StatusCode::FORBIDDEN.into_response(),
            CallKind::Other => refusal("access_denied"),
        },
    }
}

impl Workspace {
    /// Slack tolerates bursts, so a method is refused at twice the calls a minute that its tier promises.
    fn throttle(&mut self, method: &str, arguments: &Value) -> Option<Duration> {
        let (bucket, promised) = match method {
            "chat.postMessage" => (text(&arguments["channel"]), 60),
            "chat.startStream" | "chat.stopStream" => (method, 20),
            "chat.update" | "chat.delete" | "agents.sessions.setStatus" | "users.conversations" => {
                (method, 50)
            }
            _ if method.starts_with("conversations.") => (method, 50),
            _ => (method, 100),
        };
        let calls = self.recent_calls.entry(bucket.to_owned()).or_default();
        calls.retain(|at| at.elapsed() < MINUTE);
        if calls.len() >= 2 * promised {
            return calls.front().map(|oldest| MINUTE.saturating_sub(oldest.elapsed()));
        }
        calls.push_back(Instant::now());
        None
    }
}

/// A ticket works once.
async fn link(
    State(workspace): State<Watched<Workspace>>,
    Query(query): Arguments,
    upgrade: WebSocketUpgrade,
) -> Response {
    if !query
        .get("ticket")
        .is_some_and(|ticket| workspace.change(|workspace| workspace.tickets.remove(ticket)))
    {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    upgrade.on_upgrade(|socket| delivery::serve_socket(socket, workspace))
}

async fn download(
    State(workspace): State<Watched<Workspace>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Response {
    let begin = |workspace: &Workspace| {
        workspace
            .stage
            .change(|scene| scene.begin_call(CallKind::Download, "download", &json!({ "file": id })))
    };
    suffer(workspace.read(begin), CallKind::Download, || {
        workspace.read(|workspace| match workspace.files.get(&id) {
            _ if workspace.withholds_files || !bears(&headers, BOT_TOKEN) => {
                Html("<h1>Sign in</h1>").into_response()
            }
            Some(stored) => {
                ([(CONTENT_TYPE, stored.file.media_type.clone())], stored.file.bytes.clone()).into_response()
            }
            None => StatusCode::NOT_FOUND.into_response(),
        })
    })
    .await
}

async fn upload(
    State(workspace): State<Watched<Workspace>>,
    Path(id): Path<String>,
    bytes: Bytes,
) -> StatusCode {
    workspace.change(|workspace| match workspace.files.get_mut(&id) {
        Some(stored) => {
            stored.file.bytes = bytes;
            StatusCode::OK
        }
        None => StatusCode::NOT_FOUND,
    })
}

fn bears(headers: &HeaderMap, token: &str) -> bool {
    headers.get(AUTHORIZATION).is_some_and(|found| *found == format!("Bearer {token}"))
}

fn refusal(code: &str) -> Response {
    Json(json!({ "ok": false, "error": code })).into_response()
}

fn rate_limited(wait: Duration) -> Response {
    let seconds = wait.as_millis().div_ceil(1000).to_string();
    (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, seconds)], refusal("ratelimited")).into_response()
}
