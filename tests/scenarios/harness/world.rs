//! All that one scenario runs, and the checks that end every scenario.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;

use rustix::process::Signal;
use sqlx::{AnyConnection, Connection};
use tempfile::TempDir;
use threadgate_fakes::discord::FakeDiscord;
use threadgate_fakes::model::FakeModel;
use threadgate_fakes::slack::{self, FakeSlack};
use threadgate_fakes::telegram::FakeTelegram;
use threadgate_fakes::{FakePlatform, TestRepo, Watched};
use toml::{Table, Value};

use super::database::Postgres;
use super::log::{Log, field};
use super::process::Process;
use super::{ADA, BEN, Chat, MIA};

const PLATFORMS: [Platform; 3] = [Platform::Slack, Platform::Telegram, Platform::Discord];
const FILES: [(&str, &str); 2] =
    [("README.md", "# Shop\n"), ("src/login.rs", "fn login() -> u16 {\n    500\n}\n")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Slack,
    Telegram,
    Discord,
}

impl Platform {
    /// Another one, for a scenario that needs two.
    pub fn next(self) -> Self {
        PLATFORMS[(self as usize + 1) % PLATFORMS.len()]
    }
}

/// Dropping it fails the test on any fake's violation, any panic in the daemon, or any leaked secret.
pub struct World {
    /// The platform that the scenario is on.
    pub platform: Platform,
    pub slack: Arc<FakeSlack>,
    pub telegram: Arc<FakeTelegram>,
    pub discord: Arc<FakeDiscord>,
    pub model: FakeModel,
    /// Configured as `shop`.
    pub repo: TestRepo,
    pub log: Watched<Log>,
    /// Holds the configuration file, and the state in `state`.
    pub home: TempDir,
    /// For the next start. Waiting for a message needs at least `debug`.
    pub log_level: &'static str,
    switched_on: Vec<Platform>,
    config: Table,
    secrets: BTreeMap<&'static str, String>,
    variables: BTreeMap<&'static str, OsString>,
    postgres: Option<Postgres>,
    daemon: Option<Process>,
}

impl World {
    /// The daemon is not started yet, so that a scenario can configure it first.
    pub async fn on(platform: Platform) -> Self {
        let mut world = Self {
            platform,
            slack: FakeSlack::start().await.into(),
            telegram: FakeTelegram::start().await.into(),
            discord: FakeDiscord::start().await.into(),
            model: FakeModel::start().await,
            repo: TestRepo::new(&FILES),
            log: Watched::default(),
            home: TempDir::with_prefix("scenario").unwrap(),
            log_level: "debug",
            switched_on: Vec::new(),
            config: Table::new(),
            secrets: [("MODEL_KEY", "fake-model-key".to_owned())].into(),
            variables: BTreeMap::new(),
            postgres: None,
            daemon: None,
        };
        let (model, repo) = (world.model.base_url("openai-compatible"), world.repo.path());
        world.configure(&format!(
            r#"
            state_dir = "state"
            timezone = "UTC"
            http.listen = "127.0.0.1:0"
            repos.shop.path = {repo:?}
            [models.default]
            provider = "openai-compatible"
            id = "scripted"
            base_url = "{model}"
            api_key_env = "MODEL_KEY"
            "#
        ));
        for chat in PLATFORMS.map(|platform| world.chat_on(platform)) {
            world.configure(&format!("{}.api_url = {:?}", chat.name(), chat.api_url()));
        }
        world.switch_on(platform);
        match std::env::var("THREADGATE_TEST_DATABASE").as_deref() {
            Ok("postgres") => world.use_postgres().await,
            Ok("sqlite") | Err(_) => {}
            Ok(other) => panic!("THREADGATE_TEST_DATABASE is sqlite or postgres, not {other}"),
        }
        world
    }

    /// Merges TOML into the configuration of the next start. Lists and values replace earlier ones.
    pub fn configure(&mut self, toml: &str) -> &mut Self {
        merge(&mut self.config, toml.parse().unwrap());
        self
    }

    /// Takes a key out of the table at this path.
    pub fn unconfigure(&mut self, table: &[&str], key: &str) -> &mut Self {
        table.iter().fold(&mut self.config, |table, name| table[*name].as_table_mut().unwrap()).remove(key);
        self
    }

    /// Sets a variable for the next start. Its value must never reach the log or a chat.
    pub fn set_secret(&mut self, name: &'static str, value: &str) -> &mut Self {
        self.secrets.insert(name, value.to_owned());
        self
    }

    pub fn unset_secret(&mut self, name: &str) -> &mut Self {
        self.secrets.remove(name);
        self
    }

    /// Sets a variable for the next start that is no secret.
    pub fn set_variable(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.insert(name, value.into());
    }

    /// Sets a platform's tokens, and makes the access lists name the usual people on all that are on.
    pub fn switch_on(&mut self, platform: Platform) -> Chat {
        let chat = self.chat_on(platform);
        for (name, token) in chat.env() {
            self.set_secret(name, &token);
        }
        self.switched_on.push(platform);
        for (role, user) in [("admins", ADA), ("approvers", BEN), ("members", MIA)] {
            let entries: Vec<_> = self.switched_on.iter().map(|on| self.chat_on(*on).entry(user)).collect();
            self.configure(&format!("access.{role} = {entries:?}"));
        }
        chat
    }

    pub async fn use_postgres(&mut self) {
        self.postgres = Some(Postgres::create().await);
    }

    pub fn use_sqlite(&mut self) {
        self.postgres = None;
    }

    pub fn chat(&self) -> Chat {
        self.chat_on(self.platform)
    }

    fn chat_on(&self, platform: Platform) -> Chat {
        let fake: Arc<dyn FakePlatform> = match platform {
            Platform::Slack => self.slack.clone(),
            Platform::Telegram => self.telegram.clone(),
            Platform::Discord => self.discord.clone(),
        };
        Chat { fake, log: self.log.clone() }
    }

    /// Starts the daemon, and waits until every platform that is on is connected.
    pub async fn start(&mut self) -> Chat {
        self.launch();
        for platform in &self.switched_on {
            self.logged(&format!(" connected platform={}", self.chat_on(*platform).name())).await;
        }
        self.chat()
    }

    /// Starts the daemon, and waits for nothing.
    pub fn launch(&mut self) {
        assert!(self.daemon.is_none(), "the daemon is running already");
        let stages = PLATFORMS.map(|platform| self.chat_on(platform).stage().clone());
        self.daemon = Some(Process::spawn(self.command(), &self.log, stages.into()));
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.end_with(Signal::KILL).await;
    }

    /// SIGTERM, which must end in a clean exit.
    pub async fn terminate(&mut self) {
        let status = self.end_with(Signal::TERM).await;
        assert!(status.success(), "after SIGTERM: {status}");
    }

    /// `kill -9`, then a start.
    pub async fn restart(&mut self) {
        self.kill().await;
        self.start().await;
    }

    /// Waits for the daemon to end, and for the platforms to notice.
    pub async fn exited(&mut self) -> ExitStatus {
        let status = self.daemon.take().expect("a running daemon").exited().await;
        for chat in PLATFORMS.map(|platform| self.chat_on(platform)) {
            chat.stage().expect("the connections to close", |it| (it.connections == 0).then_some(())).await;
        }
        status
    }

    /// Waits for a line since the newest start that holds this text.
    pub async fn logged(&self, text: &str) -> String {
        let found = |log: &Log| match log.matching(text).next() {
            None if log.has_ended => Some(None),
            line => line.cloned().map(Some),
        };
        let line = self.log.expect(&format!("{text:?} in the log"), found).await;
        line.unwrap_or_else(|| panic!("the daemon ended without logging {text:?}"))
    }

    /// The address of a path on the daemon's HTTP server.
    pub async fn url(&self, path: &str) -> String {
        format!("http://{}{path}", field(&self.logged("listening address=").await, "address").unwrap())
    }

    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        self.daemon.as_ref().expect("a running daemon").peak_memory()
    }

    pub fn process_id(&self) -> u32 {
        self.daemon.as_ref().expect("a running daemon").id()
    }

    /// Changes the database of a daemon that is down.
    pub async fn tamper(&self, sql: &'static str) {
        let sqlite = format!("sqlite://{}/state/threadgate.db", self.home.path().display());
        sqlx::any::install_default_drivers();
        let url = self.postgres.as_ref().map_or(sqlite, Postgres::url);
        let mut connection = AnyConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }

    pub fn config_file(&self) -> PathBuf {
        self.home.path().join("threadgate.toml")
    }

    /// Writes the configuration, and gives the command that runs a daemon with it.
    pub fn command(&self) -> Command {
        fs::write(self.config_file(), self.config.to_string()).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_threadgate"));
        command
            .current_dir(self.home.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.home.path())
            .env("THREADGATE_CONFIG", self.config_file())
            .env("THREADGATE_LOG", self.log_level)
            .envs(self.postgres.as_ref().map(|database| ("THREADGATE_DATABASE_URL", database.url())))
            .envs(&self.variables)
            .envs(&self.secrets);
        command
    }

    async fn end_with(&mut self, signal: Signal) -> ExitStatus {
        self.daemon.as_ref().expect("a running daemon").signal(signal);
        self.exited().await
    }

    fn faults(&self, log: &str) -> Vec<String> {
        let mut faults: Vec<_> = log.lines().filter(|it| it.contains("panicked")).map(String::from).collect();
        faults.extend(self.model.requests().into_iter().filter_map(|request| request.refused));
        let mut written = vec![("the log", log.to_owned())];
        for chat in PLATFORMS.map(|platform| self.chat_on(platform)) {
            chat.stage().read(|scene| {
                faults.extend(scene.violations.iter().cloned());
                let files = scene.posts.iter().filter_map(|post| post.file.as_ref());
                written.extend(files.map(|file| ("a file", String::from_utf8_lossy(&file.bytes).into())));
                written.push(("a message", format!("{:?}", scene.posts)));
            });
        }
        for secret in self.secrets.values().map(String::as_str).chain([slack::TICKET]) {
            let leaks = written.iter().filter(|(_, text)| !secret.is_empty() && text.contains(secret));
            faults.extend(leaks.map(|(place, _)| format!("{place} holds the secret {secret}")));
        }
        faults
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // A call that the kill below cuts short is not the daemon's fault.
        let faults = self.faults(&self.log.read(|log| format!("{log:?}")));
        self.daemon = None;
        // The test runner shows this only for a test that fails.
        self.log.read(|log| println!("{log:?}"));
        for chat in self.switched_on.iter().map(|platform| self.chat_on(*platform)) {
            for post in chat.stage().read(|scene| scene.posts.clone()) {
                println!("\n[{} {}]\n{}\n{:?}", chat.name(), post.place.0, post.text, post.labels());
            }
        }
        assert!(faults.is_empty() || std::thread::panicking(), "{faults:#?}");
    }
}

fn merge(into: &mut Table, from: Table) {
    for (key, value) in from {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(into)), Value::Table(from)) => merge(into, from),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}
