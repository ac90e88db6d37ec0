//! A message that we want shown. A later letter with the same id replaces it, sent or not.

use serde::{Deserialize, Serialize};
use threadgate_adapter::{Button, Document, MessageId, Thread, Upload, View};

use super::command::Action;
use super::ids::{ConversationId, PostId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub id: PostId,
    pub to: Address,
    pub content: Content,
    pub about: About,
    /// Who to tell if the platform refuses it for good.
    pub bounce: Option<Bounce>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub thread: Thread,
    /// Set where only replies tell conversations apart.
    pub reply_to: Option<MessageId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// The model's words, of any length.
    Answer { markdown: String, buttons: Vec<Button> },
    /// Our own words, of any length, sent once.
    Notice(View),
    /// One message that later letters redraw.
    Card(View),
    /// A card whose change can wait for spare rate budget.
    Progress(View),
    /// Removes the message, if it was ever shown.
    Withdrawn,
}

/// What a reply to the message means.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    /// Unset on a card's copy for an approver, who is not part of that conversation.
    pub conversation: Option<ConversationId>,
    /// The reply's text becomes this action's words.
    pub reply_means: Option<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounce {
    pub to: Address,
    /// The platform's reason is added to this.
    pub lead: String,
}

impl Letter {
    pub fn new(id: PostId, to: &Address, content: Content) -> Self {
        Self { id, to: to.clone(), content, about: About::default(), bounce: None }
    }

    pub fn notice(id: PostId, to: &Address, body: Document) -> Self {
        Self::new(id, to, Content::Notice(body.into()))
    }

    pub fn file(id: PostId, to: &Address, caption: String, upload: Upload) -> Self {
        let bounce = Bounce { to: to.clone(), lead: format!("I could not send {}", upload.name) };
        let view = View { upload: Some(upload), ..Document::text(caption).into() };
        Self { bounce: Some(bounce), ..Self::new(id, to, Content::Notice(view)) }
    }

    pub fn within(mut self, conversation: ConversationId) -> Self {
        self.about.conversation = Some(conversation);
        self
    }
}

impl From<Thread> for Address {
    fn from(thread: Thread) -> Self {
        Self { thread, reply_to: None }
    }
}
