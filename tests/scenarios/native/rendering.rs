//! What an answer looks like.

use serde_json::json;
use threadgate_fakes::model::Script;
use threadgate_fakes::{CallKind, Fault};

use super::{inject, previewed, will_pause};
use crate::harness::{BEN, MIA, Platform, World, on_every_platform};

on_every_platform!(
    a_table_and_bold_text_show_no_raw_markup,
    nobody_is_pinged_by_a_preview_or_an_answer,
    a_long_answer_is_split_and_loses_nothing,
    past_three_messages_the_first_comes_with_a_file,
    refused_markup_is_sent_plain,
    a_long_plan_keeps_its_buttons_and_is_one_press_away,
);

fn paragraphs(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("Paragraph {number} {}ends.", "goes on and ".repeat(15))).collect()
}

async fn a_table_and_bold_text_show_no_raw_markup(mut world: World) {
    let chat = world.start().await;
    world.model.will(Script::text(
        "# Codes\n\nIt is **urgent**.\n\n| Path | Code |\n|---|---|\n| login | 500 |\n\nDone.",
    ));
    let answer = chat.sees(&chat.in_channel(MIA, "Which codes?"), "Done.").await;
    assert!(answer.bold.contains(&"urgent".to_owned()), "{answer:?}");
    assert!(answer.text.contains("login") && answer.text.contains("500"));
    assert!(!["**", "# ", "|---", "```"].iter().any(|mark| answer.text.contains(mark)), "{answer:?}");
}

async fn nobody_is_pinged_by_a_preview_or_an_answer(mut world: World) {
    let chat = world.start().await;
    let calls = format!("@everyone @here <!channel> <!everyone> <@{}> @user_2", chat.user_id(BEN));
    let hold = will_pause(&world, &format!("Wake {calls} now"), &format!(" and {calls} again."));
    let thread = chat.in_channel(MIA, "Shout");
    previewed(&chat, &thread, "Wake").await;
    hold.release();
    assert_eq!(chat.sees(&thread, "again.").await.pinged, [""; 0]);

    world.model.will(Script::text(format!("{calls} at once.")));
    assert_eq!(chat.sees(&chat.in_dm(MIA, "Shout"), "at once.").await.pinged, [""; 0]);
}

async fn a_long_answer_is_split_and_loses_nothing(mut world: World) {
    let chat = world.start().await;
    let parts = paragraphs(if world.platform == Platform::Slack { 80 } else { 25 });
    world.model.will(Script::text(parts.join("\n\n")));
    let thread = chat.in_channel(MIA, "Tell me all");
    chat.sees(&thread, parts.last().unwrap()).await;

    let posts = chat.posts(&thread);
    assert!((2..=3).contains(&posts.len()), "{} messages", posts.len());
    let lines = posts.iter().flat_map(|post| post.text.lines()).filter(|line| !line.is_empty());
    assert_eq!(lines.collect::<Vec<_>>(), parts);
}

async fn past_three_messages_the_first_comes_with_a_file(mut world: World) {
    let chat = world.start().await;
    let whole = paragraphs(400).join("\n\n");
    world.model.will(Script::text(&whole));
    let thread = chat.in_channel(MIA, "Tell me all");
    chat.finds("the file", |post| post.file.is_some()).await;

    let [start, file] = chat.posts(&thread).try_into().unwrap();
    assert!(start.text.starts_with("Paragraph 0 ") && start.text.ends_with("ends."));
    let file = file.file.unwrap();
    assert_eq!((file.name.as_str(), &file.bytes[..]), ("answer.md", whole.as_bytes()));
}

async fn refused_markup_is_sent_plain(mut world: World) {
    let chat = world.start().await;
    let hold = will_pause(&world, "It is", " **urgent** today.");
    let thread = chat.in_channel(MIA, "How bad?");
    previewed(&chat, &thread, "It is").await;
    inject(&chat, CallKind::Edit, Fault::BadMarkup);
    hold.release();
    let answer = chat.sees(&thread, "It is urgent today.").await;
    assert_eq!(chat.posts(&thread), [answer]);

    inject(&chat, CallKind::Post, Fault::BadMarkup);
    let help = chat.sees(&chat.in_dm(MIA, &chat.typed("help")), "Ask me about the repository").await;
    assert!(help.bold.is_empty() && chat.stage().read(|scene| scene.faults.is_empty()));
}

async fn a_long_plan_keeps_its_buttons_and_is_one_press_away(mut world: World) {
    let chat = world.start().await;
    let steps = paragraphs(18);
    world.model.will(Script::call("propose", json!({ "title": "Rewrite it", "steps": steps })));
    let thread = chat.in_channel(BEN, "Rewrite it");
    let card = chat.card(&thread, "Confirm").await;
    if card.labels().contains(&"Details") {
        chat.click(BEN, &card, "Details").await;
    }
    for step in &steps {
        chat.sees(&thread, step).await;
    }
}
