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
        let Some(secret) = usable_secret(webhook) else {
            return Err(ListenError::Misconfigured(
                "Telegram cannot use TELEGRAM_WEBHOOK_SECRET. Set it to 1 to 256 letters, digits, `_` and `-`."
                    .to_owned(),
            ));
        };
        let payload =
            SetWebhook { secret_token: Some(secret.to_owned()), ..SetWebhook::new(webhook.url.clone()) };
        let request = With { payload, more: SUBSCRIPTION };
        match try_join(self.api.call(&request), self.me()).await {
            Ok((IgnoredAny, me)) => self.announce(me),
            // A name that does not resolve yet may do so later.
            Err(failure) if failure.says(&["failed to resolve host"]) => return Err(failure.into()),
            Err(Failure::Refused(StatusCode::BAD_REQUEST, why)) => {
                return Err(ListenError::Misconfigured(format!(
                    "Telegram refused telegram.webhook_url ({why}). Give a public https address on port 443, \
                     80, 88 or 8443."
                )));
            }
            Err(failure) => return Err(failure.into()),
        }
        std::future::pending().await
    }

    pub async fn receive(&self, webhook: &Webhook, request: &Request<Bytes>) -> StatusCode {
        let secrets = usable_secret(webhook).zip(request.headers().get(SECRET_HEADER));
        if !secrets.is_some_and(|(ours, theirs)| ours.as_bytes().ct_eq(theirs.as_bytes()).into()) {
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

fn usable_secret(webhook: &Webhook) -> Option<&str> {
    let secret = webhook.secret.expose_secret();
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    ((1..=256).contains(&secret.len()) && secret.bytes().all(allowed)).then_some(secret)
}
