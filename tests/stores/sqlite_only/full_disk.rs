//! The disk under the store is full.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::{MIB, add_large_run, prune, size};
use crate::runs::{assert_has, column, probe};
use crate::service::{Server, eventually, play};
use crate::stores::Stage;
use crate::support::{Outcome, Workspace};

const RESERVE: &str = ".paddock/store.reserve";

/// A file system of 32 MiB for a workspace's state, until this is dropped.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount(workspace: &Workspace) -> Self {
        let folder = workspace.path(".paddock");
        fs::create_dir(&folder).unwrap();
        let flags = ["-t", "tmpfs", "-o", "size=32m", "tmpfs"];
        Outcome::from(Command::new("mount").args(flags).arg(&folder).output().unwrap()).succeeds();
        Self(folder)
    }

    fn fill(&self) {
        let mut filler = File::create(self.0.join("filler")).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// Starts runs until one is refused, since the first few may fit into the store's files.
fn start_until_refused(server: &Server) {
    let wish = json!({ "task": "Go. ".repeat(4000) });
    let mut replies = (0..1000).map(|_| server.runner.post("/v1/runs", wish.clone()));
    replies.find(|reply| reply.status != 202).unwrap().is(503);
}

#[test]
fn a_server_that_cannot_store_a_run_is_not_ready() {
    let stage = Stage::new(None);
    stage.set("serve: { max_runs: 0 }");
    stage.workspace.tools();
    let workspace = stage.workspace.max_file_bytes(MIB);
    let server = Server::start(&workspace);
    server.stranger.get("/readyz").is(200);

    start_until_refused(&server);
    server.stranger.get("/readyz").is(503);
    server.stranger.get("/healthz").is(200);
}

#[test]
fn a_run_that_cannot_be_saved_gives_the_id_to_resume_it_by() {
    let Stage { workspace, site, model: _model, .. } = Stage::new(None);
    workspace.call_tool("echo", json!({ "text": "Compiled." })).succeeds();
    let large =
        json!({ "op": "http", "method": "POST", "url": site.url("/"), "body_size": 2 * MIB });
    let workspace = workspace.max_file_bytes(MIB);
    let failed = workspace.task(&play(json!([probe(json!([large]))]))).exits(1).json();
    assert_eq!(failed["status"], "failed");
    assert_has(&failed["error"], "free some space");

    let workspace = workspace.max_file_bytes(1024 * MIB);
    let id = failed["run_id"].as_str().unwrap_or_else(|| panic!("no id in {failed:#}"));
    assert_eq!(workspace.run(["resume", id, "--json"]).succeeds().statuses(), ["ok"]);
    assert_eq!(site.lines(), ["POST /"]);
}

#[test]
#[ignore = "needs the right to mount a tmpfs"]
fn prune_frees_a_full_disk() {
    let Stage { workspace, .. } = &Stage::new(None);
    let disk = SmallDisk::mount(workspace);
    (0..8).for_each(|_| add_large_run(workspace, 2 * MIB));
    disk.fill();
    workspace.task("Go.").exits(1).stderr_has("paddock runs prune");

    prune(workspace).stdout_has("removed 8 runs");
    assert!(size(workspace) < MIB, "{} bytes are left", size(workspace));
    workspace.task("Go.").succeeds();
}

#[test]
#[ignore = "needs the right to mount a tmpfs"]
fn a_server_on_a_full_disk_is_ready_again_after_prune() {
    let stage = Stage::new(None);
    let (workspace, disk) = (&stage.workspace, SmallDisk::mount(&stage.workspace));
    let server = Server::start(workspace);
    (0..8).for_each(|_| add_large_run(workspace, 2 * MIB));
    eventually("the reserve", || workspace.has(RESERVE).then_some(()));
    disk.fill();
    start_until_refused(&server);
    server.stranger.get("/readyz").is(503);

    prune(workspace);
    server.stranger.get("/readyz").is(200);
    assert_eq!(server.runner.run(json!({ "task": "Go." }))["status"], "finished");
    eventually("the runs that the full disk held up", || {
        let statuses = column(&server.runner.items("/v1/runs?limit=200"), "status");
        statuses.iter().all(|status| status == "finished").then_some(())
    });
}
