//! What version 0.1.0 offered is still there: its commands, routes and config keys, and the public
//! items of its three crates.
//!
//! The lists describe commit b88ed78. A release adds to them, and nothing is ever taken out.

mod api;
mod commands;
mod config;
mod routes;

use serde_json::Value;

/// The words on each line of a list, without its comments.
fn entries(list: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split(' ').collect())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A JSON Schema, and all that it refers to or is combined from. References are within `document`.
fn branches<'a>(document: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    let target = schema["$ref"].as_str().and_then(|it| document.pointer(it.strip_prefix('#')?));
    let parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| items(&schema[key]));
    parts.chain(target).flat_map(|part| branches(document, part)).chain([schema]).collect()
}
