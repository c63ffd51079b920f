//! Starting, reloading and stopping.

use rustix::process::Signal;
use serde_json::json;

use super::{Server, eventually, held, play, refund, shop};
use crate::runs::column;

#[test]
fn sigterm_lets_a_run_finish_takes_no_new_one_and_exits_0() {
    let (workspace, model) = shop("serve: { drain_seconds: 600 }");
    let mut server = Server::start(&workspace);
    let id = server.runner.start(&play(json!([held("In time.")])));
    let events = server.runner.get(&format!("/v1/runs/{id}/events")).events();
    model.server.request(0);
    server.signal(Signal::TERM);
    server.until_it_says("Stopping");
    server.stranger.get("/healthz").is(200);
    server.stranger.get("/readyz").is(503);
    server.runner.post("/v1/runs", json!({ "task": "Late." })).refuses(503, "stopping");

    model.latch.open();
    assert_eq!(events.last().unwrap().data["final_answer"], "In time.");
    assert_eq!(server.exit(), Some(0));
}

#[test]
fn a_run_that_outlasts_the_drain_goes_on_at_the_next_start() {
    let (workspace, model) = shop("serve: { drain_seconds: 0 }");
    let mut first = Server::start(&workspace);
    let id = first.runner.start(&play(json!([held("Later.")])));
    model.server.request(0);
    first.signal(Signal::TERM);
    assert_eq!(first.exit(), Some(0));
    model.latch.open();
    assert_eq!(
        first.another(&workspace, &[]).runner.until(&id, "finished")["final_answer"],
        "Later."
    );
}

#[test]
fn a_start_that_cannot_work_says_why_and_keeps_the_first_tokens_for_later() {
    let (workspace, _model) = shop("");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    workspace.run(["serve", "--listen", &address]).exits(1).stderr_has("--listen");
    workspace.run(["serve", "--listen", "8420"]).exits(2).stderr_has("127.0.0.1:8420");
    assert!(Server::start(&workspace).tokens["run"].is_string());
}

#[test]
fn a_new_plugin_is_offered_and_a_broken_config_stops_new_runs_until_it_is_fixed() {
    let (workspace, _model) = shop("");
    let (server, config) = (Server::start(&workspace), workspace.read("paddock.yaml"));
    let workspace = workspace.guest("greeter");
    let offers = || column(&server.runner.items("/v1/tools"), "name").contains(&"greet".into());
    eventually("the new tool", || offers().then_some(()));

    workspace.write("paddock.yaml", format!("{config}rulez: []"));
    server.runner.post("/v1/runs", json!({ "task": "Go." })).refuses(503, "config");
    server.until_it_says("rulez");
    workspace.write("paddock.yaml", config);
    eventually("ready", || (server.stranger.get("/readyz").status == 200).then_some(()));
    assert_eq!(server.runner.run(json!({ "task": "Go." }))["status"], "finished");
}

#[test]
fn a_waiting_run_goes_on_under_the_stricter_policy_that_its_worker_has_loaded_since() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let (id, ask) = server.runner.start_asking(&play(json!([refund()])));
    let rule = "rules: [{ action: call, tool: refund_order, then: deny }]";
    workspace.write("paddock.yaml", workspace.read("paddock.yaml") + rule);
    server.approver.approve(&ask).is(200);
    assert_eq!(server.runner.until(&id, "finished")["tool_calls"][0]["status"], "denied");
}

#[test]
fn without_a_model_it_serves_the_rest_and_leaves_runs_to_others() {
    let (workspace, _model) = shop("serve: { max_runs: 0 }");
    let mut api = Server::start(&workspace);
    let id = api.runner.start("Go.");
    api.kill();
    let config = workspace.read("paddock.yaml").replace("max_runs: 0", "max_runs: 1");
    let (model, rest) = config.split_once('\n').unwrap();
    workspace.write("paddock.yaml", rest);
    let bare = api.another(&workspace, &[]);
    bare.until_it_says("no model is set up");
    bare.stranger.get("/readyz").is(503);
    bare.runner.post("/v1/runs", json!({ "task": "Go." })).refuses(503, "model");
    bare.approver.until(&id, "queued");
    workspace.write("paddock.yaml", format!("{model}\n{rest}"));
    bare.runner.until(&id, "finished");
}

#[test]
fn a_run_under_way_stops_for_a_broken_config_and_goes_on_under_a_stricter_one() {
    let (workspace, model) = shop("");
    let (server, config) = (Server::start(&workspace), workspace.read("paddock.yaml"));
    let search = json!({ "tool": "search_order", "args": { "order_id": "A1001" } });
    let id = server.runner.start(&play(json!([held(search)])));
    model.server.request(0);
    workspace.write("paddock.yaml", format!("{config}rulez: []"));
    server.runner.until(&id, "queued");
    workspace.write("paddock.yaml", &config);
    model.server.request(1);
    let rule = "rules: [{ action: call, tool: search_order, then: deny }]";
    workspace.write("paddock.yaml", config + rule);
    model.server.request(2);
    model.latch.open();
    assert_eq!(server.runner.until(&id, "finished")["tool_calls"][0]["status"], "denied");
}

#[test]
fn a_config_that_stops_making_an_agent_fails_no_run() {
    let (workspace, _model) = shop("");
    let (server, config) = (Server::start(&workspace), workspace.read("paddock.yaml"));
    let (id, ask) = server.runner.start_asking(&play(json!([refund()])));
    workspace.write("paddock.yaml", config.split_once('\n').unwrap().1);
    server.until_it_says("no model is set up");
    server.stranger.get("/readyz").is(503);
    server.approver.approve(&ask).is(200);
    assert_eq!(server.runner.get(&format!("/v1/runs/{id}?wait=1")).json()["status"], "waiting");
    workspace.write("paddock.yaml", config);
    assert_eq!(server.runner.get(&format!("/v1/runs/{id}?wait=120")).json()["status"], "finished");
}
