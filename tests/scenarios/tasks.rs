//! From a question to a branch.

use serde_json::json;
use threadgate_fakes::model::Script;

use crate::harness::{BEN, Chat, World, on_every_platform};

on_every_platform!(a_confirmed_proposal_ends_as_a_branch_on_postgres);

async fn a_confirmed_proposal_ends_as_a_branch_on_postgres(mut world: World) {
    world.use_postgres().await;
    let chat: Chat = world.start().await;
    world
        .model
        .will(Script::call("propose", json!({ "title": "Reject empty passwords", "steps": ["Edit"] })));
    let thread = chat.in_channel(BEN, "Make it a 400");
    let proposal = chat.card(&thread, "Confirm").await;
    world.restart().await;
    world
        .model
        .will(Script::call("edit_file", json!({ "path": "src/login.rs", "old": "500", "new": "400" })));
    chat.click(BEN, &proposal, "Confirm").await;
    let result = chat.card(&thread, "Accept").await;
    chat.click(BEN, &result, "Accept").await;
    chat.becomes(&result, "Accepted by Ben").await;
    chat.sees(&thread, "threadgate/").await;
    assert_eq!(world.repo.branches().len(), 2);
    assert_eq!(chat.count(&thread, "Proposal T1"), 1);
}
