//! Answers that fit a JSON Schema.

use paddock_harness::{Harness, Task};
use serde_json::{Value, json};

use super::{ORDER, order_schema};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, is_aside, stepping, with_script, with_server};
use crate::service::Server;
use crate::support::{Outcome, Stub, Workspace};

fn typed(workspace: &Workspace, schema: &Value, flags: &[&str]) -> Outcome {
    workspace.write("schema.json", format!("\u{feff}{schema:#}\r\n"));
    workspace.run([&["run", "Go", "--output-schema", "schema.json"], flags].concat())
}

fn order() -> Value {
    serde_json::from_str(ORDER).unwrap()
}

#[test]
fn a_wrong_answer_goes_back_with_the_reason() {
    let answers = ["It is A1001.", r#"{"order": "A1001", "total": "20"}"#, ORDER];
    let model = ModelServer::start(answers.map(Response::answer));
    assert_eq!(typed(&with_server(&model, ""), &order_schema(), &[]).succeeds().json(), order());
    assert_has(model.request(0).texts("system")[0], &order_schema().to_string());
    assert_has(&model.request(1).body, "It was not JSON");
    assert_has(&model.request(2).body, "total: expected a number");
}

#[test]
fn a_run_never_finishes_with_a_value_that_does_not_fit() {
    let model = ModelServer::with(|_| Response::answer(r#"{"order": "A1001", "total": -1}"#));
    let report = typed(&with_server(&model, ""), &order_schema(), &["--json"]).exits(1).json();
    assert_eq!(
        (report.get("output"), &report["final_answer"], model.requests().len()),
        (None, &Value::Null, 3)
    );
    assert_has(&report["error"], "no answer fit the output schema");
}

#[test]
fn any_value_can_be_asked_for_and_its_wrapping_is_taken_off() {
    let named = json!({ "type": "object", "properties": { "answer": { "type": "string" } }, "required": ["answer"] });
    for (schema, answer, output) in [
        (order_schema(), format!("Here it is:\n```json\n{ORDER}\n```"), order()),
        (
            json!({ "type": "array", "items": { "type": "integer" } }),
            "[1, 2.0]".to_owned(),
            json!([1, 2]),
        ),
        (json!({ "type": "null" }), "null".to_owned(), Value::Null),
        (named, r#"{"answer": "42"}"#.to_owned(), json!({ "answer": "42" })),
    ] {
        for protocol in ["native", "text"] {
            let answer = answer.clone();
            let model = ModelServer::with(move |_| Response::answer(&answer));
            let workspace =
                Workspace::new().config(&model.config(&format!("tool_protocol: {protocol}")));
            assert_eq!(
                typed(&workspace, &schema, &["--json"]).succeeds().json().get("output"),
                Some(&output)
            );
        }
    }
}

#[test]
fn a_schema_that_cannot_be_used_starts_no_run() {
    let workspace = with_script(json!([]), "");
    let server = Server::start(&workspace);
    for (schema, cause) in [
        (json!([]), "must be a JSON object"),
        (json!({ "type": "text" }), "is not valid"),
        (json!({ "$ref": "https://a.example/schema" }), "output schema"),
        (json!({ "$ref": "#" }), "output schema"),
        (json!({ "pattern": r"\cA".repeat(2_000) }), "too long to compile"),
    ] {
        typed(&workspace, &schema, &[]).exits(2).stderr_has(cause);
        server
            .runner
            .post("/v1/runs", json!({ "task": "Go", "output_schema": schema }))
            .refuses(400, cause);
    }
    workspace
        .run(["run", "Go", "--output-schema", "paddock.yaml"])
        .exits(2)
        .stderr_has("it is not JSON");
    assert_eq!(server.runner.items("/v1/runs"), json!([]));
}

#[test]
fn a_server_is_sent_as_much_of_the_schema_as_it_takes() {
    let sent = |model: &str, tools: &str, schema: &Value, at: &str| {
        let server = ModelServer::with(|_| Response::error(400, "Enough."));
        let config = format!(
            "model: {{ base_url: '{}', model_name: m, api_key_env: KEY, {model} }}\nplugins: {{ {tools} }}",
            server.url()
        );
        typed(&Workspace::new().config(&config).env("KEY", "sk-test"), schema, &[]).exits(1);
        server.request(0).body.pointer(at).cloned().unwrap_or_default()
    };
    let (full, mut loose, mut reduced) = (order_schema(), order_schema(), order_schema());
    loose["required"] = json!(["order"]);
    reduced["properties"]["total"] = json!({ "type": "number" });
    reduced["additionalProperties"] = false.into();
    let recursive = json!({ "type": "object", "properties": { "next": { "$ref": "#" } } });
    let (openai, chat) =
        ("preset: openai, provider: openai-compatible", "/response_format/json_schema");

    assert_eq!(
        sent(openai, "calc: ", &full, chat),
        json!({ "name": "reply", "schema": reduced, "strict": true })
    );
    assert_eq!(sent(openai, "calc: ", &loose, chat), json!({ "name": "reply", "schema": loose }));
    assert_eq!(
        sent("preset: openai, provider: openai-responses", "calc: ", &full, "/text/format/strict"),
        true
    );
    assert_eq!(sent("preset: anthropic", "calc: ", &full, "/output_config/format/schema"), reduced);
    assert_eq!(sent("preset: anthropic", "calc: ", &recursive, "/output_config"), Value::Null);
    assert_eq!(sent("preset: llama.cpp", "", &full, chat)["schema"], full);
    assert_eq!(sent("preset: llama.cpp", "calc: ", &full, chat), Value::Null);
    assert_eq!(sent("preset: deepseek", "", &full, chat), Value::Null);
}

#[test]
fn only_the_last_stage_of_a_workflow_is_held_to_it() {
    let stages = "stages: [{ name: a, instruction: Look., tools: [] }, { name: b, instruction: Say., tools: [] }]";
    let workspace =
        with_script(json!(["Found it.", "It is 20.", ORDER]), "").file("workflows/w.yaml", stages);
    assert_eq!(typed(&workspace, &order_schema(), &["--workflow", "w"]).succeeds().json(), order());
}

#[test]
fn evidence_is_looked_for_in_the_texts_of_the_value() {
    let sum = json!({ "tool": "calculate", "args": { "expression": "4*5" } });
    let cited = r#"{"order": "A1001 [result 1]", "total": 20}"#;
    let config = "context: { require_evidence: true }\nplugins: { calc: }";
    typed(&with_script(json!([sum, ORDER, cited]), config), &order_schema(), &[])
        .succeeds()
        .stdout_has("[result 1]");
    typed(&with_script(json!([ORDER, ORDER, ORDER]), config), &order_schema(), &[]).exits(1);
}

#[tokio::test]
async fn the_library_gives_a_rust_type() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Order {
        order: String,
        total: u8,
    }
    let workspace = with_script(json!([r#"{"order": "A1001", "total": 300}"#, ORDER]), "");
    let harness =
        Harness::builder().workspace(workspace.path("")).cache_dir(workspace.path("../cache"));
    let harness = harness.open().await.unwrap();
    let report = harness.run(Task::new("Go").output::<Order>()).await.unwrap();
    assert_eq!(report.output_as::<Order>().unwrap(), Order { order: "A1001".into(), total: 20 });
    assert_has(report.output_as::<u8>().unwrap_err(), "another type");
    assert_has(
        harness.run(Task::new("Go")).await.unwrap().output_as::<Order>().unwrap_err(),
        "has no output",
    );
}

#[test]
fn a_wrong_answer_is_not_made_to_fit_by_wrapping_it() {
    let schema = json!({ "type": "object", "properties": { "answer": { "type": "string" } }, "required": ["answer"] });
    for (protocol, answer) in
        [("native", r#"{"answer": 5}"#), ("native", "Paris"), ("text", r#"{"answr": "Paris"}"#)]
    {
        let model = ModelServer::with(move |_| Response::answer(answer));
        typed(
            &Workspace::new().config(&model.config(&format!("tool_protocol: {protocol}"))),
            &schema,
            &[],
        )
        .exits(1);
    }
}

#[test]
fn a_validator_gets_the_value_without_escapes_and_no_error_quotes_what_it_has_not_seen() {
    let schema = r#"{"type":"object","properties":{"text":{}},"required":["text"]}"#;
    let check = Stub::answering("true").tool("scan_text", "Checks a text.").schema(schema);
    let config = r#"
        validators: [{ check: answer, with: scan_text }]
        rules: [{ action: call, tool: scan_text, when: "args.text.contains('SECRET')", then: deny }]
    "#;
    let answering = |replies| with_script(replies, config).file("plugins/check.wasm", check.wasm());
    for (answer, code) in [(r#""\u0053AFE""#, 0), (r#""\u0053ECRET""#, 1)] {
        typed(&answering(json!([answer, answer, answer])), &json!({ "type": "string" }), &[])
            .exits(code);
    }
    let wrong = r#""SECRET""#;
    let failed =
        typed(&answering(json!([wrong, wrong, wrong])), &json!({ "type": "null" }), &["--json"])
            .exits(1);
    assert!(!failed.stdout.contains("SECRET"), "{failed}");
}

#[test]
fn a_summary_is_not_held_to_it() {
    let long = |n: usize| {
        Response::call("calculate", json!({ "expression": format!("{n}{}", "+1".repeat(300)) }))
    };
    let summary = r#"{"done":["sums"],"to_do":[],"conclusions":[],"uncertain":[]}"#;
    let model = stepping((0..12).map(long).chain([Response::answer(ORDER)]), move |_| {
        Response::answer(summary)
    });
    let openai = model.config("preset: openai, provider: openai-compatible, api_key_env: KEY");
    let config = openai
        + "plugins: { calc: }\ncontext: { max_context_tokens: 5000, reserve_output_tokens: 500 }";
    typed(&Workspace::new().config(&config).env("KEY", "sk-test"), &order_schema(), &[]).succeeds();
    let requests = model.requests();
    assert!(requests.iter().any(is_aside));
    assert!(requests.iter().all(|it| is_aside(it) == it.body.get("response_format").is_none()));
}
