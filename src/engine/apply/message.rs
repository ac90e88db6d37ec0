//! What a message comes to: context, a command, a steer or a request.

use threadgate_adapter::{Message, Quote, Receipt, ThreadKind};

use super::access::{account_of, name_of};
use super::arrival::{Scene, binding_of};
use super::{Applied, Applier, Halt};
use crate::domain::access::Caller;
use crate::domain::command::{Action, Command, Manner, Target, is_plain_yes};
use crate::domain::conversation::{Conversation, Input};
use crate::domain::hearing::{Hearing, Speaker, hear};
use crate::domain::refusal::Refusal;
use crate::domain::task::{self, Decision};
use crate::domain::transcript::Utterance;

impl Applier<'_> {
    pub(super) async fn message(&mut self, mut scene: Scene<'_>, message: &Message) -> Applied<Receipt> {
        let inbound = &scene.arrival.inbound;
        let account = account_of(&inbound.thread.platform, &inbound.sender);
        let speaker = Speaker { account: &account, is_bot: inbound.sender.is_bot };
        let hearing = hear(message, speaker, inbound.thread.kind, scene.conversation.as_ref(), self.tx.now);
        let command = Command::typed(&message.text).filter(|_| hearing != Hearing::Continued);
        if hearing == Hearing::Overheard {
            return self.overhear(scene, message).await;
        }
        if let Some(Ok(Command::Pair(code))) = &command {
            return self.pair(inbound, code).await.map(|()| Receipt::Taken);
        }
        let caller = match self.identify(inbound).await {
            Ok(caller) => caller,
            Err(Halt::Refused(refusal)) => {
                self.overhear(scene, message).await?;
                return if hearing == Hearing::Called { Err(refusal.into()) } else { Ok(Receipt::Taken) };
            }
            Err(failure) => return Err(failure),
        };
        if let Some(command) = command {
            return self.obey(scene, caller, command?).await;
        }
        if let Some(conversation) = scene.conversation.take_if(|_| hearing == Hearing::Continued) {
            self.step_conversation(conversation, Input::Continued(caller, message.clone())).await?;
            return Ok(Receipt::Taken);
        }
        self.check_rate(&scene, &caller)?;
        if !self.answer_card(&scene, &caller, message).await?
            && !self.remind(&scene, &caller, message).await?
        {
            self.request(scene, caller, message, None).await?;
        }
        Ok(Receipt::Taken)
    }

    pub(super) fn check_rate(&self, scene: &Scene, caller: &Caller) -> Result<(), Refusal> {
        let check = || self.rules.pace.check_key(&caller.actor.person.account).is_ok();
        let per_minute = self.rules.policy.limits.messages_per_minute;
        if *scene.arrival.within_rate.get_or_init(check) {
            Ok(())
        } else {
            Err(Refusal::TooFast { per_minute })
        }
    }

    async fn overhear(&mut self, scene: Scene<'_>, message: &Message) -> Applied<Receipt> {
        let inbound = &scene.arrival.inbound;
        if let Some(conversation) = scene.conversation.filter(|_| inbound.thread.kind == ThreadKind::Shared) {
            let by = (!inbound.sender.is_bot).then(|| account_of(&inbound.thread.platform, &inbound.sender));
            let quoted = message.quotes.iter().map(|quote| format!("\n> {}: {}", quote.author, quote.text));
            let files = message.attachments.iter().map(|file| format!("\n(sent the file {})", file.name));
            let mut text: String = std::iter::once(message.text.clone()).chain(quoted).chain(files).collect();
            text.truncate(text.floor_char_boundary(self.rules.policy.limits.request_bytes));
            let quote = Quote { author: name_of(&inbound.sender), text };
            self.step_conversation(conversation, Input::Overheard { by, quote }).await?;
        }
        Ok(Receipt::Taken)
    }

    /// A reply to a card or a prompt gives it words. False if it is an ordinary message after all.
    async fn answer_card(&mut self, scene: &Scene<'_>, caller: &Caller, message: &Message) -> Applied<bool> {
        let Some(Action { verb, target: Some(Target::Task(id, card)) }) = scene.reply_means else {
            return Ok(false);
        };
        let Some(task) = self.tx.task(id).await?.filter(|task| task.is_open()) else { return Ok(false) };
        // Only a turn fetches files. Its answer has a button that sends them on to the task.
        let needs_turn = !message.attachments.is_empty() && !task.is_proposed();
        if needs_turn || message.text.trim().is_empty() && message.attachments.is_empty() {
            return Ok(false);
        }
        let input = if is_plain_yes(&message.text) && task.is_waiting() && !task.has_asked() {
            task::Input::Show(caller.clone())
        } else {
            let without_the_card = Message { quotes: Vec::new(), ..message.clone() };
            let words = Some(Utterance::of(caller, without_the_card, &self.rules.policy.limits)?);
            task::Input::Act(Box::new(Decision {
                caller: caller.clone(),
                verb,
                card,
                words,
                forwarded: None,
            }))
        };
        self.step_task(task, input).await.map(|_| true)
    }

    /// A plain "yes" decides nothing, and shows the card again. False if no card waits for it.
    async fn remind(&mut self, scene: &Scene<'_>, caller: &Caller, message: &Message) -> Applied<bool> {
        let is_for_us = !scene.conversation.as_ref().is_some_and(Conversation::awaits_answer);
        if is_for_us && message.attachments.is_empty() && is_plain_yes(&message.text) {
            self.show_waiting(scene, caller).await
        } else {
            Ok(false)
        }
    }

    pub(super) async fn request(
        &mut self,
        scene: Scene<'_>,
        caller: Caller,
        message: &Message,
        manner: Option<Manner>,
    ) -> Applied {
        let inbound = &scene.arrival.inbound;
        let kind = inbound.thread.kind;
        let has_context = kind == ThreadKind::Shared && (scene.conversation.is_some() || message.has_history);
        if message.text.trim().is_empty()
            && message.quotes.is_empty()
            && message.attachments.is_empty()
            && !has_context
        {
            return Err(Refusal::Empty.into());
        }
        let goes_on = |conversation: &Conversation| {
            kind != ThreadKind::Flat || scene.follows_us || conversation.is_blank()
        };
        let (conversation, is_bound) = match scene.conversation.filter(goes_on) {
            Some(conversation) => (conversation, scene.is_bound),
            None => (Conversation::begin(scene.fresh_id, &caller, None, &self.rules.policy)?, false),
        };
        let id = conversation.id;
        self.step_conversation(conversation, Input::Asked(caller, message.clone(), manner)).await?;
        if !is_bound {
            self.tx.bind(binding_of(inbound), id).await?;
        }
        Ok(())
    }
}
