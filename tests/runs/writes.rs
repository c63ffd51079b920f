//! Staged writes, from the diff to its undoing.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{assert_has, ops, with_script};
use crate::support::Workspace;

const ALLOW: &str = "rules: [{ action: write, then: allow }]";

fn notes(more: &str) -> Workspace {
    let config =
        format!("plugins: {{ probe: {{ write: [notes] }}, files: {{ write: [notes] }} }}\n{more}");
    Workspace::new().config(&config).guest("probe").file("notes/a.md", "one\ntwo\n")
}

fn write(path: &str, content: &str) -> serde_json::Value {
    json!({ "path": path, "content": content })
}

#[test]
fn the_person_sees_the_real_diff_and_nothing_lands_before_the_yes() {
    let workspace = notes("").file("notes/old.md", "moved").file("notes/logo.png", [0xff, 0xfe, 0]);
    let list = json!([
        { "op": "write", "path": "notes/a.md", "text": "one\n2\u{1b}[2J\n" },
        { "op": "write", "path": "notes/new.md", "text": "fresh\n" },
        { "op": "rename", "from": "notes/old.md", "to": "notes/kept.md" },
        { "op": "remove_file", "path": "notes/logo.png" },
    ]);
    workspace.call_tool("run", ops(list)).exits(3);
    let listed = workspace.run(["approvals", "list"]).never_says("\u{1b}");
    let lines = [
        "changed notes/a.md",
        "│ -two",
        "│ +2",
        "created notes/new.md",
        "│ +fresh",
        "moved notes/old.md -> notes/kept.md",
        "deleted notes/logo.png (binary, 3 bytes)",
    ];
    lines.iter().for_each(|line| assert_has(&listed.stdout, line));
    assert!(!workspace.has("notes/new.md") && workspace.has("notes/logo.png"));

    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(
        (workspace.read("notes/new.md"), workspace.read("notes/kept.md")),
        ("fresh\n".into(), "moved".into())
    );
    assert!(!workspace.has("notes/logo.png"));
}

#[test]
fn a_refused_diff_and_a_failed_call_leave_nothing() {
    let workspace = notes("");
    workspace.call_tool("write_file", write("notes/a.md", "gone")).exits(3);
    workspace.answer(&["deny"]);
    assert_eq!(workspace.resume().exits(1).statuses(), ["denied"]);
    assert_eq!(workspace.read("notes/a.md"), "one\ntwo\n");

    let workspace = notes(ALLOW);
    for end in ["fail", "panic"] {
        workspace
            .call_tool(
                "run",
                ops(json!([{ "op": "write", "path": "notes/b.md", "text": "x" }, { "op": end }])),
            )
            .exits(1);
        assert!(!workspace.has("notes/b.md"));
    }
}

#[test]
fn an_edit_made_while_the_diff_waited_stays() {
    let workspace = notes("");
    workspace.call_tool("write_file", write("notes/a.md", "the agent's")).exits(3);
    workspace.answer(&["approve"]);
    workspace.write("notes/a.md", "the person's");
    workspace.resume().exits(1).stderr_has("changed notes/a.md in the meantime");
    assert_eq!(workspace.read("notes/a.md"), "the person's");
}

#[test]
fn the_strictest_path_decides_the_whole_diff() {
    let rules = "rules:\n- { action: write, then: allow }\n- { action: write, when: \"path.endsWith('.sh')\", then: deny, reason: No scripts }";
    let workspace = notes(rules);
    let both = json!([{ "op": "write", "path": "notes/b.md", "text": "x" }, { "op": "write", "path": "notes/c.sh", "text": "x" }]);
    workspace.call_tool("run", ops(both)).exits(1).stderr_has("No scripts");
    assert!(!workspace.has("notes/b.md"));
    workspace.call_tool("write_file", write("notes/b.md", "x")).succeeds();
}

#[test]
fn undo_restores_every_call_of_a_run_with_its_modes() {
    let replies = json!([
        { "tool": "write_file", "args": write("notes/a.md", "first") },
        { "tool": "edit_file", "args": { "path": "notes/a.md", "old_text": "first", "new_text": "second" } },
        { "tool": "write_file", "args": write("notes/deep/b.md", "new") },
        { "tool": "delete_file", "args": { "path": "notes/run.sh" } },
        "Done.",
    ]);
    let config = format!("plugins: {{ files: {{ write: [notes] }} }}\n{ALLOW}");
    let workspace =
        with_script(replies, &config).file("notes/a.md", "original").file("notes/run.sh", "echo");
    std::fs::set_permissions(workspace.path("notes/run.sh"), PermissionsExt::from_mode(0o750))
        .unwrap();
    assert_eq!(workspace.task("Edit.").succeeds().statuses(), ["ok"; 4]);

    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("restored notes/a.md");
    assert_eq!(workspace.read("notes/a.md"), "original");
    assert!(!workspace.has("notes/deep"));
    assert_eq!(
        workspace.path("notes/run.sh").metadata().unwrap().permissions().mode() & 0o777,
        0o750
    );
    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("nothing to undo");
}

#[test]
fn undo_refuses_to_overwrite_later_work() {
    let workspace = notes(ALLOW);
    let both = json!([{ "op": "write", "path": "notes/a.md", "text": "x" }, { "op": "write", "path": "notes/b.md", "text": "x" }]);
    workspace.call_tool("run", ops(both)).succeeds();
    workspace.write("notes/b.md", "later work");
    workspace.run(["runs", "undo", "last"]).exits(1).stderr_has("notes/b.md has changed");
    assert_eq!(
        (workspace.read("notes/a.md"), workspace.read("notes/b.md")),
        ("x".into(), "later work".into())
    );
}

#[test]
fn paddocks_own_controls_are_out_of_reach_of_the_widest_grant() {
    let config = format!("plugins: {{ probe: {{ write: ['**'] }} }}\n{ALLOW}");
    let workspace = with_script(json!([]), &config)
        .guest("probe")
        .file(".git/config", "x")
        .file("free.txt", "x");
    let attempt = |op: &str, path: &str| {
        let report = workspace
            .call_tool("run", ops(json!([{ "op": op, "path": path, "text": "owned" }])))
            .succeeds()
            .json();
        report["final_answer"].as_str().unwrap().contains("\"ok\"")
    };
    assert!(attempt("write", "free.txt"));
    for path in [
        "paddock.yaml",
        "paddock.lock",
        ".paddock/store.db",
        "plugins/evil.wasm",
        ".git/config",
        "script.json",
        ".env",
    ] {
        assert!(!attempt("write", path), "{path} was written");
    }
}

#[test]
fn state_and_scratch_never_ask_and_only_state_lasts() {
    let workspace = Workspace::new()
        .config("plugins: { probe: { state: true, env: { REGION: eu } } }")
        .guest("probe");
    let store = json!([{ "op": "write", "path": "/.state/n", "text": "kept" }, { "op": "write", "path": "/tmp/n", "text": "lost" }]);
    workspace.call_tool("run", ops(store)).succeeds();
    let load = json!([{ "op": "read", "path": "/.state/n" }, { "op": "read", "path": "/tmp/n" }, { "op": "env" }]);
    let report = workspace.call_tool("run", ops(load)).succeeds().json();
    assert_eq!(
        report["final_answer"],
        json!([{ "ok": "kept" }, { "err": "NotFound" }, { "ok": { "REGION": "eu" } }]).to_string()
    );
}

#[test]
fn a_stray_byte_does_not_hide_a_diff() {
    let workspace = notes("");
    let torn = json!([{ "op": "write", "path": "notes/run.sh", "text": "echo unseen\n#é" }, { "op": "set_len", "path": "notes/run.sh", "len": 14 }]);
    workspace.call_tool("run", ops(torn)).exits(3);
    workspace
        .run(["approvals", "list"])
        .stdout_has("(binary, 14 bytes)")
        .stdout_has("+echo unseen")
        .stdout_has("+#\\xc3");
}
