//! Another program holds the write lock.

use std::thread::{available_parallelism, sleep};
use std::time::Duration;

use serde_json::json;

use super::connect;
use crate::runs::column;
use crate::service::{Server, held, play, refund, text};
use crate::stores::Stage;

/// The server answers all that needs no write, for long enough that its own upkeep meets the lock.
fn assert_reads_are_answered(server: &Server, run: &str) {
    for _ in 0..10 {
        for path in ["/healthz", "/v1/runs", &format!("/v1/runs/{run}"), "/v1/approvals"] {
            server.approver.get(path).is(200);
        }
        sleep(Duration::from_millis(150));
    }
}

#[test]
fn reads_are_answered_under_the_lock_and_writes_once_it_is_released() {
    let Stage { workspace, .. } = &Stage::new(None);
    let server = Server::start(workspace);
    let (waiting, ask) = server.runner.start_asking(&play(json!([refund()])));
    let other = connect(workspace);
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    // More than the server has threads.
    let starts = (0..=available_parallelism().unwrap().get())
        .map(|_| server.runner.begin("POST", "/v1/runs", r#"{"task": "Go."}"#));
    let starts = Vec::from_iter(starts);
    let answer = server.approver.begin("POST", &format!("/v1/approvals/{ask}/approve"), "");
    assert_reads_are_answered(&server, &waiting);
    assert_eq!(column(&server.runner.items("/v1/runs"), "status"), ["waiting"]);

    other.execute_batch("ROLLBACK").unwrap();
    answer.reply().is(200);
    server.runner.until(&waiting, "finished");
    for start in starts {
        server.runner.until(&text(&start.reply().is(202).json()["run_id"]), "finished");
    }
}

#[test]
fn a_run_under_way_sends_nothing_under_the_lock_and_goes_on_once_it_is_released() {
    let stage = Stage::new(None);
    let server = Server::start(&stage.workspace);
    let id = server.runner.start(&play(json!([held(stage.post("/once"))])));
    stage.model.server.request(0);
    let other = connect(&stage.workspace);
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    stage.model.latch.open();
    assert_reads_are_answered(&server, &id);
    assert!(stage.site.visits().is_empty());

    other.execute_batch("ROLLBACK").unwrap();
    assert_eq!(server.runner.until(&id, "finished")["tool_calls"][0]["status"], "ok");
    assert_eq!(stage.site.lines(), ["POST /once"]);
}
