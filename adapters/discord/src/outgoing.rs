//! Posts, edits and removes the bot's messages.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serenity::all::{
    ActionRow, ActionRowComponent, AutoArchiveDuration, ButtonKind, ChannelId, CreateActionRow,
    CreateAllowedMentions, CreateButton, CreateMessage, CreateThread, EditMessage, EditThread, GuildChannel,
    Message, MessageFlags, MessageId, MessageReference, Nonce, UserId,
};
use serenity::http::{LightMethod, Request, Route};
use threadgate_adapter::{Button, ButtonStyle, DeliveryKey, Document, SendError, View};

use crate::address::{Address, MessageAddress};
use crate::error::{CallError, code, if_visible};
use crate::{Discord, files, render, words};

const LONGEST_LABEL: usize = 80;
const MOST_MENTIONS: usize = 100;

/// The little that we need of a message that we posted.
#[derive(Deserialize)]
struct Posted {
    id: MessageId,
    content: String,
    #[serde(default)]
    components: Vec<ActionRow>,
}

impl Discord {
    pub(crate) async fn create_message(
        &self,
        address: Address,
        view: &View,
        key: DeliveryKey,
    ) -> Result<MessageAddress, SendError> {
        let mut reply_to: Option<MessageAddress> =
            view.reply_to.as_ref().and_then(|id| id.as_str().parse().ok());
        let channel = self.existing_channel(address).await?;
        let channel = match address {
            Address::Thread { parent, id } if channel == parent => {
                let mention = MessageAddress { channel: parent, message: id.get().into() };
                if view.only_for.is_none() && self.open_thread(mention).await? {
                    id
                } else {
                    reply_to = Some(mention);
                    parent
                }
            }
            Address::Thread { .. } | Address::Direct(_) | Address::Channel(_) => channel,
        };

        let content = render(&view.body.blocks);
        // Previews are off: Discord would fetch whatever address a model was talked into writing.
        let mut message = CreateMessage::new()
            .content(&content)
            .components(button_rows(&view.buttons))
            .allowed_mentions(allowed_mentions(&view.body))
            .flags(MessageFlags::SUPPRESS_EMBEDS)
            .nonce(Nonce::String(key.to_string()));
        if let Some(target) = reply_to.filter(|target| target.channel == channel) {
            let reference = MessageReference::from((target.channel, target.message));
            message = message.reference_message(reference.fail_if_not_exists(false));
        }
        let posted = match self.send_message(channel, message.clone().enforce_nonce(true), view).await {
            // The message that had this nonce has been deleted.
            Err(error) if error.is(code::UNKNOWN_MESSAGE) => {
                self.send_message(channel, message, view).await?
            }
            other => other?,
        };

        let address = MessageAddress { channel, message: posted.id };
        // A repeated nonce gives back the earlier attempt's message, and the view may have moved on.
        if view.upload.is_none() && !posted.shows(&content, &view.buttons) {
            self.replace_message(address, view).await?;
        }
        Ok(address)
    }

    pub(crate) async fn replace_message(&self, at: MessageAddress, view: &View) -> Result<(), SendError> {
        let edit = EditMessage::new()
            .content(render(&view.body.blocks))
            .components(button_rows(&view.buttons))
            .allowed_mentions(allowed_mentions(&view.body));
        let route = Route::ChannelMessage { channel_id: at.channel, message_id: at.message };
        self.unarchiving(at.channel, || self.rest.send::<IgnoredAny>(LightMethod::Patch, route, &edit)).await
    }

    pub(crate) async fn remove_message(&self, at: MessageAddress) -> Result<(), SendError> {
        let route = Route::ChannelMessage { channel_id: at.channel, message_id: at.message };
        match self.unarchiving(at.channel, || self.rest.call(Request::new(route, LightMethod::Delete))).await
        {
            Err(SendError::MessageGone) => Ok(()),
            other => other,
        }
    }

    pub(crate) async fn show_typing(&self, address: Address) -> Result<(), SendError> {
        let route = Route::ChannelTyping { channel_id: self.existing_channel(address).await? };
        self.rest.call(Request::new(route, LightMethod::Post)).await?;
        Ok(())
    }

    /// The channel behind an address. For a thread that is not open yet, that is its parent.
    async fn existing_channel(&self, address: Address) -> Result<ChannelId, CallError> {
        Ok(match address {
            Address::Direct(user) => self.directory.dm_channel(user).await?,
            Address::Thread { parent, id } if !self.directory.is_open(id).await? => parent,
            Address::Thread { id, .. } | Address::Channel(id) => id,
        })
    }

    /// False where the bot may not open threads.
    async fn open_thread(&self, mention: MessageAddress) -> Result<bool, SendError> {
        let (channel_id, message_id, thread) = (mention.channel, mention.message, mention.opened_thread());
        let opening = async {
            let name = match self.directory.planned_name(thread) {
                Some(name) => name,
                None => {
                    let message: Message =
                        self.rest.get(Route::ChannelMessage { channel_id, message_id }).await?;
                    words::thread_name(&message)
                }
            };
            let settings = CreateThread::new(name).auto_archive_duration(AutoArchiveDuration::OneWeek);
            let route = Route::ChannelMessageThreads { channel_id, message_id };
            self.rest.send::<GuildChannel>(LightMethod::Post, route, &settings).await
        };
        match opening.await {
            Ok(opened) => {
                self.directory.learn_channel(opened.guild_id, &opened);
            }
            Err(error) if error.is(code::THREAD_EXISTS) => self.directory.cancel_plan(thread),
            Err(error) if error.is(code::MISSING_PERMISSIONS) || error.is(code::MISSING_ACCESS) => {
                tracing::warn!(%channel_id, "the Discord bot lacks Create Public Threads, so it answers in the channel");
                return Ok(false);
            }
            Err(error) if error.is(code::UNKNOWN_MESSAGE) => {
                return Err(SendError::Rejected(
                    "The Discord thread or its first message is gone".to_owned(),
                ));
            }
            Err(error) => return Err(error.into()),
        }
        Ok(true)
    }

    async fn send_message(
        &self,
        channel_id: ChannelId,
        message: CreateMessage,
        view: &View,
    ) -> Result<Posted, CallError> {
        let route = Route::ChannelMessages { channel_id };
        match &view.upload {
            Some(upload) => {
                let form = files::form(&message, upload).await.map_err(CallError::Failed)?;
                self.rest.upload(route, form).await
            }
            None => self.rest.send(LightMethod::Post, route, &message).await,
        }
    }

    /// Changes a message. Unlike a post, that does not wake an archived thread by itself.
    async fn unarchiving<T, Call: Future<Output = Result<T, CallError>>>(
        &self,
        channel_id: ChannelId,
        change: impl Fn() -> Call,
    ) -> Result<(), SendError> {
        match change().await.map(drop) {
            Err(error) if error.is(code::THREAD_ARCHIVED) => {
                let (route, wake) = (Route::Channel { channel_id }, EditThread::new().archived(false));
                let woken = if_visible(self.rest.send::<IgnoredAny>(LightMethod::Patch, route, &wake).await)?;
                woken.ok_or(SendError::MessageGone)?;
                Ok(change().await.map(drop)?)
            }
            Err(error) if error.is(code::UNKNOWN_CHANNEL) => Err(SendError::MessageGone),
            other => Ok(other?),
        }
    }
}

impl Posted {
    fn shows(&self, content: &str, buttons: &[Button]) -> bool {
        let payloads = self.components.iter().flat_map(|row| &row.components).filter_map(|component| {
            let ActionRowComponent::Button(button) = component else { return None };
            let ButtonKind::NonLink { custom_id, .. } = &button.data else { return None };
            Some(custom_id)
        });
        self.content.trim() == content.trim() && payloads.eq(buttons.iter().map(|button| &button.payload))
    }
}

/// Without this Discord notifies whoever the text names, on edits too.
fn allowed_mentions(body: &Document) -> CreateAllowedMentions {
    let mut users: Vec<UserId> = body.mentions().filter_map(|user| user.as_str().parse().ok()).collect();
    users.sort_unstable();
    users.dedup();
    users.truncate(MOST_MENTIONS);
    CreateAllowedMentions::new().users(users).replied_user(false)
}

fn button_rows(buttons: &[Button]) -> Vec<CreateActionRow> {
    let button = |button: &Button| {
        let style = match button.style {
            ButtonStyle::Primary => serenity::all::ButtonStyle::Primary,
            ButtonStyle::Plain => serenity::all::ButtonStyle::Secondary,
            ButtonStyle::Danger => serenity::all::ButtonStyle::Danger,
        };
        CreateButton::new(&button.payload).label(words::shorten(&button.label, LONGEST_LABEL)).style(style)
    };
    buttons.chunks(5).map(|row| CreateActionRow::Buttons(row.iter().map(button).collect())).collect()
}
