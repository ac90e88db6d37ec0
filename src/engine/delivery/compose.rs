//! Turns a letter into the messages that show it on one platform. No text is ever dropped.

use std::path::Path;

use threadgate_adapter::document::Markup;
use threadgate_adapter::{Document, Upload, View};

use crate::domain::letter::{Content, Letter};

/// Past this many messages, the first is sent with the whole as a file.
const MOST_MESSAGES: usize = 3;

/// The last view may be an upload of `spooled`, which the caller must first write to its path.
pub struct Composed {
    pub views: Vec<View>,
    pub spooled: Option<String>,
}

pub fn compose(letter: &Letter, markup: &dyn Markup, spool: &Path) -> Composed {
    let reply_to = letter.to.reply_to.clone();
    let mut view = match &letter.content {
        Content::Answer { markdown, buttons } => {
            // Markdown that comes to nothing, such as a lone comment, is shown as it was written.
            let body = Some(Document::from_markdown(markdown)).filter(|body| !body.is_blank());
            View { buttons: buttons.clone(), ..body.unwrap_or_else(|| Document::text(markdown)).into() }
        }
        Content::Notice(view) | Content::Card(view) | Content::Progress(view) => view.clone(),
        Content::Withdrawn => return Composed { views: Vec::new(), spooled: None },
    };
    view.reply_to = reply_to;
    let mut parts: Vec<_> = std::mem::take(&mut view.body).split(markup).take(MOST_MESSAGES + 1).collect();
    if parts.len() <= MOST_MESSAGES {
        return Composed { views: spread(view, parts), spooled: None };
    }

    parts.truncate(1);
    let (name, whole) = match &letter.content {
        Content::Answer { markdown, .. } => ("answer.md", markdown.clone()),
        Content::Notice(view) | Content::Card(view) | Content::Progress(view) => {
            ("message.txt", view.body.plain_text())
        }
        Content::Withdrawn => ("", String::new()),
    };
    let file = View {
        upload: Some(Upload { name: name.to_owned(), path: spool.to_owned() }),
        reply_to: view.reply_to.clone(),
        ..Document::text("That is only the start. All of it is in this file.").into()
    };
    let mut views = spread(view, parts);
    views.push(file);
    Composed { views, spooled: Some(whole) }
}

/// The same message with no formatting, for a platform that refused it.
pub fn unformatted(mut view: View, markup: &dyn Markup) -> Vec<View> {
    let parts = std::mem::take(&mut view.body).unformatted().split(markup).collect();
    spread(view, parts)
}

/// The last part gets the controls, and the first is the reply.
fn spread(frame: View, mut parts: Vec<Document>) -> Vec<View> {
    let last = parts.pop().unwrap_or_default();
    let mut views: Vec<_> =
        parts.into_iter().map(|body| View { only_for: frame.only_for.clone(), ..body.into() }).collect();
    let reply_to = frame.reply_to.clone();
    views.push(View { body: last, reply_to: None, ..frame });
    views[0].reply_to = reply_to;
    views
}
