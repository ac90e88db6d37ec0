//! Letters that wait, and the messages that show them.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use threadgate::domain::ids::{ConversationId, PostId};
use threadgate::domain::letter::About;
use threadgate_adapter::{MessageId, Platform};

use super::site::{ODD_TEXT, Site, letter, pass};

on_both!(
    a_newer_version_keeps_its_place_and_outlives_the_older,
    order_holds_when_the_clock_goes_back_over_a_restart,
    a_damaged_letter_holds_up_no_other,
    messages_are_found_by_post_and_by_name,
);

async fn enqueue(site: &mut Site, post: i64, text: &str) -> i64 {
    let letter = letter(post, text);
    commit!(site, [letter], |tx| tx.enqueue(letter.clone()).await);
    let parcel = site.parcels().pop().unwrap();
    assert_eq!((parcel.letter, parcel.is_inherited), (letter, false));
    parcel.version
}

async fn a_newer_version_keeps_its_place_and_outlives_the_older(site: &mut Site) {
    let older = enqueue(site, 3, "older").await;
    let sent = enqueue(site, 2, "sent").await;
    let second = enqueue(site, 1, "second").await;
    let newer = enqueue(site, 3, ODD_TEXT).await;
    commit!(site, [older], |tx| tx.dequeue(PostId(3), *older).await);
    commit!(site, [sent], |tx| tx.dequeue(PostId(2), *sent).await);

    site.reopen().await;
    commit!(site, [], |tx| tx.claim_outbox().await);
    let left: Vec<_> =
        site.parcels().into_iter().map(|it| (it.letter, it.version, it.is_inherited)).collect();
    assert_eq!(left, [(letter(3, ODD_TEXT), newer, true), (letter(1, "second"), second, true)]);
}

async fn order_holds_when_the_clock_goes_back_over_a_restart(site: &mut Site) {
    let before = enqueue(site, 2, "before").await;
    pass(SignedDuration::from_hours(-1));
    site.reopen().await;
    assert!(enqueue(site, 1, "after").await > before);
    commit!(site, [], |tx| tx.claim_outbox().await);
    assert_eq!(site.posts(), [2, 1]);
}

async fn a_damaged_letter_holds_up_no_other(site: &mut Site) {
    site.sql("INSERT INTO outbox (id, position, version, letter) VALUES (9, 1, 1, '{')").await;
    enqueue(site, 1, "whole").await;
    commit!(site, [], |tx| tx.claim_outbox().await);
    assert_eq!(site.posts(), [1]);
}

async fn messages_are_found_by_post_and_by_name(site: &mut Site) {
    let about = About { conversation: Some(ConversationId(5)), ..About::default() };
    for (part, name) in [(255_u8, "last"), (0, "replaced"), (0, "first")] {
        commit!(site, [part, name, about], |tx| {
            tx.remember_post((PostId(1), *part), &Platform::new("slack"), &MessageId::new(*name), about).await
        });
    }
    let parts = BTreeMap::from([(0, MessageId::new("first")), (255, MessageId::new("last"))]);
    assert_eq!(commit!(site, [], |tx| tx.messages_of(PostId(1)).await), parts);
    assert!(commit!(site, [], |tx| tx.messages_of(PostId(2)).await).is_empty());
    for (platform, name, is_ours) in
        [("slack", "last", true), ("slack", "replaced", false), ("discord", "last", false)]
    {
        let found = commit!(site, [platform, name], |tx| {
            tx.about(&Platform::new(*platform), &MessageId::new(*name)).await
        });
        assert_eq!(found, is_ours.then(|| about.clone()));
    }
}
