//! Starting and reading runs, and what the workspace offers.

use serde_json::{Value, json};

use super::{Server, play, refund, shop, text, write};
use crate::runs::{assert_has, column};

fn calculate() -> Value {
    json!({ "tool": "calculate", "args": { "expression": "6 * 7" } })
}

#[test]
fn a_run_shows_its_report_its_timeline_and_its_exact_requests() {
    let (workspace, model) = shop("");
    let server = Server::start(&workspace);
    let read = json!({ "tool": "read_file", "args": { "path": "notes/a.md" } });
    let run = server.runner.run(json!({ "task": play(json!([calculate(), read, "42"])) }));
    assert_eq!(
        [&run["status"], &run["final_answer"], &run["started_by"]],
        ["finished", "42", "first-runner"]
    );

    let path = format!("/v1/runs/{}", text(&run["run_id"]));
    let timeline = server.runner.get(&format!("{path}/timeline")).json();
    assert_eq!(timeline, workspace.shown());
    assert_eq!(timeline["calls"][1]["touched"]["read"], json!(["notes/a.md"]));
    let second = server.runner.get(&format!("{path}/steps/2")).json();
    assert_eq!(second["request"], model.server.request(1).body);
    for step in [0, 4] {
        server.runner.get(&format!("{path}/steps/{step}")).refuses(404, "has no step");
    }
}

#[test]
fn a_bad_request_names_its_fault_and_starts_nothing() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let deep = format!(r#"{{"task": "a", "vars": {}}}"#, "[".repeat(5000));
    for (body, fault) in [
        ("", "missing field `task`"),
        ("{", "EOF"),
        (&deep, "vars"),
        (r#"{"task": " "}"#, "the task is empty"),
        (r#"{"task": "a", "sesion": "b"}"#, "unknown field `sesion`"),
        (r#"{"task": "a", "session": "b\nc"}"#, "one line"),
        (r#"{"task": "a", "plan": true, "workflow": "b"}"#, "leave one out"),
        (r#"{"task": "a", "workflow": "../paddock"}"#, "workflow"),
        (r#"{"task": "a", "skills": ["b"]}"#, "there is no skill `b`"),
    ] {
        server.runner.send("POST", "/v1/runs", body).refuses(400, fault);
    }
    for (query, fault) in [
        ("limit=0", "limit"),
        ("limit=201", "limit"),
        ("cursor=x", "cursor"),
        ("status=done", "finished"),
    ] {
        server.runner.get(&format!("/v1/runs?{query}")).refuses(400, fault);
    }
    server.runner.post("/v1/runs?wait=601", json!({ "task": "a" })).refuses(400, "600");
    assert_eq!(server.runner.items("/v1/runs?limit=200"), json!([]));
    server.runner.send("POST", "/v1/runs", "\u{feff}{\"task\": \"你好\"}\r\n").is(202);
}

#[test]
fn rules_read_the_vars_of_the_request() {
    let rule = "rules: [{ action: call, tool: search_order, when: args.order_id != run.vars.order, then: deny }]";
    let (workspace, _model) = shop(rule);
    let server = Server::start(&workspace);
    let task = play(json!([{ "tool": "search_order", "args": { "order_id": "A1001" } }]));
    for (order, status) in [("A1001", "ok"), ("A1002", "denied")] {
        let run = server.runner.run(json!({ "task": task, "vars": { "order": order } }));
        assert_eq!(run["tool_calls"][0]["status"], status);
    }
}

#[test]
fn tools_and_plugins_are_paged_and_a_plugin_shows_what_it_was_refused() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let (mut tools, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(from) = cursor {
        let page = server.runner.get(&format!("/v1/tools?limit=4&cursor={from}")).json();
        tools.extend(column(&page["items"], "name"));
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    assert_eq!(tools, workspace.tools());

    let run = server.runner.run(json!({ "task": play(json!([write("other/a.md", "")])) }));
    let plugins = server.approver.items("/v1/plugins");
    let files = plugins.as_array().unwrap().iter().find(|it| it["name"] == "files").unwrap();
    assert_eq!(files["refusals"][0]["run_id"], run["run_id"]);
    assert_has(&files["refusals"][0]["missing_grant"], "other");
    assert_eq!(plugins[2]["refusals"], json!([]));
}

#[test]
fn the_replies_match_the_openapi_document() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let (id, ask) =
        server.runner.start_asking(&play(json!([write("x", ""), write("notes/a.md", "")])));
    server.runner.start_asking(&play(json!([refund()])));
    let document = server.stranger.get("/openapi.json").json();
    let mut checked = 0;
    for (route, methods) in document["paths"].as_object().unwrap() {
        let schema = &methods["get"]["responses"]["200"]["content"]["application/json"]["schema"];
        if schema.is_null() {
            continue;
        }
        let path = route.replace("{id}", if route.contains("approvals") { &ask } else { &id });
        let reply = server.approver.get(&path.replace("{step}", "1")).is(200).json();
        let whole = json!({ "allOf": [schema], "components": document["components"] });
        jsonschema::validate(&whole, &reply).unwrap_or_else(|fault| panic!("{route}: {fault}"));
        checked += 1;
    }
    assert_eq!(checked, 15);
}
