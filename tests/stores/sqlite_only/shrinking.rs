//! `runs prune` gives space back.

use std::time::Duration;
use std::{fs, thread};

use serde_json::json;

use super::{MIB, add_large_run, connect, pad, prune, size};
use crate::runs::column;
use crate::service::{Server, play, refund, text};
use crate::stores::Stage;
use crate::support::Workspace;

const KEEPS_ITS_SIZE: &str = "keeps its size";

#[test]
fn beside_a_server_the_store_shrinks_and_hardly_grows_on_the_way() {
    let Stage { workspace, .. } = &Stage::new(None);
    let server = Server::start(workspace);
    let asking = play(json!([refund()]));
    for task in [["Go."; 16], [asking.as_str(); 16]].concat() {
        pad(workspace, &text(&server.runner.run(json!({ "task": task }))["run_id"]), 2 * MIB);
    }
    let before = size(workspace);

    let mut peak = before;
    thread::scope(|scope| {
        let pruning = scope.spawn(|| prune(workspace).stdout_has("removed 16 runs"));
        while !pruning.is_finished() {
            peak = peak.max(size(workspace));
            thread::sleep(Duration::from_millis(1));
        }
    });
    let after = size(workspace);
    assert!(peak < before + before / 4, "it grew from {before} to {peak} bytes");
    assert!(after < before - before / 3, "it went from {before} to {after} bytes");

    let asks = server.approver.items("/v1/approvals");
    assert_eq!(column(&asks, "id").len(), 16);
    server.approver.approve(&text(&asks[0]["id"])).is(200);
    server.runner.until(&text(&asks[0]["run_id"]), "finished");
}

#[test]
fn the_store_does_not_grow_while_another_program_reads_it_and_shrinks_afterwards() {
    let Stage { workspace, .. } = &Stage::new(None);
    add_large_run(workspace, 16 * MIB);
    let waiting = workspace.task(&play(json!([refund()]))).exits(3).json();
    pad(workspace, &text(&waiting["run_id"]), 16 * MIB);
    let (before, backup) = (size(workspace), connect(workspace));
    backup.execute_batch("BEGIN; CREATE TEMP TABLE copy AS SELECT * FROM runs").unwrap();

    prune(workspace).stdout_has("removed 1 run");
    assert!(size(workspace) < before + MIB, "it grew from {before} to {}", size(workspace));
    drop(backup);
    prune(workspace);
    assert!(size(workspace) < 17 * MIB, "{} bytes are left", size(workspace));
}

fn made_by_0_1_0() -> Workspace {
    let workspace = Workspace::new().folder(".", "tests/fixtures/0.1.0");
    fs::rename(workspace.path("dot-paddock"), workspace.path(".paddock")).unwrap();
    workspace
}

#[test]
fn a_store_from_0_1_0_is_rewritten_once_and_then_shrinks_beside_a_server_too() {
    let workspace = made_by_0_1_0();
    let asks = workspace.asks();
    let assert_shrinks = || {
        add_large_run(&workspace, 8 * MIB);
        prune(&workspace).never_says(KEEPS_ITS_SIZE);
        assert!(size(&workspace) < MIB, "{} bytes are left", size(&workspace));
    };
    assert_shrinks();
    let _server = Server::start(&workspace);
    assert_shrinks();

    assert_eq!(workspace.asks(), asks);
    let check = connect(&workspace).query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(check, Ok("ok".to_owned()));
}

#[test]
fn a_store_from_0_1_0_keeps_its_size_while_a_server_has_it_and_prune_says_so() {
    let workspace = made_by_0_1_0();
    add_large_run(&workspace, 8 * MIB);
    let mut server = Server::start(&workspace);
    prune(&workspace).stderr_has(KEEPS_ITS_SIZE);
    assert!(size(&workspace) > 8 * MIB);

    server.kill();
    prune(&workspace).stdout_has("removed 0 runs").never_says(KEEPS_ITS_SIZE);
    assert!(size(&workspace) < MIB, "{} bytes are left", size(&workspace));
}
