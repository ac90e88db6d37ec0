//! A scripted model server that speaks each provider's streaming format.
//!
//! A request is answered by the next queued [`Script`], else by the responder, which echoes the last
//! user message until a test replaces it. A history that the provider would refuse gets a 400.
//! Reviews are kept apart: see [`FakeModel::will_review`].

mod anthropic;
mod chat_completions;
mod gemini;
mod hold;
mod ollama;
mod request;
mod responses;
mod review;
mod script;
mod wire;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;

pub use self::hold::Hold;
pub use self::request::{Call, Message, Request, Role};
pub use self::review::Focus;
use self::review::Reviews;
pub use self::script::Script;
use self::wire::{Frame, Wire};
use crate::{Server, Watched};

/// As the configuration spells them.
pub const PROVIDERS: [&str; 5] = ["anthropic", "openai", "openai-compatible", "gemini", "ollama"];

pub struct FakeModel {
    server: Server,
    shared: Arc<Shared>,
}

struct Shared {
    queue: Mutex<VecDeque<Script>>,
    responder: Mutex<Responder>,
    requests: Watched<Vec<Request>>,
    reviews: Reviews,
}

type Responder = Box<dyn FnMut(&Request) -> Script + Send>;

impl FakeModel {
    pub async fn start() -> Self {
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            responder: Mutex::new(Box::new(Script::echo)),
            requests: Watched::default(),
            reviews: Reviews::default(),
        });
        let routes = Router::new().fallback(answer).layer(DefaultBodyLimit::max(32 << 20));
        Self { server: Server::start(|_| routes.with_state(shared.clone())).await, shared }
    }

    /// The `base_url` for one of [`PROVIDERS`], with no trailing slash.
    pub fn base_url(&self, provider: &str) -> String {
        let wire = wire::of(provider).expect("one of PROVIDERS");
        format!("{}/{provider}{}", self.server.url, wire.base_path())
    }

    /// Queues the reply to one request.
    pub fn will(&self, script: Script) -> &Self {
        self.shared.queue.lock().expect("no panic under the lock").push_back(script);
        self
    }

    /// Queues a reply that sends nothing until the hold is released.
    pub fn will_hold(&self, script: Script) -> Hold {
        let hold = Hold::default();
        self.will(script.held(&hold));
        hold
    }

    /// Computes the reply whenever the queue is empty.
    pub fn responds(&self, responder: impl FnMut(&Request) -> Script + Send + 'static) {
        *self.shared.responder.lock().expect("no panic under the lock") = Box::new(responder);
    }

    /// How many queued replies nobody has asked for.
    pub fn unused(&self) -> usize {
        self.shared.queue.lock().expect("no panic under the lock").len()
    }

    /// Every request of a turn or a build so far, refused ones included.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.read(Vec::clone)
    }

    pub fn watched(&self) -> &Watched<Vec<Request>> {
        &self.shared.requests
    }

    /// Waits for a request, counting from 0.
    pub async fn request(&self, index: usize) -> Request {
        self.watched().expect(&format!("model request {index}"), |all| all.get(index).cloned()).await
    }

    /// Waits for the first request in which any message holds this text.
    pub async fn request_mentioning(&self, text: &str) -> Request {
        let find = |all: &Vec<Request>| all.iter().find(|request| request.mentions(text)).cloned();
        self.watched().expect(&format!("a model request that mentions {text:?}"), find).await
    }
}

impl Shared {
    fn script_for(&self, request: &Request) -> Script {
        let queued = self.queue.lock().expect("no panic under the lock").pop_front();
        queued.unwrap_or_else(|| self.responder.lock().expect("no panic under the lock")(request))
    }
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, bytes: Bytes) -> Response {
    let received = Instant::now();
    let target = uri.path_and_query().map_or("", |target| target.as_str());
    let (provider, path) = target.trim_start_matches('/').split_once('/').unwrap_or_default();
    let Some(wire) = wire::of(provider) else { return StatusCode::NOT_FOUND.into_response() };
    let Ok(body) = serde_json::from_slice(&bytes) else { return refuse(wire, 400, "the body is not JSON") };
    let path = format!("/{path}");
    let Some(mut request) = path.strip_prefix(wire.base_path()).and_then(|path| wire.read(path, &body))
    else {
        return refuse(wire, 404, "no such endpoint");
    };
    let key = headers.get(wire.key_header()).and_then(|value| value.to_str().ok());
    request.api_key = key.map(|key| key.trim_start_matches("Bearer").trim().to_owned());
    request.provider = provider.to_owned();
    request.bytes = bytes.len();
    request.body = body;
    request.refused = request.check(wire.rules()).err();

    request.reading_time = received.elapsed();

    let focus = request.focus();
    let script = match (&request.refused, focus) {
        (Some(reason), _) => Script::error(400).with_message(reason),
        (None, Some(focus)) => shared.reviews.script_for(focus),
        (None, None) => shared.script_for(&request),
    };
    let log = if focus.is_some() { &shared.reviews.requests } else { &shared.requests };
    let serial = log.change(|all| {
        all.push(request);
        all.len()
    });
    play(wire, script, serial).await
}

async fn play(wire: &'static dyn Wire, script: Script, serial: usize) -> Response {
    if let Some(hold) = &script.before_first_byte {
        hold.wait().await;
    }
    if let Some(status) = script.status {
        let mut response = refuse(wire, status, &script.message);
        if let Some(wait) = script.retry_after {
            response.headers_mut().insert(RETRY_AFTER, wait.parse().expect("a valid header value"));
        }
        return response;
    }
    let frames = futures::stream::iter(wire::frames(wire, &script, serial)).filter_map(async |frame| {
        match frame {
            Frame::Data(text) => return Some(Ok::<_, Infallible>(text)),
            Frame::Wait(hold) => hold.wait().await,
        }
        None
    });
    ([(CONTENT_TYPE, wire.media_type())], Body::from_stream(frames)).into_response()
}

fn refuse(wire: &dyn Wire, status: u16, message: &str) -> Response {
    let code = StatusCode::from_u16(status).expect("a valid status");
    (code, axum::Json(wire.error(status, message))).into_response()
}
