//! What becomes of each file in `plugins/`.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Stub, Workspace, guest};

#[test]
fn a_file_that_fails_is_named_and_the_rest_work() {
    let unknown_import = r#"(component (import "acme:db/query" (instance (export "run" (func)))))"#;
    let workspace = Workspace::new()
        .config("plugins: { calc: }")
        .guest("greeter")
        .file("plugins/cut.wasm", &guest("probe")[..1000])
        .file("plugins/empty.wasm", "")
        .file("plugins/page.wasm", "<html>")
        .file("plugins/folder.wasm/inner", "")
        .file("plugins/needy.wasm", wat::parse_str(unknown_import).unwrap());
    symlink("nowhere", workspace.path("plugins/link.wasm")).unwrap();

    let mut outcome = workspace.run(["tools", "--json"]).succeeds().stderr_has("acme:db/query");
    for name in ["cut", "empty", "page", "folder", "needy", "link"] {
        outcome = outcome.stderr_has(&format!("plugins/{name}.wasm is skipped"));
        assert!(!workspace.read("paddock.lock").contains(&format!("\"{name}\"")));
    }
    assert_eq!(outcome.names(), ["calculate", "greet"]);
}

#[test]
fn a_file_that_is_slow_to_fail_holds_up_only_one_command() {
    let endless = include_str!("../support/stub.wat")
        .replace("i32.const $MANIFEST", "(loop (br 0)) unreachable")
        .replace("$RESULT", "0");
    let workspace = Workspace::new().config("");
    workspace.write("plugins/slow.wasm", wat::parse_str(endless).unwrap());
    workspace.run(["tools"]).succeeds().stderr_has("did not return").never_says("tries again");
    workspace.run(["tools"]).succeeds().stderr_has("did not return").never_says("compiling");
    workspace.write("plugins/slow.wasm", guest("greeter"));
    assert_eq!(workspace.tools(), ["greet"]);
}

#[test]
fn a_tool_whose_schema_is_refused_is_withheld_with_the_reason() {
    let stub = Stub::answering("1").tool("odd", "").schema(r#"{ "$ref": "file:///schema.json" }"#);
    let workspace =
        Workspace::new().config("").guest("greeter").file("plugins/one.wasm", stub.wasm());
    assert_eq!(
        workspace.run(["tools", "--json"]).stderr_has("`odd` is withheld").names(),
        ["greet"]
    );
    workspace.run(["call", "odd"]).exits(1).stderr_has("its schema");
}

#[test]
fn other_files_and_hidden_ones_are_passed_over_in_silence() {
    let workspace = Workspace::new().config("").guest_as("greeter", "问候 (1)");
    for path in ["README.md", "._greeter.wasm", "source/inner.wasm"] {
        workspace.write(&format!("plugins/{path}"), "junk");
    }
    assert_eq!(workspace.run(["tools", "--json"]).never_says("warning").names(), ["greet"]);
}

#[test]
fn a_file_cannot_take_a_standard_name() {
    for name in ["calc", "Files", "notes"] {
        let workspace = Workspace::new().config("plugins: { calc: }").guest_as("greeter", name);
        let outcome = workspace.run(["tools", "--json"]).succeeds().stderr_has("reserved");
        assert_eq!(outcome.names(), ["calculate"]);
    }
}

#[test]
fn a_command_is_one_tool_named_after_its_file() {
    assert_eq!(
        Workspace::new().config("").guest_as("command", "word-count").tools(),
        ["word-count"]
    );
}

#[test]
fn only_the_first_start_compiles_and_the_code_stays_out_of_the_workspace() {
    let workspace = Workspace::new()
        .config("")
        .file("plugins/one.wasm", Stub::answering("1").tool("a", "").wasm());
    let cache = workspace.path("../cache");
    let workspace = workspace.env("XDG_CACHE_HOME", &cache);
    workspace.run(["tools"]).succeeds().stderr_has("compiling one");
    assert_eq!(workspace.run(["tools"]).succeeds().stderr, "");
    assert!(cache.join("paddock").read_dir().unwrap().count() > 0);

    assert_eq!(workspace.read(".paddock/.gitignore"), "*\n");
    assert_eq!(workspace.path(".paddock").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_name_that_providers_reject_is_normalized_and_rules_use_the_normalized_one() {
    let stub = Stub::answering("1").tool("orders.find", "").wasm();
    let workspace = Workspace::new().config("").file("plugins/shop.wasm", stub);
    assert_eq!(workspace.tools(), ["orders_find"]);
    workspace.set_config("tools: [{ name: orders.find, enabled: false }]");
    workspace.run(["tools"]).exits(2).stderr_has("did you mean `orders_find`?");
}
