//! The runs and asks of one server.

use std::thread;

use serde_json::json;

use super::{Stage, on_both};
use crate::runs::{assert_has, column};
use crate::service::{Server, held, play, refund, text};

on_both! {
    an_idempotency_key_starts_one_run,
    a_repeated_request_gets_its_run_though_its_workflow_has_broken_since,
    lists_are_paged_and_filtered,
    a_session_goes_on,
    of_two_answers_at_once_one_counts,
    an_ask_that_expires_lets_its_run_go_on,
    a_run_is_cancelled_wherever_it_stands_and_can_be_resumed,
    the_overview_keeps_earlier_versions,
}

fn an_idempotency_key_starts_one_run(Stage { workspace, .. }: &Stage) {
    let server = Server::start(workspace);
    let (keyed, body) = (server.runner.with("idempotency-key", "k"), json!({ "task": "Go." }));
    let replies = thread::scope(|scope| {
        let sent = [(); 4].map(|()| scope.spawn(|| keyed.post("/v1/runs", body.clone())));
        sent.map(|reply| reply.join().unwrap())
    });
    assert_eq!(replies.iter().filter(|reply| reply.status == 202).count(), 1);
    let [id] = column(&server.runner.items("/v1/runs"), "run_id").try_into().unwrap();
    assert!(replies.into_iter().all(|reply| reply.json()["run_id"] == id));
    keyed.post("/v1/runs", json!({ "task": "Else." })).refuses(409, "another body");
    server
        .client(workspace, "other", "run")
        .with("idempotency-key", "k")
        .post("/v1/runs", body)
        .is(202);
}

fn a_repeated_request_gets_its_run_though_its_workflow_has_broken_since(stage: &Stage) {
    stage
        .workspace
        .write("workflows/one.yaml", "stages: [{ name: a, instruction: Go., tools: [] }]");
    let server = Server::start(&stage.workspace);
    let wish = json!({ "task": "Go.", "workflow": "one" });
    let send = |key| server.runner.with("idempotency-key", key).post("/v1/runs", wish.clone());
    let id = send("k").is(202).json()["run_id"].take();
    stage.workspace.write("workflows/one.yaml", "stagez: []");
    assert_eq!(send("k").is(200).json()["run_id"], id);
    send("other").is(400);
}

fn lists_are_paged_and_filtered(Stage { workspace, .. }: &Stage) {
    let server = Server::start(workspace);
    let (mut runs, asks): (Vec<_>, Vec<_>) =
        (0..3).map(|_| server.runner.start_asking(&play(json!([refund()])))).unzip();
    runs.reverse();
    server.runner.run(json!({ "task": "Go." }));
    for (list, key, all) in [("runs?status=waiting&", "run_id", runs), ("approvals?", "id", asks)] {
        let first = server.approver.get(&format!("/v1/{list}limit=2")).json();
        let next = format!("/v1/{list}limit=2&cursor={}", text(&first["next_cursor"]));
        let second = server.approver.get(&next).json();
        assert_eq!([column(&first["items"], key), column(&second["items"], key)].concat(), all);
        assert!(second["next_cursor"].is_null());
    }
}

fn a_session_goes_on(Stage { workspace, model, .. }: &Stage) {
    let server = Server::start(workspace);
    for task in ["I am Ada.", "Who am I?"] {
        server.runner.run(json!({ "task": task, "session": "one" }));
    }
    assert_has(model.server.request(1).task(), "I am Ada.");
    assert_eq!(
        column(&server.runner.items("/v1/runs?session=one"), "task"),
        ["Who am I?", "I am Ada."]
    );
}

fn of_two_answers_at_once_one_counts(Stage { workspace, .. }: &Stage) {
    let server = Server::start(workspace);
    let (id, ask) = server.runner.start_asking(&play(json!([refund()])));
    let answer = |verb| server.approver.post(&format!("/v1/approvals/{ask}/{verb}"), json!({}));
    let statuses = thread::scope(|scope| {
        ["approve", "deny"]
            .map(|verb| scope.spawn(move || answer(verb)))
            .map(|it| it.join().unwrap().status)
    });
    let call = server.runner.until(&id, "finished")["tool_calls"][0]["status"].take();
    assert_eq!(statuses, if call == "ok" { [200, 409] } else { [409, 200] });
}

fn an_ask_that_expires_lets_its_run_go_on(stage: &Stage) {
    stage.set("approvals: { expire_seconds: 1 }");
    let server = Server::start(&stage.workspace);
    let id = server.runner.start(&play(json!([refund()])));
    assert_eq!(server.runner.until(&id, "finished")["tool_calls"][0]["status"], "denied");
    server.approver.approve(&format!("{id}-1")).refuses(409, "expired");
}

fn a_run_is_cancelled_wherever_it_stands_and_can_be_resumed(stage: &Stage) {
    stage.set("serve: { max_runs: 1 }");
    let server = Server::start(&stage.workspace);
    let (waiting, ask) = server.runner.start_asking(&play(json!([refund()])));
    let running = server.runner.start(&play(json!([held("Done.")])));
    stage.model.server.request(1);
    let queued = server.runner.start("Go.");
    let steer = |id: &str, verb| server.runner.post(&format!("/v1/runs/{id}/{verb}"), json!({}));
    steer(&running, "resume").refuses(409, "goes on by itself");
    for id in [&queued, &waiting, &running] {
        steer(id, "cancel").is(202);
        server.runner.until(id, "cancelled");
    }
    assert_eq!(server.approver.items("/v1/approvals"), json!([]));
    server.approver.approve(&ask).refuses(409, "cancelled");

    stage.model.latch.open();
    for (id, status) in [(&queued, "finished"), (&running, "finished"), (&waiting, "waiting")] {
        steer(id, "resume").is(202);
        server.runner.until(id, status);
    }
    server.approver.approve(&ask).is(200);
    server.runner.until(&waiting, "finished");
    steer(&waiting, "cancel").refuses(409, "nothing to cancel");
    steer(&waiting, "resume").refuses(409, "same session");
}

fn the_overview_keeps_earlier_versions(stage: &Stage) {
    let server = Server::start(&stage.workspace);
    server.runner.run(json!({ "task": "Go." }));
    stage.set("context: { max_context_tokens: 9000 }");
    for _ in 0..2 {
        server.runner.run(json!({ "task": "Go." }));
    }
    let releases = server.approver.get("/v1/overview").json()["releases"].take();
    let shown = releases.as_array().unwrap().iter().map(|it| json!([it["role"], it["finished"]]));
    assert_eq!(Vec::from_iter(shown), [json!(["working", 2]), json!([null, 1])]);
}
