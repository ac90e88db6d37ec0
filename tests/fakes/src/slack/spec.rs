//! Checks a call against Slack's method reference, and against the scopes of our app manifest.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use serde_json::Value;

use super::workspace::{items, text};
use crate::specs;

const MANIFEST: &str = include_str!("../../../../config/slack-manifest.yaml");

static METHODS: LazyLock<Mutex<HashMap<String, Option<Value>>>> = LazyLock::new(Mutex::default);

/// What is wrong with the call. Arguments that came in a query are all text.
pub fn check(method: &str, arguments: &Value, is_json: bool) -> Vec<String> {
    let mut methods = METHODS.lock().expect("the specifications load");
    let load = || specs::load(&format!("slack/methods/{method}.json"));
    let Some(spec) = methods.entry(method.to_owned()).or_insert_with(load) else { return Vec::new() };

    let mut wrong = Vec::new();
    if is_json && spec["json_input_supported"] != true {
        wrong.push("takes no JSON".to_owned());
    }
    let scopes = items(&spec["scope"]["bot"]);
    if !scopes.is_empty() && !scopes.iter().any(|scope| MANIFEST.contains(&format!("- {}", text(scope)))) {
        wrong.push(format!("needs a scope that the manifest lacks: {scopes:?}"));
    }
    let required = items(&spec["args"]["required"]).iter().map(text);
    let missing = required.filter(|name| *name != "token" && arguments[name].is_null());
    wrong.extend(missing.map(|name| format!("lacks {name}")));
    for (name, value) in arguments.as_object().into_iter().flatten() {
        match spec["args"]["properties"].get(name) {
            None => wrong.push(format!("has no argument {name}")),
            Some(rule) if !conforms(name, value, rule, is_json) => {
                wrong.push(format!("{name} cannot be {value}"))
            }
            Some(_) => {}
        }
    }
    wrong.into_iter().map(|why| format!("{method} {why}")).collect()
}

fn conforms(name: &str, value: &Value, rule: &Value, is_json: bool) -> bool {
    let parsed = if is_json { None } else { serde_json::from_str::<Value>(text(value)).ok() };
    let typed = parsed.as_ref().unwrap_or(value);
    let has_type = match text(&rule["type"]) {
        // The reference describes blocks as they are written in a form.
        "string" if name == "blocks" => value.is_string() || value.is_array(),
        "string" => value.is_string(),
        "boolean" => typed.is_boolean(),
        "integer" | "number" => typed.is_number(),
        "array" => typed.is_array(),
        _ => !value.is_null(),
    };
    has_type && rule["enum"].as_array().is_none_or(|allowed| allowed.contains(value))
}
