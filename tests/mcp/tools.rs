//! Listing and calling.

use serde_json::{Value, json};

use super::client::{Client, GENERATIONS, request};
use super::{ALLOW_HTTP, note, slow_site, until, with_notes, with_site};
use crate::runs::{assert_has, get, ops};
use crate::site::Site;
use crate::support::Workspace;

#[tokio::test]
async fn clients_of_both_generations_list_and_call_and_each_call_is_on_record() {
    for generation in GENERATIONS {
        let workspace = with_notes();
        let client = Client::start(&workspace, generation, None).await;
        assert_eq!(client.tools().await, workspace.tools());
        assert_has(client.call("read_file", json!({ "path": "notes/a.md" })).await.output(), "tea");
        assert_eq!(workspace.observations().len(), 1);
        assert_eq!(workspace.shown()["status"], "finished");
    }
}

#[tokio::test]
async fn a_failing_store_loses_the_record_of_one_read_and_of_no_write() {
    let config =
        "plugins: { files: { write: ['notes/**'] } }\nrules: [{ action: write, then: allow }]";
    let workspace = with_notes().config(config);
    let client = Client::of(&workspace).await;
    let store = rusqlite::Connection::open(workspace.path(".paddock/store.db")).unwrap();
    let trigger =
        "CREATE TRIGGER broken BEFORE INSERT ON runs BEGIN SELECT raise(ABORT, 'no'); END";
    store.execute_batch(trigger).unwrap();
    let read = || request("read_file", json!({ "path": "notes/a.md" }));

    client.session.call_tool(request("write_file", note("coffee"))).await.unwrap_err();
    assert_eq!(workspace.read("notes/a.md"), "tea");
    client.session.call_tool(read()).await.unwrap();
    until(|| client.stderr().contains("a read was answered, but is not on record")).await;
    client.session.call_tool(read()).await.unwrap_err();

    store.execute_batch("DROP TRIGGER broken").unwrap();
    client.session.call_tool(read()).await.unwrap();
    assert_eq!(workspace.shown()["status"], "finished");
}

#[tokio::test]
async fn annotations_say_what_the_gate_enforces() {
    let config =
        "plugins: { files: { write: ['**'] }, fetch: { http: ['GET https://a.example/**'] } }";
    let workspace = Workspace::new().config(config).guest("probe");
    let client = Client::of(&workspace).await;
    let tools = client.session.list_all_tools().await.unwrap();
    let hints = |name: &str| {
        let hints = tools.iter().find(|it| it.name == name).unwrap().annotations.clone().unwrap();
        [hints.read_only_hint, hints.destructive_hint, hints.open_world_hint].map(Option::unwrap)
    };
    assert_eq!(hints("read_file"), [true, false, false]);
    assert_eq!(hints("write_file"), [false, true, false]);
    assert_eq!(hints("run"), [false, false, false]);
    assert!(tools.iter().any(|tool| hints(&tool.name)[2]));
}

#[tokio::test]
async fn only_the_operator_is_told_the_missing_grant() {
    let workspace = with_notes().file("diary.md", "dear diary");
    let client = Client::of(&workspace).await;
    let reply = client.call("read_file", json!({ "path": "diary.md" })).await;
    assert_has(reply.error(), "outside its grants");
    assert!(!reply.error().contains("dear") && !reply.error().contains("plugins.files"));
    assert_has(client.stderr(), r#"add under `plugins.files`: read: ["diary.md"]"#);
}

#[tokio::test]
async fn a_bad_call_says_why_and_the_server_goes_on() {
    let workspace = Workspace::new().guest("probe").config("");
    let client = Client::of(&workspace).await;
    assert_has(client.call("ecko", json!({})).await.error(), "echo");
    assert_has(client.call("echo", json!({ "text": 1 })).await.error(), "text: expected");
    assert_has(client.call("run", ops(json!([{ "op": "panic" }]))).await.error(), "crashed");

    let deep = (0..70).fold(Value::Null, |inner, _| json!({ "text": inner }));
    let refusal = async |request| client.session.call_tool(request).await.unwrap_err();
    assert_has(refusal(request("echo", deep)).await, "64 levels");
    assert_has(refusal(request(&"e".repeat(129), json!({}))).await, "128 bytes");

    let text = "日本語\r\n\u{1b}[0m";
    assert_eq!(client.call("echo", json!({ "text": text })).await.output(), text);
}

#[tokio::test]
async fn equal_calls_run_at_once() {
    let (site, release) = slow_site();
    let workspace = with_site(&site, ALLOW_HTTP);
    let client = Client::of(&workspace).await;
    let call = || client.call("run", ops(json!([get(&site.url("/"))])));
    let both_arrive = async {
        until(|| site.visits().len() == 2).await;
        drop(release);
    };
    let (first, second, ()) = tokio::join!(call(), call(), both_arrive);
    assert_has(first.output(), "done");
    assert_has(second.output(), "done");
}

#[tokio::test]
async fn a_call_starts_private_unless_the_config_says_otherwise() {
    let site = Site::start();
    // The URL is in the arguments, but a model put it there.
    let fetch = ops(json!([get(&site.url("/"))]));
    let workspace = with_site(&site, "");
    Client::of(&workspace).await.call("run", fetch.clone()).await.approval();
    assert_has(&workspace.ask()["reason"], "mcp.assume_private");
    assert!(site.visits().is_empty());

    let relaxed = with_site(&site, "mcp: { assume_private: false }");
    Client::of(&relaxed).await.call("run", fetch).await.output();
    assert_eq!(site.lines(), ["GET /"]);
}

#[tokio::test]
async fn a_call_starts_untrusted_unless_the_config_says_otherwise() {
    let rule = "rules: [{ action: call, tool: echo, when: run.untrusted, then: deny }]\n";
    let workspace = Workspace::new().guest("probe").config(rule);
    let client = Client::of(&workspace).await;
    assert_has(client.call("echo", json!({ "text": "hi" })).await.error(), "Refused by policy");
    workspace.set_config(&format!("{rule}mcp: {{ assume_untrusted: false }}"));
    assert_eq!(client.call("echo", json!({ "text": "hi" })).await.output(), "hi");
}
