//! Asks, where the client cannot show them.

use futures::future::join_all;
use serde_json::json;

use super::client::{Client, GENERATIONS};
use super::{note, with_notes, with_site};
use crate::runs::{assert_has, get, ops, post};
use crate::site::Site;

#[tokio::test]
async fn a_call_waits_under_one_id_and_goes_through_once_when_approved() {
    for generation in GENERATIONS {
        let site = Site::start();
        let workspace = with_site(&site, "");
        let client = Client::start(&workspace, generation, None).await;
        let pay = |sum| client.call("run", ops(json!([post(&site.url("/pay"), sum)])));
        let first = pay("5").await;
        for again in join_all([pay("5"), pay("5"), pay("5")]).await {
            assert_eq!(again.approval(), first.approval());
        }
        assert_eq!(workspace.ask()["id"], first.approval());
        workspace.run(["approvals", "approve", first.approval()]).stderr_has("same call again");

        assert_ne!(pay("500").await.approval(), first.approval());
        assert!(site.visits().is_empty());
        pay("5").await.output();
        assert_ne!(pay("5").await.approval(), first.approval());
        assert_eq!(site.visits().iter().map(|it| &it.body).collect::<Vec<_>>(), ["5"]);
    }
}

#[tokio::test]
async fn of_calls_that_race_for_an_approval_in_two_servers_one_goes_through() {
    let site = Site::start();
    let workspace = with_site(&site, "");
    let (one, other) = (Client::of(&workspace).await, Client::of(&workspace).await);
    let pay = ops(json!([post(&site.url("/pay"), "5")]));
    one.call("run", pay.clone()).await.approval();
    workspace.answer(&["approve"]);
    let race = [&one, &other, &one, &other].map(|client| client.call("run", pay.clone()));
    assert_eq!(join_all(race).await.iter().filter(|reply| reply.is_ok()).count(), 1);
    assert_eq!(site.lines(), ["POST /pay"]);
}

#[tokio::test]
async fn an_approval_outlives_its_server_and_the_order_of_keys() {
    let workspace = with_notes();
    Client::of(&workspace).await.call("write_file", note("milk")).await.approval();
    workspace.answer(&["approve"]);
    let reordered = json!({ "content": "milk", "path": "notes/a.md" });
    Client::of(&workspace).await.call("write_file", reordered).await.output();
    assert_eq!(workspace.read("notes/a.md"), "milk");
}

#[tokio::test]
async fn a_denied_call_reports_the_reason() {
    let workspace = with_notes();
    let client = Client::of(&workspace).await;
    client.call("write_file", note("milk")).await.approval();
    workspace.answer(&["deny", "--reason", "we have enough"]);
    assert_has(client.call("write_file", note("milk")).await.error(), "we have enough");
    assert_eq!(workspace.read("notes/a.md"), "tea");
}

#[tokio::test]
async fn an_approval_for_the_command_line_serves_no_client() {
    let workspace = with_notes();
    workspace.call_tool("write_file", note("milk")).exits(3);
    workspace.answer(&["approve"]);
    Client::of(&workspace).await.call("write_file", note("milk")).await.approval();
    assert_eq!(workspace.read("notes/a.md"), "tea");
}

#[tokio::test]
async fn a_call_that_waited_meets_the_config_of_today() {
    let site = Site::start();
    let asking = "tools: [{ name: run, requires_human_approval: true }]\n";
    let workspace = with_site(&site, &format!("{asking}mcp: {{ assume_private: false }}"));
    let client = Client::of(&workspace).await;
    let fetch = || client.call("run", ops(json!([get(&site.url("/"))])));
    let first = fetch().await;
    workspace.answer(&["approve"]);
    workspace.set_config(&workspace.read("paddock.yaml").replace("false", "true"));
    assert_ne!(fetch().await.approval(), first.approval());
    assert!(site.visits().is_empty());
}
