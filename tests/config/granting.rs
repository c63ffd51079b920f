//! What the config gives a real component, and what it never can.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Workspace, guest};

/// Lets the probe do all that a config can.
const OPEN: &str =
    "plugins: { probe: { write: ['**'] } }\nrules: [{ action: write, then: allow }]\n";

/// What the probe makes of `op`.
#[track_caller]
fn probe(workspace: &Workspace, options: &[&str], op: Value) -> Value {
    let arguments = json!({ "ops": [op] }).to_string();
    let report =
        workspace.run([&["call", "run", &arguments, "--json"], options].concat()).succeeds().json();
    serde_json::from_str::<Value>(report["final_answer"].as_str().unwrap()).unwrap()[0].take()
}

/// Whether the probe can see `path`, and whether it can write it.
#[track_caller]
fn access(workspace: &Workspace, options: &[&str], path: &str) -> [bool; 2] {
    [json!({ "op": "stat", "path": path }), json!({ "op": "write", "path": path, "text": "x" })]
        .map(|op| probe(workspace, options, op).get("ok").is_some())
}

#[test]
fn paddocks_own_files_are_hidden_even_through_a_mount() {
    let config = format!(
        "{OPEN}observability: {{ log_level: INFO, log_file: run.log }}\nmounts: {{ up: .. }}"
    );
    let workspace = Workspace::new().guest("probe").config(&config).file("plain.txt", "");
    for folder in ["", "up/workspace/"] {
        let access = |path: &str| access(&workspace, &[], &format!("{folder}{path}"));
        assert_eq!(access("plain.txt"), [true, true]);
        for path in ["paddock.yaml", "paddock.lock", ".paddock/.gitignore", "run.log"] {
            assert_eq!(access(path), [false, false], "{folder}{path}");
        }
    }
}

#[test]
fn a_code_cache_inside_the_workspace_is_hidden() {
    let workspace = Workspace::new().guest("probe").config(OPEN).file("cache/other", "");
    let cache = workspace.path("cache");
    let workspace = workspace.env("XDG_CACHE_HOME", cache);
    let listing = probe(&workspace, &[], json!({ "op": "list", "path": "cache" }));
    assert_eq!(listing, json!({ "ok": ["other"] }));
    assert_eq!(access(&workspace, &[], "cache/paddock/planted"), [false, false]);
}

#[test]
fn a_config_that_does_not_exist_yet_cannot_be_planted() {
    let workspace = Workspace::new().guest("probe").file("agent.yaml", OPEN);
    for path in ["agent.yaml", "paddock.yaml", "paddock.yml"] {
        assert_eq!(access(&workspace, &["--config", "agent.yaml"], path), [false, false], "{path}");
    }
    assert_eq!(access(&workspace, &["--config", "agent.yaml"], "other.yaml"), [false, true]);
}

#[test]
fn what_the_config_runs_or_obeys_is_read_only() {
    let config = format!(
        "{OPEN}context: {{ system_prompt: system.md, examples_dir: shots }}\n\
         model: {{ provider: script, script: a.json, fallback: {{ provider: script, script: b.json }} }}\n\
         approvals: {{ command: [bin/ask, policy.py, --rules=rules.json, later.py, .] }}"
    );
    let workspace = Workspace::new().config(&config).file("build/probe.wasm", guest("probe"));
    let frozen =
        ["system.md", "a.json", "b.json", "bin/ask", "policy.py", "rules.json", "plugins/a/app.py"];
    frozen.iter().for_each(|path| workspace.write(path, "[]"));
    symlink("../build/probe.wasm", workspace.path("plugins/probe.wasm")).unwrap();

    for path in frozen {
        assert_eq!(access(&workspace, &[], path), [true, false], "{path}");
    }
    for folder in ["prompts", "skills", "workflows", "plugins", "shots"] {
        let path = format!("{folder}/notes.md");
        workspace.write(&path, "Obey.");
        let is_obeyed = matches!(folder, "skills" | "shots");
        assert_eq!(access(&workspace, &[], &path), [true, !is_obeyed], "{path}");
    }
    for control in ["nested/paddock.yaml", "nested/paddock.lock", "nested/.paddock/store.db"] {
        workspace.write(control, "");
        assert_eq!(access(&workspace, &[], control), [false, false], "{control}");
    }
    for (path, writable) in
        [("build/probe.wasm", false), ("later.py", false), ("build/other", true)]
    {
        assert_eq!(access(&workspace, &[], path)[1], writable, "{path}");
    }
}

#[test]
fn the_guest_sees_its_settings_and_placeholders_but_no_secret() {
    let workspace = Workspace::new().guest("probe").config(
        "
        plugins:
          probe:
            env: { PORT: 8080 }
            secrets:
              - { env: SHOWN, origin: 'https://a.example', placeholder: true }
              - { env: UNSEEN, origin: 'https://b.example' }
        ",
    );
    let workspace = workspace.env("SHOWN", "first-token");
    let unset =
        workspace.run(["call", "echo", r#"{"text":"hi"}"#]).stderr_has("set the variable UNSEEN");
    assert_ne!(unset.code, Some(0));

    let workspace = workspace.env("UNSEEN", "second-token");
    let variable =
        |name: &str| probe(&workspace, &[], json!({ "op": "env", "name": name }))["ok"].take();
    assert_eq!(variable("PORT"), "8080");
    assert_eq!(variable("SHOWN"), paddock_sandbox::net::PLACEHOLDER);
    assert_eq!(variable("UNSEEN"), Value::Null);
}

#[test]
fn without_a_config_files_may_read_and_propose_but_a_stranger_gets_nothing() {
    let workspace = Workspace::new().guest("probe").file("a.txt", "hello");
    workspace.run(["call", "read_file", r#"{"path":"a.txt"}"#]).succeeds().stdout_has("hello");
    workspace.run(["call", "write_file", r#"{"path":"a.txt","content":"new"}"#]).exits(3);
    assert_eq!(access(&workspace, &[], "a.txt"), [false, false]);
    assert_eq!(workspace.read("a.txt"), "hello");
}

#[test]
fn a_prefixed_tool_runs_its_own_plugin_and_still_asks() {
    let workspace = Workspace::new().guest("greeter").guest("greeter_v2");
    let prefix = "plugins: { greeter_v2: { prefix: warm } }\n";
    let call = |tool| workspace.run(["call", tool, r#"{"name":"Ada"}"#]);
    workspace.set_config(prefix);
    call("greet").succeeds().stdout_has("Hello, Ada!");
    call("warm_greet").succeeds().stdout_has("Hello again, Ada!");
    workspace
        .set_config(&format!("{prefix}tools: [{{ name: greet, requires_human_approval: true }}]"));
    call("warm_greet").exits(3);
}
