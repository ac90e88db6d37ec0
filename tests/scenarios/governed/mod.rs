//! Plans, reviews, deliveries, follow-ups, modes and records, through the real binary.

mod delivery;
mod follow_ups;
mod modes;
mod plans;
mod records;
mod repositories;
mod reviews;
mod teams;
mod unconfined;

use serde_json::{Value, json};
use threadgate_fakes::model::Script;
use threadgate_fakes::{Place, Post};

use crate::harness::work::finishes;
use crate::harness::{BEN, Chat, World};

fn writes(path: &str, content: &str) -> Script {
    Script::call("write_file", json!({ "path": path, "content": content }))
}

/// A proposal with these further arguments.
fn proposes_with(title: &str, mut arguments: Value) -> Script {
    arguments["title"] = title.into();
    arguments.as_object_mut().unwrap().entry("steps").or_insert(json!(["Do it"]));
    Script::call("propose", arguments)
}

impl World {
    /// Ben asks there, and gets this proposal.
    async fn plan(&self, place: &Place, title: &str, arguments: Value) -> Post {
        self.model.will(proposes_with(title, arguments));
        let (chat, heading) = (self.chat(), format!(": {title}"));
        let thread = chat.mention(BEN, place, "Please change it").thread;
        chat.finds(title, |it| {
            it.place == thread && it.text.starts_with("Proposal") && it.text.contains(&heading)
        })
        .await
    }

    /// Ben confirms, and the agent takes this one step. Gives the task's result.
    async fn built(&self, task: &str, proposal: &Post, step: Script) -> Post {
        self.model.will(step).will(finishes());
        self.chat().click(BEN, proposal, "Confirm").await;
        self.chat().card_of(task, "Diff").await
    }
}

impl Chat {
    /// Waits for a card whose text starts with the task's name and that has this button.
    async fn card_of(&self, task: &str, label: &str) -> Post {
        self.finds(&format!("{label} on {task}"), |it| {
            it.text.starts_with(task) && it.labels().contains(&label)
        })
        .await
    }

    async fn file_named(&self, name: &str) -> String {
        let post = self.finds(name, |it| it.file.as_ref().is_some_and(|file| file.name == name)).await;
        String::from_utf8(post.file.unwrap().bytes.to_vec()).unwrap()
    }

    /// Ben types a command in his DM, and waits for the answer.
    async fn command(&self, command: &str, answer: &str) -> Post {
        self.sees(&self.in_dm(BEN, &self.typed(command)), answer).await
    }

    async fn delivers(&self, task: &str, result: &Post) -> Post {
        self.click(BEN, result, "Accept").await;
        self.shows(&format!("{task} is delivered")).await
    }
}
