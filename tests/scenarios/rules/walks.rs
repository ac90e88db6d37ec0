//! People and runs act in any order, while the [`World`] checks each step.

use std::num::NonZeroUsize;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use threadgate::domain::access::Caller;
use threadgate::domain::command::{Action, Target, Verb};
use threadgate::domain::conversation::{self, Gathered};
use threadgate::domain::excerpt::excerpt;
use threadgate::domain::ids::RunId;
use threadgate::domain::outcome::{Change, Check, Outcome, Verdict};
use threadgate::domain::plan::{CommitId, Plan, PlannedFile};
use threadgate::domain::policy::RepoPolicy;
use threadgate::domain::run::{Job, Progress, Report};
use threadgate::domain::task::{self, Pause};
use threadgate::domain::transcript::Reply;
use threadgate_adapter::{Addressee, Message, MessageId, ThreadKind};

use super::cast::{Cast, terms};
use super::world::World;

/// Text that some platform escapes, counts twice or lays out.
const AWKWARD: [&str; 12] =
    ["word ", "*", "_", "`", "```\n", "<@1>&", "/a ", "\n", "😀", "> # ", "a\n", "\\"];
const LONGEST_NAME: usize = 48;

#[test]
fn the_rules_hold_in_any_order() {
    let delivered: usize = (0..90).map(|seed| walk(seed, 120, false)).sum();
    assert!(delivered >= 10, "the walks seldom reach Accept: {delivered}");
}

#[test]
fn every_card_fits_whatever_it_has_to_show() {
    let delivered: usize = (0..54).map(|seed| walk(seed, 70, true)).sum();
    assert!(delivered > 0, "the walks never reach Accept");
}

/// Gives the number of deliveries that began.
fn walk(seed: u64, steps: usize, is_awkward: bool) -> usize {
    println!("seed {seed}");
    let mut dice = Dice { rng: StdRng::seed_from_u64(seed), is_awkward, worst: None };
    dice.worst = AWKWARD.get(seed as usize / 3).copied();
    let repo = RepoPolicy {
        approvals: NonZeroUsize::new(1 + usize::from(dice.chance(0.3))).unwrap(),
        self_approval: dice.chance(0.7),
        ..RepoPolicy::open("shop")
    };
    let abroad = if is_awkward && dice.chance(0.3) { 10 } else { 1 };
    let mut cast = Cast::new(seed as usize, &excerpt(&dice.text(), LONGEST_NAME), abroad, repo);
    if dice.chance(0.3) {
        cast.thread.kind = ThreadKind::Direct;
    }
    let mut walk = Walk { world: World::new(cast), dice, ended: Vec::new(), messages: 0 };
    for _ in 0..steps {
        walk.take_a_step();
    }
    for _ in 0..1000 {
        walk.report();
    }
    assert!(walk.world.runs.is_empty(), "the runs never come to rest");
    walk.world.check_nobody_is_left_waiting();
    walk.world.delivered
}

struct Walk {
    world: World,
    dice: Dice,
    /// Runs that are over, and may yet report again.
    ended: Vec<(RunId, Job)>,
    messages: u32,
}

impl Walk {
    fn take_a_step(&mut self) {
        let caller = self.world.cast.caller(self.dice.below(60), self.dice.chance(0.1));
        let task = self.world.tasks.keys().copied().choose(&mut self.dice.rng);
        let rng = &mut self.dice.rng;
        let action = match rng.random_range(0..100) {
            0..10 => return self.speak(),
            10..45 => return self.report(),
            45..48 => {
                let late = self.ended.choose(rng).cloned();
                return late.into_iter().for_each(|(run, job)| self.send_report(run, &job, false));
            }
            48..51 => {
                return task
                    .into_iter()
                    .for_each(|id| self.world.tell_task(id, task::Input::Show(caller.clone())));
            }
            51..70 => {
                self.world.live_actions().into_iter().filter(|action| action.verb.approves()).choose(rng)
            }
            70..84 => self.world.live_actions().choose(rng).copied(),
            84..92 => self.world.offered.choose(rng).copied(),
            _ => {
                let target =
                    task.map(|id| Target::Task(id, rng.random_bool(0.5).then(|| rng.random_range(0..6))));
                Some(Action {
                    verb: *Verb::ALL.choose(rng).unwrap(),
                    target: target.filter(|_| rng.random_bool(0.7)),
                })
            }
        };
        if let Some(action) = action {
            let takes_words = matches!(action.verb, Verb::Steer | Verb::Override) && self.dice.chance(0.9);
            self.world.press(caller, action, takes_words.then(|| self.dice.text()));
        }
    }

    fn speak(&mut self) {
        use conversation::Input;
        let is_direct = self.world.cast.thread.kind == ThreadKind::Direct;
        let caller: Caller = self.world.cast.caller(if is_direct { 0 } else { self.dice.below(5) }, false);
        let (by, text) = (caller.actor.person.account.clone(), self.dice.text());
        let newest = MessageId::new(self.messages.to_string());
        let input = match self.dice.below(10) {
            0 => Input::Edited { by, message: newest, text },
            1 => Input::Deleted(newest),
            _ => {
                self.messages += 1;
                let message = Message {
                    id: MessageId::new(self.messages.to_string()),
                    text,
                    addressee: Addressee::Bot,
                    reply_to: None,
                    quotes: Vec::new(),
                    attachments: Vec::new(),
                    may_continue: self.dice.chance(0.3),
                    has_history: self.dice.chance(0.3),
                };
                let now = self.world.cast.context().now;
                let is_part = self.world.conversation.awaits_part(&by, &message, now);
                if is_part { Input::Continued(caller, message) } else { Input::Asked(caller, message) }
            }
        };
        self.world.tell_conversation(input);
    }

    fn report(&mut self) {
        let Some((&run, job)) = self.world.runs.iter().choose(&mut self.dice.rng) else { return };
        let (job, goes_on) = (job.clone(), self.dice.chance(0.15));
        if !goes_on {
            self.world.runs.remove(&run);
            self.ended.push((run, job.clone()));
        }
        if goes_on { self.send_progress(run, &job) } else { self.send_report(run, &job, true) }
    }

    fn send_progress(&mut self, run: RunId, job: &Job) {
        let progress = Progress { activity: Some(self.dice.text()), ..Progress::default() };
        match job {
            Job::Conversation(..) => {
                self.world.tell_conversation(conversation::Input::Run(run, Report::Step(progress)))
            }
            Job::Task(id, _) => self.world.tell_task(*id, task::Input::Run(run, Report::Step(progress))),
        }
    }

    fn send_report(&mut self, run: RunId, job: &Job, is_first: bool) {
        let is_cancelled = self.world.cancelled.contains(&run);
        match job {
            Job::Conversation(_, job) => {
                let end = self.turn_end(job);
                self.world
                    .tell_conversation(conversation::Input::Run(run, self.dice.report(end, is_cancelled)));
            }
            Job::Task(id, job) => {
                let end = self.dice.task_end(job);
                let report = self.dice.report(end, is_cancelled);
                if is_first
                    && let Report::Ended(task::End::Checked(Outcome { change: Some(change), .. })) = &report
                {
                    self.world.checked.insert(*id, change.commit.clone());
                }
                self.world.tell_task(*id, task::Input::Run(run, report));
            }
        }
    }

    fn turn_end(&mut self, job: &conversation::Job) -> conversation::End {
        use conversation::End;
        let dice = &mut self.dice;
        match dice.below(6) {
            roll if matches!(job, conversation::Job::Gather { .. }) => End::Gathered(Gathered {
                problems: dice.texts(usize::from(roll == 0)),
                ..Gathered::default()
            }),
            0 => End::Answered(Reply { text: dice.text(), ..Reply::default() }),
            1 => End::Asked { entries: Vec::new(), question: dice.text() },
            roll => End::Proposed {
                entries: Vec::new(),
                preface: dice.maybe_text().unwrap_or_default(),
                plan: Box::new(dice.plan()),
                terms: Box::new(terms()),
                revises: self.world.tasks.keys().next_back().copied().filter(|_| roll == 2),
            },
        }
    }
}

struct Dice {
    rng: StdRng,
    is_awkward: bool,
    /// Every text is long and made of this, so that all of a card's parts swell at once.
    worst: Option<&'static str>,
}

impl Dice {
    fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.rng.random_range(0..bound)
    }

    fn text(&mut self) -> String {
        if !self.is_awkward {
            return format!("text {}", self.rng.random::<u32>());
        }
        let any = (AWKWARD[self.below(AWKWARD.len())], [1, 60, 400, 2500][self.below(4)]);
        let (unit, length) = self.worst.map_or(any, |worst| (worst, any.1.max(400)));
        unit.chars().cycle().take(length).collect()
    }

    fn maybe_text(&mut self) -> Option<String> {
        self.chance(0.5).then(|| self.text())
    }

    fn texts(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.text()).collect()
    }

    fn plan(&mut self) -> Plan {
        let steps = self.below(4);
        let many = if self.is_awkward && self.chance(0.3) { 300 } else { 0 };
        Plan {
            title: self.text(),
            steps: [self.texts(steps), vec!["*".repeat(self.below(3)); many]].concat(),
            files: vec![PlannedFile { path: self.text(), change: self.text() }],
            security: self.maybe_text(),
            expected: self.maybe_text(),
            tests: self.maybe_text(),
            risks: self.maybe_text(),
            assumptions: self.maybe_text(),
            rollback: self.maybe_text(),
        }
    }

    /// A cancelled run may have ended before it heard.
    fn report<End>(&mut self, end: End, is_cancelled: bool) -> Report<End> {
        match self.below(10) {
            0 => Report::Failed(self.text()),
            1..6 if is_cancelled => Report::Cancelled,
            _ => Report::Ended(end),
        }
    }

    fn task_end(&mut self, job: &task::Job) -> task::End {
        use task::End;
        match job {
            task::Job::Build(_) => match self.below(14) {
                0 => End::Paused(Pause::Question(self.text())),
                1 => End::Paused(Pause::Interrupted { command: self.text() }),
                2 => End::Paused(Pause::StepLimit),
                3 => End::Paused(Pause::CapReached),
                _ => End::Built { summary: self.text() },
            },
            task::Job::Check { summary, .. } => {
                let commit = CommitId(format!("{:040x}", self.rng.random::<u128>()));
                let change =
                    self.chance(0.9).then_some(Change { commit, files: 2, added: 31, removed: u64::MAX });
                let checks = (0..self.below(6)).map(|_| self.check()).collect();
                End::Checked(Outcome { summary: summary.clone(), change, checks })
            }
            task::Job::Deliver(_) => End::Delivered { branch: "threadgate/work".into() },
            task::Job::RemoveCopy => End::CopyRemoved,
            task::Job::Diff { to, .. } => End::Diffed { to: to.clone(), file: Err(self.text()) },
        }
    }

    fn check(&mut self) -> Check {
        let verdict = match self.below(if self.is_awkward { 8 } else { 20 }) {
            0 => Verdict::Failed { exit_code: i32::MIN },
            1 => Verdict::TimedOut,
            2 => Verdict::CouldNotRun { cause: self.text() },
            _ => Verdict::Passed,
        };
        Check { command: self.text(), verdict, output: self.text() }
    }
}
