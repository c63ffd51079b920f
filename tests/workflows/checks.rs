//! What sends the model back.

use serde_json::json;

use super::WRITER;
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, column, with_script, with_server};

fn checked_by(check: &str) -> String {
    format!("stages: [{{ name: only, instruction: Work., tools: [calculate], check: {check} }}]")
}

#[test]
fn a_failed_check_sends_the_model_back_with_the_reason_and_its_work() {
    let server = ModelServer::start([
        Response::call("calculate", json!({ "expression": "1 +" })),
        Response::answer("I guess forty."),
        Response::call("calculate", json!({ "expression": "6*7" })),
        Response::answer("总计 is forty-two."),
        Response::answer("总计 is 42."),
    ]);
    let check = r"{ called: [calculate], contains: [总计], matches: '\d+' }";
    let outcome = with_server(&server, WRITER).flow(&checked_by(check)).follow().succeeds();
    assert_eq!(outcome.json()["final_answer"], "总计 is 42.");

    for part in ["I guess forty.", "no successful call of calculate", "lacks the text \"总计\""] {
        assert_has(server.request(2).task(), part);
    }
    let last = server.request(4).task();
    assert_has(&last, "(ok): 42");
    assert_has(&last, "lacks a match");
    assert!(!last.contains("no successful call"), "{last}");
}

#[test]
fn a_tool_checks_the_result_though_the_stage_may_not_use_it() {
    let server = ModelServer::start(
        ["notes/none.md", "notes/draft.md", "notes/final.md"].map(Response::answer),
    );
    let check = "{ tool: { name: read_file, args: { path: '{answer}' }, contains: [signed] } }";
    let workspace = with_server(&server, WRITER)
        .flow(&checked_by(check))
        .file("notes/draft.md", "a draft")
        .file("notes/final.md", "signed");
    assert_eq!(workspace.follow().succeeds().statuses(), ["error", "ok", "ok"]);
    assert_has(server.request(1).task(), "The checker read_file refused it");
    assert_has(server.request(2).task(), "lacks the text \"signed\"");
    // The model was shown what the checker read.
    assert_has(&workspace.children()[4]["marks"]["private"], "notes/draft.md");
}

#[test]
fn a_checker_is_bound_by_the_policy() {
    let config = |then: &str| {
        format!("plugins: {{ calc: }}\nrules: [{{ action: call, tool: calculate, then: {then} }}]")
    };
    let flow = checked_by("{ tool: { name: calculate, args: { expression: '{answer}' } } }");

    let denied = with_script(json!(["1"]), &config("deny")).flow(&flow);
    assert_eq!(denied.follow().exits(1).statuses(), ["denied"]);

    let asked = with_script(json!(["1"]), &config("ask")).flow(&flow);
    asked.follow().exits(3);
    asked.answer(&["deny"]);
    asked.resume().exits(1);
    asked.resume().exits(3);
    asked.answer(&["approve"]);
    assert_eq!(asked.resume().succeeds().statuses(), ["denied", "ok"]);
}

#[test]
fn a_condition_in_words_is_judged_in_a_context_of_its_own() {
    let server = ModelServer::start(
        ["Go away.", "FAIL: it is rude.", "Welcome.", "PASS"].map(Response::answer),
    );
    let workspace = with_server(&server, WRITER).flow(&checked_by("{ judge: It is polite. }"));
    assert_eq!(workspace.follow().succeeds().json()["final_answer"], "Welcome.");
    assert!(server.request(1).tools().is_empty());
    assert_has(server.request(1).task(), "Go away.");
    assert_has(server.request(2).task(), "it is rude");
    assert_eq!(column(&workspace.children(), "title")[..2], ["stage only", "judge of only"]);
}
