//! Paddock inside apps and editors: streams, typed answers, generated clients and `paddock acp`.

mod clients;
mod editors;
pub(crate) mod streams;
mod typed;

use serde_json::{Value, json};

use crate::model_server::Response;

/// A reply that has begun with `text`, and is never finished.
fn unfinished(text: &str) -> Response {
    Response::events([json!({ "choices": [{ "index": 0, "delta": { "content": text } }] })])
}

/// A reply that comes in these pieces.
fn in_pieces(pieces: &[&str]) -> Response {
    Response::deltas(pieces.iter().map(|piece| json!({ "content": piece })), "stop")
}

fn order_schema() -> Value {
    let properties =
        json!({ "order": { "type": "string" }, "total": { "type": "number", "minimum": 0 } });
    json!({ "type": "object", "properties": properties, "required": ["order", "total"] })
}

const ORDER: &str = r#"{"order": "A1001", "total": 20}"#;
