//! GitHub or GitLab around a [`TestRemote`]: the REST API for its pull requests, and Git over HTTP.
//!
//! Both need [`TOKEN`]. Dropping the fake fails the test if a request broke the provider's rules.

mod git;
mod github;
mod gitlab;
mod http;
mod project;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use self::project::{Comment, Outcome, Pull, State, Verdict};
use self::project::{Job, Project};
use crate::remote::PROJECT;
use crate::{Merge, Server, TestRemote, Watched};

pub const TOKEN: &str = "fake-forge-token";
/// The account that [`TOKEN`] belongs to.
pub const BOT: &str = "threadgate-bot";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// Lists or gets pull requests.
    Find,
    Open,
    Comment,
    ReadComments,
    ReadReviews,
    ReadJobs,
    ReadLog,
    /// Git begins a clone, a fetch or a listing of branches.
    Fetch,
    /// Git sends commits.
    Push,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// In the provider's own shape, which on GitHub is a 403.
    RateLimited(Duration),
    /// A 502. The call has no effect.
    BadGateway,
    /// A 403: the token lacks a permission.
    Refused,
    /// The call has its effect, and the connection breaks before the response is complete.
    LostResponse,
    /// The call has its effect, and is never answered: the moment for a crash.
    Unanswered,
}

pub struct FakeForge {
    server: Server,
    _log_store: Server,
    shared: Arc<Shared>,
}

struct Shared {
    kind: Kind,
    project: Watched<Project>,
    /// Each is used up by the next call of its kind.
    surprises: Mutex<VecDeque<(Call, Surprise)>>,
}

enum Surprise {
    Fault(Fault),
    Meanwhile(Box<dyn FnOnce() + Send>),
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::GitHub, Self::GitLab];

    fn api_path(self) -> &'static str {
        match self {
            Self::GitHub => "/api/v3",
            Self::GitLab => "/api/v4",
        }
    }
}

impl FakeForge {
    pub async fn start(kind: Kind, remote: &TestRemote) -> Self {
        let project = Watched::new(Project::new(remote.clone()));
        let shared = Arc::new(Shared { kind, project, surprises: Mutex::default() });
        let server = Server::start(|_| http::routes(shared.clone())).await;
        let log_store = Server::start(|_| http::log_store(shared.clone())).await;
        shared.project.change(|it| (it.site, it.log_store) = (server.url.clone(), log_store.url.clone()));
        Self { server, _log_store: log_store, shared }
    }

    /// For `forge_url`.
    pub fn api_url(&self) -> String {
        format!("{}{}", self.server.url, self.shared.kind.api_path())
    }

    /// For `url`.
    pub fn git_url(&self) -> String {
        format!("{}/{PROJECT}.git", self.server.url)
    }

    pub fn remote(&self) -> TestRemote {
        self.shared.project.read(|project| project.remote.clone())
    }

    /// In every state, the oldest first. Their numbers count from 1.
    pub fn pulls(&self) -> Vec<Pull> {
        self.change(|project| project.pulls.clone())
    }

    pub fn pull(&self, number: u64) -> Pull {
        self.change_pull(number, |pull| pull.clone())
    }

    /// A person opens a pull request from a branch of the remote. Gives its number.
    pub fn open(&self, branch: &str) -> u64 {
        self.change(|project| project.open(branch, "main", "By a person", "").number)
    }

    /// A person opens one from their fork's branch of this name. Gives its number.
    pub fn open_from_fork(&self, branch: &str) -> u64 {
        let number = self.open("main");
        self.change_pull(number, |pull| (pull.branch, pull.is_from_fork) = (branch.to_owned(), true));
        number
    }

    /// Its branch stays. Gives the newest commit of `main`.
    pub fn merge(&self, number: u64, how: Merge) -> String {
        let merged = self.remote().merge(&self.pull(number).branch, how);
        self.change_pull(number, |pull| pull.state = State::Merged);
        merged
    }

    pub fn close(&self, number: u64) {
        self.change_pull(number, |pull| pull.state = State::Closed);
    }

    /// `on` is a file and a line of the diff.
    pub fn comment(&self, number: u64, author: &str, on: Option<(&str, u64)>, text: &str) {
        let on = on.map(|(path, line)| (path.to_owned(), line));
        let comment = Comment { author: author.to_owned(), on, text: text.to_owned() };
        self.shared.project.change(|project| project.pulls[number as usize - 1].comments.push(comment));
    }

    pub fn review(&self, number: u64, author: &str, verdict: Verdict) {
        self.change_pull(number, |pull| pull.reviews.push((author.to_owned(), verdict)));
    }

    /// CI runs a job on the pull request's newest commit.
    pub fn run_job(&self, number: u64, name: &str, outcome: Outcome) {
        let job = Job { name: name.to_owned(), commit: self.pull(number).head, outcome };
        self.change(|project| project.jobs.push(job));
    }

    /// The next call of this kind suffers the fault.
    pub fn fail(&self, call: Call, fault: Fault) {
        self.surprise(call, Surprise::Fault(fault));
    }

    /// Runs just before the next call of this kind has its effect, to win a race against it.
    pub fn before(&self, call: Call, meanwhile: impl FnOnce() + Send + 'static) {
        self.surprise(call, Surprise::Meanwhile(Box::new(meanwhile)));
    }

    /// How many such calls have had their effect or their fault.
    pub fn count(&self, call: Call) -> usize {
        self.shared.project.read(|project| project.count(call))
    }

    /// Waits until [`Self::count`] reaches `times`.
    pub async fn called(&self, call: Call, times: usize) {
        let reached = |project: &Project| (project.count(call) >= times).then_some(());
        self.shared.project.expect(&format!("{times} of {call:?}"), reached).await;
    }

    fn surprise(&self, call: Call, surprise: Surprise) {
        self.shared.surprises.lock().expect("no panic under the lock").push_back((call, surprise));
    }

    fn change<R>(&self, change: impl FnOnce(&mut Project) -> R) -> R {
        self.shared.project.change(|project| change(project.refreshed()))
    }

    fn change_pull<R>(&self, number: u64, change: impl FnOnce(&mut Pull) -> R) -> R {
        self.change(|project| change(&mut project.pulls[number as usize - 1]))
    }
}

impl Drop for FakeForge {
    fn drop(&mut self) {
        let violations = self.shared.project.read(|project| project.violations.clone());
        assert!(violations.is_empty() || std::thread::panicking(), "{violations:#?}");
    }
}
