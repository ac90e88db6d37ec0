//! The REST API's HTTP surface: paths, encodings, the shape of errors, rate limits and injected faults.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Path, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use bytes::Bytes;
use serde_json::{Value, json};

use super::routes::{self, Route};
use super::world::{self, World};
use super::{TOKEN, gateway, limits, spec};
use crate::{CallKind, Fault, File, Watched};

pub struct Call {
    /// The variable parts of the path.
    pub path: Vec<String>,
    pub query: HashMap<String, String>,
    pub body: Value,
    pub file: Option<Bytes>,
    pub arrived: Instant,
}

impl Call {
    pub fn id(&self, position: usize) -> u64 {
        world::id(&self.path[position])
    }
}

/// One of Discord's errors.
pub struct Refusal {
    status: u16,
    code: u32,
    message: String,
    /// A correct bot could have known that this would be refused.
    is_violation: bool,
}

impl Refusal {
    pub fn new(status: u16, code: u32, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), is_violation: false }
    }

    pub fn violation(self) -> Self {
        Self { is_violation: true, ..self }
    }

    pub fn invalid_body(why: impl AsRef<str>) -> Self {
        Self::new(400, 50035, format!("Invalid Form Body: {}", why.as_ref())).violation()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("an HTTP status");
        (status, Json(json!({ "code": self.code, "message": self.message }))).into_response()
    }
}

pub fn routes(world: Watched<World>) -> Router {
    Router::new()
        .route("/api/v10/{*path}", any(api))
        .route("/gateway/{host}", get(gateway::accept))
        .route("/attachments/{channel}/{id}", get(download))
        .layer(DefaultBodyLimit::disable())
        .with_state(world)
}

async fn api(State(world): State<Watched<World>>, Path(path): Path<String>, request: Request) -> Response {
    let arrived = Instant::now();
    let Some((route, path)) = routes::find(request.method().as_str(), &path) else {
        world.read(|world| world.violate(format!("no such route: {} /{path}", request.method())));
        return Refusal::new(404, 0, "404: Not Found").into_response();
    };
    let headers = request.headers().clone();
    let says = |name, start: &str| {
        headers.get(name).is_some_and(|value| value.as_bytes().starts_with(start.as_bytes()))
    };
    if !route.is_for_interaction() && !says(header::AUTHORIZATION, &format!("Bot {TOKEN}")) {
        return Refusal::new(401, 0, "401: Unauthorized").into_response();
    }
    if !says(header::USER_AGENT, "DiscordBot (") {
        world.read(|world| world.violate("the User-Agent is not a bot's"));
    }
    let is_multipart = says(header::CONTENT_TYPE, "multipart/form-data");
    let query = serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).unwrap_or_default();
    // A bot that is killed in mid-request leaves a broken body.
    let Some((body, file)) = decode(request, is_multipart).await else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    let call = Call { path, query, body, file, arrived };
    for problem in spec::check(route, &call) {
        world.read(|world| world.violate(format!("{}: {problem}", route.name())));
    }
    suffer(&world, route.kind, &route.name(), &call.body, || {
        world.change(|world| perform(world, route, &call))
    })
    .await
}

fn perform(world: &mut World, route: &Route, call: &Call) -> Response {
    if !route.is_for_interaction()
        && let Err(wait) = world.limits.take(String::new(), limits::GLOBAL)
    {
        return rate_limited(wait, true);
    }
    let mut headers = HeaderMap::new();
    if matches!(route.kind, CallKind::Post | CallKind::Edit) {
        let allowance = match world.limits.take(format!("{} {}", route.method, call.id(0)), limits::MESSAGES)
        {
            Ok(allowance) => allowance,
            Err(wait) => return rate_limited(wait, false),
        };
        let mut set = |name, value: String| headers.insert(name, value.parse().expect("a number"));
        set("x-ratelimit-limit", limits::MESSAGES.burst.to_string());
        set("x-ratelimit-remaining", allowance.remaining.to_string());
        set("x-ratelimit-reset-after", format!("{:.3}", allowance.reset_after.as_secs_f64() + 0.001));
    }
    match (route.perform)(world, call) {
        Ok(Value::Null) => (StatusCode::NO_CONTENT, headers).into_response(),
        Ok(result) => (headers, Json(result)).into_response(),
        Err(refusal) => {
            if refusal.is_violation {
                world.violate(format!("{}: {}", route.name(), refusal.message));
            }
            (headers, refusal).into_response()
        }
    }
}

async fn download(
    State(world): State<Watched<World>>,
    Path((_, id)): Path<(u64, u64)>,
    headers: HeaderMap,
) -> Response {
    if headers.contains_key(header::AUTHORIZATION) {
        world.read(|world| world.violate("the token was sent to the file server"));
    }
    let serve = || match world.read(|world| world.files.get(&id).cloned()) {
        Some(File { bytes, .. }) => bytes.into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    };
    suffer(&world, CallKind::Download, "GET /attachments", &Value::Null, serve).await
}

/// Records the call, and performs it unless a fault is due.
async fn suffer(
    world: &Watched<World>,
    kind: CallKind,
    name: &str,
    body: &Value,
    perform: impl FnOnce() -> Response,
) -> Response {
    let Some(fault) = world.read(|world| world.stage.change(|scene| scene.begin_call(kind, name, body)))
    else {
        return perform();
    };
    match fault {
        Fault::RateLimited(wait) => rate_limited(wait, false),
        Fault::BadMarkup => Refusal::invalid_body("content").into_response(),
        Fault::Refused => Refusal::new(403, 50013, "Missing Permissions").into_response(),
        Fault::BadGateway => (StatusCode::BAD_GATEWAY, "upstream connect error").into_response(),
        Fault::Hang => std::future::pending().await,
        Fault::LostResponse => {
            perform();
            Fault::broken_response()
        }
    }
}

fn rate_limited(wait: Duration, global: bool) -> Response {
    let headers = [
        ("retry-after", wait.as_millis().div_ceil(1000).to_string()),
        ("x-ratelimit-scope", if global { "global" } else { "user" }.to_owned()),
    ];
    let body = json!({
        "message": "You are being rate limited.", "retry_after": wait.as_secs_f64(), "global": global,
    });
    (StatusCode::TOO_MANY_REQUESTS, headers, Json(body)).into_response()
}

async fn decode(request: Request, is_multipart: bool) -> Option<(Value, Option<Bytes>)> {
    if !is_multipart {
        let body = Bytes::from_request(request, &()).await.ok()?;
        return Some((if body.is_empty() { Value::Null } else { serde_json::from_slice(&body).ok()? }, None));
    }
    let mut form = Multipart::from_request(request, &()).await.ok()?;
    let (mut body, mut file) = (Value::Null, None);
    while let Some(field) = form.next_field().await.ok()? {
        match (field.name()?, field.file_name()) {
            ("payload_json", None) => body = serde_json::from_slice(&field.bytes().await.ok()?).ok()?,
            ("files[0]", Some(_)) => file = Some(field.bytes().await.ok()?),
            _ => return None,
        }
    }
    Some((body, file))
}
