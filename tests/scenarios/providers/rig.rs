//! An agent with a repository, a fake model and a journal that remembers.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use threadgate::agent::{
    Brief, BuildEnd, BuiltinAgent, Journal, Leave, Patience, RunError, Runtime, Step, TurnEnd,
};
use threadgate::config::{Config, Sources};
use threadgate::domain::access::{Account, Actor, Person, Role};
use threadgate::domain::approval::{Ballot, ConfirmedPlan};
use threadgate::domain::ids::{PersonId, TaskId};
use threadgate::domain::outcome::{Finding, Scrutiny};
use threadgate::domain::plan::{Boundary, Cap, Plan, Route, Terms, Usage, Workplace};
use threadgate::domain::policy::Mode;
use threadgate::domain::transcript::{Entry, Reply, ToolCall, Utterance};
use threadgate::workspace::{Reader, Workspaces};
use threadgate_adapter::{Platform, UserId};
use threadgate_fakes::Watched;
use threadgate_fakes::model::{FakeModel, Request, Script};

pub const KEY: &str = "sk-s3cr3t-model-key";
const CART: &str = "def total(items):\n    return sum(items)\n";

/// Change `config`, `patience`, `cap` and the like at will: each run builds its agent anew.
pub struct Rig {
    pub model: FakeModel,
    pub journal: Notebook,
    pub config: Config,
    pub patience: Patience,
    pub cap: Cap,
    pub leave: Leave,
    pub mode: Mode,
    pub hosts: Vec<String>,
    pub files: PathBuf,
    workspaces: Workspaces,
    home: TempDir,
}

impl Rig {
    pub async fn new(provider: &str) -> Self {
        let (home, model) = (TempDir::new().unwrap(), FakeModel::start().await);
        let repo = home.path().join("shop");
        std::fs::create_dir(&repo).unwrap();
        commit(&repo, "cart.py", CART);
        let file = home.path().join("threadgate.toml");
        let settings = format!(
            "state_dir = 'state'\n[repos.shop]\npath = 'shop'\n[models.default]\nprovider = '{provider}'\n\
             id = 'small-1'\nbase_url = '{}'\napi_key_env = 'RIG_MODEL_KEY'\n",
            model.base_url(provider)
        );
        std::fs::write(&file, settings).unwrap();
        std::fs::write(home.path().join(".env"), format!("TELEGRAM_BOT_TOKEN=1:x\nRIG_MODEL_KEY={KEY}\n"))
            .unwrap();
        let mut config = Config::load(&Sources { file: Some(file), repo: None }).unwrap();
        config.sandbox.program = env!("CARGO_BIN_EXE_threadgate").into();
        Self {
            model,
            journal: Notebook::default(),
            patience: Patience { first_wait: Duration::from_millis(1), ..Patience::default() },
            cap: Cap::Tokens(1_000_000),
            leave: Leave::default(),
            mode: Mode::Governed,
            hosts: Vec::new(),
            files: config.state_dir.join("files"),
            workspaces: Workspaces::open(&config).await.unwrap(),
            config,
            home,
        }
    }

    pub async fn any() -> Self {
        Self::new("openai-compatible").await
    }

    pub fn commit(&self, path: &str, content: &str) {
        commit(&self.home.path().join("shop"), path, content);
    }

    pub fn agent(&self) -> BuiltinAgent {
        BuiltinAgent::with_patience(&self.config.models, &self.config.policy.limits, self.patience).unwrap()
    }

    pub fn brief<'a>(&'a self, reader: &'a Reader, transcript: Vec<Entry>) -> Brief<'a> {
        Brief {
            transcript,
            reader,
            files: &self.files,
            hosts: &self.hosts,
            mode: self.mode,
            pull_request: None,
        }
    }

    pub async fn turn(&self, transcript: Vec<Entry>) -> Result<TurnEnd, RunError> {
        let reader = self.workspaces.reader("shop").unwrap();
        self.agent().turn(self.brief(&reader, transcript), &self.journal).await
    }

    /// The answer to a turn, or the message that it failed with.
    pub async fn answer(&self, transcript: Vec<Entry>) -> Result<String, String> {
        match self.turn(transcript).await {
            Ok(TurnEnd::Answer(reply)) => Ok(reply.text),
            Ok(other) => panic!("expected an answer, not {other:?}"),
            Err(error) => Err(error.to_string()),
        }
    }

    pub async fn ask(&self, text: &str) -> Result<String, String> {
        self.answer(vec![said(text)]).await
    }

    /// What the model is told after it makes this call in a turn.
    pub async fn result_of(&self, tool: &str, arguments: Value) -> String {
        self.model.will(Script::call(tool, arguments));
        self.ask("Go ahead.").await.unwrap();
        self.last_request().tool_results().concat()
    }

    pub fn last_request(&self) -> Request {
        self.model.requests().pop().unwrap()
    }

    pub async fn plan(&self) -> ConfirmedPlan {
        self.plan_with(|_, _| {}).await
    }

    pub async fn plan_with(&self, change: impl FnOnce(&mut Plan, &mut Terms)) -> ConfirmedPlan {
        let account = Account { platform: Platform::new("telegram"), user: UserId::new("1") };
        let person = Person { id: PersonId(1), account, name: "Requester".to_owned() };
        let actor = Actor { person, role: Role::Admin, principals: Vec::new() };
        let vote =
            Ballot::default().vote(&actor, PersonId(1), &self.config.policy.repos[0], jiff::Timestamp::now());
        let model = self.config.models.last().unwrap();
        let mut terms = Terms {
            route: Route::Agent("coder".to_owned()),
            repo: "shop".to_owned(),
            base: self.workspaces.base("shop").await.unwrap(),
            model: model.name.clone(),
            model_id: model.id.clone(),
            cap: self.cap,
            boundary: Boundary::Commit,
            workplace: Workplace::Copy,
            hosts: Vec::new(),
            checks: Vec::new(),
            continues: None,
        };
        let mut plan =
            Plan { title: "Round totals".into(), steps: vec!["Edit cart.py".into()], ..Plan::default() };
        change(&mut plan, &mut terms);
        vote.unwrap().unwrap().confirm(TaskId(1), plan, terms)
    }

    /// Builds with the last model, in the same copy each time.
    pub async fn build(&self, transcript: Vec<Entry>) -> BuildEnd {
        self.build_plan(&self.plan().await, Usage::default(), transcript).await.unwrap()
    }

    pub async fn build_plan(
        &self,
        plan: &ConfirmedPlan,
        spent: Usage,
        transcript: Vec<Entry>,
    ) -> Result<BuildEnd, RunError> {
        let copy = self.workspaces.open_copy(plan, None).await.unwrap();
        self.agent()
            .build(plan, &copy, spent, self.leave, self.brief(copy.reader(), transcript), &self.journal)
            .await
    }

    /// The findings and their cost, or the message that the review failed with.
    pub async fn review(
        &self,
        focus: Scrutiny,
        diff: &str,
        steers: &[String],
    ) -> Result<(Vec<Finding>, Usage), String> {
        let (file, reader) = (self.home.path().join("T1.diff"), self.workspaces.reader("shop").unwrap());
        std::fs::write(&file, diff).unwrap();
        let review = self.agent().review(&self.plan().await, focus, &file, steers, &reader).await;
        review.map_err(|error| error.to_string())
    }

    /// The task's work so far.
    pub async fn diff(&self) -> String {
        let reader = self.workspaces.copy_reader(TaskId(1), self.plan().await.terms()).unwrap();
        reader.diff(None, None, None, Default::default()).await.unwrap()
    }
}

fn commit(repo: &Path, path: &str, content: &str) {
    std::fs::write(repo.join(path), content).unwrap();
    for arguments in [&["init", "-b", "main"][..], &["add", "."], &["commit", "-m", &format!("Add {path}")]] {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(repo);
        git.args(["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]);
        assert!(git.args(arguments).output().unwrap().status.success());
    }
}

#[derive(Default)]
pub struct Notebook(pub Watched<Notes>);

#[derive(Debug, Default)]
pub struct Notes {
    pub steps: Vec<Step>,
    pub preview: String,
    pub activities: Vec<String>,
    /// What each coming `record` gives back.
    pub answers: VecDeque<Result<Vec<Entry>, RunError>>,
}

impl Notebook {
    /// Through JSON, as the store keeps them.
    pub fn entries(&self) -> Vec<Entry> {
        let json = self.0.read(|notes| {
            serde_json::to_string(&Vec::from_iter(notes.steps.iter().flat_map(|step| &step.entries)))
        });
        serde_json::from_str(&json.unwrap()).unwrap()
    }

    pub fn will_answer(&self, answer: Result<Vec<Entry>, RunError>) {
        self.0.change(|notes| notes.answers.push_back(answer));
    }
}

#[async_trait::async_trait]
impl Journal for Notebook {
    async fn record(&self, step: Step) -> Result<Vec<Entry>, RunError> {
        self.0.change(|notes| {
            notes.activities.extend(step.activity.clone());
            notes.steps.push(step);
            notes.answers.pop_front().unwrap_or(Ok(Vec::new()))
        })
    }

    fn preview(&self, delta: &str) {
        self.0.change(|notes| notes.preview += delta);
    }

    fn clear_preview(&self) {
        self.0.change(|notes| notes.preview.clear());
    }

    fn show_activity(&self, activity: &str) {
        self.0.change(|notes| notes.activities.push(activity.to_owned()));
    }
}

pub fn said(text: &str) -> Entry {
    Entry::Said(Utterance { author: "Requester".to_owned(), text: text.to_owned(), ..Utterance::default() })
}

pub fn replied(text: &str) -> Entry {
    Entry::Reply(Reply { text: text.to_owned(), ..Reply::default() })
}

/// Each call is an id, a tool and its arguments.
pub fn called<const N: usize>(calls: [(&str, &str, Value); N]) -> Entry {
    let calls = calls.map(|(id, name, arguments)| ToolCall { id: id.into(), name: name.into(), arguments });
    Entry::Reply(Reply { calls: calls.into(), ..Reply::default() })
}

pub fn result(call_id: &str, output: &str) -> Entry {
    Entry::ToolResult { call_id: call_id.to_owned(), output: output.to_owned() }
}

#[track_caller]
pub fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is missing from:\n{text}");
}
