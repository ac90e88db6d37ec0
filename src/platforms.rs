//! The wiring of the platforms. Past this file, each is only an [`Adapter`].

use std::sync::Arc;

use threadgate_adapter::Adapter;
use threadgate_discord::Discord;
use threadgate_slack::Slack;
use threadgate_telegram::Telegram;

use crate::config::Config;

/// An adapter for each platform that is on. None of them has connected yet.
pub fn adapters(config: &Config) -> anyhow::Result<Vec<Arc<dyn Adapter>>> {
    let adapters: [Option<Arc<dyn Adapter>>; 3] = [
        config.slack.clone().map(|settings| Arc::new(Slack::new(settings)) as _),
        config.telegram.clone().map(|settings| Arc::new(Telegram::new(settings)) as _),
        config.discord.clone().map(|settings| Arc::new(Discord::new(settings)) as _),
    ];
    Ok(adapters.into_iter().flatten().collect())
}
