//! One client for every provider. A request is cancelled by dropping its future.

mod failure;
mod price;
mod provider;
mod reply;
mod request;

use std::time::Duration;

use futures::StreamExt;
use genai::ServiceTarget;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent, StreamEnd};
use threadgate_adapter::Backoff;
use tokio::sync::OnceCell;
use tracing::Dispatch;
use tracing::instrument::WithSubscriber;

use self::failure::Failure;
pub use self::failure::ModelError;
pub use self::price::price_of;
pub use self::provider::takes_images;
pub use self::reply::Completion;
pub use self::request::{Image, Message, Prompt, reply_bytes};
use super::Journal;
use crate::config::ModelConfig;

/// How long a provider is waited for.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// The wait after the first failure. Each later one is twice as long.
    pub first_wait: Duration,
    /// How long a response may be silent. Models think, and local ones load, without a word.
    pub silence: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { first_wait: Duration::from_millis(600), silence: Duration::from_secs(300) }
    }
}

pub struct Model {
    pub config: ModelConfig,
    target: ServiceTarget,
    options: ChatOptions,
    patience: Patience,
    client: OnceCell<genai::Client>,
}

impl Model {
    pub fn new(config: &ModelConfig, patience: Patience) -> anyhow::Result<Self> {
        Ok(Self {
            config: config.clone(),
            target: provider::target(config)?,
            options: provider::options(config, patience.silence)?,
            patience,
            client: OnceCell::new(),
        })
    }

    /// Asks for one reply, whose text goes to the journal's preview as it is written.
    pub async fn complete(
        &self,
        prompt: &Prompt<'_>,
        journal: &dyn Journal,
    ) -> Result<Completion, ModelError> {
        let mut backoff = Backoff::new(self.patience.first_wait, Duration::MAX);
        loop {
            let mut previewed = false;
            let preview = |text: &str| {
                previewed = true;
                journal.preview(text);
            };
            let streamed = self.stream(request::build(prompt, &self.config), preview).await;
            let failure = match streamed.and_then(|end| Completion::read(end, prompt, &self.config)) {
                Ok(completion) => return Ok(completion),
                Err(failure) => failure,
            };
            if previewed {
                journal.clear_preview();
            }
            let error = failure.explain(&self.config);
            let wait = failure.next_wait(&mut backoff);
            tracing::warn!(model = self.config.name, %error, retry_in = ?wait, "a model request failed");
            tokio::time::sleep(wait.ok_or(error)?).await;
        }
    }

    async fn stream(
        &self,
        request: ChatRequest,
        mut preview: impl FnMut(&str),
    ) -> Result<StreamEnd, Failure> {
        let client = self.client.get_or_try_init(|| provider::connect(&self.config)).await?;
        let mut events =
            client.exec_chat_stream(self.target.clone(), request, Some(&self.options)).await?.stream;
        // genai would log error bodies as they come, and a provider may repeat the key in one.
        while let Some(event) = events.next().with_subscriber(Dispatch::none()).await {
            match event? {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => preview(&chunk.content),
                ChatStreamEvent::End(end) => return Ok(end),
                _ => {}
            }
        }
        Err(Failure::cut_short())
    }
}
