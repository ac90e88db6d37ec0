//! The Bot API's HTTP surface: paths, encodings, the shape of errors, and injected faults.

use std::time::Duration;

use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::world::{World, merge};
use super::{TOKEN, methods, spec, updates};
use crate::{CallKind, Fault, File, Watched};

/// One of the Bot API's errors.
pub struct Refusal {
    code: u16,
    description: String,
    parameters: Value,
    /// A correct bot could have known that this would be refused.
    is_violation: bool,
}

impl Refusal {
    pub fn new(code: u16, description: impl Into<String>) -> Self {
        Self { code, description: description.into(), parameters: Value::Null, is_violation: false }
    }

    pub fn bad_request(why: impl AsRef<str>) -> Self {
        Self::new(400, format!("Bad Request: {}", why.as_ref()))
    }

    pub fn retry_after(wait: Duration) -> Self {
        let seconds = wait.as_millis().div_ceil(1000).max(1);
        Self::new(429, format!("Too Many Requests: retry after {seconds}"))
            .with(json!({ "retry_after": seconds }))
    }

    pub fn with(self, parameters: Value) -> Self {
        Self { parameters, ..self }
    }

    pub fn violation(self) -> Self {
        Self { is_violation: true, ..self }
    }
}

pub fn respond(outcome: Result<Value, Refusal>) -> Response {
    match outcome {
        Ok(result) => Json(json!({ "ok": true, "result": result })).into_response(),
        Err(Refusal { code, description, parameters, .. }) => {
            let mut body = json!({ "ok": false, "error_code": code, "description": description });
            merge(&mut body, json!({ "parameters": parameters }));
            (StatusCode::from_u16(code).expect("an HTTP status"), Json(body)).into_response()
        }
    }
}

pub fn routes(world: Watched<World>) -> Router {
    Router::new()
        .route("/bot{token}/{method}", post(call))
        .route("/file/bot{token}/{*path}", get(download))
        .fallback(|| async { respond(Err(Refusal::new(404, "Not Found"))) })
        .layer(DefaultBodyLimit::disable())
        .with_state(world)
}

async fn call(
    State(world): State<Watched<World>>,
    Path((token, method)): Path<(String, String)>,
    request: Request,
) -> Response {
    if token != TOKEN {
        return respond(Err(Refusal::new(401, "Unauthorized")));
    }
    // A bot that is killed in mid-request leaves a broken body.
    let Some((body, file)) = decode(request).await else { return StatusCode::BAD_REQUEST.into_response() };
    for problem in spec::check_request(&method, &body) {
        world.read(|world| world.violate(problem));
    }
    let name = method.to_ascii_lowercase();
    let kind = match name.as_str() {
        "getupdates" => return updates::poll(&world, &body).await,
        "sendmessage" | "sendrichmessage" | "senddocument" => CallKind::Post,
        "editmessagetext" => CallKind::Edit,
        "sendmessagedraft" => CallKind::Stream,
        _ => CallKind::Other,
    };
    let perform = || {
        let outcome = methods::perform(&world, &name, &body, file);
        if let Err(Refusal { is_violation: true, description, .. }) = &outcome {
            world.read(|world| world.violate(format!("{method}: {description}")));
        }
        respond(outcome)
    };
    // Recorded in the documentation's spelling, though Telegram takes any.
    let method = method.char_indices().map(|(at, c)| if at == 0 { c.to_ascii_lowercase() } else { c });
    suffer(&world, kind, &method.collect::<String>(), &body, perform).await
}

async fn download(
    State(world): State<Watched<World>>,
    Path((token, path)): Path<(String, String)>,
) -> Response {
    let position = path.strip_prefix("documents/file_").and_then(|id| id.parse::<usize>().ok());
    let file = world.read(|world| world.files.get(position?).cloned()).filter(|_| token == TOKEN);
    let serve = || match file {
        Some(file) => file.bytes.into_response(),
        None => respond(Err(Refusal::new(404, "Not Found"))),
    };
    suffer(&world, CallKind::Download, "download", &json!({ "path": path }), serve).await
}

/// Records the call, and performs it unless a fault is due.
async fn suffer(
    world: &Watched<World>,
    kind: CallKind,
    method: &str,
    body: &Value,
    perform: impl FnOnce() -> Response,
) -> Response {
    let refusal = match world.read(|world| world.stage.change(|scene| scene.begin_call(kind, method, body))) {
        None => return perform(),
        Some(Fault::LostResponse) => {
            perform();
            return Fault::broken_response();
        }
        Some(Fault::Hang) => return std::future::pending().await,
        Some(Fault::BadGateway) => {
            return (StatusCode::BAD_GATEWAY, "<h1>502 Bad Gateway</h1>").into_response();
        }
        Some(Fault::RateLimited(wait)) => Refusal::retry_after(wait),
        Some(Fault::BadMarkup) => {
            Refusal::bad_request("can't parse entities: unexpected end at byte offset 0")
        }
        Some(Fault::Refused) if kind == CallKind::Stream => Refusal::bad_request("TEXTDRAFT_PEER_INVALID"),
        Some(Fault::Refused) => Refusal::new(403, "Forbidden: bot was blocked by the user"),
    };
    respond(Err(refusal))
}

async fn decode(request: Request) -> Option<(Value, Option<File>)> {
    if !request.headers().get(header::CONTENT_TYPE)?.as_bytes().starts_with(b"multipart/") {
        return Some((Json::<Value>::from_request(request, &()).await.ok()?.0, None));
    }
    let mut form = Multipart::from_request(request, &()).await.ok()?;
    let (mut body, mut file) = (json!({}), None);
    while let Some(field) = form.next_field().await.ok()? {
        let key = field.name()?.to_owned();
        body[&key] = if let Some(name) = field.file_name().map(str::to_owned) {
            let media_type = field.content_type().unwrap_or("application/octet-stream").to_owned();
            file = Some(File { name, media_type, bytes: field.bytes().await.ok()? });
            json!(format!("attach://{key}"))
        } else {
            let text = field.text().await.ok()?;
            serde_json::from_str(&text).ok().filter(|_| key != "caption").unwrap_or(Value::String(text))
        };
    }
    Some((body, file))
}
