//! `/v1/runs/{id}/stream` and `run --events`

use serde_json::{Value, json};

use super::{in_pieces, unfinished};
use crate::model_server::{ModelServer, Response};
use crate::runs::{column, with_script, with_server};
use crate::service::{Client, SHOP, Server, eventually, refund};
use crate::support::{Outcome, Stub, Workspace};

fn stream(client: &Client, run: &str) -> impl Iterator<Item = Value> + use<> {
    client.get(&format!("/v1/runs/{run}/stream")).is(200).events().map(|event| {
        assert_eq!(event.data["type"], event.kind);
        event.data
    })
}

/// The events that `run --events` prints.
fn printed(workspace: &Workspace, flags: &[&str]) -> Vec<Value> {
    lines(&workspace.run([&["run", "Go", "--events"], flags].concat()))
}

fn lines(outcome: &Outcome) -> Vec<Value> {
    outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each event's text, or else its type.
fn outline(events: &[Value]) -> Vec<&str> {
    let key = |event: &Value| if event["type"] == "text" { "text" } else { "type" };
    events.iter().map(|event| event[key(event)].as_str().unwrap()).collect()
}

#[test]
fn calls_results_and_asks_come_between_the_texts_and_fit_the_published_schema() {
    let workspace = with_script(json!([refund(), "Refunded."]), SHOP).orders();
    let server = Server::start(&workspace);
    let run = server.runner.start("Refund it");
    let mut events = Vec::new();
    for event in stream(&server.runner, &run) {
        if event["type"] == "ask" {
            server.approver.approve(event["id"].as_str().unwrap()).is(200);
        }
        events.push(event);
    }
    assert_eq!(
        outline(&events),
        ["start", "call", "ask", "answered", "result", "Refunded.", "end"]
    );
    assert_eq!((&events[2]["call"], &events[4]["id"]), (&events[1]["id"], &events[1]["id"]));
    assert_eq!(events[6]["run"]["status"], "finished");
    assert_eq!(stream(&server.approver, &run).collect::<Vec<_>>(), events);

    let mut schema = server.stranger.get("/openapi.json").json();
    schema["$ref"] = "#/components/schemas/StreamEvent".into();
    let validator = jsonschema::validator_for(&schema).unwrap();
    events.iter().for_each(|event| validator.validate(event).unwrap());
    assert!(!validator.is_valid(&json!({ "type": "text" })));
    server.client(&workspace, "other", "run").get(&format!("/v1/runs/{run}/stream")).is(404);
}

/// `store` is the config's line for it.
pub(crate) fn follow_on_two_workers(store: &str) {
    let model =
        ModelServer::start([unfinished("We open").stalling(), in_pieces(&["At ", "nine."])]);
    let workspace = with_server(&model, store);
    let driver = Server::start(&workspace);
    let run = driver.runner.start("When?");
    model.request(0);
    let other = driver.another(&workspace, &[]);
    let mut streams = [stream(&driver.runner, &run), stream(&other.runner, &run)];
    for stream in &mut streams {
        assert_eq!(outline(&stream.take(2).collect::<Vec<_>>()), ["start", "We open"]);
    }
    assert!(!driver.runner.get(&format!("/v1/runs/{run}/timeline")).text().contains("We open"));
    other.runner.post(&format!("/v1/runs/{run}/cancel"), json!({})).is(202);
    for stream in streams {
        assert_eq!(outline(&stream.collect::<Vec<_>>()), ["withdrawn", "end"]);
    }
    if store.is_empty() {
        let file = rusqlite::Connection::open(workspace.path(".paddock/store.db")).unwrap();
        let left =
            || file.query_row("SELECT count(*) FROM drafts", [], |row| row.get::<_, i64>(0)).ok();
        eventually("the draft is deleted", || left().filter(|rows| *rows == 0));
    }
    other.runner.post(&format!("/v1/runs/{run}/resume"), json!({})).is(202);
    other.runner.until(&run, "finished");
    assert_eq!(
        outline(&stream(&other.runner, &run).collect::<Vec<_>>()),
        ["start", "At nine.", "end"]
    );
}

#[test]
fn a_retried_answer_is_withdrawn() {
    let model = ModelServer::start([unfinished("We open"), in_pieces(&["\n\nAt", " nine.\n"])]);
    let workspace = Workspace::new().config(&model.config("retries: 1"));
    assert_eq!(
        outline(&printed(&workspace, &[])),
        ["start", "We open", "withdrawn", "At", " nine.", "end"]
    );
}

#[test]
fn an_answer_that_does_not_fit_is_withdrawn() {
    let model = ModelServer::start([Response::answer("Nine."), Response::answer("9")]);
    let workspace = with_server(&model, "").file("a.json", r#"{ "type": "integer" }"#);
    let events = printed(&workspace, &["--output-schema", "a.json"]);
    assert_eq!(outline(&events), ["start", "Nine.", "withdrawn", "9", "end"]);
    assert_eq!(events[4]["run"]["output"], 9);
}

#[test]
fn text_that_a_validator_must_accept_is_held_back() {
    for (verdict, expected) in
        [("true", &["start", "At nine.", "end"][..]), ("false", &["start", "end"])]
    {
        let model = ModelServer::with(|_| in_pieces(&["At ", "nine."]));
        let schema = r#"{"type":"object","properties":{"text":{}},"required":["text"]}"#;
        let check = Stub::answering(verdict).tool("scan_text", "Checks a text.").schema(schema);
        let workspace = with_server(&model, "validators: [{ check: answer, with: scan_text }]");
        let workspace = workspace.file("plugins/check.wasm", check.wasm());
        assert_eq!(outline(&printed(&workspace, &[])), expected);
        let server = Server::start(&workspace);
        let run = server.runner.start("When?");
        assert_eq!(outline(&stream(&server.runner, &run).collect::<Vec<_>>()), expected);
    }
}

#[test]
fn a_workflow_streams_the_calls_of_its_stages_and_then_its_answer() {
    let sum = json!({ "tool": "run_shell", "args": { "command": "calculate --expression '6*7'" } });
    let workspace = with_script(
        json!([sum, "Summed.", "It is 42."]),
        "plugins: { calc: , shell: { calls: [calculate] } }",
    );
    let stages = "stages: [{ name: a, instruction: Sum., tools: [run_shell, calculate] }, { name: b, instruction: Say., tools: [] }]";
    let workspace = workspace.file("workflows/w.yaml", stages);
    let server = Server::start(&workspace);
    let run = server.runner.run(json!({ "task": "Go", "workflow": "w" }));
    let served: Vec<_> = stream(&server.runner, run["run_id"].as_str().unwrap()).collect();
    for events in [served, printed(&workspace, &["--workflow", "w"])] {
        assert_eq!(
            outline(&events),
            ["start", "call", "call", "result", "result", "It is 42.", "end"]
        );
        assert_eq!(column(&json!(events[1..3]), "tool"), ["run_shell", "calculate"]);
        assert_eq!(events[2]["parent"], events[1]["id"]);
    }
}

#[test]
fn requests_without_a_valid_token_have_a_limit_that_spares_the_others() {
    let workspace = with_script(json!([]), "serve: { unauthorized_per_minute: 2 }");
    let server = Server::start(&workspace);
    server.stranger.get("/v1/me").is(401);
    server.stranger.bearing("pdk_wrong").get("/v1/me").is(401);
    let refusal = server.stranger.get("/v1/me");
    assert!(refusal.header("retry-after").is_some());
    refusal.refuses(429, "without a valid token");
    server.runner.get("/v1/me").is(200);
    server.stranger.get("/healthz").is(200);
}

#[test]
fn neither_a_withheld_result_nor_an_unchecked_remark_is_streamed() {
    let call = json!({ "index": 0, "id": "a", "function": { "name": "calculate", "arguments": r#"{"expression": "6*7"}"# } });
    let remark = Response::deltas(
        [json!({ "content": "It is 42." }), json!({ "tool_calls": [call] })],
        "tool_calls",
    );
    let model = ModelServer::start([remark, Response::error(400, "Enough.")]);
    let schema = r#"{"type":"object","properties":{"text":{}},"required":["text"]}"#;
    let check = Stub::answering("false").tool("scan_text", "Checks a text.").schema(schema);
    let validators = "validators: [{ check: answer, with: scan_text }, { check: result, tool: calculate, with: scan_text }]";
    let workspace = with_server(&model, &format!("plugins: {{ calc: }}\n{validators}"));
    let events = printed(&workspace.file("plugins/check.wasm", check.wasm()), &[]);
    assert_eq!(outline(&events), ["start", "call", "result", "end"]);
    assert!(
        events[2]["status"] == "error" && !events[2]["text"].as_str().unwrap().contains("42"),
        "{events:?}"
    );
}

#[test]
fn an_answer_that_was_cut_short_stands() {
    let model = ModelServer::start([Response::deltas([json!({ "content": "We open" })], "length")]);
    assert_eq!(outline(&printed(&with_server(&model, ""), &[])), ["start", "We open", "end"]);
}

#[test]
fn a_resumed_run_prints_its_earlier_events_first() {
    let workspace = with_script(json!([refund(), "Refunded."]), SHOP).orders();
    assert_eq!(outline(&printed(&workspace, &[])), ["start", "call", "ask", "end"]);
    workspace.answer(&["approve"]);
    for _ in 0..2 {
        let events = lines(&workspace.run(["resume", "last", "--events"]).succeeds());
        assert_eq!(
            outline(&events),
            ["start", "call", "ask", "answered", "result", "Refunded.", "end"]
        );
    }
}
