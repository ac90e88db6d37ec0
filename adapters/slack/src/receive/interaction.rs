//! Button presses, the modal that asks for words, and the message shortcut.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use slack_morphism::prelude::*;
use threadgate_adapter::{
    Addressee, Document, Event, Form, Inbox, Message, MessageId, Press, Receipt, SendError, UserId,
};

use super::{Receiver, message};
use crate::address::{self, Place};
use crate::api::attempt;
use crate::payload::{BlockActions, MessageAction, ViewSubmission};

/// Names both the modal's one field and its block.
const FIELD: &str = "words";
const LONGEST_WORDS: u64 = 3_000;

/// Travels with a modal, so that submitting it works after a restart and on any node.
#[derive(Serialize, Deserialize)]
struct Origin {
    place: Place,
    message: Option<MessageId>,
    payload: String,
}

impl Receiver {
    pub(super) async fn press(&self, inbox: &Arc<dyn Inbox>, press: BlockActions) -> Result<(), SendError> {
        let BlockActions { user, trigger_id, container, message, actions } = press;
        let Some(payload) = actions.into_iter().find_map(|action| action.value) else { return Ok(()) };
        let user = user.id.0;
        let (place, message) = match (&container.channel_id, &container.message_ts) {
            (Some(channel), Some(ts)) => {
                let root = container.thread_ts.or(message.and_then(|message| message.thread_ts));
                (Place::of_message(channel, ts, root.as_deref()), Some(address::message_id(channel, ts)))
            }
            _ => (self.directory.direct_place(&user).await?, None),
        };
        let event = Event::Press(Press { payload, words: None, message: message.clone() });
        match self.submit(inbox, format!("press:{trigger_id}"), &user, &place, event).await? {
            Receipt::Taken => {}
            Receipt::Private(reason) => self.tell(&place, &user, reason).await,
            Receipt::Ask(form) => {
                let origin = Origin { place, message: message.clone(), payload: form.payload.clone() };
                if let Err(error) = self.open_modal(trigger_id, form, &origin).await {
                    self.tell(&origin.place, &user, format!("The form did not open: {error}. Press again."))
                        .await;
                }
            }
        }
        if message.is_none() {
            self.publish_home(inbox, user);
        }
        Ok(())
    }

    pub(super) async fn submit_form(
        &self,
        inbox: &Arc<dyn Inbox>,
        form: ViewSubmission,
    ) -> Result<SlackInteractionResponse, SendError> {
        let Ok(Origin { place, message, payload }) = serde_json::from_str(&form.view.private_metadata) else {
            return Ok(SlackInteractionResponse::Empty);
        };
        let fields = form.view.state.values.into_values().flat_map(HashMap::into_values);
        let words = Some(fields.filter_map(|field| field.value).collect());
        let (key, event) =
            (format!("form:{}", form.trigger_id), Event::Press(Press { payload, words, message }));
        Ok(match self.submit(inbox, key, &form.user.id.0, &place, event).await? {
            Receipt::Taken | Receipt::Ask(_) => SlackInteractionResponse::Empty,
            // Shown under the field, which keeps the modal open and the words in it.
            Receipt::Private(reason) => {
                let errors = HashMap::from([(FIELD.to_owned(), reason)]);
                SlackViewSubmissionResponse::Errors(SlackViewSubmissionErrorsResponse { errors }).into()
            }
        })
    }

    /// The shortcut works where the bot cannot post, so it acts as a forward to the user's DM.
    pub(super) async fn shortcut(
        &self,
        inbox: &Arc<dyn Inbox>,
        shortcut: MessageAction,
    ) -> Result<(), SendError> {
        let MessageAction { user, trigger_id, message } = shortcut;
        let place = self.directory.direct_place(&user.id.0).await?;
        let id = address::message_id(&place.channel, &format!("shortcut-{trigger_id}"));
        let forward = Message {
            id: id.clone(),
            text: String::new(),
            addressee: Addressee::Bot,
            reply_to: None,
            quotes: vec![self.quote(&message).await],
            attachments: message::attachments(&message),
            may_continue: false,
            has_history: false,
        };
        self.submit(inbox, id.to_string(), &user.id.0, &place, Event::Message(forward)).await.map(drop)
    }

    /// The press is already recorded, so failing to explain it is no reason to withhold the acknowledgement.
    pub(super) async fn tell(&self, place: &Place, user: &str, reason: String) {
        if let Err(error) =
            self.outbound.whisper(place, &UserId::new(user), &Document::text(reason).into()).await
        {
            tracing::warn!(%error, "could not answer a press on Slack");
        }
    }

    async fn open_modal(&self, trigger_id: String, form: Form, origin: &Origin) -> Result<(), SendError> {
        let field = SlackInputBlockElement::PlainTextInput(SlackBlockPlainTextInputElement {
            action_id: Some(FIELD.into()),
            multiline: Some(true),
            max_length: Some(LONGEST_WORDS),
            focus_on_load: Some(true),
            placeholder: None,
            initial_value: None,
            min_length: None,
            dispatch_action_config: None,
        });
        let input = SlackInputBlock::new(form.label.into(), field).with_block_id(FIELD.into());
        let modal = SlackModalView::new(form.title.into(), vec![input.into()])
            .with_submit("Send".into())
            .with_callback_id(FIELD.into())
            .opt_private_metadata(serde_json::to_string(origin).ok());
        let request = SlackApiViewsOpenRequest::new(trigger_id.into(), SlackView::Modal(modal));
        attempt(self.api.session()?.views_open(&request)).await?;
        Ok(())
    }
}
