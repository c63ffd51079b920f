//! Servers as strict as the vendors' own. They refuse what the vendors document as refused, and
//! compute signatures and cache hits from the bytes that they get.

mod anthropic;
mod claude;
mod gateways;
mod live;
mod openai;
mod others;
mod windows;

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::model_server::{ModelServer, Request, Response};
use crate::runs::is_aside;
use crate::support::Workspace;

/// What a model says next, in no vendor's format.
#[derive(Clone)]
pub(crate) enum Move {
    Call(&'static str, Value),
    Say(&'static str),
}

/// Plays its moves and then "Done.", and writes a summary whenever it is asked for one.
pub(crate) struct Player(Mutex<std::vec::IntoIter<Move>>);

impl Player {
    pub(crate) fn new(moves: impl IntoIterator<Item = Move>) -> Self {
        Self(Mutex::new(moves.into_iter().collect::<Vec<_>>().into_iter()))
    }

    pub(crate) fn next(&self, request: &Request) -> Move {
        if is_aside(request) {
            return Move::Say(
                r#"{"done":["read"],"to_do":["call Bo"],"conclusions":[],"uncertain":[]}"#,
            );
        }
        self.0.lock().unwrap().next().unwrap_or(Move::Say("Done."))
    }
}

/// A cache that needs no marks: it holds the start of every earlier request.
#[derive(Default)]
struct PrefixCache(Mutex<Vec<String>>);

impl PrefixCache {
    /// The tokens of the request, and how many of them were cached. A token is four bytes.
    fn count(&self, request: &Request) -> (usize, usize) {
        let (mut earlier, now) = (self.0.lock().unwrap(), request.body.to_string());
        let cached = earlier.iter().map(|then| shared_start(then, &now)).max().unwrap_or(0);
        earlier.push(now.clone());
        (now.len() / 4, cached / 4)
    }
}

/// How many bytes both start with.
pub(crate) fn shared_start(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn sum(number: usize) -> Move {
    Move::Call("calculate", json!({ "expression": format!("{number}+1") }))
}

pub(crate) fn read(path: &str) -> Move {
    Move::Call("read_file", json!({ "path": path }))
}

pub(crate) fn write(path: &str, content: &str) -> Move {
    Move::Call("write_file", json!({ "path": path, "content": content }))
}

/// A workspace that may calculate, and write its notes unasked. `model` holds the other keys of
/// that section, and `more` the other sections.
pub(crate) fn workspace(server: &ModelServer, model: &str, more: &str) -> Workspace {
    let url = server.url();
    let config = format!(
        "model: {{ base_url: '{url}', retries: 0, api_key_env: KEY, {model} }}\n\
         plugins: {{ calc: {{}}, files: {{ write: ['notes/**'] }} }}\n\
         rules: [{{ action: write, then: allow }}]\n{more}"
    );
    Workspace::new().file("paddock.yaml", config).env("KEY", "sk-test")
}

/// Has the task done, with no request refused, and returns what `runs show` says.
#[track_caller]
fn finish(workspace: &Workspace) -> Value {
    let run = workspace.task("Look after the kettle.").succeeds().never_says("warning:").json();
    assert_eq!(run["final_answer"], "Done.");
    workspace.run(["runs", "replay", "last"]).succeeds();
    workspace.shown()
}

#[track_caller]
fn assert_cost(run: &Value, expected: f64) {
    let cost = run["cost"].as_f64().unwrap();
    assert!(cost > 0.0 && (cost - expected).abs() < 1e-9, "{cost} is not {expected}");
}

/// The tokens of a run: uncached, read from the cache, written to it, and output.
fn tokens(run: &Value) -> [f64; 4] {
    let of_steps = |key: &str| {
        items(&run["steps"]).iter().map(|it| it["tokens"][key].as_f64().unwrap()).sum::<f64>()
    };
    let [read, written] = ["read", "written"].map(|key| run["cache"][key].as_f64().unwrap());
    [of_steps("input") - read - written, read, written, of_steps("output")]
}

fn refuse(message: &str) -> Response {
    let error = json!({ "type": "invalid_request_error", "message": message });
    Response::json(400, &json!({ "type": "error", "error": error }))
}
