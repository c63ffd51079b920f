//! A run whose record is damaged holds up no other.

use serde_json::json;

use super::{Stage, on_both};
use crate::runs::{assert_has, column};
use crate::service::{Server, play, refund, text, write};

on_both! {
    a_damaged_run_in_the_queue_is_set_aside_and_those_behind_it_go_on,
    a_damaged_run_is_shown_as_far_as_it_can_be_read,
    a_damaged_run_can_be_cancelled_and_then_pruned,
    the_server_lists_the_asks_that_can_be_read_and_logs_the_rest,
    the_command_line_lists_the_asks_that_can_be_read_and_warns_of_the_rest,
    an_ask_whose_changes_cannot_be_read_takes_no_answer,
}

impl Stage {
    fn cut_last_event(&self, run: &str) {
        let place = format!("SELECT (key << 32) + events - 1 FROM runs WHERE id = '{run}'");
        self.sql(&format!(
            "UPDATE events SET record = substr(record, 1, 20) WHERE place = ({place})"
        ));
    }

    fn cut_blobs(&self, run: &str) {
        let key = format!("SELECT key FROM runs WHERE id = '{run}'");
        self.sql(&format!("UPDATE blobs SET bytes = substr(bytes, 1, 8) WHERE run = ({key})"));
    }

    /// Leaves four runs waiting to write, and damages the middle two in different ways.
    /// Returns the ids of the sound runs, and of the damaged ones.
    fn sound_and_damaged_asks(&self) -> ([String; 2], [String; 2]) {
        let [first, cut_blob, cut_event, last] = ["1", "2", "3", "4"].map(|content| {
            let run = self.workspace.task(&play(json!([write("notes/a.md", content)])));
            text(&run.exits(3).json()["run_id"])
        });
        self.cut_blobs(&cut_blob);
        self.cut_last_event(&cut_event);
        ([first, last], [cut_blob, cut_event])
    }

    #[track_caller]
    fn prune(&self) -> u64 {
        let pruned = self.workspace.run(["runs", "prune", "--older-than", "0s", "--json"]);
        pruned.succeeds().json()["pruned"].as_u64().unwrap()
    }
}

fn damaged(run: &str) -> String {
    format!("run {run} is damaged")
}

fn a_damaged_run_in_the_queue_is_set_aside_and_those_behind_it_go_on(stage: &Stage) {
    stage.set("serve: { max_runs: 0 }");
    let server = Server::start(&stage.workspace);
    let [cut, behind] = ["First.", "Second."].map(|task| server.runner.start(task));
    stage.cut_last_event(&cut);
    stage.edit("max_runs: 0", "max_runs: 1");

    server.runner.until(&behind, "finished");
    let run = server.runner.until(&cut, "failed");
    assert_eq!(run["task"], "First.");
    assert_has(&run["error"], &damaged(&cut));
    server.until_it_says(&damaged(&cut));
    stage.workspace.run(["runs", "show", &cut]).succeeds().stdout_has(&damaged(&cut));
    server.runner.post(&format!("/v1/runs/{cut}/cancel"), json!({})).is(409);
    assert_eq!(stage.prune(), 2);
}

fn a_damaged_run_is_shown_as_far_as_it_can_be_read(stage: &Stage) {
    let server = Server::start(&stage.workspace);
    let sum = json!({ "tool": "calculate", "args": { "expression": "6 * 7" } });
    let id = text(&server.runner.run(json!({ "task": play(json!([sum])) }))["run_id"]);
    stage.cut_last_event(&id);

    let served = server.runner.get(&format!("/v1/runs/{id}")).is(200).json();
    let timeline = server.runner.get(&format!("/v1/runs/{id}/timeline")).is(200).json();
    for run in [served, timeline, stage.workspace.shown()] {
        assert_eq!(column(&run["tool_calls"], "name"), ["calculate"]);
        assert_has(&run["error"], &damaged(&id));
    }
}

fn a_damaged_run_can_be_cancelled_and_then_pruned(stage: &Stage) {
    let server = Server::start(&stage.workspace);
    let (id, _) = server.runner.start_asking(&play(json!([refund()])));
    stage.cut_last_event(&id);

    server.runner.post(&format!("/v1/runs/{id}/cancel"), json!({})).is(202);
    assert_eq!(column(&server.runner.items("/v1/runs"), "status"), ["cancelled"]);
    assert_eq!(server.approver.items("/v1/approvals"), json!([]));
    assert_eq!(stage.prune(), 1);
}

fn the_server_lists_the_asks_that_can_be_read_and_logs_the_rest(stage: &Stage) {
    let (sound, broken) = stage.sound_and_damaged_asks();
    let server = Server::start(&stage.workspace);
    let asks = server.approver.items("/v1/approvals");
    assert_eq!(column(&asks, "run_id"), sound);
    broken.iter().for_each(|run| server.until_it_says(&damaged(run)));
    server.approver.approve(&text(&asks[1]["id"])).is(200);
}

fn the_command_line_lists_the_asks_that_can_be_read_and_warns_of_the_rest(stage: &Stage) {
    let (sound, broken) = stage.sound_and_damaged_asks();
    let listed = stage.workspace.run(["approvals", "list", "--json"]).succeeds();
    assert_eq!(column(&listed.json(), "run_id"), sound);
    broken.iter().for_each(|run| assert_has(&listed.stderr, &damaged(run)));
}

fn an_ask_whose_changes_cannot_be_read_takes_no_answer(stage: &Stage) {
    let [sound, broken] = ["1", "2"].map(|content| {
        stage.workspace.task(&play(json!([write("notes/a.md", content)]))).exits(3).json()
    });
    let (run, ask) = (text(&broken["run_id"]), text(&broken["approvals"][0]));
    stage.cut_blobs(&run);
    for answer in ["approve", "deny"] {
        stage.workspace.run(["approvals", answer, &ask]).exits(1).stderr_has(&damaged(&run));
    }
    stage.workspace.run(["runs", "show", &run]).succeeds().stdout_has("not answered");
    stage.workspace.run(["approvals", "approve", &text(&sound["approvals"][0])]).succeeds();
}
