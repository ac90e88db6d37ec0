//! What the providers share: the token, faults and numbered pages.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{AUTHORIZATION, LINK};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::Value;

use super::project::Project;
use super::{Call, Fault, Kind, Shared, Surprise, TOKEN, git, github, gitlab};

pub struct Request {
    pub method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// One provider's REST API.
pub trait Api: Sync {
    /// `None` is a 404. `path` is what follows the API's root, with its escapes kept.
    fn route<'a>(&self, request: &'a Request, path: &[&'a str]) -> Option<(Call, Action<'a>)>;
    fn error(&self, status: StatusCode) -> Response;
    fn rate_limited(&self, wait: Duration) -> Response;
}

/// `None` is a 404.
pub type Action<'a> = Box<dyn FnOnce(&mut Project) -> Option<Response> + Send + 'a>;

pub fn route<'a>(
    call: Call,
    action: impl FnOnce(&mut Project) -> Option<Response> + Send + 'a,
) -> Option<(Call, Action<'a>)> {
    Some((call, Box::new(action)))
}

pub(super) fn routes(shared: Arc<Shared>) -> Router {
    Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(shared)
}

/// Its links are signed, so it has no business with the token.
pub(super) fn log_store(shared: Arc<Shared>) -> Router {
    Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
        shared.project.change(|project| {
            if headers.contains_key(AUTHORIZATION) {
                project.violations.push("the token followed a redirect to another host".to_owned());
            }
            project.log(&uri.path()[1..]).ok_or(StatusCode::NOT_FOUND)
        })
    })
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let request = Request { method, uri, headers, body };
    let Some(path) = request.uri.path().strip_prefix(shared.kind.api_path()) else {
        return git::answer(&shared, &request).await;
    };
    let api = shared.api();
    if request.header("authorization").strip_prefix("Bearer ") != Some(TOKEN) {
        return api.error(StatusCode::UNAUTHORIZED);
    }
    if shared.kind == Kind::GitHub && request.header("user-agent").is_empty() {
        return api.error(StatusCode::FORBIDDEN);
    }
    let path: Vec<_> = path.split('/').skip(1).collect();
    let Some((call, action)) = api.route(&request, &path) else { return api.error(StatusCode::NOT_FOUND) };
    let perform = || shared.project.change(|project| action(project.refreshed()));
    shared.suffer(call, || perform().unwrap_or_else(|| api.error(StatusCode::NOT_FOUND))).await
}

impl Shared {
    fn api(&self) -> &'static dyn Api {
        match self.kind {
            Kind::GitHub => &github::GitHub,
            Kind::GitLab => &gitlab::GitLab,
        }
    }

    /// Performs a call as far as the fault that is due lets it.
    pub(super) async fn suffer(&self, call: Call, perform: impl FnOnce() -> Response) -> Response {
        let fault = self.next_fault(call);
        let response = match fault {
            None | Some(Fault::Unanswered) => perform(),
            Some(Fault::LostResponse) => {
                drop(perform());
                crate::Fault::broken_response()
            }
            Some(Fault::RateLimited(wait)) => self.api().rate_limited(wait),
            Some(Fault::BadGateway) => (StatusCode::BAD_GATEWAY, "<h1>502 Bad Gateway</h1>").into_response(),
            Some(Fault::Refused) => self.api().error(StatusCode::FORBIDDEN),
        };
        self.project.change(|project| project.calls.push(call));
        if fault == Some(Fault::Unanswered) { std::future::pending().await } else { response }
    }

    fn next_fault(&self, call: Call) -> Option<Fault> {
        let mut surprises = self.surprises.lock().expect("no panic under the lock");
        let due = surprises.iter().position(|(kind, _)| *kind == call)?;
        match surprises.remove(due)?.1 {
            Surprise::Fault(fault) => Some(fault),
            Surprise::Meanwhile(meanwhile) => {
                meanwhile();
                None
            }
        }
    }
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.queries().remove(name)
    }

    fn queries(&self) -> HashMap<String, String> {
        serde_urlencoded::from_str(self.uri.query().unwrap_or_default()).unwrap_or_default()
    }

    /// A text in the JSON body. One that is missing is empty.
    pub fn field(&self, name: &str) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        body[name].as_str().unwrap_or_default().to_owned()
    }

    /// The page that is asked for, as `wrap` presents it, with a link to the next.
    pub fn page(
        &self,
        site: &str,
        usual_size: usize,
        items: Vec<Value>,
        wrap: impl FnOnce(&[Value]) -> Value,
    ) -> Response {
        let number = |name| self.query(name)?.parse::<usize>().ok().filter(|number| *number > 0);
        let (size, page) = (number("per_page").unwrap_or(usual_size).min(100), number("page").unwrap_or(1));
        let mut response = Json(wrap(items.chunks(size).nth(page - 1).unwrap_or_default())).into_response();
        if page * size < items.len() {
            let mut query = self.queries();
            query.insert("page".to_owned(), (page + 1).to_string());
            let query = serde_urlencoded::to_string(query).expect("plain pairs");
            let link = format!("<{site}{}?{query}>; rel=\"next\"", self.uri.path());
            response.headers_mut().insert(LINK, link.parse().expect("a valid header"));
        }
        response
    }
}

pub fn reply(status: StatusCode, body: Value) -> Response {
    (status, Json(body)).into_response()
}
