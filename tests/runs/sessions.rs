//! Conversations.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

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
fn a_session_keeps_its_latest_turns_across_processes_and_summarises_the_others() {
    let server = mirror();
    let workspace = with_server(&server, "memory: { max_conversation_turns: 2 }");
    assert_eq!(["a", "b", "c"].map(|task| turn(&workspace, "s", task)), ["a", "a+b", "a+b+c"]);
    let fourth = turn(&workspace, "s", "d");
    assert!(fourth.contains("- User: a\n- User: b") && fourth.ends_with("c+d"), "{fourth}");
    assert_eq!(server.requests().pop().unwrap().texts("assistant"), ["a+b+c"]);

    let workspace = with_server(&server, "memory: { max_conversation_turns: 0 }");
    assert_eq!(["a", "b"].map(|task| turn(&workspace, "s", task)), ["a", "b"]);
}

#[test]
fn continue_goes_on_with_the_latest_conversation_even_if_it_has_no_name() {
    let server = mirror();
    let workspace = Workspace::new().config(&server.config("prices: { input: 1000, output: 0 }"));
    let continued = |task| workspace.run(["run", task, "--continue"]);
    continued("a").exits(2).stderr_has("no conversation to continue");
    workspace.run(["run", "a", "--session", "s"]).succeeds().stderr_has("starts a new one");
    workspace.run(["run", "b", "--session", "s"]).succeeds().never_says("starts a new one");
    assert_eq!(continued("c").succeeds().stdout, "a+b+c\n");
    let unnamed = workspace.task("x\n\u{1b}[2J").succeeds().json()["run_id"].clone();
    continued("y").succeeds().stdout_has("+y");

    let listed = workspace.run(["sessions", "list", "--json"]).succeeds().json();
    let line = |at: usize| json!(["name", "title", "turns", "cost"].map(|key| &listed[at][key]));
    assert_eq!(line(0), json!([unnamed, "x \u{1b}[2J", 2, 1.0]));
    assert_eq!(line(1), json!(["s", "a", 3, 1.5]));
    workspace.run(["sessions", "list"]).succeeds().stdout_has("1.5000").never_says("\u{1b}");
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
