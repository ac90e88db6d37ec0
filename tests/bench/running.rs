//! The real daemon on one fake platform, for the benchmarks.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use threadgate_fakes::discord::FakeDiscord;
use threadgate_fakes::model::FakeModel;
use threadgate_fakes::slack::FakeSlack;
use threadgate_fakes::telegram::FakeTelegram;
use threadgate_fakes::{FakePlatform, Post, Scene, TestRepo, User, Watched};

pub const MIA: User = User { number: 1, name: "Mia", is_bot: false };
/// Enough for an unoptimised daemon on a busy machine.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Daemon {
    pub process: Child,
    pub chat: Box<dyn FakePlatform>,
    pub model: FakeModel,
    pub home: TempDir,
    log: Watched<Vec<String>>,
    _repo: Option<TestRepo>,
}

impl Daemon {
    pub async fn start(platform: &str) -> Self {
        let repo = TestRepo::new(&[("README.md", "# Shop\n")]);
        let mut daemon = Self::start_on(repo.path(), platform, "info").await;
        daemon._repo = Some(repo);
        daemon
    }

    pub async fn start_on(path: &Path, platform: &str, log_level: &str) -> Self {
        let chat: Box<dyn FakePlatform> = match platform {
            "slack" => Box::new(FakeSlack::start().await),
            "telegram" => Box::new(FakeTelegram::start().await),
            _ => Box::new(FakeDiscord::start().await),
        };
        let model = FakeModel::start().await;
        let home = TempDir::with_prefix("bench").expect("a temporary folder");
        let (user, api) = (chat.user_id(MIA), chat.api_url());
        let model_api = model.base_url("openai-compatible");
        let config = format!(
            r#"
            state_dir = "state"
            http.listen = "127.0.0.1:0"
            access.admins = ["{platform}:{user}"]
            {platform}.api_url = "{api}"
            repos.shop.path = {path:?}
            models.default = {{ provider = "openai-compatible", id = "scripted", base_url = "{model_api}" }}
            "#
        );
        let file = home.path().join("threadgate.toml");
        fs::write(&file, config).expect("a writable folder");

        let binary = std::env::var_os("THREADGATE_BINARY").unwrap_or(env!("CARGO_BIN_EXE_threadgate").into());
        let mut process = Command::new(binary)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("HOME", home.path()), ("THREADGATE_CONFIG", &file)])
            .env("THREADGATE_LOG", log_level)
            .envs(chat.env())
            .stderr(Stdio::piped())
            .spawn()
            .expect("the daemon's binary");
        let (output, log) =
            (BufReader::new(process.stderr.take().expect("a pipe")), Watched::<Vec<_>>::default());
        let written = log.clone();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).for_each(|line| written.change(|log| log.push(line)));
        });
        let daemon = Self { process, chat, model, home, log, _repo: None };
        daemon.logged(" connected platform=").await;
        daemon
    }

    pub async fn logged(&self, text: &str) {
        self.log.expect(text, |log| log.iter().find(|line| line.contains(text)).map(drop)).await;
    }

    /// Waits for a card that starts with this text and has this button.
    pub async fn card(&self, start: &str, label: &str) -> Post {
        let is_it = |post: &&Post| post.text.starts_with(start) && post.labels().contains(&label);
        self.chat.stage().expect(label, |scene| scene.posts.iter().find(is_it).cloned()).await
    }

    /// Waits for these words, in a message or a draft.
    pub async fn shows(&self, words: &str) {
        let is_shown = |scene: &Scene| {
            let drafts = scene.activity.iter().map(|(_, text)| text);
            scene
                .posts
                .iter()
                .map(|post| &post.text)
                .chain(drafts)
                .find(|text| text.contains(words))
                .map(drop)
        };
        tokio::time::timeout(PATIENCE, self.chat.stage().until(is_shown)).await.expect("the words to show");
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
