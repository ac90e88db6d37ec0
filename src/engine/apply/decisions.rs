//! Decisions on tasks and queued requests: finding what they are aimed at.

use threadgate_adapter::document::{Block, Span};
use threadgate_adapter::{Document, Event, Form, Press, Receipt, ThreadKind, View};

use super::arrival::Scene;
use super::{Applied, Applier, Halt};
use crate::domain::access::Caller;
use crate::domain::command::{Action, Target, Verb};
use crate::domain::context::Surfaces;
use crate::domain::conversation::{self, Conversation};
use crate::domain::ids::{ConversationId, EntryId, TaskId};
use crate::domain::letter::{About, Content, Letter};
use crate::domain::refusal::Refusal;
use crate::domain::task::{self, Decision, Reply, Task};
use crate::domain::transcript::{Entry, Utterance};
use crate::store::Listed;

/// A "yes" among many waiting cards shows only the newest.
const MOST_SHOWN_AGAIN: usize = 3;

impl Applier<'_> {
    /// Shows again the cards that wait here. False if there are none.
    pub(super) async fn show_waiting(&mut self, scene: &Scene<'_>, caller: &Caller) -> Applied<bool> {
        let mut waiting = self.tasks_at_hand(scene, caller).await?;
        waiting.retain(Task::is_waiting);
        let newest = waiting.split_off(waiting.len().saturating_sub(MOST_SHOWN_AGAIN));
        let any = !newest.is_empty();
        for task in newest {
            self.step_task(task, task::Input::Show(caller.clone())).await?;
        }
        Ok(any)
    }

    pub(super) async fn act(
        &mut self,
        scene: Scene<'_>,
        caller: Caller,
        action: Action,
        words: Option<String>,
    ) -> Applied<Receipt> {
        let verb = action.verb;
        let (id, card) = match action.target.or(scene.reply_means.and_then(|means| means.target)) {
            Some(Target::Task(id, card)) => (id, card),
            Some(Target::Request(number, id)) => {
                let conversation = self.named_conversation(scene, id).await?;
                let input = conversation::Input::Act { caller, verb, number: Some(number) };
                self.step_conversation(conversation.ok_or(Refusal::RequestGone)?, input).await?;
                return Ok(Receipt::Taken);
            }
            None => match self.act_on_whatever_fits(&scene, &caller, verb).await? {
                Some(id) => (id, None),
                None => return Ok(Receipt::Taken),
            },
        };
        let task = self.tx.task(id).await?.ok_or(Refusal::NoSuchTask(id))?;
        let words = words.filter(|words| !words.trim().is_empty());
        let words =
            words.map(|words| Utterance::typed(&caller, words, &self.rules.policy.limits)).transpose()?;
        let about = About {
            conversation: (task.address.thread == caller.address.thread).then_some(task.conversation),
            reply_means: None,
        };
        let form = form_for(verb, &task);
        let decision = Decision { caller: caller.clone(), verb, card, words, forwarded: None };
        match self.step_task(task, task::Input::Act(Box::new(decision))).await? {
            Reply::NeedsWords(action) => self.ask_for_words(&scene, &caller, form, action, about).await,
            Reply::Done | Reply::Steers(_) => Ok(Receipt::Taken),
        }
    }

    /// For a verb that names nothing. It gives the one task that can be meant, or `None` once it has
    /// dealt with the verb itself.
    async fn act_on_whatever_fits(
        &mut self,
        scene: &Scene<'_>,
        caller: &Caller,
        verb: Verb,
    ) -> Applied<Option<TaskId>> {
        let is_ruling = matches!(verb, Verb::Allow | Verb::AllowTask | Verb::Deny);
        if verb.approves() && !is_ruling {
            return if self.show_waiting(scene, caller).await? {
                Ok(None)
            } else {
                Err(Refusal::NothingTo(verb).into())
            };
        }
        let mut tasks = self.tasks_at_hand(scene, caller).await?;
        tasks.retain(|task| !is_ruling || task.waits_for_allow());
        if verb == Verb::Stop {
            // An approver's DM also shows other people's tasks, which stop only by name.
            let others: Vec<_> =
                tasks.extract_if(.., |task| task.address.thread != caller.address.thread).collect();
            if self.stop_all(scene, caller, &tasks).await? {
                return Ok(None);
            }
            tasks.retain(Task::is_proposed);
            let running: Vec<_> = others.iter().rev().filter(|it| it.is_running()).map(|it| it.id).collect();
            if tasks.is_empty() && !running.is_empty() {
                return Err(Refusal::NameOne(verb, running).into());
            }
        }
        if let Some(conversation) =
            scene.conversation.as_ref().filter(|it| verb == Verb::Retry && it.has_failed_request())
        {
            let input = conversation::Input::Act { caller: caller.clone(), verb, number: None };
            return self.step_conversation(conversation.clone(), input).await.map(|()| None);
        }
        match &tasks[..] {
            [] => Err(Refusal::NothingTo(verb).into()),
            [only] => Ok(Some(only.id)),
            several => Err(Refusal::NameOne(verb, several.iter().rev().map(|task| task.id).collect()).into()),
        }
    }

    /// Stops all that is running here and is the caller's to stop. False if nothing is running.
    async fn stop_all(&mut self, scene: &Scene<'_>, caller: &Caller, tasks: &[Task]) -> Applied<bool> {
        let (verb, mut outcomes) = (Verb::Stop, Vec::new());
        if let Some(conversation) =
            scene.conversation.as_ref().filter(|conversation| conversation.is_answering())
        {
            let input = conversation::Input::Act { caller: caller.clone(), verb, number: None };
            outcomes.push(self.step_conversation(conversation.clone(), input).await);
        }
        for task in tasks.iter().filter(|task| task.may_be_stopped()) {
            let decision =
                Decision { caller: caller.clone(), verb, card: None, words: None, forwarded: None };
            outcomes.push(self.step_task(task.clone(), task::Input::Act(Box::new(decision))).await.map(drop));
        }
        let (mut stopped, mut refused) = (false, None);
        for outcome in outcomes {
            match outcome {
                Ok(()) => stopped = true,
                Err(Halt::Refused(refusal)) => refused = Some(refusal),
                Err(failure) => return Err(failure),
            }
        }
        refused.filter(|_| !stopped).map_or(Ok(stopped), |refusal| Err(refusal.into()))
    }

    async fn ask_for_words(
        &mut self,
        scene: &Scene<'_>,
        caller: &Caller,
        (title, label): (String, &str),
        action: Action,
        about: About,
    ) -> Applied<Receipt> {
        let thread = &caller.address.thread;
        if self.rules.platforms.capabilities(&thread.platform).is_some_and(|capabilities| capabilities.forms)
        {
            return match scene.arrival.inbound.event {
                Event::Message(_) => Err(Refusal::NeedsWords(action).into()),
                // No platform opens a form in answer to a form.
                Event::Press(Press { words: Some(_), .. }) => Err(Refusal::EmptyForm.into()),
                _ => Ok(Receipt::Ask(Form { title, label: label.to_owned(), payload: action.to_string() })),
            };
        }
        let person = &caller.actor.person;
        let mut spans =
            vec![Span::bold(format!("{title}.")), Span::plain(format!(" {label} Reply to this message."))];
        if thread.kind != ThreadKind::Direct {
            spans.extend([Span::plain(" "), Span::mention(person.account.user.clone(), &person.name)]);
        }
        let view =
            View { asks_reply: Some(title), ..Document { blocks: vec![Block::paragraph(spans)] }.into() };
        let letter = Letter::new(self.context().id(), &caller.address, Content::Notice(view));
        self.tx.enqueue(Letter { about: About { reply_means: Some(action), ..about }, ..letter }).await?;
        Ok(Receipt::Taken)
    }

    pub(super) async fn forward(&mut self, caller: Caller, id: TaskId, entry: EntryId) -> Applied {
        let task = self.tx.task(id).await?.ok_or(Refusal::NoSuchTask(id))?;
        let Some(Entry::Said(words)) = self.tx.entry(task.conversation, entry).await? else {
            return Err(Refusal::NoSuchTask(id).into());
        };
        let decision =
            Decision { caller, verb: Verb::Steer, card: None, words: Some(words), forwarded: Some(entry) };
        self.step_task(task, task::Input::Act(Box::new(decision))).await.map(drop)
    }

    pub(super) async fn choose(
        &mut self,
        scene: Scene<'_>,
        caller: Caller,
        card: Target,
        number: usize,
    ) -> Applied<Receipt> {
        match card {
            Target::Task(id, seen) => {
                let task = self.tx.task(id).await?.ok_or(Refusal::NoSuchTask(id))?;
                let words = task.choice(&caller, seen, number, &self.rules.policy)?;
                self.act(scene, caller, Verb::Steer.on(card), Some(words)).await
            }
            Target::Request(request, id) => {
                let conversation = self.named_conversation(scene, id).await?.ok_or(Refusal::ChoiceGone)?;
                self.step_conversation(conversation, conversation::Input::Choose { caller, request, number })
                    .await?;
                Ok(Receipt::Taken)
            }
        }
    }

    async fn named_conversation(
        &mut self,
        scene: Scene<'_>,
        id: Option<ConversationId>,
    ) -> Applied<Option<Conversation>> {
        Ok(match id {
            Some(id) => self.tx.conversation(id).await?,
            None => scene.conversation,
        })
    }

    /// The tasks that a word with no name in it can mean.
    async fn tasks_at_hand(&mut self, scene: &Scene<'_>, caller: &Caller) -> Applied<Vec<Task>> {
        let thread = &caller.address.thread;
        let is_theirs = |task: &Task| {
            task.people().next() == Some(&caller.actor.person.account)
                || scene
                    .conversation
                    .as_ref()
                    .is_some_and(|conversation| conversation.id == task.conversation)
        };
        let mut tasks = self.tasks_seen_from(caller, Listed::Open).await?;
        tasks.retain(|task| task.is_shown_in(thread) && (thread.kind != ThreadKind::Flat || is_theirs(task)));
        Ok(tasks)
    }
}

/// The title and the question with which a verb asks for its words.
fn form_for(verb: Verb, task: &Task) -> (String, &'static str) {
    let (name, question) = if verb == Verb::Override {
        ("Override", "Why may it be accepted all the same?")
    } else if task.has_asked() {
        ("Answer", "What is your answer?")
    } else {
        ("Steer", "What should I know, or do differently?")
    };
    (format!("{name} {}", task.id), question)
}
