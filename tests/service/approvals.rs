//! Answering asks. What also depends on the store is in [`crate::stores`].

use serde_json::json;

use super::{Server, held, play, refund, shop, write};
use crate::runs::assert_has;

#[test]
fn a_denial_reaches_the_model_and_the_record_says_who() {
    let (workspace, model) = shop("");
    let server = Server::start(&workspace);
    let (id, ask) = server.runner.start_asking(&play(json!([refund()])));
    let shown = &server.approver.items("/v1/approvals")[0];
    assert_eq!([&shown["id"], &shown["args"]], [&json!(ask), &refund()["args"]]);

    let deny = format!("/v1/approvals/{ask}/deny");
    server.approver.post(&deny, json!({ "reason": "长".repeat(2001) })).refuses(400, "2000");
    let denied = server.approver.post(&deny, json!({ "reason": "长".repeat(2000) })).is(200).json();
    assert_eq!(denied["decided"]["by"], "token first-approver (API)");
    assert_eq!(server.runner.until(&id, "finished")["tool_calls"][0]["status"], "denied");
    assert_has(model.server.request(1).texts("tool")[0], "长长");
    server.approver.approve(&ask).refuses(409, "already denied");
    server.approver.approve("nothing-1").refuses(404, "there is no approval");
    assert_eq!(server.approver.items("/v1/approvals"), json!([]));
}

#[test]
fn only_an_ask_with_a_scope_can_be_remembered() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let task = play(json!([write("notes/b.md", "1"), write("notes/c.md", "2"), refund()]));
    let (id, ask) = server.runner.start_asking(&task);
    let remember = |ask: &str| {
        server.approver.post(&format!("/v1/approvals/{ask}/approve"), json!({ "remember": "run" }))
    };
    remember(&ask).is(200);
    let next = super::eventually("the next ask", || {
        server.approver.items("/v1/approvals")[0]["id"].as_str().map(str::to_owned)
    });
    assert_eq!(workspace.read("notes/c.md"), "2");
    remember(&next).refuses(400, "asked every time");
    workspace.run(["approvals", "approve", &next]).succeeds().stderr_has("paddock serve");
    server.runner.until(&id, "finished");
}

#[test]
fn an_ask_from_the_command_line_can_be_answered_but_its_run_is_left_there() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let run = workspace.task(&play(json!([refund()]))).exits(3).json();
    server.approver.approve(run["approvals"][0].as_str().unwrap()).is(200);
    let cancel = format!("/v1/runs/{}/cancel", run["run_id"].as_str().unwrap());
    server.approver.post(&cancel, json!({})).refuses(409, "not started through the API");
    assert_eq!(workspace.resume().succeeds().statuses(), ["ok"]);
}

#[test]
fn no_front_end_answers_the_ask_of_a_cancelled_run_until_it_is_resumed() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let (id, ask) = server.runner.start_asking(&play(json!([write("notes/b.md", "1")])));
    server.runner.post(&format!("/v1/runs/{id}/cancel"), json!({})).is(202);
    server.runner.until(&id, "cancelled");

    server.approver.approve(&ask).refuses(409, "was cancelled");
    for answer in
        [&["approve", &ask, "--remember", "always"][..], &["approve", &ask], &["deny", &ask]]
    {
        workspace.run([&["approvals"], answer].concat()).exits(1).stderr_has("was cancelled");
    }
    assert_eq!(workspace.run(["approvals", "remembered", "--json"]).json(), json!([]));

    server.runner.post(&format!("/v1/runs/{id}/resume"), json!({})).is(202);
    server.runner.until(&id, "waiting");
    workspace.run(["approvals", "approve", &ask]).succeeds();
    server.runner.until(&id, "finished");
    assert_eq!(workspace.read("notes/b.md"), "1");
}

#[test]
fn a_run_that_the_command_line_has_resumed_cannot_be_cancelled_through_the_api() {
    let (workspace, model) = shop("");
    let server = Server::start(&workspace);
    let id = server.runner.start(&play(json!([held("Done.")])));
    let cancel = || server.runner.post(&format!("/v1/runs/{id}/cancel"), json!({}));
    model.server.request(0);
    cancel().is(202);
    server.runner.until(&id, "cancelled");

    std::thread::scope(|scope| {
        let resumed = scope.spawn(|| workspace.run(["resume", &id]));
        model.server.request(1);
        let refusal = cancel();
        model.latch.open();
        refusal.refuses(409, "resumed outside the API");
        resumed.join().unwrap().succeeds().stdout_has("Done.");
    });
}
