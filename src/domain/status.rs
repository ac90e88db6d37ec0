//! The answers to `/status` and `/tasks`.

use threadgate_adapter::Document;
use threadgate_adapter::document::{Block, Marker, Span};

use super::access::Actor;
use super::conversation::Conversation;
use super::task::Task;

pub fn status(actor: &Actor, conversation: Option<&Conversation>, tasks: &[Task]) -> Document {
    let you = format!("You are {}, with the role {}.", actor.person.account, actor.role.name());
    let here = conversation.map_or("There is no conversation here yet.".to_owned(), Conversation::summary);
    let mut blocks = vec![Block::paragraph([Span::plain(format!("{you} {here}"))])];
    blocks.extend(open_tasks(tasks));
    Document { blocks }
}

pub fn tasks(open: &[Task], finished: &[Task]) -> Document {
    let mut blocks = open_tasks(open);
    if !finished.is_empty() {
        blocks.push(Block::paragraph([Span::plain("The latest that are over:")]));
        blocks.extend(finished.iter().rev().map(item));
    }
    Document { blocks }
}

fn open_tasks(tasks: &[Task]) -> Vec<Block> {
    match tasks {
        [] => vec![Block::paragraph([Span::plain("No task is open.")])],
        _ => tasks.iter().map(item).collect(),
    }
}

fn item(task: &Task) -> Block {
    let standing = Span::plain(format!(" {}: {}", task.standing(), task.title()));
    Block::item(Marker::Bullet, [Span::bold(task.id.to_string()), standing])
}
