//! A machine with no sandbox.

use crate::harness::work::{finishes, runs};
use crate::harness::{ADA, BEN, World, assert_holds, on_every_platform};

on_every_platform!(every_command_waits_for_an_admin);

async fn every_command_waits_for_an_admin(mut world: World) {
    let settings =
        "sandbox.backends = []\n[repos.shop]\nsetup = [\"echo set up\"]\nchecks = [\"test -e made\"]";
    let chat = world.configure(settings).start().await;
    let proposal = world.proposal(BEN, &chat.channel()).await;
    world.model.will(runs("touch made")).will(finishes());
    chat.click(BEN, &proposal, "Confirm").await;
    for command in ["echo set up", "touch made", "test -e made"] {
        let card = chat
            .finds(command, |it| it.text.contains(command) && it.labels().contains(&"Run unconfined"))
            .await;
        assert_holds(&card.text, "no sandbox");
        chat.refuses(BEN, &card, "Run unconfined", "Only an admin").await;
        chat.click(ADA, &card, "Run unconfined").await;
        chat.becomes(&card, "Allowed with no sandbox by Ada").await;
    }
    assert_holds(&chat.card_of("T1", "Accept").await.text, "test -e made passed");
}
