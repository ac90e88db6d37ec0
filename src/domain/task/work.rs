//! Starting a task's runs, and what follows when they report.

use threadgate_adapter::Quote;

use super::{Directory, End, Ending, Job, Pause, Phase, Reply, Ruling, Stage, Task, cards};
use crate::domain::approval::ConfirmedPlan;
use crate::domain::context::Context;
use crate::domain::excerpt::excerpt;
use crate::domain::ids::RunId;
use crate::domain::letter::Letter;
use crate::domain::outcome::{Outcome, Paths};
use crate::domain::policy::Mode;
use crate::domain::run::{self, Progress, Report};
use crate::domain::transcript::Entry;

const MOST_STEERS_REVIEWED: usize = 10;
const REPAIR: &str = "A check failed, and its output is above. Mend the cause within the plan. Do not weaken the \
                      check. If the failure has nothing to do with your change, say so and finish.";

impl Task {
    pub(super) fn start(&self, job: Job, context: &mut Context) -> RunId {
        context.start(run::Job::Task(self.id, Box::new(job)))
    }

    /// The agent gets the conversation up to the proposal, so that it knows what the plan is for.
    pub(super) fn begin_transcript(&mut self, context: &mut Context) {
        self.transcript.branch_from(self.root);
        let note = format!(
            "{} is confirmed. Carry out its plan now. The conversation above is background: only the plan was approved.",
            self.id
        );
        self.transcript.append(Entry::Note(note), context);
    }

    pub(super) fn build(&mut self, plan: ConfirmedPlan, context: &mut Context) -> Phase {
        self.enter(plan, Stage::Building, None, context)
    }

    /// Starts the stage's run.
    pub(super) fn enter(
        &mut self,
        plan: ConfirmedPlan,
        stage: Stage,
        ruling: Option<Ruling>,
        context: &mut Context,
    ) -> Phase {
        let confirmed = plan.clone();
        let job = match stage.clone() {
            Stage::Clearing => Job::RemoveCopy,
            Stage::Rebasing { sealed, .. } => Job::Rebase { plan, sealed },
            // Making a revert's copy is all of its work.
            Stage::Building if !self.terms.has_agent() => {
                return self.enter(plan, Stage::Checking { summary: String::new() }, ruling, context);
            }
            Stage::Building => {
                self.hand_over_steers(context);
                Job::Build {
                    plan,
                    asks_first: self.terms.mode() == Mode::Direct && !self.effort.is_trusted,
                    ruling,
                }
            }
            Stage::Checking { summary } => {
                Job::Check { plan, summary, may_repair: self.may_repair(context), ruling }
            }
            Stage::Reviewing(outcome) => {
                Job::Review { plan, outcome: *outcome, steers: self.steers.heard.clone() }
            }
        };
        Phase::Working { plan: confirmed, stage, run: self.start(job, context), activity: None }
    }

    pub(super) fn close(&mut self, ending: Ending, closing: &str, context: &mut Context) {
        self.retire_card(closing, true, context);
        for held in std::mem::take(&mut self.held) {
            self.retire_held(&held, &format!("Not used: {} is over.", self.id), context);
        }
        if !self.is_proposed() {
            self.start(Job::RemoveCopy, context);
        }
        self.phase = Phase::Closed(ending);
        self.note_standing(context);
    }

    pub(super) fn hear_from(
        &mut self,
        run: RunId,
        report: Report<End>,
        directory: &Directory,
        context: &mut Context,
    ) -> Reply {
        let is_current = matches!(
            self.phase,
            Phase::Working { run: current, .. } | Phase::Stopping { run: current, .. } | Phase::Delivering { run: current, .. }
                if current == run
        );
        match report {
            Report::Ended(End::RevertDrafted(revert, terms)) => self.propose_revert(*revert, terms, context),
            _ if !is_current => {}
            Report::Step(progress) => return Reply::Steers(self.record(progress, context)),
            report => match self.phase.clone() {
                Phase::Working { plan, stage, .. } => self.follow(plan, stage, report, directory, context),
                Phase::Stopping { plan, stage, by, .. } => {
                    self.rest(plan, stage, Pause::Stopped { by: by.name }, directory, context);
                }
                Phase::Delivering { accepted, shown, .. } => {
                    self.hear_of_delivery(accepted, shown, report, directory, context);
                }
                Phase::Proposed(_) | Phase::Paused { .. } | Phase::Ready { .. } | Phase::Closed(_) => {}
            },
        }
        Reply::Done
    }

    /// What checks and reviews wrote is quoted, since code and models wrote it.
    pub(super) fn tell_agent(&mut self, outcome: &Outcome, note: String, context: &mut Context) {
        let checks = outcome.failed_checks().map(|check| (cards::verdict(check, outcome), &check.output));
        let findings =
            outcome.findings.iter().map(|finding| (format!("Review ({})", finding.label()), &finding.text));
        let quotes: Vec<_> =
            checks.chain(findings).map(|(author, text)| Quote { author, text: text.clone() }).collect();
        self.transcript.extend((!quotes.is_empty()).then_some(Entry::Overheard(quotes)), context);
        self.transcript.append(Entry::Note(note), context);
    }

    /// Stores a step, and gives the steers that came in during it.
    fn record(&mut self, progress: Progress, context: &mut Context) -> Vec<Entry> {
        self.effort.steps +=
            progress.entries.iter().filter(|entry| matches!(entry, Entry::Reply(_))).count() as u64;
        self.effort.has_copy |= !progress.entries.is_empty();
        self.effort.spent += progress.usage;
        self.effort.counted += progress.usage;
        self.transcript.extend(progress.entries, context);
        for upload in progress.artifacts {
            self.effort.artifacts.insert(upload.name.clone());
            let letter = Letter::file(context.id(), &self.address, format!("From {}", self.id), upload);
            context.send(letter.within(self.conversation));
        }
        let Phase::Working { stage, activity, .. } = &mut self.phase else { return Vec::new() };
        let is_building = *stage == Stage::Building;
        if progress.activity.is_some() && *activity != progress.activity {
            *activity = progress.activity;
            self.show_progress(context);
        }
        if is_building { self.hand_over_steers(context) } else { Vec::new() }
    }

    fn hand_over_steers(&mut self, context: &mut Context) -> Vec<Entry> {
        let heard = &mut self.steers.heard;
        heard.extend(self.steers.unheard.iter().map(|words| excerpt(&words.text, 1000)));
        heard.drain(..heard.len().saturating_sub(MOST_STEERS_REVIEWED));
        let steers: Vec<_> = self.steers.unheard.drain(..).map(Entry::Said).collect();
        self.transcript.extend(steers.iter().cloned(), context);
        steers
    }

    fn may_repair(&self, context: &Context) -> bool {
        self.terms.has_agent()
            && self.effort.repairs < context.policy.limits.repairs
            && !self.terms.cap.is_reached_by(self.effort.counted)
    }

    /// Goes on from a run of the working phase that is over.
    fn follow(
        &mut self,
        plan: ConfirmedPlan,
        stage: Stage,
        report: Report<End>,
        directory: &Directory,
        context: &mut Context,
    ) {
        let end = match report {
            Report::Ended(end) => end,
            Report::Failed(cause) => End::Paused(Pause::Failed(cause)),
            Report::Step(_) | Report::Cancelled => return,
        };
        let is_steered = !self.steers.unheard.is_empty();
        let next = match (end, stage) {
            (End::CopyRemoved, _) => Stage::Building,
            (
                End::Built { .. } | End::Checked(_) | End::Reviewed(_) | End::Paused(Pause::Question { .. }),
                _,
            ) if is_steered => Stage::Building,
            (End::Built { summary }, _) => Stage::Checking { summary },
            (End::Checked(outcome), _) if self.terms.works_in_place() => {
                return self.finish_in_place(&outcome, context);
            }
            (End::Checked(outcome), _) if outcome.is_repairable() && self.may_repair(context) => {
                self.effort.repairs += 1;
                self.tell_agent(&outcome, REPAIR.to_owned(), context);
                Stage::Building
            }
            (End::Checked(outcome), _) if outcome.change.is_some() && self.terms.has_agent() => {
                Stage::Reviewing(outcome)
            }
            (End::Checked(outcome) | End::Reviewed(outcome), _) => {
                return self.present(plan, outcome, directory, context);
            }
            (End::Rebased { conflicts }, Stage::Rebasing { summary, .. }) if conflicts.is_empty() => {
                Stage::Checking { summary }
            }
            (End::Rebased { conflicts }, stage) => {
                let files = Paths::from_iter(conflicts).to_string();
                if !self.terms.has_agent() {
                    let why = Pause::Failed(format!("The revert conflicts with the newer base in {files}."));
                    return self.rest(plan, stage, why, directory, context);
                }
                let note = format!(
                    "Your work was moved to a newer base, and conflicts with it in {files:?}. Resolve each \
                     conflict so that both sides keep their intent, and remove the markers."
                );
                self.transcript.append(Entry::Note(note), context);
                Stage::Building
            }
            (End::Paused(why), stage) => return self.rest(plan, stage, why, directory, context),
            (End::BaseCompared(_) | End::Delivered(_) | End::RevertDrafted(..), _) => return,
        };
        self.phase = self.enter(plan, next, None, context);
        self.show_progress(context);
    }
}
