//! Writes records to a file, a page at a time, so that neither the store nor memory is held up by them.

use futures::FutureExt;
use threadgate_adapter::Upload;
use tokio::io::AsyncWriteExt;

use super::{Runs, draft_in, internal};
use crate::agent::RunError;
use crate::domain::export::{Records, step_text};
use crate::store::{self, Tx, outlasting_outages};

/// One step can hold megabytes of output.
const STEPS_A_PAGE: i64 = 8;
const EVENTS_A_PAGE: i64 = 500;

impl Runs {
    pub(super) async fn export(&self, of: Records) -> Result<Upload, RunError> {
        let folder = self.files.join("exports");
        let (file, draft) = draft_in(&folder).await.map_err(internal)?.into_parts();
        let (mut file, mut after) = (tokio::fs::File::from_std(file), 0);
        loop {
            let read = || self.store.read((), move |tx, ()| page(tx, of, after).boxed());
            let lines = outlasting_outages(read).await.map_err(internal)?;
            let Some((last, _)) = lines.last() else { break };
            after = *last;
            let text: String = lines.into_iter().map(|(_, text)| text).collect();
            file.write_all(text.as_bytes()).await.map_err(internal)?;
        }
        file.sync_all().await.map_err(internal)?;
        let name = match of {
            Records::Steps(task) => format!("{task}-steps.txt"),
            Records::Audit => "audit.jsonl".to_owned(),
        };
        let path = folder.join(&name);
        draft.persist(&path).map_err(internal)?;
        Ok(Upload { name, path })
    }
}

/// Each record's position, and its text.
async fn page(tx: &mut Tx, of: Records, after: i64) -> store::Result<Vec<(i64, String)>> {
    match of {
        Records::Steps(task) => {
            let steps = tx.steps_after(task, after, STEPS_A_PAGE).await?;
            Ok(steps.iter().map(|(number, entry)| (*number, step_text(entry))).collect())
        }
        Records::Audit => {
            let records = tx.audit_after(after, EVENTS_A_PAGE).await?;
            records.iter().map(|record| Ok((record.id, serde_json::to_string(record)? + "\n"))).collect()
        }
    }
}
