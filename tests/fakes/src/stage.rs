//! What the people on a fake platform can see, and what the bot did to show it.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::{File, Place, Watched};

pub type Stage = Watched<Scene>;

#[derive(Debug, Default)]
pub struct Scene {
    /// The bot's messages as they now stand, oldest first. Deleted ones are removed.
    pub posts: Vec<Post>,
    /// Every API call that the bot made, but for polls.
    pub calls: Vec<CallRecord>,
    /// Places that now show typing, a status or a draft, with its text.
    pub activity: Vec<(Place, String)>,
    /// Requests that broke the platform's specification or limits. A test fails if any is left.
    pub violations: Vec<String>,
    /// Each is used up by the next call of its kind.
    pub faults: VecDeque<(CallKind, Fault)>,
    /// Sockets, or long polls, that are open now.
    pub connections: usize,
}

/// A message of the bot's, as a person sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Post {
    /// The fake's own id for it.
    pub id: String,
    pub place: Place,
    /// What is on the screen once the platform has applied the markup.
    pub text: String,
    /// The text of each bold run.
    pub bold: Vec<String>,
    /// The text and the target of each link that the markup made.
    pub links: Vec<(String, String)>,
    /// Label and payload.
    pub buttons: Vec<(String, String)>,
    pub file: Option<File>,
    pub reply_to: Option<String>,
    /// Who any version of it notified: user ids, role ids or `everyone`.
    pub pinged: Vec<String>,
    /// The one user who can see it, if it is hidden from others.
    pub only_for: Option<String>,
    pub asks_reply: bool,
    /// A native stream that has not been stopped.
    pub streaming: bool,
    pub edits: usize,
}

impl Post {
    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|(label, _)| label.as_str()).collect()
    }

    /// The payload of the button with this label. Fails the test if there is none.
    pub fn payload(&self, label: &str) -> &str {
        let button = self.buttons.iter().find(|(found, _)| found == label);
        &button.unwrap_or_else(|| panic!("no {label} button on {self:#?}")).1
    }
}

#[derive(Clone)]
pub struct CallRecord {
    pub kind: CallKind,
    pub method: String,
    pub body: Value,
}

/// Bodies would drown the posts in a failing test's output.
impl fmt::Debug for CallRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.method)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    /// Makes a message, or the last step of an upload.
    Post,
    Edit,
    /// Starts, extends or stops a native stream or draft.
    Stream,
    Download,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A 429 in the platform's own shape.
    RateLimited(Duration),
    /// A 502. The call has no effect.
    BadGateway,
    /// The call has its effect, and the connection breaks before the response is complete.
    LostResponse,
    /// The call has no effect and is never answered.
    Hang,
    /// The platform's own error for markup that it cannot parse.
    BadMarkup,
    /// The platform's own error for a call that is not allowed here.
    Refused,
}

impl Scene {
    /// Records a call, and gives the fault that it is to suffer.
    pub fn begin_call(&mut self, kind: CallKind, method: &str, body: &Value) -> Option<Fault> {
        self.calls.push(CallRecord { kind, method: method.to_owned(), body: body.clone() });
        let position = self.faults.iter().position(|(target, _)| *target == kind)?;
        self.faults.remove(position).map(|(_, fault)| fault)
    }

    pub fn post_mut(&mut self, id: &str) -> Option<&mut Post> {
        self.posts.iter_mut().rev().find(|post| post.id == id)
    }
}

impl Fault {
    /// The response for [`Fault::LostResponse`]: its body breaks off.
    pub fn broken_response() -> axum::response::Response {
        let cut = futures::stream::iter([Err::<bytes::Bytes, _>(std::io::Error::other("response lost"))]);
        axum::response::Response::new(axum::body::Body::from_stream(cut))
    }
}
