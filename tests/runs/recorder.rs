//! Showing, listing, replaying and pruning runs, and their logs.

use serde_json::{Value, json};

use super::{column, with_script, with_server};
use crate::model_server::{ModelServer, Response};
use crate::support::Workspace;

const CONFIG: &str =
    "plugins: { files: { read: [a.md] } }\ncontext: { system_prompt: system.md }\n";

fn recorded() -> (ModelServer, Workspace) {
    let server = ModelServer::start([
        Response::call("read_file", json!({ "path": "a.md" })).usage(900, 20),
        Response::answer("It says hello.").usage(930, 4),
    ]);
    let workspace =
        with_server(&server, CONFIG).file("a.md", "hello").file("system.md", "Be brief.");
    workspace.task("Read a.md.").succeeds();
    (server, workspace)
}

fn append_to_config(workspace: &Workspace, more: &str) {
    workspace.write("paddock.yaml", workspace.read("paddock.yaml") + more);
}

#[test]
fn show_tells_each_step_and_prints_its_exact_request() {
    let (server, workspace) = recorded();
    let story = workspace.run(["runs", "show", "last"]).succeeds();
    story.stdout_has("900 tokens in, 20 out").stdout_has("read a.md").stdout_has("It says hello.");
    for step in 1..=2 {
        let shown = workspace
            .run(["runs", "show", "last", "--step", &step.to_string()])
            .succeeds()
            .stderr_has("tokens in");
        assert_eq!(shown.json().to_string(), server.request(step - 1).body.to_string());
    }
    for missing in ["0", "3"] {
        workspace.run(["runs", "show", "last", "--step", missing]).exits(2).stderr_has("2 steps");
    }
}

#[test]
fn a_replay_needs_neither_the_server_nor_the_files() {
    let (server, workspace) = recorded();
    workspace.write("a.md", "changed since");
    workspace.run(["runs", "replay", "last"]).succeeds().stdout_has("2 requests");
    assert_eq!(server.requests().len(), 2);
    assert_eq!(workspace.run(["runs", "list", "--json"]).json().as_array().unwrap().len(), 1);
}

#[test]
fn a_replay_shows_a_changed_prompt_limit_or_policy_as_a_diff() {
    let (_server, workspace) = recorded();
    workspace.write("system.md", "Be thorough.");
    let differs = workspace.run(["runs", "replay", "last"]).exits(1).stdout_has("step 1 differs");
    assert!(
        differs.stdout.lines().any(|line| line.starts_with('+') && line.contains("Be thorough.")),
        "{differs}"
    );

    let (_server, workspace) = recorded();
    append_to_config(&workspace, "loop: { max_iterations: 1 }");
    workspace
        .run(["runs", "replay", "last"])
        .exits(1)
        .stdout_has("step 2 differs")
        .stdout_has("max_iterations");

    let (_server, workspace) = recorded();
    append_to_config(&workspace, "rules: [{ action: read, then: deny, reason: Closed }]");
    workspace.run(["runs", "replay", "last"]).exits(1).stdout_has("Closed");
}

fn mixed_runs() -> Workspace {
    let workspace = with_script(json!(["Hello."]), "plugins: { calc: , files: { write: [a] } }");
    workspace.run(["run", "Greet.", "--session", "s"]).succeeds();
    workspace.call_tool("calculate", json!({ "expression": "(" })).exits(1);
    workspace.call_tool("write_file", json!({ "path": "a", "content": "x" })).exits(3);
    workspace
}

fn listed(workspace: &Workspace, filter: &[&str]) -> Vec<String> {
    column(
        &workspace.run([&["runs", "list", "--json"], filter].concat()).succeeds().json(),
        "status",
    )
}

#[test]
fn list_filters_by_status_and_session() {
    let workspace = mixed_runs();
    assert_eq!(listed(&workspace, &[]), ["waiting", "failed", "finished"]);
    assert_eq!(listed(&workspace, &["--status", "failed"]), ["failed"]);
    assert_eq!(listed(&workspace, &["--session", "s"]), ["finished"]);
    assert_eq!(listed(&workspace, &["--limit", "1"]), ["waiting"]);
}

#[test]
fn prune_removes_old_runs_and_keeps_those_that_wait() {
    let workspace = mixed_runs();
    assert_eq!(workspace.run(["runs", "prune", "--json"]).json()["pruned"], 0);
    assert_eq!(
        workspace.run(["runs", "prune", "--older-than", "0s", "--json"]).json()["pruned"],
        2
    );
    assert_eq!(listed(&workspace, &[]), ["waiting"]);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
}

#[test]
fn logs_are_json_lines_that_each_name_their_run() {
    let replies = json!([{ "tool": "calculate", "args": { "expression": "1" } }, "One."]);
    let workspace =
        with_script(replies, "plugins: { calc: }\nobservability: { log_file: log.jsonl }");
    let run = workspace.task("Count.").succeeds().json()["run_id"].clone();
    let lines: Value = workspace
        .read("log.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect();
    let expected = [
        "context assembled",
        "model call",
        "tool call",
        "tool result",
        "context assembled",
        "model call",
        "run summary",
    ];
    assert_eq!(column(&lines, "message"), expected);
    assert_eq!(column(&lines, "run_id"), [run.as_str().unwrap(); 7]);

    workspace.write(
        "paddock.yaml",
        workspace.read("paddock.yaml").replace("log_file: log.jsonl", "log_level: INFO"),
    );
    workspace.task("Count.").stderr_has(r#""message":"run summary""#);
    workspace.write("paddock.yaml", workspace.read("paddock.yaml").replace("INFO", "WARN"));
    workspace.task("Count.").never_says("run summary");
}
