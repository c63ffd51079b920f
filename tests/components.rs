//! Components that know nothing of Paddock, as tools behind the gate.

use serde_json::{Value, json};

use crate::runs::assert_has;
use crate::support::Workspace;

fn typed(config: &str) -> Workspace {
    Workspace::new().config(config).guest("typed")
}

#[track_caller]
fn output(workspace: &Workspace, tool: &str, args: Value) -> Value {
    workspace.run(["call", tool, &args.to_string()]).succeeds().json()
}

#[test]
fn values_come_back_exactly() {
    let workspace = typed("");
    let person = json!({ "first_name": "Åsa", "birth_year": 1990, "home_town": null });
    for (tool, value) in [
        ("echo_u64", json!(u64::MAX)),
        ("echo_s64", json!(i64::MIN)),
        ("echo_f64", json!(0.1 + 0.2)),
        ("echo_flags", json!(["read", "write"])),
        ("echo_variant", json!({ "tag": "portrait", "value": person })),
    ] {
        assert_eq!(output(&workspace, tool, json!({ "value": value })), value);
    }
}

#[test]
fn a_value_that_does_not_fit_names_its_field() {
    let workspace = typed("");
    let people = json!({ "value": [{ "first_name": "Ada", "birth_year": 65536 }] });
    workspace.call_tool("echo_records", people).exits(1).stderr_has("birth_year");
    let too_large = r#"{"value": 18446744073709551616}"#;
    workspace.run(["call", "echo_u64", too_large]).exits(1).stderr_has("value");
}

#[test]
fn a_function_that_cannot_be_a_tool_is_skipped_with_a_reason_and_the_rest_load() {
    let workspace = typed("");
    workspace.run(["plugin", "inspect", "typed"]).stdout_has("read-counter").stdout_has("resource");
    assert!(!workspace.tools().contains(&"read_counter".to_owned()));
    assert_eq!(output(&workspace, "add", json!({ "left_side": 2, "right_side": 3 })), 5);
}

#[test]
fn a_description_comes_from_the_wit_unless_the_config_has_one() {
    let workspace = typed("tools: [{ name: add, description: Sums a pair. }]");
    let tools = workspace.run(["tools", "--json"]).succeeds().json();
    let described = |name: &str| {
        tools.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["description"]
            .clone()
    };
    assert_eq!(described("add"), "Sums a pair.");
    assert_eq!(described("no_params"), "Returns 42.");
}

#[test]
fn a_function_reads_what_is_granted_and_its_err_is_a_failure() {
    let workspace = typed("plugins: { typed: { read: [open.txt] } }");
    let workspace = workspace.file("open.txt", "hello").file("shut.txt", "secret");
    let read = |path| workspace.call_tool("read_file", json!({ "path": path }));
    assert_eq!(read("open.txt").succeeds().json()["final_answer"], "hello");
    read("shut.txt").exits(1).stderr_has(r#"read: ["shut.txt"]"#).never_says("secret");
}

#[test]
fn a_program_is_one_tool_with_arguments_stdin_and_an_exit_status() {
    let workspace = Workspace::new().config("").guest_as("command", "shout");
    assert_eq!(workspace.tools(), ["shout"]);
    let ended = output(&workspace, "shout", json!({ "args": ["a b", "c"], "stdin": "typed" }));
    assert_eq!(ended, json!({ "exit_status": 0, "stderr": "", "stdout": "a b c\ntyped" }));
    let failed = workspace.call_tool("shout", json!({ "args": ["exit", "7"] })).exits(1).json();
    assert_has(failed["error"].as_str().unwrap(), r#""exit_status":7,"stderr":"exiting\n""#);
}

#[test]
fn a_program_reads_within_its_grants_and_its_writes_wait_for_a_person() {
    let workspace = Workspace::new().config("plugins: { command: { write: ['notes/**'] } }");
    let workspace = workspace.guest("command").file("notes/a.md", "tea").file("b.md", "secret");
    let cat = |path| json!({ "args": ["cat", path] });
    assert_eq!(output(&workspace, "command", cat("notes/a.md"))["stdout"], "tea");
    workspace.call_tool("command", cat("b.md")).exits(1).never_says("secret");

    let write = |path| json!({ "args": ["write", path], "stdin": "milk" });
    workspace.call_tool("command", write("b.md")).exits(1);
    workspace.call_tool("command", write("notes/a.md")).exits(3);
    assert_eq!(workspace.read("notes/a.md"), "tea");
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!([workspace.read("notes/a.md"), workspace.read("b.md")], ["milk", "secret"]);
}
