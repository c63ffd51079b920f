//! `plugin list`, `inspect` and `accept`.

use serde_json::json;

use crate::support::{Stub, Workspace, guest, guest_path};

#[test]
fn list_gives_each_plugins_state_whatever_the_config_names() {
    let workspace =
        Workspace::new().guest_as("greeter", "changed").guest_as("command", "gone").guest("probe");
    workspace.tools();
    workspace.set_config("plugins: { calc: , typo: }\ntools: [{ name: nothing }]");
    workspace.write("plugins/changed.wasm", guest("greeter_v2"));
    workspace.write("plugins/broken.wasm", "junk");
    std::fs::remove_file(workspace.path("plugins/gone.wasm")).unwrap();

    let list = workspace.run(["plugin", "list", "--json"]).succeeds().json();
    let states: Vec<_> =
        list.as_array().unwrap().iter().map(|it| [&it["name"], &it["status"]]).collect();
    let expected = [
        ["calc", "standard"],
        ["broken", "broken"],
        ["changed", "changed"],
        ["probe", "pinned"],
        ["gone", "missing"],
    ];
    assert_eq!(states, expected);
    workspace.run(["plugin", "list"]).succeeds().stdout_has("[not granted] read contacts/**");
    workspace.run(["plugin", "accept", "changed"]).succeeds();
    workspace.run(["plugin", "remove", "broken"]).succeeds();
}

#[test]
fn inspect_shows_wants_beside_grants_and_pins_nothing() {
    let stub = Stub::answering("1.0").tool("a", "Does a.").want("read", "in/**").want("state", "");
    let workspace = Workspace::new().file("plugins/one.wasm", stub.wasm());
    workspace.set_config("plugins: { one: { write: [in/**], http: [GET https://a.example/**] } }");
    let report = workspace.run(["plugin", "inspect", "one", "--json"]).succeeds().json();
    let wants =
        json!([{ "want": "read in/**", "granted": true }, { "want": "state", "granted": false }]);
    assert_eq!(report["wants"], wants);
    assert_eq!(report["grants"], json!(["write in/**", "http GET https://a.example/**"]));
    assert_eq!(report["status"], "unpinned");
    assert!(!workspace.has("paddock.lock"));
}

#[test]
fn inspect_takes_a_path_or_a_standard_name() {
    let workspace = Workspace::new();
    let inspect = |what: &str| workspace.run(["plugin", "inspect", what]);
    inspect(guest_path("typed").to_str().unwrap()).succeeds().stdout_has("Skipped functions");
    inspect("fetch")
        .succeeds()
        .stdout_has("fetch_url(url: string")
        .stdout_has("wasi:http/outgoing-handler");
    inspect("fetc").exits(2).stderr_has("did you mean `fetch`?");
    inspect("absent.wasm").exits(1).stderr_has("cannot be read");
    assert!(!workspace.has("plugins") && !workspace.has("paddock.lock"));
}

#[test]
fn no_command_lets_a_plugins_text_drive_the_terminal() {
    let text = "x\x1b[2J\u{9b}\u{202e}\ry";
    let stub = Stub::answering(text).tool(text, text).want("read", text).want("env", text);
    let workspace = Workspace::new().guest_as("greeter", "one");
    workspace.tools();
    workspace.write("plugins/one.wasm", stub.wasm());
    workspace.write(&format!("plugins/{text}.wasm"), "junk");
    let commands = [
        "plugin inspect one",
        "plugin list",
        "plugin accept one",
        "plugin add plugins/one.wasm",
        "tools",
    ];
    for command in commands {
        for json in [None, Some("--json")] {
            let outcome =
                workspace.run(command.split(' ').chain(json)).succeeds().stdout_has("[2J");
            outcome.never_says("\x1b").never_says("\u{9b}").never_says("\u{202e}").never_says("\r");
        }
    }
    assert!(workspace.read("paddock.lock").is_ascii());
}

#[test]
fn at_a_terminal_accept_shows_the_changes_before_it_asks() {
    let workspace = Workspace::new().config("").guest("greeter");
    workspace.tools();
    workspace.write("plugins/greeter.wasm", guest("greeter_v2"));
    for (answer, tools) in [("", 0), ("y", 2)] {
        let mut terminal = workspace.terminal(["plugin", "accept", "greeter"]);
        assert!(terminal.exp_string("[y/N]").unwrap().contains("+ tool farewell"));
        terminal.send_line(answer).unwrap();
        terminal.exp_eof().unwrap();
        assert_eq!(workspace.tools().len(), tools);
    }
}
