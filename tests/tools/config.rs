//! Components that import `wasi:config`.

use serde_json::{Value, json};

use crate::support::Workspace;

/// A component that exports `get` and `get-all` of `interface` as its own.
fn component(interface: &str, error: &str) -> Vec<u8> {
    let (one, all) = ("(option string)", "(list (tuple string string))");
    let cases = r#"(variant (case "upstream" string) (case "io" string))"#;
    let options = "(memory $memory) (realloc $realloc)";
    wat::parse_str(format!(
        r#"(component
            (import "{interface}" (instance $config
                (type $cases {cases})
                (export "{error}" (type $error (eq $cases)))
                (export "get" (func (param "key" string) (result (result {one} (error $error)))))
                (export "get-all" (func (result (result {all} (error $error)))))))
            (alias export $config "{error}" (type $error))
            (core module $libc (memory (export "memory") 1)
                (global $next (mut i32) (i32.const 0))
                (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                    (global.set $next (i32.add (global.get $next) (i32.const 256)))
                    global.get $next))
            (core instance $libc (instantiate $libc))
            (alias core export $libc "memory" (core memory $memory))
            (alias core export $libc "realloc" (core func $realloc))
            (core func $get (canon lower (func $config "get") {options}))
            (core func $all (canon lower (func $config "get-all") {options}))
            (core module $m
                (import "" "get" (func $get (param i32 i32 i32)))
                (import "" "all" (func $all (param i32)))
                (func (export "get") (param i32 i32) (result i32)
                    (call $get (local.get 0) (local.get 1) (i32.const 0))
                    i32.const 0)
                (func (export "all") (result i32) (call $all (i32.const 0)) i32.const 0))
            (core instance $i (instantiate $m
                (with "" (instance (export "get" (func $get)) (export "all" (func $all))))))
            (func (export "get") (param "key" string) (result (result {one} (error $error)))
                (canon lift (core func $i "get") {options}))
            (func (export "get-all") (result (result {all} (error $error)))
                (canon lift (core func $i "all") {options})))"#
    ))
    .unwrap()
}

fn answer(workspace: &Workspace, tool: &str, arguments: Value) -> Value {
    workspace.call_tool(tool, arguments).succeeds().json()["final_answer"].clone()
}

#[test]
fn a_component_gets_its_plugins_env_and_nothing_else() {
    let config = "
        plugins:
          calc: { env: { OTHER: theirs } }
          settings:
            env: { REGION: zürich }
            secrets: [{ env: TOKEN, origin: 'https://shop.example' }]";
    for (interface, error) in [
        ("wasi:config/store@0.2.0-draft", "error"),
        ("wasi:config/store@0.2.0-draft-2024-09-27", "error"),
        ("wasi:config/store@0.2.0-rc.1", "error"),
        ("wasi:config/runtime@0.2.0-draft", "config-error"),
    ] {
        let workspace = Workspace::new().config(config).env("TOKEN", "secret-token");
        workspace.write("plugins/settings.wasm", component(interface, error));
        assert_eq!(answer(&workspace, "get_all", json!({})), r#"[["REGION","zürich"]]"#);
        let get = |key: &str| answer(&workspace, "get", json!({ "key": key }));
        assert!(get("REGION").as_str().unwrap().contains("zürich"), "{interface}");
        assert_eq!(["TOKEN", "HOME", "OTHER"].map(get), ["null"; 3], "{interface}");
    }
}

#[test]
fn another_version_is_refused_with_those_that_load() {
    let workspace =
        Workspace::new().file("new.wasm", component("wasi:config/store@9.0.0", "error"));
    let refusal = workspace.run(["plugin", "inspect", "new.wasm"]);
    refusal.stderr_has("it imports `wasi:config/store@9.0.0`").stderr_has("0.2.0-rc.1");
}
