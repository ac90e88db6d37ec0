//! What has come in from the platforms: which events were applied, which could not be, and how far their
//! history has been read.

use jiff::{SignedDuration, Timestamp};
use sqlx::{query, query_scalar};
use threadgate_adapter::{Inbound, Platform};

use super::{Result, Tx, encode, without_nul};
use crate::domain::ids::ConversationId;

/// Far longer than any platform redelivers, or any catch-up reads back.
const MEMORY: SignedDuration = SignedDuration::from_hours(45 * 24);

impl Tx {
    /// False if the event has been applied before.
    pub async fn is_new_event(&mut self, inbound: &Inbound, conversation: ConversationId) -> Result<bool> {
        let insert = query(
            "INSERT INTO inputs (event, conversation, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(event_name(&inbound.thread.platform, &inbound.key))
        .bind(conversation.0)
        .bind(self.millis());
        Ok(insert.execute(&mut self.connection).await?.rows_affected() == 1)
    }

    pub async fn conversation_of_event(
        &mut self,
        platform: &Platform,
        key: &str,
    ) -> Result<Option<ConversationId>> {
        let found =
            query_scalar("SELECT conversation FROM inputs WHERE event = $1").bind(event_name(platform, key));
        Ok(found.fetch_optional(&mut self.connection).await?.map(ConversationId))
    }

    pub async fn park(&mut self, inbound: &Inbound, cause: &str) -> Result<()> {
        query("INSERT INTO parked_inputs (id, input, cause, created_at) VALUES ($1, $2, $3, $4)")
            .bind(self.fresh_id())
            .bind(encode(inbound)?)
            .bind(without_nul(cause))
            .bind(self.millis())
            .execute(&mut self.connection)
            .await?;
        Ok(())
    }

    /// Starts a cooldown. False if one of that name is still running.
    pub async fn begin_cooldown(&mut self, name: &str, length: SignedDuration) -> Result<bool> {
        let begin = query(
            "INSERT INTO cooldowns (name, ends_at) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET ends_at = $2 WHERE cooldowns.ends_at <= $3",
        );
        let begin =
            begin.bind(without_nul(name)).bind((self.now + length).as_millisecond()).bind(self.millis());
        Ok(begin.execute(&mut self.connection).await?.rows_affected() == 1)
    }

    pub async fn forget_old_events(&mut self) -> Result<()> {
        let events =
            query("DELETE FROM inputs WHERE created_at < $1").bind((self.now - MEMORY).as_millisecond());
        events.execute(&mut self.connection).await?;
        query("DELETE FROM cooldowns WHERE ends_at < $1")
            .bind(self.millis())
            .execute(&mut self.connection)
            .await?;
        Ok(())
    }

    /// Never earlier than events are remembered, so a catch-up cannot answer one twice.
    pub async fn checkpoint(&mut self, platform: &Platform) -> Result<Option<Timestamp>> {
        let through =
            query_scalar("SELECT through FROM checkpoints WHERE platform = $1").bind(platform.as_str());
        let through = through.fetch_optional(&mut self.connection).await?;
        let earliest = self.now - MEMORY + SignedDuration::from_hours(24);
        Ok(through.and_then(|millis| Timestamp::from_millisecond(millis).ok()).map(|at| at.max(earliest)))
    }

    pub async fn set_checkpoint(&mut self, platform: &Platform, through: Timestamp) -> Result<()> {
        query("INSERT INTO checkpoints (platform, through) VALUES ($1, $2) ON CONFLICT (platform) DO UPDATE SET through = $2")
            .bind(platform.as_str())
            .bind(through.as_millisecond())
            .execute(&mut self.connection)
            .await?;
        Ok(())
    }
}

fn event_name(platform: &Platform, key: &str) -> String {
    without_nul(&format!("{platform}:{key}"))
}
