//! Measures the real daemon among the loopback fakes: how soon it shows a model's first words, how soon Stop
//! ends work, how much memory a huge attachment adds (on Linux), and what each step of a long task costs.
//!
//! Usage: `cargo bench --bench daemon [words | stop | attachment | steps]`
//! `THREADGATE_BINARY` names the daemon to measure, in place of the one that Cargo builds.

#[path = "../scenarios/harness/pulse.rs"]
mod pulse;
pub mod running;

use std::fs;
use std::time::{Duration, Instant};

use serde_json::json;
use threadgate_fakes::model::{Hold, Script};
use threadgate_fakes::{File, Say, Watched};

use self::pulse::Pulse;
use self::running::{Daemon, MIA};

const SAMPLES: usize = 21;
/// Each with the largest attachment that a bot can be given there, up to the default limit.
const PLATFORMS: [(&str, usize); 3] =
    [("slack", 500_000_000), ("telegram", 20_000_000), ("discord", 500_000_000)];

#[tokio::main]
async fn main() {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    if "words".contains(&filter) {
        println!("| Platform | Place | First token to first words, median ms | Slowest of {SAMPLES} |");
        println!("|---|---|--:|--:|");
        for (platform, _) in PLATFORMS {
            for (place, in_dm) in [("DM", true), ("thread", false)] {
                let times = sample(async || first_words(platform, in_dm).await).await;
                println!("| {platform} | {place} | {times} |");
            }
        }
        println!();
    }
    if "stop".contains(&filter) {
        println!("| Platform | During | Stop to the end of the work, median ms | Slowest of {SAMPLES} |");
        println!("|---|---|--:|--:|");
        for (platform, _) in PLATFORMS {
            for (during, in_command) in [("a model call", false), ("a command", true)] {
                let times = sample(async || stop(platform, in_command).await).await;
                println!("| {platform} | {during} | {times} |");
            }
        }
        println!();
    }
    if "attachment".contains(&filter) {
        println!("| Platform | Attachment, MB | Resident before, MiB | Added at the peak, MiB | Seconds |");
        println!("|---|--:|--:|--:|--:|");
        for (platform, bytes) in PLATFORMS {
            let daemon = Daemon::start(platform).await;
            daemon.search_a_log(10_000).await;
            // The peak starts again from what is resident now.
            fs::write(format!("/proc/{}/clear_refs", daemon.process.id()), "5").expect("Linux's /proc");
            let before = daemon.mebibytes("VmRSS:");
            let seconds = daemon.search_a_log(bytes).await.as_secs_f64();
            let added = daemon.mebibytes("VmHWM:") - before;
            println!("| {platform} | {} | {before:.1} | {added:.1} | {seconds:.1} |", bytes / 1_000_000);
        }
        println!();
    }
    if "steps".contains(&filter) {
        println!("| Each step | Steps 1 to 50, median ms | 51 to 100 | 101 to 150 | 151 to 200 |");
        println!("|---|--:|--:|--:|--:|");
        for tool in ["read_file", "write_file", "run_command"] {
            let medians = step_times(tool)
                .await
                .chunks_mut(50)
                .map(|times| {
                    times.sort();
                    format!(" {:.1} |", times[times.len() / 2].as_secs_f64() * 1000.0)
                })
                .collect::<String>();
            println!("| `{tool}` |{medians}");
        }
    }
}

/// From one model request of a task to the next, with the tool and the commits in between.
async fn step_times(tool: &'static str) -> Vec<Duration> {
    let (daemon, asked_at) =
        (Daemon::start("telegram").await, Watched::<Vec<(Instant, Duration)>>::default());
    daemon.model.will(Script::call("propose", json!({ "title": "Work", "steps": ["For long"] })));
    let times = asked_at.clone();
    daemon.model.responds(move |request| {
        let step = times.change(|times| {
            times.push((Instant::now(), request.reading_time));
            times.len()
        });
        let arguments = match tool {
            "read_file" => json!({ "path": "README.md" }),
            "write_file" => {
                json!({ "path": format!("file-{step}"), "content": "A line of text.\n".repeat(20) })
            }
            _ => json!({ "command": "true" }),
        };
        Script::call(tool, arguments)
    });
    daemon.chat.say(MIA, &daemon.chat.dm(MIA), "Work for long".into());
    daemon.shows("Proposal T1").await;
    daemon.chat.say(MIA, &daemon.chat.dm(MIA), "/confirm T1.1".into());
    daemon.shows("reached its step limit").await;
    asked_at.read(|times| {
        times.array_windows().map(|[(last, _), (next, reading)]| *next - *last - *reading).collect()
    })
}

/// The median and the slowest, as two cells of a table.
async fn sample(measure: impl AsyncFn() -> Duration) -> String {
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        times.push(measure().await.as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    format!("{:.1} | {:.1}", times[SAMPLES / 2], times[SAMPLES - 1])
}

/// From the model's first token until the platform shows it. A new daemon has its whole rate budget.
async fn first_words(platform: &str, in_dm: bool) -> Duration {
    let daemon = Daemon::start(platform).await;
    let (first_token, rest) = (Hold::default(), Hold::default());
    daemon.model.will(Script::empty().then_wait(&first_token).then_text("Because").then_wait(&rest));
    let place = if in_dm { daemon.chat.dm(MIA) } else { daemon.chat.channel() };
    daemon.chat.say(MIA, &place, Say { mentions_bot: true, .."Why?".into() });
    first_token.reached().await;
    let start = Instant::now();
    first_token.release();
    daemon.shows("Because").await;
    start.elapsed()
}

/// From the press until the model's connection closes, or the last child of the command is gone.
async fn stop(platform: &str, in_command: bool) -> Duration {
    let daemon = Daemon::start(platform).await;
    let (chat, model) = (&daemon.chat, &daemon.model);
    model.will(Script::call("propose", json!({ "title": "Wait", "steps": ["Wait"] })));
    let call = model.will_hold(Script::call("run_command", json!({ "command": Pulse::command("wait") })));
    chat.say(MIA, &chat.dm(MIA), "Wait".into());
    let card = daemon.card("Proposal T1", "Confirm").await;
    chat.press(MIA, &card, "Confirm").await;
    call.reached().await;
    let mut pulse = Pulse::in_copy(&daemon.home.path().join("state/copies/T1"));
    if in_command {
        call.release();
        pulse.started().await;
    }
    let start = Instant::now();
    let end = async {
        if in_command {
            pulse.ended().await
        } else {
            call.hung_up().await
        }
        start.elapsed()
    };
    tokio::join!(chat.press(MIA, &card, "Stop"), end).1
}

impl Daemon {
    /// Sends a log of this size, and has the model search all of it for its last line.
    async fn search_a_log(&self, bytes: usize) -> Duration {
        const LINE: &str =
            "2024-03-01 12:00:00 GET /login 200 in 3 ms, for a client that sent a valid password\n";
        const LAST: &str = "it panicked\n";
        let log = LINE.repeat((bytes - LAST.len()) / LINE.len()) + LAST;
        let file = File { name: "app.log".into(), media_type: "text/plain".into(), bytes: log.into() };
        // Each file takes two requests, and is saved under its number.
        let number = self.model.requests().len() / 2 + 1;
        let search = json!({ "pattern": "panicked", "path": format!("files:{number}-app.log") });
        let answer = format!("Searched log {number}.");
        self.model.will(Script::call("search", search)).will(Script::text(&answer));

        let start = Instant::now();
        self.chat.say(MIA, &self.chat.dm(MIA), Say { files: vec![file], .."What went wrong?".into() });
        self.shows(&answer).await;
        let request = self.model.request(2 * number - 1).await;
        let found = request.tool_results().pop().expect("the search's result");
        assert!(found.contains(LAST.trim_end()), "the search gave {found:?}");
        start.elapsed()
    }

    fn mebibytes(&self, field: &str) -> f64 {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.process.id())).expect("Linux's /proc");
        let value = status.lines().find_map(|line| line.strip_prefix(field)).expect("a field of the status");
        value.trim_end_matches("kB").trim().parse::<f64>().expect("a number") / 1024.0
    }
}
