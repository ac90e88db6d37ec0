//! What people can do on any fake platform, so that a scenario is written once.

use crate::{Post, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct User {
    /// Each fake derives its own kind of id from this.
    pub number: u32,
    pub name: &'static str,
    pub is_bot: bool,
}

/// Somewhere to speak, in the fake's own notation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place(pub String);

#[derive(Clone, PartialEq)]
pub struct File {
    pub name: String,
    pub media_type: String,
    pub bytes: bytes::Bytes,
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({} bytes)", self.name, self.bytes.len())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Say {
    /// As typed; the fake escapes it and marks commands as its platform would.
    pub text: String,
    pub mentions_bot: bool,
    pub mentions: Option<User>,
    /// The id of a [`Post`] or a [`Said`].
    pub reply_to: Option<String>,
    /// The text is this user's, forwarded with no words of the sender's own.
    pub forwarded_from: Option<User>,
    pub files: Vec<File>,
}

impl From<&str> for Say {
    fn from(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Said {
    pub id: String,
    /// Where an answer belongs: the place it was said in, or the thread that it opens.
    pub thread: Place,
}

/// What the presser saw when the bot acknowledged the press.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pressed {
    Nothing,
    Private(String),
    /// A modal opened; the value is the fake's handle for it.
    Form(String),
}

#[async_trait::async_trait]
pub trait FakePlatform: Send + Sync {
    fn name(&self) -> &'static str;

    fn stage(&self) -> &Stage;

    /// The tokens that this fake accepts, as environment variables.
    fn env(&self) -> Vec<(&'static str, String)>;

    /// The value for `api_url` in the platform's table of the configuration.
    fn api_url(&self) -> String;

    /// The platform's id for the user, as in [`Post::pinged`] and after the colon of an access entry.
    fn user_id(&self, user: User) -> String;

    fn dm(&self, user: User) -> Place;

    /// Where a mention gets a thread that others can join: a channel, or a new forum topic.
    fn channel(&self) -> Place;

    /// The access entry that names the place of [`Self::channel`].
    fn channel_entry(&self) -> String;

    /// Says it at once. If the bot is away, it is queued or only enters history, as on the platform.
    fn say(&self, user: User, place: &Place, say: Say) -> Said;

    /// Delivers the event of an earlier message again.
    fn redeliver(&self, said: &Said);

    fn edit(&self, said: &Said, text: &str);

    /// False where the platform does not tell bots about deletions.
    fn delete(&self, said: &Said) -> bool;

    /// Presses a button of the post as given, even if it has since been edited away, and waits for
    /// the acknowledgement.
    async fn press(&self, user: User, post: &Post, label: &str) -> Pressed;

    /// Fills in the modal that a press opened, and waits for the acknowledgement.
    async fn submit_form(&self, user: User, form: &str, words: &str) -> Pressed;

    /// Waits until the bot has acknowledged all events so far, or been sent them where there is no ack.
    async fn acknowledged(&self);

    /// Closes the bot's connections without warning.
    fn drop_connections(&self);
}
