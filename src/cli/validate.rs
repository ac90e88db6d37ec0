//! `threadgate validate`: shows what the configuration comes to, or every mistake in it.

use std::io::{self, Write};

use threadgate_slack::Transport;
use url::Url;

use super::Options;
use crate::config::{BOUNDARIES, Config, ModelConfig, Price, RepoConfig, SandboxConfig};
use crate::domain::access::{Principal, Role};
use crate::domain::policy::{Limits, RepoPolicy};
use crate::workspace::Workspaces;

pub(super) fn run(options: &Options) -> anyhow::Result<()> {
    let config = options.load_config()?;
    // Git has the last word on the repositories, as it does when the daemon starts.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(Workspaces::open(&config))?;
    for warning in &config.warnings {
        writeln!(io::stderr(), "warning: {warning}")?;
    }
    let mut summary = Summary::default();
    summary.daemon(&config);
    summary.platforms(&config);
    summary.access(&config);
    config.models.iter().for_each(|model| summary.model(model));
    config.repos.iter().zip(&config.policy.repos).for_each(|(repo, policy)| summary.repo(repo, policy));
    summary.sandbox(&config.sandbox);
    summary.limits(&config.policy.limits, &config.sandbox);
    writeln!(io::stdout(), "{}\nThe configuration is valid.", summary.0)?;
    Ok(())
}

/// Rows of a label and a value. No secret is among them, nor the value of any variable.
#[derive(Default)]
struct Summary(String);

impl Summary {
    fn row(&mut self, label: &str, value: impl std::fmt::Display) {
        self.0 += format!("{label:<22} {value}").trim_end();
        self.0.push('\n');
    }

    fn daemon(&mut self, config: &Config) {
        self.row("file", config.file.as_ref().map_or("none".into(), |file| file.to_string_lossy()));
        self.row("state", config.state_dir.display());
        self.row("database", if config.database_url.is_some() { "PostgreSQL" } else { "SQLite" });
        self.row("time zone", config.timezone.iana_name().unwrap_or("the machine's"));
        self.row("http", config.listen);
        if let Some(transcription) = &config.transcription {
            self.row("transcription", format!("{} at {}", transcription.model, public(&transcription.url)));
        }
    }

    fn platforms(&mut self, config: &Config) {
        let slack = config.slack.as_ref().map(|slack| match slack.transport {
            Transport::Socket { .. } => (&slack.api_url, "Socket Mode".to_owned()),
            Transport::Webhook { .. } => (&slack.api_url, "webhook".to_owned()),
        });
        let telegram = config.telegram.as_ref().map(|telegram| {
            let webhook =
                telegram.webhook.as_ref().map(|webhook| format!("webhook {}", public(&webhook.url)));
            let mode = webhook.as_deref().unwrap_or("long polling");
            (&telegram.api_url, format!("{mode}, {} messages a second", telegram.messages_per_second))
        });
        let discord = config.discord.as_ref().map(|discord| (&discord.api_url, "gateway".to_owned()));
        for (name, platform) in [("slack", slack), ("telegram", telegram), ("discord", discord)] {
            self.row(
                name,
                platform.map_or("off".to_owned(), |(url, mode)| format!("{}, {mode}", public(url))),
            );
        }
    }

    fn access(&mut self, config: &Config) {
        for role in Role::ALL.into_iter().rev() {
            let holders = config.policy.roster.entries().filter(|(_, held)| *held == role);
            self.row(&format!("{}s", role.name()), listed(holders.map(|(principal, _)| principal)));
        }
    }

    fn model(&mut self, model: &ModelConfig) {
        self.row(&format!("model {}", model.name), format!("{} from {}", model.id, model.provider.name()));
        if let Some(url) = &model.base_url {
            self.row("  base_url", public(url));
        }
        self.row("  key", if model.api_key.is_some() { "set" } else { "none" });
        if let Some(Price { input, output }) = model.price {
            self.row("  price", format!("${input} in, ${output} out, for a million tokens"));
        }
        if let Some(images) = model.images {
            self.row("  images", images);
        }
        if let Some(body) = model.extra_body.as_ref().and_then(|body| body.as_object()) {
            self.row("  extra_body", body.keys().cloned().collect::<Vec<_>>().join(", "));
        }
    }

    fn repo(&mut self, repo: &RepoConfig, policy: &RepoPolicy) {
        let place = repo.origin.as_ref().map_or(repo.path.to_string_lossy(), |origin| (&origin.url).into());
        self.row(&format!("repository {}", repo.name), place);
        self.row("  base", repo.base.as_deref().unwrap_or("its default branch"));
        repo.setup.iter().for_each(|command| self.row("  setup", command));
        repo.checks.iter().for_each(|command| self.row("  check", command));
        repo.env.iter().for_each(|(name, _)| self.row("  env", name));
        repo.mounts.iter().for_each(|mount| self.row("  mount", mount.display()));
        repo.hosts.iter().for_each(|host| self.row("  host", host));
        self.row("  git_author", format!("{} <{}>", repo.git_author.name, repo.git_author.email));
        for (name, _) in BOUNDARIES.iter().filter(|(_, boundary)| *boundary == repo.boundary) {
            self.row("  on_accept", name);
        }
        if let Some(forge) = &repo.forge {
            let kind = forge.kind.map_or("the remote's", |kind| kind.name());
            let api = forge.api.as_ref().map(|api| format!(" at {}", public(api))).unwrap_or_default();
            self.row("  forge", format!("{kind}{api}, with a token"));
        }
        self.row("  modes", policy.modes.iter().map(|mode| mode.name()).collect::<Vec<_>>().join(", "));
        let lists = [
            ("  members", policy.members.as_ref()),
            ("  approvers", policy.approvers.as_ref()),
            ("  allowed_in", policy.allowed_in.as_ref()),
            ("  default_in", Some(&policy.default_in).filter(|places| !places.is_empty())),
        ];
        for (label, list) in lists {
            list.into_iter().for_each(|list| self.row(label, listed(list.iter())));
        }
        self.row("  approvals", policy.approvals);
        self.row("  self_approval", policy.self_approval);
    }

    fn sandbox(&mut self, sandbox: &SandboxConfig) {
        let backends: Vec<_> = sandbox.backends.iter().map(ToString::to_string).collect();
        self.row("sandbox", if backends.is_empty() { "none".to_owned() } else { backends.join(", else ") });
        self.row("  toolchains", sandbox.toolchains);
        self.row("  hosts_under_landlock", sandbox.hosts_under_landlock);
    }

    fn limits(&mut self, limits: &Limits, sandbox: &SandboxConfig) {
        self.row("limits", "");
        self.row("  queue", limits.queue);
        self.row("  concurrent_turns", limits.concurrent_turns);
        self.row("  concurrent_tasks", limits.concurrent_tasks);
        self.row("  task_usd", limits.task_usd);
        self.row("  task_tokens", limits.task_tokens);
        self.row("  task_steps", limits.task_steps);
        self.row("  turn_steps", limits.turn_steps);
        self.row("  command_seconds", limits.command_time.as_secs());
        self.row("  command_memory_bytes", sandbox.memory_bytes);
        self.row("  command_processes", sandbox.processes);
        self.row("  messages_per_minute", limits.messages_per_minute);
        self.row("  request_bytes", limits.request_bytes);
        self.row("  attachment_bytes", limits.attachment_bytes);
        self.row("  tool_result_bytes", limits.tool_result_bytes);
        self.row("  stored_result_bytes", limits.stored_result_bytes);
        self.row("  repairs", limits.repairs);
        self.row("  remind_seconds", limits.remind_after.as_secs());
    }
}

fn listed<'a>(principals: impl Iterator<Item = &'a Principal>) -> String {
    let entries: Vec<_> = principals.map(Principal::as_str).collect();
    if entries.is_empty() { "none".to_owned() } else { entries.join(", ") }
}

/// A URL without the parts that can hold a password.
fn public(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}
