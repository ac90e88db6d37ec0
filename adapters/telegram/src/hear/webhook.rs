//! Webhook mode. Telegram repeats an update until it is answered with a 2xx.

use std::convert::Infallible;

use bytes::Bytes;
use futures::future::try_join;
use http::{Request, StatusCode};
use secrecy::ExposeSecret;
use serde::de::IgnoredAny;
use subtle::ConstantTimeEq;
use teloxide::payloads::SetWebhook;
use threadgate_adapter::{ListenError, Unavailable};

use super::Listener;
use crate::Webhook;
use crate::failure::Failure;
use crate::payloads::{SUBSCRIPTION, With};

const SECRET_HEADER: &str = "x-telegram-bot-api-secret-token";

impl Listener<'_> {
    /// The webhook stays set after we stop, so that Telegram keeps what arrives meanwhile.
    pub async fn register(&self, webhook: &Webhook) -> Result<Infallible, ListenError> {
        let secret_token = Some(webhook.secret.expose_secret().to_owned());
        let payload = SetWebhook { secret_token, ..SetWebhook::new(webhook.url.clone()) };
        let request = With { payload, more: SUBSCRIPTION };
        match try_join(self.api.call(&request), self.me()).await {
            Ok((IgnoredAny, me)) => self.announce(me),
            // A name that does not resolve yet may do so later.
            Err(failure) if failure.says(&["failed to resolve host"]) => return Err(failure.into()),
            Err(Failure::Refused(StatusCode::BAD_REQUEST, why)) => {
                return Err(ListenError::Misconfigured(format!(
                    "Telegram refused the webhook ({why}). telegram.webhook_url must be a public https address on \
                     port 443, 80, 88 or 8443, and TELEGRAM_WEBHOOK_SECRET only letters, digits, _ and -."
                )));
            }
            Err(failure) => return Err(failure.into()),
        }
        std::future::pending().await
    }

    pub async fn receive(&self, webhook: &Webhook, request: &Request<Bytes>) -> StatusCode {
        let ours = webhook.secret.expose_secret().as_bytes();
        let theirs = request.headers().get(SECRET_HEADER).filter(|theirs| !theirs.is_empty());
        if !theirs.is_some_and(|theirs| ours.ct_eq(theirs.as_bytes()).into()) {
            return StatusCode::UNAUTHORIZED;
        }
        let Ok(update) = serde_json::from_slice(request.body()) else { return StatusCode::BAD_REQUEST };
        let Ok(me) = self.me().await else { return StatusCode::SERVICE_UNAVAILABLE };
        match self.deliver(me, vec![update]).await {
            Ok(()) => StatusCode::OK,
            Err(Unavailable) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}
