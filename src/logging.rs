//! Logs on standard error. Every line is masked on its way out, whoever wrote it, so a line that the
//! level filters out costs nothing.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cmp::Reverse;
use std::io::{self, Write};
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;
use secrecy::{ExposeSecret, SecretString};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The start of the targets of this crate and of the adapters.
const OURS: &str = "threadgate";
const MASK: &str = "[masked]";
/// Anything shorter is a placeholder, such as the key `none`, and masking it would garble ordinary words.
const SHORTEST_SECRET: usize = 8;

static SECRETS: OnceLock<Vec<SecretString>> = OnceLock::new();

/// Credentials that platforms hand out while we run, known only by what stands before them.
static PASSING_CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
        (   ticket=                             # In a Slack socket's URL.
        |   hooks\.slack\.com\\*/               # A Slack response URL.
        |   /(?:interactions|webhooks)/\d+/     # A Discord interaction's token, in a URL.
        |   token\\*"?:\ ?(?:Some\(|String\()?\\*"   # A token in JSON or in Debug output.
        )   (?:[\w.~%+=:/-]|\\+/)+"#;
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Debug, clap::Args)]
pub struct Settings {
    /// How much to log: off, error, warn, info, debug or trace, then any target=level, with commas between
    #[arg(long = "log", global = true, env = "THREADGATE_LOG", value_name = "LEVELS")]
    #[arg(default_value = "info", value_parser = parse_levels)]
    levels: Targets,
    /// How to write log lines
    #[arg(long = "log-format", global = true, env = "THREADGATE_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(default_value = "text", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Takes over `tracing`, `log` and panics for the whole process.
pub fn init(settings: &Settings, secrets: &[SecretString]) -> anyhow::Result<()> {
    SECRETS.get_or_init(|| spellings(secrets));
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(|| MaskedStderr);
    // The fallback for a failed write would be an unmasked one, or a panic once the reader has gone.
    let lines = lines.log_internal_errors(false);
    let lines = match settings.format {
        Format::Text => lines.boxed(),
        Format::Json => lines.json().flatten_event(true).with_current_span(false).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(settings.levels.clone()).try_init()?;
    std::panic::set_hook(Box::new(|panic| {
        let backtrace = Backtrace::capture();
        match backtrace.status() {
            BacktraceStatus::Captured => report_failure(&format!("{panic}\n{backtrace}")),
            _ => report_failure(&panic.to_string()),
        }
    }));
    Ok(())
}

/// Says why the process or a task ended, even before [`init`] or with logging off.
pub fn report_failure(message: &str) {
    if tracing::enabled!(tracing::Level::ERROR) {
        tracing::error!("{message}");
    } else {
        let lines: String = message.lines().map(|line| format!("error: {line}\n")).collect();
        // There is nowhere left to say that standard error failed.
        let _ = MaskedStderr.write_all(lines.as_bytes());
    }
}

/// A bare level is ours. Dependencies stay at warnings unless they are named, and below their ceilings.
fn parse_levels(text: &str) -> Result<Targets, String> {
    let mut ours = LevelFilter::INFO;
    let mut named = Vec::new();
    for directive in text.to_lowercase().split(',').map(str::trim).filter(|directive| !directive.is_empty()) {
        let (target, level) = directive.split_once('=').unwrap_or((OURS, directive));
        let level: LevelFilter = level
            .trim()
            .parse()
            .map_err(|_| format!("\"{level}\" is not off, error, warn, info, debug or trace"))?;
        match target.trim().replace('-', "_") {
            target if target == OURS => ours = level,
            target => named.push((target.clone(), level.min(ceiling(&target)))),
        }
    }
    Ok(Targets::new().with_default(ours.min(LevelFilter::WARN)).with_target(OURS, ours).with_targets(named))
}

/// At trace, libraries dump their traffic in forms that no mask can find, such as hexadecimal.
/// serenity records whole requests from info on.
fn ceiling(target: &str) -> LevelFilter {
    if target.starts_with(OURS) {
        LevelFilter::TRACE
    } else if target.starts_with("serenity") || "serenity".starts_with(target) {
        LevelFilter::WARN
    } else {
        LevelFilter::DEBUG
    }
}

/// Each secret as it is, and escaped once or twice, as `Debug` and JSON do. The longest come first, so that
/// a secret is masked whole before any other that is part of it.
fn spellings(secrets: &[SecretString]) -> Vec<SecretString> {
    let escape = |text: &String| Some(text.replace('\\', r"\\").replace('"', r#"\""#));
    let mut spellings: Vec<String> = secrets
        .iter()
        .map(|secret| secret.expose_secret().to_owned())
        .filter(|secret| secret.len() >= SHORTEST_SECRET)
        .flat_map(|secret| std::iter::successors(Some(secret), escape).take(3))
        .collect();
    spellings.dedup();
    spellings.sort_by_key(|spelling| Reverse(spelling.len()));
    spellings.into_iter().map(SecretString::from).collect()
}

/// Relies on being given whole lines, as the formatter does, so that no secret is split between writes.
struct MaskedStderr;

impl Write for MaskedStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut line = String::from_utf8_lossy(bytes);
        for secret in SECRETS.get().into_iter().flatten().map(ExposeSecret::expose_secret) {
            if line.contains(secret) {
                line = line.replace(secret, MASK).into();
            }
        }
        let line = PASSING_CREDENTIALS.replace_all(line.as_bytes(), format!("${{1}}{MASK}").as_bytes());
        io::stderr().write_all(&line).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use clap::Parser;

    use super::*;

    const IN_CHILD: &str = "THREADGATE_TEST_LOGGING_CHILD";

    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        log: Settings,
    }

    /// Logs what careless code would. Everything that must not come out holds `hidden`.
    fn log_carelessly() {
        let (token, awkward) = ("xoxb-1-hidden", r#"pass"hidden\word"#);
        let secrets = [token, awkward, "xoxb-1-h", "none"].map(SecretString::from);
        init(&Cli::parse_from(["threadgate"]).log, &secrets).unwrap();
        tracing::warn!("lines past {} are refused before they are formatted", LevelFilter::current());
        let _span = tracing::error_span!("call", token).entered();
        tracing::trace!(?awkward, "ours at trace with {token}, and none other");
        tracing::error!(target: "slack_morphism", "lost wss://wss.slack.com/link/?ticket=1-hidden&app_id=A1");
        tracing::warn!(target: "slack_morphism", body = r#"{"token":"hidden","url":"https:\/\/hooks.slack.com\/a\/1\/hidden"}"#);
        tracing::warn!(target: "serenity::http", "failed /api/v10/interactions/17/a.hidden_b/callback");
        tracing::warn!(target: "serenity::http", r#"failed /webhooks/17/hidden in Route {{ token: "hidden" }}"#);
        tracing::info!(target: "serenity::http", "a request with a hidden body");
        tracing::trace!(target: "tungstenite::protocol", "a hidden frame");
        tracing::debug!(target: "tungstenite::protocol", "a handshake");
        std::thread::spawn(move || panic!("gave up on {token}")).join().unwrap_err();
    }

    /// Logging is global, so each case runs in a process of its own: this test, started again.
    #[test]
    fn no_secret_is_written_at_any_level_or_in_a_panic() {
        if std::env::var_os(IN_CHILD).is_some() {
            return log_carelessly();
        }
        let log = |levels: &str, format: &str| {
            let output = Command::new(std::env::current_exe().unwrap())
                .args(["--exact", "logging::tests::no_secret_is_written_at_any_level_or_in_a_panic"])
                .env_clear()
                .envs([(IN_CHILD, "1"), ("THREADGATE_LOG", levels), ("THREADGATE_LOG_FORMAT", format)])
                .output()
                .unwrap();
            let log = String::from_utf8(output.stderr).unwrap();
            assert!(output.status.success(), "{log}");
            assert!(!log.contains("idden"), "{log}");
            assert!(log.contains("gave up on [masked]"), "{log}");
            log
        };

        for format in ["text", "JSON"] {
            let log = log("TRACE, serenity=trace, s=trace, tungstenite=trace", format);
            for kept in
                ["with [masked], and none other", "?ticket=[masked]&app_id=A1", "/17/[masked]", "a handshake"]
            {
                assert!(log.contains(kept), "{kept} is missing from {log}");
            }
        }
        let json = log("", "json");
        let levels =
            json.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["level"].take());
        assert_eq!(levels.collect::<Vec<_>>(), ["WARN", "ERROR", "WARN", "WARN", "WARN", "ERROR"]);
        assert!(json.contains("lines past info are refused"), "{json}");
        assert!(log("off", "text").lines().all(|line| line.starts_with("error: ")));
    }
}
