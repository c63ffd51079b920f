//! What each released version stored still opens, and what waited in it goes on.

use std::fs;

use serde_json::Value;

use crate::runs::column;
use crate::support::{Workspace, names_in};

/// Each saved workspace. See `scripts/make-fixtures`.
fn saved() -> Vec<Workspace> {
    let versions = names_in("tests/fixtures");
    assert!(!versions.is_empty());
    let open = |version: &String| {
        let workspace = Workspace::new().folder(".", &format!("tests/fixtures/{version}"));
        fs::rename(workspace.path("dot-paddock"), workspace.path(".paddock")).unwrap();
        workspace
    };
    versions.iter().map(open).collect()
}

/// Whether `now` has all that `then` had. A later version may add keys.
fn keeps(then: &Value, now: &Value) -> bool {
    match (then, now) {
        (Value::Object(then), _) => then.iter().all(|(key, value)| keeps(value, &now[key])),
        (Value::Array(then), Value::Array(now)) => {
            then.len() == now.len() && then.iter().zip(now).all(|(then, now)| keeps(then, now))
        }
        _ => then == now,
    }
}

#[test]
fn the_config_the_lock_and_the_store_open_whole() {
    for workspace in saved() {
        let lock = workspace.read("paddock.lock");
        workspace.run(["policy", "check"]).succeeds().never_says("warning");
        let plugins = workspace.run(["plugin", "list", "--json"]).json();
        assert_eq!(column(&plugins, "status"), ["standard", "pinned", "pinned"]);
        assert_eq!(workspace.read("paddock.lock"), lock);
        for list in ["runs", "approvals"] {
            let then = serde_json::from_str(&workspace.read(&format!("{list}.json"))).unwrap();
            let now = workspace.run([list, "list", "--json"]).succeeds().json();
            assert!(keeps(&then, &now), "{then:#}\n{now:#}");
        }
        for id in column(&workspace.run(["runs", "list", "--json"]).json(), "run_id") {
            workspace.run(["runs", "show", &id, "--full"]).succeeds();
        }
        workspace.run(["tokens", "list"]).stdout_has("auditor");
        workspace.run(["approvals", "remembered"]).stdout_has("notes/drafts");
        workspace.run(["release", "status"]).stdout_has("first");
        workspace.run(["eval", "suite.yaml", "--baseline", "baseline.json"]).succeeds();
    }
}

#[test]
fn a_diff_that_waited_lands_and_one_that_landed_is_undone() {
    for workspace in saved() {
        let ask = workspace.asks().into_iter().find(|ask| ask["action"] == "write").unwrap();
        workspace.write("script.yaml", "[a, b, c, Done.]");
        workspace.run(["approvals", "approve", ask["id"].as_str().unwrap()]).succeeds();
        workspace.run(["resume", ask["run_id"].as_str().unwrap()]).succeeds();
        assert_eq!(workspace.read("notes/hours.md"), "The shop opens at ten.\n");

        let runs = workspace.run(["runs", "list", "--json"]).json();
        let wrote = column(&runs, "task").iter().position(|it| it.starts_with("write_file"));
        workspace.run(["runs", "undo", &column(&runs, "run_id")[wrote.unwrap()]]).succeeds();
        assert!(!workspace.has("notes/drafts/a.md"));
    }
}

#[test]
fn every_run_replays_exactly() {
    for workspace in saved() {
        let replay =
            |id: &String| workspace.run(["runs", "replay", id, "--json"]).succeeds().json();
        let ids = column(&workspace.run(["runs", "list", "--json"]).json(), "run_id");
        let requests = ids.iter().map(|id| replay(id)["same_requests"].as_u64().unwrap());
        assert!(requests.sum::<u64>() > 0);
    }
}
