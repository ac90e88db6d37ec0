//! One platform, as the people on it use it.

use std::ops::Deref;
use std::sync::Arc;

use threadgate_fakes::{FakePlatform, Place, Post, Pressed, Said, Say, User, Watched};

use super::log::Log;

/// Adds shorthands and waits to the fake, which it dereferences to.
#[derive(Clone)]
pub struct Chat {
    pub(super) fake: Arc<dyn FakePlatform>,
    pub(super) log: Watched<Log>,
}

impl Chat {
    /// The access entry for the user's account here.
    pub fn entry(&self, user: User) -> String {
        format!("{}:{}", self.name(), self.user_id(user))
    }

    /// A command as it is typed here: `status` becomes `/status` or `!status`.
    pub fn typed(&self, command: &str) -> String {
        format!("{}{command}", if self.name() == "slack" { '!' } else { '/' })
    }

    /// Says it in the user's DM, and gives that place.
    pub fn in_dm(&self, user: User, text: &str) -> Place {
        self.say(user, &self.dm(user), text.into()).thread
    }

    /// Mentions the bot in a channel, and gives the new thread.
    pub fn in_channel(&self, user: User, text: &str) -> Place {
        self.mention(user, &self.channel(), text).thread
    }

    pub fn mention(&self, user: User, place: &Place, text: &str) -> Said {
        self.say(user, place, Say { mentions_bot: true, ..text.into() })
    }

    pub fn reply(&self, user: User, post: &Post, text: &str) -> Said {
        self.say(user, &post.place, Say { reply_to: Some(post.id.clone()), ..text.into() })
    }

    /// Presses a button that must not be refused.
    pub async fn click(&self, user: User, post: &Post, label: &str) {
        assert_eq!(self.press(user, post, label).await, Pressed::Nothing, "{} pressed {label}", user.name);
    }

    /// Presses a button, and checks the reason that only the presser is shown.
    pub async fn refuses(&self, user: User, post: &Post, label: &str, reason: &str) {
        let pressed = self.press(user, post, label).await;
        let is_told = matches!(&pressed, Pressed::Private(words) if words.contains(reason));
        assert!(is_told, "{} pressed {label}, and got {pressed:?} instead of {reason:?}", user.name);
    }

    /// Presses a button that asks for words, and gives them in the modal or as the forced reply.
    pub async fn fill_in(&self, user: User, post: &Post, label: &str, words: &str) {
        let earlier: Vec<_> = self.posts(&post.place).into_iter().map(|post| post.id).collect();
        match self.press(user, post, label).await {
            Pressed::Form(form) => assert_eq!(self.submit_form(user, &form, words).await, Pressed::Nothing),
            Pressed::Nothing => {
                let is_prompt =
                    |it: &Post| it.asks_reply && it.place == post.place && !earlier.contains(&it.id);
                self.reply(user, &self.finds("a prompt for words", is_prompt).await, words);
                self.acknowledged().await;
            }
            Pressed::Private(reason) => panic!("{} pressed {label}, and was told: {reason}", user.name),
        }
    }

    /// Waits for a message, wherever it is, that holds this text.
    pub async fn shows(&self, text: &str) -> Post {
        self.finds(text, |post| post.text.contains(text)).await
    }

    /// The bot's messages in a place as they now stand, oldest first.
    pub fn posts(&self, place: &Place) -> Vec<Post> {
        self.stage().read(|scene| scene.posts.iter().filter(|post| post.place == *place).cloned().collect())
    }

    /// How many of them hold this text.
    pub fn count(&self, place: &Place, text: &str) -> usize {
        self.posts(place).iter().filter(|post| post.text.contains(text)).count()
    }

    /// Waits for a message there that holds this text.
    pub async fn sees(&self, place: &Place, text: &str) -> Post {
        self.finds(&format!("{text:?} in {place:?}"), |it| it.place == *place && it.text.contains(text)).await
    }

    /// Waits for a message there that has this button.
    pub async fn card(&self, place: &Place, label: &str) -> Post {
        let is_it = |post: &Post| post.place == *place && post.labels().contains(&label);
        self.finds(&format!("a {label} button in {place:?}"), is_it).await
    }

    /// Waits until the message has been edited to hold this text.
    pub async fn becomes(&self, post: &Post, text: &str) -> Post {
        self.finds(&format!("{text:?} on {}", post.id), |it| it.id == post.id && it.text.contains(text)).await
    }

    /// Waits for the newest message that fits and that the daemon has recorded. So it is no preview, a
    /// reply to it is understood, and a restart does not send it again.
    pub async fn finds(&self, what: &str, fits: impl Fn(&Post) -> bool) -> Post {
        // Not every platform tells the bot the id of a file's message, or of a private one.
        let is_settled = |post: &Post| {
            post.file.is_some() || post.only_for.is_some() || self.log.read(|log| log.has_recorded(&post.id))
        };
        self.stage()
            .expect(what, |it| it.posts.iter().rfind(|post| fits(post) && is_settled(post)).cloned())
            .await
    }
}

impl Deref for Chat {
    type Target = dyn FakePlatform;

    fn deref(&self) -> &Self::Target {
        &*self.fake
    }
}
