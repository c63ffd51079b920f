//! The flight recorder and sessions treat a tree as one run.

use serde_json::{Value, json};

use super::WRITER;
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, column, with_script, with_server};
use crate::support::Workspace;

const TWO: &str = "
    stages:
      - { name: draft, instruction: Draft., tools: [write_file], check: { called: [write_file] } }
      - { name: polish, instruction: Polish., tools: [write_file] }
";

fn write(content: &str) -> Value {
    json!({ "tool": "write_file", "args": { "path": "notes/a.md", "content": content } })
}

fn edited_twice(config: &str) -> Workspace {
    let replies = json!(["Soon.", write("one"), "Drafted.", write("two"), "Polished."]);
    with_script(replies, config).flow(TWO).file("notes/a.md", "zero")
}

#[test]
fn runs_show_draws_the_tree_and_runs_list_has_one_line_for_it() {
    let workspace = edited_twice(WRITER);
    let report = workspace.follow().succeeds().stderr_has("[stage draft] → write_file").json();
    let shown = workspace.run(["runs", "show", "last"]).succeeds();
    for part in
        ["workflow flow", "├─ stage draft: done", "└─ not accepted", "└─ stage polish: done"]
    {
        assert_has(&shown.stdout, part);
    }
    let children = workspace.children();
    let tokens =
        children.as_array().unwrap().iter().map(|it| it["estimated_tokens"].as_u64().unwrap());
    assert_eq!(report["estimated_tokens"], tokens.sum::<u64>());

    let listed = workspace.run(["runs", "list", "--json"]).json();
    assert_eq!(column(&listed, "run_id"), [report["run_id"].as_str().unwrap()]);
    assert_eq!(
        (&listed[0]["steps"], &listed[0]["tokens"]),
        (&json!(5), &report["estimated_tokens"])
    );
    workspace.run(["policy", "suggest", "last"]).succeeds().stdout_has("notes/");
}

#[test]
fn undo_takes_back_every_stage_in_order() {
    let workspace = edited_twice(WRITER);
    workspace.follow().succeeds();
    assert_eq!(workspace.read("notes/a.md"), "two");
    let child = &column(&workspace.children(), "run_id")[1];
    workspace.run(["runs", "undo", child]).succeeds();
    assert_eq!(workspace.read("notes/a.md"), "zero");
    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("nothing to undo");
}

#[test]
fn replay_covers_every_child_and_names_the_one_that_differs() {
    let workspace = edited_twice(WRITER);
    workspace.follow().succeeds();
    workspace.run(["runs", "replay", "last"]).succeeds().stdout_has("5 requests");
    workspace.write("paddock.yaml", workspace.read("paddock.yaml").replace("allow", "deny"));
    workspace.run(["runs", "replay", "last"]).exits(1).stdout_has("[stage draft] step 1 differs");
}

#[test]
fn prune_keeps_a_waiting_tree_whole_and_removes_a_finished_one_whole() {
    let workspace = edited_twice("plugins: { files: { write: ['notes/**'] } }");
    let prune =
        || workspace.run(["runs", "prune", "--older-than", "0s", "--json"]).json()["pruned"].take();
    workspace.follow().exits(3);
    assert_eq!(prune(), 0);
    let children = column(&workspace.children(), "run_id");
    assert_eq!(children.len(), 2);

    // "For this run" holds for the stages that follow, too.
    workspace.answer(&["approve", "--remember", "run"]);
    workspace.resume().succeeds();
    assert_eq!(prune(), 1);
    workspace.run(["runs", "show", &children[0]]).exits(2);
}

#[test]
fn a_session_gets_one_turn_and_the_marks_of_all_stages() {
    let server = ModelServer::start([
        Response::call("read_file", json!({ "path": "notes/a.md" })),
        Response::answer("Inner."),
        Response::answer("Outer."),
        Response::answer("Next."),
    ]);
    let workspace = with_server(&server, WRITER).file("notes/a.md", "secret").flow(
        "stages: [{ name: a, instruction: Read., tools: [read_file] }, { name: b, instruction: Tell., tools: [] }]",
    );
    workspace.run(["run", "First.", "--workflow", "flow", "--session", "s"]).succeeds();
    workspace.run(["run", "Second.", "--session", "s"]).succeeds();
    assert_eq!(server.request(3).texts("user"), ["First.", "Second."]);
    assert_eq!(server.request(3).texts("assistant"), ["Outer."]);
    assert_has(&workspace.shown()["marks"]["private"], "notes/a.md");
}

#[test]
fn a_tree_is_compared_with_trees_of_its_own_kind() {
    let answer = |tokens| Response::answer("Done.").usage(tokens, 1);
    let server = ModelServer::start([500; 6].into_iter().chain([5000, 500]).map(answer));
    let workspace = with_server(&server, "").flow(
        "stages: [{ name: a, instruction: A., tools: [] }, { name: b, instruction: B., tools: [] }]",
    );
    (0..3).for_each(|_| drop(workspace.follow().succeeds()));
    workspace.follow().exits(3).stderr_has("over 2 times the 1002");
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
}
