//! Several servers on one store.

use serde_json::{Value, json};

use super::{Stage, on_both};
use crate::apps::streams;
use crate::runs::{assert_has, column, post, probe};
use crate::service::{Server, eventually, held, play, refund, write};

on_both! {
    any_worker_serves_any_stream_and_any_diff,
    text_reaches_any_worker_as_it_is_written,
    a_dead_workers_run_goes_on_and_sends_nothing_twice,
    an_effect_that_died_with_its_worker_is_unknown,
    a_worker_with_another_policy_takes_no_run_until_it_is_told_to,
    a_call_under_way_keeps_its_policy_and_the_next_gets_the_new_one,
    each_run_is_driven_once,
}

impl Stage {
    /// A reply in which the probe POSTs to `path`.
    pub(super) fn post(&self, path: &str) -> Value {
        probe(json!([post(&self.site.url(path), "")]))
    }
}

fn any_worker_serves_any_stream_and_any_diff(Stage { workspace, .. }: &Stage) {
    let mut first = Server::start(workspace);
    let (id, ask) = first.runner.start_asking(&play(json!([write("notes/a.md", "new\n")])));
    let path = format!("/v1/runs/{id}/events");
    let mut seen = Vec::from_iter(first.runner.get(&path).events().take(3));
    let second = first.another(workspace, &[]);
    first.kill();

    second.runner.with("last-event-id", "999").get(&path).refuses(400, "Last-Event-ID");
    let rest = second.runner.with("last-event-id", &seen[2].id).get(&path).events();
    assert_has(&second.approver.items("/v1/approvals")[0]["diff"], "+new");
    second.approver.approve(&ask).is(200);
    seen.extend(rest);
    let end = seen.pop().unwrap();
    assert_eq!((&*end.kind, &end.data["status"]), ("end", &json!("finished")));
    let stored = workspace.run(["runs", "show", &id, "--events"]).json();
    assert_eq!(Value::from_iter(seen.into_iter().map(|event| event.data)), stored);
    assert_eq!(workspace.read("notes/a.md"), "new\n");
}

fn text_reaches_any_worker_as_it_is_written(Stage { cluster, .. }: &Stage) {
    let store = cluster.as_ref().map(|it| format!("store: {}", it.url()));
    streams::follow_on_two_workers(&store.unwrap_or_default());
}

fn a_dead_workers_run_goes_on_and_sends_nothing_twice(stage: &Stage) {
    let mut first = Server::start(&stage.workspace);
    let id = first.runner.start(&play(json!([stage.post("/one"), held(stage.post("/two"))])));
    stage.model.server.request(1);
    let second = first.another(&stage.workspace, &[]);
    first.kill();
    stage.model.latch.open();
    assert_eq!(column(&second.runner.until(&id, "finished")["tool_calls"], "status"), ["ok", "ok"]);
    assert_eq!(stage.site.lines(), ["POST /one", "POST /two"]);
}

fn an_effect_that_died_with_its_worker_is_unknown(stage: &Stage) {
    let mut first = Server::start(&stage.workspace);
    let id = first.runner.start(&play(json!([stage.post("/held")])));
    eventually("the request", || stage.site.visits().pop());
    first.kill();
    stage.model.latch.open();
    let second = first.another(&stage.workspace, &[]);
    assert_eq!(second.runner.until(&id, "finished")["tool_calls"][0]["status"], "unknown");
    assert_eq!(stage.site.lines(), ["POST /held"]);
}

fn a_worker_with_another_policy_takes_no_run_until_it_is_told_to(stage: &Stage) {
    let mut first = Server::start(&stage.workspace);
    let (id, ask) = first.runner.start_asking(&play(json!([refund()])));
    first.kill();
    stage.set("hide: [notes/a.md]");
    let other = first.another(&stage.workspace, &[]);
    other.approver.approve(&ask).is(200);
    other.until_it_says("serve --adopt");
    assert_eq!(other.runner.run(json!({ "task": "Go." }))["status"], "finished");
    assert_has(&other.runner.until(&id, "waiting")["notice"], "serve --adopt");
    other.runner.post(&format!("/v1/runs/{id}/resume"), json!({})).refuses(409, "serve --adopt");

    first.another(&stage.workspace, &["--adopt"]).runner.until(&id, "finished");
}

fn a_call_under_way_keeps_its_policy_and_the_next_gets_the_new_one(stage: &Stage) {
    let server = Server::start(&stage.workspace);
    let both = probe(json!(["/held", "/two"].map(|path| post(&stage.site.url(path), ""))));
    let id = server.runner.start(&play(json!([both, stage.post("/three")])));
    eventually("the request", || stage.site.visits().pop());
    stage.edit("action: http, then: allow", "action: call, tool: run, then: deny");
    server.until_it_says("will go on under today's");
    stage.model.latch.open();
    let calls = &server.runner.until(&id, "finished")["tool_calls"];
    assert_eq!(column(calls, "status"), ["ok", "denied"]);
    assert_eq!(stage.site.lines(), ["POST /held", "POST /two"]);
}

fn each_run_is_driven_once(stage: &Stage) {
    let first = Server::start(&stage.workspace);
    let others = [(); 2].map(|()| first.another(&stage.workspace, &[]));
    let task = |number| play(json!([stage.post(&format!("/{number}"))]));
    let ids = Vec::from_iter((0..20).map(|number| others[number % 2].runner.start(&task(number))));
    ids.iter().for_each(|id| drop(first.runner.until(id, "finished")));
    assert_eq!((stage.site.visits().len(), stage.model.server.requests().len()), (20, 40));
}
