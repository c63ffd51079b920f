//! Arguments as models send them: numbers in quotes, and lists or objects as JSON text.

use serde_json::{Value, json};

use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, with_script, with_server};
use crate::support::Workspace;

const OVER_500: &str = "action: call, tool: refund_order, when: args.amount > 500";

fn refund(amount: impl Into<Value>) -> Value {
    json!({ "order_id": "A1001", "amount": amount.into() })
}

fn reply(tool: &str, args: Value) -> Value {
    json!({ "tool": tool, "args": args })
}

#[test]
fn a_quoted_line_number_reads_from_that_line() {
    let workspace = Workspace::new().file("007", "one\ntwo\n");
    let args = json!({ "path": "007", "start_line": "2" });
    for sent in [args.to_string(), json!(args.to_string()).to_string()] {
        workspace.run(["call", "read_file", &sent]).succeeds().stdout_has("two").never_says("one");
        let params = &workspace.shown()["calls"][0]["params"];
        assert_eq!(*params, json!({ "path": "007", "start_line": 2 }));
    }
    let refused = workspace.call_tool("read_file", json!({ "path": "007", "start_line": "two" }));
    refused.exits(1).stderr_has("start_line: expected an integer");
}

#[test]
fn a_component_gets_the_value_and_not_the_text() {
    let workspace = Workspace::new().guest("typed").config("");
    for (tool, sent, got) in [
        ("echo_u64", "18446744073709551615", json!(u64::MAX)),
        ("echo_bool", "True", json!(true)),
        ("echo_lists", r#"[["1"], "[2.0]"]"#, json!([[1], [2]])),
        ("echo_tuple", r#"["1", "2", "false"]"#, json!([1, "2", false])),
    ] {
        let report = workspace.call_tool(tool, json!({ "value": sent })).succeeds().json();
        let output: Value = serde_json::from_str(report["final_answer"].as_str().unwrap()).unwrap();
        assert_eq!(output, got);
    }
}

#[test]
fn rules_asks_and_the_record_see_the_value_while_the_model_is_shown_what_it_wrote() {
    let model = ModelServer::start([
        Response::call("refund_order", refund("20")),
        Response::call("refund_order", refund("600")),
        Response::answer("Done."),
    ]);
    let workspace = with_server(&model, &format!("rules: [{{ {OVER_500}, then: ask }}]")).orders();
    workspace.task("Refund.").exits(3);
    assert_eq!(workspace.ask()["args"], refund(600));
    workspace.answer(&["deny"]);
    let resumed = workspace.resume().succeeds();
    assert_eq!(resumed.statuses(), ["ok", "denied"]);
    assert_eq!(resumed.json()["tool_calls"][0]["params"], refund(20));
    assert_eq!(workspace.shown()["calls"][1]["params"], refund(600));

    let last = model.request(2);
    let written = &last.messages("assistant")[0]["tool_calls"][0]["function"]["arguments"];
    assert_eq!(*written, refund("20").to_string());
    workspace.run(["runs", "replay", "last"]).succeeds().stdout_has("the same: 3 requests");
}

#[test]
fn a_rule_on_earlier_calls_adds_up_quoted_amounts() {
    let total = "sum(run.calls.map(c, c.args.amount)) + args.amount > 30";
    let rule =
        format!("rules: [{{ action: call, tool: refund_order, when: '{total}', then: deny }}]");
    let [first, second, third] = ["20", "15", "5"].map(|it| reply("refund_order", refund(it)));
    let workspace = with_script(json!([first, second, third, "Done."]), &rule).orders();
    assert_eq!(workspace.task("Refund.").succeeds().statuses(), ["ok", "denied", "ok"]);
}

#[test]
fn other_quotes_do_not_make_another_call() {
    let echo = |value: Value| reply("echo_u8", json!({ "value": value }));
    let replies = json!([echo(json!("7")), echo(json!(7)), "Done."]);
    let config = "tools: [{ name: echo_u8, cache_seconds: 600 }]";
    let workspace = with_script(replies, config).guest("typed");
    assert_eq!(workspace.task("Echo.").succeeds().statuses(), ["ok", "error"]);
    workspace.call_tool("echo_u8", json!({ "value": " 7.0" })).succeeds();
    workspace.run(["runs", "show", "last"]).stdout_has("cached");
}

#[test]
fn a_validator_that_waits_with_converted_arguments_asks_once() {
    let config = "
        validators: [{ check: answer, with: echo_u8 }]
        tools: [{ name: echo_u8, requires_human_approval: true }]
    ";
    let workspace = with_script(json!(["42"]), config).guest("typed");
    workspace.task("Count.").exits(3);
    assert_eq!(workspace.ask()["args"], json!({ "value": 42 }));
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "42");
}

#[test]
fn a_plan_may_quote_its_numbers_and_lists_and_its_check_gets_the_value() {
    let check = json!({ "tool": { "name": "echo_u8", "args": { "value": "{answer}" } } });
    let subtask =
        json!({ "id": "a", "instruction": "Count.", "after": "[]", "cost": "2", "check": check });
    let plan = json!({ "subtasks": [subtask] }).to_string();
    let workspace = with_script(json!([plan, "42", "It is 42."]), "").guest("typed");
    workspace.run(["run", "Count.", "--plan"]).succeeds().stdout_has("It is 42.");
}

#[test]
fn imagined_arguments_are_judged_as_real_ones_are() {
    let examples =
        "[{ args: { amount: '600' }, expect: ask }, { args: { amount: '5' }, expect: allow }]";
    let config = format!("rules: [{{ {OVER_500}, then: ask, examples: {examples} }}]");
    let workspace = Workspace::new().orders().config(&config);
    workspace.run(["policy", "check"]).succeeds().stdout_has("2 examples, 0 failed");
    let action = "{ tool: refund_order, args: { amount: '600' } }";
    assert_has(workspace.run(["policy", "explain", action]).succeeds().stdout, "ask: rule 1");
}
