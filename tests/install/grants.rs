//! The grants that `plugin add` offers.

use serde_json::{Value, json};

use crate::support::{Stub, Workspace};

const CONFIG: &str = "# Mine.\nplugins:\n  calc: # sums\n";
const GRANTS: &str = "  shop:\n    read: [\"orders/**\"]\n    http: [\"GET https://shop.example/**\"]\n    state: true\n";

fn shop() -> Stub {
    let stub = Stub::answering("1").tool("buy", "").want("read", "orders/**");
    stub.want("http", "GET https://shop.example/**").want("state", "")
}

fn workspace(stub: &Stub) -> Workspace {
    Workspace::new().config(CONFIG).file("shop.wasm", stub.wasm())
}

fn grants(workspace: &Workspace, plugin: &str) -> Value {
    workspace.run(["plugin", "inspect", plugin, "--json"]).succeeds().json()["grants"].take()
}

#[test]
fn with_nobody_to_ask_the_grants_are_only_printed() {
    let workspace = workspace(&shop());
    workspace.run(["plugin", "add", "shop.wasm"]).succeeds().stdout_has(GRANTS);
    assert_eq!(workspace.run(["plugin", "add", "shop.wasm", "--json"]).json()["granted"], false);
    assert_eq!(workspace.read("paddock.yaml"), CONFIG);
    assert_eq!(workspace.tools(), ["calculate", "buy"]);
}

#[test]
fn a_yes_writes_them_once_and_keeps_the_comments() {
    let workspace = workspace(&shop());
    for _ in 0..2 {
        workspace.run(["plugin", "add", "shop.wasm", "--grant"]).succeeds();
        assert_eq!(workspace.read("paddock.yaml"), format!("{CONFIG}{GRANTS}"));
    }
}

#[test]
fn at_a_terminal_only_a_typed_yes_grants() {
    let workspace = workspace(&shop());
    for (answer, added) in [("", ""), ("no", ""), ("yes", GRANTS)] {
        let mut terminal = workspace.terminal(["plugin", "add", "shop.wasm"]);
        assert!(terminal.exp_string("[y/N]").unwrap().contains("read: [\"orders/**\"]"));
        terminal.send_line(answer).unwrap();
        terminal.exp_eof().unwrap();
        assert_eq!(workspace.read("paddock.yaml"), format!("{CONFIG}{added}"));
    }
}

#[test]
fn a_first_config_keeps_the_defaults_that_held_without_one() {
    let workspace = Workspace::new().file("shop.wasm", shop().wasm());
    let (mut tools, files) = (workspace.tools(), grants(&workspace, "files"));
    workspace.run(["plugin", "add", "shop.wasm", "--grant"]).succeeds();
    tools.push("buy".to_owned());
    assert_eq!((workspace.tools(), grants(&workspace, "files")), (tools, files));
}

#[test]
fn a_want_cannot_write_anything_but_its_own_grant() {
    let quoted = "a\"], write: [\"b\"] # c";
    let stub = Stub::answering("1").tool("buy", "").want("read", quoted).want("write", "../x");
    let workspace = workspace(&stub.want("read", "a\"]\n  files:\n    write: [\"**"));
    workspace.run(["plugin", "add", "shop.wasm", "--grant"]).succeeds().stdout_has("not offered");
    assert_eq!(grants(&workspace, "shop"), json!([format!("read {quoted}")]));
    assert_eq!(workspace.tools(), ["calculate", "buy"]);
}

#[test]
fn a_secret_or_a_variable_is_never_granted_for_the_operator() {
    let stub = Stub::answering("1").want("secret", "https://shop.example").want("env", "HOME");
    let workspace = workspace(&stub.tool("buy", ""));
    workspace.run(["plugin", "add", "shop.wasm", "--grant"]).succeeds().stdout_has("YOUR_VARIABLE");
    assert_eq!(workspace.read("paddock.yaml"), CONFIG);
}

#[test]
fn a_config_that_cannot_be_edited_safely_stops_the_whole_add() {
    let config = "plugins:\n  shop: &same\n    read: [a]\n  files: *same\n";
    let workspace = workspace(&shop()).config(config);
    workspace.run(["plugin", "add", "shop.wasm", "--grant"]).exits(1).stderr_has("anchors");
    assert_eq!(workspace.read("paddock.yaml"), config);
    super::assert_nothing_added(&workspace);
}
