//! The contract between the engine and a chat platform.
//!
//! Adapters know no engine, and the engine knows no platform: it never parses a platform's ids, and
//! learns what differs from [`Capabilities`].

mod adapter;
mod address;
mod backoff;
pub mod document;
mod error;
mod inbound;
mod inbox;
mod view;

pub use adapter::{Adapter, Budget, Call, Capabilities, Sign, Stream};
pub use address::{MessageId, Platform, Thread, ThreadId, ThreadKind, UserId};
pub use backoff::Backoff;
pub use document::Document;
pub use error::{ListenError, SendError};
pub use inbound::{Addressee, Attachment, Earlier, Event, Inbound, Message, Press, Quote, Sender};
pub use inbox::{CommandInfo, Form, Inbox, Receipt, ResumePoint, Unavailable};
pub use view::{Button, ButtonStyle, DeliveryKey, Upload, View};
