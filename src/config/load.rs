//! Finds and reads the files, and puts the sections together.

use std::cell::RefCell;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use secrecy::{ExposeSecret, SecretString};
use toml::de::DeTable;
use url::Url;

use super::environment::Environment;
use super::keys::same_word;
use super::report::{ConfigError, Report, locate};
use super::table::{Parsed, Table};
use super::{Config, access, limits, models, platforms, repos, sandbox, values};
use crate::domain::policy::Policy;

const DATABASE_URL: &str = "THREADGATE_DATABASE_URL";
const DEFAULT_LISTEN: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 7420));

/// What the command line says about the configuration.
#[derive(Debug, Default)]
pub struct Sources {
    /// Must exist if it is given. The default one need not.
    pub file: Option<PathBuf>,
    pub repo: Option<PathBuf>,
}

impl Config {
    /// Reads the file, its `.env` and the environment. It starts no process and opens no connection.
    pub fn load(sources: &Sources) -> Result<Self, ConfigError> {
        let file = choose_file(sources)?;
        let env_file = file.with_file_name(".env");
        let found = read_text(&file)?;
        if found.is_none() && sources.file.is_some() {
            return Err(ConfigError::new(format!("there is no configuration file at {}", file.display())));
        }
        let text = found.as_deref().unwrap_or_default();
        let env = Environment::parse(&env_file, &read_text(&env_file)?.unwrap_or_default())?;
        let document = DeTable::parse(text).map_err(|error| syntax_error(&file, text, &error))?;

        let (report, keys) = (Report::default(), RefCell::default());
        let root = Table::root(document.get_ref(), &report, &keys);
        let folder = file.parent().unwrap_or(&file);
        let state_dir = state_dir(&root, folder);
        let timezone = root.get("timezone", timezone);
        let listen = root.table("http").get("listen", listen_address).unwrap_or(DEFAULT_LISTEN);
        // Opened once, since each opening reports the table's mistakes.
        let caps = root.table("limits");
        let (roster, limits) = (access::read_roster(&root), limits::read(&caps));
        let sandbox = sandbox::read(&root.table("sandbox"), &caps);
        let database_url = env.has(DATABASE_URL).then(|| report.check(None, database_url(&env))).flatten();
        let (slack, telegram, discord) = platforms::read(&root, &env);
        let models = models::read(&root, &env, &file);
        let transcription = models::read_transcription(&root, &env);
        // Last, so that it can refuse to hand any of the secrets above to commands.
        let (repos, repo_policies) = repos::read(&root, &env, folder, &state_dir, sources.repo.as_deref());
        check_outside_agents(&root);
        keys.borrow().report_unknown(&report);

        Ok(Self {
            warnings: report.finish(&file, text)?,
            file: found.is_some().then(|| file.clone()),
            state_dir,
            private_files: vec![file, env_file],
            database_url,
            timezone: timezone.unwrap_or_else(TimeZone::system),
            policy: Policy { roster, repos: repo_policies, limits },
            models,
            repos,
            sandbox,
            listen,
            slack,
            telegram,
            discord,
            transcription,
            secrets: env.into_secrets(),
        })
    }
}

/// Never a file in the working directory, which may be a repository that others write to.
fn choose_file(sources: &Sources) -> Result<PathBuf, ConfigError> {
    let default = || dirs::config_dir().map(|folder| folder.join("threadgate/threadgate.toml"));
    let file = sources.file.clone().or_else(default);
    let file = file.ok_or_else(|| ConfigError::new("this user has no config folder. Pass --config FILE"))?;
    std::path::absolute(&file).map_err(|error| unreadable(&file, &error))
}

/// `None` if there is no such file. A byte order mark selects UTF-8 or UTF-16.
fn read_text(file: &Path) -> Result<Option<String>, ConfigError> {
    match std::fs::read(file) {
        Ok(bytes) => Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(file, &error)),
    }
}

fn unreadable(file: &Path, error: &io::Error) -> ConfigError {
    ConfigError::new(format!("cannot read {}: {error}", file.display()))
}

fn syntax_error(file: &Path, text: &str, error: &toml::de::Error) -> ConfigError {
    let offset = error.span().map_or(0, |span| span.start);
    let mut message = format!("not valid TOML: {}", error.message());
    // Pasted from a web page or a chat, these look like the right characters.
    let mut rest_of_line = text.get(offset..).unwrap_or_default().chars().take_while(|c| *c != '\n');
    if rest_of_line.any(|c| "\u{a0}“”‘’".contains(c)) {
        message += ". Retype the line's no-break spaces and curly quotes as plain ones";
    } else if text.trim_start().starts_with("```") {
        message += ". Remove the ``` lines that were copied along with it";
    }
    ConfigError::new(locate(file, text, Some(offset), message))
}

fn state_dir(root: &Table, folder: &Path) -> PathBuf {
    let written = root.get("state_dir", |value| values::path(value, folder));
    let path = written.or_else(|| dirs::data_dir().map(|data| data.join("threadgate")));
    match &path {
        None => root.error("state_dir", "this key is required, since this user has no data folder"),
        Some(path) if path.is_file() => {
            root.error("state_dir", format!("{} is a file, not a folder", path.display()));
        }
        Some(_) => {}
    }
    path.unwrap_or_default()
}

fn timezone(value: &str) -> Parsed<TimeZone> {
    TimeZone::get(value).map_err(|_| format!("\"{value}\" is not a known time zone, such as Europe/Berlin"))
}

fn listen_address(value: &str) -> Parsed<SocketAddr> {
    let address = value.to_lowercase().replace("localhost", "127.0.0.1").parse();
    address
        .map_err(|_| format!("expected an IP address and a port, such as {DEFAULT_LISTEN}, not \"{value}\""))
}

fn database_url(env: &Environment) -> Parsed<SecretString> {
    let secret = env.secret(DATABASE_URL)?;
    match Url::parse(secret.expose_secret()) {
        Ok(url) if matches!(url.scheme(), "postgres" | "postgresql") => {
            env.conceal_password(&url);
            Ok(secret)
        }
        _ => Err(format!(
            "{DATABASE_URL} must look like postgres://user:password@host/database, with any # / or ? in the \
             password percent-encoded. Leave it unset for SQLite"
        )),
    }
}

/// Their tables can be ignored, but another agent must not seem to answer while the built-in one does.
fn check_outside_agents(root: &Table) {
    root.get("assistant", |name| match same_word(name, "builtin") {
        true => Ok(()),
        false => Err(format!("only \"builtin\" can answer in this version, not \"{name}\"")),
    });
    root.ignore(&["agents"], "this version runs only the built-in agent");
    for (_, agent) in root.named_tables("agents") {
        agent.allow(&["acp", "members"]);
    }
    root.ignore(&["mcp"], "this version starts no MCP servers");
    for (_, server) in root.named_tables("mcp") {
        server.allow(&["command", "url", "read_only", "members", "approvers", "allowed_in"]);
    }
}
