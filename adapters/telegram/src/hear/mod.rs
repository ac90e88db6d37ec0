//! Takes updates from long polls or a webhook to the inbox. Telegram is told that an update has arrived
//! only once the inbox has stored it.

mod inbound;
mod poll;
mod rich;
mod update;
mod webhook;
mod words;

use futures::future::join_all;
use serde::de::IgnoredAny;
use teloxide::payloads::{AnswerCallbackQuery, GetMe, SetMyCommands};
use teloxide::types::{BotCommand, CallbackQueryId, Me};
use threadgate_adapter::{Inbox, Receipt, Unavailable};
use tokio::sync::OnceCell;

use self::inbound::Translator;
use self::update::Update;
use crate::api::Api;
use crate::failure::Failure;

const LONGEST_ALERT: usize = 200;

pub struct Listener<'a> {
    pub api: &'a Api,
    pub me: &'a OnceCell<Me>,
    pub inbox: &'a dyn Inbox,
}

impl Listener<'_> {
    async fn me(&self) -> Result<&Me, Failure> {
        self.me.get_or_try_init(|| async { self.api.call(&GetMe::new()).await }).await
    }

    /// Reports the connection, and sets the command menu on the side.
    fn announce(&self, me: &Me) {
        self.inbox.set_connected(true);
        tracing::info!(bot = me.user.username, "connected to Telegram");
        if me.can_join_groups && !me.can_read_all_group_messages {
            tracing::info!(
                "Telegram's privacy mode is on, so in groups the bot hears only commands and replies; \
                 make it a group admin, or send /setprivacy to @BotFather"
            );
        }
        let commands = self.inbox.commands().iter();
        let menu =
            SetMyCommands::new(commands.map(|command| BotCommand::new(command.name, command.description)));
        let api = self.api.clone();
        tokio::spawn(async move {
            if let Err(failure) = api.call::<IgnoredAny>(&menu).await {
                tracing::warn!(%failure, "the Telegram command menu was not set");
            }
        });
    }

    /// Submits all of them before it awaits any, so that they share a commit.
    async fn deliver(&self, me: &Me, updates: Vec<Update>) -> Result<(), Unavailable> {
        let translator = Translator { me, ids: self.api.ids };
        let submit = |update: Update| {
            let press = update.callback_query.as_ref().map(|query| query.id.clone());
            let stored = translator.translate(update).map(|inbound| self.inbox.submit(inbound));
            async move {
                let receipt = match stored {
                    Some(stored) => stored.await?,
                    None => Receipt::Taken,
                };
                if let Some(press) = press {
                    tokio::spawn(answer(self.api.clone(), press, receipt));
                }
                Ok(())
            }
        };
        let submissions: Vec<_> = updates.into_iter().map(submit).collect();
        join_all(submissions).await.into_iter().collect()
    }
}

/// Stops the button's spinner, with an alert that only the presser sees if there is something to say.
async fn answer(api: Api, press: CallbackQueryId, receipt: Receipt) {
    let mut answer = AnswerCallbackQuery::new(press);
    match receipt {
        Receipt::Private(reason) => {
            answer.text = Some(alert(reason));
            answer.show_alert = Some(true);
        }
        Receipt::Taken | Receipt::Ask(_) => {}
    }
    if let Err(failure) = api.call::<IgnoredAny>(&answer).await {
        // A press that waited out a restart is too old to answer, and has still had its effect.
        tracing::debug!(%failure, "a Telegram press was not acknowledged");
    }
}

fn alert(mut text: String) -> String {
    if crate::render::utf16_len(&text) > LONGEST_ALERT {
        let mut units = 0;
        text.retain(|c| {
            units += c.len_utf16();
            units < LONGEST_ALERT
        });
        text.push('…');
    }
    text
}
