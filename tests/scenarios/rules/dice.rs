//! What models write and runs report, at random.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use threadgate::domain::delivery::{Delivery, Destination};
use threadgate::domain::outcome::{Change, Check, Finding, Outcome, Scrutiny, Verdict};
use threadgate::domain::permission::Ask;
use threadgate::domain::plan::{Base, Boundary, CommitId, Plan, PlannedFile, Route, Terms, Workplace};
use threadgate::domain::policy::Mode;
use threadgate::domain::run::Report;
use threadgate::domain::task::{self, End, Pause};

use super::cast::terms;

/// Text that some platform escapes, counts twice or lays out.
const AWKWARD: [&str; 12] =
    ["word ", "*", "_", "`", "```\n", "<@1>&", "/a ", "\n", "😀", "> # ", "a\n", "\\"];

pub struct Dice {
    pub rng: StdRng,
    is_awkward: bool,
    /// Every text is long and made of this, so that all of a card's parts swell at once.
    worst: Option<&'static str>,
}

impl Dice {
    pub fn new(seed: u64, is_awkward: bool) -> Self {
        Self { rng: StdRng::seed_from_u64(seed), is_awkward, worst: AWKWARD.get(seed as usize / 3).copied() }
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.rng.random_range(0..bound)
    }

    pub fn text(&mut self) -> String {
        if !self.is_awkward {
            return format!("text {}", self.rng.random::<u32>());
        }
        let any = (AWKWARD[self.below(AWKWARD.len())], [1, 60, 400, 2500][self.below(4)]);
        let (unit, length) = self.worst.map_or(any, |worst| (worst, any.1.max(400)));
        unit.chars().cycle().take(length).collect()
    }

    pub fn maybe_text(&mut self) -> Option<String> {
        self.chance(0.5).then(|| self.text())
    }

    pub fn texts(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.text()).collect()
    }

    pub fn plan(&mut self) -> Plan {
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
    pub fn report<E>(&mut self, end: E, is_cancelled: bool) -> Report<E> {
        match self.below(10) {
            0 => Report::Failed(self.text()),
            1..6 if is_cancelled => Report::Cancelled,
            _ => Report::Ended(end),
        }
    }

    pub fn terms(&mut self, mode: Mode) -> Option<Box<Terms>> {
        let terms = match mode {
            Mode::Ask => return None,
            Mode::Governed => {
                Terms { boundary: Boundary::ALL[self.below(4)], checks: self.texts(2), ..terms() }
            }
            Mode::Direct | Mode::Auto => {
                let workplace = Workplace::WorkingFiles { asks_first: mode == Mode::Direct };
                Terms { workplace, boundary: Boundary::Edit, ..terms() }
            }
        };
        Some(Box::new(terms))
    }

    pub fn task_end(&mut self, job: &task::Job) -> End {
        match job {
            task::Job::Build { asks_first: true, .. } if self.chance(0.6) => End::Paused(Pause::Leave {
                ask: Ask::Write { path: self.text(), diff: self.text() },
                is_unconfined: false,
            }),
            task::Job::Build { .. } => End::Paused(match self.below(20) {
                0 => Pause::Question { question: self.text(), choices: self.texts(4) },
                1 => Pause::Interrupted { command: self.text() },
                2 => Pause::StepLimit,
                3 => Pause::CapReached,
                4 => Pause::Leave { ask: Ask::Command(self.text()), is_unconfined: true },
                _ => return End::Built { summary: self.text() },
            }),
            task::Job::Check { ruling: None, .. } if self.chance(0.05) => {
                End::Paused(Pause::Unconfined(self.texts(2)))
            }
            task::Job::Check { summary, .. } => {
                let change = Change { commit: self.commit(), files: 2, added: 31, removed: u64::MAX };
                let checks: Vec<_> = (0..self.below(6)).map(|_| self.check()).collect();
                End::Checked(Box::new(Outcome {
                    summary: summary.clone(),
                    change: self.chance(0.9).then_some(change),
                    on_base: checks.iter().map(|check| (check.command.clone(), Verdict::TimedOut)).collect(),
                    checks,
                    unplanned: self.texts(2).into_iter().collect(),
                    newer_base: self.newer_base(),
                    ..Outcome::default()
                }))
            }
            task::Job::Review { outcome, .. } => {
                let finding = |_| Finding {
                    source: Scrutiny::Security,
                    blocking: self.chance(0.05),
                    text: self.text(),
                };
                End::Reviewed(Box::new(Outcome {
                    findings: (0..4).map(finding).collect(),
                    ..outcome.clone()
                }))
            }
            task::Job::Rebase { .. } => End::Rebased { conflicts: self.maybe_text().into_iter().collect() },
            task::Job::CompareBase(_) => End::BaseCompared(self.newer_base()),
            task::Job::Deliver { change, .. } => End::Delivered(Delivery {
                task: change.plan().task(),
                base: change.plan().terms().base.clone(),
                commit: change.commit().clone(),
                destination: Destination::Branch("threadgate/work".into()),
            }),
            task::Job::RemoveCopy => End::CopyRemoved,
            task::Job::DraftRevert(revert) => {
                let workplace = Workplace::CopyWithout(revert.delivery.clone());
                End::RevertDrafted(
                    Box::new(revert.clone()),
                    Ok(Box::new(Terms { route: Route::Revert, workplace, ..terms() })),
                )
            }
        }
    }

    fn commit(&mut self) -> CommitId {
        CommitId(format!("{:040x}", self.rng.random::<u128>()))
    }

    fn newer_base(&mut self) -> Option<Base> {
        self.chance(0.2).then(|| Base { branch: "main".into(), commit: self.commit() })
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
