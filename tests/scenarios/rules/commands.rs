//! What is typed, and what buttons carry.

use std::assert_matches;

use proptest::prelude::*;
use proptest::{option, sample};
use threadgate::domain::command::{Action, Command, Target, Verb, forward_button, is_plain_yes};
use threadgate::domain::ids::{ConversationId, EntryId, TaskId};

fn action() -> impl Strategy<Value = Action> {
    let task =
        (any::<u32>(), any::<Option<u32>>()).prop_map(|(id, card)| Target::Task(TaskId(id.into()), card));
    let request = (any::<u32>(), option::of(1..=i64::MAX))
        .prop_map(|(number, conversation)| Target::Request(number, conversation.map(ConversationId)));
    (sample::select(&Verb::ALL[..]), option::of(prop_oneof![task, request]))
        .prop_map(|(verb, target)| Action { verb, target })
}

proptest! {
    #![proptest_config(super::seeded(500))]

    #[test]
    fn any_text_is_read_and_only_a_prefix_or_stop_makes_a_command(
        text in "(?s)[/! ]?(stop|confirm|steer|forward|new|.{0,5})[ \n.]{0,2}([TtQq]?[0-9.@+-]{0,22}|.{0,9}) ?.{0,9}",
    ) {
        for read in [Command::typed(&text), Command::payload(&text)] {
            if let Some(Err(refusal)) = read {
                prop_assert!(!refusal.words('/').is_empty());
            }
        }
        let may_be_one = text.trim().starts_with(['/', '!']) || text.trim().to_lowercase().starts_with("stop");
        prop_assert!(may_be_one || Command::typed(&text).is_none());
    }

    #[test]
    fn a_payload_is_short_ascii_and_reads_back(action in action(), task: u32, entry in 1..=i64::MAX) {
        let (task, entry) = (TaskId(task.into()), EntryId(entry));
        let buttons =
            [(action.button("label"), Command::Act(action, None)), (forward_button(task, entry), Command::Forward(task, entry))];
        for (button, command) in buttons {
            prop_assert!(button.payload.is_ascii() && button.payload.len() <= 64);
            prop_assert_eq!(Command::payload(&button.payload), Some(Ok(command)));
        }
    }

    #[test]
    fn a_phones_habits_change_nothing(
        action in action(), start in "[ \n]?[/!]", gap in "[ \u{a0}\n]{1,2}", end in "[.!]{0,2}[ \n]?", capitals: bool,
    ) {
        let text = format!("{start}{}{end}", action.to_string().replace(' ', &gap));
        let text = if capitals { text.to_uppercase() } else { text };
        prop_assert_eq!(Command::typed(&text), Some(Ok(Command::Act(action, None))));
    }

    #[test]
    fn an_approval_with_reservations_approves_nothing(verb in "confirm|accept|allow", words in "[a-z]{1,8}( [a-z]{1,8}){0,4}") {
        for text in [format!("/{verb} T1.1 {words}"), format!("/{verb} {words}"), format!("/{verb}. {words}")] {
            prop_assert!(!matches!(Command::typed(&text), Some(Ok(_))), "{}", text);
        }
    }

    #[test]
    fn a_steer_keeps_its_words(words in "[a-z]\\PC{0,30}\n\\PC{0,30}[.!]") {
        let action = Verb::Steer.on(Target::Task(TaskId(1), Some(2)));
        prop_assert_eq!(Command::typed(&format!("/steer T1.2 {words}")), Some(Ok(Command::Act(action, Some(words)))));
    }
}

#[test]
fn prose_is_no_command() {
    for text in [
        "/login returns 500",
        "/status returns 500",
        "/new users cannot sign up",
        "/confirm returns a blank page",
        "/access returns 403 for admins",
        "/pair fails on the second device",
        "/api/users",
        "/index.html",
        "/",
        "!!!",
        "!important is overused",
        "stop the server from crashing",
        "`/stop`",
        "> /confirm T1.1",
    ] {
        assert_eq!(Command::typed(text), None, "{text}");
    }
}

#[test]
fn plain_commands_forgive_capitals_and_full_stops() {
    let stop = Command::Act(Action { verb: Verb::Stop, target: None }, None);
    for (text, command) in [
        ("/Help.", Command::Help),
        ("!STATUS!", Command::Status),
        ("/New.", Command::New(None)),
        ("/new shop.", Command::New(Some("shop".into()))),
        ("/pair ABCDE FGHJK", Command::Pair("ABCDE FGHJK".into())),
        ("/access grant slack:U1 admin", Command::Access("grant slack:U1 admin".into())),
        ("Stop.", stop.clone()),
        ("/Stop, please", stop),
    ] {
        assert_eq!(Command::typed(text), Some(Ok(command)), "{text}");
    }
    assert!(is_plain_yes(" Yes. ") && !is_plain_yes("yes, but rename it"));
}

#[test]
fn a_mistyped_target_stops_nothing() {
    for text in ["/stop T1x", "/stop 12", "/stop T99999999999999999999", "/stpo"] {
        assert_matches!(Command::typed(text), Some(Err(_)), "{text}");
    }
}
