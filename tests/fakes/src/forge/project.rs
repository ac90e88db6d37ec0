//! What a forge knows of its one project, whichever API tells it.

use super::{BOT, Call};
use crate::TestRemote;

#[derive(Debug)]
pub struct Project {
    pub remote: TestRemote,
    pub site: String,
    /// The other host to which GitHub sends those who ask for a log.
    pub log_store: String,
    pub pulls: Vec<Pull>,
    /// A job's id is its index.
    pub jobs: Vec<Job>,
    pub calls: Vec<Call>,
    pub violations: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pull {
    pub number: u64,
    pub state: State,
    pub branch: String,
    pub is_from_fork: bool,
    pub target: String,
    /// The branch's newest commit while it was open.
    pub head: String,
    pub title: String,
    pub description: String,
    pub comments: Vec<Comment>,
    /// Each with its author.
    pub reviews: Vec<(String, Verdict)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub author: String,
    pub on: Option<(String, u64)>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Approved,
    ChangesRequested,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub name: String,
    pub commit: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Running,
    Passed,
    /// With its log.
    Failed(String),
    /// It has no log here: a commit status on GitHub, a downstream pipeline on GitLab.
    FailedElsewhere,
}

impl Project {
    pub fn new(remote: TestRemote) -> Self {
        Self {
            remote,
            site: String::new(),
            log_store: String::new(),
            pulls: Vec::new(),
            jobs: Vec::new(),
            calls: Vec::new(),
            violations: Vec::new(),
        }
    }

    /// An open pull request follows its branch, and is closed when that is deleted.
    pub fn refreshed(&mut self) -> &mut Self {
        for pull in self.pulls.iter_mut().filter(|pull| pull.state == State::Open && !pull.is_from_fork) {
            match self.remote.tip(&pull.branch) {
                Some(tip) => pull.head = tip,
                None => pull.state = State::Closed,
            }
        }
        self
    }

    pub fn count(&self, call: Call) -> usize {
        self.calls.iter().filter(|made| **made == call).count()
    }

    pub fn pull(&self, number: &str) -> Option<&Pull> {
        self.pulls.iter().find(|pull| pull.number.to_string() == number)
    }

    /// The open one that a new one would repeat.
    pub fn rival(&self, branch: &str, target: &str) -> Option<&Pull> {
        let mut open = self.pulls.iter().filter(|pull| pull.state == State::Open && !pull.is_from_fork);
        open.find(|pull| pull.branch == branch && pull.target == target)
    }

    pub fn open(&mut self, branch: &str, target: &str, title: &str, description: &str) -> Pull {
        let pull = Pull {
            number: self.pulls.len() as u64 + 1,
            state: State::Open,
            branch: branch.to_owned(),
            is_from_fork: false,
            target: target.to_owned(),
            head: self.remote.commit_of(branch),
            title: title.to_owned(),
            description: description.to_owned(),
            comments: Vec::new(),
            reviews: Vec::new(),
        };
        self.pulls.push(pull.clone());
        pull
    }

    /// As the token's account. Gives the comment with its id.
    pub fn comment(&mut self, number: &str, text: &str) -> Option<(usize, Comment)> {
        let index = self.pull(number)?.number as usize - 1;
        let comments = &mut self.pulls[index].comments;
        let comment = Comment { author: BOT.to_owned(), on: None, text: text.to_owned() };
        comments.push(comment.clone());
        Some((comments.len() - 1, comment))
    }

    /// Each with its id.
    pub fn jobs_of(&self, commit: &str, elsewhere: bool) -> Vec<(usize, &Job)> {
        let is_wanted =
            |job: &Job| job.commit == commit && (job.outcome == Outcome::FailedElsewhere) == elsewhere;
        self.jobs.iter().enumerate().filter(|(_, job)| is_wanted(job)).collect()
    }

    pub fn log(&self, job: &str) -> Option<String> {
        match &self.jobs.get(job.parse::<usize>().ok()?)?.outcome {
            Outcome::Failed(log) => Some(log.clone()),
            Outcome::Running | Outcome::Passed | Outcome::FailedElsewhere => None,
        }
    }
}

/// When the comment with this id was made.
pub fn time_of(comment: usize) -> String {
    jiff::Timestamp::from_second(1_700_000_000 + comment as i64).expect("a valid time").to_string()
}
