//! Any tool as a validator.

use serde_json::{Value, json};

use super::{assert_has, ops, probe, with_script};
use crate::site::Site;
use crate::support::Workspace;

/// `calculate` fails on anything but arithmetic, which makes it a validator of that.
fn checking(validator: &str, replies: Value) -> Workspace {
    with_script(replies, &format!("plugins: {{ calc: }}\nvalidators: [{validator}]\n"))
        .guest("probe")
}

fn echo(text: &str) -> Value {
    json!({ "tool": "echo", "args": { "text": text } })
}

#[test]
fn arguments_that_fail_their_check_are_not_run() {
    let validator =
        "{ check: arguments, tool: echo, with: calculate, args: { expression: $arguments.text } }";
    let workspace = checking(validator, json!([echo("1 + 1"), echo("words"), "Done."]));
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok", "error"]);
    assert_has(&workspace.observations()[1], "arguments failed a check (calculate:");
    workspace.call_tool("echo", json!({ "text": "words" })).exits(1);
}

#[test]
fn a_result_that_fails_its_check_never_reaches_the_model() {
    let page = json!({ "tool": "host_read_result", "args": { "result": 3 } });
    let workspace = checking(
        "{ check: result, tool: run, with: echo }",
        json!([
            probe(json!([{ "op": "return", "text": "{\"ok\": true}" }])),
            probe(json!([{ "op": "return", "text": "false" }])),
            page,
            "Done.",
        ]),
    );
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok", "error", "error"]);
    assert_has(&workspace.observations()[1], "withheld");
    let report = workspace
        .call_tool("run", ops(json!([{ "op": "return", "text": "{\"valid\": false}" }])))
        .exits(1)
        .json();
    assert_eq!(report["final_answer"], json!(null));
}

#[test]
fn an_answer_that_fails_its_check_is_sent_back_twice_at_most() {
    let validator = "{ check: answer, with: calculate }";
    assert_eq!(
        checking(validator, json!(["Forty-two.", "42"])).run(["run", "Go."]).succeeds().stdout,
        "42\n"
    );
    let stubborn = checking(validator, json!(["One.", "Two.", "Three.", "4"]));
    assert!(!stubborn.run(["run", "Go."]).exits(1).stdout.contains("Three"));
}

#[test]
fn a_validator_passes_the_gate_like_any_call() {
    let validator = "{ check: answer, with: calculate }";
    let with = |more: &str| {
        let workspace = checking(validator, json!(["1", "2", "3"]));
        workspace.write("paddock.yaml", workspace.read("paddock.yaml") + more);
        workspace
    };
    with("rules: [{ action: call, tool: calculate, then: deny }]").task("Go.").exits(1);
    with("tools: [{ name: calculate, enabled: false }]")
        .task("Go.")
        .exits(1)
        .stderr_has("not available");

    let asking = with("tools: [{ name: calculate, requires_human_approval: true }]");
    asking.task("Go.").exits(3);
    asking.answer(&["approve"]);
    assert_eq!(asking.resume().succeeds().json()["final_answer"], "1");
}

#[test]
fn a_validator_runs_once_around_a_wait() {
    let site = Site::start();
    let visit = format!("[{{ op: http, url: '{}' }}]", site.url("/check"));
    let config = format!(
        "plugins: {{ probe: {{ http: [{}] }} }}
tools: [{{ name: echo, requires_human_approval: true }}]
validators: [{{ check: arguments, tool: echo, with: run, args: {{ ops: {visit} }} }}]",
        site.grant()
    );
    let workspace = Workspace::new().config(&config).guest("probe");
    workspace.call_tool("echo", json!({ "text": "hi" })).exits(3);
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "hi");
    assert_eq!(site.lines(), ["GET /check"]);
}

#[test]
fn a_validator_that_could_never_run_is_a_config_error() {
    for (validator, cure) in [
        ("{ check: result, tool: ecko, with: calculate }", "echo"),
        ("{ check: result, with: calculate }", "add the `tool`"),
        ("{ check: answer, with: calculate, args: { expression: $result } }", "$answer"),
    ] {
        checking(validator, json!([]))
            .run(["tools"])
            .exits(2)
            .stderr_has(cure)
            .stderr_has("line 3");
    }
}
