//! Letters that are not yet shown as wanted, and the platforms' names for those that are.

use std::collections::BTreeMap;

use sqlx::{query, query_as, query_scalar};
use threadgate_adapter::{MessageId, Platform};

use super::{Handoff, Result, Tx, decode, encode};
use crate::domain::ids::PostId;
use crate::domain::letter::{About, Letter};

/// One version of a letter.
#[derive(Debug)]
pub struct Parcel {
    pub letter: Letter,
    pub version: i64,
    /// It was stored before this start, so some of it may have been sent.
    pub is_inherited: bool,
}

impl Tx {
    /// A letter that replaces one still waiting keeps that one's place.
    pub async fn enqueue(&mut self, letter: Letter) -> Result<()> {
        let version = self.fresh_id();
        query(
            "INSERT INTO outbox (id, position, version, letter) VALUES ($1, $2, $2, $3)
             ON CONFLICT (id) DO UPDATE SET version = $2, letter = $3",
        )
        .bind(letter.id.0)
        .bind(version)
        .bind(encode(&letter)?)
        .execute(&mut self.connection)
        .await?;
        self.handoffs.push(Handoff::Deliver(Box::new(Parcel { letter, version, is_inherited: false })));
        Ok(())
    }

    /// Leaves a newer version of the letter waiting.
    pub async fn dequeue(&mut self, post: PostId, version: i64) -> Result<()> {
        let delete = query("DELETE FROM outbox WHERE id = $1 AND version = $2");
        delete.bind(post.0).bind(version).execute(&mut self.connection).await?;
        Ok(())
    }

    /// Hands over all that an earlier daemon left unsent.
    pub async fn claim_outbox(&mut self) -> Result<usize> {
        let rows: Vec<(i64, String)> = query_as("SELECT version, letter FROM outbox ORDER BY position")
            .fetch_all(&mut self.connection)
            .await?;
        let claimed = rows.len();
        for (version, letter) in rows {
            match decode(letter) {
                Ok(letter) => self.handoffs.push(Handoff::Deliver(Box::new(Parcel {
                    letter,
                    version,
                    is_inherited: true,
                }))),
                Err(error) => tracing::error!(version, %error, "a stored letter is skipped"),
            }
        }
        Ok(claimed)
    }

    pub(super) async fn newest_version(&mut self) -> Result<i64> {
        Ok(query_scalar("SELECT COALESCE(MAX(version), 0) FROM outbox")
            .fetch_one(&mut self.connection)
            .await?)
    }

    pub async fn remember_post(
        &mut self,
        (post, part): (PostId, u8),
        platform: &Platform,
        message: &MessageId,
        about: &About,
    ) -> Result<()> {
        query(
            "INSERT INTO posts (post, part, platform, message, about) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (post, part) DO UPDATE SET message = $4, about = $5",
        )
        .bind(post.0)
        .bind(i64::from(part))
        .bind(platform.as_str())
        .bind(message.as_str())
        .bind(encode(about)?)
        .execute(&mut self.connection)
        .await?;
        Ok(())
    }

    /// The messages that show a letter, by part.
    pub async fn messages_of(&mut self, post: PostId) -> Result<BTreeMap<u8, MessageId>> {
        let parts =
            query_as::<_, (i64, String)>("SELECT part, message FROM posts WHERE post = $1").bind(post.0);
        let parts = parts.fetch_all(&mut self.connection).await?;
        Ok(parts.into_iter().map(|(part, message)| (part as u8, MessageId::new(message))).collect())
    }

    /// `None` if the message is not ours.
    pub async fn about(&mut self, platform: &Platform, message: &MessageId) -> Result<Option<About>> {
        let about = query_scalar::<_, String>("SELECT about FROM posts WHERE platform = $1 AND message = $2");
        let about = about.bind(platform.as_str()).bind(message.as_str());
        about.fetch_optional(&mut self.connection).await?.map(decode).transpose()
    }
}
