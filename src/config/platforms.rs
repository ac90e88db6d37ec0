//! `[slack]`, `[telegram]` and `[discord]`. A platform is on when its tokens are set.

use std::num::NonZeroU32;

use secrecy::{ExposeSecret, SecretString};
use threadgate_discord as discord;
use threadgate_slack as slack;
use threadgate_telegram as telegram;
use url::Url;

use super::environment::Environment;
use super::table::{Parsed, Table};
use super::values::count;

const SLACK_BOT_TOKEN: &str = "SLACK_BOT_TOKEN";
const SLACK_APP_TOKEN: &str = "SLACK_APP_TOKEN";
const SLACK_SIGNING_SECRET: &str = "SLACK_SIGNING_SECRET";
const TELEGRAM_BOT_TOKEN: &str = "TELEGRAM_BOT_TOKEN";
const TELEGRAM_WEBHOOK_SECRET: &str = "TELEGRAM_WEBHOOK_SECRET";
const DISCORD_BOT_TOKEN: &str = "DISCORD_BOT_TOKEN";

const SLACK_VARIABLES: [&str; 3] = [SLACK_BOT_TOKEN, SLACK_APP_TOKEN, SLACK_SIGNING_SECRET];
const TELEGRAM_MESSAGES_PER_SECOND: NonZeroU32 = NonZeroU32::new(30).unwrap();

pub(super) fn read(
    root: &Table,
    env: &Environment,
) -> (Option<slack::Settings>, Option<telegram::Settings>, Option<discord::Settings>) {
    if !SLACK_VARIABLES.iter().chain(&[TELEGRAM_BOT_TOKEN, DISCORD_BOT_TOKEN]).any(|name| env.has(name)) {
        let advice = format!(
            "no platform is on. Set {SLACK_BOT_TOKEN} and {SLACK_APP_TOKEN}, or {TELEGRAM_BOT_TOKEN}, or \
             {DISCORD_BOT_TOKEN}, {}",
            env.location()
        );
        root.report.error(None, advice);
    }
    (
        slack(&root.table("slack"), env),
        telegram(&root.table("telegram"), env),
        discord(&root.table("discord"), env),
    )
}

fn slack(table: &Table, env: &Environment) -> Option<slack::Settings> {
    let api_url = api_url(table, env, "https://slack.com/api");
    if !SLACK_VARIABLES.iter().any(|name| env.has(name)) {
        return None;
    }
    let bot_token = table.report.check(None, slack_token(env, SLACK_BOT_TOKEN, "xoxb-", "xapp-"));
    let transport = table.report.check(None, slack_transport(env));
    // Whatever the file lists, `/access` can admit a whole workspace at any moment.
    Some(slack::Settings { api_url, bot_token: bot_token?, transport: transport?, verify_membership: true })
}

/// Every Slack app has a signing secret, but only one in Socket Mode has an app token, so that decides.
fn slack_transport(env: &Environment) -> Parsed<slack::Transport> {
    let signing_secret = env.secret(SLACK_SIGNING_SECRET);
    if env.has(SLACK_APP_TOKEN) {
        Ok(slack::Transport::Socket { app_token: slack_token(env, SLACK_APP_TOKEN, "xapp-", "xoxb-")? })
    } else if env.has(SLACK_SIGNING_SECRET) {
        Ok(slack::Transport::Webhook { signing_secret: signing_secret? })
    } else {
        Err(format!(
            "{SLACK_APP_TOKEN} is not set, and Slack needs it beside {SLACK_BOT_TOKEN}. Set it {}, or set \
             {SLACK_SIGNING_SECRET} to use webhooks",
            env.location()
        ))
    }
}

/// The two tokens look alike, and are easily swapped.
fn slack_token(env: &Environment, name: &str, prefix: &str, other_prefix: &str) -> Parsed<SecretString> {
    let token = env.secret(name)?;
    if token.expose_secret().starts_with(other_prefix) {
        return Err(format!("{name} takes the token that starts with {prefix}, not the {other_prefix} one"));
    }
    Ok(token)
}

fn telegram(table: &Table, env: &Environment) -> Option<telegram::Settings> {
    let api_url = api_url(table, env, "https://api.telegram.org");
    let messages_per_second = table.get("messages_per_second", count).and_then(NonZeroU32::new);
    let webhook_url = table.get("webhook_url", |value| env.web_url(value));
    let token = token_if_set(table, env, TELEGRAM_BOT_TOKEN)?;
    // The colon is percent-encoded in some URLs, and what precedes it is only the bot's id.
    if let Some((_, private_part)) = token.expose_secret().split_once(':') {
        env.conceal(private_part);
    }
    let webhook = webhook_url.and_then(|url| {
        telegram_webhook(url, &api_url, env).map_err(|message| table.error("webhook_url", message)).ok()
    });
    let messages_per_second = messages_per_second.unwrap_or(TELEGRAM_MESSAGES_PER_SECOND);
    Some(telegram::Settings { api_url, token, messages_per_second, webhook })
}

fn telegram_webhook(url: Url, api_url: &Url, env: &Environment) -> Parsed<telegram::Webhook> {
    // A self-hosted Bot API server also calls plain HTTP.
    if url.scheme() != "https" && api_url.host_str() == Some("api.telegram.org") {
        return Err("Telegram calls only https:// addresses".to_owned());
    }
    let secret = env.secret(TELEGRAM_WEBHOOK_SECRET)?;
    let text = secret.expose_secret();
    if text.len() > 256 || !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-') {
        return Err(format!("{TELEGRAM_WEBHOOK_SECRET} must be at most 256 letters, digits, _ and -"));
    }
    Ok(telegram::Webhook { url, secret })
}

fn discord(table: &Table, env: &Environment) -> Option<discord::Settings> {
    let api_url = api_url(table, env, "https://discord.com");
    Some(discord::Settings { api_url, token: token_if_set(table, env, DISCORD_BOT_TOKEN)? })
}

fn token_if_set(table: &Table, env: &Environment, name: &str) -> Option<SecretString> {
    env.has(name).then(|| table.report.check(None, env.secret(name))).flatten()
}

fn api_url(table: &Table, env: &Environment, default: &'static str) -> Url {
    let written = table.get("api_url", |value| env.web_url(value));
    written.unwrap_or_else(|| default.parse().expect("the default is a valid URL"))
}
