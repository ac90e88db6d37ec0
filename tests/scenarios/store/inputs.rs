//! Events, cooldowns and checkpoints.

use jiff::SignedDuration;
use threadgate::domain::ids::ConversationId;
use threadgate_adapter::{Event, Inbound, Platform, Sender, UserId};

use super::site::{ODD_TEXT, Site, now, pass, thread};

const DAY: SignedDuration = SignedDuration::from_hours(24);

on_both!(
    an_event_is_new_once_on_each_platform,
    only_old_events_are_forgotten,
    a_cooldown_runs_its_length,
    a_checkpoint_never_reaches_past_what_is_remembered,
    a_parked_event_is_kept_whole,
);

fn event(platform: &str, key: &str) -> Inbound {
    Inbound {
        key: key.to_owned(),
        sender: Sender { id: UserId::new("U1"), name: ODD_TEXT.into(), groups: Vec::new(), is_bot: false },
        thread: thread(platform, "U1"),
        places: Vec::new(),
        external: false,
        event: Event::Command(ODD_TEXT.into()),
    }
}

async fn is_new(site: &Site, platform: &str, key: &str) -> bool {
    let event = event(platform, key);
    commit!(site, [event], |tx| tx.is_new_event(event, ConversationId(i64::MAX)).await)
}

async fn an_event_is_new_once_on_each_platform(site: &mut Site) {
    for key in ["a", "A", ODD_TEXT] {
        let twice = tokio::join!(is_new(site, "slack", key), is_new(site, "slack", key));
        assert_eq!(twice, (true, false));
        assert!(is_new(site, "discord", key).await);
    }
    site.reopen().await;
    assert!(!is_new(site, "slack", "a").await);
    for (key, expected) in [(ODD_TEXT, Some(ConversationId(i64::MAX))), ("b", None)] {
        let found = commit!(site, [key], |tx| tx.conversation_of_event(&Platform::new("slack"), key).await);
        assert_eq!(found, expected);
    }
}

async fn only_old_events_are_forgotten(site: &mut Site) {
    assert!(is_new(site, "slack", "old").await);
    pass(DAY * 60);
    assert!(is_new(site, "slack", "recent").await);
    pass(DAY * 30);
    commit!(site, [], |tx| tx.forget_old_events().await);
    assert!(is_new(site, "slack", "old").await);
    assert!(!is_new(site, "slack", "recent").await);
}

async fn a_cooldown_runs_its_length(site: &mut Site) {
    let begin = async |name: &'static str| commit!(site, [name], |tx| tx.begin_cooldown(name, DAY).await);
    assert!(begin("one").await && begin("other").await);
    pass(DAY - SignedDuration::from_millis(1));
    commit!(site, [], |tx| tx.forget_old_events().await);
    assert!(!begin("one").await);
    pass(SignedDuration::from_millis(1));
    assert!(begin("one").await, "a refused attempt does not prolong it");
    assert!(!begin("one").await);

    pass(DAY / 2);
    commit!(site, [], |tx| tx.forget_old_events().await);
    assert_eq!(site.sql("SELECT name FROM cooldowns").await, ["one"]);
}

async fn a_checkpoint_never_reaches_past_what_is_remembered(site: &mut Site) {
    let slack = Platform::new("slack");
    assert_eq!(commit!(site, [slack], |tx| tx.checkpoint(slack).await), None);
    for through in [now() - DAY, now()] {
        commit!(site, [slack, through], |tx| tx.set_checkpoint(slack, *through).await);
        assert_eq!(commit!(site, [slack], |tx| tx.checkpoint(slack).await), Some(through));
    }
    let applied = now();
    assert!(is_new(site, "slack", "a").await);
    pass(DAY * 100);
    assert!(commit!(site, [slack], |tx| tx.checkpoint(slack).await).unwrap() > applied + DAY * 50);
}

async fn a_parked_event_is_kept_whole(site: &mut Site) {
    commit!(site, [], |tx| tx.park(&event("slack", ODD_TEXT), ODD_TEXT).await);
    let parked = site.sql("SELECT input FROM parked_inputs").await;
    assert_eq!(serde_json::from_str::<Inbound>(&parked[0]).unwrap(), event("slack", ODD_TEXT));
}
