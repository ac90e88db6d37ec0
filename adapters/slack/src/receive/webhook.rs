//! Webhook mode: one signed endpoint for both events and interactions.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use slack_morphism::prelude::SlackInteractionResponse;
use slack_morphism::signature_verifier::SlackEventSignatureVerifier as Verifier;
use threadgate_adapter::Inbox;

use super::{Receiver, parse};
use crate::Transport;
use crate::payload::Payload;

/// Events come as JSON, and interactions as a form with the JSON in this field.
#[derive(Deserialize)]
struct InteractionForm {
    payload: String,
}

impl Receiver {
    pub async fn webhook(&self, inbox: &Arc<dyn Inbox>, request: Request<Bytes>) -> Option<Response<Bytes>> {
        let Transport::Webhook { signing_secret } = &self.transport else { return None };
        let Some(body) = verified_body(&request, signing_secret) else {
            tracing::warn!(
                "refused a Slack webhook with a wrong signature or time: check SLACK_SIGNING_SECRET"
            );
            return Some(empty(StatusCode::UNAUTHORIZED));
        };
        let payload = if header(&request, CONTENT_TYPE.as_str()).is_some_and(|found| found.contains("json")) {
            parse(body)
        } else {
            serde_urlencoded::from_str(body)
                .map_or(Payload::Other, |form: InteractionForm| parse(&form.payload))
        };
        if let Payload::UrlVerification { challenge } = payload {
            return Some(json(&serde_json::json!({ "challenge": challenge })));
        }
        Some(match self.handle(inbox, payload).await {
            Some(SlackInteractionResponse::Empty) => empty(StatusCode::OK),
            Some(response) => json(&response),
            None => empty(StatusCode::SERVICE_UNAVAILABLE),
        })
    }
}

/// The body, if Slack signed it within the last five minutes.
fn verified_body<'a>(request: &'a Request<Bytes>, secret: &SecretString) -> Option<&'a str> {
    let signature = header(request, Verifier::SLACK_SIGNED_HASH_HEADER)?;
    let time = header(request, Verifier::SLACK_SIGNED_TIMESTAMP)?;
    let body = str::from_utf8(request.body()).ok()?;
    Verifier::new(&secret.expose_secret().into()).verify(signature, body, time).ok().map(|()| body)
}

fn header<'a>(request: &'a Request<Bytes>, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

fn empty(status: StatusCode) -> Response<Bytes> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

fn json(body: &impl serde::Serialize) -> Response<Bytes> {
    let Ok(body) = serde_json::to_vec(body) else { return empty(StatusCode::INTERNAL_SERVER_ERROR) };
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
