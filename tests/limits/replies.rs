//! What a model's server sends.

use serde_json::json;

use super::{MIB, both_sides};
use crate::model_server::{ModelServer, Response};
use crate::runs::with_server;
use crate::support::Outcome;

const EVENT: &str = r#"{"choices":[{"delta":{"content":"Done"},"finish_reason":"stop"}]}"#;

fn run(first: Response) -> Outcome {
    let server = ModelServer::start([first, Response::answer("Done")]);
    with_server(&server, "context: { max_context_tokens: 1000000 }").task("Go")
}

#[test]
fn one_event() {
    both_sides(8 * MIB, "over 8 MiB", |bytes| {
        let line = format!("data: {EVENT}");
        run(Response::raw(200, &format!("{line}{}\n\n", " ".repeat(bytes - line.len()))))
    });
}

#[test]
fn a_whole_reply() {
    both_sides(64 * MIB, "over 64 MiB", |bytes| {
        let event = format!("data: {EVENT}\n\n");
        let mut comments = (":".repeat(MIB - 1) + "\n").repeat(65);
        comments.truncate(bytes - event.len() - 1);
        run(Response::raw(200, &format!("{comments}\n{event}")))
    });
}

#[test]
fn calls_in_one_reply() {
    both_sides(1024, "over 1024 calls", |count| {
        run(Response::calls((0..count).map(|n| ("unknown", json!({ "n": n })))))
    });
}
