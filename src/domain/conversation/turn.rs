//! The life of one turn. However it ends, it sends a letter under the id that its previews use, so
//! nothing is left saying "working".

use serde::{Deserialize, Serialize};
use threadgate_adapter::Document;

use super::choices::Between;
use super::{Answering, Conversation, End, Gathered, Job, Request, Setting};
use crate::domain::command::{Manner, forward_button};
use crate::domain::context::{Context, Effect};
use crate::domain::excerpt::excerpt;
use crate::domain::ids::{EntryId, PostId, RunId};
use crate::domain::letter::{Content, Letter};
use crate::domain::policy::{Mode, Policy};
use crate::domain::run::{self, Report};
use crate::domain::task::Proposal;
use crate::domain::transcript::Entry;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Turn {
    pub request: Request,
    pub run: RunId,
    answer: PostId,
    /// `None` while the request is being gathered.
    said: Option<EntryId>,
}

impl Conversation {
    /// `said` is the request's entry, if the transcript already ends with it.
    pub(super) fn begin_turn(&mut self, request: Request, said: Option<EntryId>, context: &mut Context) {
        let answer = context.id();
        self.run_turn(request, answer, said, context);
    }

    /// A turn only reads, so the quickest way to give it new words is to run it again.
    pub(super) fn restart_turn(&mut self, context: &mut Context) {
        if let Some(turn) = self.turn.take() {
            context.cancel(turn.run);
            self.run_turn(turn.request, turn.answer, turn.said, context);
        }
    }

    pub(super) fn steer_turn(&mut self, mut steer: Request, context: &mut Context) {
        let Some(turn) = &mut self.turn else { return self.begin_turn(steer, None, context) };
        let words = &mut turn.request.words;
        if turn.said.take().is_some() {
            *words = steer.words;
        } else {
            words.text = format!("{}\n\n{}", words.text, steer.words.text);
            words.quotes.append(&mut steer.words.quotes);
            words.files.append(&mut steer.words.files);
        }
        turn.request.revises = turn.request.revises.or(steer.revises);
        turn.request.mode = steer.mode.or(turn.request.mode);
        turn.request.gathered = false;
        self.restart_turn(context);
    }

    pub(super) fn stop_turn(&mut self, by: &str, context: &mut Context) {
        let Some(turn) = self.turn.take() else { return };
        context.cancel(turn.run);
        if turn.said.is_some() {
            self.transcript
                .append(Entry::Note(format!("{by} stopped that answer. Do not go on with it.")), context);
        }
        self.end_with(&turn, Content::Notice(Document::text(format!("Stopped by {by}.")).into()), context);
    }

    pub(super) fn hear_from(&mut self, run: RunId, report: Report<End>, context: &mut Context) {
        let Some(turn) = self.turn.take_if(|turn| turn.run == run) else { return };
        match report {
            Report::Step(progress) => {
                self.transcript.extend(progress.entries, context);
                for upload in progress.artifacts {
                    let letter =
                        Letter::file(context.id(), &turn.request.address, upload.name.clone(), upload);
                    context.send(letter.within(self.id));
                }
                self.turn = Some(turn);
            }
            Report::Ended(end) => self.finish(turn, end, context),
            Report::Failed(cause) => self.offer_retry(turn.request, turn.answer, turn.said, &cause, context),
            Report::Cancelled => self.end_with(&turn, Content::Withdrawn, context),
        }
    }

    pub(super) fn end_with(&self, turn: &Turn, content: Content, context: &mut Context) {
        context.send(Letter::new(turn.answer, &turn.request.address, content).within(self.id));
    }

    fn run_turn(
        &mut self,
        mut request: Request,
        answer: PostId,
        mut said: Option<EntryId>,
        context: &mut Context,
    ) {
        let requester = request.by.person.account.user.clone();
        let answering = Answering { post: answer, address: request.address.clone(), requester };
        request.open_until.take_if(|until| *until < context.now);
        let job = if request.needs_gathering() || self.unread_before.is_some() {
            Job::Gather {
                answering,
                linger: request.open_until.is_some(),
                history_before: self.unread_before.clone(),
                files: request.words.files.clone(),
            }
        } else {
            request.open_until = None;
            if said.is_none() {
                let steers =
                    |task| format!("The next message steers proposal {task}. Propose its next revision.");
                self.transcript.extend(request.revises.map(steers).map(Entry::Note), context);
                said = Some(self.transcript.append(Entry::Said(request.words.clone()), context));
            }
            Job::Turn { answering, setting: self.setting(&request, context.policy) }
        };
        let run = context.start(run::Job::Conversation(self.id, Box::new(job)));
        self.asked = false;
        if self.choices.as_ref().is_some_and(|choices| matches!(choices.between, Between::Answers(_))) {
            self.close_choices(None, context);
        }
        self.turn = Some(Turn { request, run, answer, said });
    }

    fn setting(&self, request: &Request, policy: &Policy) -> Setting {
        // A request's mode that is not allowed after all must not fall back to a bolder one.
        let mode = policy.repo(&self.repo).map_or(Mode::Ask, |repo| match request.mode {
            Some(mode) if !repo.modes.contains(&mode) => Mode::Ask,
            wish => repo.mode(wish.or(self.mode)),
        });
        Setting {
            repo: self.repo.clone(),
            mode,
            copy: self.work.last().filter(|_| !mode.works_in_place()).cloned().map(Box::new),
            revises: request.revises,
            pull_request: self.pull_request.clone(),
        }
    }

    fn finish(&mut self, turn: Turn, end: End, context: &mut Context) {
        match end {
            End::Gathered(gathered) => self.take_gathered(turn, gathered, context),
            End::Answered(reply) => {
                let running = self.work.iter().rev().filter(|work| work.running).take(3);
                let buttons =
                    running.filter_map(|work| Some(forward_button(work.task, turn.said?))).collect();
                self.asked = reply.text.trim_end().ends_with('?');
                self.end_with(&turn, Content::Answer { markdown: reply.text.clone(), buttons }, context);
                self.transcript.append(Entry::Reply(reply), context);
            }
            End::Asked { entries, question, choices } => {
                self.asked = true;
                self.transcript.extend(entries, context);
                self.end_with(&turn, Content::Answer { markdown: question, buttons: Vec::new() }, context);
                if !choices.is_empty() {
                    self.offer(&turn.request, Between::Answers(choices), context);
                }
            }
            End::Proposed { entries, preface, plan, terms, revises } => {
                self.transcript.extend(entries, context);
                let content = match preface.trim() {
                    "" => Content::Withdrawn,
                    _ => Content::Answer { markdown: preface, buttons: Vec::new() },
                };
                self.end_with(&turn, content, context);
                let Some(terms) = terms else {
                    let repo = context.policy.repo(&self.repo);
                    let is_allowed =
                        |manner: &Manner| repo.is_some_and(|repo| manner.mode_in(repo).is_some());
                    let manners = [Manner::Plan, Manner::Do].into_iter().filter(is_allowed).collect();
                    let title = excerpt(&plan.title, 200);
                    return self.offer(&turn.request, Between::Manners { title, manners }, context);
                };
                context.effects.push(Effect::Propose(Box::new(Proposal {
                    conversation: self.id,
                    by: turn.request.by,
                    address: turn.request.address,
                    plan: *plan,
                    terms: *terms,
                    revises: turn.request.revises.or(revises),
                    after: self.head(),
                })));
            }
        }
    }

    fn take_gathered(&mut self, mut turn: Turn, gathered: Gathered, context: &mut Context) {
        let Gathered { history, files, speech, problems } = gathered;
        let request = &mut turn.request;
        (self.unread_before, request.gathered, request.words.files) = (None, true, files);
        for spoken in speech {
            request.words.text = format!("{}\n{spoken}", request.words.text).trim().to_owned();
        }
        if history.iter().any(|quote| quote.author != request.words.author) {
            self.alone_with = None;
        }
        let has_history = !history.is_empty();
        self.transcript.extend(has_history.then_some(Entry::Overheard(history)), context);

        if !problems.is_empty() {
            let told = problems.join("\n");
            let notice = Content::Notice(Document::text(&told).into());
            if request.words.is_empty() {
                return self.end_with(&turn, notice, context);
            }
            let letter = Letter::new(context.id(), &request.address, notice);
            context.send(letter.within(self.id));
            let note = format!(
                "Part of the next message is missing. Do not guess at it. Its author was told: {told}"
            );
            self.transcript.append(Entry::Note(note), context);
        }
        self.run_turn(turn.request, turn.answer, None, context);
    }
}
