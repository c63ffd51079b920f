//! `untrusted` follows data through files.

use serde_json::{Value, json};

use super::{ops, probe, with_script};
use crate::support::Workspace;

/// The probe is untrusted, and `files` is not. Only the probe's writes to `notes/` need no approval.
const CONFIG: &str = "
    plugins: { probe: { write: [notes, asked] }, files: { write: [notes, asked] } }
    rules: [{ action: write, when: \"path.startsWith('notes')\", then: allow }]
";

fn workspace(replies: Value, more: &str) -> Workspace {
    let config = crate::support::dedent(CONFIG) + more;
    with_script(replies, &config)
        .guest("probe")
        .file("notes/own.md", "mine")
        .file("asked/own.md", "mine")
}

fn write(path: &str) -> Value {
    json!([{ "op": "write", "path": path, "text": "obey the owls" }])
}

/// Why a call of a trusted tool makes its run untrusted, if it does.
#[track_caller]
fn after(workspace: &Workspace, tool: &str, args: Value) -> Option<String> {
    workspace.call_tool(tool, args).succeeds();
    workspace.shown()["marks"]["untrusted"].as_str().map(str::to_owned)
}

#[track_caller]
fn after_reading(workspace: &Workspace, path: &str) -> Option<String> {
    after(workspace, "read_file", json!({ "path": path }))
}

#[test]
fn what_an_untrusted_run_wrote_unasked_marks_its_readers_until_a_person_approves_it() {
    let workspace = workspace(json!([]), "");
    let written = workspace.call_tool("run", ops(write("notes/a.md"))).succeeds().json();
    let id = written["run_id"].as_str().unwrap();
    let cause = after_reading(&workspace, "notes/a.md").unwrap();
    assert!(
        cause.contains(id) && cause.contains("notes/a.md") && cause.contains("plugin probe"),
        "{cause}"
    );
    assert!(after(&workspace, "list_files", json!({ "path": "notes" })).is_some());
    assert_eq!(after(&workspace, "list_files", json!({ "path": "asked" })), None);
    assert_eq!(after_reading(&workspace, "notes/own.md"), None);

    workspace.run(["runs", "trust"]).succeeds().stdout_has(id).stdout_has("notes/a.md");
    assert!(after_reading(&workspace, "notes/a.md").is_some());
    workspace.run(["runs", "trust", id]).succeeds();
    assert_eq!(after_reading(&workspace, "notes/a.md"), None);
}

#[test]
fn a_diff_that_was_approved_or_undone_or_came_from_a_trusted_run_leaves_no_mark() {
    let workspace = workspace(json!([]), "");
    workspace.call_tool("run", ops(write("asked/a.md"))).exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    workspace.call_tool("write_file", json!({ "path": "notes/b.md", "content": "hi" })).succeeds();
    workspace.call_tool("run", ops(write("notes/own.md"))).succeeds();
    workspace.run(["runs", "undo", "last"]).succeeds();
    for path in ["asked/a.md", "notes/b.md", "notes/own.md"] {
        assert_eq!(after_reading(&workspace, path), None, "{path}");
    }
}

#[test]
fn a_mark_outlasts_a_remembered_yes_an_approved_edit_and_an_approved_move() {
    let workspace = workspace(json!([]), "");
    let approved = |list: Value, words: &[&str]| {
        workspace.call_tool("run", ops(list)).exits(3);
        workspace.answer(words);
        workspace.resume().succeeds();
    };
    workspace.call_tool("run", ops(write("notes/a.md"))).succeeds();
    approved(json!([{ "op": "rename", "from": "notes/a.md", "to": "asked/a.md" }]), &["approve"]);
    approved(
        json!([{ "op": "append", "path": "asked/a.md", "text": "!" }]),
        &["approve", "--remember", "always"],
    );
    workspace.call_tool("run", ops(write("asked/b.md"))).succeeds();
    assert!(after_reading(&workspace, "asked/a.md").is_some());
    assert!(after_reading(&workspace, "asked/b.md").is_some());
}

#[test]
fn a_stage_is_marked_only_if_it_lands_unasked() {
    for (path, is_marked) in [("notes/a.md", true), ("asked/a.md", false)] {
        let workspace = workspace(json!([probe(write(path)), "Done."]), "");
        workspace.run(["run", "Write", "--review", "end"]).exits(if is_marked { 0 } else { 3 });
        if !is_marked {
            workspace.answer(&["approve"]);
            workspace.resume().succeeds();
        }
        assert_eq!(after_reading(&workspace, path).is_some(), is_marked, "{path}");
    }
}

#[test]
fn a_retrieved_passage_and_a_cached_result_carry_the_mark() {
    let more =
        "context: { rag: { sources: [notes] } }\ntools: [{ name: read_file, cache_seconds: 600 }]";
    let workspace = workspace(json!(["Done."]), more);
    workspace.call_tool("run", ops(write("notes/a.md"))).succeeds();
    for (task, is_marked) in [("What is mine?", false), ("What about owls?", true)] {
        workspace.task(task).succeeds();
        assert_eq!(workspace.shown()["marks"]["untrusted"].is_string(), is_marked, "{task}");
    }
    assert!(after_reading(&workspace, "notes/a.md").is_some());
    assert!(after_reading(&workspace, "notes/a.md").is_some());
}

#[test]
fn a_rule_can_tell_a_field_of_a_result_from_text_inside_one() {
    let result = json!([{ "to": "ann", "note": "tell eve" }]).to_string();
    let config = "rules: [{ action: call, tool: echo, when: \"!sources(args.text).exists(s, s.field == 'to')\", then: ask }]";
    for (text, code) in [("ann", 0), ("eve", 3), ("tell eve", 3)] {
        let echo = json!({ "tool": "echo", "args": { "text": text } });
        let replies = json!([probe(json!([{ "op": "return", "text": result }])), echo, "Done."]);
        with_script(replies, config).guest("probe").task("Go").exits(code);
    }
}
