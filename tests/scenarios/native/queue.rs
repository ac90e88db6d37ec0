//! Messages that arrive during an answer.

use std::assert_matches;

use threadgate_fakes::model::{Hold, Script};
use threadgate_fakes::{Place, Pressed};

use super::{disappears, heard, parrot, texts};
use crate::harness::{BEN, Chat, MIA, World, on_every_platform};

on_every_platform!(
    queued_messages_are_answered_in_order_until_the_queue_is_full,
    steer_hands_a_queued_message_to_the_running_answer,
    remove_takes_a_message_out_for_its_author_alone,
    editing_or_deleting_a_queued_message_changes_the_request,
);

/// Ben's first question is being answered in a thread, until the hold is released.
async fn busy(world: &mut World) -> (Chat, Place, Hold) {
    let chat = world.start().await;
    parrot(world);
    let hold = world.model.will_hold(Script::text(heard("one")));
    let thread = chat.in_channel(BEN, "one");
    hold.reached().await;
    (chat, thread, hold)
}

fn answers(chat: &Chat, place: &Place) -> Vec<String> {
    texts(chat, place).into_iter().filter(|text| text.starts_with("Heard")).collect()
}

async fn queued_messages_are_answered_in_order_until_the_queue_is_full(mut world: World) {
    let (chat, thread, hold) = busy(world.configure("limits.queue = 2")).await;
    for text in ["two", "three", "four"] {
        chat.mention(BEN, &thread, text);
    }
    chat.sees(&thread, "full at 2 messages, so I did not take \"four\"").await;
    hold.release();
    chat.sees(&thread, &heard("three")).await;
    assert_eq!(answers(&chat, &thread), ["one", "two", "three"].map(heard));
    assert_eq!(chat.count(&thread, "Queued"), 0);
}

async fn steer_hands_a_queued_message_to_the_running_answer(mut world: World) {
    let (chat, thread, hold) = busy(&mut world).await;
    chat.mention(BEN, &thread, "in French");
    let card = chat.card(&thread, "Steer").await;
    chat.click(BEN, &card, "Steer").await;
    hold.hung_up().await;
    chat.sees(&thread, &heard("in French")).await;
    assert!(world.model.request(1).await.mentions("says:\none"));
    assert_eq!(texts(&chat, &thread), [heard("in French")]);
}

async fn remove_takes_a_message_out_for_its_author_alone(mut world: World) {
    let (chat, thread, hold) = busy(&mut world).await;
    chat.mention(BEN, &thread, "two");
    let card = chat.card(&thread, "Remove").await;
    assert_matches!(chat.press(MIA, &card, "Remove").await, Pressed::Private(why) if why.contains("Only the person"));
    chat.click(BEN, &card, "Remove").await;
    assert!(chat.becomes(&card, "Removed from the queue by Ben").await.buttons.is_empty());
    assert_eq!(
        chat.press(BEN, &card, "Steer").await,
        Pressed::Private("That message is no longer waiting.".into())
    );
    hold.release();
    chat.mention(BEN, &thread, "three");
    chat.sees(&thread, &heard("three")).await;
    assert_eq!(answers(&chat, &thread), ["one", "three"].map(heard));
}

async fn editing_or_deleting_a_queued_message_changes_the_request(mut world: World) {
    let (chat, thread, hold) = busy(&mut world).await;
    let (mistake, typo) = (chat.mention(BEN, &thread, "oops"), chat.mention(BEN, &thread, "tow"));
    let cards = (chat.sees(&thread, "Q2: oops").await, chat.sees(&thread, "Q3: tow").await);
    chat.edit(&typo, "two");
    chat.becomes(&cards.1, "two").await;
    let mut expected = vec![heard("one"), heard("oops"), heard("two")];
    if chat.delete(&mistake) {
        disappears(&chat, &cards.0).await;
        expected.remove(1);
    }
    hold.release();
    chat.sees(&thread, &heard("two")).await;
    assert_eq!(answers(&chat, &thread), expected);
}
