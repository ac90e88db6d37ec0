//! Commands, whether typed or pressed.

use threadgate_adapter::{Addressee, Document, Event, Message, MessageId, Receipt};

use super::arrival::{Scene, binding_of};
use super::{Applied, Applier};
use crate::domain::access::Caller;
use crate::domain::command::{Action, Command, Target, Verb};
use crate::domain::context::Surfaces;
use crate::domain::conversation::{Conversation, Input};
use crate::domain::help::help;
use crate::domain::ids::{ConversationId, TaskId};
use crate::domain::letter::Letter;
use crate::domain::refusal::Refusal;
use crate::domain::task::{self, Legacy};
use crate::store::Listed;

impl Applier<'_> {
    /// A command that came through a button or the platform's own controls.
    pub(super) async fn command(
        &mut self,
        scene: Scene<'_>,
        command: Result<Command, Refusal>,
    ) -> Applied<Receipt> {
        let inbound = &scene.arrival.inbound;
        if let Ok(Command::Pair(code)) = &command {
            return self.pair(inbound, code).await.map(|()| Receipt::Taken);
        }
        let caller = self.identify(inbound).await?;
        self.obey(scene, caller, command?).await
    }

    pub(super) async fn obey(
        &mut self,
        scene: Scene<'_>,
        caller: Caller,
        command: Command,
    ) -> Applied<Receipt> {
        let inbound = &scene.arrival.inbound;
        let is_stop = matches!(command, Command::Act(Action { verb: Verb::Stop, .. }, _));
        if !is_stop && !matches!(inbound.event, Event::Press(_)) {
            self.check_rate(&scene, &caller)?;
        }
        match command {
            Command::Act(action, words) => return self.act(scene, caller, action, words).await,
            Command::Choose(card, number) => return self.choose(scene, caller, card, number).await,
            Command::Forward(task, entry) => self.forward(caller, task, entry).await,
            Command::Ask(manner, None) => {
                let conversation = scene.conversation.ok_or(Refusal::NeedsRequest(manner.name()))?;
                self.step_conversation(conversation, Input::TakeUp(caller, manner)).await
            }
            Command::Ask(manner, Some(text)) => {
                let message = match &inbound.event {
                    Event::Message(message) => Message { text, ..message.clone() },
                    _ => as_message(&inbound.key, text),
                };
                self.request(scene, caller, &message, Some(manner)).await
            }
            Command::Revert(task) => self.revert(scene, caller, task).await,
            Command::Mode(name) => self.adjust(scene, &caller, Input::Mode(caller.clone(), name)).await,
            Command::Repo(name) => self.adjust(scene, &caller, Input::Repo(caller.clone(), name)).await,
            Command::Help => {
                let prefix = self.rules.platforms.command_prefix(&inbound.thread.platform);
                self.tell(&caller.address, help(prefix)).await
            }
            Command::New(repo) => self.begin_anew(scene, &caller, repo.as_deref()).await,
            Command::Status => self.status(&caller, scene.conversation.as_ref()).await,
            Command::Tasks => self.list_tasks(&caller).await,
            Command::Audit(query) => self.read_audit(&caller, query).await,
            Command::Pair(code) => self.pair(inbound, &code).await,
            Command::Access(text) => self.access(&caller, &text).await,
        }?;
        Ok(Receipt::Taken)
    }

    /// Steps the conversation that is here, or one that begins with this.
    async fn adjust(&mut self, scene: Scene<'_>, caller: &Caller, input: Input) -> Applied {
        let is_new = scene.conversation.is_none();
        let begin = || Conversation::begin(scene.fresh_id, caller, None, &self.rules.policy);
        self.step_conversation(scene.conversation.map_or_else(begin, Ok)?, input).await?;
        if is_new {
            self.tx.bind(binding_of(&scene.arrival.inbound), scene.fresh_id).await?;
        }
        Ok(())
    }

    /// With no name, it is the newest delivery here. That only leads to a proposal.
    async fn revert(&mut self, scene: Scene<'_>, caller: Caller, named: Option<TaskId>) -> Applied {
        let replied_to = scene.reply_means.and_then(|means| means.target);
        let task = match (named, replied_to) {
            (Some(id), _) | (None, Some(Target::Task(id, _))) => {
                self.tx.task(id).await?.ok_or(Refusal::NoSuchTask(id))?
            }
            (None, _) => {
                let mut over = self.tasks_seen_from(&caller, Listed::Over).await?.into_iter();
                over.rfind(|task| matches!(task.legacy(), Some(Legacy::Delivered(_))))
                    .ok_or(Refusal::NothingToRevert)?
            }
        };
        task.role_of(&caller, &self.rules.policy)?;
        // An approver who asks from their DM is no part of the task's own conversation.
        let conversation = match &scene.conversation {
            _ if task.address.thread == caller.address.thread => task.conversation,
            Some(here) => here.id,
            None => self.open_conversation(&scene, &caller, Some(&task.terms().repo)).await?.0,
        };
        self.step_task(task, task::Input::Revert(caller, conversation)).await.map(drop)
    }

    async fn begin_anew(&mut self, scene: Scene<'_>, caller: &Caller, repo: Option<&str>) -> Applied {
        let (id, repo) = self.open_conversation(&scene, caller, repo).await?;
        let about = repo.map(|repo| format!(", about {repo}")).unwrap_or_default();
        let body = Document::text(format!("This is a new conversation{about}."));
        let letter = Letter::notice(self.context().id(), &caller.address, body);
        Ok(self.tx.enqueue(letter.within(id)).await?)
    }

    async fn open_conversation(
        &mut self,
        scene: &Scene<'_>,
        caller: &Caller,
        repo: Option<&str>,
    ) -> Applied<(ConversationId, Option<String>)> {
        let mut conversation = Conversation::begin(scene.fresh_id, caller, repo, &self.rules.policy)?;
        if let Some(earlier) = &scene.conversation {
            conversation.succeed(earlier);
        }
        self.tx.save_conversation(&conversation).await?;
        self.tx.bind(binding_of(&scene.arrival.inbound), conversation.id).await?;
        Ok((conversation.id, conversation.repo().map(str::to_owned)))
    }
}

/// A request that came through the platform's own command form.
fn as_message(key: &str, text: String) -> Message {
    Message {
        id: MessageId::new(key),
        text,
        addressee: Addressee::Bot,
        reply_to: None,
        quotes: Vec::new(),
        attachments: Vec::new(),
        may_continue: false,
        has_history: false,
    }
}
