//! Plugins and configs that change under a running server.

use std::fs;

use rmcp::model::SubscriptionFilter;
use serde_json::json;
use tokio::time::timeout;

use super::client::{Client, Generation};
use super::{ALLOW_HTTP, PATIENCE, slow_site, until, with_notes, with_site};
use crate::runs::{assert_has, get, ops};
use crate::support::{Workspace, guest};

#[tokio::test]
async fn plugins_that_come_change_and_go_are_seen_by_the_next_request() {
    let workspace = Workspace::new().config("");
    let client = Client::of(&workspace).await;
    let greet = || client.call("greet", json!({ "name": "Ada" }));
    workspace.write("plugins/greeter.wasm", guest("greeter"));
    assert_eq!(greet().await.output(), "Hello, Ada!");

    workspace.write("plugins/greeter.wasm", guest("greeter_v2"));
    assert_has(greet().await.error(), "no tool named greet");
    assert!(client.tools().await.is_empty());
    assert_has(client.stderr(), "paddock plugin accept greeter");
    workspace.run(["plugin", "accept", "greeter"]).succeeds();
    assert_eq!(client.tools().await, ["greet", "farewell"]);
    assert_eq!(greet().await.output(), "Hello again, Ada!");

    fs::remove_file(workspace.path("plugins/greeter.wasm")).unwrap();
    assert_has(greet().await.error(), "no tool named greet");
}

#[tokio::test]
async fn an_idle_client_of_either_generation_hears_of_a_change() {
    let workspace = Workspace::new().config("");
    let older = Client::of(&workspace).await;
    let newer = Client::start(&workspace, Generation::July2026, None).await;
    let filter = SubscriptionFilter::builder().tools_list_changed().build();
    let mut subscription = newer.session.listen(filter).await.unwrap();
    workspace.set_config("plugins: { calc: }");

    timeout(PATIENCE, older.session.service().list_changed.notified()).await.unwrap();
    let notice = timeout(PATIENCE, subscription.next()).await.unwrap().unwrap();
    assert_eq!(json!(notice)["method"], "notifications/tools/list_changed");
    assert_eq!(newer.tools().await, ["calculate"]);
}

#[tokio::test]
async fn no_call_runs_while_the_config_is_broken_or_gone() {
    let workspace = with_notes();
    let (client, good) = (Client::of(&workspace).await, workspace.read("paddock.yaml"));
    let read = || client.call("read_file", json!({ "path": "notes/a.md" }));
    for broken in [Some("plugins: ["), Some("plugins: { files: , flies: }"), None] {
        match broken {
            Some(text) => workspace.set_config(text),
            None => fs::remove_file(workspace.path("paddock.yaml")).unwrap(),
        }
        assert_has(read().await.error(), "cannot load its config");
        assert_has(read().await.error(), "cannot load its config");
        workspace.set_config(&good);
        assert_has(read().await.output(), "tea");
    }
    assert_eq!(client.stderr().matches("there is no plugin `flies`").count(), 1);
}

#[tokio::test]
async fn a_grant_that_is_taken_back_is_gone_by_the_next_call() {
    let workspace = with_notes();
    let client = Client::of(&workspace).await;
    let read = || client.call("read_file", json!({ "path": "notes/a.md" }));
    read().await.output();
    workspace.set_config("plugins: { files: { write: ['other/**'] } }");
    assert_has(read().await.error(), "outside its grants");
}

#[tokio::test]
async fn a_half_copied_file_is_neither_offered_nor_pinned() {
    let workspace = Workspace::new().config("");
    let (client, whole) = (Client::of(&workspace).await, guest("greeter"));
    // The first eight bytes are a valid, empty component.
    for copied in [0, 8, whole.len() / 2, whole.len() - 1] {
        workspace.write("plugins/greeter.wasm", &whole[..copied]);
        assert!(client.tools().await.is_empty());
        assert!(!workspace.has("paddock.lock"));
    }
    workspace.write("plugins/greeter.wasm", whole);
    assert_eq!(client.tools().await, ["greet"]);
    assert_has(workspace.read("paddock.lock"), "greeter");
}

#[tokio::test]
async fn a_call_under_way_keeps_its_plugin_and_its_grants() {
    let (site, release) = slow_site();
    let workspace = with_site(&site, ALLOW_HTTP);
    let client = Client::of(&workspace).await;
    let call = client.call("run", ops(json!([get(&site.url("/a")), get(&site.url("/b"))])));
    let upheaval = async {
        until(|| !site.visits().is_empty()).await;
        workspace.write("plugins/probe.wasm", &guest("probe")[..1000]);
        workspace.set_config("");
        assert!(client.tools().await.is_empty());
        drop(release);
    };
    assert_has(tokio::join!(call, upheaval).0.output(), "done");
    assert_eq!(site.lines(), ["GET /a", "GET /b"]);
}
