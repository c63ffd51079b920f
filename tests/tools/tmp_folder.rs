//! The workspace's own `tmp/`, whose name scratch space has too.

use serde_json::json;

use crate::runs::{assert_has, ops};
use crate::support::Workspace;

fn workspace(grant: &str) -> Workspace {
    let config = format!(
        "plugins: {{ files: {{ write: ['**'] }}, probe: {{ write: ['{grant}'] }} }}\n\
         rules: [{{ action: write, then: allow }}]"
    );
    Workspace::new().config(&config).guest("probe").file("a.txt", "tea")
}

#[test]
fn the_standard_tools_reach_it() {
    let workspace = workspace("**");
    workspace.call_tool("move_file", json!({ "from": "a.txt", "to": "tmp/a.txt" })).succeeds();
    workspace.call_tool("write_file", json!({ "path": "/tmp/b.txt", "content": "b" })).succeeds();
    assert_eq!([workspace.read("tmp/a.txt"), workspace.read("tmp/b.txt")], ["tea", "b"]);
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert!(!workspace.has("tmp/b.txt"));
    workspace.call_tool("search_files", json!({ "query": "tea" })).stdout_has("tmp/a.txt");
}

#[test]
fn a_plugin_reaches_it_by_a_relative_path_and_keeps_its_scratch_space_otherwise() {
    let workspace = workspace("**").file("tmp/old.txt", "old");
    let write = |path: &str| ops(json!([{ "op": "write", "path": path, "text": "x" }]));
    workspace.call_tool("run", write("tmp/kept.txt")).succeeds();
    workspace.call_tool("run", write("/tmp/scratch.txt")).succeeds();
    assert!(workspace.has("tmp/kept.txt") && !workspace.has("tmp/scratch.txt"));
}

#[test]
fn grants_hold_in_it_and_one_that_names_it_is_enough() {
    let write = |path: &str| ops(json!([{ "op": "write", "path": path, "text": "x" }]));
    let elsewhere = workspace("notes").file("tmp/old.txt", "old");
    let report = elsewhere.call_tool("run", write("tmp/new.txt")).json();
    assert_has(&report["final_answer"], "PermissionDenied");
    assert!(!elsewhere.has("tmp/new.txt"));

    let named = workspace("tmp/**").file("tmp/old.txt", "old");
    named.call_tool("run", write("/tmp/new.txt")).succeeds();
    assert!(named.has("tmp/new.txt"));
}

#[test]
fn a_move_into_scratch_space_fails_and_the_file_stays() {
    let workspace = workspace("**");
    let away = ops(json!([{ "op": "rename", "from": "a.txt", "to": "/tmp/a.txt" }]));
    workspace.call_tool("run", away).exits(1).stderr_has("a.txt was moved to /tmp");
    assert_eq!(workspace.read("a.txt"), "tea");
}
