//! A passage appears once, in its newest version.

use serde_json::json;

use super::{assert_has, with_server};
use crate::model_server::{ModelServer, Response};
use crate::support::Workspace;

const OLD: &str = "# Launch\n\nThe launch is on Monday, and the whole team is expected in the office by nine, with their laptops charged and ready to go.";
const FILES: &str = "plugins: { calc: , files: { read: [data] } }\n";
const RAG: &str = "context: { rag: { sources: [data] } }\n";

fn read() -> Response {
    Response::call("read_file", json!({ "path": "data/launch.md" }))
}

fn pause(n: usize) -> Response {
    Response::call("calculate", json!({ "expression": n.to_string() }))
}

/// Runs `replies`, with the file edited while the model gives reply number `edit_at`.
fn requests(config: &str, replies: Vec<Response>, edit_at: usize) -> (Workspace, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("launch.md");
    std::fs::write(&file, OLD).unwrap();
    let server = ModelServer::with(move |request| {
        let step = request.messages("assistant").len();
        if step == edit_at {
            std::fs::write(&file, OLD.replace("Monday", "Wednesday")).unwrap();
        }
        replies.get(step).cloned().unwrap_or(Response::answer("Done."))
    });
    let workspace =
        with_server(&server, &format!("mounts: {{ data: {:?} }}\n{config}", folder.path()));
    workspace.task("When is the launch?").succeeds();
    workspace.run(["runs", "replay", "last"]).succeeds();
    (
        workspace,
        server.requests().iter().map(|request| request.body["messages"].to_string()).collect(),
    )
}

fn versions(request: &str) -> (usize, usize) {
    (request.matches("on Monday").count(), request.matches("on Wednesday").count())
}

#[test]
fn an_edited_file_replaces_its_passage_and_the_conflict_is_noted() {
    let (_, requests) = requests(&format!("{FILES}{RAG}"), vec![pause(1)], 0);
    assert_eq!([versions(&requests[0]), versions(&requests[1])], [(1, 0), (0, 1)]);
    assert_has(&requests[1], "Conflict: data/launch.md changed");
}

#[test]
fn an_edited_file_replaces_its_text_in_a_tools_result() {
    let (workspace, requests) = requests(FILES, vec![read(), pause(1), pause(2)], 1);
    assert_eq!(
        requests[1..].iter().map(|it| versions(it)).collect::<Vec<_>>(),
        [(1, 0), (0, 1), (0, 1)]
    );
    assert_has(&requests[2], "Conflict: data/launch.md changed");
    assert_eq!(workspace.shown()["host_calls"].as_array().unwrap().len(), 1);
}

#[test]
fn a_text_from_both_retrieval_and_a_tool_appears_once_after_a_compaction() {
    let (_, requests) = requests(&format!("{FILES}{RAG}"), vec![read(), pause(1)], 1);
    assert_eq!(
        requests.iter().map(|it| versions(it)).collect::<Vec<_>>(),
        [(1, 0), (2, 0), (0, 1)]
    );
}

#[test]
fn a_file_that_is_read_twice_appears_once() {
    let (_, requests) = requests(FILES, vec![read(), pause(1), pause(2), pause(3), read()], 99);
    assert_eq!(versions(&requests[5]), (1, 0));
    assert_has(&requests[5], "same text as result 1, above");
}
