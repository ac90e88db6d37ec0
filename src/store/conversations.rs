//! Conversations, the threads that hold them, and their transcripts.

use sqlx::{query, query_as, query_scalar};
use threadgate_adapter::{Platform, Thread, ThreadId, ThreadKind, UserId};

use super::{Result, StoreError, Tx, decode, encode};
use crate::domain::conversation::Conversation;
use crate::domain::ids::{ConversationId, EntryId};
use crate::domain::transcript::{Entry, Recorded};

/// A run reads back no more than this, so its cost does not grow with history.
const MOST_ENTRIES: i64 = 600;
const MOST_WEIGHT: i64 = 2 << 20;
/// A long tool result is clipped for the model, so it should not crowd out all before it.
const HEAVIEST_ENTRY: usize = 64 << 10;

/// What a conversation is bound to: a thread, or one speaker in a chat with no threads.
#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub thread: &'a Thread,
    pub speaker: &'a UserId,
}

impl Binding<'_> {
    fn speaker(&self) -> &str {
        if self.thread.kind == ThreadKind::Flat { self.speaker.as_str() } else { "" }
    }
}

impl Tx {
    pub async fn conversation(&mut self, id: ConversationId) -> Result<Option<Conversation>> {
        let state = query_scalar::<_, String>("SELECT state FROM conversations WHERE id = $1").bind(id.0);
        state.fetch_optional(&mut self.connection).await?.map(decode).transpose()
    }

    pub async fn existing_conversation(&mut self, id: ConversationId) -> Result<Conversation> {
        self.conversation(id).await?.ok_or_else(|| StoreError::Missing(format!("conversation {id}")))
    }

    pub async fn bound_conversation(&mut self, binding: Binding<'_>) -> Result<Option<Conversation>> {
        let state = query_scalar::<_, String>(
            "SELECT state FROM threads JOIN conversations ON conversations.id = threads.conversation
             WHERE platform = $1 AND thread = $2 AND speaker = $3",
        )
        .bind(binding.thread.platform.as_str())
        .bind(binding.thread.id.as_str())
        .bind(binding.speaker());
        state.fetch_optional(&mut self.connection).await?.map(decode).transpose()
    }

    pub async fn bind(&mut self, binding: Binding<'_>, conversation: ConversationId) -> Result<()> {
        query(
            "INSERT INTO threads (platform, thread, speaker, conversation) VALUES ($1, $2, $3, $4)
             ON CONFLICT (platform, thread, speaker) DO UPDATE SET conversation = $4",
        )
        .bind(binding.thread.platform.as_str())
        .bind(binding.thread.id.as_str())
        .bind(binding.speaker())
        .bind(conversation.0)
        .execute(&mut self.connection)
        .await?;
        Ok(())
    }

    pub async fn rename_chat(
        &mut self,
        place: &str,
        former_place: &str,
        former_thread: &ThreadId,
    ) -> Result<()> {
        query("INSERT INTO renamed_chats (place, former_place, former_thread) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
            .bind(place)
            .bind(former_place)
            .bind(former_thread.as_str())
            .execute(&mut self.connection)
            .await?;
        Ok(())
    }

    /// The access entry and the thread that a chat had before its id changed.
    pub async fn former_names(&mut self, place: &str) -> Result<Option<(String, ThreadId)>> {
        let names = query_as::<_, (String, String)>(
            "SELECT former_place, former_thread FROM renamed_chats WHERE place = $1",
        );
        let names = names.bind(place).fetch_optional(&mut self.connection).await?;
        Ok(names.map(|(place, thread)| (place, ThreadId::new(thread))))
    }

    pub async fn save_conversation(&mut self, conversation: &Conversation) -> Result<()> {
        query(
            "INSERT INTO conversations (id, state, head, updated_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id) DO UPDATE SET state = $2, head = $3, updated_at = $4",
        )
        .bind(conversation.id.0)
        .bind(encode(conversation)?)
        .bind(conversation.head().map(|head| head.0))
        .bind(self.millis())
        .execute(&mut self.connection)
        .await?;
        Ok(())
    }

    /// The threads that hold a conversation, most recently active first.
    pub async fn active_threads(&mut self, platform: &Platform, most: i64) -> Result<Vec<ThreadId>> {
        let threads = query_scalar::<_, String>(
            "SELECT thread FROM threads JOIN conversations ON conversations.id = threads.conversation
             WHERE platform = $1 GROUP BY thread ORDER BY MAX(updated_at) DESC LIMIT $2",
        );
        let threads = threads.bind(platform.as_str()).bind(most).fetch_all(&mut self.connection).await?;
        Ok(threads.into_iter().map(ThreadId::new).collect())
    }

    pub async fn record(&mut self, recorded: &Recorded) -> Result<()> {
        let entry = encode(&recorded.entry)?;
        let weight = match recorded.entry {
            Entry::ToolResult { .. } => entry.len().min(HEAVIEST_ENTRY),
            Entry::Said(_) | Entry::Overheard(_) | Entry::Note(_) | Entry::Reply(_) => entry.len(),
        };
        query(
            "INSERT INTO messages (id, parent, conversation, task, number, created_at, weight, entry)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(recorded.id.0)
        .bind(recorded.parent.map(|parent| parent.0))
        .bind(recorded.conversation.0)
        .bind(recorded.task.map(|task| task.0))
        .bind(recorded.number)
        .bind(self.millis())
        .bind(weight as i64)
        .bind(entry)
        .execute(&mut self.connection)
        .await?;
        Ok(())
    }

    pub async fn entry(&mut self, conversation: ConversationId, id: EntryId) -> Result<Option<Entry>> {
        let entry =
            query_scalar::<_, String>("SELECT entry FROM messages WHERE id = $1 AND conversation = $2");
        entry
            .bind(id.0)
            .bind(conversation.0)
            .fetch_optional(&mut self.connection)
            .await?
            .map(decode)
            .transpose()
    }

    /// The newest entries up to `head`, or with none up to the conversation's own, oldest first.
    pub async fn transcript(
        &mut self,
        conversation: ConversationId,
        head: Option<EntryId>,
    ) -> Result<Vec<Entry>> {
        let entries = query_scalar::<_, String>(
            "WITH RECURSIVE chain (parent, entry, depth, weight) AS (
                 SELECT parent, entry, 1, weight FROM messages
                 WHERE id = COALESCE($2, (SELECT head FROM conversations WHERE id = $1))
                 UNION ALL
                 SELECT messages.parent, messages.entry, depth + 1, chain.weight + messages.weight
                 FROM chain JOIN messages ON messages.id = chain.parent
                 WHERE depth < $3 AND chain.weight < $4
             )
             SELECT entry FROM chain ORDER BY depth DESC",
        )
        .bind(conversation.0)
        .bind(head.map(|head| head.0))
        .bind(MOST_ENTRIES)
        .bind(MOST_WEIGHT);
        entries.fetch_all(&mut self.connection).await?.into_iter().map(decode).collect()
    }
}
