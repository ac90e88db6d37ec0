//! What someone sees on opening the app: its Home tab, and suggested prompts in the agent pane.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::json;
use slack_morphism::prelude::*;
use threadgate_adapter::{Document, Inbox, View};

use super::{Receiver, in_background};
use crate::api::attempt;
use crate::failure::Failure;
use crate::render::{self, Surface};

const MOST_HOME_BLOCKS: usize = 100;
const MOST_PROMPTS: usize = 4;

impl Receiver {
    pub(super) fn publish_home(&self, inbox: &Arc<dyn Inbox>, user: String) {
        let (api, directory, inbox) = (self.api.clone(), self.directory.clone(), inbox.clone());
        in_background("show App Home", async move {
            let sections = inbox.home(&directory.sender(&user).await?).await.map_err(Failure::from)?;
            let request = SlackApiViewsPublishRequest::new(user.into(), SlackView::Home(home(&sections)));
            attempt(api.session()?.views_publish(&request)).await?;
            Ok(())
        });
    }

    pub(super) fn suggest_prompts(&self, inbox: &Arc<dyn Inbox>, channel: &str) {
        let prompt = |text: &&str| SlackAssistantPrompt::new((*text).to_owned(), (*text).to_owned());
        let prompts: Vec<_> = inbox.suggested_prompts().iter().take(MOST_PROMPTS).map(prompt).collect();
        if prompts.is_empty() {
            return;
        }
        // slack-morphism's request insists on a thread, which the agent pane does not have yet.
        let (api, request) = (self.api.clone(), json!({ "channel_id": channel, "prompts": prompts }));
        in_background("suggest prompts", async move {
            api.post::<IgnoredAny>("assistant.threads.setSuggestedPrompts", &request).await?;
            Ok(())
        });
    }
}

/// As many whole sections as fit, and then a count of the rest.
fn home(sections: &[View]) -> SlackHomeView {
    let mut page = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let blocks = render::blocks(section, Surface::TextOnly);
        if index > 0 {
            page.push(SlackDividerBlock::new().into());
        }
        if page.len() + blocks.len() + 2 > MOST_HOME_BLOCKS {
            let rest = Document::text(format!("… and {} more.", sections.len() - index));
            page.extend(render::blocks(&rest.into(), Surface::TextOnly));
            break;
        }
        page.extend(blocks);
    }
    SlackHomeView::new(page)
}
