//! The REST routes that the fake serves, and the handlers of those about channels and the server.

use serde_json::{Value, json};

use super::http::{Call, Refusal};
use super::world::{self, Channel, Kind, World, id_in, items};
use super::{APPLICATION, GUILD, interactions, messages};
use crate::{CallKind, Place};

/// `null` stands for an empty response.
pub type Outcome = Result<Value, Refusal>;

pub struct Route {
    pub method: &'static str,
    /// As the specification spells it.
    pub path: &'static str,
    pub kind: CallKind,
    pub perform: fn(&mut World, &Call) -> Outcome,
}

const MESSAGES: &str = "/channels/{channel_id}/messages";
const MESSAGE: &str = "/channels/{channel_id}/messages/{message_id}";

static ROUTES: &[Route] = &[
    Route { kind: CallKind::Post, ..route("POST", MESSAGES, messages::create) },
    Route { kind: CallKind::Edit, ..route("PATCH", MESSAGE, messages::edit) },
    route("DELETE", MESSAGE, messages::delete),
    route("GET", MESSAGE, |world, call| messages::find(world, call).cloned()),
    route("GET", MESSAGES, messages::list),
    route("POST", "/channels/{channel_id}/messages/{message_id}/threads", start_thread),
    route("POST", "/channels/{channel_id}/typing", typing),
    route("GET", "/channels/{channel_id}", |world, call| Ok(world.channel_json(channel(world, call)?.id))),
    route("PATCH", "/channels/{channel_id}", set_archived),
    route("POST", "/users/@me/channels", open_dm),
    route("GET", "/gateway/bot", gateway),
    route("GET", "/guilds/{guild_id}/channels", |world, call| of_guild(call, world.guild_channels_json())),
    route("GET", "/guilds/{guild_id}/roles", |world, call| of_guild(call, world.roles_json())),
    route("GET", "/guilds/{guild_id}/threads/active", active_threads),
    route("GET", "/guilds/{guild_id}/members/{user_id}", member),
    route("PUT", "/applications/{application_id}/commands", set_menu),
    route("POST", "/interactions/{interaction_id}/{interaction_token}/callback", interactions::callback),
    route("POST", "/webhooks/{webhook_id}/{webhook_token}", interactions::follow_up),
    route(
        "DELETE",
        "/webhooks/{webhook_id}/{webhook_token}/messages/@original",
        interactions::delete_original,
    ),
];

const fn route(method: &'static str, path: &'static str, perform: fn(&mut World, &Call) -> Outcome) -> Route {
    Route { method, path, kind: CallKind::Other, perform }
}

impl Route {
    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// These carry their own token, and are free of the global rate limit.
    pub fn is_for_interaction(&self) -> bool {
        self.path.contains("_token}")
    }
}

/// The route, and the variable parts of the path.
pub fn find(method: &str, path: &str) -> Option<(&'static Route, Vec<String>)> {
    ROUTES.iter().filter(|route| route.method == method).find_map(|route| {
        let (expected, given) = (route.path[1..].split('/'), path.split('/'));
        let same_length = expected.clone().count() == given.clone().count();
        let (variable, fixed): (Vec<_>, Vec<_>) =
            expected.zip(given).partition(|(part, _)| part.starts_with('{'));
        let matches = same_length && fixed.iter().all(|(expected, given)| expected == given);
        matches.then(|| (route, variable.into_iter().map(|(_, given)| given.to_owned()).collect()))
    })
}

pub fn channel<'a>(world: &'a World, call: &Call) -> Result<&'a Channel, Refusal> {
    world.channels.get(&call.id(0)).ok_or(Refusal::new(404, 10003, "Unknown Channel"))
}

fn start_thread(world: &mut World, call: &Call) -> Outcome {
    messages::find(world, call)?;
    let name = world::text(&call.body["name"]);
    if channel(world, call)?.kind != Kind::Text {
        return Err(Refusal::new(400, 50024, "Cannot execute action on this channel type").violation());
    }
    if !(1..=100).contains(&name.trim().chars().count()) {
        return Err(Refusal::invalid_body("a thread's name has 1 to 100 characters"));
    }
    if !world.may_open_threads {
        return Err(Refusal::new(403, 50013, "Missing Permissions"));
    }
    if world.channels.contains_key(&call.id(1)) {
        return Err(Refusal::new(400, 160_004, "A thread has already been created for this message"));
    }
    world.start_thread(call.id(1), &name);
    Ok(world.channel_json(call.id(1)))
}

fn typing(world: &mut World, call: &Call) -> Outcome {
    let typing = (Place(channel(world, call)?.id.to_string()), "typing".to_owned());
    world.stage.change(|scene| {
        scene.activity.retain(|other| *other != typing);
        scene.activity.push(typing);
    });
    Ok(Value::Null)
}

fn set_archived(world: &mut World, call: &Call) -> Outcome {
    let id = channel(world, call)?.id;
    world.channel_mut(id).archived = call.body["archived"] == true;
    Ok(world.channel_json(id))
}

fn open_dm(world: &mut World, call: &Call) -> Outcome {
    let dm = world.open_dm(id_in(&call.body["recipient_id"]));
    Ok(world.channel_json(dm))
}

fn gateway(world: &mut World, _: &Call) -> Outcome {
    Ok(
        json!({ "url": world.gateway_url("main"), "shards": 1, "session_start_limit": world.gateway.allowance() }),
    )
}

fn of_guild(call: &Call, answer: Value) -> Outcome {
    if call.id(0) == GUILD { Ok(answer) } else { Err(Refusal::new(404, 10004, "Unknown Guild")) }
}

fn active_threads(world: &mut World, call: &Call) -> Outcome {
    of_guild(call, json!({ "threads": world.active_threads_json(), "members": [], "has_more": false }))
}

fn member(world: &mut World, call: &Call) -> Outcome {
    world.users.get(&call.id(1)).ok_or(Refusal::new(404, 10007, "Unknown Member"))?;
    of_guild(call, world.full_member_json(call.id(1)))
}

fn set_menu(world: &mut World, call: &Call) -> Outcome {
    let menu = items(&call.body);
    let is_valid = |entry: &Value| {
        let (name, description) = (world::text(&entry["name"]), world::text(&entry["description"]));
        (1..=32).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
            && (1..=100).contains(&description.chars().count())
    };
    if call.id(0) != APPLICATION {
        return Err(Refusal::new(403, 20012, "You are not authorized to perform this action").violation());
    }
    if menu.len() > 100 || !menu.iter().all(|it| is_valid(it) && items(&it["options"]).iter().all(is_valid)) {
        return Err(Refusal::invalid_body("too many commands, or a bad name or description"));
    }
    world.menu = Some(menu.to_vec());
    let registered = |command: &Value| {
        let id = world.snowflake().to_string();
        json!({
            "id": id, "version": id, "application_id": call.path[0], "type": 1, "name": command["name"],
            "description": command["description"], "default_member_permissions": null,
        })
    };
    Ok(menu.iter().map(registered).collect())
}
