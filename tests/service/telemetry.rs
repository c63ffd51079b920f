//! Metrics and traces.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use rustix::process::Signal;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Server, play, refund, shop, text};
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
fn a_workflow_is_one_trace_in_protobuf_by_default() {
    check_the_trace_of_a_workflow(None, "application/x-protobuf", |body| {
        json!(ExportTraceServiceRequest::decode(body).unwrap())
    });
}

#[test]
fn a_workflow_is_one_trace_in_json() {
    check_the_trace_of_a_workflow(Some("http/json"), "application/json", |body| {
        serde_json::from_slice(body).unwrap()
    });
}

/// `decode` gives a request's body in OTLP's JSON form.
fn check_the_trace_of_a_workflow(
    protocol: Option<&str>,
    content_type: &str,
    decode: fn(&[u8]) -> Value,
) {
    let collector = Site::start();
    let (workspace, _model) = shop("project: shop");
    let mut workspace = workspace
        .file(
            "workflows/two.yaml",
            "stages: [{ name: a, instruction: A., tools: [calculate] }, { name: b, instruction: B., tools: [calculate] }]",
        )
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url("/"))
        .env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b");
    if let Some(protocol) = protocol {
        workspace = workspace.env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
    }
    let mut server = Server::start(&workspace);
    let task = play(json!([{ "tool": "calculate", "args": { "expression": "31337 * 1" } }]));
    let run = server.runner.run(json!({ "task": task, "workflow": "two" }));
    assert_eq!(run["status"], "finished");
    server.signal(Signal::TERM);
    assert_eq!(server.exit(), Some(0));

    let mut spans = Vec::new();
    for visit in collector.visits() {
        assert_eq!((&*visit.line, visit.header("x-key")), ("POST /v1/traces", Some("a b")));
        assert!(!visit.body.contains("31337 *"));
        assert_eq!(visit.header("content-type"), Some(content_type));
        let sent = &decode(&visit.bytes)["resourceSpans"][0];
        assert_eq!(
            *attribute(&sent["resource"], "service.name"),
            json!({ "stringValue": "paddock" })
        );
        spans.extend(sent["scopeSpans"][0]["spans"].as_array().unwrap().clone());
    }
    let below =
        |parent: &Value| Vec::from_iter(spans.iter().filter(|it| it["parentSpanId"] == *parent));
    let [root] = below(&json!("")).try_into().unwrap();
    assert_eq!(root["name"], "invoke_agent shop");
    let hash = hex::encode(Sha256::digest(text(&run["run_id"])));
    assert_eq!(root["spanId"], hash[..16]);
    assert!(spans.iter().all(|span| span["traceId"] == hash[..32]));
    let stages: [_; 2] = below(&root["spanId"]).try_into().unwrap();
    for stage in stages {
        let own = below(&stage["spanId"]);
        let names = Vec::from_iter(own.iter().map(|span| &span["name"]));
        assert_eq!(names, ["chat test-model", "execute_tool calculate", "chat test-model"]);
        assert_eq!(*attribute(own[0], "gen_ai.usage.input_tokens"), json!({ "intValue": "100" }));
    }
}

fn attribute<'a>(owner: &'a Value, key: &str) -> &'a Value {
    &owner["attributes"].as_array().unwrap().iter().find(|it| it["key"] == key).unwrap()["value"]
}

#[test]
fn a_collector_that_refuses_spans_is_reported_without_its_url() {
    let collector = Site::with(|_, _| Some((503, String::new())));
    let (workspace, _model) = shop("");
    let url = collector.url("/hush-path").replace("//", "//me:hush@");
    let workspace = workspace.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", url);
    let server = Server::start(&workspace);
    assert_eq!(server.runner.run(json!({ "task": "Hello" }))["status"], "finished");
    server.until_it_says("status code: 503; check OTEL_EXPORTER_OTLP_ENDPOINT");
    assert!(!server.log().contains("hush"));
    let visit = &collector.visits()[0];
    assert_eq!(visit.line, "POST /hush-path");
    assert_eq!(visit.header("authorization"), Some("Basic bWU6aHVzaA=="));
}

#[test]
fn an_exporter_that_cannot_work_stops_the_start() {
    for (name, value) in [
        ("PROTOCOL", "grpc"),
        ("TRACES_PROTOCOL", "grpc"),
        ("HEADERS", "key"),
        ("ENDPOINT", "localhost:4317"),
    ] {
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
