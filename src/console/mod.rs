//! The daemon's HTTP side: health checks, and the platforms' webhooks.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::FutureExt;
use serde_json::json;

use crate::engine::Endpoint;
use crate::store::Store;

const LARGEST_WEBHOOK: usize = 4 << 20;

struct Parts {
    store: Store,
    endpoints: Vec<Endpoint>,
}

pub fn router(store: Store, endpoints: Vec<Endpoint>) -> Router {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/webhooks/{platform}", post(webhook))
        .with_state(Arc::new(Parts { store, endpoints }))
}

/// Ready when the store answers and every platform is connected.
async fn readiness(State(parts): State<Arc<Parts>>) -> Response {
    let store = parts.store.read((), |tx, ()| tx.next_task_id().boxed()).await.is_ok();
    let platforms: serde_json::Map<_, _> =
        parts.endpoints.iter().map(|it| (it.platform().to_string(), it.is_connected().into())).collect();
    let ready = store && platforms.values().all(|connected| connected == true);
    let status = if ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, Json(json!({ "ready": ready, "store": store, "platforms": platforms }))).into_response()
}

async fn webhook(
    State(parts): State<Arc<Parts>>,
    Path(platform): Path<String>,
    request: Request,
) -> Result<Response, StatusCode> {
    let endpoint =
        parts.endpoints.iter().find(|it| it.platform().as_str() == platform).ok_or(StatusCode::NOT_FOUND)?;
    let (head, body) = request.into_parts();
    let body =
        axum::body::to_bytes(body, LARGEST_WEBHOOK).await.map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let response = endpoint.webhook(Request::from_parts(head, body)).await.ok_or(StatusCode::NOT_FOUND)?;
    Ok(response.map(Body::from))
}
