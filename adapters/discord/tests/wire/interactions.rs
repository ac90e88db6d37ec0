//! Presses, modals and slash commands.

use std::assert_matches;

use threadgate_adapter::{Form, Press, Receipt, ThreadKind, Unavailable};
use threadgate_fakes::Pressed;

use super::*;

impl Rig {
    fn next_receipt(&self, receipt: Result<Receipt, Unavailable>) {
        self.inbox.0.change(|recording| recording.receipts.push_back(receipt));
    }

    fn last_submitted(&self) -> Inbound {
        self.inbox.0.read(|recording| recording.submitted.last().cloned()).expect("a submission")
    }
}

#[tokio::test]
async fn a_press_after_a_restart_names_its_thread_card_and_roles() {
    let (mut rig, listening) = Rig::connected().await;
    let (_, asked) = rig.hear(ANA, &rig.fake.channel(), mention("do it")).await;
    let (id, post) = rig.post(&asked.thread, &card(&["Confirm"])).await;
    rig.restart(listening).await;
    let _listening = rig.connect().await;
    rig.fake.give_role(BEN, 987);

    assert_eq!(rig.fake.press(BEN, &post, "Confirm").await, Pressed::Nothing);
    let press = rig.last_submitted();
    assert_eq!(
        press.event,
        Event::Press(Press { payload: "confirm:T1.1".into(), words: None, message: Some(id) })
    );
    assert_eq!((press.thread, press.places), (asked.thread, asked.places));
    assert_eq!((press.sender.name.as_str(), press.sender.groups[0].as_str()), ("Ben", "discord:role:987"));
}

#[tokio::test]
async fn a_press_that_changes_nothing_is_explained_privately() {
    let (rig, _listening) = Rig::connected().await;
    let (_, post) = rig.post(&rig.dm(ANA), &card(&["Confirm"])).await;

    rig.next_receipt(Ok(Receipt::Private("Only *approvers* may <@1>.".into())));
    assert_eq!(
        rig.fake.press(ANA, &post, "Confirm").await,
        Pressed::Private("Only *approvers* may <@1>.".into())
    );
    rig.next_receipt(Err(Unavailable));
    let seen = rig.fake.press(ANA, &post, "Confirm").await;
    assert_matches!(&seen, Pressed::Private(why) if why.contains("nothing changed"));
}

#[tokio::test]
async fn steering_asks_for_words_in_a_modal() {
    let (rig, _listening) = Rig::connected().await;
    let (id, post) = rig.post(&rig.dm(ANA), &card(&["Steer"])).await;
    let form =
        Form { title: "Steer T1".into(), label: "What should change?".into(), payload: "words:T1.1".into() };
    rig.next_receipt(Ok(Receipt::Ask(form)));

    let Pressed::Form(modal) = rig.fake.press(ANA, &post, "Steer").await else { panic!("no modal opened") };
    assert_eq!(rig.fake.submit_form(ANA, &modal, "use 422").await, Pressed::Nothing);
    let words = Press { payload: "words:T1.1".into(), words: Some("use 422".into()), message: Some(id) };
    let submitted = rig.last_submitted();
    assert_eq!((submitted.event, submitted.thread), (Event::Press(words), rig.dm(ANA)));
}

#[tokio::test]
async fn a_press_is_acknowledged_in_time_while_the_engine_is_busy_and_explained_later() {
    let (rig, _listening) = Rig::connected().await;
    let (_, post) = rig.post(&rig.dm(ANA), &card(&["Confirm"])).await;
    rig.inbox.0.change(|recording| recording.holds_receipts = true);
    rig.hear(ANA, &rig.fake.dm(ANA), "this is stuck too").await;
    rig.next_receipt(Ok(Receipt::Private("Already decided.".into())));

    assert_eq!(rig.fake.press(ANA, &post, "Confirm").await, Pressed::Nothing);
    rig.inbox.0.change(|recording| recording.holds_receipts = false);
    let notice = rig.fake.stage().expect("a follow-up", |scene| scene.posts.get(1).cloned()).await;
    assert_eq!((notice.text.as_str(), notice.only_for), ("Already decided.", Some(rig.fake.user_id(ANA))));
}

#[tokio::test]
async fn slash_commands_are_listed_completed_and_heard_as_if_typed() {
    let (rig, _listening) = Rig::connected().await;
    let dm = rig.fake.dm(ANA);
    assert_eq!(rig.fake.menu().await, ["status", "confirm"]);
    assert_eq!(
        rig.fake.autocomplete(ANA, &dm, "confirm", "T").await,
        [("confirm T1.1".into(), "T1.1".into())]
    );

    assert_eq!(rig.fake.command(ANA, &dm, "confirm", Some("T1.1")).await, Pressed::Nothing);
    let heard = rig.inbox.nth(0).await;
    assert_eq!((heard.event, heard.thread), (Event::Command("/confirm T1.1".into()), rig.dm(ANA)));

    rig.next_receipt(Ok(Receipt::Private("Not here.".into())));
    assert_eq!(rig.fake.command(ANA, &dm, "status", None).await, Pressed::Private("Not here.".into()));
    assert_eq!(rig.last_submitted().event, Event::Command("/status".into()));
}

#[tokio::test]
async fn a_slash_command_in_a_channel_is_answered_there_and_a_reply_carries_on() {
    let (rig, _listening) = Rig::connected().await;
    rig.fake.command(ANA, &rig.fake.channel(), "status", None).await;
    let command = rig.last_submitted();
    assert_eq!((command.thread.kind, &command.places[0]), (ThreadKind::Flat, &rig.fake.channel_entry()));

    let (_, post) = rig.post(&command.thread, &text("Nothing is running.")).await;
    assert_eq!(post.place, rig.fake.channel());
    let (_, reply) = rig.hear(ANA, &post.place, Say { reply_to: Some(post.id), .."why not?".into() }).await;
    assert_eq!(reply.thread, command.thread);
}
