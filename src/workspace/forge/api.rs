//! HTTP as both forges speak it: a bearer token, JSON, numbered pages and rate limits.

use std::error::Error;
use std::io;
use std::time::Duration;

use jiff::Timestamp;
use reqwest13::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LINK};
use reqwest13::{Client, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::config::ForgeKind;
use crate::workspace::error::{Result, WorkspaceError, failed_to};

const PATIENCE: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A person waits for the answer, so a longer wait is theirs to decide on.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const MOST_PAGES: u32 = 20;
const MOST_BYTES: usize = 16 << 20;
const COMPLAINT_CHARS: usize = 300;

pub struct Api {
    kind: ForgeKind,
    base: Url,
    token: SecretString,
    client: Client,
}

impl Api {
    pub async fn new(kind: ForgeKind, base: Url, token: SecretString) -> Result<Self> {
        // An error only says that it was installed already.
        #[expect(deprecated, reason = "ring is the only provider built")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // It drops the token at a redirect to another host, as to where GitHub stores logs.
        let builder = Client::builder().user_agent("threadgate").timeout(PATIENCE);
        let builder = if base.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
        // Building reads the system's certificates.
        let built = tokio::task::spawn_blocking(|| builder.build()).await.map_err(io::Error::other);
        let client =
            built.map_err(failed_to("make an HTTP client"))?.map_err(|error| unreachable(kind, error))?;
        Ok(Self { kind, base, token, client })
    }

    /// Each of `names` is one segment, whatever it holds. `path` is our own text.
    pub fn url(&self, names: &[String], path: &str) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(names).extend(path.split('/'));
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        self.json(self.send(url, None).await?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, url: Url, body: Value) -> Result<T> {
        self.json(self.send(url, Some(body)).await?).await
    }

    pub async fn list<T: DeserializeOwned>(&self, url: Url, query: &[(&str, &str)]) -> Result<Vec<T>> {
        Ok(self.pages::<Vec<T>>(url, query).await?.into_iter().flatten().collect())
    }

    /// Pages are asked for by number, so that no answer can send the token to another address.
    pub async fn pages<T: DeserializeOwned>(&self, mut url: Url, query: &[(&str, &str)]) -> Result<Vec<T>> {
        url.query_pairs_mut().extend_pairs(query).append_pair("per_page", "100");
        let mut pages = Vec::new();
        for number in 1..=MOST_PAGES {
            let mut url = url.clone();
            url.query_pairs_mut().append_pair("page", &number.to_string());
            let response = self.send(url, None).await?;
            let has_more =
                header(response.headers(), LINK.as_str()).is_some_and(|to| to.contains("rel=\"next\""));
            pages.push(self.json(response).await?);
            if !has_more {
                break;
            }
        }
        Ok(pages)
    }

    /// The end of a text of any length.
    pub async fn tail(&self, url: Url, most: usize) -> Result<String> {
        let (mut response, mut bytes) = (self.send(url, None).await?, Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(self.kind, error))? {
            bytes.extend_from_slice(&chunk);
            bytes.drain(..bytes.len().saturating_sub(most));
        }
        Ok(self.masked(&String::from_utf8_lossy(&bytes)))
    }

    /// What is posted is sent again only after a rate limit, which says that it was not taken.
    async fn send(&self, url: Url, body: Option<Value>) -> Result<Response> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let request = match &body {
                Some(body) => self
                    .client
                    .post(url.clone())
                    .header(CONTENT_TYPE, "application/json")
                    .body(body.to_string()),
                None => self.client.get(url.clone()),
            };
            let request = request.bearer_auth(self.token.expose_secret()).header(ACCEPT, "application/json");
            let retry = body.is_none().then_some(FIRST_PAUSE * attempt);
            let (error, pause) = match request.send().await {
                Ok(response) if response.status().is_success() => return Ok(response),
                Ok(response) => match rate_limit(&response) {
                    Some(wait) => {
                        let minutes = wait.as_secs().div_ceil(60).max(1);
                        (self.error(format!("is limiting requests. Try again in {minutes} min")), Some(wait))
                    }
                    None => {
                        let retry = retry.filter(|_| response.status().is_server_error());
                        (self.refusal(response).await, retry)
                    }
                },
                Err(error) => {
                    let retry = retry.filter(|_| !error.is_timeout());
                    (unreachable(self.kind, error), retry)
                }
            };
            match pause.filter(|pause| attempt < ATTEMPTS && *pause <= LONGEST_PAUSE) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(error),
            }
        }
    }

    async fn json<T: DeserializeOwned>(&self, mut response: Response) -> Result<T> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(self.kind, error))? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MOST_BYTES {
                return Err(self.error(format!("sent an answer of more than {MOST_BYTES} bytes")));
            }
        }
        serde_json::from_slice(&bytes).map_err(|error| {
            self.error(format!("sent an answer that is not its API's ({error}). Check `forge_url`"))
        })
    }

    async fn refusal(&self, response: Response) -> WorkspaceError {
        let status = response.status();
        let body: Value = self.json(response).await.unwrap_or_default();
        let details = body["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|error| error.get("message").unwrap_or(error));
        let words = [&body["message"], &body["error"], &body["error_description"]]
            .into_iter()
            .chain(details)
            .filter(|part| !part.is_null());
        let words: Vec<_> =
            words.map(|part| part.as_str().map_or_else(|| part.to_string(), str::to_owned)).collect();
        let complaint: String = self.masked(&words.join(": ")).chars().take(COMPLAINT_CHARS).collect();
        let advice = match status {
            StatusCode::UNAUTHORIZED => ". Renew the token that `forge_token_env` names",
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => ". Check that the token may use this repository",
            _ => "",
        };
        self.error(format!("answered {} {complaint}", status.as_u16()).trim_end().to_owned() + advice)
    }

    fn error(&self, problem: String) -> WorkspaceError {
        WorkspaceError::Forge { forge: self.kind.name(), problem: self.masked(&problem) }
    }

    fn masked(&self, text: &str) -> String {
        text.replace(self.token.expose_secret(), "***")
    }
}

/// Without the URL, since that of a log is signed.
fn unreachable(kind: ForgeKind, error: reqwest13::Error) -> WorkspaceError {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    WorkspaceError::Forge {
        forge: kind.name(),
        problem: format!("could not be reached: {}", cause.unwrap_or(&error)),
    }
}

/// How long to wait, if this is a rate limit. GitHub also answers one with 403.
fn rate_limit(response: &Response) -> Option<Duration> {
    let number = |name| header(response.headers(), name)?.parse::<u64>().ok();
    let until_reset = || {
        let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0))?;
        Some(reset.saturating_sub(Timestamp::now().as_second().unsigned_abs()))
    };
    let told = number("retry-after").or_else(until_reset);
    match response.status() {
        StatusCode::TOO_MANY_REQUESTS => told.or(Some(60)),
        StatusCode::FORBIDDEN => told,
        _ => None,
    }
    .map(Duration::from_secs)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
