//! Conversations, their threads and their transcripts.

use std::assert_matches;

use jiff::SignedDuration;
use threadgate::domain::context::Effect;
use threadgate::domain::conversation::{Conversation, Input};
use threadgate::domain::ids::{ConversationId, EntryId, TaskId};
use threadgate::domain::transcript::{Entry, Recorded};
use threadgate::store::{Binding, StoreError};
use threadgate_adapter::{Platform, Quote, Thread, ThreadId, ThreadKind, UserId};

use super::site::{ODD_TEXT, Site, pass, thread};
use crate::rules::cast::Cast;

const ID: ConversationId = ConversationId(1 << 60);

on_both!(
    a_conversation_is_read_back_with_its_transcript,
    only_a_flat_chat_binds_each_speaker,
    a_transcript_follows_its_own_branch,
    a_transcript_is_bounded_by_count_and_by_weight,
);

fn conversation(id: ConversationId) -> Conversation {
    let cast = Cast::plain();
    Conversation::begin(id, &cast.caller(0, false), None, &cast.policy).unwrap()
}

/// Stores the entries after `parent`, with ids from `first`, and reads the transcript that they end.
async fn extend(site: &Site, parent: Option<i64>, first: i64, entries: Vec<Entry>) -> Vec<Entry> {
    commit!(site, [parent, first, entries], |tx| {
        let mut head = parent.map(EntryId);
        for (number, entry) in (*first..).zip(entries.clone()) {
            let (id, task) = (EntryId(number), parent.map(TaskId));
            tx.record(&Recorded { id, parent: head.replace(id), conversation: ID, task, number, entry })
                .await?;
        }
        tx.transcript(ID, head).await
    })
}

fn notes<T: ToString>(texts: impl IntoIterator<Item = T>) -> Vec<Entry> {
    texts.into_iter().map(|text| Entry::Note(text.to_string())).collect()
}

async fn a_conversation_is_read_back_with_its_transcript(site: &mut Site) {
    let missing = queue!(site, [], |tx| tx.existing_conversation(ID).await).await;
    assert_matches!(missing, Err(StoreError::Missing(_)));
    let (mut cast, mut conversation) = (Cast::plain(), conversation(ID));
    commit!(site, [conversation], |tx| tx.save_conversation(conversation).await);
    assert_eq!(commit!(site, [], |tx| tx.transcript(ID, None).await), []);

    let quote = Quote { author: ODD_TEXT.into(), text: ODD_TEXT.into() };
    let mut context = cast.context();
    conversation.step(Input::Overheard { by: None, quote: quote.clone() }, &mut context).unwrap();
    let Some(Effect::Record(recorded)) = context.effects.pop() else { panic!("nothing was recorded") };
    let (head, entry) = (recorded.id, Entry::Overheard(vec![quote]));
    site.store.write(recorded, |tx, recorded| Box::pin(tx.record(recorded))).await.unwrap();
    commit!(site, [conversation], |tx| tx.save_conversation(conversation).await);

    site.reopen().await;
    assert_eq!(commit!(site, [], |tx| tx.existing_conversation(ID).await), conversation);
    assert_eq!(commit!(site, [], |tx| tx.transcript(ID, None).await), std::slice::from_ref(&entry));
    assert_eq!(
        commit!(site, [head], |tx| tx.transcript(ID, Some(*head)).await),
        std::slice::from_ref(&entry)
    );
    assert_eq!(commit!(site, [head], |tx| tx.entry(ID, *head).await), Some(entry));
    assert_eq!(commit!(site, [head], |tx| tx.entry(ConversationId(2), *head).await), None);
}

async fn only_a_flat_chat_binds_each_speaker(site: &mut Site) {
    let flat = Thread { kind: ThreadKind::Flat, ..thread("telegram", "flat") };
    let shared = Thread { kind: ThreadKind::Shared, ..thread("telegram", "shared") };
    let elsewhere = thread("slack", "flat");
    let bindings =
        [(&flat, "1", 1), (&shared, "1", 2), (&shared, "2", 3), (&flat, "2", 4), (&elsewhere, "1", 5)];
    for (thread, speaker, id) in bindings {
        let (thread, speaker, conversation) = (thread.clone(), UserId::new(speaker), conversation(id.into()));
        pass(SignedDuration::from_secs(1));
        commit!(site, [thread, speaker, conversation], |tx| {
            tx.save_conversation(conversation).await?;
            tx.bind(Binding { thread, speaker }, conversation.id).await
        });
    }
    for (thread, speaker, id) in
        [(&flat, "1", Some(1)), (&flat, "2", Some(4)), (&flat, "3", None), (&shared, "1", Some(3))]
    {
        let (thread, speaker) = (thread.clone(), UserId::new(speaker));
        let bound =
            commit!(site, [thread, speaker], |tx| tx.bound_conversation(Binding { thread, speaker }).await);
        assert_eq!(bound.map(|conversation| conversation.id.0), id);
    }
    for (most, expected) in [(9_i64, &["flat", "shared"][..]), (1, &["flat"])] {
        let active = commit!(site, [most], |tx| tx.active_threads(&Platform::new("telegram"), *most).await);
        assert_eq!(active.iter().map(ThreadId::as_str).collect::<Vec<_>>(), expected);
    }
}

async fn a_transcript_follows_its_own_branch(site: &mut Site) {
    assert_eq!(extend(site, None, 1, notes(["a", "b", "c"])).await, notes(["a", "b", "c"]));
    assert_eq!(extend(site, Some(2), 4, notes(["task"])).await, notes(["a", "b", "task"]));
    assert_eq!(extend(site, Some(3), 5, notes(["d"])).await, notes(["a", "b", "c", "d"]));
}

async fn a_transcript_is_bounded_by_count_and_by_weight(site: &mut Site) {
    assert_eq!(extend(site, None, 1, notes(1..=650)).await, notes(51..=650));

    let result = Entry::ToolResult { call_id: "1".into(), output: "x".repeat(3 << 20) };
    assert_eq!(extend(site, Some(650), 700, vec![result]).await.len(), 600, "one result crowds out nothing");

    let heavy = notes((0..6).map(|digit| digit.to_string().repeat(600 << 10)));
    assert!(extend(site, Some(650), 800, heavy.clone()).await == heavy[2..]);
}
