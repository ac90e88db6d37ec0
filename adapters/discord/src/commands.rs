//! The slash commands in Discord's own menu.

use serde::de::IgnoredAny;
use serenity::all::{
    ApplicationId, AutocompleteChoice, CommandData, CommandOptionType, CreateAutocompleteResponse,
    CreateCommand, CreateCommandOption, InstallationContext, InteractionContext,
};
use serenity::http::{LightMethod, Route};
use threadgate_adapter::CommandInfo;

use crate::error::CallError;
use crate::rest::Rest;
use crate::words::shorten;

/// For a description, and for a choice's label or value.
const LONGEST_TEXT: usize = 100;
const MOST_CHOICES: usize = 25;

/// Replaces the whole menu. Commands that did not change count against no daily limit.
pub async fn register(
    rest: &Rest,
    application_id: ApplicationId,
    commands: &[CommandInfo],
) -> Result<(), CallError> {
    let describe = |command: &CommandInfo| {
        let argument = command.argument.map(|description| {
            CreateCommandOption::new(CommandOptionType::String, "text", shorten(description, LONGEST_TEXT))
                .set_autocomplete(true)
        });
        CreateCommand::new(command.name)
            .description(shorten(command.description, LONGEST_TEXT))
            .set_options(Vec::from_iter(argument))
            // Only where the bot itself is present, and so can answer.
            .integration_types(vec![InstallationContext::Guild])
            .contexts(vec![InteractionContext::Guild, InteractionContext::BotDm])
    };
    let menu: Vec<_> = commands.iter().map(describe).collect();
    rest.send::<IgnoredAny>(LightMethod::Put, Route::Commands { application_id }, &menu).await.map(drop)
}

/// The command as it would be typed.
pub fn spelled(command: &CommandData) -> String {
    let argument = command.options.first().and_then(|option| option.value.as_str()).unwrap_or_default();
    format!("/{} {argument}", command.name).trim_end().to_owned()
}

pub fn choices(completions: Vec<(String, String)>) -> CreateAutocompleteResponse {
    let choices = completions
        .into_iter()
        .filter(|(label, value)| !label.is_empty() && value.chars().count() <= LONGEST_TEXT)
        .take(MOST_CHOICES)
        .map(|(label, value)| AutocompleteChoice::new(shorten(&label, LONGEST_TEXT), value));
    CreateAutocompleteResponse::new().set_choices(choices.collect())
}
