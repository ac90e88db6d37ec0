//! Presses, modals and slash commands, and the rules for answering them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::http::{Call, Refusal};
use super::routes::Outcome;
use super::world::{self, World, id_in, items, merged};
use super::{APPLICATION, BOT, GUILD, messages};
use crate::{Place, Post, Pressed, User};

const DEADLINE: Duration = Duration::from_secs(3);
const EPHEMERAL: u64 = 64;

const COMMAND: u64 = 2;
const PRESS: u64 = 3;
const AUTOCOMPLETE: u64 = 4;
const MODAL: u64 = 5;

pub struct Interaction {
    event: Value,
    user: u64,
    began: Instant,
    /// The bot's first answer.
    callback: Option<Value>,
    /// `None` while the user is still waiting.
    pub seen: Option<Pressed>,
}

impl Interaction {
    pub fn choices(&self) -> Vec<(String, String)> {
        let choices = self.callback.iter().flat_map(|callback| items(&callback["data"]["choices"]));
        choices.map(|choice| (world::text(&choice["name"]), world::text(&choice["value"]))).collect()
    }
}

impl World {
    pub fn press(&mut self, user: User, message: u64, payload: &str) -> u64 {
        let message =
            self.messages.get(&message).or(self.deleted.get(&message)).expect("a post of the fake's");
        let data = json!({ "component_type": 2, "custom_id": payload });
        self.begin(
            user,
            id_in(&message["channel_id"]),
            json!({ "type": PRESS, "data": data, "message": message }),
        )
    }

    pub fn submit_modal(&mut self, user: User, opened_by: u64, words: &str) -> u64 {
        let Interaction { event, callback, .. } = &self.interactions[&opened_by];
        let modal = &callback.as_ref().expect("an open modal")["data"];
        let field = json!({
            "type": 4, "custom_id": modal["components"][0]["components"][0]["custom_id"], "value": words,
        });
        let data =
            json!({ "custom_id": modal["custom_id"], "components": [{ "type": 1, "components": [field] }] });
        let fields = json!({ "type": MODAL, "data": data, "message": event["message"] });
        self.begin(user, id_in(&event["channel_id"]), fields)
    }

    pub fn command(
        &mut self,
        user: User,
        channel: u64,
        name: &str,
        argument: Option<&str>,
        typing: bool,
    ) -> u64 {
        let listed = self.menu.iter().flatten().find(|command| command["name"] == name);
        let option = &listed.unwrap_or_else(|| panic!("/{name} is not in the menu"))["options"][0];
        assert!(!typing || option["autocomplete"] == true, "/{name} does not autocomplete");
        let given = argument.map(|value| json!({ "type": 3, "name": option["name"], "value": value }));
        let options: Vec<_> = given
            .into_iter()
            .map(|it| if typing { merged(it, json!({ "focused": true })) } else { it })
            .collect();
        let data = json!({ "id": "1", "type": 1, "name": name, "options": options });
        self.begin(
            user,
            channel,
            json!({ "type": if typing { AUTOCOMPLETE } else { COMMAND }, "data": data }),
        )
    }

    fn begin(&mut self, user: User, channel: u64, fields: Value) -> u64 {
        let (id, user) = (self.snowflake(), self.meet(user));
        let who = if self.is_dm(channel) {
            json!({ "user": self.user_json(user), "context": 1 })
        } else {
            json!({ "member": self.full_member_json(user), "guild_id": GUILD.to_string(), "context": 0 })
        };
        let common = json!({
            "id": id.to_string(), "application_id": APPLICATION.to_string(), "version": 1,
            "token": format!("interaction-token-{id}"),
            "channel_id": channel.to_string(), "channel": self.channel_json(channel),
            "locale": "en-US", "entitlements": [], "app_permissions": "309237746752",
            "authorizing_integration_owners": { "0": GUILD.to_string() }, "attachment_size_limit": 10 << 20,
        });
        let event = merged(merged(common, who), fields);
        self.gateway.dispatch("INTERACTION_CREATE", &event);
        self.interactions
            .insert(id, Interaction { event, user, began: Instant::now(), callback: None, seen: None });
        id
    }
}

pub fn callback(world: &mut World, call: &Call) -> Outcome {
    let interaction =
        world.interactions.get(&call.id(0)).filter(|found| found.event["token"] == call.path[1]);
    let interaction = interaction.ok_or(Refusal::new(404, 10062, "Unknown interaction").violation())?;
    if interaction.callback.is_some() {
        // A resumed session may replay an interaction.
        return Err(Refusal::new(400, 40060, "Interaction has already been acknowledged"));
    }
    if call.arrived.duration_since(interaction.began) > DEADLINE {
        world.violate("an interaction was not answered within three seconds");
    }
    let (event, data) = (&interaction.event, &call.body["data"]);
    let seen = match (event["type"].as_u64().unwrap_or(0), call.body["type"].as_u64().unwrap_or(0)) {
        (COMMAND | PRESS | MODAL, 4) => Some(Pressed::Private(private(world, data)?.text)),
        (COMMAND | PRESS | MODAL, 5) => None,
        (PRESS | MODAL, 6) if event["message"].is_object() => Some(Pressed::Nothing),
        (AUTOCOMPLETE, 8) if items(&data["choices"]).len() <= 25 => Some(Pressed::Nothing),
        (COMMAND | PRESS, 9) => Some(check_modal(data).map(|()| Pressed::Form(call.path[0].clone()))?),
        (asked, answered) => {
            return Err(Refusal::invalid_body(format!(
                "callback {answered} does not fit interaction {asked}"
            )));
        }
    };
    let interaction = world.interactions.get_mut(&call.id(0)).expect("found above");
    (interaction.callback, interaction.seen) = (Some(call.body.clone()), seen);
    Ok(Value::Null)
}

/// Takes the place of "thinking" if that is showing, and is otherwise a post that one user can see.
pub fn follow_up(world: &mut World, call: &Call) -> Outcome {
    let (post, id) = (private(world, &call.body)?, world.snowflake());
    let stage = world.stage.clone();
    let interaction = acknowledged(world, call)?;
    let channel = id_in(&interaction.event["channel_id"]);
    if interaction.seen.is_none() {
        interaction.seen = Some(Pressed::Private(post.text));
    } else {
        let place = Place(channel.to_string());
        let post = Post { id: id.to_string(), place, only_for: Some(interaction.user.to_string()), ..post };
        stage.change(|scene| scene.posts.push(post));
    }
    Ok(world.message_json(id, BOT, channel, json!({ "content": call.body["content"], "flags": EPHEMERAL })))
}

pub fn delete_original(world: &mut World, call: &Call) -> Outcome {
    let interaction = acknowledged(world, call)?;
    if interaction.seen.replace(Pressed::Nothing).is_some() {
        // After a press, the original is the card itself.
        return Err(Refusal::new(404, 10008, "there is no placeholder to delete").violation());
    }
    Ok(Value::Null)
}

fn acknowledged<'a>(world: &'a mut World, call: &Call) -> Result<&'a mut Interaction, Refusal> {
    let found = world.interactions.values_mut().find(|found| found.event["token"] == call.path[1]);
    let found = found.filter(|found| found.callback.is_some() && call.id(0) == APPLICATION);
    found.ok_or(Refusal::new(404, 10015, "Unknown Webhook").violation())
}

fn private(world: &World, message: &Value) -> Result<Post, Refusal> {
    if message["flags"].as_u64().unwrap_or(0) & EPHEMERAL == 0 {
        world.violate("an answer to an interaction was shown to everyone");
    }
    messages::shown(world, message, false)
}

fn check_modal(modal: &Value) -> Result<(), Refusal> {
    let field = &modal["components"][0]["components"][0];
    let fits = |text: &Value, longest| (1..=longest).contains(&world::text(text).chars().count());
    if fits(&modal["title"], 45) && fits(&modal["custom_id"], 100) && fits(&field["label"], 45) {
        Ok(())
    } else {
        Err(Refusal::invalid_body("a modal's title, id or label is empty or too long"))
    }
}
