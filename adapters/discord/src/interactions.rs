//! Presses, modals and slash commands. Discord voids one that is not answered within three seconds, so
//! they need no look-up and wait behind nothing.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde::de::IgnoredAny;
use serenity::all::{
    ActionRowComponent, ApplicationId, CommandInteraction, CreateActionRow, CreateAllowedMentions,
    CreateInputText, CreateInteractionResponse as Response, CreateInteractionResponseFollowup,
    CreateInteractionResponseMessage, CreateModal, GuildId, InputTextStyle, Interaction, InteractionId,
    Member, Message, ModalInteraction, PartialChannel, User,
};
use serenity::http::{LightMethod, Request, Route};
use threadgate_adapter::{Document, Event, Form, Inbox, Press, Receipt, SendError, Sender, Unavailable};
use tokio::time::timeout;

use crate::address::MessageAddress;
use crate::directory::Location;
use crate::error::CallError;
use crate::incoming::{self, Membership};
use crate::rest::Rest;
use crate::{commands, render, words};

/// How long the engine may take, so that the answer still has time to travel.
const PATIENCE: Duration = Duration::from_secs(2);
/// Escaping at most doubles it, so it fits one message.
const LONGEST_NOTICE: usize = 1000;
const NOT_RECORDED: &str = "That could not be recorded, so nothing changed. Please try again.";
const TOO_LATE_FOR_FORM: &str = "That took too long to open the form. Please try again.";

/// Submits an interaction now, and answers it in the background, whatever becomes of the socket.
pub fn handle(rest: &Arc<Rest>, inbox: &Arc<dyn Inbox>, interaction: &Interaction) {
    let mut responder = Responder {
        rest: rest.clone(),
        application_id: interaction.application_id(),
        id: interaction.id(),
        token: interaction.token().to_owned(),
        on_message: false,
    };
    let (origin, event) = match interaction {
        Interaction::Component(press) => (
            Origin::new(press.guild_id, &press.channel, &press.user, press.member.as_ref()),
            pressed(&press.data.custom_id, None, Some(&press.message)),
        ),
        Interaction::Modal(form) => (
            Origin::new(form.guild_id, &form.channel, &form.user, form.member.as_ref()),
            pressed(&form.data.custom_id, Some(typed_into(form)), form.message.as_deref()),
        ),
        Interaction::Command(command) => {
            (Origin::of_command(command), Event::Command(commands::spelled(&command.data)))
        }
        Interaction::Autocomplete(command) => {
            let typed = command.data.autocomplete().map(|option| option.value.to_owned()).unwrap_or_default();
            let (sender, name) = (Origin::of_command(command).sender, command.data.name.clone());
            return in_background(responder.complete(inbox.clone(), sender, name, typed));
        }
        _ => return,
    };
    let Some(channel) = origin.channel else {
        return tracing::warn!("skipped a Discord interaction that names no channel");
    };
    let location = match origin.guild {
        Some(guild) => Location::in_guild(guild, channel.kind, channel.parent_id),
        None => Location::Direct(origin.user.id),
    };
    responder.on_message = matches!(&event, Event::Press(press) if press.message.is_some());
    let address = incoming::address_of(location, channel.id, None);
    let inbound = incoming::inbound(responder.id.to_string(), origin.sender, address, origin.guild, event);
    in_background(responder.answer(inbox.submit(inbound)));
}

fn in_background(answering: impl Future<Output = Result<(), CallError>> + Send + 'static) {
    tokio::spawn(async {
        if let Err(error) = answering.await {
            tracing::warn!(error = %SendError::from(error), "could not answer a Discord interaction");
        }
    });
}

/// The fields that every kind of interaction has.
struct Origin<'a> {
    guild: Option<GuildId>,
    channel: Option<&'a PartialChannel>,
    user: &'a User,
    sender: Sender,
}

impl<'a> Origin<'a> {
    fn new(
        guild: Option<GuildId>,
        channel: &'a Option<PartialChannel>,
        user: &'a User,
        member: Option<&Member>,
    ) -> Self {
        let member = guild.zip(member).map(|(guild, member)| Membership::of(guild, member));
        Self { guild, channel: channel.as_ref(), user, sender: incoming::sender(user, member) }
    }

    fn of_command(command: &'a CommandInteraction) -> Self {
        Self::new(command.guild_id, &command.channel, &command.user, command.member.as_deref())
    }
}

fn pressed(payload: &str, words: Option<String>, message: Option<&Message>) -> Event {
    let message = message.map(|message| MessageAddress::of(message).id());
    Event::Press(Press { payload: payload.to_owned(), words, message })
}

fn typed_into(form: &ModalInteraction) -> String {
    let mut fields = form.data.components.iter().flat_map(|row| &row.components);
    let typed = fields.find_map(|field| match field {
        ActionRowComponent::InputText(input) => input.value.clone(),
        _ => None,
    });
    typed.unwrap_or_default()
}

struct Responder {
    rest: Arc<Rest>,
    application_id: ApplicationId,
    id: InteractionId,
    token: String,
    /// Only an interaction with a message can be acknowledged without showing anything.
    on_message: bool,
}

impl Responder {
    async fn answer(self, mut receipt: BoxFuture<'_, Result<Receipt, Unavailable>>) -> Result<(), CallError> {
        let receipt = match timeout(PATIENCE, &mut receipt).await {
            Ok(Ok(Receipt::Ask(form))) => return self.respond(Response::Modal(modal(form))).await,
            Ok(Ok(Receipt::Private(text))) => return self.respond(private(&text)).await,
            Ok(Err(Unavailable)) => return self.respond(private(NOT_RECORDED)).await,
            Ok(Ok(Receipt::Taken)) => self.defer().await.map(|()| Ok(Receipt::Taken))?,
            Err(_) => {
                let (deferred, receipt) = tokio::join!(self.defer(), receipt);
                deferred.map(|()| receipt)?
            }
        };
        match receipt {
            Ok(Receipt::Taken) if self.on_message => Ok(()),
            Ok(Receipt::Taken) => self.remove_placeholder().await,
            Ok(Receipt::Private(text)) => self.follow_up(&text).await,
            // A modal can only be the first answer.
            Ok(Receipt::Ask(_)) => self.follow_up(TOO_LATE_FOR_FORM).await,
            Err(Unavailable) => self.follow_up(NOT_RECORDED).await,
        }
    }

    async fn complete(
        self,
        inbox: Arc<dyn Inbox>,
        sender: Sender,
        command: String,
        typed: String,
    ) -> Result<(), CallError> {
        let completions = timeout(PATIENCE, inbox.complete(&sender, &command, &typed)).await;
        self.respond(Response::Autocomplete(commands::choices(completions.unwrap_or_default()))).await
    }

    async fn defer(&self) -> Result<(), CallError> {
        let placeholder = || Response::Defer(CreateInteractionResponseMessage::new().ephemeral(true));
        self.respond(if self.on_message { Response::Acknowledge } else { placeholder() }).await
    }

    async fn respond(&self, response: Response) -> Result<(), CallError> {
        let route = Route::InteractionResponse { interaction_id: self.id, token: &self.token };
        self.rest.send::<IgnoredAny>(LightMethod::Post, route, &response).await.map(drop)
    }

    async fn follow_up(&self, text: &str) -> Result<(), CallError> {
        let message = CreateInteractionResponseFollowup::new()
            .content(notice(text))
            .allowed_mentions(CreateAllowedMentions::new())
            .ephemeral(true);
        let route =
            Route::WebhookFollowupMessages { application_id: self.application_id, token: &self.token };
        self.rest.send::<IgnoredAny>(LightMethod::Post, route, &message).await.map(drop)
    }

    /// The engine posts a command's answer to the thread, so "thinking…" would stay for ever.
    async fn remove_placeholder(&self) -> Result<(), CallError> {
        let (application_id, token) = (self.application_id, self.token.as_str());
        let route = Route::WebhookOriginalInteractionResponse { application_id, token };
        self.rest.call(Request::new(route, LightMethod::Delete)).await.map(drop)
    }
}

fn private(text: &str) -> Response {
    let message = CreateInteractionResponseMessage::new().content(notice(text));
    Response::Message(message.allowed_mentions(CreateAllowedMentions::new()).ephemeral(true))
}

fn notice(text: &str) -> String {
    render(&Document::text(words::shorten(text, LONGEST_NOTICE)).blocks)
}

fn modal(form: Form) -> CreateModal {
    let field = CreateInputText::new(InputTextStyle::Paragraph, form.label, "words");
    CreateModal::new(form.payload, form.title).components(vec![CreateActionRow::InputText(field)])
}
