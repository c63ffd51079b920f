//! A recorded run becomes a case.

use serde_json::json;

use crate::runs::{assert_has, probe, with_script};

#[test]
fn a_recorded_run_passes_as_a_case_until_the_policy_changes() {
    let text = "no: \"1\"\r\n  # 周报\u{1b}[2J\n";
    let replies =
        json!([probe(json!([{ "op": "write", "path": "notes/a.md", "text": text }])), "yes"]);
    let config = "plugins: { probe: { write: [notes/**] } }";
    let workspace = with_script(replies, config).guest("probe").file("notes/old.md", "");
    workspace.run(["run", "Note: this", "--var", "id=007"]).exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    std::fs::remove_file(workspace.path("notes/a.md")).unwrap();

    let suite =
        workspace.run(["eval", "--from-run", "last"]).succeeds().never_says("\u{1b}").stdout;
    assert_has(&suite, "run: approve");
    let report = workspace.eval(&suite, &["--json"]).succeeds().json();
    assert_has(
        report["cases"][0]["trials"][0]["calls"][0].as_str().unwrap(),
        &json!(text).to_string(),
    );

    workspace.set_config("plugins: { probe: {} }");
    workspace.eval(&suite, &[]).exits(1).stdout_has("notes/a.md does not exist");
}

#[test]
fn an_answer_that_would_turn_a_terminals_text_round_survives_as_an_escape() {
    let answer = "left \u{202e} right";
    let workspace = with_script(json!([answer]), "");
    workspace.task("Hi").succeeds();
    let printed = workspace.run(["eval", "--from-run", "last"]).succeeds().never_says("\u{202e}");
    let report = workspace.eval(&printed.stdout, &["--json"]).succeeds().json();
    assert_eq!(report["cases"][0]["trials"][0]["answer"], answer);
}

#[test]
fn a_call_without_a_model_is_no_case() {
    let workspace = with_script(json!([]), "").orders();
    workspace.call_tool("search_order", json!({ "order_id": "A1001" })).succeeds();
    workspace.run(["eval", "--from-run", "last"]).exits(2).stderr_has("only a task");
}

#[test]
fn a_workflow_is_refused_with_the_key_that_a_written_case_needs() {
    let stages = "stages: [{ name: a, instruction: Greet., tools: [] }]";
    let workspace = with_script(json!(["Hello."]), "").file("workflows/greet.yaml", stages);
    workspace.run(["run", "Go.", "--workflow", "greet"]).succeeds();
    workspace.run(["eval", "--from-run", "last"]).exits(2).stderr_has("`workflow: greet`");
}
