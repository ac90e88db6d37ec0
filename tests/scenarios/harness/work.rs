//! Shortcuts to each phase of a task, and the model's lines on the way.

use std::path::PathBuf;

use serde_json::json;
use threadgate_fakes::model::{Hold, Request, Script};
use threadgate_fakes::{Place, Post, User};

use super::{Pulse, World};

pub const TITLE: &str = "Reject empty passwords";
/// What Accept makes of the first task.
pub const BRANCH: &str = "threadgate/T1-reject-empty-passwords";
pub const LOGIN: &str = "src/login.rs";

pub fn proposes(title: &str) -> Script {
    Script::call("propose", json!({ "title": title, "steps": ["Return 400", "Run the checks"] }))
}

pub fn edits(old: &str, new: &str) -> Script {
    Script::call("edit_file", json!({ "path": LOGIN, "old": old, "new": new }))
}

pub fn reads(path: &str) -> Script {
    Script::call("read_file", json!({ "path": path }))
}

pub fn runs(command: &str) -> Script {
    Script::call("run_command", json!({ "command": command }))
}

pub fn finishes() -> Script {
    Script::text("It returns 400 now.")
}

/// A command whose children hold the task's [`Pulse`] open for ever.
pub fn endless() -> String {
    Pulse::command("wait")
}

impl World {
    /// The user asks for a change there. Gives the proposal's card.
    pub async fn proposal(&self, user: User, place: &Place) -> Post {
        self.proposal_of(TITLE, user, place).await
    }

    pub async fn proposal_of(&self, title: &str, user: User, place: &Place) -> Post {
        let chat = self.chat();
        self.model.will(proposes(title));
        chat.sees(&chat.mention(user, place, "Make it a 400").thread, title).await
    }

    /// Confirms, and lets the agent change 500 to 400. Its next reply, `then`, waits at the hold.
    pub async fn running(&self, approver: User, proposal: &Post, then: Script) -> (Post, Hold) {
        let hold = self.model.will(edits("500", "400")).will_hold(then);
        self.chat().click(approver, proposal, "Confirm").await;
        hold.reached().await;
        (self.chat().becomes(proposal, "● Build").await, hold)
    }

    /// Confirms, and lets the agent change 500 to 400. Gives the result's card beside that proposal.
    pub async fn result(&self, approver: User, proposal: &Post) -> Post {
        self.model.will(edits("500", "400")).will(finishes());
        self.chat().click(approver, proposal, "Confirm").await;
        self.chat().card(&proposal.place, "Diff").await
    }

    /// Accepts, and gives the login file as the branch has it.
    pub async fn accept(&self, approver: User, result: &Post) -> String {
        self.chat().click(approver, result, "Accept").await;
        self.chat().shows("T1 is delivered").await;
        self.repo.file_at(BRANCH, LOGIN)
    }

    /// Takes T1 as far as [`endless`], which is the agent's reply `then` or a check after it.
    pub async fn pulsing(&self, approver: User, proposal: &Post, then: Script) -> (Post, Pulse) {
        let (running, hold) = self.running(approver, proposal, then).await;
        let mut pulse = Pulse::in_copy(&self.copy("T1"));
        hold.release();
        pulse.started().await;
        (running, pulse)
    }

    pub fn last_request(&self) -> Request {
        self.model.requests().pop().expect("a model request")
    }

    /// How many model requests were offered the writing tools.
    pub fn build_steps(&self) -> usize {
        self.model.requests().iter().filter(|request| request.offers("write_file")).count()
    }

    fn copy(&self, task: &str) -> PathBuf {
        self.home.path().join("state/copies").join(task)
    }

    pub fn has_copy(&self, task: &str) -> bool {
        self.copy(task).exists()
    }

    /// Removing a copy shows in no chat.
    pub async fn copy_removed(&self, task: &str) {
        self.logged(&format!("copy removed task={task}")).await;
        assert!(!self.has_copy(task));
    }
}
