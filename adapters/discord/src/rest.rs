//! REST calls. serenity builds each request and we send it, because its own client either ignores the
//! configured host and retries without bound, or drops the rate-limit headers.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use reqwest::header::CONTENT_LENGTH;
use reqwest::multipart::Form;
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serenity::http::{DiscordJsonError, LightMethod, RatelimitingBucket, Request, Route};
use threadgate_adapter::SendError;
use url::Url;

use crate::Settings;
use crate::error::CallError;

pub const TIMEOUT: Duration = Duration::from_secs(10);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);

/// One of Discord's rate limits. `None` is the global one.
type Bucket = Option<(LightMethod, RatelimitingBucket)>;

pub struct Rest {
    api_url: Url,
    token: SecretString,
    client: LazyLock<Client>,
    /// When each spent bucket refills. Too many 429s get an address banned, so we do not provoke them.
    spent: Mutex<HashMap<Bucket, Instant>>,
}

impl Rest {
    pub fn new(settings: Settings) -> Self {
        let token = settings.token.expose_secret().trim();
        Self {
            api_url: settings.api_url,
            token: token.strip_prefix("Bot ").unwrap_or(token).into(),
            client: LazyLock::new(Client::new),
            spent: Mutex::default(),
        }
    }

    pub fn token(&self) -> &SecretString {
        &self.token
    }

    /// For addresses outside the API, which must not be sent the token.
    pub fn anonymous(&self) -> &Client {
        &self.client
    }

    pub async fn get<T: DeserializeOwned>(&self, route: Route<'_>) -> Result<T, CallError> {
        read(self.call(Request::new(route, LightMethod::Get)).await?).await
    }

    /// Sends `body` as JSON. An empty response reads as `null`.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: LightMethod,
        route: Route<'_>,
        body: &impl Serialize,
    ) -> Result<T, CallError> {
        let body = serde_json::to_vec(body).expect("request bodies are plain data");
        read(self.call(Request::new(route, method).body(Some(body))).await?).await
    }

    /// serenity's own multipart holds whole files in memory.
    pub async fn upload<T: DeserializeOwned>(&self, route: Route<'_>, form: Form) -> Result<T, CallError> {
        let request = Request::new(route, LightMethod::Post);
        let bucket = bucket(&request);
        let mut request = self.authorize(request)?.build().map_err(CallError::from_transport)?;
        request.headers_mut().remove(CONTENT_LENGTH);
        let request = RequestBuilder::from_parts(self.client.clone(), request);
        read(self.execute(bucket, request.multipart(form).timeout(UPLOAD_TIMEOUT)).await?).await
    }

    pub async fn call(&self, request: Request<'_>) -> Result<Response, CallError> {
        self.execute(bucket(&request), self.authorize(request)?.timeout(TIMEOUT)).await
    }

    fn authorize(&self, request: Request<'_>) -> Result<RequestBuilder, CallError> {
        let authorization = format!("Bot {}", self.token.expose_secret());
        // Only a token that no header can hold fails here.
        request.build(&self.client, &authorization, Some(self.api_url.as_str())).map_err(|_| {
            CallError::Refused { status: StatusCode::UNAUTHORIZED, code: 0, reason: String::new() }
        })
    }

    async fn execute(&self, bucket: Bucket, request: RequestBuilder) -> Result<Response, CallError> {
        if let Some(wait) = self.wait_for(bucket) {
            return Err(CallError::Failed(SendError::Throttled(wait)));
        }
        let response = request.send().await.map_err(CallError::from_transport)?;
        let status = response.status();
        if status == StatusCode::TOO_MANY_REQUESTS {
            let header = seconds(&response, "retry-after");
            let limit: RateLimit = read(response).await.unwrap_or_default();
            let wait = limit.retry_after.and_then(duration).or(header).unwrap_or(Duration::from_secs(1));
            if limit.global {
                self.note_spent(None, wait);
            }
            return Err(CallError::Failed(SendError::Throttled(wait)));
        }
        if bucket.is_some()
            && response.headers().get("x-ratelimit-remaining").is_some_and(|remaining| remaining == "0")
            && let Some(wait) = seconds(&response, "x-ratelimit-reset-after")
        {
            self.note_spent(bucket, wait);
        }
        if status.is_success() {
            Ok(response)
        } else if status.is_client_error() {
            Err(refusal(response).await)
        } else {
            Err(CallError::Failed(SendError::Transient(format!("Discord answered {status}"))))
        }
    }

    fn wait_for(&self, bucket: Bucket) -> Option<Duration> {
        let spent = self.spent.lock().expect("no panic holds the lock");
        let refill = spent.get(&Some(bucket?)).max(spent.get(&None))?;
        refill.checked_duration_since(Instant::now())
    }

    fn note_spent(&self, bucket: Bucket, wait: Duration) {
        let now = Instant::now();
        let mut spent = self.spent.lock().expect("no panic holds the lock");
        spent.retain(|_, refill| *refill > now);
        spent.insert(bucket, now + wait);
    }
}

/// The bucket that a request draws on. Answers to interactions draw on none, not even the global one.
fn bucket(request: &Request<'_>) -> Bucket {
    match request.route_ref() {
        Route::InteractionResponse { .. }
        | Route::WebhookFollowupMessages { .. }
        | Route::WebhookOriginalInteractionResponse { .. } => None,
        route => Some((*request.method_ref(), route.ratelimiting_bucket())),
    }
}

/// Waits out rate limits, for calls that have no outbox to repeat them.
pub async fn patiently<T, Call: Future<Output = Result<T, CallError>>>(
    call: impl Fn() -> Call,
) -> Result<T, CallError> {
    loop {
        match call().await {
            Err(CallError::Failed(SendError::Throttled(wait))) => tokio::time::sleep(wait).await,
            other => return other,
        }
    }
}

pub async fn read<T: DeserializeOwned>(response: Response) -> Result<T, CallError> {
    let body = response.bytes().await.map_err(CallError::from_transport)?;
    serde_json::from_slice(if body.is_empty() { b"null" } else { &body }).map_err(|error| {
        if error.is_data() {
            CallError::Misshapen(std::any::type_name::<T>())
        } else {
            CallError::Failed(SendError::MayHaveLanded("Discord's response is not JSON".to_owned()))
        }
    })
}

async fn refusal(response: Response) -> CallError {
    let status = response.status();
    let Ok(error) = read::<DiscordJsonError>(response).await else {
        return CallError::Refused { status, code: 0, reason: status.to_string() };
    };
    let details = error.errors.iter().map(|field| format!(" ({}: {})", field.path, field.message));
    CallError::Refused { status, code: error.code, reason: error.message + &details.collect::<String>() }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RateLimit {
    retry_after: Option<f64>,
    global: bool,
}

fn seconds(response: &Response, header: &str) -> Option<Duration> {
    duration(response.headers().get(header)?.to_str().ok()?.parse().ok()?)
}

/// No limit of Discord's lasts longer than a day.
fn duration(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().map(|wait| wait.min(Duration::from_hours(24)))
}
