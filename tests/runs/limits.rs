//! What ends a run early.

use serde_json::{Value, json};

use super::{assert_has, probe, with_script, with_server};
use crate::model_server::{ModelServer, Response};

fn sum(n: usize) -> Value {
    json!({ "tool": "calculate", "args": { "expression": format!("1000 + {n}") } })
}

/// Never stops calling, and reports 1,000 tokens a step.
fn endless() -> ModelServer {
    ModelServer::with(|request| {
        let expression = format!("1000 + {}", request.messages("tool").len());
        Response::call("calculate", json!({ "expression": expression })).usage(900, 100)
    })
}

#[test]
fn the_step_limit_ends_a_run_with_what_it_has_and_raising_it_goes_on() {
    let workspace = with_script(
        json!([sum(1), sum(2), "Done."]),
        "plugins: { calc: }\nloop: { max_iterations: 2 }",
    );
    let report = workspace.task("Add.").exits(4).json();
    assert_eq!(report["status"], "limit");
    assert_has(&report["final_answer"], "calculate: 1002");
    assert_has(&report["error"], "loop.max_iterations");

    workspace.resume().exits(4);
    workspace.write(
        "paddock.yaml",
        workspace.read("paddock.yaml").replace("iterations: 2", "iterations: 3"),
    );
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Done.");
}

#[test]
fn the_token_limit_ends_a_run() {
    let server = endless();
    let report = with_server(&server, "plugins: { calc: }\nloop: { max_tokens: 2500 }")
        .task("Add.")
        .exits(4)
        .json();
    assert_eq!((server.requests().len(), &report["estimated_tokens"]), (3, &json!(3000)));
    assert_has(&report["final_answer"], "1002");
}

#[test]
fn the_cost_limit_ends_a_run_and_needs_prices() {
    let server = endless();
    let limit = "plugins: { calc: }\nloop: { max_cost: 0.02 }";
    let workspace = with_server(&server, limit);
    workspace.task("Add.").exits(2).stderr_has("prices");

    workspace.write("paddock.yaml", server.config("prices: { input: 10, output: 30 }") + limit);
    assert_eq!(workspace.task("Add.").exits(4).json()["cost"], 0.024);
    assert_eq!(workspace.shown()["steps"][0]["cost"], 0.012);
}

#[test]
fn the_time_limit_interrupts_a_silent_model_and_a_sleeping_tool() {
    let silent = ModelServer::start([Response::events([]).stalling()]);
    with_server(&silent, "loop: { max_seconds: 1 }")
        .task("Wait.")
        .exits(4)
        .stderr_has("loop.max_seconds");

    let replies = json!([probe(json!([{ "op": "sleep", "ms": 600_000 }]))]);
    let config = "loop: { max_seconds: 1 }\ntools: [{ name: run, timeout_seconds: 3600 }]";
    with_script(replies, config)
        .guest("probe")
        .task("Wait.")
        .exits(4)
        .stderr_has("loop.max_seconds");
}

#[test]
fn a_repeated_call_is_not_run_and_three_such_steps_end_the_run() {
    let workspace = with_script(
        json!([sum(1), sum(2), sum(1), sum(2), sum(1), "Never said."]),
        "plugins: { calc: }",
    );
    assert_eq!(workspace.task("Add.").exits(4).statuses(), ["ok", "ok", "error", "error", "error"]);
    assert_has(&workspace.observations()[2], "Change course");
}

#[test]
fn a_call_may_be_made_again_after_a_change_or_when_it_is_polled_or_long_ago() {
    let read = json!({ "tool": "read_file", "args": { "path": "a.txt" } });
    let write = json!({ "tool": "write_file", "args": { "path": "a.txt", "content": "new" } });
    let config = "plugins: { files: { write: [a.txt] } }\nrules: [{ action: write, then: allow }]";
    let workspace = with_script(json!([read, write, read, "Done."]), config).file("a.txt", "old");
    assert_eq!(workspace.task("Edit.").succeeds().statuses(), ["ok"; 3]);
    assert_eq!(workspace.observations()[2], "new");

    let polled = "plugins: { calc: }\ntools: [{ name: calculate, polled: true }]";
    assert_eq!(
        with_script(json!([sum(1), sum(1), "Done."]), polled).task("Poll.").statuses(),
        ["ok"; 2]
    );
    let spaced = json!([sum(1), sum(2), sum(3), sum(4), sum(1), "Done."]);
    assert_eq!(with_script(spaced, "plugins: { calc: }").task("Add.").statuses(), ["ok"; 5]);
}

#[test]
fn a_file_that_someone_else_edited_may_be_read_again() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.txt");
    let server = ModelServer::with(move |request| match request.messages("tool").len() {
        step @ 0..2 => {
            std::fs::write(&file, "edit ".repeat(step + 1)).unwrap();
            Response::call("read_file", json!({ "path": "data/a.txt" }))
        }
        _ => Response::answer("Done."),
    });
    let config = format!(
        "mounts: {{ data: {:?} }}\nplugins: {{ files: {{ read: [data] }} }}",
        folder.path()
    );
    assert_eq!(with_server(&server, &config).task("Watch.").succeeds().statuses(), ["ok"; 2]);
}

#[test]
fn a_run_far_larger_than_its_kind_waits_for_a_person() {
    let server = ModelServer::with(|request| {
        match (request.texts("user")[0], request.messages("tool").len()) {
            ("Long.", step @ 0..4) => {
                Response::call("calculate", json!({ "expression": step.to_string() }))
                    .usage(900, 100)
            }
            _ => Response::answer("Done.").usage(900, 100),
        }
    });
    let workspace = with_server(&server, "plugins: { calc: }");
    (0..3).for_each(|_| drop(workspace.task("Short.").succeeds()));

    assert_eq!(workspace.task("Long.").exits(3).json()["estimated_tokens"], 3000);
    assert_has(&workspace.ask()["reason"], "3000 tokens");
    workspace.answer(&["deny"]);
    workspace.resume().exits(4);

    workspace.task("Long.").exits(3);
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["estimated_tokens"], 5000);
}
