//! The axum example.

use serde_json::{Value, json};

use super::{axum_app, scripted};

#[tokio::test]
async fn the_apps_own_tool_waits_for_its_own_approval_route() {
    let workspace = scripted("", "[{ tool: book_table, args: { guests: 4 } }, Booked.]");
    let app = axum_app::app(workspace.path("").to_str().unwrap()).await.unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    let client = paddock_sandbox::net::client_builder().no_proxy().build().unwrap();
    let post = async |path: &str, body: Value| {
        client.post(format!("{url}{path}")).json(&body).send().await.unwrap()
    };

    let run: Value =
        post("/runs", json!({ "task": "A table for four" })).await.json().await.unwrap();
    assert_eq!(run["status"], "waiting");
    let ask = format!("/approvals/{}", run["approvals"][0].as_str().unwrap());

    let run: Value = post(&ask, json!({ "approve": true })).await.json().await.unwrap();
    assert_eq!(
        (&run["final_answer"], &run["tool_calls"][0]["status"]),
        (&json!("Booked."), &json!("ok"))
    );
    assert_eq!(post(&ask, json!({ "approve": true })).await.status(), 409);
    assert_eq!(post("/approvals/none-1", json!({ "approve": true })).await.status(), 404);
    assert_eq!(post("/runs", json!({ "task": " " })).await.status(), 400);
}
