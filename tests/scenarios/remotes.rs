//! The real binary with a repository that it clones from a forge.

use serde_json::json;
use threadgate_fakes::forge::Kind;
use threadgate_fakes::model::Script;

use crate::harness::{BEN, Platform, World};

#[tokio::test]
async fn a_question_about_a_url_repository_reads_its_newest_commit() {
    let mut world = World::on(Platform::Telegram).await;
    let forge = world.use_forge(Kind::GitHub).await;
    forge.remote().push("main", &[("NEWS", "Only the forge has this")]);
    let chat = world.use_url(&forge.git_url()).start().await;

    world.model.will(Script::call("read_file", json!({ "path": "NEWS" })));
    chat.in_channel(BEN, "What is new?");
    assert!(world.model.request(1).await.mentions("Only the forge has this"));
}
