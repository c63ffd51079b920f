//! `kill -9`, a full disk and a damaged store.

use std::process::Stdio;
use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{assert_has, column, ops, post, probe, stepping, with_script, with_server};
use crate::model_server::{ModelServer, Response};
use crate::service::eventually;
use crate::site::Site;
use crate::support::{Outcome, Workspace};

/// A run that writes files, then POSTs twice and writes in one call, then writes again.
fn eventful(site: &Site) -> Workspace {
    let replies = json!([
        probe(
            json!([{ "op": "append", "path": "out/a", "text": "1" }, { "op": "write", "path": "out/b", "text": "1" }])
        ),
        probe(
            json!([post(&site.url("/one"), "{random}"), post(&site.url("/two"), "{now}"), { "op": "append", "path": "out/a", "text": "2" }])
        ),
        probe(
            json!([{ "op": "rename", "from": "out/b", "to": "out/c" }, { "op": "append", "path": "out/a", "text": "3" }])
        ),
        "Done.",
    ]);
    let config = format!(
        "public: [out]
plugins: {{ probe: {{ write: [out], http: [{}] }} }}
rules: [{{ action: write, then: allow }}, {{ action: http, then: allow }}]",
        site.grant()
    );
    with_script(replies, &config).guest("probe").file("out/a", "0")
}

/// Carries on after a kill, checks the result, and says whether an effect ended as unknown.
#[track_caller]
fn recover(workspace: &Workspace, site: &Site, when: &str) -> bool {
    let recorded = workspace.run(["runs", "list", "--json"]).succeeds().json() != json!([]);
    let whole = (workspace.read("out/a"), workspace.has("out/b"), workspace.has("out/c"));
    assert!(
        matches!(
            (&*whole.0, whole.1, whole.2),
            ("0", false, false) | ("01" | "012", true, false) | ("0123", false, true)
        ),
        "{when}: {whole:?}"
    );

    let statuses =
        if recorded { workspace.resume() } else { workspace.task("Go.") }.succeeds().statuses();
    let (sent, unknown) = (site.lines(), statuses[1] == "unknown");
    if unknown {
        assert_eq!(statuses, ["ok", "unknown", "ok"], "{when}");
        assert_eq!(sent, ["POST /one", "POST /two"][..sent.len()], "{when}");
        assert_eq!(workspace.read("out/a"), "013", "{when}");
    } else {
        assert_eq!(statuses, ["ok"; 3], "{when}");
        assert_eq!(sent, ["POST /one", "POST /two"], "{when}");
        assert_eq!(workspace.read("out/a"), "0123", "{when}");
    }
    assert_eq!(std::fs::read_dir(workspace.path("out")).unwrap().count(), 2, "{when}");
    unknown
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no kill points")]
fn a_run_survives_a_kill_at_every_event() {
    let mut unknown = 0;
    for point in 1.. {
        let site = Site::start();
        let workspace = eventful(&site);
        let killed = workspace
            .command(["run", "Go."])
            .env("PADDOCK_KILL_AT", point.to_string())
            .output()
            .unwrap();
        if killed.status.success() {
            assert!(point > 40, "only {point} points");
            break;
        }
        assert_eq!(killed.status.code(), None, "{}", Outcome::from(killed.clone()));
        unknown += usize::from(recover(&workspace, &site, &format!("point {point}")));
    }
    // For each POST: once it is on record as leaving, and once its reply is in but not on record.
    assert_eq!(unknown, 4);
}

#[test]
fn a_run_survives_a_kill_at_random_moments() {
    let mut rng = StdRng::seed_from_u64(6);
    let unbroken = eventful(&Site::start());
    unbroken.tools();
    let started = Instant::now();
    unbroken.task("Go.").succeeds();
    let length = started.elapsed();
    for round in 0..15 {
        let site = Site::start();
        let workspace = eventful(&site);
        let mut child = workspace
            .command(["run", "Go."])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(length.mul_f64(rng.random()));
        child.kill().unwrap();
        child.wait().unwrap();
        recover(&workspace, &site, &format!("round {round}"));
    }
}

#[test]
fn a_run_whose_process_is_alive_cannot_be_taken_and_one_whose_process_died_can() {
    let server = ModelServer::start([Response::events([]).stalling(), Response::answer("Back.")]);
    let workspace = with_server(&server, "");
    let mut child = workspace.command(["run", "Go."]).stderr(Stdio::null()).spawn().unwrap();
    server.request(0);
    workspace.resume().exits(1).stderr_has("another process");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(
        workspace.run(["runs", "list", "--status", "interrupted", "--json"]).json()[0]["task"],
        "Go."
    );
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "Back.");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no kill points")]
fn a_run_that_only_reads_survives_a_kill_at_every_event() {
    let read = json!({ "tool": "read_file", "args": { "path": "a.txt" } });
    for point in 1.. {
        let workspace =
            with_script(json!([read, "Done."]), "plugins: { files: { read: [a.txt] } }")
                .file("a.txt", "the text");
        let mut run = workspace.command(["run", "Go."]);
        if run.env("PADDOCK_KILL_AT", point.to_string()).output().unwrap().status.success() {
            return assert!(point > 10, "only {point} points");
        }
        if workspace.run(["runs", "list", "--json"]).json() != json!([]) {
            assert_eq!(workspace.resume().succeeds().statuses(), ["ok"], "point {point}");
            assert_eq!(workspace.observations(), ["the text"], "point {point}");
        }
    }
}

#[test]
fn the_reply_behind_a_slow_read_is_saved_while_it_runs() {
    let sleep = ops(json!([{ "op": "sleep", "ms": 600_000 }]));
    let server = ModelServer::start([Response::call("run_read_only", sleep)]);
    let workspace = with_server(&server, "plugins: { probe: }").guest("probe");
    let mut child = workspace.command(["run", "Go."]).stderr(Stdio::null()).spawn().unwrap();
    server.request(0);
    let call = eventually("the call is on record", || workspace.shown()["calls"].get(0).cloned());
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(call["observation"].as_str().unwrap_or_default(), "", "{call}");
}

#[test]
fn a_read_is_saved_before_its_summary_is_asked_for() {
    let read = Response::call("read_file", json!({ "path": "a.txt" }));
    let server = stepping([read], |_| Response::events([]).stalling());
    let config = "plugins: { files: { read: [a.txt] } }
context: { max_context_tokens: 4000, long_results: summarise }";
    let workspace = with_server(&server, config).file("a.txt", "word ".repeat(2000));
    let mut child = workspace.command(["run", "Go."]).stderr(Stdio::null()).spawn().unwrap();
    assert!(super::is_aside(&server.request(1)));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(column(&workspace.shown()["calls"], "status"), ["ok"]);
}

#[test]
fn a_full_disk_gives_a_clear_error_and_no_unrecorded_effect() {
    let site = Site::start();
    let workspace = eventful(&site);
    workspace.call_tool("echo", json!({ "text": "warm" })).succeeds();
    // The limit on a file's size stands in for the disk. The request's record is what passes it.
    let large = ops(
        json!([{ "op": "http", "method": "POST", "url": site.url("/"), "body_size": 4_000_000 }]),
    );
    let paddock = workspace.command(["call", "run", &large.to_string()]);
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 4000; exec \"$@\"", "sh"])
        .arg(paddock.get_program())
        .args(paddock.get_args());
    limited
        .current_dir(workspace.path(""))
        .envs(paddock.get_envs().filter_map(|(name, value)| Some((name, value?))));

    Outcome::from(limited.output().unwrap()).exits(1).stderr_has("free some space");
    assert!(site.visits().is_empty());
    workspace.call_tool("run", large).succeeds();
    assert_eq!(site.visits().len(), 1);
}

#[test]
fn a_damaged_store_stops_everything_before_any_effect() {
    let site = Site::start();
    let workspace = eventful(&site).file(".paddock/store.db", "this is no database ".repeat(500));
    workspace.task("Go.").exits(1).stderr_has("damaged").stderr_has("store.db");
    assert!(site.visits().is_empty() && !workspace.has("out/b"));
}

#[test]
fn a_run_that_has_lost_an_event_is_not_resumed() {
    let workspace = Workspace::new();
    workspace.call_tool("write_file", json!({ "path": "a", "content": "x" })).exits(3);
    let store = rusqlite::Connection::open(workspace.path(".paddock/store.db")).unwrap();
    store.execute("DELETE FROM events WHERE place % (1 << 32) = 2", []).unwrap();
    assert_has(&workspace.resume().exits(1).json()["error"], "damaged");
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let workspace = Workspace::new();
    workspace.call_tool("calculate", json!({ "expression": "1" })).succeeds();
    let path = workspace.path(".paddock/store.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&path).unwrap();
    workspace
        .call_tool("calculate", json!({ "expression": "1" }))
        .exits(1)
        .stderr_has("newer version");
    workspace.run(["runs", "prune"]).exits(1).stderr_has("newer version");
    assert_eq!(std::fs::read(&path).unwrap(), before);
}
