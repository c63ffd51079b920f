//! Workflow files, as people write them.

use serde_json::json;

use super::WRITER;
use crate::runs::with_script;
use crate::support::Workspace;

const GOOD: &str = "stages:\n  - name: 求和\n    instruction: Add.\n    tools: [calculate]\n";

fn workspace() -> Workspace {
    with_script(json!(["Done."]), WRITER)
}

#[test]
fn a_mistake_is_named_with_its_line_before_anything_runs() {
    let mistakes = [
        ("    max_step: 3", "line 5: unknown key `max_step`; did you mean `max_steps`?"),
        ("    max_steps: 0", "line 5: `max_steps` must be at least 1"),
        (
            "    check:\n      caled: [calculate]",
            "line 6: unknown key `caled`; did you mean `called`?",
        ),
        (
            "    check:\n      called:\n        - calculate\n        - calculat",
            "line 8: there is no tool `calculat`; did you mean `calculate`?",
        ),
        ("    check: { called: [read_file] }", "line 5: `read_file` cannot be called here"),
        ("    check: { contains: done }", "line 5: expected a list"),
        ("    check:\n      matches: '('", "line 6: this is no regular expression"),
        ("    check:\n      tool: { name: red_file }", "line 6: there is no tool `red_file`"),
        ("    check:\n      tool: { name: read_file }", "line 6: the argument `path`"),
        (
            "  - { name: b, instruction: B., tools: [wrte_file] }",
            "line 5: there is no tool `wrte_file`; did you mean `write_file`?",
        ),
        ("  - { name: 求和, instruction: B., tools: [] }", "line 5: `求和` is used twice"),
        ("  - { name: b, instruction: ' ', tools: [] }", "line 5: the instruction is empty"),
        ("  - { name: b, instruction: B. }", "`tools`"),
    ];
    let workspace = workspace();
    for (more, message) in mistakes {
        workspace.write("workflows/flow.yaml", format!("{GOOD}{more}\n"));
        workspace.follow().exits(2).stderr_has("workflows/flow.yaml").stderr_has(message);
    }
    workspace.write("workflows/flow.yaml", "");
    workspace.follow().exits(2).stderr_has("1 to 32 `stages`");
    assert_eq!(workspace.run(["runs", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_file_from_windows_works_like_a_clean_one() {
    let saved = format!("\u{feff}{}", GOOD.replace('\n', "\r\n\r\n"));
    let workspace = workspace().file("workflows/flow.yml", saved);
    workspace.follow().succeeds();
    assert_eq!(workspace.shown()["route"]["jobs"][0]["id"], "求和");
}

#[test]
fn a_name_stands_only_for_a_file_in_the_folder() {
    let workspace = workspace().flow(GOOD).file("notes/own.yaml", GOOD);
    let named = |name| workspace.run(["run", "Go.", "--workflow", name]).exits(2);
    named("flwo").stderr_has("did you mean `flow`?");
    named("../notes/own").stderr_has("there is no workflow");
    workspace.run(["run", "Go.", "--workflow", "flow", "--plan"]).exits(2);
}

#[test]
fn no_plugin_writes_a_workflow() {
    let workspace = Workspace::new()
        .config("plugins: { files: { write: ['**'] } }\nrules: [{ action: write, then: allow }]");
    let write = |path| workspace.call_tool("write_file", json!({ "path": path, "content": "x" }));
    write("drafts/flow.yaml").succeeds();
    write("workflows/flow.yaml").exits(1);
    assert!(!workspace.has("workflows"));

    std::fs::create_dir(workspace.path("workflows")).unwrap();
    std::os::unix::fs::symlink("../drafts/flow.yaml", workspace.path("workflows/flow.yaml"))
        .unwrap();
    write("drafts/flow.yaml").exits(1);
}
