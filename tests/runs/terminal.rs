//! What a person at a real terminal sees and types.

use std::time::Duration;

use rexpect::session::PtySession;
use serde_json::json;

use super::{assert_has, column, post, probe, with_script, with_server};
use crate::model_server::{ModelServer, Response};
use crate::site::Site;
use crate::support::Workspace;

const PROMPT: &str = "[l] later: ";

fn reply(terminal: &mut PtySession, answer: &str) -> String {
    let shown = terminal.exp_string(PROMPT).unwrap();
    terminal.send_line(answer).unwrap();
    shown
}

fn statuses(workspace: &Workspace) -> Vec<String> {
    column(&workspace.shown()["calls"], "status")
}

#[test]
fn one_prompt_serves_a_call_a_request_and_a_diff_and_the_clock_stops_meanwhile() {
    let site = Site::start();
    let replies = json!([
        probe(
            json!([post(&site.url("/refunds"), "amount=20"), { "op": "write", "path": "a.md", "text": "sent\n" }])
        ),
        "Done."
    ]);
    let config = format!(
        "plugins: {{ probe: {{ write: [a.md], http: [{}] }} }}
tools: [{{ name: run, requires_human_approval: true, timeout_seconds: 3 }}]",
        site.grant()
    );
    let workspace = with_script(replies, &config).guest("probe");
    let mut terminal = workspace.terminal(["run", "Go."]);
    assert_has(reply(&mut terminal, "y"), "wants to run");
    assert_has(terminal.exp_string(PROMPT).unwrap(), "amount=20");
    std::thread::sleep(Duration::from_millis(3500));
    terminal.send_line("y").unwrap();
    assert_has(reply(&mut terminal, "y"), "+sent");
    assert_has(terminal.exp_eof().unwrap(), "Done.");
    assert_eq!((site.visits().len(), workspace.read("a.md")), (1, "sent\n".into()));
}

#[test]
fn the_answers_are_once_this_run_no_with_a_reason_and_later() {
    let write = |path| json!({ "tool": "write_file", "args": { "path": path, "content": "x" } });
    let replies = json!([write("a/1"), write("a/2"), write("a/3"), write("b/4"), "Done."]);
    let workspace = with_script(replies, "plugins: { files: { write: [a, b] } }")
        .file("a/0", "")
        .file("b/0", "");
    let mut terminal = workspace.terminal(["run", "Go."]);
    for answer in ["", "yeah maybe", "n not that name", "r", "l"] {
        reply(&mut terminal, answer);
    }
    assert_has(terminal.exp_eof().unwrap(), "paddock resume");
    assert_eq!(statuses(&workspace), ["denied", "ok", "ok", "waiting"]);
    assert_has(&workspace.observations()[0], "not that name");
}

#[test]
fn an_answer_streams_and_ctrl_c_leaves_a_run_that_resumes() {
    let opening =
        json!({ "choices": [{ "index": 0, "delta": { "content": "Once upon a time" } }] });
    let server =
        ModelServer::start([Response::events([opening]).stalling(), Response::answer("The end.")]);
    let workspace = with_server(&server, "");
    let mut terminal = workspace.terminal(["run", "Tell a story."]);
    terminal.exp_string("Once upon a time").unwrap();
    terminal.send_control('c').unwrap();
    assert_has(terminal.exp_eof().unwrap(), "cancelled");
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "The end.");
}

#[test]
fn ctrl_c_lets_a_side_effect_get_its_reply() {
    let (arrived, arrival) = std::sync::mpsc::channel();
    let release = std::sync::Arc::new(std::sync::Barrier::new(2));
    let held = release.clone();
    let site = Site::with(move |_, _| {
        arrived.send(()).unwrap();
        held.wait();
        Some((200, "refunded".into()))
    });
    let config = format!(
        "plugins: {{ probe: {{ http: [{}] }} }}\nrules: [{{ action: http, then: allow }}]",
        site.grant()
    );
    let workspace =
        with_script(json!([probe(json!([post(&site.url("/"), "")])), "Done."]), &config)
            .guest("probe");
    let mut terminal = workspace.terminal(["run", "Go."]);
    arrival.recv().unwrap();
    terminal.send_control('c').unwrap();
    terminal.exp_string("Stopping").unwrap();
    release.wait();
    terminal.exp_eof().unwrap();
    assert_eq!(workspace.resume().succeeds().statuses(), ["ok"]);
    assert_eq!(site.visits().len(), 1);
}

#[test]
fn chat_picks_up_plugins_and_never_runs_on_a_broken_or_missing_config() {
    let server = ModelServer::with(|request| {
        Response::answer(&format!("greet={}", request.body["tools"].to_string().contains("greet")))
    });
    let workspace = with_server(&server, "plugins: { calc: }\n");
    let config = workspace.read("paddock.yaml");
    let mut terminal = workspace.terminal(["chat"]);
    let mut say = |expected: &str| {
        terminal.exp_string("> ").unwrap();
        terminal.send_line("Hello.").unwrap();
        terminal.exp_string(expected).unwrap();
    };
    say("greet=false");
    workspace.write("plugins/greeter.wasm", crate::support::guest("greeter"));
    say("greet=true");
    workspace.write("plugins/greeter.wasm", crate::support::guest("greeter_v2"));
    say("greet=false");
    workspace.write("paddock.yaml", config.clone() + "hdie: [x]");
    say("hide");
    std::fs::remove_file(workspace.path("paddock.yaml")).unwrap();
    say("cannot read the config");
    assert_eq!(server.requests().len(), 3);
    workspace.write("paddock.yaml", config);
    say("greet=false");
}

#[test]
fn the_demo_asks_before_its_refund() {
    let workspace = Workspace::new();
    let mut terminal = workspace.terminal(["demo"]);
    assert_has(reply(&mut terminal, "y"), "refund_order (plugin orders) wants to run");
    assert_has(terminal.exp_eof().unwrap(), "refund_order ok");
}

#[test]
fn what_was_typed_before_a_question_does_not_answer_it() {
    let write = |path| json!({ "tool": "write_file", "args": { "path": path, "content": "x" } });
    let workspace = with_script(
        json!([write("a"), write("b"), "Done."]),
        "plugins: { files: { write: [a, b] } }",
    );
    let mut terminal = workspace.terminal(["run", "Go."]);
    reply(&mut terminal, "y\ny");
    reply(&mut terminal, "n");
    terminal.exp_eof().unwrap();
    assert_eq!(statuses(&workspace), ["ok", "denied"]);
}
