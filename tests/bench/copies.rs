//! Times opening a copy, searching and delivering on made-up repositories, in turn with the plain tools that
//! do the same. It needs `rg` on the `PATH`, and about 2 GB in the temporary folder.
//!
//! Usage: `cargo bench --bench copies [NUMBER OF FILES]...`

pub mod running;
#[path = "../scenarios/workspace/site.rs"]
pub mod site;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use threadgate::domain::ids::TaskId;
use threadgate::domain::plan::Workplace;
use threadgate::workspace::{Reader, Search, Workspaces};
use threadgate_fakes::TestRepo;
use threadgate_fakes::model::Script;

use self::running::{Daemon, MIA};
use self::site::{REPO, Site, Task, WHOLE, confirm_in};

const ROUNDS: i64 = 5;
const PATTERN: &str = r"needle_\d+";
const FILES_PER_MATCH: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Worktree,
    FreshCopy,
    ReusedCopy,
    Confirm,
    ConfirmAgain,
    FirstCommand,
    LaterCommand,
    Ripgrep,
    FirstSearch,
    BaseSearch,
    CopySearch,
    WorkingSearch,
    RefSearch,
    Seal,
    Deliver,
    Accept,
    Retire,
}

impl Step {
    /// Its name, and what it is compared with.
    fn row(self) -> (&'static str, Option<Self>) {
        match self {
            Self::Worktree => ("`git worktree add`", None),
            Self::FreshCopy => ("Open a fresh copy", Some(Self::Worktree)),
            Self::ReusedCopy => ("Open a reused copy", Some(Self::Worktree)),
            Self::Confirm => ("Confirm to the first model request", Some(Self::Worktree)),
            Self::ConfirmAgain => ("The same, with a reused copy", Some(Self::Worktree)),
            Self::FirstCommand => ("Run a task's first command", None),
            Self::LaterCommand => ("Run a later command", None),
            Self::Ripgrep => ("`rg`", None),
            Self::FirstSearch => ("Search for the first time ever (one run)", Some(Self::Ripgrep)),
            Self::BaseSearch => ("Search the base", Some(Self::Ripgrep)),
            Self::CopySearch => ("Search a copy just after a write", Some(Self::Ripgrep)),
            Self::WorkingSearch => ("Search the working files, first in a turn", Some(Self::Ripgrep)),
            Self::RefSearch => ("Search another ref", Some(Self::Ripgrep)),
            Self::Seal => ("Seal the change", None),
            Self::Deliver => ("Deliver it as a commit", None),
            Self::Accept => ("Accept until it is delivered and its copy removed", None),
            Self::Retire => ("Remove the copy, keeping a spare", None),
        }
    }
}

#[derive(Default)]
struct Times(BTreeMap<Step, Vec<Duration>>);

impl Times {
    async fn of<T>(&mut self, step: Step, work: impl Future<Output = T>) -> T {
        // So that no step waits for the disk on behalf of the one before.
        rustix::fs::sync();
        let start = Instant::now();
        let result = work.await;
        self.0.entry(step).or_default().push(start.elapsed());
        result
    }

    fn median_ms(&self, step: Step) -> f64 {
        let mut times = self.0[&step].clone();
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1000.0
    }
}

#[tokio::main]
async fn main() {
    let asked: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    println!(
        "{}; {}",
        output("git", &["--version"], ".".as_ref())[0],
        output("rg", &["-V"], ".".as_ref())[0]
    );
    for files in if asked.is_empty() { vec![5_000, 50_000] } else { asked } {
        let times = measure(files).await;
        println!("\n| {files} files | Median of {ROUNDS}, ms | Times the plain tool |\n|---|--:|--:|");
        for &step in times.0.keys() {
            let (name, plain) = step.row();
            let ratio = plain.map(|plain| format!("{:.2}", times.median_ms(step) / times.median_ms(plain)));
            println!("| {name} | {:.0} | {} |", times.median_ms(step), ratio.unwrap_or_default());
        }
    }
}

async fn measure(files: usize) -> Times {
    let (site, mut times) = (Site::of(repository(files)), Times::default());
    let matches = files.div_ceil(FILES_PER_MATCH);
    times.of(Step::FirstSearch, search(&site.reader().await, None, matches)).await;
    for round in 0..ROUNDS {
        let worktree = site.outside("worktree").display().to_string();
        let add = ["worktree", "add", "--quiet", "--detach", &worktree];
        times.of(Step::Worktree, async { site.repo.git(&add) }).await;
        let found = times.of(Step::Ripgrep, async { output("rg", &["-n", PATTERN, "."], site.repo.path()) });
        assert_eq!(found.await.len(), matches);

        let (fresh, reused) = (TaskId(2 * round + 1), TaskId(2 * round + 2));
        let task = open(site.open().await, fresh, Step::FreshCopy, &mut times).await;
        searches(&task, matches, &mut times).await;
        times.of(Step::FirstCommand, task.run("echo one >first")).await;
        times.of(Step::LaterCommand, task.run("echo two >second")).await;
        let change = task.accept(&times.of(Step::Seal, task.seal()).await);
        times.of(Step::Deliver, task.workspaces.deliver(&change, "")).await.unwrap();
        times.of(Step::Retire, task.workspaces.remove_copy(fresh)).await.unwrap();

        site.repo.commit("Move on", &[(&path(round as usize + 1), "// Rewritten\n")]);
        let task = open(task.workspaces, reused, Step::ReusedCopy, &mut times).await;
        task.workspaces.remove_copy(reused).await.unwrap();
        std::fs::remove_dir_all(site.config.state_dir.join("spares")).unwrap();
        site.repo.git(&["worktree", "remove", &worktree]);
        through_the_daemon(site.repo.path(), &mut times).await;
    }
    times
}

/// Two tasks by their buttons. The second reuses the copy of the first.
async fn through_the_daemon(repo: &Path, times: &mut Times) {
    let daemon = Daemon::start_on(repo, "slack", "debug").await;
    let (chat, model) = (&daemon.chat, &daemon.model);
    for (task, step) in [("T1", Step::Confirm), ("T2", Step::ConfirmAgain)] {
        model.will(Script::call("propose", json!({ "title": "Add a file", "steps": ["Add it"] })));
        let request = model.will_hold(Script::call("write_file", json!({ "path": "new", "content": task })));
        model.will(Script::text("Added."));
        chat.say(MIA, &chat.dm(MIA), "Add a file".into());
        let proposal = daemon.card(&format!("Proposal {task}"), "Confirm").await;
        times
            .of(step, async { tokio::join!(chat.press(MIA, &proposal, "Confirm"), request.reached()) })
            .await;
        request.release();
        // The message that follows waits for the chat's rate budget, which this pace has used up.
        let (result, removed) = (daemon.card(task, "Accept").await, format!("copy removed task={task}"));
        times
            .of(Step::Accept, async {
                tokio::join!(chat.press(MIA, &result, "Accept"), daemon.logged(&removed))
            })
            .await;
        daemon.shows(&format!("{task} is delivered")).await;
    }
}

async fn open(workspaces: Workspaces, id: TaskId, step: Step, times: &mut Times) -> Task {
    let plan = confirm_in(&workspaces, id, Workplace::Copy).await;
    // The daemon probes its sandbox as it starts.
    assert_eq!(workspaces.sandbox_problem().await, None);
    times.of(step, Task::resume(workspaces, plan)).await
}

async fn searches(task: &Task, matches: usize, times: &mut Times) {
    let base = || task.workspaces.reader(REPO).unwrap();
    search(&base(), None, matches).await;
    times.of(Step::BaseSearch, search(&base(), None, matches)).await;
    times.of(Step::RefSearch, search(&base(), Some("main"), matches)).await;
    times
        .of(Step::WorkingSearch, search(&task.workspaces.working_reader(REPO).unwrap(), None, matches))
        .await;
    task.copy.write_file("written", "needle_0\n").await.unwrap();
    times.of(Step::CopySearch, search(task.copy.reader(), None, matches + 1)).await;
}

async fn search(reader: &Reader, at: Option<&str>, matches: usize) {
    let found = reader.search(Search { pattern: PATTERN, ..Search::default() }, at, WHOLE).await.unwrap();
    assert_eq!(found.lines().filter(|line| line.contains("needle_")).count(), matches);
}

/// Packed, as a clone is. Files hold 20 to 200 lines of code-like text, about 4 kB on average.
fn repository(files: usize) -> TestRepo {
    let random = &mut StdRng::seed_from_u64(1);
    let mut word = |_| (0..random.random_range(3..=10)).map(|_| random.random_range('a'..='z')).collect();
    let words: Vec<String> = (0..3_000).map(&mut word).collect();
    let repo = TestRepo::empty();
    for number in 0..files {
        let mut text =
            if number % FILES_PER_MATCH == 0 { format!("// needle_{number}\n") } else { String::new() };
        for _ in 0..random.random_range(20..=200) {
            let [name, function, argument] = [(); 3].map(|()| words.choose(random).unwrap());
            text += &format!("    let {name} = {function}({argument});\n");
        }
        repo.write(&path(number), text);
    }
    repo.commit("Start", &[]);
    repo.git(&["repack", "-a", "-d", "--quiet", "--window=0"]);
    repo.git(&["status"]);
    repo
}

fn path(number: usize) -> String {
    format!("package{}/module{}/file{number}.rs", number / 1000, number / 20)
}

fn output(program: &str, args: &[&str], folder: &Path) -> Vec<String> {
    let ran = Command::new(program).args(args).current_dir(folder).output();
    let ran = ran.unwrap_or_else(|error| panic!("{program} must be installed: {error}"));
    String::from_utf8_lossy(&ran.stdout).lines().map(str::to_owned).collect()
}
