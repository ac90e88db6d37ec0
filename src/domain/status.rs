//! The answer to `/status`.

use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Marker, Span};

use super::access::Actor;
use super::conversation::Conversation;
use super::task::Task;

pub fn status(actor: &Actor, conversation: Option<&Conversation>, tasks: &[Task]) -> Document {
    let you = format!("You are {}, with the role {}.", actor.person.account, actor.role.name());
    let here = conversation.map_or("There is no conversation here yet.".to_owned(), Conversation::summary);
    let mut blocks = vec![Block::paragraph([Span::plain(format!("{you} {here}"))])];
    blocks.extend(tasks.iter().map(|task| {
        let standing = Span::plain(format!(" {}: {}", task.standing(), task.title()));
        Block::item(Marker::Bullet, [Span::bold(task.id.to_string()), standing])
    }));
    if tasks.is_empty() {
        blocks.push(Block::paragraph([Span::plain("No task is open.")]));
    }
    Document { blocks }
}
