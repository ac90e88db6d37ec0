//! The Web API client, and the timeout that slack-morphism lacks.

use std::sync::OnceLock;
use std::time::Duration;

use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use slack_morphism::prelude::*;
use threadgate_adapter::SendError;
use url::Url;

use crate::failure::Failure;

pub const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Api {
    pub url: Url,
    pub token: SlackApiToken,
    /// Built on first use, since reading the system's certificates is slow.
    client: OnceLock<Result<(SlackHyperHttpsConnector, SlackHyperClient), SendError>>,
}

impl Api {
    pub fn new(url: Url, bot_token: &SecretString) -> Self {
        Self { url, token: token(bot_token), client: OnceLock::new() }
    }

    pub fn session(&self) -> Result<SlackClientSession<'_, SlackClientHyperHttpsConnector>, SendError> {
        Ok(self.client()?.open_session(&self.token))
    }

    pub fn client(&self) -> Result<&SlackHyperClient, SendError> {
        Ok(&self.built()?.1)
    }

    /// A client that shares no connections with [`Self::client`], for use on another runtime.
    pub fn separate_client(&self) -> Result<SlackHyperClient, SendError> {
        Ok(self.client_over(self.built()?.0.clone()))
    }

    /// Reads a response into a type of ours, where slack-morphism's drops a field that we need.
    pub async fn get<T: DeserializeOwned + Send>(
        &self,
        method: &str,
        arguments: &[(&str, Option<&str>)],
    ) -> Result<T, Failure> {
        attempt(self.session()?.http_session_api.http_get(method, &arguments.to_vec(), None)).await
    }

    /// Sends a request that slack-morphism's type cannot spell as Slack's reference does.
    pub async fn post<T: DeserializeOwned + Send>(&self, method: &str, body: &Value) -> Result<T, Failure> {
        attempt(self.session()?.http_session_api.http_post(method, body, None)).await
    }

    fn built(&self) -> Result<&(SlackHyperHttpsConnector, SlackHyperClient), SendError> {
        let build = || {
            let mut tcp = HttpConnector::new();
            tcp.enforce_http(false);
            tcp.set_nodelay(true);
            // Shorter than the whole call's, so that failing to connect is known to have had no effect.
            tcp.set_connect_timeout(Some(TIMEOUT / 2));
            #[expect(deprecated, reason = "ring is the one crypto provider in this program")]
            let provider = rustls::crypto::ring::default_provider();
            let tls =
                HttpsConnectorBuilder::new().with_provider_and_native_roots(provider).map_err(|error| {
                    SendError::Rejected(format!("no CA certificates to check Slack's with: {error}"))
                })?;
            let connector = tls.https_or_http().enable_http1().wrap_connector(tcp);
            Ok((connector.clone(), self.client_over(connector)))
        };
        self.client.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    fn client_over(&self, connector: SlackHyperHttpsConnector) -> SlackHyperClient {
        let url = self.url.as_str().trim_end_matches('/');
        SlackClient::new(SlackClientHyperConnector::with_connector(connector).with_slack_api_url(url))
    }
}

pub fn token(secret: &SecretString) -> SlackApiToken {
    SlackApiToken::new(secret.expose_secret().into())
}

/// Every Web API call goes through here.
pub async fn attempt<T>(call: impl Future<Output = ClientResult<T>>) -> Result<T, Failure> {
    Ok(tokio::time::timeout(TIMEOUT, call).await.map_err(Failure::from)??)
}
