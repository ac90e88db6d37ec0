//! Fetches what a request refers to: the thread's earlier messages, and files, which are streamed to disk.

use std::path::Path;
use std::time::Duration;

use futures::TryStreamExt;
use futures::future::join_all;
use threadgate_adapter::{Adapter, Earlier, MessageId, SendError, Thread};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::{Runs, draft_in};
use crate::agent::takes_images;
use crate::attachments::Kind;
use crate::domain::conversation::Gathered;
use crate::domain::excerpt::{byte_size, excerpt};
use crate::domain::transcript::SentFile;
use crate::engine::platforms::persistently;

/// The parts of a paste or an album come well within this of each other.
const LINGER: Duration = Duration::from_millis(700);
const HISTORY: usize = 100;
const EARLIER_FILES: usize = 5;

impl Runs {
    /// What cannot be had is named among the problems, and the rest goes ahead.
    pub(super) async fn gather(
        &self,
        thread: &Thread,
        linger: bool,
        history_before: Option<&MessageId>,
        files: &[SentFile],
        folder: &Path,
    ) -> Gathered {
        if linger {
            tokio::time::sleep(LINGER).await;
        }
        let mut gathered = Gathered::default();
        if let Some((before, link)) = history_before.zip(self.rules.platforms.link(&thread.platform)) {
            match persistently(|| link.adapter.history(thread, before, HISTORY)).await {
                Ok(history) => gathered = self.read_history(thread, history, files, folder).await,
                Err(error) => gathered
                    .problems
                    .push(format!("I could not read this thread's earlier messages: {error}")),
            }
        }
        for (file, outcome) in
            files.iter().zip(join_all(files.iter().map(|file| self.fetch(file, folder))).await)
        {
            match outcome {
                Ok(Kind::Speech(words)) => gathered.speech.push(format!("(voice note) {words}")),
                Ok(Kind::Text | Kind::Image) => gathered.files.push(file.clone()),
                Err(cause) => {
                    let (name, cause) = (excerpt(&file.source.name, 80), cause.trim_end_matches('.'));
                    gathered.problems.push(format!("I could not read {name}: {cause}."));
                }
            }
        }
        gathered
    }

    /// The newest files come along. Nobody asked for them, so only the model is told of one that is unreadable.
    async fn read_history(
        &self,
        thread: &Thread,
        history: Vec<Earlier>,
        sent: &[SentFile],
        folder: &Path,
    ) -> Gathered {
        let (mut gathered, mut numbers) = (Gathered::default(), 1..=EARLIER_FILES);
        for Earlier { mut quote, attachments } in history.into_iter().rev() {
            // A voice note is left out, since its words would pass for the requester's.
            let wanted = attachments.into_iter().filter(|source| {
                let is_sound = source.media_type.as_ref().is_some_and(|kind| kind.starts_with("audio/"));
                !is_sound && sent.iter().all(|file| file.source != *source)
            });
            for (source, number) in wanted.zip(&mut numbers) {
                let file =
                    SentFile { name: format!("earlier-{number}"), platform: thread.platform.clone(), source };
                let outcome = self.fetch(&file, folder).await;
                quote.text += &match &outcome {
                    Ok(_) => format!("\n[{} is saved as {}]", file.source.name, file.name),
                    Err(cause) => format!("\n[{} cannot be read: {cause}]", file.source.name),
                };
                gathered.files.extend(matches!(outcome, Ok(Kind::Text | Kind::Image)).then_some(file));
            }
            gathered.history.insert(0, quote);
        }
        gathered
    }

    async fn fetch(&self, file: &SentFile, folder: &Path) -> Result<Kind, String> {
        let link = self.rules.platforms.link(&file.platform).ok_or("its platform is switched off")?;
        let path = folder.join(&file.name);
        if !tokio::fs::try_exists(&path).await.unwrap_or(false) {
            let most =
                self.rules.policy.limits.attachment_bytes.min(link.adapter.capabilities().largest_download);
            persistently(|| download(&*link.adapter, file, most, folder))
                .await
                .map_err(|error| error.to_string())?;
        }
        let prepared = self.tools.decoder.prepare(&path, file.source.media_type.as_deref()).await;
        match prepared.map_err(|unreadable| unreadable.to_string())? {
            Kind::Image if !takes_images(&self.model) => {
                Err(format!("the model {} cannot see images", self.model.id))
            }
            kind => Ok(kind),
        }
    }
}

async fn download(adapter: &dyn Adapter, file: &SentFile, most: u64, folder: &Path) -> Result<(), SendError> {
    let too_large = || SendError::Rejected(format!("it is larger than the limit of {}", byte_size(most)));
    let unsaved =
        |error: std::io::Error| SendError::Rejected(format!("it could not be saved ({})", error.kind()));
    if file.source.size.is_some_and(|size| size > most) {
        return Err(too_large());
    }
    let (draft, draft_path) = draft_in(folder).await.map_err(unsaved)?.into_parts();
    let mut draft = BufWriter::with_capacity(256 << 10, tokio::fs::File::from_std(draft));
    let (mut chunks, mut size) = (adapter.download(&file.source).await?, 0);
    while let Some(chunk) = chunks.try_next().await? {
        size += chunk.len() as u64;
        if size > most {
            return Err(too_large());
        }
        draft.write_all(&chunk).await.map_err(unsaved)?;
    }
    draft.flush().await.map_err(unsaved)?;
    draft.get_ref().sync_all().await.map_err(unsaved)?;
    draft_path.persist(folder.join(&file.name)).map_err(|failure| unsaved(failure.error))
}
