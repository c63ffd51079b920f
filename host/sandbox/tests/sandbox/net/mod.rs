//! A real component tries the network, against servers on loopback. Each refusal has an allowed twin.

mod compressed;
mod effects;
mod judge;
mod plugins;
mod quotas;
mod scope;
mod secrets;
mod server;

use serde_json::{Value, json};

fn get(url: &str) -> Value {
    json!({ "op": "http", "url": url })
}

fn post(url: &str, body: &str) -> Value {
    with(get(url), json!({ "method": "POST", "body": body }))
}

/// `op` with more fields.
fn with(mut op: Value, more: Value) -> Value {
    op.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    op
}

/// The status of each reply, or else the guest's error.
fn outcomes(results: &[Value]) -> Vec<String> {
    let outcome = |result: &Value| match result["err"].as_str() {
        Some(error) => error.to_owned(),
        None => result["ok"]["status"].to_string(),
    };
    results.iter().map(outcome).collect()
}
