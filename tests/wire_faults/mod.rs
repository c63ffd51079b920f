//! What model servers really send, played to the real binary. Each test asserts on the tools that
//! ran and on the next request.

mod apis;
mod calls;
mod cut_prompt;
mod failures;
mod streams;
mod text_protocol;

use serde_json::{Value, json};

use crate::model_server::{ModelServer, Request, Response};
use crate::support::{Outcome, Workspace};

/// A workspace whose one tool is `calculate`, and whose model is `server` with these settings.
fn workspace(server: &ModelServer, settings: &str) -> Workspace {
    Workspace::new().config(&format!("{}plugins: {{ calc: }}", server.config(settings)))
}

/// A workspace with `text` in the file that [`read`] reads, and with `more` in its config.
fn with_file(server: &ModelServer, text: &str, more: &str) -> Workspace {
    let config = format!("{}plugins: {{ files: {{ read: [a.txt] }} }}\n{more}", server.config(""));
    Workspace::new().config(&config).file("a.txt", text)
}

fn read() -> Response {
    Response::call("read_file", json!({ "path": "a.txt" }))
}

fn ask(workspace: &Workspace) -> Outcome {
    workspace.run(["run", "Work it out.", "--json"])
}

/// Plays these responses and then a final answer, which the run must reach.
#[track_caller]
fn play(settings: &str, responses: impl IntoIterator<Item = Response>) -> (Value, Vec<Request>) {
    let server = ModelServer::start(responses.into_iter().chain([done()]));
    let run = ask(&workspace(&server, settings)).succeeds().json();
    assert_eq!(run["final_answer"], "Done.");
    (run, server.requests())
}

fn done() -> Response {
    Response::answer("Done.")
}

fn sum(expression: &str) -> Value {
    json!({ "expression": expression })
}

fn calculate(expression: &str) -> Response {
    Response::call("calculate", sum(expression))
}

/// The expressions that were calculated.
fn ran(run: &Value) -> Vec<&str> {
    let done = run["tool_calls"].as_array().unwrap().iter().filter(|call| call["status"] == "ok");
    done.map(|call| call["params"]["expression"].as_str().unwrap()).collect()
}

/// The tool results in a Chat Completions request, which must be one that OpenAI would accept:
/// each call has an id of its own and JSON text for arguments, and its result follows at once.
#[track_caller]
fn results(request: &Request) -> Vec<&str> {
    let (mut ids, mut open) = (Vec::new(), Vec::new());
    for message in request.body["messages"].as_array().unwrap() {
        if message["role"] == "tool" {
            assert_eq!(open.pop(), message["tool_call_id"].as_str(), "a result lacks its call");
            continue;
        }
        assert!(open.is_empty(), "a call lacks its result");
        for call in message["tool_calls"].as_array().into_iter().flatten().rev() {
            let id = call["id"].as_str().unwrap();
            assert!(!id.is_empty() && !ids.contains(&id), "the id {id:?} is not unique");
            let arguments = call["function"]["arguments"].as_str().unwrap();
            assert!(serde_json::from_str::<Value>(arguments).unwrap().is_object());
            ids.push(id);
            open.push(id);
        }
    }
    assert!(open.is_empty(), "a call lacks its result");
    request.texts("tool")
}
