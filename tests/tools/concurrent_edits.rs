//! Calls that change the same file or folder at the same time.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::mcp::client::Client;
use crate::runs::column;
use crate::support::Workspace;

const ALLOW: &str = "rules: [{ action: write, then: allow }]";

fn workspace(rules: &str, text: &str) -> Workspace {
    let config = format!("plugins: {{ files: {{ write: ['**'] }} }}\n{rules}");
    Workspace::new().config(&config).file("a.txt", text)
}

fn edit(old: &str, new: &str) -> Value {
    json!({ "path": "a.txt", "old_text": old, "new_text": new })
}

/// Approves every ask, and then resumes each run in turn. Gives the status of each one's call.
fn approve_all(workspace: &Workspace) -> Vec<String> {
    let asks = Value::from(workspace.asks());
    for id in column(&asks, "id") {
        workspace.run(["approvals", "approve", &id]).succeeds();
    }
    let resume = |run: String| workspace.run(["resume", &run, "--json"]).statuses();
    column(&asks, "run_id").into_iter().flat_map(resume).collect()
}

#[tokio::test]
async fn thirty_edits_at_once_all_land_on_lines_of_their_own_or_on_one() {
    for separator in ["\n", " "] {
        let text =
            |word: &str| (0..30).map(|n| format!("{word} {n}.{separator}")).collect::<String>();
        let workspace = workspace(ALLOW, &text("old"));
        let client = Client::of(&workspace).await;
        let each = |n| client.call("edit_file", edit(&format!("old {n}."), &format!("new {n}.")));
        for reply in join_all((0..30).map(each)).await {
            assert!(reply.is_ok(), "{reply:?}");
        }
        assert_eq!(workspace.read("a.txt"), text("new"));
    }
}

#[tokio::test]
async fn of_edits_to_the_same_text_only_the_one_that_landed_succeeds() {
    let workspace = workspace(ALLOW, "old\n");
    let client = Client::of(&workspace).await;
    let replies =
        join_all((0..10).map(|n| client.call("edit_file", edit("old", &n.to_string())))).await;
    let landed: Vec<_> =
        (0..10).filter(|n| replies[*n].is_ok()).map(|n| format!("{n}\n")).collect();
    assert_eq!(landed, [workspace.read("a.txt")]);
}

#[test]
fn approved_changes_land_beside_each_other_and_undo_takes_back_only_its_own() {
    let workspace = workspace("", "1\n2\n");
    for name in ["new/a", "new/b"] {
        workspace.call_tool("write_file", json!({ "path": name, "content": name })).exits(3);
    }
    workspace.call_tool("edit_file", edit("2", "two")).exits(3);
    workspace.write("a.txt", "mine\n2\n");
    assert_eq!(approve_all(&workspace), ["ok"; 3]);
    assert!(workspace.has("new/a") && workspace.has("new/b"));
    assert_eq!(workspace.read("a.txt"), "mine\ntwo\n");
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert_eq!(workspace.read("a.txt"), "mine\n2\n");
}

#[test]
fn a_merge_that_a_rule_would_deny_does_not_land() {
    let workspace = workspace("rules: [{ action: write, when: size > 20, then: deny }]", "1\n2\n");
    workspace.call_tool("edit_file", edit("2", "two")).exits(3);
    workspace.write("a.txt", "a line that is too long\n2\n");
    assert_ne!(approve_all(&workspace), ["ok"]);
    assert_eq!(workspace.read("a.txt"), "a line that is too long\n2\n");
}
