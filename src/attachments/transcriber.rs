//! Turns a recording into words, through an OpenAI-compatible transcription endpoint.

use std::path::Path;
use std::time::Duration;

use reqwest::multipart::{Form, Part};
use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;
use url::Url;

use super::Unreadable;

const ROUTE: &str = "/audio/transcriptions";
const MOST_TIME: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub struct Transcriber {
    url: Url,
    model: String,
    api_key: Option<SecretString>,
    client: OnceCell<Client>,
}

#[derive(serde::Deserialize)]
struct Transcript {
    text: String,
}

impl Transcriber {
    /// `url` is the API's base, such as `https://api.openai.com/v1`, or the endpoint itself.
    pub fn new(mut url: Url, model: String, api_key: Option<SecretString>) -> Self {
        url.set_path(&format!("{}{ROUTE}", url.path().trim_end_matches('/').trim_end_matches(ROUTE)));
        Self { url, model, api_key, client: OnceCell::new() }
    }

    pub(super) async fn transcribe(&self, path: &Path, container: infer::Type) -> Result<String, Unreadable> {
        // Endpoints pick their decoder by the file's name, and know Opus only by its container.
        let (extension, media_type) = match container.extension() {
            "opus" => ("ogg", "audio/ogg"),
            other => (other, container.mime_type()),
        };
        let file = Part::file(path).await?.file_name(format!("recording.{extension}")).mime_str(media_type);
        let form = Form::new().text("model", self.model.clone()).part("file", file.map_err(explain)?);
        let words = self.post(form).await.map_err(explain)?.text;
        match words.trim() {
            "" => Err(Unreadable::Silent),
            words => Ok(words.to_owned()),
        }
    }

    async fn post(&self, form: Form) -> reqwest::Result<Transcript> {
        let client =
            self.client.get_or_try_init(async || Client::builder().timeout(MOST_TIME).build()).await?;
        let mut request = client.post(self.url.clone()).multipart(form);
        if let Some(key) = &self.api_key {
            request = request.bearer_auth(key.expose_secret());
        }
        request.send().await?.error_for_status()?.json().await
    }
}

/// Uses neither the URL nor the response's body, since either can hold the key.
fn explain(error: reqwest::Error) -> Unreadable {
    Unreadable::Transcription(match error.status() {
        Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => "refused the configured API key".to_owned(),
        Some(StatusCode::PAYLOAD_TOO_LARGE) => "takes no recording this large; send a shorter one".to_owned(),
        Some(status) => format!("answered {status}"),
        None if error.is_timeout() => format!("did not answer within {} seconds", MOST_TIME.as_secs()),
        None if error.is_decode() => "answered with something other than a transcript".to_owned(),
        None => "could not be reached".to_owned(),
    })
}
