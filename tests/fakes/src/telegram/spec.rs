//! Holds requests and updates to the Bot API's published field lists.

use std::sync::LazyLock;

use serde_json::Value;

static SPEC: LazyLock<Option<Value>> = LazyLock::new(|| crate::specs::load("telegram/api.json"));

/// The draft's stop button is newer than Bot API 10.1, which the specification describes.
const NEWER_FIELDS: &[&str] = &["sendMessageDraft.can_stop", "Update.stopped_message_generation"];

pub fn check_request(method: &str, request: &Value) -> Vec<String> {
    let Some(spec) = &*SPEC else { return Vec::new() };
    let mut methods = spec["methods"].as_object().into_iter().flatten();
    match methods.find(|(name, _)| name.eq_ignore_ascii_case(method)) {
        Some((name, definition)) => check_fields(spec, name, definition, request),
        None => vec![format!("{method} is not a method")],
    }
}

pub fn check_update(update: &Value) -> Vec<String> {
    SPEC.as_ref().map(|spec| check_type(spec, "Update", "Update", update)).unwrap_or_default()
}

fn check_fields(spec: &Value, path: &str, definition: &Value, value: &Value) -> Vec<String> {
    let Some(object) = value.as_object() else { return vec![format!("{path} is not an object")] };
    let fields = definition["fields"].as_array().map_or(&[][..], Vec::as_slice);
    let is_missing =
        |field: &&Value| !object.keys().any(|name| field["name"] == *name) && field["required"] == true;
    let mut problems: Vec<_> =
        fields.iter().filter(is_missing).map(|field| format!("{path} lacks {}", field["name"])).collect();
    for (name, value) in object {
        let path = format!("{path}.{name}");
        match fields.iter().find(|field| field["name"] == *name) {
            Some(field) => problems.extend(check_any(spec, &path, &field["types"], value)),
            None if NEWER_FIELDS.contains(&path.as_str()) => {}
            None => problems.push(format!("{path} is not a field")),
        }
    }
    problems
}

/// The problems that the value has as the type that it comes closest to.
fn check_any(spec: &Value, path: &str, types: &Value, value: &Value) -> Vec<String> {
    let types = types.as_array().into_iter().flatten().filter_map(Value::as_str);
    types.map(|name| check_type(spec, path, name, value)).min_by_key(Vec::len).unwrap_or_default()
}

fn check_type(spec: &Value, path: &str, name: &str, value: &Value) -> Vec<String> {
    if let (Some(member), Some(members)) = (name.strip_prefix("Array of "), value.as_array()) {
        return members.iter().flat_map(|value| check_type(spec, path, member, value)).collect();
    }
    let is_one = match (name, spec["types"].get(name)) {
        ("String", _) => value.is_string(),
        ("Integer", _) => value.is_i64(),
        ("Float", _) => value.is_number(),
        ("Boolean", _) => value.is_boolean(),
        (_, Some(union)) if union["subtypes"].is_array() => {
            return check_any(spec, path, &union["subtypes"], value);
        }
        (_, Some(definition)) => return check_fields(spec, path, definition, value),
        (_, None) => false,
    };
    if is_one { Vec::new() } else { vec![format!("{path} is {value}, which is no {name}")] }
}
