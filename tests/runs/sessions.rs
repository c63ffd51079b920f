//! Conversations.

use std::io::Write;
use std::process::Stdio;

use super::with_server;
use crate::model_server::{ModelServer, Response};
use crate::support::{Outcome, Workspace};

/// Answers with everything that the user has said in the request.
fn mirror() -> ModelServer {
    ModelServer::with(|request| Response::answer(&request.texts("user").join("+")).usage(500, 5))
}

fn turn(workspace: &Workspace, session: &str, task: &str) -> String {
    workspace.run(["run", task, "--session", session]).succeeds().stdout.trim_end().to_owned()
}

fn chat(workspace: &Workspace, lines: &str) -> Outcome {
    let mut command = workspace.command(["chat"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_session_keeps_its_latest_turns_across_processes() {
    let server = mirror();
    let workspace = with_server(&server, "memory: { max_conversation_turns: 2 }");
    assert_eq!(
        ["a", "b", "c", "d"].map(|task| turn(&workspace, "s", task)),
        ["a", "a+b", "a+b+c", "b+c+d"]
    );
    assert_eq!(server.request(3).texts("assistant"), ["a+b", "a+b+c"]);
}

#[test]
fn an_in_memory_conversation_ends_with_the_process() {
    let server = mirror();
    let workspace = with_server(&server, "memory: { type: in-memory }");
    assert_eq!(chat(&workspace, "a\r\n\nb\n/exit\nc\n").succeeds().stdout, "a\na+b\n");
    assert_eq!(["a", "b"].map(|task| turn(&workspace, "s", task)), ["a", "b"]);
}

#[test]
fn fifty_sessions_at_once_never_see_each_others_history() {
    let server = mirror();
    let workspace = with_server(&server, "");
    std::thread::scope(|scope| {
        for number in 0..50 {
            let (workspace, name) = (&workspace, format!("s{number}"));
            scope.spawn(move || {
                turn(workspace, &name, &format!("first{number}"));
                assert_eq!(turn(workspace, &name, "second"), format!("first{number}+second"));
            });
        }
    });
    assert_eq!(workspace.run(["runs", "list", "--json"]).json().as_array().unwrap().len(), 100);
}
