//! Times parsing and splitting 1 MB and 10 MB of Markdown for each platform, which renders every part in
//! order to measure it. Nothing is sent.
//!
//! Usage: `cargo bench --bench render [PART OF A SHAPE'S NAME]`

use std::hint::black_box;
use std::num::NonZeroU32;
use std::time::Instant;

use threadgate_adapter::document::Markup;
use threadgate_adapter::{Adapter, Document};
use threadgate_discord::{self as discord, Discord};
use threadgate_fakes::markdown::large_documents;
use threadgate_slack::{self as slack, Slack};
use threadgate_telegram::{self as telegram, Telegram};
use url::Url;

const RUNS: usize = 3;

fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let adapters = adapters();
    println!("| Shape | Platform | Parts in 1 MB | 1 MB, ms | 10 MB, ms | Growth |");
    println!("|---|---|--:|--:|--:|--:|");
    let documents = large_documents(1_000_000).zip(large_documents(10_000_000));
    for ((shape, small), (_, large)) in documents.filter(|((shape, _), _)| shape.contains(&filter)) {
        for adapter in &adapters {
            let platform = &adapter.capabilities().platform;
            let (parts, small) = fastest_run(&small, adapter.markup());
            let (_, large) = fastest_run(&large, adapter.markup());
            println!("| {shape} | {platform} | {parts} | {small:.1} | {large:.1} | {:.1}× |", large / small);
        }
    }
}

/// The number of parts, and the milliseconds taken.
fn fastest_run(source: &str, markup: &dyn Markup) -> (usize, f64) {
    let run = |_| {
        let start = Instant::now();
        let parts = Document::from_markdown(black_box(source)).split(markup).map(black_box).count();
        (parts, start.elapsed())
    };
    let (parts, time) = (0..RUNS).map(run).min().expect("at least one run");
    (parts, time.as_secs_f64() * 1000.0)
}

fn adapters() -> [Box<dyn Adapter>; 3] {
    let unused = || Url::parse("http://localhost").expect("a valid URL");
    [
        Box::new(Slack::new(slack::Settings {
            api_url: unused(),
            bot_token: "".into(),
            transport: slack::Transport::Socket { app_token: "".into() },
            verify_membership: false,
        })),
        Box::new(Telegram::new(telegram::Settings {
            api_url: unused(),
            token: "".into(),
            messages_per_second: NonZeroU32::MIN,
            webhook: None,
        })),
        Box::new(Discord::new(discord::Settings { api_url: unused(), token: "".into() })),
    ]
}
