//! The loop from task to answer.

use serde_json::json;

use super::{assert_has, ops, probe, with_script, with_server};
use crate::model_server::{ModelServer, Response};
use crate::support::Workspace;

#[test]
fn the_model_answers_from_a_tools_result() {
    let server = ModelServer::start([
        Response::call("calculate", json!({ "expression": "6 * 7" })).usage(400, 10),
        Response::answer("It is 42.").usage(420, 5),
    ]);
    let workspace = with_server(&server, "plugins: { calc: }");
    let report = workspace.task("What is 6 times 7?").succeeds().stderr_has("→ calculate").json();

    assert_eq!(report["status"], "finished");
    assert_eq!(report["final_answer"], "It is 42.");
    assert_eq!(report["estimated_tokens"], 835);
    assert_eq!(
        report["tool_calls"],
        json!([{ "name": "calculate", "params": { "expression": "6 * 7" }, "status": "ok" }])
    );
    let second = server.request(1);
    assert_eq!(second.texts("tool"), ["42"]);
    assert_eq!(second.body["temperature"], 0.2);
    assert_has(second.texts("system")[0], "judge whether the task is done");
}

#[test]
fn without_json_stdout_holds_the_answer_alone() {
    let replies =
        json!([{ "tool": "calculate", "args": { "expression": "1 + 1" } }, "Two\u{1b}[2J."]);
    let outcome = with_script(replies, "plugins: { calc: }").run(["run", "Add."]).succeeds();
    assert_eq!(outcome.stdout, "Two\\u{1b}[2J.\n");
}

#[test]
fn bad_arguments_name_the_field_what_was_expected_and_what_was_sent() {
    let replies = json!([{ "tool": "calculate", "args": { "expression": 17 } }, "Sorry."]);
    let workspace = with_script(replies, "plugins: { calc: }");
    assert_eq!(workspace.task("Add.").succeeds().statuses(), ["error"]);
    for part in ["expression", "string", "17"] {
        assert_has(&workspace.observations()[0], part);
    }
    assert_eq!(workspace.shown()["calls"][0]["plugin"], json!(null), "nothing ran");
}

#[test]
fn an_unknown_tool_gets_the_nearest_names() {
    let workspace =
        with_script(json!([{ "tool": "calculator", "args": {} }, "Sorry."]), "plugins: { calc: }");
    workspace.task("Add.").succeeds();
    assert_has(&workspace.observations()[0], "nearest names are: calculate");
}

#[test]
fn every_way_for_a_tool_to_fail_is_an_observation() {
    let replies = json!([
        probe(json!([{ "op": "fail", "text": "out of stock" }])),
        probe(json!([{ "op": "panic", "text": "oops" }])),
        probe(json!([{ "op": "spin" }])),
        probe(json!([{ "op": "sleep", "ms": 600_000 }])),
        probe(json!([{ "op": "allocate", "mb": 300 }])),
        { "tool": "echo", "args": { "text": "still here" } },
        "Done.",
    ]);
    let workspace =
        with_script(replies, "tools: [{ name: run, timeout_seconds: 2 }]").guest("probe");
    assert_eq!(
        workspace.task("Try.").succeeds().statuses(),
        ["error", "error", "error", "error", "error", "ok"]
    );
    let expected =
        ["out of stock", "oops", "timeout_seconds", "timeout_seconds", "memory_mb", "still here"];
    workspace.observations().iter().zip(expected).for_each(|(seen, part)| assert_has(seen, part));
}

#[test]
fn a_disabled_tool_is_neither_offered_nor_run() {
    let server = ModelServer::start([
        Response::call("echo", json!({ "text": "hi" })),
        Response::answer("No."),
    ]);
    let workspace = with_server(&server, "tools: [{ name: echo, enabled: false }]").guest("probe");
    assert_eq!(workspace.task("Echo.").succeeds().statuses(), ["error"]);
    assert!(!server.request(0).body["tools"].to_string().contains("\"echo\""));
    workspace.call_tool("echo", json!({ "text": "hi" })).exits(1).stderr_has("enabled");
}

#[test]
fn a_call_is_a_run_without_a_model() {
    let workspace = Workspace::new();
    assert_eq!(
        workspace.run(["call", "calculate", r#"{"expression": "7 / 2"}"#]).succeeds().stdout,
        "3.5\n"
    );
    assert_eq!(workspace.shown()["final_answer"], "3.5");
    let failed = workspace.call_tool("calculate", json!({ "expression": "1 +" })).exits(1).json();
    assert_eq!((&failed["status"], &failed["final_answer"]), (&json!("failed"), &json!(null)));
    workspace.run(["call", "calculate", "{expression"]).exits(2).stderr_has("not JSON");
    workspace.call_tool("calculat", json!({})).exits(1).stderr_has("calculate");
}

#[test]
fn deeply_nested_arguments_leave_the_record_readable() {
    let deep = (0..120).fold(json!(1), |inner, _| json!([inner]));
    let server =
        ModelServer::start([Response::call("run", ops(deep.clone())), Response::answer("Oh.")]);
    let workspace = with_server(&server, "").guest("probe");
    assert_eq!(workspace.task("Nest.").succeeds().statuses(), ["error"]);
    assert_eq!(workspace.shown()["status"], "finished");
    workspace.call_tool("run", ops(deep)).exits(2).stderr_has("64 levels");
}

#[test]
fn a_refusal_gives_the_operator_the_grant_and_the_model_nothing() {
    let replies = json!([{ "tool": "read_file", "args": { "path": "other/a.md" } }, "No."]);
    let workspace =
        with_script(replies, "plugins: { files: { read: [notes] } }").file("other/a.md", "x");
    let outcome =
        workspace.task("Read.").succeeds().stderr_has(r#"`plugins.files`: read: ["other/a.md"]"#);
    assert_eq!(outcome.statuses(), ["denied"]);
    assert!(!workspace.observations()[0].contains("plugins.files"));
    workspace.run(["runs", "show", "last"]).succeeds().stdout_has(r#"read: ["other/a.md"]"#);
}

#[test]
fn a_failed_run_resumes_on_the_model_that_its_flags_named() {
    let server =
        ModelServer::start([Response::error(401, "who are you"), Response::answer("Hello.")]);
    let workspace = Workspace::new();
    workspace
        .run(["run", "Hi.", "--model", "flagged", "--base-url", &server.url()])
        .exits(1)
        .stderr_has("401");
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Hello.");
    assert_eq!(server.request(1).body["model"], "flagged");
}

#[test]
fn doctor_makes_a_real_call_or_names_the_cure() {
    let able =
        ModelServer::start([Response::call("calculate", json!({ "expression": "1234 * 5678" }))]);
    let workspace = with_server(&able, "");
    workspace.run(["doctor"]).succeeds().stdout_has("called calculate in the sandbox");
    assert_eq!(workspace.run(["runs", "list", "--json"]).json(), json!([]));

    let chatty = ModelServer::start([Response::answer("It is about seven million.")]);
    with_server(&chatty, "").run(["doctor"]).exits(1).stdout_has("tool_protocol: text");
    let locked = ModelServer::start([Response::error(401, "bad key")]);
    let broken = with_server(&locked, "").file("plugins/torn.wasm", b"\0asm");
    broken.run(["doctor"]).exits(1).stdout_has("401").stdout_has("torn");
    Workspace::new().config("modle: {}").run(["doctor"]).exits(2).stdout_has("model");
}
