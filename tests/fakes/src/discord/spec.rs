//! Checks requests against Discord's OpenAPI description.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::http::Call;
use super::routes::Route;
use super::world::{items, merged};
use crate::specs;

static SPEC: LazyLock<Option<Value>> = LazyLock::new(|| specs::load("discord/openapi.json"));
static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);

/// What is wrong with the call.
pub fn check(route: &Route, call: &Call) -> Vec<String> {
    let Some(spec) = &*SPEC else { return Vec::new() };
    let operation = &spec["paths"][route.path][route.method.to_ascii_lowercase()];
    if operation.is_null() {
        return vec!["the specification has no such operation".to_owned()];
    }
    let is_known = |name: &str| items(&operation["parameters"]).iter().any(|known| known["name"] == name);
    let unknown = call.query.keys().filter(|name| !is_known(name));
    let mut problems: Vec<_> = unknown.map(|name| format!("unknown parameter {name}")).collect();
    let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
    if !schema.is_null() && (!call.body.is_null() || operation["requestBody"]["required"] == true) {
        let mut validators = VALIDATORS.lock().expect("no panic holds the lock");
        let validator = validators.entry(route.name()).or_insert_with(|| compile(spec, schema)).clone();
        drop(validators);
        problems.extend(validator.iter_errors(&call.body).map(|it| format!("{}: {it}", it.instance_path())));
    }
    problems
}

/// With only the schemas that it refers to, since the whole description is slow to compile.
fn compile(spec: &Value, schema: &Value) -> Arc<Validator> {
    let mut needed = Map::new();
    let mut unvisited = vec![schema];
    while let Some(value) = unvisited.pop() {
        unvisited.extend(items(value).iter().chain(value.as_object().into_iter().flat_map(Map::values)));
        if let Some(name) = value["$ref"].as_str().and_then(|path| path.strip_prefix("#/components/schemas/"))
            && !needed.contains_key(name)
        {
            let target = &spec["components"]["schemas"][name];
            needed.insert(name.to_owned(), target.clone());
            unvisited.push(target);
        }
    }
    let whole = merged(schema.clone(), json!({ "components": { "schemas": needed } }));
    Arc::new(jsonschema::draft202012::new(&whole).expect("a valid schema"))
}
