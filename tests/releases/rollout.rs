//! Who gets which release.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use super::{PROMPTED, parrot, with_editions};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, column, with_server};

#[test]
fn promotions_and_rollbacks_switch_a_session_at_once() {
    let server = parrot();
    let workspace = with_editions(&server, &["one", "two"]);
    let after = |words: &[&str]| {
        workspace.release(words);
        workspace.edition("open")
    };
    assert_eq!(after(&["list"]), "draft");
    assert_eq!(after(&["promote", "one"]), "one");
    assert_eq!(after(&["canary", "two", "--percent", "100"]), "one");
    assert_eq!(column(&workspace.release(&["list"]), "role"), ["canary", "active"]);
    assert_eq!(after(&["promote"]), "two");
    assert_eq!(after(&["rollback"]), "one");
    assert_eq!(after(&["rollback"]), "draft");
    workspace.run(["release", "rollback"]).exits(2).stderr_has("nothing to roll back");
    workspace.run(["release", "promote"]).exits(2).stderr_has("no canary");
    workspace.run(["release", "promote", "twoo"]).exits(2).stderr_has("did you mean `two`?");
}

#[test]
fn a_chat_that_is_open_follows_a_rollback() {
    let server = parrot();
    let workspace = with_editions(&server, &["one"]);
    workspace.release(&["promote", "one"]);
    let mut command = workspace.command(["chat"]);
    let mut chat =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (chat.stdin.take().unwrap(), BufReader::new(chat.stdout.take().unwrap()).lines());
    let mut turn = move || {
        writeln!(input, "Hi").unwrap();
        output.next().unwrap().unwrap()
    };
    assert_has(turn(), "one");
    workspace.release(&["rollback"]);
    assert_has(turn(), "draft");
    drop(turn);
    assert!(chat.wait().unwrap().success());
}

#[test]
fn each_session_stays_on_its_side_of_a_canary_until_that_ends() {
    let server = parrot();
    let workspace = with_editions(&server, &["one", "two"]);
    workspace.release(&["promote", "one"]);
    workspace.release(&["canary", "two", "--percent", "50"]);
    let editions = || ["a", "b", "c", "d", "e", "f", "g", "h"].map(|name| workspace.edition(name));
    let first = editions();
    assert!(first.contains(&"one".into()) && first.contains(&"two".into()), "{first:?}");
    for percent in ["1", "100"] {
        workspace.release(&["canary", "two", "--percent", percent]);
        assert_eq!(editions(), first);
    }
    assert_eq!(workspace.edition("new"), "two");
    workspace.release(&["rollback"]);
    assert_eq!(editions(), ["one"; 8]);
}

#[test]
fn status_compares_completion_errors_and_cost() {
    let server = parrot();
    let workspace = with_editions(&server, &["one", "broken"]);
    workspace.set_config(&(server.config("prices: { input: 1000, output: 0 }") + PROMPTED));
    workspace.release(&["promote", "one"]);
    workspace.task("Hi").succeeds();
    workspace.task("Hi").succeeds();
    workspace.release(&["canary", "broken", "--percent", "100"]);
    workspace.task("Hi").exits(1);
    let status = workspace.release(&["status"]);
    let keys = ["role", "percent", "runs", "completion", "failed", "cost_per_completed"];
    let row = |index: usize| json!(keys.map(|key| &status[index][key]));
    assert_eq!(row(0), json!(["active", 0, 2, 1.0, 0, 0.1]));
    assert_eq!(row(1), json!(["canary", 100, 1, 0.0, 1, null]));
    workspace.run(["release", "status"]).succeeds().stdout_has("110   0.1000  one");
}

#[test]
fn a_run_is_resumed_and_replayed_on_its_own_release() {
    let find = |args| Response::call("search_order", args);
    let server = ModelServer::start([
        find(json!({})),
        find(json!({ "order_id": "A9" })),
        Response::answer("ok"),
    ]);
    let config =
        format!("{PROMPTED}tools: [{{ name: search_order, requires_human_approval: true }}]");
    let workspace = with_server(&server, &config).orders().file("system.md", "Edition one.");
    workspace.release(&["promote", &workspace.freeze()[..6]]);
    workspace.task("Hi").exits(3);
    assert_eq!(workspace.release(&["status"])[0]["tool_errors"], 1);
    workspace.write("system.md", "Edition two.");
    workspace.release(&["promote", &workspace.freeze()]);

    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_has(server.request(2).texts("system").concat(), "Edition one.");
    workspace.run(["runs", "replay", "last"]).succeeds();
    let previous = &workspace.release(&["status"])[1];
    assert_eq!((&previous["role"], &previous["tool_errors"]), (&json!("previous"), &json!(2)));
}

#[test]
fn eval_takes_the_working_files_unless_it_is_given_a_release() {
    let server = parrot();
    let suite = "cases: [{ name: a, task: Hi, expect: { answer: { equals: one } } }]";
    let workspace = with_editions(&server, &["one"]).file("suite.yaml", suite);
    let active = workspace.release(&["promote", "one"])["active"].clone();
    workspace.run(["eval", "suite.yaml"]).exits(1).stdout_has("answer: draft");
    let report = workspace.run(["eval", "suite.yaml", "--release", "one", "--json"]).succeeds();
    assert_eq!(report.json()["release"], active);
}
