//! Starting a task's runs, and what follows when they report.

use threadgate_adapter::Document;
use threadgate_adapter::document::Span;

use super::audience::Needs;
use super::{Directory, End, Ending, Job, Pause, Phase, Reply, Review, Stage, Task, cards, names};
use crate::domain::access::Role;
use crate::domain::approval::{Ballot, ConfirmedPlan};
use crate::domain::context::Context;
use crate::domain::ids::RunId;
use crate::domain::letter::Letter;
use crate::domain::outcome::Outcome;
use crate::domain::run::{self, Progress, Report};
use crate::domain::transcript::Entry;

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
        self.hand_over_steers(context);
        let run = self.start(Job::Build(plan.clone()), context);
        Phase::Working { plan, run, stage: Stage::Building, activity: None }
    }

    pub(super) fn start_over(&mut self, plan: ConfirmedPlan, context: &mut Context) -> Phase {
        self.last_steer = None;
        self.unheard.clear();
        self.begin_transcript(context);
        Phase::Working {
            plan,
            run: self.start(Job::RemoveCopy, context),
            stage: Stage::Clearing,
            activity: None,
        }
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
        match (self.phase.clone(), report) {
            (_, Report::Ended(End::Diffed { to, file })) => {
                let letter = match file {
                    Ok(file) => Letter::file(context.id(), &to, format!("The diff of {}", self.id), file),
                    Err(cause) => Letter::notice(
                        context.id(),
                        &to,
                        Document::text(format!("I could not make the diff. {cause}")),
                    ),
                };
                context.send(letter);
            }
            (
                Phase::Working { run: current, .. } | Phase::Stopping { run: current, .. },
                Report::Step(progress),
            ) if current == run => {
                return Reply::Steers(self.record(progress, context));
            }
            (Phase::Working { plan, run: current, .. }, report) if current == run => {
                self.follow(plan, report, directory, context);
            }
            (Phase::Stopping { plan, run: current, by }, _) if current == run => {
                self.pause(plan, Pause::Stopped { by: by.name }, directory, context);
            }
            (Phase::Delivering { accepted, run: current, .. }, Report::Ended(End::Delivered { branch }))
                if current == run =>
            {
                let approval = accepted.approval().clone();
                let (by, at) = (names(approval.by()), context.clock(approval.at()));
                // An approver's copy of the card is all that they see of it.
                let closing = format!("Delivered as {branch}. Accepted by {by}, {at}.");
                let spans = vec![
                    Span::bold(format!("{} is delivered", self.id)),
                    Span::plain(format!(" to {} as the branch ", self.terms.repo)),
                    Span::code(&branch),
                ];
                self.close(Ending::Delivered { branch, approval }, &closing, context);
                self.announce(spans, context);
            }
            (Phase::Delivering { accepted, review, run: current }, Report::Failed(cause))
                if current == run =>
            {
                let review = Review { ballot: Ballot::default(), undelivered: Some(cause), ..review };
                let phase = Phase::Ready { plan: accepted.plan().clone(), review };
                self.replace_card("The delivery failed.", phase, Some(Needs::Votes), directory, context);
            }
            // The task has moved on from that run.
            _ => {}
        }
        Reply::Done
    }

    /// Stores a step, and gives the steers that came in during it.
    fn record(&mut self, progress: Progress, context: &mut Context) -> Vec<Entry> {
        self.transcript.extend(progress.entries, context);
        self.spent += progress.usage;
        self.counted += progress.usage;
        for upload in progress.artifacts {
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
        let steers: Vec<_> = self.unheard.drain(..).map(Entry::Said).collect();
        self.transcript.extend(steers.iter().cloned(), context);
        steers
    }

    /// Goes on from a run of the working phase that is over.
    fn follow(
        &mut self,
        plan: ConfirmedPlan,
        report: Report<End>,
        directory: &Directory,
        context: &mut Context,
    ) {
        let is_steered = !self.unheard.is_empty();
        self.phase = match report {
            Report::Ended(End::CopyRemoved) => self.build(plan, context),
            Report::Ended(End::Built { .. } | End::Checked(_) | End::Paused(Pause::Question(_)))
                if is_steered =>
            {
                self.build(plan, context)
            }
            Report::Ended(End::Built { summary }) => {
                let run = self.start(Job::Check { plan: plan.clone(), summary }, context);
                Phase::Working { plan, run, stage: Stage::Checking, activity: None }
            }
            Report::Ended(End::Checked(outcome)) => return self.present(plan, outcome, directory, context),
            Report::Ended(End::Paused(why)) => return self.pause(plan, why, directory, context),
            Report::Failed(cause) => return self.pause(plan, Pause::Failed(cause), directory, context),
            Report::Step(_)
            | Report::Cancelled
            | Report::Ended(End::Delivered { .. } | End::Diffed { .. }) => return,
        };
        self.show_progress(context);
    }

    fn present(
        &mut self,
        plan: ConfirmedPlan,
        outcome: Outcome,
        directory: &Directory,
        context: &mut Context,
    ) {
        let facts = cards::facts(&outcome);
        let failures: String = outcome
            .failed_checks()
            .map(|check| format!("\n\nOutput of `{}`:\n{}", check.command, check.output))
            .collect();
        self.transcript.append(Entry::Note(format!("The result was shown: {facts}.{failures}")), context);
        self.results += 1;
        let review = Review { outcome, ballot: Ballot::default(), overridden: None, undelivered: None };
        self.replace_card("Finished.", Phase::Ready { plan, review }, Some(Needs::Votes), directory, context);
        let note = format!("{} {}: {facts}. Your tools now read its copy.", self.id, self.standing());
        self.tell_conversation(Some(note), context);
    }

    fn pause(&mut self, plan: ConfirmedPlan, why: Pause, directory: &Directory, context: &mut Context) {
        let needs = Needs::OneOf(if why == Pause::CapReached { Role::Admin } else { Role::Approver });
        let closing = if matches!(why, Pause::Stopped { .. }) { "Stopped." } else { "Paused." };
        self.replace_card(closing, Phase::Paused { plan, why }, Some(needs), directory, context);
        self.note_standing(context);
    }
}
