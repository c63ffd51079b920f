//! What later calls, and the runs of a tree, find.

use serde_json::json;

use super::{CONFIG, OLD, edit, paths, read, sources};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, probe, with_script, with_server};
use crate::service::write;

#[test]
fn neither_the_cache_nor_the_repeat_guard_serves_the_text_from_before() {
    let list = json!({ "tool": "list_files", "args": { "path": "src" } });
    let replies = json!([
        read("src/a"),
        list,
        edit("src/a", "old", "new"),
        write("src/fresh", ""),
        read("src/a"),
        list,
        "Done."
    ]);
    let cached = "tools: [{ name: read_file, cache_seconds: 600 }, \
                  { name: list_files, cache_seconds: 600 }]";
    let workspace = sources(with_script(replies, &format!("{CONFIG}{cached}")));
    assert_eq!(workspace.task("Go.").exits(3).statuses(), ["ok"; 6]);
    let seen = workspace.observations();
    assert!(seen[0].contains("old") && seen[4].contains("new"), "{seen:?}");
    assert!(!seen[1].contains("fresh") && seen[5].contains("fresh"), "{seen:?}");
    assert_eq!(workspace.shown()["host_calls"], json!([]), "its own edits need no refresh");

    // Nor does anyone else get the text from the stage.
    let outside = workspace.call_tool("read_file", json!({ "path": "src/a" })).succeeds();
    assert_has(&outside.json()["final_answer"], "old");
}

#[test]
fn a_search_of_the_index_leaves_out_what_the_stage_has_replaced() {
    let search = |query| json!({ "tool": "search_notes", "args": { "query": query } });
    let replies =
        json!([search("launch"), write("src/a.md", "No date."), search("the launch"), "."]);
    let config = "approvals: { review: end }
context: { rag: { sources: [src] } }
plugins: { files: { write: [src] }, notes: { read: [src] } }";
    let workspace = with_script(replies, config).file("src/a.md", "The launch is on Monday.");
    workspace.task("Go.").exits(3);
    let seen = workspace.observations();
    assert!(seen[0].contains("Monday") && !seen[2].contains("Monday"), "{seen:?}");
}

#[test]
fn a_read_of_a_held_file_is_judged_and_marks_the_run() {
    let replies = json!([
        write("src/denied", "1"),
        write("src/n", "2"),
        read("src/denied"),
        read("src/n"),
        "."
    ]);
    let rule =
        "rules: [{ action: read, tool: read_file, when: \"path == 'src/denied'\", then: deny }]";
    let workspace = sources(with_script(replies, &format!("{CONFIG}{rule}")));
    assert_eq!(workspace.task("Go.").exits(3).statuses(), ["ok", "ok", "denied", "ok"]);
    assert_eq!(workspace.shown()["marks"]["private"], "read src/n");
}

#[test]
fn changes_that_cancel_out_ask_nothing() {
    let delete = json!({ "tool": "delete_file", "args": { "path": "src/n" } });
    let replies =
        json!([write("src/n", "1"), edit("src/a", "old", "x"), delete, write("src/a", OLD), "."]);
    let workspace = sources(with_script(replies, CONFIG));
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok"; 4]);
}

#[test]
fn state_is_not_held() {
    let put = |path| json!({ "op": "write", "path": path, "text": "1" });
    let away = json!({ "op": "rename", "from": "src/a", "to": "/.state/a" });
    let replies =
        json!([probe(json!([put("/.state/n"), put("src/n")])), probe(json!([away])), "."]);
    let config = "approvals: { review: end }\nplugins: { probe: { write: [src], state: true } }";
    let workspace = sources(with_script(replies, config)).guest("probe");
    workspace.task("Go.").exits(3);
    assert_eq!(workspace.read(".paddock/state/probe/n"), "1");
    assert_has(&workspace.observations()[1], "CrossesDevices");
    assert_eq!(paths(&workspace.ask()), ["src/n"]);

    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert!(!workspace.has("src/n") && !workspace.has(".paddock/state/probe/n"));
}

#[test]
fn the_children_of_a_workflow_share_one_stage_and_one_review() {
    let call = |it: serde_json::Value| Response::call("edit_file", it["args"].clone());
    let server = ModelServer::start([
        call(edit("src/a", "old", "first")),
        Response::answer("One."),
        call(edit("src/a", "first", "second")),
        Response::answer("Two."),
        call(edit("src/a", "second", "third")),
        Response::answer("Three."),
    ]);
    let flow = "stages:
  - { name: one, instruction: Edit., tools: [edit_file] }
  - name: two
    instruction: Edit again.
    tools: [edit_file]
";
    let workspace = sources(with_server(&server, CONFIG)).file("workflows/flow.yaml", flow);
    let report = workspace.run(["run", "Go.", "--workflow", "flow", "--json"]).exits(3).json();
    let ask = workspace.ask();
    assert_eq!(ask["run_id"], report["run_id"]);
    assert_has(ask["diff"].as_str().unwrap(), "-old\n+second\n");

    workspace.answer(&["deny", "--reason", "Once more."]);
    workspace.resume().exits(3);
    assert_has(server.request(4).task(), "Once more.");
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Three.");
    assert!(workspace.read("src/a").starts_with("third\n"));
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert_eq!(workspace.read("src/a"), OLD);
}
