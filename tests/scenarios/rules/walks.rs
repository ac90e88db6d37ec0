//! People and runs act in any order, while the [`World`] checks each step.

use std::num::NonZeroUsize;

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use threadgate::domain::access::{Caller, Role};
use threadgate::domain::command::{Action, Manner, Target, Verb};
use threadgate::domain::conversation::{self, Gathered};
use threadgate::domain::excerpt::excerpt;
use threadgate::domain::ids::RunId;
use threadgate::domain::outcome::Verdict;
use threadgate::domain::policy::{Mode, RepoPolicy};
use threadgate::domain::run::{Job, Progress, Report};
use threadgate::domain::task;
use threadgate::domain::transcript::Reply;
use threadgate_adapter::{Addressee, Message, MessageId, ThreadKind};

use super::cast::{CONVERSATION, Cast};
use super::dice::Dice;
use super::world::World;

const LONGEST_NAME: usize = 48;

#[test]
fn the_rules_hold_in_any_order() {
    let delivered: usize = (0..90).map(|seed| walk(seed, 200, false)).sum();
    assert!(delivered >= 10, "the walks seldom reach Accept: {delivered}");
}

#[test]
fn every_card_fits_whatever_it_has_to_show() {
    let delivered: usize = (0..54).map(|seed| walk(seed, 100, true)).sum();
    assert!(delivered > 0, "the walks never reach Accept");
}

/// Gives the number of deliveries that began.
fn walk(seed: u64, steps: usize, is_awkward: bool) -> usize {
    println!("seed {seed}");
    let mut dice = Dice::new(seed, is_awkward);
    let approvals = NonZeroUsize::new(1 + usize::from(dice.chance(0.3))).unwrap();
    let repo = RepoPolicy {
        approvals,
        modes: Mode::ALL[..if approvals.get() == 1 { 4 } else { 2 }].to_vec(),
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
            10..41 => return self.report(),
            41 => return self.world.cast.set_role(rng.random_range(0..4), *Role::ALL.choose(rng).unwrap()),
            42 => {
                self.world.cast.now += self.world.cast.policy.limits.remind_after;
                return task.into_iter().for_each(|id| self.world.tell_task(id, task::Input::Remind));
            }
            43 => {
                return task.into_iter().for_each(|id| {
                    self.world.tell_task(id, task::Input::Revert(caller.clone(), CONVERSATION))
                });
            }
            44 => {
                let choice = self.world.choices.iter().rev().take(6).choose(rng).copied();
                return choice
                    .into_iter()
                    .for_each(|(card, number)| self.world.choose(caller.clone(), card, number));
            }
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
            let boundary = (action.verb == Verb::Narrow)
                .then(|| ["edit", "commit", "push", "pr"][self.dice.below(4)].into());
            self.world.press(caller, action, takes_words.then(|| self.dice.text()).or(boundary));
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
            2 => Input::Mode(caller, Some(Mode::ALL[self.dice.below(4)].name().into())),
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
                let manner = [None, None, Some(Manner::Plan), Some(Manner::Do)][self.dice.below(4)];
                if is_part {
                    Input::Continued(caller, message)
                } else {
                    Input::Asked(caller, message, manner)
                }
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
            Job::Export(_) => {}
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
                    && !is_cancelled
                    && let Report::Ended(task::End::Checked(outcome) | task::End::Reviewed(outcome)) = &report
                    && let Some(change) = &outcome.change
                {
                    let has_passed = outcome.checks.iter().all(|check| check.verdict == Verdict::Passed)
                        && outcome.findings.iter().all(|finding| !finding.blocking);
                    self.world.checked.insert(*id, (change.commit.clone(), has_passed));
                }
                self.world.tell_task(*id, task::Input::Run(run, report));
            }
            Job::Export(_) => {}
        }
    }

    fn turn_end(&mut self, job: &conversation::Job) -> conversation::End {
        use conversation::End;
        let dice = &mut self.dice;
        let roll = dice.below(6);
        let conversation::Job::Turn { setting, .. } = job else {
            return End::Gathered(Gathered {
                problems: dice.texts(usize::from(roll == 0)),
                ..Gathered::default()
            });
        };
        match roll {
            0 => End::Answered(Reply { text: dice.text(), ..Reply::default() }),
            1 => End::Asked { entries: Vec::new(), question: dice.text(), choices: dice.texts(4) },
            roll => End::Proposed {
                entries: Vec::new(),
                preface: dice.maybe_text().unwrap_or_default(),
                plan: Box::new(dice.plan()),
                terms: dice.terms(setting.mode),
                revises: self.world.tasks.keys().next_back().copied().filter(|_| roll == 2),
            },
        }
    }
}
