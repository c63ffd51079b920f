//! Calls that the client gives up on.

use serde_json::{Value, json};

use super::wire::Wire;
use super::{ALLOW_HTTP, note, slow_site, until, with_notes, with_site};
use crate::runs::{get, ops, post};
use crate::site::Site;
use crate::support::Workspace;

fn cancel(wire: &mut Wire, id: u32) {
    wire.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
}

async fn until_cancelled(workspace: &Workspace) {
    let cancelled = || workspace.run(["runs", "list", "--status", "cancelled", "--json"]).json();
    until(|| cancelled() != json!([])).await;
}

#[tokio::test]
async fn a_cancelled_call_stops_computing_and_the_server_goes_on() {
    let site = Site::start();
    let patient = "\ntools: [{ name: run, timeout_seconds: 600 }]";
    let workspace = with_site(&site, &format!("{ALLOW_HTTP}{patient}"));
    let mut wire = Wire::open(&workspace);
    wire.call(1, "run", ops(json!([get(&site.url("/")), { "op": "spin" }])));
    until(|| !site.visits().is_empty()).await;
    cancel(&mut wire, 1);
    until_cancelled(&workspace).await;
    wire.call(2, "echo", json!({ "text": "hi" }));
    assert_eq!(wire.next().unwrap()["id"], 2);
}

#[tokio::test]
async fn a_side_effect_under_way_gets_its_reply_however_the_client_leaves() {
    let notice = |wire: &mut Wire| {
        cancel(wire, 1);
        wire.send(json!({ "id": 2, "method": "ping" }));
        assert_eq!(wire.next().unwrap()["id"], 2);
    };
    let ways: [&dyn Fn(&mut Wire); 2] = [&notice, &|wire| wire.hang_up()];
    for leave in ways {
        let (site, release) = slow_site();
        let workspace = with_site(&site, ALLOW_HTTP);
        let mut wire = Wire::open(&workspace);
        let pay = post(&site.url("/pay"), "5");
        wire.call(1, "run", ops(json!([pay, { "op": "sleep", "ms": 20_000 }, pay])));
        until(|| !site.visits().is_empty()).await;
        leave(&mut wire);
        assert_eq!(workspace.shown()["status"], "running");
        drop(release);
        until_cancelled(&workspace).await;
        assert_eq!(site.lines(), ["POST /pay"]);
        // Were the reply lost, there would be something to settle.
        assert_eq!(workspace.run(["runs", "settle", "--json"]).succeeds().json(), json!([]));
    }
}

#[tokio::test]
async fn cancelling_a_call_takes_its_form_back() {
    let workspace = with_notes();
    let mut wire = Wire::open(&workspace);
    wire.call(1, "write_file", note("milk"));
    let form: Value = wire.next().unwrap();
    assert_eq!(form["method"], "elicitation/create");
    cancel(&mut wire, 1);
    assert_eq!(wire.next().unwrap()["params"]["requestId"], form["id"]);
    wire.send(json!({ "id": form["id"], "result": { "action": "accept" } }));
    until_cancelled(&workspace).await;
    assert_eq!(workspace.read("notes/a.md"), "tea");
}

#[test]
fn a_reply_to_a_form_that_is_no_accept_is_no_yes() {
    let workspace = with_notes();
    let mut wire = Wire::open(&workspace);
    let error = json!({ "code": -32603, "message": "no screen" });
    for (key, reply) in
        [("result", json!({})), ("result", json!({ "action": "yes" })), ("error", error)]
    {
        wire.call(1, "write_file", note("milk"));
        let form = wire.next().unwrap();
        wire.send(json!({ "id": form["id"], key: reply }));
        assert_eq!(wire.next().unwrap()["result"]["isError"], true);
    }
    assert_eq!((workspace.read("notes/a.md").as_str(), workspace.asks().len()), ("tea", 1));
}
