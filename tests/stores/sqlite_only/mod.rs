//! The store as a file: its lock, its size and the disk under it.

mod full_disk;
mod locked;
mod shrinking;

use std::fs;

use rusqlite::Connection;

use crate::support::{Outcome, Workspace};

const STORE: &str = ".paddock/store.db";
const MIB: u64 = 1 << 20;

/// Opens the store as another program would.
pub(super) fn connect(workspace: &Workspace) -> Connection {
    Connection::open(workspace.path(STORE)).unwrap()
}

/// Makes a run take `bytes` more of the store.
fn pad(workspace: &Workspace, run: &str, bytes: u64) {
    let sql = format!(
        "INSERT INTO blobs SELECT key, 'padding', zeroblob({bytes}) FROM runs WHERE id = '{run}'"
    );
    assert_eq!(connect(workspace).execute(&sql, []).unwrap(), 1);
}

/// Adds a finished run that takes `bytes` of the store.
fn add_large_run(workspace: &Workspace, bytes: u64) {
    let run = workspace.run(["call", "calculate", r#"{"expression": "1"}"#, "--json"]);
    pad(workspace, run.succeeds().json()["run_id"].as_str().unwrap(), bytes);
}

/// The bytes of the store and of its write-ahead log.
fn size(workspace: &Workspace) -> u64 {
    let files = [STORE, &format!("{STORE}-wal")].map(|file| fs::metadata(workspace.path(file)));
    files.into_iter().flatten().map(|file| file.len()).sum()
}

/// Removes every run that has ended.
#[track_caller]
fn prune(workspace: &Workspace) -> Outcome {
    workspace.run(["runs", "prune", "--older-than", "0s"]).succeeds()
}
