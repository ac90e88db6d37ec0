//! Carries teloxide's payloads to the Bot API.
//!
//! teloxide's own sender sleeps for ten seconds on any 5xx, hides the status code and has one timeout
//! for every call, so the request itself is made here.

use std::time::Duration;

use reqwest::{Client, RequestBuilder, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use teloxide::Bot;
use teloxide::requests::Payload;
use url::Url;

use crate::address::MessageIds;
use crate::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A long poll gets this on top of its own wait, after which its connection counts as dead.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

/// Not `Debug`, because [`Bot`] would print the token.
#[derive(Clone)]
pub struct Api {
    pub bot: Bot,
    pub ids: MessageIds,
}

#[derive(Deserialize)]
struct Envelope<T> {
    result: Option<T>,
    description: Option<String>,
    #[serde(default)]
    parameters: Value,
}

impl Api {
    pub fn new(mut url: Url, token: &SecretString) -> Self {
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty();
        }
        let client = Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would hand the token to another host, as the referrer.
            .redirect(redirect::Policy::custom(|attempt| {
                attempt.error("telegram.api_url redirects elsewhere")
            }))
            .build()
            .expect("the bundled TLS roots are valid");
        let token = token.expose_secret().trim();
        Self { bot: Bot::with_client(token, client).set_api_url(url), ids: MessageIds::for_token(token) }
    }

    /// Reads only as much of the result as `T` asks for.
    pub async fn call<T: DeserializeOwned>(
        &self,
        payload: &(impl Payload + Serialize),
    ) -> Result<T, Failure> {
        let timeout = CALL_TIMEOUT + payload.timeout_hint().unwrap_or_default();
        self.send(self.request(payload).timeout(timeout).json(payload)).await
    }

    /// A request to the payload's method, with no body yet.
    pub fn request<P: Payload>(&self, _: &P) -> RequestBuilder {
        let base = self.bot.api_url();
        let url = format!("{}/bot{}/{}", base.as_str().trim_end_matches('/'), self.bot.token(), P::NAME);
        self.bot.client().post(url)
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let response = request.send().await?;
        let status = response.status();
        match serde_json::from_slice(&response.bytes().await?) {
            Ok(Envelope { result: Some(result), .. }) => Ok(result),
            Ok(Envelope { description: Some(description), parameters, .. }) => {
                // A proxy may quote the path that it was asked for.
                let description = description.replace(self.bot.token(), "TOKEN");
                Err(Failure::refusal(status, description, serde_json::from_value(parameters).ok()))
            }
            Ok(_) | Err(_) => Err(Failure::unreadable(status)),
        }
    }
}
