//! A repository, a state folder and a configuration that joins them.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use tempfile::TempDir;
use threadgate::config::{Config, GitAuthor, RepoConfig, SandboxConfig};
use threadgate::domain::access::{Actor, Person, Principal, Role};
use threadgate::domain::approval::{AcceptedChange, Approval, Ballot, ConfirmedPlan};
use threadgate::domain::delivery::{Delivery, Destination};
use threadgate::domain::ids::{PersonId, TaskId};
use threadgate::domain::outcome::Change;
use threadgate::domain::plan::{Boundary, Cap, Plan, Route, Terms, Workplace};
use threadgate::domain::policy::{Policy, RepoPolicy};
use threadgate::workspace::{Page, Reader, WorkspaceError, Workspaces, WritableCopy};
use threadgate_fakes::TestRepo;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

pub const REPO: &str = "shop";
pub const TASK: TaskId = TaskId(12);
pub const TITLE: &str = "Reject empty passwords";
pub const BRANCH: &str = "threadgate/T12-reject-empty-passwords";
pub const WHOLE: Page = Page { offset: None, limit: None };
pub const CART: &str = "def total(items):\n    return sum(items)\n";

pub struct Site {
    pub repo: TestRepo,
    pub config: Config,
    outside: TempDir,
}

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Site {
    pub fn new() -> Self {
        Self::of(shop())
    }

    pub fn of(repo: TestRepo) -> Self {
        let outside = TempDir::new().unwrap();
        Self { config: config(repo.path(), outside.path()), repo, outside }
    }

    /// A path beside the state folder, in no repository.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.outside.path().join(name)
    }

    pub fn settings(&mut self) -> &mut RepoConfig {
        &mut self.config.repos[0]
    }

    /// Each call is like a start of the daemon.
    pub async fn open(&self) -> Workspaces {
        Workspaces::open(&self.config).await.unwrap()
    }

    pub async fn reader(&self) -> Reader {
        self.open().await.reader(REPO).unwrap()
    }

    pub async fn start(&self) -> Task {
        Task::start(self.open().await, TITLE).await
    }

    pub async fn start_in(&self, id: TaskId, workplace: Workplace) -> Result<Task, WorkspaceError> {
        let workspaces = self.open().await;
        let plan = confirm_in(&workspaces, id, workplace).await;
        Ok(Task { copy: workspaces.open_copy(&plan, None).await?, workspaces, plan })
    }

    /// Gives `run` a command that does `first` and then waits, and drops it there.
    pub async fn cut_short<T: Debug>(&self, task: &Task, first: &str, run: impl AsyncFnOnce(&str) -> T) {
        task.run("mkfifo ~/signal").await;
        let signal = self.config.state_dir.join(format!("copies/{}/home/signal", task.plan.task()));
        let mut signal = pipe::OpenOptions::new().open_receiver(signal).unwrap();
        let command = format!("{first}; echo >~/signal; exec tail -f /dev/null");
        tokio::select! {
            ended = run(&command) => panic!("it ended: {ended:?}"),
            byte = signal.read_u8() => byte.unwrap(),
        };
    }
}

pub fn shop() -> TestRepo {
    TestRepo::new(&[("README.md", "# Shop\n"), ("src/cart.py", CART), (".gitignore", "*.log\n")])
}

pub fn config(repo: &Path, outside: &Path) -> Config {
    Config {
        file: None,
        state_dir: outside.join("state"),
        private_files: vec![outside.join("threadgate.toml"), outside.join(".env")],
        database_url: None,
        timezone: TimeZone::UTC,
        policy: Policy::default(),
        models: Vec::new(),
        repos: vec![RepoConfig {
            name: REPO.to_owned(),
            path: repo.to_owned(),
            origin: None,
            boundary: Boundary::Commit,
            forge: None,
            base: None,
            setup: Vec::new(),
            checks: Vec::new(),
            env: Vec::new(),
            mounts: Vec::new(),
            hosts: Vec::new(),
            git_author: GitAuthor { name: "Bot".to_owned(), email: "bot@example.com".to_owned() },
        }],
        sandbox: SandboxConfig {
            program: env!("CARGO_BIN_EXE_threadgate").into(),
            ..SandboxConfig::default()
        },
        listen: ([127, 0, 0, 1], 0).into(),
        slack: None,
        telegram: None,
        discord: None,
        transcription: None,
        secrets: Vec::new(),
        warnings: Vec::new(),
    }
}

#[derive(Debug)]
pub struct Task {
    pub workspaces: Workspaces,
    pub plan: ConfirmedPlan,
    pub copy: WritableCopy,
}

impl Task {
    pub async fn start(workspaces: Workspaces, title: &str) -> Self {
        let plan = confirm(&workspaces, title).await;
        Self::resume(workspaces, plan).await
    }

    pub async fn resume(workspaces: Workspaces, plan: ConfirmedPlan) -> Self {
        Self { copy: workspaces.open_copy(&plan, None).await.unwrap(), workspaces, plan }
    }

    /// What a command printed. It must succeed.
    pub async fn run(&self, command: &str) -> String {
        let ran = self.copy.run_command(command).await.unwrap();
        assert_eq!(ran.exit_code, Some(0), "{command}: {}", ran.output);
        ran.output
    }

    pub async fn fails(&self, command: &str) -> bool {
        self.copy.run_command(command).await.unwrap().exit_code != Some(0)
    }

    pub async fn seal(&self) -> Change {
        self.copy.seal(&self.plan.plan().title).await.unwrap().expect("a change")
    }

    pub fn accept(&self, change: &Change) -> AcceptedChange {
        approval().accept(&self.plan, change)
    }

    /// Seals, accepts and gives the branch.
    pub async fn finish(&self) -> String {
        branch_of(&self.workspaces.deliver(&self.accept(&self.seal().await), "").await.unwrap())
    }
}

pub fn branch_of(delivery: &Delivery) -> String {
    match &delivery.destination {
        Destination::Branch(branch)
        | Destination::Pushed(branch)
        | Destination::PullRequest { branch, .. } => branch.clone(),
        Destination::WorkingFiles => panic!("it is on no branch"),
    }
}

pub async fn confirm(workspaces: &Workspaces, title: &str) -> ConfirmedPlan {
    let base = workspaces.base(REPO).await.unwrap();
    let terms = Terms {
        route: Route::Agent("coder".to_owned()),
        repo: REPO.to_owned(),
        model: "default".to_owned(),
        model_id: "scripted".to_owned(),
        cap: Cap::Tokens(1000),
        boundary: Boundary::Commit,
        workplace: Workplace::Copy,
        hosts: Vec::new(),
        checks: workspaces.checks_for(REPO, &base).await.unwrap(),
        base,
        continues: None,
    };
    approval().confirm(TASK, Plan { title: title.to_owned(), ..Plan::default() }, terms)
}

pub async fn confirm_in(workspaces: &Workspaces, id: TaskId, workplace: Workplace) -> ConfirmedPlan {
    let usual = confirm(workspaces, TITLE).await;
    approval().confirm(id, usual.plan().clone(), Terms { workplace, ..usual.terms().clone() })
}

pub fn approval() -> Approval {
    let principal: Principal = "telegram:1".parse().unwrap();
    let person =
        Person { id: PersonId(1), account: principal.account().unwrap(), name: "Approver".to_owned() };
    let actor = Actor { person, role: Role::Approver, principals: vec![principal] };
    Ballot::default()
        .vote(&actor, PersonId(1), &RepoPolicy::open(REPO), Timestamp::UNIX_EPOCH)
        .unwrap()
        .unwrap()
}

#[track_caller]
pub fn assert_refused(result: Result<impl Debug, WorkspaceError>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "expected \"{words}\" in: {message}");
}
