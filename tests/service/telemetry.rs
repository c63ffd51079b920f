//! Metrics and traces.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Server, play, refund, shop};
use crate::runs::assert_has;
use crate::site::Site;

#[test]
fn metrics_count_what_happened_under_labels_that_no_model_chose() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let calls = [
        json!({ "tool": "calculate", "args": { "expression": "1" } }),
        json!({ "tool": "invented", "args": {} }),
        refund(),
    ];
    server.runner.run(json!({ "task": play(json!(calls)) }));
    server.stranger.get("/v1/invented").is(401);
    let metrics = server.approver.get("/metrics").is(200).text();
    for line in [
        r#"paddock_tool_calls_total{tool="calculate",status="ok"} 1"#,
        r#"paddock_tool_calls_total{tool="",status="error"} 1"#,
        r#"paddock_tokens_total{model="test-model",direction="input"} 300"#,
        r#"paddock_model_seconds_count{model="test-model"} 3"#,
        r#"paddock_run_stops_total{status="waiting"} 1"#,
        r#"paddock_http_requests_total{route="/v1/runs",status="202"} 1"#,
        "paddock_asks_open 1",
        "# EOF",
    ] {
        assert_has(&metrics, &format!("\n{line}\n"));
    }
    assert!(!metrics.contains("invented"));
}

#[test]
fn a_workflow_is_one_trace_with_its_children_under_their_parent() {
    let collector = Site::start();
    let (workspace, _model) = shop("project: shop");
    let workspace = workspace
        .file(
            "workflows/two.yaml",
            "stages: [{ name: a, instruction: A., tools: [calculate] }, { name: b, instruction: B., tools: [calculate] }]",
        )
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url("/"))
        .env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b");
    let mut server = Server::start(&workspace);
    let task = play(json!([{ "tool": "calculate", "args": { "expression": "31337 * 1" } }]));
    assert_eq!(server.runner.run(json!({ "task": task, "workflow": "two" }))["status"], "finished");
    server.signal(Signal::TERM);
    assert_eq!(server.exit(), Some(0));

    let mut spans = Vec::new();
    for visit in collector.visits() {
        assert_eq!((&*visit.line, visit.header("x-key")), ("POST /v1/traces", Some("a b")));
        assert!(!visit.body.contains("31337 *"));
        let body: Value = serde_json::from_str(&visit.body).unwrap();
        spans
            .extend(body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap().clone());
    }
    let below =
        |parent: &Value| Vec::from_iter(spans.iter().filter(|it| it["parentSpanId"] == *parent));
    let [root] = below(&json!("")).try_into().unwrap();
    assert_eq!(root["name"], "invoke_agent shop");
    assert!(spans.iter().all(|span| span["traceId"] == root["traceId"]));
    let stages: [_; 2] = below(&root["spanId"]).try_into().unwrap();
    for stage in stages {
        let own = below(&stage["spanId"]);
        let names = Vec::from_iter(own.iter().map(|span| &span["name"]));
        assert_eq!(names, ["chat test-model", "execute_tool calculate", "chat test-model"]);
        let tokens = json!({ "key": "gen_ai.usage.input_tokens", "value": { "intValue": "100" } });
        assert!(own[0]["attributes"].as_array().unwrap().contains(&tokens));
    }
}

#[test]
fn an_exporter_that_cannot_work_stops_the_start() {
    for (name, value) in [("PROTOCOL", "grpc"), ("HEADERS", "key"), ("ENDPOINT", "localhost:4317")]
    {
        let (collector, (workspace, _model)) = (Site::start(), shop(""));
        let workspace = workspace.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url(""));
        let name = format!("OTEL_EXPORTER_OTLP_{name}");
        workspace
            .env(&name, value)
            .run(["serve", "--listen", "127.0.0.1:0"])
            .exits(2)
            .stderr_has(&name);
    }
}
