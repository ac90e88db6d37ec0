//! Reviews have their own scripts and their own log, so a test that is not about them never meets one.

use std::collections::VecDeque;
use std::sync::Mutex;

use serde_json::json;

use super::{FakeModel, Request, Script};
use crate::Watched;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Correctness,
    Security,
}

#[derive(Default)]
pub(super) struct Reviews {
    queues: Mutex<[VecDeque<Script>; 2]>,
    pub requests: Watched<Vec<Request>>,
}

impl Reviews {
    pub fn script_for(&self, focus: Focus) -> Script {
        let queued = self.queues.lock().expect("no panic under the lock")[focus as usize].pop_front();
        queued.unwrap_or_else(|| Script::findings(&[]))
    }
}

impl FakeModel {
    /// Queues the reply to one request of a review. With none queued, a review finds nothing.
    pub fn will_review(&self, focus: Focus, script: Script) -> &Self {
        self.shared.reviews.queues.lock().expect("no panic under the lock")[focus as usize].push_back(script);
        self
    }

    /// Every request so far of the reviews with this focus.
    pub fn reviews(&self, focus: Focus) -> Vec<Request> {
        let wanted = |request: &&Request| request.focus() == Some(focus);
        self.shared.reviews.requests.read(|all| all.iter().filter(wanted).cloned().collect())
    }
}

impl Request {
    /// `None` unless it is part of a review.
    pub fn focus(&self) -> Option<Focus> {
        let is_security = self.system.lines().any(|line| line.starts_with("Your focus is security."));
        self.offers("report_review").then_some(if is_security { Focus::Security } else { Focus::Correctness })
    }
}

impl Script {
    /// A review's report. Each finding is its text, and whether it blocks.
    pub fn findings(findings: &[(&str, bool)]) -> Self {
        let findings = findings.iter().map(|(text, blocking)| json!({"text": text, "blocking": blocking}));
        Self::call("report_review", json!({"findings": findings.collect::<Vec<_>>()}))
    }
}
