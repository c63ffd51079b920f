//! Absolute paths as arguments.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::runs::{assert_has, ops};
use crate::support::Workspace;

fn workspace(more: &str) -> Workspace {
    let config = format!(
        "plugins: {{ files: {{ write: ['**'] }}, probe: {{ read: [notes] }} }}\nhide: [secret.md]\n{more}"
    );
    Workspace::new()
        .config(&config)
        .file("notes/a.md", "tea")
        .file("secret.md", "hush")
        .guest("probe")
}

fn full(workspace: &Workspace, path: &str) -> String {
    workspace.path(path).display().to_string()
}

#[test]
fn one_inside_the_workspace_works_and_other_text_stays() {
    let workspace = workspace("rules: [{ action: write, then: allow }]");
    let (a, b) = (full(&workspace, "notes/a.md"), full(&workspace, "tmp/b.md"));
    workspace.call_tool("read_file", json!({ "path": a })).succeeds().stdout_has("tea");
    assert_eq!(workspace.shown()["calls"][0]["params"], json!({ "path": "notes/a.md" }));
    workspace.call_tool("list_files", json!({ "path": full(&workspace, "") })).stdout_has("notes/");
    workspace.call_tool("write_file", json!({ "path": b, "content": a })).succeeds();
    assert_eq!(workspace.read("tmp/b.md"), a);
    workspace.call_tool("run", ops(json!([{ "op": "read", "path": a }]))).stdout_has("tea");
}

#[test]
fn a_link_to_the_workspace_and_a_mount_work_too() {
    let outside = tempfile::tempdir().unwrap();
    let (shared, link) = (outside.path().join("shared"), outside.path().join("link"));
    std::fs::create_dir(&shared).unwrap();
    std::fs::write(shared.join("c.md"), "milk").unwrap();
    std::fs::write(outside.path().join("d.md"), "hush").unwrap();
    let workspace = workspace(&format!("mounts: {{ team: '{}' }}", shared.display()));
    symlink(workspace.path(""), &link).unwrap();
    let read = |path| workspace.call_tool("read_file", json!({ "path": path }));
    read(link.join("notes/a.md")).succeeds().stdout_has("tea");
    read(shared.join("c.md")).succeeds().stdout_has("milk");
    for path in [outside.path().join("d.md"), shared.join("../d.md"), link.join("secret.md")] {
        read(path).exits(1).never_says("hush");
    }
}

#[test]
fn rules_and_hide_judge_the_relative_path() {
    let workspace = workspace(
        "rules: [{ action: call, tool: read_file, when: args.path == 'notes/a.md', then: deny, reason: Not that }]",
    );
    let read = |path| workspace.call_tool("read_file", json!({ "path": full(&workspace, path) }));
    assert_has(read("notes/../notes/a.md").exits(1).stderr, "Not that");
    for path in ["secret.md", "paddock.yaml"] {
        read(path).exits(1).never_says("hush").never_says("Not that");
    }
}
