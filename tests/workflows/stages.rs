//! The model is free inside a stage, and nowhere else.

use serde_json::json;

use super::WRITER;
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, column, with_script, with_server};

const SUM_THEN_SAVE: &str = "
    description: Keeps the books.
    stages:
      - { name: sum, instruction: Add up., tools: [calculate], max_steps: 3, check: { called: [calculate] } }
      - { name: save, instruction: Write it down., tools: [write_file] }
";

#[test]
fn each_stage_has_its_own_instruction_and_tools_and_the_results_before_it() {
    let note = json!({ "path": "notes/sum.md", "content": "42" });
    let server = ModelServer::start([
        Response::calls([
            ("write_file", note.clone()),
            ("calculate", json!({ "expression": "6*7" })),
        ]),
        Response::answer("The sum is 42."),
        Response::call("write_file", note),
        Response::answer("Saved."),
    ]);
    let workspace = with_server(&server, WRITER).flow(SUM_THEN_SAVE).file("notes/a.md", "");
    let outcome = workspace.follow().succeeds();
    assert_eq!(outcome.json()["final_answer"], "Saved.");
    assert_ne!(outcome.statuses()[0], "ok");
    assert_eq!(outcome.statuses()[1..], ["ok", "ok"]);
    assert_eq!(workspace.read("notes/sum.md"), "42");

    let (sum, save) = (server.request(0), server.request(2));
    assert_eq!((sum.tools(), save.tools()), (vec!["calculate"], vec!["write_file"]));
    for part in ["Do the job.", "Keeps the books.", "Add up.", "save: remains"] {
        assert_has(sum.task(), part);
    }
    assert_has(save.task(), "sum: done. Result: The sum is 42.");
    assert!(save.texts("tool").is_empty());
}

#[test]
fn a_stage_that_never_passes_ends_the_run_and_a_resume_goes_back_to_it() {
    let sum = json!({ "tool": "calculate", "args": { "expression": "1" } });
    let replies = json!(["Skip this.", "Go to save.", "All is done.", sum, "1", "Saved."]);
    let workspace = with_script(replies, WRITER).flow(SUM_THEN_SAVE);
    workspace.follow().exits(4).stderr_has("stage sum failed").stderr_has("no successful call");
    assert_eq!(workspace.jobs(), ["failed", "blocked"]);
    assert_eq!(column(&workspace.children(), "title"), ["stage sum"; 3]);

    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Saved.");
}

#[test]
fn a_stage_stops_at_its_step_limit() {
    let sum = |n: u32| json!({ "tool": "calculate", "args": { "expression": n.to_string() } });
    let workspace = with_script((1..9).map(sum).collect(), WRITER).flow(SUM_THEN_SAVE);
    assert_eq!(workspace.follow().exits(4).stderr_has("step 3 of 3").statuses().len(), 3);
}

#[test]
fn a_failed_request_fails_the_run_and_a_resume_repeats_no_call() {
    let server = ModelServer::start([
        Response::call("calculate", json!({ "expression": "1" })),
        Response::error(400, "out of order"),
        Response::answer("1"),
        Response::answer("Saved."),
    ]);
    let workspace = with_server(&server, WRITER).flow(SUM_THEN_SAVE);
    workspace.follow().exits(1).stderr_has("out of order");
    assert_eq!(workspace.resume().succeeds().statuses(), ["ok"]);
    assert_eq!(column(&workspace.children(), "title"), ["stage sum", "stage save"]);
}

#[test]
fn a_run_keeps_the_stages_that_it_started_with() {
    let write = json!({ "tool": "write_file", "args": { "path": "a.md", "content": "x" } });
    let workspace = with_script(json!([write, "Written.", "Told."]), "plugins: { files: { write: [a.md] } }").flow(
        "stages: [{ name: write, instruction: Write., tools: [write_file] }, { name: tell, instruction: Tell., tools: [] }]",
    );
    let waiting = workspace.follow().exits(3).json();
    assert_eq!(waiting["approvals"], json!([workspace.ask()["id"]]));
    workspace.write("workflows/flow.yaml", "broken: [");
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Told.");
}

#[test]
fn a_long_result_is_cut_to_fit_the_next_stage() {
    let long = format!("first {} last", "many words ".repeat(3000));
    let server = ModelServer::start([Response::answer(&long), Response::answer("Short.")]);
    with_server(&server, "context: { max_context_tokens: 1000 }")
        .flow("stages: [{ name: a, instruction: Say., tools: [] }, { name: b, instruction: Shorten., tools: [] }]")
        .follow()
        .succeeds();
    for part in ["Result: first", "characters left out", "last\n"] {
        assert_has(server.request(1).task(), part);
    }
}
